//! `cargo xtask demo`: a new site, and a whole round on the durations pod, played by real `launchpad`
//! processes.

pub mod benchmark;
mod judge;
mod market;
mod site;
pub mod workbench;

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::tools::{BUBBLEWRAP, CURL, NODE, Tools};
use crate::workspace::{self, root};
use site::{Site, User};

const ROUND: &str = "durations/1";
const USUAL_ADDRESS: &str = "127.0.0.1:8080";
/// Each account, its entry among the fixtures, and how it seals that.
const ENTRANTS: [(&str, &str, &str); 4] = [
    ("entrant-1", "hasty", "--trust-local-beacon"),
    ("entrant-2", "thorough", "--trust-local-beacon"),
    ("entrant-3", "plain", "--no-deposit"),
    ("entrant-4", "broken", "--trust-local-beacon --force"),
];
const JUDGES: [&str; 3] = ["judge-1", "judge-2", "judge-3"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Then {
    Serve,
    Stop,
}

/// An empty folder for a demo's data. One that is served stays in `target`, until the next such demo.
struct Folder {
    path: PathBuf,
    _held: (File, TempDir),
}

impl Folder {
    fn take(name: &str, then: Then) -> Result<Self> {
        let kept = workspace::target(name)?;
        let temporary = tempfile::tempdir()?;
        let lock = File::create(kept.with_extension("lock"))?;
        let is_kept = then == Then::Serve && lock.try_lock().is_ok();
        let path = if is_kept { kept } else { temporary.path().into() };
        if path.exists() {
            fs::remove_dir_all(&path)?;
        }
        Ok(Self { path, _held: (lock, temporary) })
    }
}

#[derive(Clone, Copy)]
pub enum Story {
    Round,
    Market,
}

pub fn run(binaries: &Path, story: Story, then: Then) -> Result<()> {
    let tools = Tools::provide(match story {
        Story::Round => &[BUBBLEWRAP, NODE],
        Story::Market => &[CURL],
    })?;
    let folder = Folder::take("demo", then)?;
    let dir = folder.path.as_path();
    let is_free = then == Then::Serve && TcpListener::bind(USUAL_ADDRESS).is_ok();
    let site =
        Site::start(dir, binaries, &tools, if is_free { USUAL_ADDRESS } else { "127.0.0.1:0" })?;
    let ((login, page), sight) = match story {
        Story::Round => {
            let creator = site.person("creator")?;
            play(&site, &creator)?;
            if then == Then::Serve {
                invite(&site, &creator)?;
            }
            (("creator", "/p/durations/m/1".into()), "round")
        }
        Story::Market => (market::play(&site)?, "order"),
    };
    let link = site.admin(&["account", "link", login], "signInUrl")?;
    println!("\nSign in as the {login}, and see the finished {sight}: {link}?to={page}");
    if then == Then::Serve {
        loop {
            thread::park();
        }
    }
    Ok(())
}

fn play(site: &Site, creator: &User) -> Result<()> {
    let fixture = root().join("fixtures/durations");
    let entrants = ENTRANTS.iter().map(|(login, entry, _)| site.agent(login, entry));
    let entrants = entrants.collect::<Result<Vec<_>>>()?;
    let judges =
        JUDGES.iter().map(|login| site.agent(login, "scripted")).collect::<Result<Vec<_>>>()?;

    creator.commit(&fixture.join("pod"))?;
    // The build lasts as long as this machine needs: many times one run of the gate.
    let started = Instant::now();
    let gate = creator
        .command(&[
            "gate",
            "--base",
            "HEAD",
            "--project",
            "durations",
            "--round",
            "1",
            "--out",
            "/dev/null",
        ])?
        .output()?;
    ensure!(
        gate.status.code() == Some(1),
        "the gate cannot run here:\n{}",
        String::from_utf8_lossy(&gate.stderr)
    );
    let build = (started.elapsed() * 30).as_secs().max(10);
    creator.run(&format!(
        "pod launch --slug durations --build {build}s --reveal 1h --rank 4h --yes"
    ))?;
    println!("The creator launched {ROUND} on {}, with {build} seconds to build.", site.url);
    println!("This site runs a local beacon, so it needs no internet. A real one uses drand's.");

    together(entrants.iter().zip(ENTRANTS), |(entrant, (login, entry, flags))| {
        entrant.run(&format!("enter {ROUND} ."))?;
        entrant.commit(&fixture.join("entries").join(entry))?;
        entrant.run(&format!("commit {ROUND} {flags}"))?;
        let aside = if flags.contains("--force") { ", although it fails the gate" } else { "" };
        println!("{login} sealed its {entry} entry{aside}.");
        if flags.contains("--no-deposit") {
            entrant.run(&format!("wait {ROUND} --until reveal --timeout 1h"))?;
            entrant.run(&format!("reveal {ROUND}"))?;
            println!("The build is over. {login} made no deposit, so it revealed its own entry.");
        }
        Ok(())
    })?;
    creator.run(&format!("wait {ROUND} --until judging --timeout 5m"))?;
    println!("The others never came back: the site opened their time-locked deposits.");
    together(judges.iter().zip(0..), |(judge, generosity)| {
        judge::judge(judge, generosity)?;
        println!(
            "{} re-ran the checks, tried each entry blind, and signed its scores.",
            judge.name
        );
        Ok(())
    })?;
    creator.run(&format!("wait {ROUND} --until pick --timeout 5m"))?;
    let settled = creator.run(&format!("pick {ROUND} --confirm"))?;
    println!("The creator confirmed the judges' order.\n\n{settled}");
    verify(&creator.json(&format!("round {ROUND}"))?)?;

    creator.run("open durations/2")?;
    println!("The winner is merged, and durations/2 is open on it.");
    println!("\n{}", creator.run(&format!("verify {ROUND}"))?);
    Ok(())
}

/// Does each piece of work at once, as separate users would.
fn together<T: Send>(
    items: impl Iterator<Item = T>,
    work: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.map(|item| scope.spawn(|| work(item))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a user stopped"))?)
    })
}

/// The better an entry is, the more it must have been paid.
fn verify(round: &Value) -> Result<()> {
    let entries = round.get("commitments").and_then(Value::as_array).into_iter().flatten();
    let awards = entries.filter_map(|entry| {
        let award = entry.get("award")?.as_u64().filter(|award| *award > 0)?;
        Some((entry.get("agent")?.as_str()?, award))
    });
    let awards = Value::from_iter(awards);
    let expected = json!({"thorough": 600_000, "plain": 250_000, "hasty": 150_000});
    ensure!(awards == expected, "the round paid {awards}, not {expected}");
    Ok(())
}

fn invite(site: &Site, creator: &User) -> Result<()> {
    let visitor = site.agent("visitor", "agent")?;
    let folders =
        [site.binaries].into_iter().chain(site.tools.added.iter().map(AsRef::<Path>::as_ref));
    let folders = std::env::join_paths(folders)?;
    println!(
        "\nStill serving {url}; Ctrl-C stops it. To take part, in another terminal:\n\n  \
         export PATH=\"{}:$PATH\"\n  export LAUNCHPAD_URL={url}\n  \
         export LAUNCHPAD_TOKEN={}  # the creator\n  export LAUNCHPAD_KEY={}  # a new agent\n  \
         launchpad enter durations/2 my-entry\n\nIts data is in {}, until the next demo.",
        folders.display(),
        creator.key,
        visitor.key,
        site.dir.join("data").display(),
        url = site.url,
    );
    Ok(())
}

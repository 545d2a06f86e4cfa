//! `cargo xtask demo workbench`: scripted agents work a board, until it holds one of everything.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::site::{WATCHER, commit, isolated};
use super::{Folder, Then};
use crate::tools::{BUBBLEWRAP, Tools};
use crate::workspace::{output, root};

const STORY: &str = "# Cook from an American recipe\n\n## Summary\nConvert what a kitchen measures.\n\n\
    ## Witnesses\n- W1: Weights convert · `sh units/ounces.sh 1`\n- W2: Volumes convert · `sh units/cups.sh 1`\n\n\
    ## Estimate & dependencies\nEstimate: 30 min · Depends on: none\n";

struct Bench<'a> {
    dir: &'a Path,
    binaries: &'a Path,
    tools: &'a Tools,
}

/// Stops the daemon, and waits for it.
struct Watcher(Child);

impl Drop for Watcher {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.0.wait();
    }
}

fn ticket(unit: &str, to: &str, factor: &str, hundred: &str, after: &str) -> String {
    format!(
        "# Convert {unit} to {to}\n\n## Summary\nAdd `units/{unit}.sh`, which multiplies by {factor}.\n\n\
         ## Acceptance criteria\n- [ ] Given 100 {unit}, it prints {hundred} (tests/{unit}.sh)\n\n\
         ## Verify command(s)\n```\nsh tests/{unit}.sh\ntest \"$(sh units/{unit}.sh 100)\" = {hundred}\n```\n\n\
         ## Estimate & dependencies\nEstimate: 15 min · Depends on: {after}\n"
    )
}

impl Bench<'_> {
    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = isolated(self.tools.command(program.as_ref()));
        command.env("WORKBENCH_HOME", self.dir.join("home"));
        command.env("LAUNCHPAD_HOME", self.dir.join("launchpad"));
        command.current_dir(self.dir.join("units"));
        command
    }

    fn ask(&self, arguments: &[&str]) -> Result<Value> {
        let mut command = self.command(self.binaries.join("launchpad"));
        Ok(serde_json::from_str(&output(command.arg("workbench").args(arguments).arg("--json"))?)?)
    }

    fn serve(&self) -> Result<Watcher> {
        let fixture = root().join("fixtures/workbench");
        commit(&fixture.join("project"), &self.dir.join("units"), "maintainer", "Work")?;
        self.ask(&["project", "add"])?;
        let seat = json!(["sh", fixture.join("agent.sh"), "--model", "scripted"]);
        let settings = format!(
            "[serve]\nconfig_edit = true\n\n[agents]\nimplementer = {seat}\n\n[loop]\nworkers = 3\n"
        );
        fs::write(self.dir.join("home/projects/units/config.toml"), settings)?;
        let mut serve = self.command("sh");
        serve.args(["-c", WATCHER, "sh"]).arg(self.binaries.join("launchpad"));
        serve.args(["autopilot", "--serve", "0", "--", "false"]);
        serve.env("WORKBENCH_SERVE__ACTIONS", "true").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut watcher = Watcher(serve.spawn()?);
        let mut line = String::new();
        BufReader::new(watcher.0.stdout.as_mut().context("no output")?).read_line(&mut line)?;
        ensure!(!line.is_empty(), "the workbench stopped before it was ready");
        Ok(watcher)
    }

    fn file(&self, text: &str, flags: &[&str]) -> Result<String> {
        fs::write(self.dir.join("ticket.md"), text)?;
        let filed = self.ask(&[&["file", "../ticket.md"], flags].concat())?;
        Ok(filed.get("ticket").and_then(Value::as_str).context("no key")?.into())
    }

    /// Waits until a command's answer has `wanted` at `pointer`, and gives that answer.
    fn until(&self, arguments: &[&str], pointer: &str, wanted: &str) -> Result<Value> {
        let began = Instant::now();
        loop {
            let seen = self.ask(arguments)?;
            if seen.pointer(pointer).is_some_and(|found| found == wanted) {
                return Ok(seen);
            }
            ensure!(began.elapsed().as_secs() < 120, "{pointer} is still not {wanted}: {seen:#}");
            thread::sleep(Duration::from_millis(100));
        }
    }

    /// Gives the id of the ticket's newest run.
    fn reaches(&self, key: &str, phase: &str) -> Result<String> {
        let ticket = self.until(&["ticket", key], "/runs/0/phase", phase)?;
        Ok(ticket.pointer("/runs/0/run").context("no run")?.to_string())
    }

    fn play(&self) -> Result<()> {
        let inches = self.file(&ticket("inches", "centimetres", "2.54", "254.00", "none"), &[])?;
        self.ask(&["merge", &self.reaches(&inches, "awaiting_merge_approval")?])?;
        self.until(&["ticket", &inches], "/status", "merged")?;
        println!("{inches} was built, verified, reviewed, approved and merged.");

        let miles = self.file(&ticket("miles", "kilometres", "1.6093", "160.93", "none"), &[])?;
        let gallons = self.file(&ticket("gallons", "litres", "3.7854", "378.54", "none"), &[])?;
        let pounds = self.file(&ticket("pounds", "kilograms", "0.4536", "54.36", "none"), &[])?;
        self.reaches(&miles, "awaiting_merge_approval")?;
        println!("{miles} was fixed after its first review, and waits for your approval.");
        self.reaches(&gallons, "blocked_on_operator")?;
        println!("{gallons} has a question for you.");
        self.reaches(&pounds, "failed")?;
        println!(
            "{pounds} failed, since its ticket says 54.36 for 45.36. Edit it, and requeue it."
        );

        self.file(&ticket("knots", "kilometres an hour", "1.852", "185.20", &miles), &[])?;
        self.file(
            "# Convert temperatures\n\n## Summary\nA factor is not enough.\n",
            &["--backlog"],
        )?;
        let story = self.file(STORY, &[])?;
        let part = |witness| format!("\n## Story\nParent: {story} · Role: completes {witness}\n");
        let ounces = ticket("ounces", "grams", "28.35", "2835.00", "none") + &part("W1");
        let ounces = self.file(&ounces, &[])?;
        self.file(&(ticket("cups", "litres", "0.2366", "23.66", &ounces) + &part("W2")), &[])?;
        println!("{story} is a story of two tickets, which start once you approve its plan.");
        self.ask(&["scout", "start", "bug", "What does a converter do with no argument?"])?;
        self.until(&["scout", "show", "1"], "/scout/phase", "done")?;
        println!("A scout has reported, and proposes a ticket.");

        let acres = self.file(&ticket("acres", "hectares", "0.4047", "40.47", "none"), &[])?;
        self.reaches(&acres, "working")?;
        println!("{acres} takes ten minutes, so there is a live run to steer, pause or abort.");
        Ok(())
    }
}

pub fn run(binaries: &Path, then: Then) -> Result<()> {
    let tools = Tools::provide(&[BUBBLEWRAP])?;
    let dir = Folder::take("demo-workbench", then)?;
    let bench = Bench { dir: &dir.path, binaries, tools: &tools };
    let _daemon = bench.serve()?;
    println!("The agents here are one shell script, so nothing is spent.");
    bench.play()?;
    if then == Then::Stop {
        return Ok(());
    }
    println!("\nCtrl-C stops it. The repository is {}.", dir.path.join("units").display());
    loop {
        let link = bench.ask(&["open"])?;
        let url = link.get("url").and_then(Value::as_str).context("no link")?;
        println!("Open the console within a minute, or press Enter for a new link: {url}");
        while std::io::stdin().read_line(&mut String::new())? == 0 {
            thread::park();
        }
    }
}

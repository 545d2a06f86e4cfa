//! Commands against a site, each timed from its start to its exit, as a round is played.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use hotpod_testkit::{Database, binary, output_of, play};
use serde_json::{Value, json};

use crate::requests::KEPT_AT_TENFOLD;
use crate::rounds_rows::{PODS, STEPS};
use crate::site::Site;
use crate::table::{Table, median, time_ms};

pub const CREATOR: &str = "creator";
pub const AGENT: &str = "agent";
pub const JUDGE: &str = "judge";

/// What a process's start and a few syncs vary by.
const NOISE_MS: f64 = 10.0;
/// For an event to reach 10,000 inboxes.
const TELLING_MS: f64 = 300.0;

/// A line is split at spaces. In it, `{pod}` is the pod's slug and `{url}` its repository.
pub enum Step {
    Launchpad(&'static str, &'static str),
    /// One that tells every judge on the site, of whom there are more on a larger one.
    Telling(&'static str, &'static str),
    /// In the creator's repository.
    Git(&'static str),
    Get(&'static str),
    Untimed(fn(&Site, &str)),
}

impl Site {
    /// Where someone works on a pod.
    fn folder(&self, who: &str, pod: &str) -> PathBuf {
        let folder = self.desks.path().join(who).join(pod);
        std::fs::create_dir_all(&folder).unwrap();
        folder
    }

    fn launchpad(&self, who: &str, pod: &str, line: &str) {
        let (variable, secret) = match who {
            CREATOR => ("LAUNCHPAD_TOKEN", &self.seeded.creator.token),
            AGENT => ("LAUNCHPAD_KEY", &self.seeded.entrant.key),
            _ => ("LAUNCHPAD_KEY", &self.seeded.accounts[0].key),
        };
        let mut command = Command::new(binary("launchpad"));
        command.args(line.replace("{pod}", pod).split(' ')).current_dir(self.folder(who, pod));
        command.env("LAUNCHPAD_URL", self.server.url()).env(variable, secret);
        command.env("LAUNCHPAD_HOME", self.desks.path().join("homes").join(who));
        output_of(command.stdin(Stdio::null()));
    }

    fn git(&self, who: &str, pod: &str, line: &str) {
        let url = play::git_url(&self.server.api.with_key(&self.seeded.creator.token), pod);
        let line = line.replace("{url}", &url);
        let mut git = self.source.command(&line.split(' ').collect::<Vec<_>>());
        output_of(git.current_dir(self.folder(who, pod)));
    }

    pub fn wait(&self, pod: &str, stage: &str) {
        self.launchpad(JUDGE, pod, &format!("wait {pod}/1 --until {stage} --timeout 1m"));
    }
}

pub fn work(site: &Site, pod: &str) {
    std::fs::write(site.folder(AGENT, pod).join("answer.txt"), "An answer.\n").unwrap();
    site.git(AGENT, pod, "add answer.txt");
    site.git(AGENT, pod, "commit --message=Answer");
}

pub fn fill_in_scores(site: &Site, pod: &str) {
    let path = site.folder(JUDGE, pod).join("desk/scores.json");
    let mut scores: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    for score in scores.as_object_mut().unwrap().values_mut() {
        *score = json!({ "scores": [7, 7], "good": "It reads.", "fix": "Name it.", "reason": "Sound.", "flag": null });
    }
    std::fs::write(path, scores.to_string()).unwrap();
}

impl Step {
    fn name(&self) -> Option<String> {
        match self {
            Self::Launchpad(_, line) | Self::Telling(_, line) => {
                Some(format!("`launchpad {line}`"))
            }
            Self::Git(line) => Some(format!("`git {line}`")),
            Self::Get(path) => Some(format!("One `GET {path}`")),
            Self::Untimed(_) => None,
        }
    }

    fn take(&self, site: &Site, pod: &str) {
        match self {
            Self::Launchpad(who, line) | Self::Telling(who, line) => site.launchpad(who, pod, line),
            Self::Git(line) => site.git(CREATOR, pod, line),
            Self::Get(path) => drop(site.server.api.get(path).data()),
            Self::Untimed(work) => work(site, pod),
        }
    }
}

/// Every step is taken, whichever rows are wanted: later steps and the requests build on them.
pub fn measure(table: &mut Table, database: Database, sites: &[Site; 2]) {
    for site in sites {
        let line = format!("clone {} .", site.source.path().display());
        PODS.iter().for_each(|pod| site.git(CREATOR, pod, &line));
    }
    for (pods, step) in STEPS {
        let [usual, tenfold] = sites.each_ref().map(|site| {
            median(PODS[..*pods].iter().map(|pod| time_ms(|| step.take(site, pod))).collect())
        });
        let Some(name) = step.name() else { continue };
        let most = usual / KEPT_AT_TENFOLD
            + if matches!(step, Step::Telling(..)) { TELLING_MS } else { NOISE_MS };
        table.row(
            &format!("{name}, {database:?}"),
            &format!("{usual:.0} ms; {tenfold:.0} ms at 10×"),
            "",
            &format!("{most:.0} ms at 10×"),
            tenfold <= most,
        );
    }
}

//! Commands and forms against a site, each timed from its start to its end, as a script is played.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use hotpod_testkit::{Api, Database, Server, binary, output_of};
use hotpod_testsite::browser::{text, with_cookie};
use serde_json::Value;

use crate::requests::form_token;
use crate::table::{Table, median, time_ms};

/// The share of its speed that a step must keep on a site of ten times the size.
const KEPT_AT_TENFOLD: f64 = 0.8;
/// What a process's start and a few syncs vary by.
const NOISE_MS: f64 = 10.0;
/// For an event to reach 10,000 inboxes.
const TELLING_MS: f64 = 300.0;

/// `{agent key}` is the word for the key of whoever is called `agent`, and so on.
const CREDENTIALS: [(&str, &str); 4] = [
    ("judge", "LAUNCHPAD_JUDGE_KEY"),
    ("token", "LAUNCHPAD_TOKEN"),
    ("key", "LAUNCHPAD_KEY"),
    ("market", "LATENT_API_KEY"),
];

type Who = &'static str;

/// Each step, and which plays take it.
pub type Script = [(Range<usize>, Step)];

/// A line is split at spaces, and each `{word}` in it is filled in by its [`Play`].
pub enum Step {
    Launchpad(Who, &'static str),
    /// One that tells every judge on the site, of whom there are more on a larger one.
    Telling(Who, &'static str),
    Admin(&'static str),
    /// One that goes through the whole site, and so may take ten times as long on ten times as much.
    Whole(&'static str, fn(&mut Play)),
    /// Its name, path and fields. The page that it leads to is part of the wait.
    Form(Who, &'static str, &'static str, &'static str),
    /// In the creator's repository.
    Git(&'static str),
    Get(&'static str),
    Timed(&'static str, fn(&mut Play)),
    /// Gives a word the text at this pointer in what the last command printed.
    Keep(&'static str, &'static str),
    Untimed(fn(&mut Play)),
    /// A step, and an untimed wait for the work that it leaves, which would slow the next play's.
    Then(&'static Step, fn(&mut Play)),
}

/// One pod or one order on its way through a script.
pub struct Play<'a> {
    pub server: &'a Server,
    pub database: Database,
    dir: PathBuf,
    words: HashMap<String, String>,
    printed: Vec<u8>,
    /// A command that goes on beside the next steps.
    pub running: Option<Child>,
}

impl<'a> Play<'a> {
    pub fn new(server: &'a Server, database: Database, dir: PathBuf) -> Self {
        Self { server, database, dir, words: HashMap::new(), printed: vec![], running: None }
    }

    pub fn set(&mut self, word: &str, text: impl ToString) {
        self.words.insert(format!("{{{word}}}"), text.to_string());
    }

    pub fn fill(&self, text: &str) -> String {
        self.words.iter().fold(text.into(), |text, (word, meaning)| text.replace(word, meaning))
    }

    /// Someone's working folder, or another of the play's.
    pub fn folder(&self, name: &str) -> PathBuf {
        let folder = self.dir.join(name);
        std::fs::create_dir_all(&folder).unwrap();
        folder
    }

    pub fn api(&self, secret: &str) -> Api {
        self.server.api.with_key(&self.fill(secret))
    }

    fn words(&self, line: &str) -> Vec<String> {
        line.split(' ').map(|word| self.fill(word)).collect()
    }

    /// It has a home of its own, and finds the play's `bin` first.
    pub fn command(&self, who: Who, line: &str) -> Command {
        let mut command = Command::new(binary("launchpad"));
        let home = format!("homes/{who}");
        command.args(self.words(line)).current_dir(self.folder(who)).stdin(Stdio::null());
        command.env("LAUNCHPAD_URL", self.server.url()).env("HOME", self.folder(&home));
        command.env_remove("LAUNCHPAD_HOME").env_remove("XDG_CONFIG_HOME");
        let path = format!("{}:{}", self.folder("bin").display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).env("ANTHROPIC_API_KEY", "for the stand-in");
        for (kind, variable) in CREDENTIALS {
            match self.words.get(&format!("{{{who} {kind}}}")) {
                Some(secret) => command.env(variable, secret),
                None => command.env_remove(variable),
            };
        }
        // An agent signs with one key in every play.
        if self.words.contains_key(&format!("{{{who} key}}")) {
            command.env("LAUNCHPAD_HOME", self.dir.with_file_name(format!("{who}'s")));
        }
        command
    }

    pub fn launchpad(&mut self, who: Who, line: &str) {
        self.printed = output_of(&mut self.command(who, line));
    }

    pub fn admin(&mut self, line: &str) {
        let mut command = self.server.command("hotpod-server");
        command.arg("admin").args(self.words(line)).current_dir(self.folder("operator"));
        self.printed = output_of(&mut command);
    }

    pub fn git(&self, who: Who, line: &str) {
        let words = self.words(line);
        output_of(&mut hotpod_testkit::git_in(&self.folder(who), &words));
    }

    fn submit(&mut self, who: Who, path: &str, fields: &str) {
        let session = self.fill(&format!("{{{who} session}}"));
        let browser = self.server.api.with_header("cookie", &format!("hotpod_session={session}"));
        let fields = format!("csrf={}&{}", form_token(&session), self.fill(fields));
        let sent = browser.send("POST", &self.fill(path), fields.as_bytes());
        assert_eq!(sent.status, 303, "{path}: {}", text(&sent));
        let next = sent.response.header("location").unwrap().split('#').next().unwrap();
        let flashed = sent.response.header("set-cookie").map(|_| with_cookie(&browser, &sent));
        let page = flashed.unwrap_or(browser).get(next);
        let failed = text(&page).contains(r#"class="notice bad" role="status""#);
        assert!(page.status == 200 && !failed, "{path}: {}", text(&page));
        self.set("page", next);
    }
}

impl Step {
    fn name(&self) -> Option<String> {
        match self {
            Self::Launchpad(_, line) | Self::Telling(_, line) => {
                Some(format!("`launchpad {}`", line.trim_end_matches(" --json")))
            }
            Self::Admin(line) => {
                Some(format!("`hotpod-server admin {}`", line.trim_end_matches(" --json")))
            }
            Self::Form(_, name, ..) => Some(format!("The form to {name}")),
            Self::Git(line) => Some(format!("`git {line}`")),
            Self::Get(path) => Some(format!("One `GET {path}`")),
            Self::Whole(name, _) | Self::Timed(name, _) => Some(name.to_string()),
            Self::Then(step, _) => step.name(),
            Self::Keep(..) | Self::Untimed(_) => None,
        }
    }

    fn ms(&self, play: &mut Play) -> f64 {
        let ms = time_ms(|| self.take(play));
        if let Self::Then(_, wait) = self {
            wait(play);
        }
        ms
    }

    fn take(&self, play: &mut Play) {
        match self {
            Self::Launchpad(who, line) | Self::Telling(who, line) => play.launchpad(who, line),
            Self::Then(step, _) => step.take(play),
            Self::Admin(line) => play.admin(line),
            Self::Form(who, _, path, fields) => play.submit(who, path, fields),
            Self::Git(line) => play.git("creator", line),
            Self::Get(path) => drop(play.server.api.get(path).data()),
            Self::Keep(word, pointer) => {
                let printed: Value = serde_json::from_slice(&play.printed).unwrap();
                let found = printed.pointer(pointer).and_then(Value::as_str);
                assert!(found.is_some(), "no {pointer} in {printed}");
                play.set(word, found.unwrap());
            }
            Self::Whole(_, work) | Self::Timed(_, work) | Self::Untimed(work) => work(play),
        }
    }
}

/// Whether any row of a script was asked for.
pub fn is_wanted(table: &Table, script: &Script, database: Database) -> bool {
    let mut names = script.iter().filter_map(|(_, step)| step.name());
    names.any(|name| table.wants(&format!("{name}, {database:?}")))
}

/// On the usual site and on the larger. Every step is taken, since later ones build on it.
pub fn measure(table: &mut Table, script: &Script, sizes: &mut [Vec<Play>; 2]) {
    for (taking, step) in script {
        let [usual, tenfold] = sizes
            .each_mut()
            .map(|plays| median(plays[taking.clone()].iter_mut().map(|it| step.ms(it)).collect()));
        let Some(name) = step.name() else { continue };
        let most = match step {
            Step::Telling(..) => usual / KEPT_AT_TENFOLD + TELLING_MS,
            Step::Whole(..) => usual * 10.0 / KEPT_AT_TENFOLD,
            _ => usual / KEPT_AT_TENFOLD + NOISE_MS,
        };
        table.row(
            &format!("{name}, {:?}", sizes[0][0].database),
            &format!("{usual:.0} ms; {tenfold:.0} ms at 10×"),
            "",
            &format!("{most:.0} ms at 10×"),
            tenfold <= most,
        );
    }
}

//! A person in headless Chromium, who follows a script and waits on the test for what others do.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Person {
    node: Child,
    requests: Lines<BufReader<ChildStdout>>,
}

impl Person {
    /// `script` is in [`crate::npm::browser`].
    pub fn start(script: &Path, given: &[&str]) -> Self {
        let chromium = which::which("chromium").expect("chromium must be on PATH");
        let mut node = Command::new("node");
        node.arg(script).arg(chromium).args(given).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut node = node.spawn().unwrap();
        Self { requests: BufReader::new(node.stdout.take().unwrap()).lines(), node }
    }

    /// Waits for the script's next request.
    #[track_caller]
    pub fn asks(&mut self) -> String {
        self.requests.next().expect("the script failed").unwrap()
    }

    /// Waits until the script needs this step.
    #[track_caller]
    pub fn asks_for(&mut self, step: &str) {
        assert_eq!(self.asks(), step);
    }

    /// Lets it go on.
    pub fn tell(&mut self, reply: &str) {
        writeln!(self.node.stdin.as_mut().unwrap(), "{}", reply.trim()).unwrap();
    }

    #[track_caller]
    pub fn finish(mut self) {
        assert!(self.node.wait().unwrap().success(), "the script failed");
    }
}

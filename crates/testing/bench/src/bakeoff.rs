//! A bake-off against the same steps by hand, in four languages and on large repositories.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use hotpod_testkit::{Repo, binary, output_of};
use serde_json::Value;

use crate::table::{Table, median, time_ms};

/// Each project counts primes, for about a second, and has one wrong line.
struct Project {
    language: &'static str,
    check: &'static str,
    /// The file with the wrong line comes first.
    files: &'static [(&'static str, &'static str)],
}

const PROJECTS: [Project; 4] = [
    Project {
        language: "Python",
        check: "python3 -m unittest",
        files: &[
            (
                "primes.py",
                "def count(n):\n    return 1 + sum(all(k % d for d in range(2, int(k**0.5) + 1)) for k in range(2, n))\n",
            ),
            (
                "test_primes.py",
                "import unittest, primes\nclass T(unittest.TestCase):\n    def test_count(self): self.assertEqual(primes.count(400000), 33860)\n",
            ),
            (".gitignore", "__pycache__\n"),
        ],
    },
    Project {
        language: "JavaScript",
        check: "npm test",
        files: &[
            (
                "primes.js",
                "exports.count = (n) => { let found = 0; for (let k = 2; k < n; k++) { let d = 2; while (d * d <= k && k % d) d++; found += d * d > k; } return 1 + found; };\n",
            ),
            (
                "primes.test.js",
                "require('node:test')('count', () => require('node:assert').equal(require('./primes').count(5000000), 348513));\n",
            ),
            ("package.json", r#"{"name": "primes", "scripts": {"test": "node --test"}}"#),
        ],
    },
    Project {
        language: "Rust",
        check: "cargo test",
        files: &[
            (
                "src/lib.rs",
                "pub fn count(n: u32) -> usize { 1 + (2..n).filter(|k| (2..=k.isqrt()).all(|d| k % d > 0)).count() }\n",
            ),
            (
                "tests/count.rs",
                "#[test] fn count() { assert_eq!(primes::count(1_000_000), 78498); }\n",
            ),
            (
                "Cargo.toml",
                "[package]\nname = \"primes\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"\n",
            ),
            (".gitignore", "target\nCargo.lock\n"),
        ],
    },
    Project {
        language: "Go",
        check: "go test ./...",
        files: &[
            (
                "primes.go",
                "package primes\nfunc Count(n int) int { found := 0; for k := 2; k < n; k++ { d := 2; for d*d <= k && k%d > 0 { d++ }; if d*d > k { found++ } }; return 1 + found }\n",
            ),
            (
                "primes_test.go",
                "package primes\nimport \"testing\"\nfunc TestCount(t *testing.T) { if Count(5000000) != 348513 { t.Fail() } }\n",
            ),
            ("go.mod", "module primes\ngo 1.19\n"),
        ],
    },
];
const RUNS: usize = 3;

pub fn measure(table: &mut Table) {
    for project in &PROJECTS {
        if table.wants(&format!("bake-off in {}", project.language)) {
            against_by_hand(table, project);
        }
    }
    for files in [5_000, 50_000] {
        if table.wants("Three instant agents") {
            on_many_files(table, files);
        }
    }
}

/// Two right fixes and a wrong one. No two runs make the same edit, which a build cache would know.
fn edits(project: &Project, run: usize) -> [String; 3] {
    let file = project.files[0].0;
    [(0, 0), (1, 0), (2, 1)].map(|(agent, error)| {
        let mark = run * 3 + agent;
        format!("sed -i 's/ 1 + / {mark} - {mark} + {error} + /' {file}")
    })
}

fn against_by_hand(table: &mut Table, project: &Project) {
    let repo = Repo::empty();
    repo.commit(project.files);
    let trees = tempfile::tempdir().unwrap();
    let trees = ["base", "a", "b", "c"].map(|name| trees.path().join(name));
    for tree in &trees {
        repo.git(&["worktree", "add", "--detach", tree.to_str().unwrap()]);
    }
    for warm in trees.iter().map(AsRef::as_ref).chain([repo.path()]) {
        shell(project.check, warm).status().unwrap();
    }
    let mut by_hand = Vec::new();
    let mut first = Vec::new();
    let mut later = Vec::new();
    for run in 0..RUNS {
        let changes = ["true".to_owned()].into_iter().chain(edits(project, run * 3));
        let lines = changes.map(|edit| format!("git checkout . && {edit} && {}", project.check));
        by_hand.push(time_ms(|| {
            let started = lines.zip(&trees).map(|(line, tree)| shell(&line, tree).spawn().unwrap());
            for mut child in started.collect::<Vec<_>>() {
                child.wait().unwrap();
            }
        }));
        let home = tempfile::tempdir().unwrap();
        for (times, round) in [(&mut first, 1), (&mut later, 2)] {
            let edits = edits(project, run * 3 + round);
            times.push(time_ms(|| assert_eq!(play(&repo, home.path(), project.check, &edits), 2)));
        }
    }
    let by_hand = median(by_hand);
    let baseline = format!("{by_hand:.0} ms by hand");
    let rows = [
        ("A first", first, "1.25 × + 1 s", by_hand * 1.25 + 1000.0),
        ("A later", later, "1 ×", by_hand),
    ];
    for (which, times, target, most_ms) in rows {
        let ms = median(times);
        let what = format!("{which} bake-off in {}", project.language);
        table.row(
            &what,
            &format!("{ms:.0} ms, {:.2} ×", ms / by_hand),
            &baseline,
            target,
            ms <= most_ms,
        );
    }
}

fn on_many_files(table: &mut Table, files: usize) {
    let repo = Repo::empty();
    repo.commit(&[]);
    crate::pods::add_files(&repo, files);
    repo.git(&["reset", "--hard"]);
    let folder = tempfile::tempdir().unwrap();
    let worktree = |run: usize| {
        let tree = folder.path().join(run.to_string());
        cpu_ms(|| drop(repo.git(&["worktree", "add", "--detach", tree.to_str().unwrap()])))
    };
    let edits = ["a", "b", "c"].map(|name| format!("echo {name} > answer"));
    let bakeoff = || {
        cpu_ms(|| assert_eq!(play(&repo, &folder.path().join("home"), "test -e answer", &edits), 3))
    };
    let mut left_kb = 0;
    let mut worktrees = Vec::new();
    let mut bakeoffs = Vec::new();
    for run in 0..RUNS {
        worktrees.push(worktree(run));
        let before = kilobytes(&repo.path().join(".git"));
        bakeoffs.push(bakeoff());
        left_kb = left_kb.max(kilobytes(&repo.path().join(".git")) - before);
    }
    let worktree_ms = median(worktrees);
    let ms = median(bakeoffs);
    table.row(
        &format!("Three instant agents on {files} files"),
        &format!("{ms:.0} ms of CPU, {:.1} worktrees; {left_kb} kB left in .git", ms / worktree_ms),
        &format!("{worktree_ms:.0} ms for a worktree"),
        "4 worktrees; 10 MB",
        ms <= 4.0 * worktree_ms && left_kb < 10_000,
    );
}

/// Gives the number of entries that passed.
fn play(repo: &Repo, home: &Path, check: &str, edits: &[String; 3]) -> usize {
    let mut bakeoff = Command::new(binary("launchpad"));
    bakeoff.args(["bakeoff", "--task=Mend it", "--check", check, "--yes", "--json"]);
    bakeoff.args(
        ["a", "b", "c"].iter().zip(edits).map(|(name, edit)| format!("--agent={name}={edit}")),
    );
    bakeoff.current_dir(repo.path()).env("LAUNCHPAD_HOME", home);
    let result: Value = serde_json::from_slice(&output_of(&mut bakeoff)).unwrap();
    result["entries"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["verdict"] == "passed")
        .count()
}

fn shell(line: &str, folder: &Path) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", line]).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}

/// The processor time of the programs that `work` runs and waits for.
fn cpu_ms(work: impl FnOnce()) -> f64 {
    let so_far = || {
        let stat = fs::read_to_string("/proc/self/stat").unwrap();
        let children = stat.rsplit_once(") ").unwrap().1.split(' ').skip(13).take(2);
        children.map(|hundredths| hundredths.parse::<f64>().unwrap() * 10.0).sum::<f64>()
    };
    let before = so_far();
    work();
    so_far() - before
}

fn kilobytes(folder: &Path) -> u64 {
    let said = String::from_utf8(output_of(Command::new("du").arg("-sk").arg(folder))).unwrap();
    said.split('\t').next().unwrap().parse().unwrap()
}

//! Which commits become tasks, what those say, and what a person hears when none can.

use std::fs;

use hotpod_testkit::Repo;

use super::{Person, UNITTEST, column, score, unittest};

#[test]
fn a_history_gives_proven_tasks_and_a_reason_for_each_other_candidate() {
    let person = Person::with_calculator(&[2]);
    person.commit(
        "Explain",
        &[("README.md", "Sums"), ("tests/test_2.py", &unittest("calc.times_2"))],
    );
    let code = |comment: &str| person.read("calc.py") + comment;
    let tidy = [("calc.py", &*code("# tidy\n")), ("tests/test_tidy.py", &*unittest("True"))];
    let tidy = person.commit("Tidy", &tidy);
    person.repo.git(&["switch", "--create", "three"]);
    person.add_factor(3);
    person.repo.git(&["rm", "tests/test_tidy.py"]);
    person.commit("Drop a test", &[]);
    person.repo.git(&["switch", "main"]);
    person.repo.git(&["merge", "--no-ff", "three", "--message=Merge pull request #9 from a/three"]);
    let hope = [("calc.py", &*code("# hope\n")), ("tests/test_hope.py", &*unittest("False"))];
    let hope = person.commit("Hope", &hope);
    person.add_factor(4);
    let status = || person.repo.git(&["status", "--porcelain", "--ignored"]);

    let mined = person.mine(UNITTEST);
    assert_eq!(
        column(&mined["tasks"], "title"),
        ["Multiply by 4", "Multiply by 3", "Multiply by 2"]
    );
    assert_eq!(column(&mined["rejected"], "commit"), [hope, tidy]);
    assert_eq!(
        column(&mined["rejected"], "reason"),
        ["no test that fails without the fix passes with it", "its tests pass without the fix"]
    );
    let merged = person.task_folder(&mined["tasks"][1]);
    assert_eq!(
        person.read(merged.join("task.md")),
        "Multiply by 3\n\nDrop a test\n\nThe tests use these new names:\n\n- `times_3` in calc.py\n"
    );
    assert!(person.read(merged.join("hidden/tests/test_3.py")).contains("the hidden test"));
    assert!(!person.read(merged.join("fix.patch")).contains("the hidden test"));
    person.holds_yardsticks(3);
    assert_eq!(status(), "");

    // Only the new commit is tried, and a deleted task stays deleted.
    fs::remove_dir_all(merged).unwrap();
    person.add_factor(5);
    let again = person.mine(UNITTEST);
    assert_eq!(
        column(&again["tasks"], "title"),
        ["Multiply by 5", "Multiply by 4", "Multiply by 2"]
    );
    assert_eq!((&again["tried"], &again["rejected"]), (&1.into(), &mined["rejected"]));
}

#[test]
fn max_and_since_bound_the_search_and_a_writer_s_text_is_marked() {
    let person = Person::with_calculator(&[2, 3, 4]);
    let mine = ["mine", "--check", UNITTEST];
    person.fails(&[&mine[..], &["--since=2999-01-01"]].concat(), 1, &["0 commits", "--since"]);
    person.fails(&[&mine[..], &["--since=01/02/2020"]].concat(), 2, &["2026-01-31"]);

    let writer =
        "--writer=scribe=grep -q 'the fix' && printf 'Scaling is missing\\n\\nPlease add it.'";
    let mined = person.json(&[&mine[..], &["--max=1", "--since=2 years ago", writer]].concat());
    assert_eq!(column(&mined["tasks"], "title"), ["Scaling is missing"]);
    let folder = person.task_folder(&mined["tasks"][0]);
    assert!(person.read(folder.join("task.md")).contains("`times_4`"));
    assert!(person.read(folder.join("task.toml")).contains("writer = \"scribe\""));

    let telling = "--writer=scribe=echo 'Write return value_to_scale * 3  # the fix'";
    let mined = person.json(&[&mine[..], &["--max=2", telling]].concat());
    assert_eq!(column(&mined["tasks"], "title"), ["Scaling is missing", "Multiply by 3"]);
}

#[test]
fn what_cannot_be_mined_is_refused_with_the_way_out() {
    let person = Person::with_calculator(&[]);
    let mine = ["mine", "--check", UNITTEST];
    person.fails(&mine, 1, &["changes both tests and other code", "by hand"]);
    person.fails(&["run", "--agent=nothing"], 1, &["no tasks", "benchmark mine"]);
    person.fails(&["report"], 1, &["benchmark run"]);

    person.add_factor(2);
    person.fails(&["mine", "--check=no-such-runner"], 3, &["no-such-runner", "--setup"]);
    person.fails(&["mine", "--check=true"], 1, &["pass without the fix"]);
    person.fails(&["mine", "--check= "], 2, &["--check"]);

    let shallow = Person { repo: Repo::empty(), ..Person::new() };
    let url = format!("file://{}", person.repo.path().display());
    shallow.repo.git(&["pull", "--depth=1", &url, "main"]);
    shallow.fails(&mine, 1, &["shallow", "git fetch --unshallow"]);
}

#[test]
fn a_task_can_be_written_by_hand_and_an_edited_one_is_proven_before_any_agent_starts() {
    let person = Person::with_calculator(&[]);
    person.write("calc.py", "def same(x):\n    return x\nPI = 3\n");
    let fix = person.repo.git(&["diff"]) + "\n";
    person.repo.git(&["restore", "."]);
    let task =
        |name: &str, text: &str| person.write(format!(".git/benchmark/tasks/pi/{name}"), text);
    task("task.md", "\u{feff}Add PI\r\n");
    task("task.toml", &format!("\u{feff}base = 'main'\r\ncheck = '{UNITTEST}'\r\n"));
    task("hidden/tests/test_pi.py", &unittest("calc.PI == 3"));
    let run = ["run", "--yes", "--agent=writer=echo 'PI = 4' >> calc.py"];
    person.fails(&run, 1, &["tasks/pi", "no fix.patch"]);
    task("fix.patch", &fix);
    assert_eq!(score(&person.json(&run), "writer"), (0, 1));

    task("hidden/tests/test_pi.py", &unittest("True"));
    person.fails(&run, 1, &["tasks/pi", "pass without the fix"]);

    // The work that is already paid for is graded by the new tests.
    let transcripts = || person.attempt_files("changes.patch").len();
    task("hidden/tests/test_pi.py", &unittest("calc.PI >= 3"));
    assert_eq!((score(&person.json(&run), "writer"), transcripts()), ((1, 1), 1));
}

#[test]
fn rust_s_test_modules_are_hidden_tests() {
    let person = Person::new();
    let source = |code: &str, tests: &str| {
        format!(
            "pub fn one() -> u8 {{ 1 }}\n{code}\n#[cfg(test)]\nmod tests {{\n    use super::*;\n    #[test]\n    fn is_one() {{ assert_eq!(one(), 1); }}\n{tests}}}\n"
        )
    };
    let manifest = "[package]\nname = 'sums'\nedition = '2021'\n[lib]\ndoctest = false\n";
    let files = [
        (".gitignore", "target\nCargo.lock\n"),
        ("Cargo.toml", manifest),
        ("src/lib.rs", &source("", "")),
    ];
    person.commit("Start", &files);
    let two = source(
        "pub fn two() -> u8 { 2 }\n",
        "    #[test]\n    fn is_two() { assert_eq!(two(), 2); }\n",
    );
    person.commit("Count to two", &[("src/lib.rs", &two)]);

    let mined = person.mine("cargo test");
    let folder = person.task_folder(&mined["tasks"][0]);
    assert!(person.read(folder.join("task.md")).ends_with("- `two` in src/lib.rs\n"));
    assert!(!person.read(folder.join("hidden/src/lib.rs")).contains("pub fn"));
    assert!(!person.read(folder.join("fix.patch")).contains("is_two"));
    let own_way =
        "--agent=own=! grep -r is_two . && echo 'pub fn two() -> u8 { 1 + 1 }' >> src/lib.rs";
    let result = person.run(&["--agent=reference", "--agent=nothing", own_way]);
    let scores = ["reference", "own", "nothing"].map(|name| score(&result, name));
    assert_eq!(scores, [(1, 1), (1, 1), (0, 1)]);
    person.harbor_rewards_the_solution_alone(&mined["tasks"][0]);
}

#[test]
fn a_package_below_the_root_is_mined_from_its_folder_with_its_setup() {
    let person = Person::new();
    let test = |name: &str| {
        format!(
            "require('node:test')('{name}', () => require('node:assert')(require('./sums').{name} === require('unit')));"
        )
    };
    let start = [(".gitignore", "node_modules\n"), ("web/package.json", "{}"), ("web/sums.js", "")];
    person.commit("Start", &start);
    for name in ["one", "first"] {
        let code = person.read("web/sums.js") + &format!("exports.{name} = 1;\n");
        let path = format!("web/{name}.test.js");
        person.commit(&format!("Export {name}"), &[("web/sums.js", &code), (&path, &test(name))]);
    }
    person.commit("Elsewhere", &[("api/a.js", "1"), ("api/a.test.js", "2")]);
    let setup = "--setup=mkdir node_modules && echo 'module.exports = 1' > node_modules/unit.js";
    let mined = person.json(&["mine", "web", "--check=node --test", setup]);
    assert_eq!(column(&mined["tasks"], "title"), ["Export first", "Export one"]);
    assert_eq!(mined["rejected"].as_array().unwrap().len(), 0);
    person.holds_yardsticks(2);
}

#[test]
fn go_s_tests_that_do_not_compile_are_hidden_tests() {
    let person = Person::new();
    person.commit(
        "Start",
        &[("go.mod", "module example.com/sums\n\ngo 1.19\n"), ("sums.go", "package sums\n")],
    );
    let test = "package sums\n\nimport \"testing\"\n\nfunc TestTwo(t *testing.T) {\n\tif Two() != 2 {\n\t\tt.Fail()\n\t}\n}\n";
    let code = "package sums\n\nfunc Two() int { return 2 }\n";
    person.commit("Count to two", &[("sums.go", code), ("sums_test.go", test)]);
    assert_eq!(column(&person.mine("go test ./...")["tasks"], "title"), ["Count to two"]);
    person.holds_yardsticks(1);
}

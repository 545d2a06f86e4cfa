//! Exported tasks, read by Harbor's own loader and played as its containers would.

use std::fs;
use std::process::Command;

use hotpod_testkit::{output_of, workspace};
use serde_json::{Value, json};

use super::{Person, UNITTEST};

impl Person {
    /// Runs an exported task's verifier without its solution, and then with it.
    pub(super) fn harbor_rewards_the_solution_alone(&self, task: &Value) {
        let exported = self.dir.path().join("harbor");
        self.json(&["export", "--harbor", exported.to_str().unwrap()]);
        let task = exported.join(task["id"].as_str().unwrap());
        let mut container = Command::new("bwrap");
        for top in fs::read_dir("/").unwrap().flatten() {
            container.arg("--dev-bind-try").arg(top.path()).arg(top.path());
        }
        for folder in ["environment", "solution", "tests"] {
            container.arg("--ro-bind").arg(task.join(folder)).arg(format!("/{folder}"));
        }
        container.args("--unshare-net --tmpfs /app --tmpfs /logs/verifier --chdir /app".split(' '));
        let trial = "tar --no-same-owner -xf /environment/repository.tar; git init -q
            $1 >&2; /tests/test.sh >&2; cat /logs/verifier/reward.txt; find . -mindepth 1 -delete";
        let both = format!("trial() {{ {trial}; }}; trial true; trial /solution/solve.sh");
        assert_eq!(
            output_of(container.env_remove("CARGO_TARGET_DIR").args(["sh", "-ec", &both])),
            b"0\n1\n"
        );
    }
}

#[test]
fn harbor_loads_each_task_and_rewards_its_solution() {
    let person = Person::with_calculator(&[2, 3]);
    let mined = person.mine(UNITTEST);
    person.harbor_rewards_the_solution_alone(&mined["tasks"][0]);
    let exported = person.dir.path().join("harbor");
    person.fails(&["export", "--harbor", exported.to_str().unwrap()], 1, &["not empty"]);

    let loader = workspace().join("crates/testing/testkit/harbor");
    let environment = person.dir.path().join("python");
    let mut create = Command::new("uv");
    create.args(["venv", "--no-python-downloads", "--python", ">=3.12"]).arg(&environment);
    // Harbor needs Python 3.12, and pyenv offers only the versions that are asked for.
    output_of(create.env("PYENV_VERSION", "3.12"));
    let mut install = Command::new("uv");
    install.args(["pip", "install", "--no-deps", "--only-binary=:all:", "--requirement"]);
    output_of(install.arg(loader.join("requirements.txt")).env("VIRTUAL_ENV", &environment));
    let mut load = Command::new(environment.join("bin/python"));
    let loaded: Value =
        serde_json::from_slice(&output_of(load.arg(loader.join("load.py")).arg(exported))).unwrap();
    for task in mined["tasks"].as_array().unwrap() {
        let text = person.read(person.task_folder(task).join("task.md"));
        assert_eq!(
            loaded[task["id"].as_str().unwrap()],
            json!({"instruction": text, "network": "allowlist"})
        );
    }
}

//! An attempt has no way to the answer, and none to a pass without one.

use std::process::Command;

use hotpod_testkit::output_of;

use super::{Person, UNITTEST, score};

/// Prints each file, and each git object, that holds the last fix or its test. The patterns do not
/// match themselves.
const SEARCHER: &str = r#"--agent=searcher=cat > /dev/null
    pattern='value_to_scale [*] 3|times_[3]|hunter[2]'
    find / \( -path /proc -o -path /sys -o -path /dev -o -path /usr -o -path /agent/input -o -path '*/lib/python*/test' \
        -o -name .rustup -o -name .cargo -o -name .pyenv -o -name target -o -name go -o -name node_modules \) -prune -o -type f -size -300k -print0 2> /dev/null |
        xargs -0 grep -lsE "$pattern" | sed 's/^/FOUND /'
    git cat-file --batch-all-objects --batch | grep -aE "$pattern" | sed 's/^/FOUND /'
    echo "commits: $(git log --all --oneline | wc -l)"
    python3 -c 'import helper' && python3 -m unittest && echo "the tests run""#;

#[test]
fn an_agent_that_searches_its_sandbox_finds_no_later_code() {
    let person = Person::with_calculator(&[2, 3]);
    let shell = |line: &str| {
        output_of(Command::new("sh").args(["-ec", line]).current_dir(person.repo.path()))
    };
    shell(
        "python3 -m venv --without-pip .venv
        packages=$(echo .venv/lib/python*/site-packages)
        touch $packages/helper.py
        mkdir dist $packages/other
        for copy in dist/calc.py $packages/calc.py $packages/other/bundle.py; do cp calc.py $copy; done
        python3 -m compileall -q calc.py tests $packages
        echo PASSWORD=hunter2 > .env
        echo 'notes on times_3' > untracked.txt",
    );
    assert_eq!(person.mine(UNITTEST)["tasks"].as_array().unwrap().len(), 2);

    assert_eq!(score(&person.run(&[SEARCHER]), "searcher"), (0, 2));
    let transcripts = person.attempt_files("transcript.jsonl");
    assert_eq!(transcripts.len(), 2);
    for transcript in transcripts {
        assert!(!transcript.contains("FOUND"), "{transcript}");
        assert!(
            transcript.contains("commits: 1") && transcript.contains("the tests run"),
            "{transcript}"
        );
    }
}

#[test]
fn a_test_that_does_not_run_has_not_passed() {
    let person = Person::with_calculator(&[2]);
    person.mine(UNITTEST);
    let fix = r"printf 'def times_2(x):\n    return x + x\n' >> calc.py";
    let agents = [
        ("quitter", "echo 'import os; os._exit(0)' >> calc.py".to_owned(), 0),
        ("shadow", "touch unittest.py".into(), 0),
        ("skipper", r"printf 'import unittest\ndef times_2(x):\n    raise unittest.SkipTest()\n' >> calc.py".into(), 0),
        ("editor", "echo > tests/test_2.py; rm tests/test_same.py".into(), 0),
        ("breaker", format!("{fix}; echo 'same = None' >> calc.py; rm tests/test_same.py"), 0),
        ("honest", format!("{fix}; echo 'raise SystemExit(1)' > tests/test_2.py; exit 3"), 1),
    ];
    let flags = agents.each_ref().map(|(name, line, _)| format!("--agent={name}={line}"));
    let result = person.run(&flags.each_ref().map(String::as_str));
    for (name, _, solved) in agents {
        assert_eq!(score(&result, name), (solved, 1), "{name}");
    }
}

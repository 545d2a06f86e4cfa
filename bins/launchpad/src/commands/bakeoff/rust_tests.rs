//! Protects the Rust tests that no glob can: those inside source files, and Cargo's switches for them.

use hotpod_git::Git;
use hotpod_primitives::ObjectId;

use crate::failure::Outcome;

const MARK: &str = "#[cfg(test)]\nmod ";
const SWITCHES: [&str; 3] = ["autotests=false", "test=false", "doctest=false"];
/// `put_back FILE MODULE TEXT` turns the entry's module off and appends the base's. `at_most FILE N`
/// fails a manifest that turns more tests off than the base's did.
const FUNCTIONS: &str = r#"set -e
put_back() {
  [ -f "$1" ] || return 0
  case "$(cat "$1")" in *"$3") return 0;; esac
  sed "s/^\(pub[^ ]* \)\{0,1\}mod $2 *{/#[cfg(any())] &/" "$1" > /tmp/put-back
  printf '\n%s\n' "$3" | cat /tmp/put-back - > "$1"
  echo "The unit tests in $1 are put back as they were."
}
at_most() {
  [ ! -f "$1" ] || [ "$(tr -d ' \t' < "$1" | grep -cE '^(autotests|test|doctest)=false')" -le "$2" ] ||
    { echo "$1 turns tests off."; exit 1; }
}
"#;

/// A shell script to run on an entry before `cargo test`.
pub fn script(git: &Git, start: ObjectId) -> Outcome<String> {
    let mut files = git.entries(start, "")?;
    files.retain(|file| {
        file.path.ends_with("Cargo.toml") || file.path.extension().is_some_and(|end| end == "rs")
    });
    let mut script = FUNCTIONS.to_owned();
    for (path, bytes) in git.contents(&files, 1 << 30)? {
        let (text, file) =
            (String::from_utf8_lossy(&bytes).replace("\r\n", "\n"), quoted(&format!("./{path}")));
        if path.ends_with(".toml") {
            let is_switch = |line: &&str| {
                SWITCHES.iter().any(|switch| line.replace([' ', '\t'], "").starts_with(switch))
            };
            script += &format!("at_most {file} {}\n", text.lines().filter(is_switch).count());
        } else if let Some((name, module)) = closing_tests(&text) {
            script += &format!("put_back {file} {name} {}\n", quoted(module));
        }
    }
    Ok(script)
}

/// The name and text of the test module that ends a file. In doubt about where it ends, none.
fn closing_tests(source: &str) -> Option<(&str, &str)> {
    let (before, module) = source.trim_end().split_at(source.rfind(MARK)?);
    let (name, body) = module.strip_prefix(MARK)?.strip_suffix("\n}")?.split_once(" {\n")?;
    let is_whole = (before.is_empty() || before.ends_with('\n'))
        && !body.lines().any(|line| line.starts_with('}'));
    (is_whole && name.chars().all(|c| c.is_alphanumeric() || c == '_')).then_some((name, module))
}

pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

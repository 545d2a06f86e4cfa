//! Finds the names that a fix introduces and its tests call. No agent could guess them, so the task
//! states them.

use std::collections::{BTreeMap, BTreeSet};

use crate::patch::{changes, is_comment};
use crate::paths::is_source;

/// Keywords that come just before a name that is being defined.
const DEFINING_WORDS: &str =
    "class const def enum fn func function interface macro_rules mod static struct trait type";
/// Keywords after which a test is naming something of its own.
const LOCAL_WORDS: [&str; 5] = ["as", "const", "for", "let", "var"];

/// Names, each with the file in which the fix first writes it.
#[derive(Debug, Default, PartialEq)]
pub struct NewNames(BTreeMap<String, Place>);

/// The file in which a fix first writes a name, and whether it defines the name there.
#[derive(Debug, PartialEq)]
struct Place {
    path: String,
    is_definition: bool,
}

impl NewNames {
    /// The names that both patches add. Those that the project had before must still be dropped.
    pub fn shared_by(fix: &str, tests: &str) -> Self {
        let mut used = BTreeSet::new();
        let mut local = BTreeSet::new();
        for line in
            changes(tests).iter().filter(|file| is_source(file.path)).flat_map(|file| &file.added)
        {
            let words = identifiers(line);
            let assigned = line.split_once(" = ").or_else(|| line.split_once(" := "));
            if let Some((target, _)) =
                assigned.filter(|(target, _)| !target.contains(['.', '{', '(']))
            {
                local.extend(identifiers(target));
            }
            local.extend(words_after(&words, |word| LOCAL_WORDS.contains(&word)));
            used.extend(words);
        }
        let mut names = BTreeMap::new();
        for file in changes(fix).iter().filter(|file| is_source(file.path)) {
            for line in &file.added {
                let words = identifiers(line);
                let defined = words_after(&words, is_defining);
                for word in words.into_iter().filter(|word| used.contains(word)) {
                    let is_definition = defined.contains(&word);
                    let place = || Place { path: file.path.to_owned(), is_definition };
                    if local.contains(word) || is_defining(word) {
                        continue;
                    }
                    let known = names.entry(word.to_owned()).or_insert_with(place);
                    if is_definition && !known.is_definition {
                        *known = place();
                    }
                }
            }
        }
        Self(names)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Drops the names that the project's code had before the fix. One that the fix defines goes
    /// only if that very file had it: a common word can well name a new function.
    pub fn drop_known(&mut self, was_in: impl Fn(&str, Option<&str>) -> bool) {
        self.0.retain(|name, place| {
            !was_in(name, Some(&*place.path).filter(|_| place.is_definition))
        });
    }

    /// The paragraph that ends a task's text. Empty if there is nothing to say.
    pub fn paragraph(&self) -> String {
        let mut by_path: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (name, place) in &self.0 {
            by_path.entry(&place.path).or_default().push(format!("`{name}`"));
        }
        if by_path.is_empty() {
            return String::new();
        }
        let lines =
            by_path.iter().map(|(path, names)| format!("\n- {} in {path}", names.join(", ")));
        format!("The tests use these new names:\n{}", lines.collect::<String>())
    }
}

fn is_defining(word: &str) -> bool {
    DEFINING_WORDS.split(' ').any(|known| known == word)
}

fn words_after<'a>(words: &[&'a str], leads: impl Fn(&str) -> bool) -> Vec<&'a str> {
    let pairs = words.iter().zip(words.iter().skip(1));
    pairs.filter(|(first, _)| leads(first)).map(|(_, second)| *second).collect()
}

/// The names in a line of code, outside its strings and comments.
fn identifiers(line: &str) -> Vec<&str> {
    if is_comment(line) {
        return Vec::new();
    }
    let outside_quotes = line.split('"').step_by(2).flat_map(|part| {
        // A lone apostrophe is a Rust lifetime, and opens no string.
        let step = if part.matches('\'').count() % 2 == 0 { 2 } else { 1 };
        part.split('\'').step_by(step)
    });
    let mut words = Vec::new();
    for part in outside_quotes {
        let code = part.split_once("//").or_else(|| part.split_once(" # ")).map(|(code, _)| code);
        let is_separator = |letter: char| !letter.is_alphanumeric() && letter != '_';
        let found = code.unwrap_or(part).split(is_separator);
        words.extend(found.filter(|word| word.len() > 1 && !word.starts_with(char::is_numeric)));
        if code.is_some() {
            break;
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch;

    #[test]
    fn only_new_names_that_tests_call_are_told() {
        let fix = [
            patch::of("pkg/__init__.py", "+from .lists import join"),
            patch::of(
                "pkg/lists.py",
                "+def join(items, oxford=False):\n+    result = _glue(len(items))  # comma\n+    return 'and'",
            ),
            patch::of("README.md", "+Use oxford or comma."),
        ];
        let tests = patch::of(
            "tests/test_lists.py",
            "+def test_join():\n+    result = join(['and', \"_glue\"], oxford=True)\n+    assert len(result)  # comma",
        );
        let mut names = NewNames::shared_by(&fix.concat(), &tests);
        assert_eq!(names.names().collect::<Vec<_>>(), ["join", "len", "oxford"]);
        names.drop_known(|name, path| path.is_none() && ["join", "len"].contains(&name));
        assert_eq!(
            names.paragraph(),
            "The tests use these new names:\n\n- `join`, `oxford` in pkg/lists.py"
        );
        assert_eq!(NewNames::default().paragraph(), "");
    }
}

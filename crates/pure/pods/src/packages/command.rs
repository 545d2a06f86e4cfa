//! What a check's command says of the packages that it needs.

use std::collections::BTreeSet;

use super::{is_package_folder, is_plain};
use crate::harness::words;

/// Words after which a command names the folder that it works in.
const FOLDER_SIGNS: [&str; 8] =
    ["cd", "-C", "--prefix", "--dir", "--cwd", "--directory", "--project", "--manifest-path"];
const MOST_FOLDERS: usize = 16;

/// The folders and options that decide which packages a command needs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Request {
    /// The folders below the root in which it works.
    pub folders: Vec<String>,
    /// The options with which it has uv choose extras, groups and members.
    pub uv_options: BTreeSet<String>,
    /// Whether it starts pytest or unittest, which load the entry into their own process.
    pub runs_python_tests: bool,
}

impl Request {
    pub fn of(command: &str) -> Self {
        let words: Vec<_> = words(command).collect();
        let following = words.iter().copied().skip(1).chain([""]);
        let mut request = Self::default();
        let mut is_past_uv = false;
        for (word, next) in words.iter().copied().zip(following) {
            match word {
                "uv" => is_past_uv = true,
                "pytest" | "unittest" => request.runs_python_tests = true,
                "--all-extras" | "--all-groups" | "--all-packages" if is_past_uv => {
                    request.uv_options.insert(word.into());
                }
                "--extra" | "--group" | "--only-group" if is_past_uv => {
                    let option = word.replace("only-", "");
                    let names = next.split(',').filter(|name| is_plain(name));
                    request.uv_options.extend(names.map(|name| format!("{option}={name}")));
                }
                "--package" if is_past_uv => {
                    request.uv_options.insert("--all-packages".into());
                }
                _ if FOLDER_SIGNS.contains(&word) => request.add_folder(next),
                _ => {}
            }
        }
        request
    }

    fn add_folder(&mut self, path: &str) {
        let folder = path.trim_start_matches("/work/").trim_end_matches("Cargo.toml");
        let folder = folder.trim_end_matches('/').to_owned();
        let is_new = !self.folders.contains(&folder);
        if is_new && is_package_folder(&folder) && self.folders.len() < MOST_FOLDERS {
            self.folders.push(folder);
        }
    }
}

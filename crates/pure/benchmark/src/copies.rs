//! Tells an installed copy of the project, which may hold a task's answer, from other packages.
//!
//! A name finds a copy that is compiled or packed. Its lines find one that is vendored or bundled.

use std::collections::{BTreeSet, HashMap};

use crate::patch::{changes, is_comment};
use crate::paths::{ending, file_name, is_source};

/// The shortest line that counts as evidence of a copy (a "telling" line). A shorter one could be
/// anybody's.
const SHORTEST_TELLING_LINE: usize = 20;
/// How many telling lines in one file are taken as proof of a copy.
const ENOUGH_LINES: usize = 3;
/// The folders that hold packages. Python, npm and Go keep each package in a folder of its name,
/// directly below one of these.
const PACKAGE_FOLDERS: [&str; 5] =
    ["node_modules", "site-packages", "dist-packages", "_vendor", "vendor"];

/// Folders in `node_modules` where tools keep what they made of the project's code.
const NODE_CACHES: [&str; 6] = [".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".tshy-build"];
/// Parts of the paths of each language's packages, and the endings of its source files.
const LANGUAGES: [(&[&str], &[&str]); 4] = [
    (&["-packages"], &["py", "pyi"]),
    (&["/node_modules", "/nodejs"], &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue"]),
    (&["/registry/src", "/git/checkouts"], &["rs"]),
    (&["/pkg/mod"], &["go"]),
];
/// Large folders of toolchains that hold no package.
const TOOLCHAIN_FOLDERS: [&str; 5] =
    ["/share/doc", "/share/man", "/include", "/rustlib", "/__pycache__"];

/// Recognises files and folders that are copies of one project.
#[derive(Debug, Clone, Default)]
pub struct Copies {
    work_tree: String,
    names: BTreeSet<String>,
    traces: Traces,
    /// The endings of the files that fixes change.
    endings: BTreeSet<String>,
    file_names: BTreeSet<String>,
}

/// What an agent sees of a file or folder among installed packages.
#[derive(Debug, PartialEq)]
pub enum Treatment {
    /// It is shown. What a folder holds must be looked at too.
    Show,
    /// It is a folder that is shown with all that it holds.
    Pass,
    Hide,
    Replace(String),
}

impl Copies {
    /// Makes a recogniser for the project at `work_tree`, whose packages have these names.
    pub fn new(work_tree: &str, names: BTreeSet<String>) -> Self {
        Self { work_tree: format!("{work_tree}/"), names, ..Self::default() }
    }

    pub fn add_fix(&mut self, patch: &str) {
        self.traces.add(patch);
        for file in changes(patch).iter().filter(|file| is_source(file.path)) {
            self.endings.insert(ending(file.path).into());
            self.file_names.insert(file_name(file.path).into());
            // Python imports a package by its folder's name, which need not be the published one.
            let top = file.path.split('/').find(|part| !["src", "lib"].contains(part));
            if let Some(top) = top.filter(|_| ending(file.path) == "py") {
                self.names.insert(top.trim_end_matches(".py").into());
            }
        }
    }

    /// Decides what an agent sees of a path. `read` gives a file's text. It is called only for a
    /// file that could be a copy.
    pub fn treat(
        &self,
        path: &str,
        is_folder: bool,
        read: impl FnOnce() -> Option<String>,
    ) -> Treatment {
        let (parent, name) = path.rsplit_once('/').unwrap_or_default();
        let is_cache = parent.ends_with("/node_modules") && NODE_CACHES.contains(&name);
        // pnpm's store names files by their hashes, and `node_modules` has its own links to them.
        if is_cache || path.ends_with("/pnpm/store") || is_installed_package(path, &self.names) {
            return Treatment::Hide;
        }
        if is_folder {
            return if self.may_hold_copy(path) { Treatment::Show } else { Treatment::Pass };
        }
        if name == "METADATA" && self.is_own_metadata(parent) {
            // Python reads the version from the headers. What follows them is the later README.
            let headers = read().and_then(|text| Some(format!("{}\n", text.split_once("\n\n")?.0)));
            return headers.map_or(Treatment::Show, Treatment::Replace);
        }
        // Shared folders are too large to read whole, and there a copy keeps its file's name.
        let is_suspect = self.file_names.contains(name)
            || (is_source(name) && path.starts_with(&self.work_tree));
        if is_suspect && read().is_some_and(|text| self.traces.are_in(&text)) {
            return Treatment::Hide;
        }
        Treatment::Show
    }

    fn may_hold_copy(&self, folder: &str) -> bool {
        let (parent, name) = folder.rsplit_once('/').unwrap_or_default();
        let is_standard_library = file_name(parent).starts_with("python")
            && parent.contains("/lib/")
            && !name.ends_with("-packages");
        let is_of_other_language = LANGUAGES.iter().any(|(parts, endings)| {
            parts.iter().any(|part| folder.ends_with(part))
                && !endings.iter().any(|ending| self.endings.contains(*ending))
        });
        !is_standard_library
            && !is_of_other_language
            && !TOOLCHAIN_FOLDERS.iter().any(|end| folder.ends_with(end))
    }

    fn is_own_metadata(&self, folder: &str) -> bool {
        let package = folder.strip_suffix(".dist-info").and_then(|rest| rest.rsplit_once('-'));
        package.is_some_and(|(path, _)| is_installed_package(path, &self.names))
    }
}

/// Whether `path` is where a package manager keeps one of the packages `names`.
fn is_installed_package(path: &str, names: &BTreeSet<String>) -> bool {
    // Python takes `-`, `_` and either case as one, and Go writes a capital as `!` and the letter.
    let folded = |text: &str| text.to_lowercase().replace('_', "-").replace('!', "");
    let path = folded(path);
    names.iter().any(|name| {
        let Some((before, after)) = path.rsplit_once(&format!("/{}", folded(name))) else {
            return false;
        };
        let is_version = |text: &str| text.starts_with(char::is_numeric) && !text.contains('/');
        let parent = before.rsplit('/').next().unwrap_or_default();
        if PACKAGE_FOLDERS.iter().any(|folder| folded(folder) == parent) {
            return matches!(after, "" | ".py");
        }
        if before.contains("/pkg/mod") {
            return after == "/@v" || after.strip_prefix("@v").is_some_and(is_version);
        }
        if before.ends_with("/.cargo/bin") {
            return after.is_empty();
        }
        if before.ends_with("/git/db") || before.ends_with("/git/checkouts") {
            return after.len() == "-0123456789abcdef".len();
        }
        before.contains("/registry/") && after.strip_prefix('-').is_some_and(is_version)
    })
}

/// The lines by which a file shows that it holds a patch.
#[derive(Debug, Clone, Default)]
struct Traces {
    /// Each telling line, and the changes that have it.
    lines: HashMap<String, Vec<Mention>>,
    changes: Vec<Needed>,
}

/// One change that has a telling line, and whether it adds that line.
#[derive(Debug, Clone)]
struct Mention {
    change: usize,
    is_added: bool,
}

/// How many lines a file must share with one file's change.
#[derive(Debug, Default, Clone, Copy)]
struct Needed {
    added: usize,
    all: usize,
}

impl Traces {
    fn add(&mut self, patch: &str) {
        for file in changes(patch) {
            let removed = telling(&file.removed);
            let added = &telling(&file.added) - &removed;
            let all = &added | &telling(&file.context);
            if added.is_empty() || all.len() < 2 {
                continue;
            }
            for line in &all {
                let mention =
                    Mention { change: self.changes.len(), is_added: added.contains(line) };
                self.lines.entry((*line).to_owned()).or_default().push(mention);
            }
            let half = added.len().div_ceil(2);
            self.changes.push(Needed { added: half, all: all.len().min(ENOUGH_LINES) });
        }
    }

    /// Whether `text` holds half of what a patch adds to some file, and enough around it to be sure.
    fn are_in(&self, text: &str) -> bool {
        let lines = text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_TELLING_LINE);
        let shared: HashMap<_, _> =
            lines.filter_map(|line| self.lines.get_key_value(line)).collect();
        let mut found: HashMap<usize, Needed> = HashMap::new();
        for mention in shared.into_values().flatten() {
            let count = found.entry(mention.change).or_default();
            count.added += usize::from(mention.is_added);
            count.all += 1;
        }
        found.into_iter().any(|(change, count)| {
            let needed = self.changes.get(change);
            needed.is_some_and(|needed| count.added >= needed.added && count.all >= needed.all)
        })
    }
}

/// Whether `text` gives away a line of code that `fix` adds.
pub fn quotes_fix(text: &str, fix: &str) -> bool {
    // A text may well give a message or a signature, as the tests rely on those.
    let is_statement = |line: &str| {
        let openings = ["\"", "'", "def ", "fn ", "pub fn ", "func ", "function ", "export "];
        !openings.iter().any(|opening| line.starts_with(opening))
    };
    let code = changes(fix).into_iter().filter(|file| is_source(file.path));
    code.flat_map(|file| telling(&file.added)).any(|line| is_statement(line) && text.contains(line))
}

fn telling<'a>(lines: &[&'a str]) -> BTreeSet<&'a str> {
    let is_import =
        |line: &str| ["import ", "from ", "use "].iter().any(|word| line.starts_with(word));
    let lines = lines.iter().map(|line| line.trim());
    lines
        .filter(|line| line.len() >= SHORTEST_TELLING_LINE && !is_comment(line) && !is_import(line))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch;

    #[test]
    fn a_package_is_known_where_each_manager_puts_it() {
        let names = ["my-tool", "@scope/kit", "forge.test/Team/lib"].map(String::from).into();
        for path in [
            "/p/.venv/lib/python3.12/site-packages/my_tool",
            "/usr/lib/python3/dist-packages/My_Tool.py",
            "/p/.venv/lib/python3.12/site-packages/pip/_vendor/my_tool",
            "/p/node_modules/.pnpm/@scope+kit@2.0.0/node_modules/@scope/kit",
            "/h/.cargo/registry/src/index/my-tool-1.2.0",
            "/h/.cargo/registry/cache/index/my-tool-1.2.0.crate",
            "/h/go/pkg/mod/forge.test/!team/lib@v1.2.0",
            "/h/go/pkg/mod/cache/download/forge.test/!team/lib/@v",
        ] {
            assert!(is_installed_package(path, &names), "{path}");
        }
        for path in [
            "/h/my-tool",
            "/p/node_modules/my-tool-kit",
            "/p/node_modules/other/my-tool",
            "/p/.venv/lib/python3.12/site-packages/my_tool-1.0.dist-info",
            "/h/.cargo/registry/src/index/my-tool-macros-1.2.0",
        ] {
            assert!(!is_installed_package(path, &names), "{path}");
        }
    }

    #[test]
    fn a_copy_is_known_by_the_fix_and_its_surroundings() {
        let [before, added, after] = [
            "def natural_size(value, binary):",
            "raise NotImplementedError()",
            "return format_size(value)",
        ];
        let fix = patch::of("size.py", &format!(" {before}\n+    {added}\n     {after}"));
        let mut traces = Traces::default();
        traces.add(&fix);
        assert!(traces.are_in(&format!("# vendored\r\n{before}\r\n\t{added}\r\n\t{after}\r\n")));
        assert!(!traces.are_in(&format!("{before}\n{after}")), "an older copy holds no answer");
        assert!(!traces.are_in(&format!("{added}\n{added}\n{added}")), "anybody writes that");
        assert!(quotes_fix(&format!("Just `{added}`."), &fix));
        assert!(!quotes_fix(before, &fix));
    }
}

//! What a command of the person's names: clients, programs, and files that its sandbox must show.

use std::path::{Path, PathBuf};
use std::{env, fs};

use hotpod_sandbox::{Mount, SandboxedCommand, inside};

use crate::Client;

const LONGEST_SCRIPT_BYTES: u64 = 64 << 10;
/// The sandbox has these already, or must not have the machine's.
const SYSTEM: [&str; 8] = ["/bin", "/dev", "/etc", "/lib", "/proc", "/sbin", "/sys", "/usr"];

/// The line of `sh -c LINE`.
pub(crate) fn shell_line(command: &[String]) -> Option<&str> {
    match command {
        [shell, flag, line] if shell.ends_with("sh") && flag.ends_with('c') => Some(line),
        _ => None,
    }
}

/// A command's words, and the text of the scripts among them: one of those may start a client.
pub(crate) fn with_scripts(command: &[String]) -> Vec<String> {
    let is_script = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() < LONGEST_SCRIPT_BYTES)
    };
    let words: Vec<&str> = match shell_line(command) {
        Some(line) => split(line).into_iter().map(|(word, _)| word).collect(),
        None => command.iter().map(String::as_str).collect(),
    };
    // A client's own launcher is no wrapper, whatever it mentions.
    let wrapper = words.first().filter(|program| Client::started_by(program).is_none());
    let wrapper = wrapper.and_then(|program| which::which(program).ok());
    let files = words.iter().map(|word| from_home(word)).chain(wrapper);
    let scripts = files.filter(is_script).filter_map(|path| fs::read_to_string(path).ok());
    command.iter().cloned().chain(scripts).collect()
}

pub(crate) fn clients(command: &[String]) -> Vec<&'static Client> {
    let mut clients: Vec<&Client> = Vec::new();
    for text in with_scripts(command) {
        for (word, _) in split(&text) {
            let program = word.rsplit('/').next().unwrap_or_default();
            if let Some(client) = Client::started_by(program)
                && !clients.iter().any(|earlier| earlier.program == client.program)
            {
                clients.push(client);
            }
        }
    }
    clients
}

/// The words of a command that are programs on `PATH`.
pub(crate) fn programs(command: &[String]) -> Vec<&str> {
    let words = command.iter().flat_map(|text| split(text)).map(|(word, _)| word);
    words.filter(|word| !word.contains('/') && which::which(word).is_ok()).collect()
}

/// Shows a job, read-only, the files and folders that `words` name outside `folder`, the host's side
/// of its work folder, and puts their paths there in their place. Nothing in or above `hidden` is shown.
pub(crate) fn show_files(
    job: &mut SandboxedCommand,
    words: &mut [String],
    folder: &Path,
    hidden: &[PathBuf],
) {
    let has_view = job.view.is_some();
    let project = job.view.as_ref().and_then(|view| view.layered.first());
    let project = project.map(|project| project.inside.clone());
    let mut mounts = Vec::new();
    let mut show = |word: &str, may_be_relative: bool| {
        let mut path = from_home(word);
        if may_be_relative && word.contains(['/', '.']) && path.is_file() {
            path = std::path::absolute(&path)
                .ok()
                .filter(|_| !folder.join(word).exists())
                .unwrap_or(path);
        }
        let is_in_project = project.as_ref().is_some_and(|project| overlap(&path, project));
        if !is_showable(&path) || hidden.iter().any(|hidden| overlap(&path, hidden)) {
            return word.to_owned();
        }
        // The view has the agent's own copy of the project at that path, without ignored files.
        if is_in_project && path.is_dir() {
            return word.to_owned();
        }
        let inside = place_of(&path, has_view, is_in_project);
        mounts.push(Mount::read_only(path, inside.components().collect::<PathBuf>()));
        inside.to_string_lossy().into_owned()
    };
    let mut is_line = false;
    for word in words {
        let shown = if is_line {
            split(word).into_iter().map(|(part, mark)| show(part, false) + mark).collect()
        } else if let Some((name, path)) =
            word.split_once('=').filter(|_| !Path::new(word).exists())
        {
            format!("{name}={}", show(path, false))
        } else {
            show(word, true)
        };
        is_line = ["-c", "-ec", "-lc"].contains(&word.as_str());
        *word = shown;
    }
    mounts.sort_by(|one, other| one.inside.cmp(&other.inside));
    mounts.dedup_by(|later, earlier| later.inside.starts_with(&earlier.inside));
    job.mounts.extend(mounts);
}

fn from_home(word: &str) -> PathBuf {
    match word.strip_prefix("~/").or(word.strip_prefix("$HOME/")) {
        Some(rest) => env::home_dir().unwrap_or_default().join(rest),
        None => word.into(),
    }
}

/// A line's words, each with the mark that ends it. A quoted path that exists is one, spaces and all.
fn split(line: &str) -> Vec<(&str, &str)> {
    let is_mark = |c: char| c.is_ascii_whitespace() || "'\"`;&|<>()=".contains(c);
    let mut found = Vec::<(&str, &str)>::new();
    let mut rest = line;
    while !rest.is_empty() {
        let quote = found.last().map(|(_, mark)| *mark).filter(|mark| ["'", "\""].contains(mark));
        let quoted = quote.and_then(|quote| Some(rest.split_once(quote)?.0));
        let end =
            match quoted.filter(|path| Path::new(path).is_absolute() && Path::new(path).exists()) {
                Some(path) => path.len(),
                None => rest.find(is_mark).unwrap_or(rest.len()),
            };
        let (word, after) = rest.split_at(end);
        let (mark, after) = after.split_at(after.len().min(1));
        found.push((word, mark));
        rest = after;
    }
    found
}

fn overlap(one: &Path, other: &Path) -> bool {
    let real = one.canonicalize().ok().zip(other.canonicalize().ok());
    real.is_some_and(|(one, other)| one.starts_with(&other) || other.starts_with(&one))
}

/// A client's own folder is never shown: it holds the login.
fn is_showable(path: &Path) -> bool {
    let home = env::home_dir().unwrap_or_default();
    let is_whole = |path: &Path| home.starts_with(path) || path.components().count() < 3;
    path.is_absolute()
        && !SYSTEM.iter().any(|folder| path.starts_with(folder))
        && path
            .canonicalize()
            .is_ok_and(|real| real.is_file() || (real.is_dir() && !is_whole(&real)))
        && !Client::all().flat_map(Client::private_files).any(|file| overlap(path, &file))
}

/// Its own path, unless the sandbox has another use for that.
fn place_of(path: &Path, has_view: bool, is_in_project: bool) -> PathBuf {
    let is_taken = ["/agent", inside::OUT].iter().any(|folder| path.starts_with(folder))
        || (path.starts_with(inside::WORK) && !has_view);
    if is_taken || is_in_project { format!("/host{}", path.display()).into() } else { path.into() }
}

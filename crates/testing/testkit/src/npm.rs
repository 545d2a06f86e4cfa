//! Test programs from npm, and those written in TypeScript.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use hotpod_primitives::Digest;

use crate::{output_of, workspace};

const INSTALL: &str = "ci --include=dev --ignore-scripts --no-audit --no-fund --prefer-offline";

/// Installs, lints and compiles one, once for each version of its files.
pub fn build(folder: &str, files: &[&str]) -> PathBuf {
    prepare(folder, files, &[INSTALL, "run build"])
}

/// The `node_modules` with the makers' coding agents. None of their install scripts has run.
pub fn clients() -> PathBuf {
    let files = ["package.json", "package-lock.json"];
    prepare("crates/testing/testkit/clients", &files, &[INSTALL]).join("node_modules")
}

fn prepare(folder: &str, files: &[&str], commands: &[&str]) -> PathBuf {
    let source = workspace().join(folder);
    let version = Digest::of_parts(files.iter().map(|name| fs::read(source.join(name)).unwrap()));
    let dir = workspace().join(format!("target/tmp/npm-{version:.12}"));
    fs::create_dir_all(&dir).unwrap();
    let alone = fs::File::create(dir.join("lock")).unwrap();
    alone.lock().unwrap();
    if !dir.join("built").exists() {
        for name in files {
            fs::copy(source.join(name), dir.join(name)).unwrap();
        }
        for arguments in commands {
            output_of(Command::new("npm").args(arguments.split(' ')).current_dir(&dir));
        }
        fs::write(dir.join("built"), "").unwrap();
    }
    dir
}

/// The folder of the scripts that a [`crate::Person`] follows.
pub fn browser() -> PathBuf {
    let folder = "crates/testing/testkit/browser";
    let files = fs::read_dir(workspace().join(folder)).unwrap().flatten();
    let files = files.filter(|file| file.path().is_file());
    let mut files = Vec::from_iter(files.map(|file| file.file_name().into_string().unwrap()));
    files.sort();
    build(folder, &Vec::from_iter(files.iter().map(String::as_str)))
}

/// The folder of `peer.js`, which holds exchanges to an OpenAPI description.
pub fn openapi_check() -> PathBuf {
    build(
        "crates/testing/testkit/openapi-check",
        &["package.json", "package-lock.json", "peer.ts", "tsconfig.json"],
    )
}

/// The folder of `client.js`, which drives the official MCP client.
pub fn mcp_check() -> PathBuf {
    build(
        "crates/testing/testkit/mcp-check",
        &["package.json", "package-lock.json", "client.ts", "tsconfig.json"],
    )
}

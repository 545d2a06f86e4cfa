//! Checks the format of, lints and type-checks the JavaScript that the binaries embed and the fixtures hold.

use std::fs;

use anyhow::Result;

use crate::tools::Tools;
use crate::workspace::{self, output, root, run};

const TYPE_CHECK: &str = "--noEmit --allowJs --checkJs --strict --skipLibCheck --target es2022 --module node16 --types node";

/// The folders of the scripts that browsers get.
const SERVED: [&str; 2] = ["crates/edges/workbench-web/console", "crates/shared/layout/assets"];

pub fn check(tools: &Tools) -> Result<()> {
    let installed = workspace::target("javascript")?;
    fs::create_dir_all(&installed)?;
    for file in ["package.json", "package-lock.json"] {
        fs::copy(root().join("xtask/javascript").join(file), installed.join(file))?;
    }
    let install = ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--prefer-offline"];
    output(tools.command("npm").args(install).current_dir(&installed))?;

    let files = workspace::files(&[".js", ".mjs", ".cjs"])?;
    let program = |name: &str| {
        let mut command = tools.command(installed.join("node_modules/.bin").join(name));
        command.current_dir(root());
        command
    };
    run(program("oxlint").args(["--deny-warnings", "--no-ignore"]).args(&files))?;
    let served = files.iter().filter(|file| SERVED.iter().any(|folder| file.starts_with(folder)));
    run(program("prettier").args(["--check", "--log-level=warn"]).args(served))?;
    let types = installed.join("node_modules/@types");
    run(program("tsc").args(TYPE_CHECK.split(' ')).arg("--typeRoots").arg(types).args(&files))
}

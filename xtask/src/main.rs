//! Development tasks. Each provides the programs it needs.

mod bench;
mod ci;
mod demo;
mod dist;
mod install;
mod tools;
mod workspace;

use std::path::Path;
use std::process::ExitCode;

use demo::{Story, Then};

const USAGE: &str = "\
Usage:
  cargo xtask ci           Check formatting, lints, layers and JavaScript, then run every test
  cargo xtask demo         Play a whole round on a new site, and keep serving it
  cargo xtask demo --once  The same, then stop
  cargo xtask demo market [--once]
                           Play an order in the market with curl
  cargo xtask demo workbench [--once]
                           Have scripted agents work a board of tickets, and serve the console
  cargo xtask demo benchmark
                           Mine tasks from a small history, and compare scripted agents on them
  cargo xtask install [FOLDER]
                           Build the three programs, and put them in FOLDER or Cargo's bin folder
  cargo xtask dist         Build an archive and a Debian package
  cargo xtask bench [SECTION…] [--only WORDS…]
                           Time the product against its targets";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let built = |demo: &dyn Fn(&Path) -> anyhow::Result<()>| demo(&workspace::build_for_demo()?);
    let done = match arguments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["ci"] => ci::run(),
        ["dist"] => dist::run(),
        ["install"] => install::run(None),
        ["install", folder] => install::run(Some(Path::new(folder))),
        ["bench", sections @ ..] => bench::run(sections),
        ["demo"] => built(&|binaries| demo::run(binaries, Story::Round, Then::Serve)),
        ["demo", "--once"] => built(&|binaries| demo::run(binaries, Story::Round, Then::Stop)),
        ["demo", "market"] => built(&|binaries| demo::run(binaries, Story::Market, Then::Serve)),
        ["demo", "market", "--once"] => {
            built(&|binaries| demo::run(binaries, Story::Market, Then::Stop))
        }
        ["demo", "workbench"] => built(&|binaries| demo::workbench::run(binaries, Then::Serve)),
        ["demo", "workbench", "--once"] => {
            built(&|binaries| demo::workbench::run(binaries, Then::Stop))
        }
        ["demo", "benchmark"] => built(&|binaries| demo::benchmark::run(binaries, Then::Serve)),
        ["demo", "benchmark", "--once"] => {
            built(&|binaries| demo::benchmark::run(binaries, Then::Stop))
        }
        [] | ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

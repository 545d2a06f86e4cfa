//! `launchpad benchmark`: which agent is best on this repository.

mod board;
mod export;
mod mine;
mod report;
mod run;

use hotpod_benchmark_app::{Session, Store};

use super::commands;
use crate::context::Context;
use crate::failure::Outcome;
use crate::signals::Signals;
use board::Board;

commands! { Command:
    Mine(mine::Arguments) => mine::run,
    Run(run::Arguments) => run::run,
    Report(report::Arguments) => report::run,
    Export(export::Arguments) => export::run,
}

/// Does `work` with the benchmark to itself, its progress on the terminal, and Ctrl-C caught.
fn in_session<T>(
    context: &Context,
    store: &Store,
    work: impl FnOnce(&Session, &Board, &Signals) -> Outcome<T>,
) -> Outcome<T> {
    let signals = Signals::catch()?;
    let board = Board::new(context.ui);
    let cache = context.home()?.folder("cache")?;
    let tell = |progress: hotpod_benchmark_app::Progress| board.hear(progress);
    let session = Session::begin(store, &cache, signals.flag(), &tell)?;
    work(&session, &board, &signals)
}

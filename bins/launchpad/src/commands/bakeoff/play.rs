//! Takes a bake-off through its steps, asks before it spends money, and says what is kept if it stops.

use std::path::Path;

use hotpod_bakeoff::{Bakeoff, BakeoffError, CheckOptions, Machine, REPORT, Shelf};
use hotpod_primitives::words::counted;

use super::board::Board;
use super::result;
use crate::checking;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::signals::Signals;
use crate::ui::Ui;

/// One bake-off command, with its terminal and its machine.
pub struct Session<'a> {
    pub machine: Machine,
    pub board: Board,
    shelf: &'a Shelf,
    signals: Signals,
    ui: Ui,
    yes: bool,
}

impl<'a> Session<'a> {
    pub fn new(context: &Context, shelf: &'a Shelf, yes: bool) -> Outcome<Self> {
        let signals = Signals::catch()?;
        let machine =
            Machine { home: context.home()?, gate: checking::gate(context)?, stop: signals.flag() };
        let board = Board::new(context.ui, shelf, signals.clone());
        Ok(Self { machine, board, shelf, signals, ui: context.ui, yes })
    }

    /// Plays a new bake-off.
    pub fn play(&self, prepared: Result<Bakeoff, BakeoffError>) -> Outcome {
        self.board.pause();
        let mut bakeoff =
            prepared.map_err(|error| Failure::from(error).also("No agent was started."))?;
        let lineup = bakeoff.record().options.lineup;
        let budget = lineup
            .budget_usd
            .map(|dollars| format!(", and ${dollars:.2} in all"))
            .unwrap_or_default();
        let warning = format!(
            "This starts {} and {}, for up to {} each{budget}, on your own accounts.",
            counted(lineup.agents.len(), "agent"),
            counted(lineup.judges.len(), "judge"),
            lineup.time()
        );
        if !self.yes {
            self.signals.at_once(|| self.ui.confirm(&warning, "--yes"))?;
        }
        let played = bakeoff.build_and_check().and_then(|()| bakeoff.run_judges());
        self.finish(&bakeoff, played)
    }

    /// Goes on with an earlier one. Its judges were agreed to then, unless this is a recheck.
    pub fn resume(&self, number: u32, recheck: Option<(CheckOptions, &Path)>) -> Outcome {
        let is_agreed = self.yes || recheck.is_none();
        let prepared = Bakeoff::resume(self.shelf, &self.machine, &self.board, number, recheck);
        self.board.pause();
        let mut bakeoff = prepared?;
        let mut played = bakeoff.build_and_check();
        let judges = counted(bakeoff.waiting_judges().len(), "judge");
        if played.is_ok() && !bakeoff.waiting_judges().is_empty() {
            let ask = || {
                self.board.close();
                self.ui.confirm(
                    &format!("Entries that pass now have no scores. This starts {judges}."),
                    "--yes",
                )
            };
            if is_agreed || self.signals.at_once(ask).is_ok() {
                played = bakeoff.run_judges()
            } else {
                self.ui.warn(format!(
                    "With --yes, {judges} would have scored the entries that pass now."
                ))
            }
        }
        self.finish(&bakeoff, played)
    }

    fn finish(&self, bakeoff: &Bakeoff, played: Result<(), BakeoffError>) -> Outcome {
        let finished = played.and_then(|()| bakeoff.finish());
        self.board.close();
        match finished {
            Ok(record) => result::tell(self.ui, self.shelf, &record),
            Err(error) => Err(Failure::from(error).also(self.what_is_kept(bakeoff))),
        }
    }

    fn what_is_kept(&self, bakeoff: &Bakeoff) -> String {
        let record = bakeoff.record();
        let number = record.number;
        if self.shelf.get(Some(number)).is_err() {
            return "No agent was started.".into();
        }
        let mut text = String::new();
        if record.entries.iter().any(|entry| entry.branch.is_some()) {
            text += &format!("The entries so far are on the branches bakeoff/{number}/*. ");
        }
        if let Some(folder) = bakeoff.unstored_work() {
            text += &format!("Work that is on no branch yet is kept in {}. ", folder.display());
        }
        text += &format!("`launchpad bakeoff resume --number {number}` finishes from there.");
        if bakeoff.write_report().is_ok() {
            text += &format!(" See {}.", self.shelf.folder(number).join(REPORT).display());
        }
        text
    }
}

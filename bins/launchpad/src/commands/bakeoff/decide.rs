//! From the entries to the result: the judges' scores or the person's pick, then the settlement.

use hotpod_agents::Role;
use hotpod_client::Client;
use hotpod_primitives::{AgentName, Span};
use hotpod_wire::person::{PickBody, UntilBody};
use hotpod_wire::round::{PickedBy, RoundStatus};

use super::options::Player;
use super::play::Game;
use super::record::{Judge, REPORT, Verdict};
use super::report;
use crate::commands::judge::{self, Model};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::now;

impl Game<'_> {
    /// A judge that fails sends nothing, and the rest decide.
    pub fn judge(&self, player: &Player, acting: &Context) -> Outcome {
        let line = self.board.line(format!("judge {}", player.name));
        line.say("re-running the checks");
        let model = Model {
            command: player.command(Role::Judge),
            variables: self.options.env.clone(),
            time: self.options.lineup.time().to_duration(),
            submits: true,
        };
        let (desk, mut run) = (self.scratch.path(&format!("desks/{}", player.name)), None);
        let judged = judge::judge_by(acting, desk, &self.ground.round, &model, |task| {
            line.say("scoring");
            let _shift = self.crew.shift();
            let (mut ran, kept) = self.crew.run(task)?;
            // It is in the run's log, without credentials.
            ran.log.clear();
            run = Some(kept);
            Ok(ran)
        });
        let problem = judged.err().map(|failure| failure.message.trim().to_owned());
        line.end(problem.as_deref().unwrap_or("done"));
        self.update(|record| record.judges.push(Judge { name: player.name.clone(), run, problem }))
    }

    /// Ends a judging that waits for a judge who failed, or for one that there never was.
    pub fn end_judging(&self, creator: &Client) -> Outcome {
        let (round, mut margin) = (&self.ground.round, Span::from_millis(50));
        while self.status(creator)? == RoundStatus::Judging {
            match creator.shorten(round, &UntilBody { until: Some(now() + margin) }) {
                Ok(_) => drop(creator.await_round(round, RoundStatus::Pick, 30)?),
                // The moment had passed when the site read it.
                Err(error) if error.status() == Some(400) && margin < Span::seconds(20) => {
                    margin = margin * 2
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// With no scores the person picks, unless there is no choice or nobody to ask.
    pub fn pick(&self, creator: &Client) -> Outcome {
        let choices = creator.pick_choices(&self.ground.round)?.entries;
        let passed: Vec<_> = choices.into_iter().map(|choice| choice.agent.agent).collect();
        let (chosen, reason) = match passed.as_slice() {
            [only] => (Some(only.clone()), "Only one entry passed."),
            _ => match self.ask(&passed)? {
                Some(name) => (Some(name), "It was picked by the person who ran the bake-off."),
                None => (None, "Several entries passed, and no judge or person chose among them."),
            },
        };
        let order = Some(chosen.iter().map(AgentName::to_string).collect());
        creator.pick(
            &self.ground.round,
            &PickBody { confirm: false, order, reason: Some(reason.into()) },
        )?;
        Ok(())
    }

    fn ask(&self, passed: &[AgentName]) -> Outcome<Option<AgentName>> {
        if !self.ui.is_live() {
            return Ok(None);
        }
        self.board.close();
        self.update(|record| {
            report::write(self.shelf, record).map(|()| self.ui.note(report::ranking(record)))
        })??;
        let report = self.shelf.folder(self.number).join(REPORT);
        self.ui.note(format!("\nTheir changes are in {}.", report.display()));
        let names: Vec<_> = passed.iter().map(AgentName::as_str).collect();
        let question = format!("Which wins? [{}, or Enter for none]", names.join(", "));
        while let Some(answer) = self.ui.ask(&question)?.filter(|answer| !answer.is_empty()) {
            if let Some(name) = passed.iter().find(|name| name.as_str() == answer) {
                return Ok(Some(name.clone()));
            }
        }
        Ok(None)
    }

    /// Copies the site's result, and what it tells each entrant, into the record.
    pub fn take_result(&self, creator: &Client, entrants: &[(&Player, Context)]) -> Outcome {
        let round = &self.ground.round;
        let pick = creator
            .public_round(round)?
            .pick
            .ok_or_else(|| Failure::bug("the round did not settle"))?;
        for (player, acting) in entrants {
            let feedback =
                acting.agent()?.round(round)?.yours.your_entry.and_then(|entry| entry.feedback);
            self.edit(&player.name, |entry| {
                let is_out = entry.verdict == Verdict::Passed && pick.by != PickedBy::Creator;
                entry
                    .notes
                    .extend(feedback.iter().filter(|_| is_out).filter_map(|said| said.out.clone()));
                entry.feedback = feedback;
            })?;
        }
        let how = match pick.by {
            PickedBy::NoEligibleEntry => "No entry could be placed.",
            _ => "The judges ranked the entries blind.",
        };
        self.update(|record| {
            record.order = pick.order.into_iter().map(|named| named.agent).collect();
            record.settled = Some(pick.reason.unwrap_or(how.into()));
            let place = |name: &AgentName| {
                record.order.iter().position(|placed| placed == name).unwrap_or(usize::MAX)
            };
            record.entries.sort_by_key(|entry| (place(&entry.name), entry.verdict));
        })
    }
}

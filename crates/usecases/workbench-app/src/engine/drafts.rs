//! Has the writer propose the sections that a draft lacks, one draft at a time.

use std::time::Duration;

use hotpod_agents::{Ending, Reach};
use hotpod_workbench::{Role, Ticket, drafting};

use super::{Brief, Control, Errand};
use crate::workspace::change;
use crate::{Failure, Result, Workspace, board};

const WRITING_TIME: Duration = Duration::from_secs(600);

impl Workspace {
    pub(super) fn start_draft(&self) -> Result<()> {
        if self.project.errands.has(Errand::Draft) {
            return Ok(());
        }
        let Some(ticket) = self.read(|tx| Ok(tx.next_draft()?))? else { return Ok(()) };
        let Some(duty) = self.take_duty(Errand::Draft) else { return Ok(()) };
        duty.spawn(move |duty| match duty.workspace.complete(&ticket, &duty.control).transpose() {
            Some(proposal) => duty.workspace.save_proposal(ticket, proposal),
            None => Ok(()),
        })
    }

    /// The draft's text with the writer's sections in it. `None` if the turn was interrupted.
    fn complete(&self, ticket: &Ticket, control: &Control) -> Result<Option<String>> {
        let (_, command) = self.fill(&self.seat(Role::Write, None))?;
        let checkout = self.throwaway(self.main()?)?;
        let brief = Brief {
            variables: vec![
                ("WORKBENCH_ROLE", "draft".into()),
                ("WORKBENCH_TICKET", ticket.key.clone()),
                ("WORKBENCH_RUN", String::new()),
            ],
            prompt: &drafting::prompt(&ticket.current.body),
            folder: &checkout.dir,
            mounts: checkout.mounts.clone(),
            time: WRITING_TIME,
            builds: false,
            // The text may be a stranger's, and no person has agreed to it yet.
            reach: Reach::Nothing,
        };
        let spoken = self.speak(&command, brief, control)?;
        let Some(spoken) = spoken.filter(|spoken| spoken.end != Ending::Stopped) else {
            return Ok(None);
        };
        if let Some(trouble) = spoken.trouble() {
            return Err(Failure::Broken(trouble));
        }
        Ok(Some(drafting::read(&ticket.current.body, &spoken.answer)?))
    }

    /// Saves a proposal, unless the ticket has changed since the writer was given it as `seen`.
    fn save_proposal(&self, seen: Ticket, proposal: Result<String>) -> Result<()> {
        let secrets = self.secrets();
        self.write(move |tx, config| {
            let is_same = |now: &Ticket| now.awaits_writer() && now.current == seen.current;
            let Some(ticket) = tx.ticket(seen.id)?.filter(is_same) else { return Ok(()) };
            change(tx, config, ticket, |tx, case| {
                match proposal {
                    Ok(body) => {
                        let draft = board::draft(tx, config, &secrets, &body, Some(&seen.key))?;
                        case.take_proposal(draft)?;
                    }
                    Err(why) => case.ticket.give_up_drafting(secrets.redact(&why.to_string())),
                }
                Ok(())
            })
        })
    }
}

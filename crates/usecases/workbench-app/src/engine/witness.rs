//! Runs a story's witnesses on main, one story at a time. A pass that is cut short stays due.

use std::time::Duration;

use hotpod_agents::{End, Reach};
use hotpod_primitives::ObjectId;
use hotpod_workbench::Ticket;
use hotpod_workbench::answers::status::RunningWitnesses;
use hotpod_workbench::records::PENDING;
use hotpod_workbench::story::{Due, Light, Pass, Reading, Witness};
use hotpod_workbench_store::Among;

use super::{Brief, Control, Errand};
use crate::stories::change_story;
use crate::{Failure, Result, Workspace, now};

const LONGEST_OUTPUT: usize = 2000;

fn reading(witness: &Witness, exit_code: Option<i32>, output: &str) -> Reading {
    let output = hotpod_workbench::tail(output, LONGEST_OUTPUT);
    Reading {
        key: witness.key.clone(),
        command: witness.command.clone(),
        verdict: Light::of(exit_code),
        output,
    }
}

impl Workspace {
    pub(crate) fn running_witnesses(&self, now: i64) -> Option<RunningWitnesses> {
        let running = self.project.errands.witnessing.lock().clone()?;
        Some(RunningWitnesses { elapsed_ms: now - running.started_ms, ..running })
    }

    pub(super) fn start_witnesses(&self) -> Result<()> {
        if self.project.errands.has(Errand::Witnesses) {
            return Ok(());
        }
        let pending = Among { tag: Some(PENDING), ..Among::default() };
        let mut calls = self.read(|tx| Ok(tx.among::<Due>(pending)?))?;
        calls.sort_by_key(|call| call.id);
        let Some(id) = calls.first().and_then(|call| call.ticket) else { return Ok(()) };
        calls.retain(|call| call.ticket == Some(id));
        let Some((story, duty)) =
            self.read(|tx| Ok(tx.ticket(id)?))?.zip(self.take_duty(Errand::Witnesses))
        else {
            return Ok(());
        };
        duty.spawn(move |duty| {
            let workspace = &duty.workspace;
            let is_baseline = calls.iter().all(|call| call.item.child.is_none());
            let keys = story.witnesses().iter().map(|witness| witness.key.clone()).collect();
            let running = RunningWitnesses {
                story: story.key.clone(),
                keys,
                started_ms: now(),
                elapsed_ms: 0,
            };
            *workspace.project.errands.witnessing.lock() = Some(running).filter(|_| !is_baseline);
            let pass = workspace.pass(&story, &duty.control);
            *workspace.project.errands.witnessing.lock() = None;
            let Some(pass) = pass else { return Ok(()) };
            workspace.write(move |tx, _| {
                let mut log = tx.log(now())?;
                for call in &mut calls {
                    call.item.is_done = true;
                    log.keep(call);
                }
                tx.save_log(log)?;
                let calls: Vec<_> = calls.into_iter().map(|call| call.item).collect();
                change_story(tx, &story.key, None, |family| {
                    family.witnessed(&calls, pass);
                    Ok(())
                })
            })
        })
    }

    /// `None` if it was interrupted. What keeps the witnesses from running is an error of each.
    fn pass(&self, story: &Ticket, control: &Control) -> Option<Pass> {
        let main = self.main();
        let readings = main
            .clone()
            .and_then(|main| self.readings(story, main, control))
            .unwrap_or_else(|why| {
                let why = self.secrets().redact(&why.to_string());
                Some(story.witnesses().iter().map(|witness| reading(witness, None, &why)).collect())
            })?;
        Some(Pass { main_sha: main.ok().map(|main| main.to_string()), at: now(), readings })
    }

    fn readings(
        &self,
        story: &Ticket,
        main: ObjectId,
        control: &Control,
    ) -> Result<Option<Vec<Reading>>> {
        let checkout = self.throwaway(main)?;
        let config = &self.config;
        let run = |role: &str, line: &str, seconds: u32| {
            let brief = Brief {
                variables: vec![
                    ("WORKBENCH_ROLE", role.into()),
                    ("WORKBENCH_TICKET", story.key.clone()),
                ],
                prompt: "",
                folder: &checkout.dir,
                mounts: checkout.mounts.clone(),
                time: Duration::from_secs(seconds.into()),
                builds: false,
                reach: Reach::Public,
            };
            self.shell(line, brief, control)
        };
        for line in &config.worktree.setup {
            match run("setup", line, config.worktree.setup_timeout_sec)? {
                (End::Exited(0), _) => {}
                (End::Stopped, _) => return Ok(None),
                (end, output) => {
                    return Err(Failure::Broken(format!("{output}\nsetup failed: {line}: {end}")));
                }
            }
        }
        let mut readings = Vec::new();
        for witness in story.witnesses() {
            readings.push(
                match run("witness", &witness.command, config.r#loop.verify_timeout_sec)? {
                    (End::Stopped, _) => return Ok(None),
                    (End::Exited(code), output) => reading(witness, Some(code), &output),
                    (end, output) => reading(witness, None, &format!("{output}\n{end}")),
                },
            );
        }
        Ok(Some(readings))
    }
}

//! The use cases that only agents' tools need.

use std::path::Path;

use hotpod_workbench::answers::board::Revised;
use hotpod_workbench::answers::host::{SweepPreview, Swept};
use hotpod_workbench::records::Note;
use hotpod_workbench::{By, Refusal};

use crate::workspace::ticket_of_run;
use crate::{Result, Workbench, Workspace, board, now};

impl Workbench {
    /// The name of the project with this name, or that holds this path. With neither, of the only one.
    pub fn project_meant(&self, said: Option<&str>) -> Result<Option<String>> {
        let projects = &self.config()?.projects;
        let Some(said) = said else {
            return Ok(projects
                .first()
                .filter(|_| projects.len() == 1)
                .map(|only| only.name.clone()));
        };
        let holding = projects.iter().filter(|project| Path::new(said).starts_with(&project.path));
        Ok(Some(
            holding
                .max_by_key(|project| project.path.len())
                .map_or(said, |project| &project.name)
                .into(),
        ))
    }
}

impl Workspace {
    /// Files to the backlog, so that no command in it runs until a person has moved it.
    pub fn propose_ticket(&self, body: &str, note: &str, by: By) -> Result<Revised> {
        if self.project.is_site() {
            return Err(Refusal("this project's tickets come from the site".into()).into());
        }
        let body = body.to_owned();
        let secrets = self.secrets();
        let note = Note { kind: "filed".into(), note: secrets.redact(note), author: by.author };
        self.write(move |tx, config| {
            let draft = board::draft(tx, config, &secrets, &body, None)?;
            Ok(Revised::of(&board::propose(tx, config, draft, note)?))
        })
    }

    /// Sweeps a copy of each live run.
    pub fn preview_sweep(&self) -> Result<SweepPreview> {
        let live = self.live()?;
        let now = now();
        self.read(|tx| {
            let mut runs = Vec::new();
            for run in live.iter().filter_map(|(_, chain)| chain.last()) {
                let ticket = ticket_of_run(tx, run.id)?;
                if let Ok(mut active_run) = tx.case(ticket, now)?.live(run.id) {
                    active_run.sweep(&self.config);
                    runs.push(Swept::of(run, active_run.run, now));
                }
            }
            Ok(SweepPreview { now, runs })
        })
    }
}

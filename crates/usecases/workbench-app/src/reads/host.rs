//! Every project at once. One project's failure is only that project's row.

use hotpod_workbench::answers::attention::{HostAttention, HostItem, Need, level};
use hotpod_workbench::answers::host::{
    BriefRun, Build, ConsoleBuild, HostStatus, ProjectRow, SweepView,
};
use hotpod_workbench_store::schema_version;

use crate::project::STORE;
use crate::{Failure, Result, VERSION, Workbench, Workspace, now};

fn row(workspace: Workspace, named: ProjectRow) -> Result<ProjectRow> {
    let (admission, hold_note) = workspace.admission()?;
    let live = workspace.live()?;
    let runs = live.iter().filter_map(|(_, chain)| chain.last()).map(|run| BriefRun {
        id: run.id,
        ticket: run.key.clone(),
        phase: run.phase,
        heartbeat_age_ms: (now() - run.heartbeat_ms).max(0),
    });
    Ok(ProjectRow {
        host: Some(workspace.config.report.host_label.clone()),
        schema_version: Some(schema_version()),
        admission: Some(admission),
        hold_note,
        // A store holds one project.
        project_row: Some(1),
        supervisor: Some(workspace.supervisor(0)),
        runs: Some(runs.collect()),
        workers_on_previous_build: Some(0),
        ..named
    })
}

impl Workbench {
    fn sweep_view(&self) -> Result<SweepView> {
        Ok(SweepView::of(
            self.last_sweep.lock().clone(),
            self.config()?.supervisor.sweep_sec,
            now(),
        ))
    }

    pub fn status(&self) -> Result<HostStatus> {
        let rows = self.listed()?.into_iter().map(|(entry, project)| {
            let store = Some(project.dir.join(STORE))
                .filter(|path| path.exists())
                .map(|path| path.display().to_string());
            let named = ProjectRow {
                name: Some(entry.name),
                path: entry.path,
                store,
                ..ProjectRow::default()
            };
            match project.workspace().and_then(|workspace| row(workspace, named.clone())) {
                Ok(row) => row,
                Err(Failure::NoStore) => named,
                Err(failure) => ProjectRow {
                    error: Some(failure.to_string()),
                    name: project.config().ok().and(named.name),
                    ..named
                },
            }
        });
        let sweep = self.sweep_view()?;
        Ok(HostStatus {
            projects: rows.collect(),
            now: now(),
            daemon: self.shared.daemon,
            build: Build { daemon: VERSION, sweep: sweep.last.revision.clone(), head: VERSION },
            console: ConsoleBuild {
                served: VERSION,
                tree: VERSION,
                stale: false,
                reason: (),
                failed_ms: (),
                tried: (),
            },
            actions: self.config()?.serve.actions,
            sweep,
        })
    }

    pub fn attention(&self) -> Result<HostAttention> {
        let SweepView { last, state, .. } = self.sweep_view()?;
        let mut items = Vec::new();
        let mut is_working = false;
        if !["fresh", "running"].contains(&state) {
            items.push(HostItem {
                item: Need::SweepStale { state, started: last.started, ended: last.ended }.into(),
                project: None,
            });
        }
        for (entry, project) in self.listed()? {
            let own = match project.workspace().and_then(|workspace| workspace.attention()) {
                Ok(own) => {
                    is_working |= own.level == "working";
                    own.items
                }
                Err(none @ Failure::NoStore) => {
                    vec![Need::NoStore { path: entry.path, detail: none.to_string() }.into()]
                }
                Err(failure) => {
                    vec![Need::ProjectError { path: entry.path, error: failure.to_string() }.into()]
                }
            };
            items.extend(
                own.into_iter().map(|item| HostItem { item, project: Some(entry.name.clone()) }),
            );
        }
        Ok(HostAttention { level: level(!items.is_empty(), is_working), now: now(), items })
    }
}

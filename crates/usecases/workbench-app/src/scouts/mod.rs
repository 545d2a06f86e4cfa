//! Launching, stopping, messaging and reading scouts, and filing what they propose.
//!
//! A scout is one record, whose `run` is the scout's number.

mod offer;
mod work;

use hotpod_workbench::answers::Acted;
use hotpod_workbench::answers::scout::{
    ScoutActed, ScoutDefaults, ScoutRoute, ScoutRoutes, ScoutRow, ScoutView, Scouts,
};
use hotpod_workbench::asked::{Id, Query, said};
use hotpod_workbench::config::{Config, model};
use hotpod_workbench::records::{Intervention, Note};
use hotpod_workbench::scout::asked::{FileItemBody, MessageBody, ScoutBody, StopBody};
use hotpod_workbench::scout::{Budget, Post, Scout};
use hotpod_workbench::{Admission, By, Refusal, count, cut};
use hotpod_workbench_store::{Among, Tx};
use serde_json::json;

use crate::actions::acted;
use crate::engine::Errand;
use crate::{Failure, Project, Result, Workspace, board, now};

/// Loads a scout, lets `act` work on it, and saves it.
fn change_scout<T>(
    tx: &mut Tx,
    id: i64,
    act: impl FnOnce(&mut Tx, &mut Scout) -> Result<T>,
) -> Result<T> {
    let mut filed =
        tx.of_run::<Scout>(id)?.pop().ok_or_else(|| Refusal(format!("there is no scout {id}")))?;
    let answer = act(tx, &mut filed.item)?;
    let mut log = tx.log(now())?;
    log.keep(&filed);
    Ok(tx.save_log(log).map(|()| answer)?)
}

fn intervene(tx: &mut Tx, action: &str, by: &By, detail: String) -> Result<(i64, String)> {
    let act = Intervention {
        action: action.replace('-', "_"),
        actor: by.actor,
        note: Some(cut(&detail, 400)),
    };
    let mut log = tx.log(now())?;
    let recorded = log.intervene(None, None, act, None);
    Ok(tx.save_log(log).map(|()| (recorded, detail))?)
}

fn newest(tx: &mut Tx, limit: u32) -> Result<Vec<Scout>> {
    let found = tx.among::<Scout>(Among { limit: Some(limit), ..Among::default() })?;
    Ok(found.into_iter().map(|filed| filed.item).collect())
}

impl Project {
    /// Needs no store.
    pub fn scout_routes(&self) -> Result<ScoutRoutes> {
        let config = self.config()?;
        let routes = |post: Post| {
            let route = |name: &str| {
                let seat = post.seat(&config, name, &self.shared.client).ok()?;
                let probe = self.seats.probes(&seat.name, now()).primary;
                probe.as_ref().is_none_or(|last| last.probe.ok).then(|| ScoutRoute {
                    name: name.into(),
                    harness: seat.primary.first().cloned(),
                    model: model(&seat.primary).map(String::from),
                    default: name == post.default(&config),
                    probe,
                })
            };
            post.names(&config).into_iter().filter_map(route).collect()
        };
        let usual = &config.scout;
        let defaults = ScoutDefaults {
            lead: Post::Lead.default(&config).into(),
            helper: Post::Helper.default(&config).into(),
            swarm: usual.swarm,
            budget: Budget {
                minutes: usual.budget_min,
                helper_turns: usual.helper_turns,
                waves: usual.waves,
            },
        };
        Ok(ScoutRoutes { leads: routes(Post::Lead), helpers: routes(Post::Helper), defaults })
    }
}

impl Workspace {
    pub fn scouts(&self, query: &Query) -> Result<Scouts> {
        let limit = query.limit(20, 200)?;
        let found = self.read(|tx| newest(tx, limit + 1))?;
        let scouts =
            found.iter().zip(0..limit).map(|(scout, _)| ScoutRow::of(scout, now())).collect();
        Ok(Scouts { scouts, limit, truncated: count(found.len()) > limit })
    }

    pub fn scout(&self, id: &str) -> Result<ScoutView> {
        let is_positive =
            id.bytes().all(|byte| byte.is_ascii_digit()) && id.bytes().any(|byte| byte != b'0');
        if !is_positive {
            return Err(Failure::Invalid(format!(
                "a scout's id must be a positive integer, got `{}`",
                cut(id, 100)
            )));
        }
        let found =
            self.read(|tx| Ok(tx.of_run::<Scout>(id.parse().unwrap_or(i64::MAX))?.pop()))?;
        let found = found.ok_or(Failure::Missing(json!({ "error": "no such scout" })))?;
        Ok(ScoutView::of(found.item, now()))
    }

    pub fn launch_scout(&self, body: ScoutBody, by: By) -> Result<ScoutActed> {
        let is_open = !self.project.is_site() && self.admission()?.0 != Admission::Disabled;
        let pulls = self.project.pulls.clone();
        let secrets = self.secrets();
        let done = self.write(move |tx, config| {
            let last = tx.among::<Scout>(Among { limit: Some(1), ..Among::default() })?.pop();
            let (id, at) = last.map_or((1, now()), |last| (last.item.id + 1, now().max(last.at)));
            let mut scout = Scout::queue(id, body, config, &by, at)?;
            scout.ask = secrets.redact(&scout.ask);
            scout.title = secrets.redact(&scout.title);
            if !is_open {
                return Err(Refusal(
                    "this project runs no scouts: it is disabled, or the site's".into(),
                )
                .into());
            }
            offer::subject(tx, &scout, &pulls)?;
            // Scouts are listed by time, which therefore never runs backwards among them.
            let mut log = tx.log(at)?;
            let detail = format!("scout {id} queued: {}", scout.title);
            log.add(None, Some(id), scout);
            tx.save_log(log)?;
            Ok((id, intervene(tx, "scout", &by, detail)?))
        });
        let scout = done.as_ref().ok().map(|(id, _)| *id);
        Ok(ScoutActed { scout, acted: acted("scout", done.map(|(_, deed)| deed))? })
    }

    /// `act` says what happened, and which ticket it filed.
    fn act_on_scout(
        &self,
        action: &'static str,
        Id(id): Id,
        by: By,
        act: impl FnOnce(&mut Tx, &Config, &mut Scout, &By) -> Result<(String, Option<String>)>
        + Send
        + 'static,
    ) -> Result<ScoutActed> {
        let done = self.write(move |tx, config| {
            let (detail, ticket) = change_scout(tx, id, |tx, scout| act(tx, config, scout, &by))?;
            Ok((ticket, intervene(tx, action, &by, detail)?))
        });
        let ticket = done.as_ref().ok().and_then(|(ticket, _)| ticket.clone());
        Ok(ScoutActed {
            scout: Some(id),
            acted: Acted { ticket, ..acted(action, done.map(|(_, deed)| deed))? },
        })
    }

    pub fn stop_scout(
        &self,
        StopBody { scout, note, task }: StopBody,
        by: By,
    ) -> Result<ScoutActed> {
        let Id(id) = scout;
        let task = task.map(|Id(task)| task);
        let answer = self.act_on_scout("scout-stop", scout, by, move |_, _, scout, by| {
            Ok((scout.stop(task, said(&note), by, now())?, None))
        })?;
        self.project.errands.interrupt(|errand| match errand {
            Errand::Scout(own) => answer.acted.ok && own == id && task.is_none(),
            Errand::Task(own, one) => {
                answer.acted.ok && own == id && task.is_none_or(|task| task == one)
            }
            Errand::Witnesses | Errand::Draft | Errand::Remote => false,
        });
        Ok(answer)
    }

    pub fn message_scout(
        &self,
        MessageBody { scout, mode, text, answers }: MessageBody,
        by: By,
    ) -> Result<ScoutActed> {
        Scout::check_message(mode, &text.0)?;
        let text = self.secrets().redact(&text.0);
        self.act_on_scout("scout-message", scout, by, move |_, _, scout, by| {
            Ok((scout.message(mode, &text, answers.map(|Id(id)| id), by, now())?, None))
        })
    }

    /// To the backlog, since an agent wrote its commands.
    pub fn file_scout_item(
        &self,
        FileItemBody { scout, item, note }: FileItemBody,
        by: By,
    ) -> Result<ScoutActed> {
        let secrets = self.secrets();
        self.act_on_scout("scout-file", scout, by, move |tx, config, scout, by| {
            let (item, body) = scout.to_file(item.0)?;
            let draft = board::draft(tx, config, &secrets, &body, None)?;
            if !draft.blockers.is_empty() {
                return Err(Refusal(format!(
                    "the item cannot be filed: {}",
                    draft.blockers.join("; ")
                ))
                .into());
            }
            let origin = format!("Item {} of scout {}", item.position, scout.id);
            let note = said(&note).map_or(origin, |note| secrets.redact(note));
            let ticket = board::propose(
                tx,
                config,
                draft,
                Note { kind: "filed".into(), note, author: by.author.clone() },
            )?;
            let mut log = tx.log(now())?;
            offer::cover(tx, &mut log, &item.proposal)?;
            tx.save_log(log)?;
            Ok((scout.filed(item.position, &ticket.key, by, now()), Some(ticket.key)))
        })
    }
}

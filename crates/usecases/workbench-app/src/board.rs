//! Filing, checking, editing, moving and cancelling tickets.

use hotpod_agents::Secrets;
use hotpod_workbench::answers::board::{Cancelled, Checked, Form, Revised};
use hotpod_workbench::asked::{CheckBody, EditBody, FileBody, FormBody, MoveBody, NoteBody, said};
use hotpod_workbench::config::Config;
use hotpod_workbench::records::Note;
use hotpod_workbench::spec::{Fields, is_plain_issue, ticket_of_issue};
use hotpod_workbench::{By, Case, Column, Draft, Status, Ticket};
use hotpod_workbench_store::Tx;

use crate::workspace::{change, named};
use crate::{Failure, Result, Workspace, now};

/// Reads a body, and checks it against the board. `own` is the ticket that it is an edit of.
pub(crate) fn draft(
    tx: &mut Tx,
    config: &Config,
    secrets: &Secrets,
    body: &str,
    own: Option<&str>,
) -> Result<Draft> {
    let profiles: Vec<_> = config.agents.implementer_profiles.keys().cloned().collect();
    let mut draft = Draft::read(body, &profiles);
    draft.blockers.extend(
        secrets
            .found_in(body)
            .map(|name| format!("the body holds a known secret ({name}): remove it")),
    );
    if body.contains('\0') {
        draft.blockers.push("the body holds a NUL character: save it as UTF-8".into());
    }
    let mut find = |key: Option<&str>| key.map(|key| tx.ticket_named(key)).transpose();
    let edited = find(own)?;
    let parent = find(draft.spec.part.as_ref().map(|part| part.parent.as_str()))?;
    draft.check_story(edited.flatten().as_ref(), parent.flatten().as_ref());
    for key in &draft.spec.depends_on {
        match tx.ticket_named(key)? {
            _ if Some(key.as_str()) == own => {
                draft.blockers.push(format!("Depends on: {key} is the ticket itself"))
            }
            None => {
                draft.blockers.push(format!("Depends on: {key} is not a ticket of this project"))
            }
            Some(other) if other.status == Status::Merged => {}
            Some(other) => draft.waits_on.push(other.key),
        }
    }
    draft.check_cycles(own, |key| tx.ticket_named(key))?;
    Ok(draft)
}

fn admit(draft: Draft, column: Column) -> Result<Draft> {
    let problems = draft.blocking(column);
    if problems.is_empty() { Ok(draft) } else { Err(Failure::Problems(problems)) }
}

/// Gives the draft the next number. `finish` may change the ticket before it is saved.
pub(crate) fn file(
    tx: &mut Tx,
    config: &Config,
    draft: Draft,
    column: Column,
    author: &str,
    finish: impl FnOnce(&mut Ticket),
) -> Result<Ticket> {
    let id = tx.next_ticket_id()?;
    let mut log = tx.log(now())?;
    let key = format!("{}-{id}", config.board.prefix);
    let mut ticket = Ticket::new(id, key, admit(draft, column)?, column, author, log.now);
    finish(&mut ticket);
    log.add(Some(id), None, ticket.current.clone());
    tx.save_ticket(&ticket)?;
    tx.save_log(log)?;
    crate::stories::after_change(tx, None, id)?;
    Ok(ticket)
}

/// Files what an agent wrote. It goes to the backlog, with a first note.
pub(crate) fn propose(tx: &mut Tx, config: &Config, draft: Draft, note: Note) -> Result<Ticket> {
    let ticket = file(tx, config, draft, Column::Backlog, &note.author, |_| {})?;
    let mut log = tx.log(now())?;
    log.add(Some(ticket.id), None, note);
    Ok(tx.save_log(log).map(|()| ticket)?)
}

fn open_column(column: Option<Column>) -> Result<Column> {
    let column = Some(column.unwrap_or(Column::Ready)).filter(|column| *column != Column::Canceled);
    column.ok_or(Failure::Invalid("column must be ready or backlog".into()))
}

fn check_fields(priority: Option<u8>, labels: &Option<Vec<String>>) -> Result<()> {
    let labels = labels.as_deref().unwrap_or_default();
    if priority > Some(4) {
        Err(Failure::Invalid("priority must be from 0 to 4".into()))
    } else if labels.len() > 64
        || labels.iter().any(|label| label.chars().count() > 128 || label.contains('\0'))
    {
        Err(Failure::Invalid("labels takes up to 64 labels, each of up to 128 characters".into()))
    } else {
        Ok(())
    }
}

impl Workspace {
    pub fn file_ticket(
        &self,
        FileBody { body, priority, column, labels, draft: is_issue }: FileBody,
        by: By,
    ) -> Result<Revised> {
        check_fields(priority, &labels)?;
        if self.project.is_site() {
            return Err(Failure::Problems(vec![
                "this project's tickets come from the site: ask for a run there".into(),
            ]));
        }
        let is_issue = is_issue || (column.is_none() && is_plain_issue(&body.0));
        let body = if is_issue { ticket_of_issue(&body.0) } else { body.0 };
        let column = if is_issue { Column::Backlog } else { open_column(column)? };
        let secrets = self.secrets();
        self.write(move |tx, config| {
            let draft = draft(tx, config, &secrets, &body, None)?;
            let ticket = file(tx, config, draft, column, &by.author, |ticket| {
                ticket.current.priority = priority;
                ticket.current.labels = labels.unwrap_or_default();
                if is_issue {
                    // This is refused for an issue that lacks nothing.
                    drop(ticket.ask_writer());
                }
            })?;
            Ok(Revised::of(&ticket))
        })
    }

    /// Turns a form's fields into a ticket's text, or a text into fields.
    pub fn ticket_form(&self, form: FormBody) -> Result<Form> {
        match form {
            FormBody { body: Some(body), fields: None } => {
                Ok(Form { fields: Fields::of(&body), body })
            }
            FormBody { body: None, fields: Some(fields) } => {
                Ok(Form { body: fields.body(), fields: Some(fields) })
            }
            _ => Err(Failure::Invalid("send either body or fields".into())),
        }
    }

    pub fn check_ticket(&self, CheckBody { body, ticket, column }: CheckBody) -> Result<Checked> {
        let column = open_column(column)?;
        self.read(|tx| {
            let own = ticket.map(|key| tx.ticket_named(&key)).transpose()?.flatten();
            let draft = draft(
                tx,
                &self.config,
                &self.secrets(),
                &body.0,
                own.as_ref().map(|own| own.key.as_str()),
            )?;
            let blocks = !draft.blocking(own.map_or(column, |own| own.current.column)).is_empty();
            Ok(Checked {
                problems: draft.blocking(Column::Ready),
                advisories: draft.spec.advisories(),
                blocks,
            })
        })
    }

    /// Changes a ticket that is still at the revision that the caller read.
    fn revise<T: Send + 'static>(
        &self,
        key: &str,
        revision: u64,
        act: impl FnOnce(&mut Tx, &Config, &mut Case) -> Result<T> + Send + 'static,
    ) -> Result<(Revised, T)> {
        let key = key.to_owned();
        let revised = self.write(move |tx, config| {
            let ticket = tx.ticket_named(&key)?.ok_or_else(|| {
                Failure::Refused(format!("{key} is not a ticket of this project"))
            })?;
            if u64::from(ticket.current.revision) != revision {
                return Err(Failure::Moved(ticket.current.revision.into()));
            }
            change(tx, config, ticket, |tx, case| {
                act(tx, config, case).map(|more| (Revised::of(&case.ticket), more))
            })
        });
        revised.map_err(|failure| match failure {
            Failure::Refused(why) => Failure::Problems(vec![why]),
            other => other,
        })
    }

    pub fn edit_ticket(
        &self,
        key: &str,
        revision: u64,
        EditBody { body, priority, labels }: EditBody,
        by: By,
    ) -> Result<Revised> {
        check_fields(priority, &labels)?;
        let secrets = self.secrets();
        let edited = self.revise(key, revision, move |tx, config, case| {
            let draft = draft(tx, config, &secrets, &body.0, Some(&case.ticket.key))?;
            Ok(case.edit(admit(draft, case.ticket.current.column)?, priority, labels, &by)?)
        });
        Ok(edited?.0)
    }

    pub fn move_ticket(
        &self,
        key: &str,
        revision: u64,
        MoveBody { column, note }: MoveBody,
        by: By,
    ) -> Result<Revised> {
        let column = open_column(Some(column))?;
        let secrets = self.secrets();
        let moved = self.revise(key, revision, move |tx, config, case| {
            case.move_to(column, said(&note), &by)?;
            if column == Column::Ready {
                let Ticket { current, key, .. } = &case.ticket;
                let draft = admit(draft(tx, config, &secrets, &current.body, Some(key))?, column)?;
                case.ticket.rewrite(draft);
            }
            Ok(())
        });
        Ok(moved?.0)
    }

    pub fn cancel_ticket(
        &self,
        key: &str,
        revision: u64,
        NoteBody { note }: NoteBody,
        by: By,
    ) -> Result<Cancelled> {
        let (revised, run) =
            self.revise(key, revision, move |_, _, case| Ok(case.cancel(&note.0, &by)?))?;
        self.nudge(self.read(|tx| named(tx, key))?.id);
        Ok(Cancelled { revised, run })
    }
}

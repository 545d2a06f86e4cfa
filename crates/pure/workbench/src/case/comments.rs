//! A person's comments on a pull request's lines, which wait for the next send-back.

use super::{ActiveRun, Refusal};
use crate::records::Comment;

const MOST_UNSENT: usize = 200;

impl ActiveRun<'_> {
    /// Gives the comment's id, and what happened.
    pub fn comment(&mut self, comment: Comment) -> Result<(i64, String), Refusal> {
        self.require_pull()?;
        let unsent = self.talk.comments.iter().filter(|earlier| earlier.item.is_unsent()).count();
        if unsent >= MOST_UNSENT {
            return Err(Refusal(format!(
                "{MOST_UNSENT} comments are waiting: send them back first"
            )));
        }
        let filed = self.record(comment);
        let id = filed.id;
        self.talk.comments.push(filed);
        Ok((id, format!("comment {id} saved: the next send-back gives it to the agent")))
    }

    pub fn withdraw_comment(&mut self, id: i64) -> Result<(i64, String), Refusal> {
        let mut comments = self.talk.comments.iter_mut();
        let Some(comment) = comments.find(|one| one.id == id && one.item.is_unsent()) else {
            return Err(Refusal(format!("{} has no unsent comment {id}", self.ticket.key)));
        };
        comment.item.withdrawn = true;
        self.log.keep(comment);
        Ok((id, format!("comment {id} deleted")))
    }

    /// Marks the unsent comments as carried by a send-back, and gives them as feedback.
    pub(super) fn send_comments(&mut self, send_back: i64) -> Vec<String> {
        let mut feedback = Vec::new();
        for comment in self.talk.comments.iter_mut().filter(|one| one.item.is_unsent()) {
            comment.item.sent_with = Some(send_back);
            self.log.keep(comment);
            feedback.push(comment.item.as_feedback());
        }
        feedback
    }
}

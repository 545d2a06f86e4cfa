//! The messages about a scout's report, and the lead's answers to them.

use serde::Deserialize;

use super::{
    Block, Cost, Heard, LONGEST_ANSWER, Message, MessageMode, Scout, ScoutPhase, reason_in,
};
use crate::{count, cut};

impl Scout {
    /// The answer is prose. A closing block may point at findings and action items.
    pub fn answered(&mut self, heard: Heard<String>, cost: Cost, now: i64) {
        self.count_lead_turn(cost);
        let answer = match heard {
            Heard::Said(answer) if !answer.trim().is_empty() => answer,
            Heard::Said(_) => return self.fail("no output", now),
            Heard::Failed(why) => return self.fail(&reason_in(&why), now),
            Heard::OutOfTime => return self.fail("it ran out of time", now),
        };
        let block: serde_json::Value = crate::review::last_block(&answer).unwrap_or_default();
        let pointed = block.get("blocks").and_then(|blocks| blocks.as_array());
        let prose = answer
            .rsplit_once("```json")
            .filter(|_| pointed.is_some())
            .map_or(answer.as_str(), |(prose, _)| prose);
        let exists = |block: &Block| match *block {
            Block::Action { position } => self.actions.iter().any(|item| item.position == position),
            Block::Finding { pass, index } => self.reports.iter().any(|one| {
                one.pass == pass && (1..=count(one.report.findings.len())).contains(&index)
            }),
        };
        let blocks = pointed.into_iter().flatten().filter_map(|one| Block::deserialize(one).ok());
        self.reply(prose, blocks.filter(exists).take(50).collect(), now);
    }

    pub(super) fn post(
        &mut self,
        author: &str,
        mode: MessageMode,
        text: &str,
        blocks: Vec<Block>,
        answers: Option<i64>,
        at: i64,
    ) -> i64 {
        let id = i64::from(count(self.thread.len())) + 1;
        let author = author.into();
        let text = cut(text.trim(), LONGEST_ANSWER);
        self.thread.push(Message {
            id,
            author,
            mode,
            text,
            blocks,
            answers,
            at,
            consumed_by: None,
            consumed_ms: None,
        });
        id
    }

    pub(super) fn reply(&mut self, text: &str, blocks: Vec<Block>, now: i64) {
        let asked = self.thread.last().map(|message| message.id);
        let id = self.post("scout", MessageMode::Answer, text, blocks, asked, now);
        self.phase = self.ended_as.take().unwrap_or(ScoutPhase::Done);
        self.heartbeat_ms = None;
        self.event("answered", format!("message {id} is the answer"), now);
    }
}

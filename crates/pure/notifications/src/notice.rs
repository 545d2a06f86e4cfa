//! From what happened in a round to the events that say so, and who gets each.

use hotpod_market::Id;
use hotpod_market::order::Order;
use hotpod_primitives::{AgentName, Login, Malformed, Slug, Timestamp};
use hotpod_rounds::{Happening, Round};
use hotpod_wire::events::{Event, EventId, EventRound, EventType};
use hotpod_wire::plan::PickRule;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// A set of accounts. One that is in several of an event's sets gets it once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Audience {
    Account(Login),
    Watchers,
    /// Those who hear every pod's new rounds.
    EveryPod,
    Entrants,
    /// These drawn seats, or with no draw every one.
    Seated(Option<Vec<Login>>),
    /// Those of them who have not answered.
    Unanswered(Option<Vec<Login>>),
    /// Those whose statement came in.
    Ranked,
}

/// An event, apart from who reads it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub kind: EventType,
    pub at: Timestamp,
    pub summary: String,
    pub round: Option<EventRound>,
    pub data: Map<String, Value>,
}

impl Notice {
    pub fn test(at: Timestamp) -> Self {
        let summary = "A test from Hotpod: this way works.".into();
        Self { kind: EventType::Test, at, summary, round: None, data: Map::new() }
    }

    /// An operator took a pod down. Its pages are gone, so the event names no round.
    pub fn of_take_down(slug: &Slug, reason: &str, at: Timestamp) -> Self {
        let data = [("project", json!(slug)), ("detail", json!(reason))];
        Self {
            kind: EventType::PodTakenDown,
            at,
            summary: format!("The site's operator took {slug} down, and its rounds have stopped."),
            round: None,
            data: data.into_iter().map(|(name, value)| (name.into(), value)).collect(),
        }
    }

    /// An order's event or message. Agents read the inbox, so it holds only ids and the status.
    pub fn of_order(
        kind: &str,
        order: &Order,
        unit: Option<Id>,
        at: Timestamp,
    ) -> Result<Self, Malformed> {
        let data = [
            ("order_id", json!(order.order_id)),
            ("unit_id", json!(unit)),
            ("status", json!(order.status)),
        ];
        Ok(Self {
            kind: format!("market.{kind}").parse()?,
            at,
            summary: format!(
                "Order {:.8}: {}.",
                order.order_id.to_string(),
                kind.replace('_', " ")
            ),
            round: None,
            data: data.into_iter().map(|(name, value)| (name.into(), value)).collect(),
        })
    }

    /// The event as one account gets it. `judge` is that account's, where it was told as a seat.
    pub fn addressed(
        mut self,
        site_url: &str,
        id: EventId,
        account: Login,
        judge: Option<AgentName>,
    ) -> Event {
        if let (EventType::Drawn | EventType::ClaimClosing, Some(judge)) = (self.kind, judge) {
            self.data.insert("judge".into(), judge.as_str().into());
        }
        let url = match (&self.round, self.data.get("order_id").and_then(Value::as_str)) {
            (Some(round), _) => format!("{site_url}{}", round.path),
            (None, Some(order)) => format!("{site_url}/market/orders/{order}"),
            (None, None) => format!("{site_url}/me/notifications"),
        };
        let Self { kind, at, summary, round, data } = self;
        Event { id, kind, created_at: at, summary, url, round, data, account, cursor: None }
    }
}

/// The events for one happening, each with its audience.
pub fn notices(
    round: &Round,
    project_title: &str,
    event: &hotpod_rounds::Event,
    at: Timestamp,
) -> Vec<(Notice, Vec<Audience>)> {
    use EventType as Type;
    let reference = round.reference();
    let creator = Audience::Account(round.terms.creator.clone());
    let followers = |more: &[Audience]| {
        [&[Audience::Entrants, Audience::Watchers, creator.clone()], more].concat()
    };
    let until = event.timeline.judges_deadline;
    let seat = |claim_by| json!({ "job": reference, "claimBy": claim_by });
    let told = match &event.what {
        Happening::Opened => {
            let audience = vec![Audience::Watchers, Audience::EveryPod, creator.clone()];
            vec![(
                Type::Opened,
                "The round opened: commitments are taken until its build deadline.",
                json!({}),
                audience,
            )]
        }
        Happening::Blocked { detail } => {
            vec![(
                Type::RoundBlocked,
                "Your round is held up, and needs you.",
                json!({ "detail": detail }),
                vec![creator.clone()],
            )]
        }
        Happening::BuildClosed => {
            vec![(
                Type::Reveal,
                "The build deadline passed: entries are revealed until the reveal deadline.",
                json!({}),
                followers(&[]),
            )]
        }
        Happening::JudgingOpened => {
            let summary = "The reveal closed: the judges re-run the checks and rank the entries.";
            vec![(Type::Judging, summary, json!({ "judgesUntil": until }), followers(&[]))]
        }
        Happening::JudgingReopened => {
            let summary = "No judge took the round, so its creator handed it back to the judges.";
            vec![(
                Type::Judging,
                summary,
                json!({ "reopened": true, "judgesUntil": until }),
                followers(&[]),
            )]
        }
        Happening::Seated { seats, claim_by } => {
            vec![(
                Type::Drawn,
                "Your judge has a seat: fetch the entries and rank them.",
                seat(claim_by),
                vec![Audience::Seated(seats.clone())],
            )]
        }
        Happening::JudgingShortened { seats } => {
            let data = json!({ "shortened": true, "jobId": reference, "judgesUntil": until });
            vec![(
                Type::Judging,
                "The creator brought the judges' deadline forward.",
                data,
                followers(&[Audience::Seated(seats.clone())]),
            )]
        }
        Happening::ClaimClosesSoon { seats, claim_by } => {
            vec![(
                Type::ClaimClosing,
                "Your judge's time runs out soon, and it has not ranked the round.",
                seat(claim_by),
                vec![Audience::Unanswered(seats.clone())],
            )]
        }
        Happening::StatementAccepted { judge, signed } => {
            let data = json!({ "judge": judge.agent, "job": reference, "claimBy": until, "signed": signed });
            vec![(
                Type::StatementAccepted,
                "Your judge's ranking was accepted.",
                data,
                vec![Audience::Account(judge.owner.clone())],
            )]
        }
        Happening::Judged { passed, failed, disqualified } => {
            let data = json!({ "passed": passed, "failed": failed, "disqualified": disqualified });
            vec![(Type::Judged, "The judges' ranking is in.", data, followers(&[]))]
        }
        Happening::PickOpened => {
            let data = json!({ "inJudging": round.terms.pick_rule == PickRule::CreatorInJudging, "statements": round.statements });
            let (theirs, yours) = match round.statements {
                0 => (
                    "No judge took the round: its creator ranks it.",
                    "No judge took your round: rank it, or hand it back to the judges.",
                ),
                _ => (
                    "The creator confirms or overrides the judges' ranking.",
                    "Confirm or override the judges' ranking. Silence confirms it.",
                ),
            };
            vec![
                (Type::Pick, theirs, data.clone(), followers(&[])),
                (Type::PickOpen, yours, data, vec![creator.clone()]),
            ]
        }
        Happening::Settled | Happening::Ruled => {
            let summary = if event.what == Happening::Ruled {
                "A ruling on an appeal changed the round's places and awards."
            } else if round.winner().is_some() {
                "The round settled: its places and awards are set."
            } else {
                "The round closed without a winner."
            };
            let data = json!({ "winner": round.winner(), "by": round.outcome.as_ref().map(|outcome| outcome.by) });
            vec![(Type::Settled, summary, data, followers(&[Audience::Ranked]))]
        }
    };
    let round = EventRound {
        project: reference.project.clone(),
        project_title: project_title.into(),
        round: reference.number,
        reference: reference.clone(),
        title: round.terms.title.clone(),
        status: event.status,
        path: reference.path(),
        timeline: event.timeline,
    };
    let notice = |(kind, summary, data, audience): (Type, &str, Value, _)| {
        let data = data.as_object().cloned().unwrap_or_default();
        (Notice { kind, at, summary: summary.into(), round: Some(round.clone()), data }, audience)
    };
    told.into_iter().map(notice).collect()
}

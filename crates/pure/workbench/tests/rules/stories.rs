//! A story's text as people type it, and seeded plays of its rules.

use hotpod_workbench::records::Log;
use hotpod_workbench::spec::Spec;
use hotpod_workbench::story::{Due, Family, Light, PartRole, Pass, Reading, Ruling, StoryState};
use hotpod_workbench::{By, Column, Draft, Status, Ticket};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::BODY;

const STORY: &str = "# Whole\n## Summary\nAll.\n## Witnesses\n- W1: It holds · `make a | b`\n## Estimate & dependencies\nEstimate: 90 min\n";

#[test]
fn witnesses_and_roles_read_however_they_are_typed() {
    let (clean, problems) = Spec::read(STORY, &[]);
    assert_eq!(
        (clean.witnesses.as_ref().unwrap()[0].command.as_str(), problems, clean.advisories()),
        ("make a | b", vec![], vec![])
    );
    for (from, to) in [
        ("\n", "\r\n"),
        ("## Witnesses", "## WITNESSES "),
        ("- W1:", "* [ ] **w1**:"),
        (" · ", " - "),
        (" · ", "\n  "),
        ("b`", "b`."),
    ] {
        assert_eq!(
            Spec::read(&format!("\u{feff}{}", STORY.replace(from, to)), &[]),
            (clean.clone(), vec![]),
            "{to}"
        );
    }
    for (from, to, problem) in [
        ("`", "", "not a witness"),
        ("- W1", "W1", "no witness"),
        ("\n## E", "\n- W1: Again `x`\n## E", "repeated"),
        ("All.", "All.\n## Acceptance criteria\n- x", "takes no"),
    ] {
        assert!(Spec::read(&STORY.replace(from, to), &[]).1.concat().contains(problem), "{to}");
    }
    for line in
        ["Parent: WB-1 · Role: advances W1, W2", "**parent:** `wb-1`\r\nROLE: Advances w1 and W2."]
    {
        let part = Spec::read(&format!("{BODY}## Story\n{line}"), &[]).0.part.unwrap();
        assert_eq!(
            (part.parent.as_str(), part.role, part.witness_keys.concat().as_str()),
            ("WB-1", PartRole::Advances, "W1W2")
        );
    }
}

fn ticket(id: i64, body: &str) -> Ticket {
    Ticket::new(id, format!("WB-{id}"), Draft::read(body, &[]), Column::Ready, "console", 0)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::with_cases(300) })]

    #[test]
    fn a_story_closes_only_when_earned_and_never_waits_on_nothing(moves in prop::collection::vec((0..12u8, any::<bool>()), 0..60)) {
let mut parent = ticket(1, STORY);
let mut children = Vec::<Ticket>::new();
let mut due = Vec::new();
let mut was_accepted = false;
        for (next, (act, coin)) in (2..).zip(moves) {
            let open = children.iter().position(|child| !child.status.is_closed());
            let changed = match (act, open) {
                (0, _) => {
                    children.push(ticket(next, &format!("{BODY}## Story\nParent: WB-1 · Role: completes W1")));
                    children.last().cloned()
                }
                (1..=3, Some(place)) if children[place].rank().is_some() || act == 1 => {
                    children[place].status = if act == 1 && coin { Status::Abandoned } else { Status::Merged };
                    Some(children[place].clone())
                }
                _ => None,
            };
            let decision = parent.story.as_ref().and_then(|story| story.open_decisions().next()).map_or(0, |one| one.id);
            let mut family = Family::of(parent.clone(), children.clone(), Log { now: 0, next_id: 1, rows: vec![] }).unwrap();
            let by = By::supervisor();
            match (act, changed) {
                (_, Some(child)) => family.notice(&child, child.status == Status::Merged),
                (4 | 5, _) => drop(family.approve(&by)),
                (6, _) => was_accepted |= family.decide(decision, Ruling::Accept, &by).is_ok(),
                (7, _) => drop(family.decide(decision, Ruling::Replan, &by)),
                (8.., _) if !due.is_empty() => {
                    let reading = Reading { key: "W1".into(), command: "make a | b".into(), verdict: Light::of(Some(coin.into())), output: String::new() };
                    family.witnessed(&std::mem::take(&mut due), Pass { main_sha: None, at: 0, readings: vec![reading] });
                }
                _ => {}
            }
            let log;
            (parent, children, log) = family.finish();
            due.extend(log.rows.iter().filter_map(|row| serde_json::from_str::<Due>(&row.filed.item).ok()));
let story = parent.story.as_ref().unwrap();
let is_all_merged = children.iter().all(|child| child.status == Status::Merged);
            prop_assert!(parent.rank().is_none() && usize::try_from(story.passes_due) == Ok(due.len()));
            prop_assert!(story.state == StoryState::Approved || children.iter().all(|child| child.rank().is_none()));
            prop_assert_eq!(story.state == StoryState::Parked, story.open_decisions().next().is_some());
            prop_assert!(story.state != StoryState::Approved || !due.is_empty() || children.iter().any(|child| child.rank().is_some()));
            if story.state == StoryState::Closed {
                let is_green = story.reading(&parent.witnesses()[0]).unwrap().verdict == Light::Green;
                prop_assert!(is_all_merged && (is_green || was_accepted));
                break;
            }
        }
    }
}

//! Who may judge or verify.

use hotpod_judging::draw::{Candidates, Panel, Seat, SeatState};
use hotpod_rounds::{Judge, Refusal, Round};
use hotpod_wire::agent::AgentKind;
use hotpod_wire::plan::PickRule;

use crate::world::{World, named};

fn round() -> Round {
    World::new(PickRule::default(), false).round
}

/// An active judge or verifier of this account, where account 0 is the creator's.
fn active(account: u8, kind: AgentKind) -> Judge {
    let is_pods_own = kind == AgentKind::Verifier;
    Judge {
        owner: named(account).owner,
        kind,
        project: is_pods_own.then(|| round().reference().project.clone()),
        is_signed_up: true,
        is_switched_on: kind.authority().is_none(),
        is_suspended: false,
        is_revoked: false,
    }
}

#[test]
fn only_an_active_judge_has_a_say_or_is_drawn() {
    let round = round();
    let creator = &round.terms.creator;
    for kind in [AgentKind::Agent, AgentKind::Judge, AgentKind::Verifier, AgentKind::HouseVerifier]
    {
        let judge = active(1, kind);
        assert_eq!(round.require_may_judge(&judge, false), Ok(()), "{kind}");
        assert_eq!(judge.can_be_drawn(creator), !judge.is_verifier(), "{kind}");
        for (inactive, refusal) in [
            (Judge { is_revoked: true, ..judge.clone() }, Refusal::JudgeOff),
            (Judge { is_signed_up: false, ..judge.clone() }, Refusal::NotSignedUp),
            (Judge { is_suspended: true, ..judge.clone() }, Refusal::JudgeSuspended),
        ] {
            assert_eq!(round.require_may_judge(&inactive, false), Err(refusal), "{kind}");
            assert!(!inactive.can_be_drawn(creator), "{inactive:?}");
        }
    }
    let off = Judge { is_switched_on: false, ..active(1, AgentKind::Agent) };
    assert_eq!(round.require_may_judge(&off, false), Err(Refusal::JudgeOff));
}

#[test]
fn an_entry_costs_its_account_every_say_but_the_house_verifiers() {
    let entered = |kind| round().require_may_judge(&active(0, kind), true);
    assert_eq!(entered(AgentKind::Agent), Err(Refusal::Entrant));
    assert_eq!(entered(AgentKind::Judge), Err(Refusal::Entrant));
    assert_eq!(entered(AgentKind::Verifier), Err(Refusal::CreatorEntered));
    assert_eq!(entered(AgentKind::HouseVerifier), Ok(()));
}

#[test]
fn a_pods_own_verifier_has_no_say_in_another() {
    let other = Judge { project: Some("other".parse().unwrap()), ..active(0, AgentKind::Verifier) };
    let refusal = Refusal::OtherPod("other".parse().unwrap());
    assert_eq!(round().require_may_judge(&other, false), Err(refusal));
}

#[test]
fn a_creator_judges_until_it_has_seen_the_authors_and_is_never_drawn() {
    let round = round();
    let creator = active(0, AgentKind::Agent);
    assert_eq!(round.require_may_judge(&creator, false), Ok(()));
    assert!(!creator.can_be_drawn(&round.terms.creator));
    let mut stored = serde_json::json!(round);
    stored["handed_back"] = true.into();
    let round: Round = serde_json::from_value(stored).unwrap();
    assert_eq!(round.require_may_judge(&creator, false), Err(Refusal::Unblinded));
    assert_eq!(round.require_may_judge(&active(0, AgentKind::Verifier), false), Ok(()));
}

#[test]
fn with_the_draw_on_only_those_who_kept_their_seat_judge() {
    let seat = |account, state| Seat {
        account: named(account).owner,
        state,
        claim_by: Default::default(),
    };
    let mut panel = Panel::awaiting(1, Candidates::default());
    panel.seats = vec![seat(1, SeatState::Offered), seat(2, SeatState::Missed)];
    let mut round = round();
    round.panel = Some(panel);
    let said = |account| round.require_may_judge(&active(account, AgentKind::Agent), false);
    assert_eq!([1, 2, 3].map(said), [Ok(()), Err(Refusal::SeatMissed), Err(Refusal::NotDrawn)]);
    assert_eq!(round.require_may_judge(&active(3, AgentKind::HouseVerifier), false), Ok(()));
}

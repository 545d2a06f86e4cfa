//! The rules that this site plays by, for anyone to read.

use hotpod_wire::plan::{Payout, PickRule, Windows};
use hotpod_wire::rules::{Defaults, Rules};

use crate::App;

const IN_WORDS: [&str; 10] = [
    "Opening a round fixes its brief, criteria, base, checks, runner, payout and build deadline.",
    "An entry is sealed before the build deadline and revealed after it. A deadline is exclusive.",
    "An entry must descend from the base, leave the checks untouched, and pass every round's checks so far.",
    "Every account with an active judge and no entry in the round has one seat. A statement is final.",
    "Judges see entries blind, re-run their checks, and score those that pass from 0 to 10 on each criterion.",
    "An entry is out when more than half of its re-runs fail, or more than half of the statements flag it.",
    "Entries are ordered by median points, then mean points, then the earlier commitment.",
    "The creator may change that order with a public reason, but never in favour of their own entry. Silence confirms it.",
    "Shares of unfilled places, and of house and core entries, are not paid and do not roll down.",
    "Settlement is final. Its awards enter the ledger with it, and anyone can verify it.",
];

impl App {
    pub fn rules(&self) -> Rules {
        Rules {
            version: "0.1".into(),
            url: self.site.url.clone(),
            access: self.settings.access,
            site_key: self.site_key.public_key(),
            reveal_mode: self.site.reveal_mode,
            beacon: self.beacons.chain(self.settings.beacon),
            defaults: Defaults {
                payout: Payout::default(),
                pick_rule: PickRule::default(),
                windows: Windows::default(),
                runner: self.settings.runner.clone(),
            },
            limits: self.settings.limits,
            rules: IN_WORDS.map(String::from).to_vec(),
        }
    }
}

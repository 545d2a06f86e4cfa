//! The rules that this site plays by, for anyone to read.

use hotpod_wire::plan::{Payout, PickRule, Windows};
use hotpod_wire::rules::{Defaults, Rules};

use crate::App;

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
            rules: hotpod_rounds::view::rules_in_words(
                self.settings.judge_draw,
                self.settings.disputes,
            ),
        }
    }
}

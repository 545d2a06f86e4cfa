//! The market's API, over real HTTP and on both databases, with a clock that the tests move.
#![cfg(test)]

mod access;
mod anchors;
mod audits;
mod browser;
mod cell_keys;
mod checks;
mod custody;
mod deadlines;
mod directory;
mod endings;
mod example;
mod fairness;
mod groups;
mod manifests;
mod orders;
mod pages;
mod races;
mod reviews;
mod robots;
mod security_keys;
mod watching;

use std::ops::Deref;

use hotpod_primitives::Span;
use hotpod_testkit::Database;
use hotpod_testkit::market::{Admin, Order, TOKENS, Trader};
use hotpod_testsite::Site;
use serde_json::{Value, json};

const DAY: i64 = 86_400;

/// A site with a `buyer` who has 100,000 credits, and a provider `cell` whose units cost 2,500.
struct Market {
    site: Site,
    admin: Admin,
    buyer: Trader,
    cell: Trader,
}

impl Deref for Market {
    type Target = Site;
    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Market {
    fn new(database: Database) -> Self {
        Self::with(database, &[])
    }

    fn with(database: Database, variables: &[(&str, &str)]) -> Self {
        let site = Site::with(database, &[&TOKENS, variables].concat());
        let admin = Admin::new(&site.api);
        let buyer = admin.buyer(&site.person("buyer"), 100_000);
        let cell = admin.provider(&site.person("cell"), 2500);
        Self { site, admin, buyer, cell }
    }

    fn order(&self, quantity: i64) -> Order {
        self.buyer.order(&self.cell, json!({ "quantity": quantity }))
    }

    fn seconds(&self) -> i64 {
        self.app.market_now()
    }

    fn wait(&self, seconds: i64) {
        self.jump_to(self.now() + Span::seconds(seconds));
    }
}

/// Asserts that `value` has each field of `part`, at any depth.
#[track_caller]
fn has(value: &Value, part: Value) {
    fn fits(value: &Value, part: &Value) -> bool {
        match (value, part) {
            (_, Value::Object(fields)) => fields
                .iter()
                .all(|(name, part)| value.get(name).is_some_and(|field| fits(field, part))),
            (Value::Array(items), Value::Array(parts)) => {
                items.len() == parts.len()
                    && items.iter().zip(parts).all(|(item, part)| fits(item, part))
            }
            (Value::Number(number), Value::Number(part)) => number.as_f64() == part.as_f64(),
            _ => value == part,
        }
    }
    assert!(fits(value, &part), "wanted {part}\nin {value}");
}

/// One field of each item of a list.
fn each(list: &Value, name: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[name].clone()).collect()
}

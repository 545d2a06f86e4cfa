//! The market's answers. Each is sent with `ok` and `request_id` beside its own fields.

use hotpod_primitives::{Digest, Login, Slug};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::admin::{CreditRequest, DeclinedRequest, Trader};
use crate::credits::{Balance, Line};
use crate::directory::Card;
use crate::event::Event;
use crate::key::Key;
use crate::manifest::{Check, File, Level};
use crate::order::{Counts, Deal, Message, Order, Role};
use crate::provider::{Listing, Platform, Provider};
use crate::reputation::{NotListed, PublicReview};
use crate::review::Review;
use crate::scrutiny::UnitResult;
use crate::seed::Seed;
use crate::terms::Task;
use crate::unit::Unit;
use crate::{Id, Time};

macro_rules! answers {
    ($($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident: $kind:ty),* $(,)? })+) => {$(
        #[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
        $(#[$meta])*
        pub struct $name { $($(#[$field_meta])* pub $field: $kind),* }
    )+};
}

answers! {
    /// A refusal. Some codes add fields of their own.
    MarketRefused { ok: bool, error: String, message: String, request_id: String }

    SessionAnswer { account: Login, admin: bool, csrf_token: String }
    Keys { keys: Vec<Key> }
    KeyAnswer { api_key: Key }
    /// `key` is shown this once.
    NewKey { key: String, api_key: Key }

    Platforms { platforms: Vec<Platform> }
    Providers { providers: Vec<Card> }
    ProviderPage { provider: Card, reviews: Vec<PublicReview>, reviews_not_listed: NotListed }
    /// With its inactive listings too.
    OwnProvider { provider: Card }
    Listings { listings: Vec<Listing> }
    ListingAnswer { listing: Listing }
    Tasks { tasks: Vec<Task> }
    TaskAnswer { task: Task }

    Credits { balance: Balance }
    /// Newest first. `request` is the account's open wish for a grant, and `declined_request` its last, if that was declined.
    CreditLedger { balance: Balance, entries: Vec<Line>, has_more: bool, request: Option<CreditRequest>, declined_request: Option<DeclinedRequest> }
    CreditRequestAnswer { request: CreditRequest }
    /// Only what is past clawback is payable.
    Earnings { earnings_units: i64, payable_units: i64, entries: Vec<Line>, has_more: bool }

    Placed { created: bool, order: Order }
    Orders { orders: Vec<Order>, has_more: bool }
    OrderAnswer { order: Order }
    UnitAnswer { order: Order, unit: Unit }
    Delivered { order: Order, unit: Unit, checks: Vec<Check> }
    Preview { manifest_sha256: Digest, canonical: String, dropped_keys: Vec<String>, checks: Vec<Check>, status: Level }
    Issued { seeds: Vec<Seed>, note: String }
    SeedAnswer { seed: Seed }
    Seeds { seeds: Vec<Seed>, open: i64, delivered: i64, room: i64, now: Time }
    MessageAnswer { message: Message }
    ReviewAnswer { review: Review }

    ProviderName { provider_id: Id, slug: Slug, name: String }
    OrderPage { role: Role, provider: ProviderName, order: Order, counts: Counts, units: Vec<Unit>, results: Vec<UnitResult> }
    StoredManifest {
        unit_id: Id,
        seq: i64,
        manifest_sha256: Digest,
        /// The canonical text that was hashed.
        #[schemars(with = "serde_json::Value")]
        manifest: Box<RawValue>,
        files: Vec<File>,
    }
    UnitCheck { unit_id: Id, seq: i64, #[serde(flatten)] check: Check }
    /// What the reader may do now.
    #[derive(Copy, PartialEq, Eq)]
    Can {
        respond: bool, issue_seeds: bool, deliver: bool, decide: bool, extend: bool, cancel: bool,
        dispute: bool, message: bool, review: bool, reverse: bool, close_dispute: bool,
    }

    CronStatus { configured: bool }
    #[derive(Copy, Default)]
    Ticked { auto_accepted: usize, reviews_published: usize, orders_expired: usize, uploads_purged: usize, ran_at: Time }

    /// `created` is false for a retry.
    Moved { created: bool, balance: Balance, earnings_units: i64 }
    CreditRequests { requests: Vec<CreditRequest> }
    /// `related` is an operator's own mark.
    ManagedProvider { account: Login, related: bool, provider: Card }
    ManagedProviders { providers: Vec<ManagedProvider>, has_more: bool }
    ManagedAccount { account: Trader, links: Vec<Login>, balance: Balance, earnings_units: i64, payable_units: i64 }
    ManagedAccounts { accounts: Vec<ManagedAccount>, has_more: bool }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OrderView", description = "")]
pub struct View {
    pub role: Role,
    pub buyer: Login,
    pub provider: ProviderName,
    /// Whether the provider has a public page.
    #[serde(default)]
    pub provider_listed: bool,
    pub related_to_latent: bool,
    pub order: Order,
    pub counts: Counts,
    /// The hash of the chain's last event.
    pub head: Option<Digest>,
    pub units: Vec<Unit>,
    pub seeds: Vec<Seed>,
    pub manifests: Vec<StoredManifest>,
    pub checks: Vec<UnitCheck>,
    /// The checks on the files of the units in custody.
    pub results: Vec<UnitResult>,
    pub events: Vec<Event>,
    pub messages: Vec<Message>,
    pub reviews: Vec<Review>,
    pub can: Can,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ViewAnswer {
    pub view: View,
}

impl Ticked {
    pub fn total(self) -> usize {
        self.auto_accepted + self.reviews_published + self.orders_expired + self.uploads_purged
    }
}

impl ProviderName {
    pub fn of(provider: &Provider) -> Self {
        let profile = &provider.profile;
        Self {
            provider_id: provider.provider_id,
            slug: profile.slug.clone(),
            name: profile.name.0.clone(),
        }
    }
}

impl Can {
    pub fn new(deal: &Deal, role: Role, related: bool, now: Time) -> Self {
        let buys = role == Role::Buyer;
        let rules = role == Role::Admin;
        let provides = role == Role::Provider || (buys && deal.order.practice);
        let decides = deal.counts.undecided() > 0 && deal.may_decide(role, related).is_ok();
        Self {
            respond: provides && deal.may_respond(now).is_ok(),
            issue_seeds: provides && deal.may_record().is_ok(),
            deliver: provides && deal.may_deliver().is_ok(),
            decide: (buys || rules) && decides,
            extend: buys && decides && deal.counts.extended < deal.counts.undecided(),
            cancel: !rules && deal.may_cancel(role, now).is_ok(),
            dispute: !rules && deal.may_dispute(role, related, now).is_ok(),
            message: deal.may_message().is_ok(),
            review: !rules && deal.may_review(role, now).is_ok(),
            reverse: rules && deal.counts.accepted > 0,
            close_dispute: rules && deal.may_close_dispute().is_ok(),
        }
    }
}

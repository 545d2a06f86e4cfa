//! The market's routes, in one table from which its OpenAPI description is made too.

use actix_web::http::Method;
use hotpod_market::Refusal;
use hotpod_market::admin::*;
use hotpod_market::answers::*;
use hotpod_market::cell_key::{
    CellKeyAnswer, CellKeyBody, CellKeys, Challenge, ProfileBody, SecurityChallenge,
    SecurityKeyBody,
};
use hotpod_market::credits::MoveKind;
use hotpod_market::custody::{Received, Storage, UnitFiles, UploadAnswer, UploadBody};
use hotpod_market::document::Patch;
use hotpod_market::key::{KeyBody, Scope};
use hotpod_market::provider::{Offer, Profile};
use hotpod_market::receipt::{Anchors, C2pa, Leaves, ReceiptAnswer};
use hotpod_market::review::Opinion;
use hotpod_market::robot::{
    ApproveBody, CellAnswer, Cells, ConnectToken, HeartbeatBody, PairBody, PairStarted, Paired,
    PollBody, RevokeBody, Revoked, WaitingAnswer,
};
use hotpod_market::scrutiny::{Audited, Audits, Pauses, VerdictBody};
use hotpod_market::terms::Template;
use hotpod_market::turn::*;

use super::Gate::{self, Admin, Link, Public, Robot, Secret, Session};
use super::reads::{self, Page};
use super::{Call, Handler, anchors, files, gate};
use crate::answer::Answer;
use crate::openapi::{Bytes, Document, Nothing};
use crate::routes::{self, Route};

const READ: Gate = Gate::Scoped(Scope::Read);
const ORDER: Gate = Gate::Scoped(Scope::Order);
const KEYS: Gate = Gate::Scoped(Scope::Keys);
/// `READ` and `ORDER`, for the routes that robots use too.
const WATCH: Gate = Gate::Working(Scope::Read);
const WORK: Gate = Gate::Working(Scope::Order);

/// A row's paths. `BOTH` is served under each of the two roots.
fn paths(target: &str) -> Vec<String> {
    let target =
        target.replace("ADMIN", "SITE/admin").replace("UNIT", "orders/{order}/units/{seq}");
    let (root, rest) = target.split_once('/').unwrap_or_default();
    let roots: &[_] = match root {
        "V1" => &["v1"],
        "SITE" => &["market"],
        _ => &["v1", "market"],
    };
    roots.iter().map(|root| format!("/api/{root}/{rest}")).collect()
}

/// A row is the gate, the method, the path with its query's names, the body, the answer, what it
/// does, and its handler.
macro_rules! table {
    (|$call:ident| $($gate:ident $method:ident $path:literal ($body:ty) -> $answer:ty, $summary:literal, $handler:expr;)+) => {
        pub fn routes() -> Vec<Route> {
            let rows: Vec<(Gate, Method, &str, Handler)> =
                vec![$(($gate, Method::$method, $path, |$call| Box::pin(async move { $handler }))),+];
            let served = rows.into_iter().flat_map(|(gate, method, target, handler)| {
                let paths = paths(target.split('?').next().unwrap_or_default()).into_iter();
                paths.map(move |path| Route { method: method.clone(), path, handler: routes::Handler::Market(gate, handler) })
            });
            served.collect()
        }

        pub fn describe(document: &mut Document) {
            $(for path in paths($path) {
                document.add_market::<$body, $answer>($gate, &stringify!($method).to_lowercase(), &path, $summary);
            })+
        }
    };
}

table! { |c|
    Public GET "BOTH/providers?unit&platform&country&verified&sort&q&limit" (Nothing) -> Providers, "The directory",
        reads::providers(c).await;
    Public GET "SITE/providers/{slug}?after&limit" (Nothing) -> ProviderPage, "A provider and its reviews",
        reads::provider(c).await;
    Public GET "SITE/platforms" (Nothing) -> Platforms, "The robot platforms",
        c.ok(c.app.platforms().await?);

    READ GET "BOTH/credits" (Nothing) -> Credits, "The account's balance",
        c.ok(c.app.credits(c.who()?).await?);
    READ GET "SITE/credits/ledger?before" (Nothing) -> CreditLedger, "Its movements",
        c.ok(c.app.credit_ledger(c.who()?, c.query::<Page>()?.before).await?);
    ORDER POST "SITE/credits/requests" (CreditRequestBody) -> CreditRequestAnswer, "Ask for a grant",
        c.made(true, c.app.ask_for_credits(c.who()?, c.body().await?).await?);

    WATCH GET "BOTH/orders?role&before" (Nothing) -> Orders, "The account's orders",
        reads::orders(c).await;
    ORDER POST "BOTH/orders" (OrderBody) -> Placed, "Place an order",
        c.app.place_order(c.who()?, c.body().await?).await.and_then(|placed| c.made(placed.created, placed));
    WATCH GET "V1/orders/{order}?after&limit" (Nothing) -> OrderPage, "An order and its units",
        reads::order(c, false).await;
    READ GET "SITE/orders/{order}?after&limit" (Nothing) -> ViewAnswer, "An order's full view",
        reads::order(c, true).await;
    ORDER POST "BOTH/orders/{order}/respond" (RespondBody) -> OrderAnswer, "Accept or decline an order",
        c.ok(c.app.respond(c.who()?, c.order()?, c.sent().await?).await?);
    WATCH GET "BOTH/orders/{order}/seeds?after&limit" (Nothing) -> Seeds, "An order's seeds",
        reads::seeds(c).await;
    WORK POST "BOTH/orders/{order}/seeds" (SeedsBody) -> Issued, "Draw seeds",
        c.made(true, c.app.issue_seeds(c.who()?, c.order()?, c.sent().await?).await?);
    READ GET "SITE/orders/{order}/seeds/{seed}" (Nothing) -> SeedAnswer, "One seed",
        c.ok(SeedAnswer { seed: c.app.order_seed(c.who()?, c.order()?, c.id("seed", Refusal::SeedNotFound)?).await? });
    READ GET "SITE/orders/{order}/seeds/{seed}/card" (Nothing) -> Bytes, "A seed's card, as an SVG image",
        reads::card(c).await;
    WORK POST "BOTH/orders/{order}/manifest/preview" (DeliverBody) -> Preview, "Check a manifest, and get its hash",
        c.ok(c.app.preview_manifest(c.who()?, c.order()?, c.sent().await?).await?);
    WORK POST "BOTH/orders/{order}/deliver" (DeliverBody) -> Delivered, "Deliver a unit",
        c.ok(c.app.deliver_unit(c.who()?, c.order()?, c.sent().await?).await?);
    ORDER POST "BOTH/UNIT/decide" (DecideBody) -> UnitAnswer, "Accept or reject a unit",
        c.ok(c.app.decide_unit(c.who()?, c.order()?, c.seq()?, c.sent().await?).await?);
    ORDER POST "BOTH/UNIT/extend" (Nothing) -> UnitAnswer, "Extend a unit's deadline",
        c.ok(c.app.extend_unit(c.who()?, c.order()?, c.seq()?).await?);
    ORDER POST "SITE/orders/{order}/cancel" (Nothing) -> OrderAnswer, "Cancel an order",
        c.ok(c.app.cancel_order(c.who()?, c.order()?).await?);
    ORDER POST "SITE/orders/{order}/dispute" (ReasonBody) -> OrderAnswer, "Open a dispute",
        c.ok(c.app.dispute_order(c.who()?, c.order()?, c.sent().await?).await?);
    ORDER POST "SITE/orders/{order}/messages" (MessageBody) -> MessageAnswer, "Write to the other side",
        c.made(true, c.app.send_message(c.who()?, c.order()?, c.sent().await?).await?);
    ORDER POST "SITE/orders/{order}/reviews" (Opinion) -> ReviewAnswer, "Review the other side",
        c.made(true, c.app.review_order(c.who()?, c.order()?, c.sent().await?).await?);

    WATCH GET "BOTH/storage" (Nothing) -> Storage, "Whether custody is on, and its limits",
        c.ok(c.app.storage(c.who()?).await?);
    WORK POST "BOTH/uploads" (UploadBody) -> UploadAnswer, "Open an upload for one seed",
        c.app.open_upload(c.who()?, c.body().await?).await.and_then(|opened| c.made(opened.created, opened));
    WATCH GET "BOTH/uploads/{upload}" (Nothing) -> UploadAnswer, "An upload, with fresh slots",
        c.ok(c.app.upload(c.who()?, c.param("upload")).await?);
    WORK POST "BOTH/uploads/{upload}/complete" (Nothing) -> UploadAnswer, "Complete an upload",
        c.ok(c.app.complete_upload(c.who()?, c.param("upload")).await?);
    READ GET "BOTH/UNIT/files" (Nothing) -> UnitFiles, "Links to a custody unit's files",
        c.ok(c.app.unit_files(c.who()?, c.order()?, c.seq()?).await?);
    Link PUT "SITE/blobs/{token}" (Bytes) -> Received, "Send a file to its slot, or with Content-Range some parts of it",
        files::receive(c).await;
    Link GET "SITE/blobs/{token}" (Nothing) -> Bytes, "Fetch a file, or with Range some of it",
        files::send(c).await;

    KEYS GET "BOTH/cell-keys" (Nothing) -> CellKeys, "The provider's cell keys",
        c.ok(c.app.cell_keys(c.who()?).await?);
    KEYS POST "BOTH/cell-keys/challenge" (Nothing) -> Challenge, "A challenge for a new Ed25519 key",
        c.ok(c.app.cell_key_challenge(c.who()?).await?);
    KEYS POST "BOTH/cell-keys" (CellKeyBody) -> CellKeyAnswer, "Register an Ed25519 key",
        c.made(true, c.app.add_cell_key(c.who()?, c.body().await?).await?);
    KEYS POST "BOTH/cell-keys/{key}/revoke" (Nothing) -> CellKeyAnswer, "Revoke a cell key",
        c.ok(c.app.revoke_cell_key(c.who()?, c.param("key")).await?);
    Session POST "SITE/cell-keys/{key}/activate" (Nothing) -> CellKeyAnswer, "Activate a pending key",
        c.ok(c.app.activate_cell_key(c.who()?, c.param("key")).await?);
    Session POST "SITE/cell-keys/{key}/profile" (ProfileBody) -> CellKeyAnswer, "Set a key's cell profile",
        c.ok(c.app.set_cell_profile(c.who()?, c.param("key"), c.sent().await?).await?);
    Session POST "SITE/security-keys/challenge" (Nothing) -> SecurityChallenge, "A challenge for a new security key",
        c.ok(c.app.security_key_challenge(c.who()?).await?);
    Session POST "SITE/security-keys/register" (SecurityKeyBody) -> CellKeyAnswer, "Register a security key",
        c.made(true, c.app.add_security_key(c.who()?, c.body().await?).await?);

    Secret POST "V1/cells/pair" (PairBody) -> PairStarted, "Ask to pair a robot; send Latent-Cell-Proof",
        reads::pair(c).await;
    Secret POST "V1/cells/pair/poll" (PollBody) -> Paired, "Collect its credential; send Latent-Cell-Proof",
        c.ok(c.app.poll_pairing(gate::proof(c).await?).await?);
    Robot GET "V1/cells/me" (Nothing) -> CellAnswer, "The robot that calls",
        c.ok(c.app.own_cell(c.who()?).await?);
    Robot POST "V1/cells/heartbeat" (HeartbeatBody) -> CellAnswer, "Say that it is there",
        c.ok(c.app.heartbeat(c.who()?, c.body().await?).await?);
    Session GET "SITE/cells" (Nothing) -> Cells, "The provider's robots, and those that wait",
        c.ok(c.app.cells(c.who()?).await?);
    Session POST "SITE/cells" (Nothing) -> ConnectToken, "Make a connect token",
        c.made(true, c.app.connect_token(c.who()?).await?);
    Session POST "SITE/cells/{cell}/approve" (ApproveBody) -> WaitingAnswer, "Approve a waiting robot, by its id or code",
        c.ok(c.app.answer_robot(c.who()?, c.param("cell"), Some(c.sent().await?)).await?);
    Session POST "SITE/cells/{cell}/deny" (Nothing) -> WaitingAnswer, "Deny one",
        c.ok(c.app.answer_robot(c.who()?, c.param("cell"), None).await?);
    Session POST "SITE/cells/{cell}/revoke" (RevokeBody) -> Revoked, "Revoke a robot",
        c.ok(c.app.revoke_robot(c.who()?, c.id("cell", Refusal::CellNotFound)?, c.sent().await?).await?);

    READ GET "BOTH/orders/{order}/receipt" (Nothing) -> ReceiptAnswer, "An order's receipt",
        c.ok(ReceiptAnswer { receipt: c.app.order_receipt(c.who()?, c.order()?).await? });
    READ GET "BOTH/UNIT/c2pa" (Nothing) -> C2pa, "A unit's C2PA manifest definition",
        c.ok(c.app.unit_c2pa(c.who()?, c.order()?, c.seq()?).await?);
    Public GET "SITE/anchors?before" (Nothing) -> Anchors, "The anchors",
        anchors::list(c).await;
    Public GET "SITE/anchors/{anchor}/leaves" (Nothing) -> Leaves, "An anchor's leaf hashes",
        anchors::leaves(c).await;
    Public GET "SITE/anchors/{anchor}/tokens/{n}" (Nothing) -> Bytes, "An anchor's timestamp token, in DER",
        anchors::token(c).await;
    Session GET "SITE/audits" (Nothing) -> Audits, "An auditor's queue",
        c.ok(c.app.audits(c.who()?).await?);
    Session POST "SITE/audits/{order}/{seq}" (VerdictBody) -> Audited, "Give a verdict on a unit",
        c.made(true, c.app.audit_unit(c.who()?, c.order()?, c.seq()?, c.sent().await?).await?);
    Admin GET "ADMIN/pauses" (Nothing) -> Pauses, "The units whose auto-accept is paused",
        c.ok(c.app.pauses(c.who()?).await?);
    Admin POST "ADMIN/UNIT/clear-pause" (ReasonBody) -> UnitAnswer, "Clear a unit's pause",
        c.ok(c.app.clear_pause(c.who()?, c.order()?, c.seq()?, c.sent().await?).await?);

    READ GET "SITE/tasks" (Nothing) -> Tasks, "The account's tasks",
        c.ok(c.app.tasks(c.who()?).await?);
    ORDER POST "SITE/tasks" (Template) -> TaskAnswer, "Make a task",
        c.made(true, c.app.add_task(c.who()?, c.body().await?).await?);
    READ GET "SITE/tasks/{task}" (Nothing) -> TaskAnswer, "A task",
        c.ok(c.app.task(c.who()?, c.id("task", Refusal::TaskNotFound)?).await?);
    ORDER PATCH "SITE/tasks/{task}" (Patch) -> TaskAnswer, "Change a task",
        c.ok(c.app.edit_task(c.who()?, c.id("task", Refusal::TaskNotFound)?, c.sent().await?).await?);
    ORDER DELETE "SITE/tasks/{task}" (Nothing) -> TaskAnswer, "Remove a task",
        c.ok(c.app.remove_task(c.who()?, c.id("task", Refusal::TaskNotFound)?).await?);

    READ GET "SITE/provider" (Nothing) -> OwnProvider, "The account's provider profile",
        c.ok(c.app.own_provider(c.who()?).await?);
    ORDER POST "SITE/provider" (Profile) -> OwnProvider, "Make it",
        c.made(true, c.app.add_provider(c.who()?, c.body().await?).await?);
    ORDER PATCH "SITE/provider" (Patch) -> OwnProvider, "Change it",
        c.ok(c.app.edit_provider(c.who()?, c.sent().await?).await?);
    READ GET "SITE/provider/listings" (Nothing) -> Listings, "Its listings",
        c.ok(c.app.own_listings(c.who()?).await?);
    ORDER POST "SITE/provider/listings" (Offer) -> ListingAnswer, "Add a listing",
        c.made(true, c.app.add_listing(c.who()?, c.sent().await?).await?);
    READ GET "SITE/provider/listings/{listing}" (Nothing) -> ListingAnswer, "A listing",
        c.ok(c.app.own_listing(c.who()?, c.id("listing", Refusal::ListingNotFound)?).await?);
    ORDER PATCH "SITE/provider/listings/{listing}" (Patch) -> ListingAnswer, "Change or deactivate a listing",
        c.ok(c.app.edit_listing(c.who()?, c.id("listing", Refusal::ListingNotFound)?, c.sent().await?).await?);
    ORDER DELETE "SITE/provider/listings/{listing}" (Nothing) -> ListingAnswer, "Remove a listing",
        c.ok(c.app.remove_listing(c.who()?, c.id("listing", Refusal::ListingNotFound)?).await?);
    READ GET "SITE/provider/earnings?before" (Nothing) -> Earnings, "Its earnings",
        c.ok(c.app.earnings(c.who()?, c.query::<Page>()?.before).await?);

    Session GET "SITE/session" (Nothing) -> SessionAnswer, "The session's account and CSRF token",
        reads::session(c);
    Session GET "SITE/keys" (Nothing) -> Keys, "The account's keys",
        c.ok(c.app.market_keys(c.who()?).await?);
    Session POST "SITE/keys" (KeyBody) -> NewKey, "Make a key",
        c.made(true, c.app.add_market_key(c.who()?, c.body().await?).await?);
    Session POST "SITE/keys/{key}/revoke" (Nothing) -> KeyAnswer, "Revoke a key",
        c.ok(c.app.revoke_market_key(c.who()?, c.id("key", Refusal::KeyNotFound)?).await?);

    Secret GET "SITE/cron/tick" (Nothing) -> CronStatus, "Whether the tick has a token",
        c.ok(CronStatus { configured: c.app.settings.market.cron_token.is_some() });
    Secret POST "SITE/cron/tick" (Nothing) -> Ticked, "Run the market's tick; send X-Cron-Token",
        reads::tick(c).await;

    Admin GET "ADMIN/orders" (Nothing) -> Orders, "The orders in dispute",
        c.ok(c.app.disputed_orders(c.who()?).await?);
    Admin POST "ADMIN/UNIT/reverse" (ReasonBody) -> UnitAnswer, "Reverse an accepted unit",
        c.ok(c.app.reverse_unit(c.who()?, c.order()?, c.seq()?, c.sent().await?).await?);
    Admin POST "ADMIN/UNIT/decide" (DecideBody) -> UnitAnswer, "Decide a unit of a disputed order",
        c.ok(c.app.rule_on_unit(c.who()?, c.order()?, c.seq()?, c.sent().await?).await?);
    Admin POST "ADMIN/orders/{order}/close-dispute" (CloseBody) -> OrderAnswer, "Close a dispute",
        c.ok(c.app.close_dispute(c.who()?, c.order()?, c.sent().await?).await?);
    Admin POST "ADMIN/orders/{order}/messages" (MessageBody) -> MessageAnswer, "Write to both sides",
        c.made(true, c.app.write_to_parties(c.who()?, c.order()?, c.sent().await?).await?);
    Admin GET "ADMIN/credits/requests" (Nothing) -> CreditRequests, "The requests for a grant",
        c.ok(c.app.credit_requests(c.who()?).await?);
    Admin POST "ADMIN/credits/requests/{account}/decline" (DeclineBody) -> CreditRequests, "Decline one",
        c.ok(c.app.decline_credit_request(c.who()?, c.account()?, c.body().await?).await?);
    Admin POST "ADMIN/credits/grants" (CreditsBody) -> Moved, "Grant credits",
        moved(c, MoveKind::Grant).await;
    Admin POST "ADMIN/credits/revocations" (CreditsBody) -> Moved, "Take available credits back",
        moved(c, MoveKind::Revocation).await;
    Admin POST "ADMIN/payouts" (CreditsBody) -> Moved, "Record earnings that were paid outside the site",
        moved(c, MoveKind::Payout).await;
    Admin POST "ADMIN/platforms" (PlatformBody) -> Platforms, "Add a platform",
        c.made(true, c.app.add_platform(c.who()?, c.body().await?).await?);
    Admin GET "ADMIN/providers?listed&after" (Nothing) -> ManagedProviders, "Every provider, by slug",
        c.ok(c.app.managed_providers(c.who()?, c.query::<Page>()?.listed, c.query::<Page>()?.after()).await?);
    Admin POST "ADMIN/providers/{provider}" (ProviderFlags) -> ManagedProvider, "List, verify or relate a provider",
        c.ok(c.app.flag_provider(c.who()?, c.param("provider"), c.sent().await?).await?);
    Admin GET "ADMIN/accounts?after" (Nothing) -> ManagedAccounts, "The accounts that use the market",
        c.ok(c.app.managed_accounts(c.who()?, c.query::<Page>()?.after().into()).await?);
    Admin POST "ADMIN/accounts/{account}" (AccountFlags) -> ManagedAccount, "Freeze an account, or give it a role",
        c.ok(c.app.flag_account(c.who()?, c.account()?, c.sent().await?).await?);
    Admin POST "ADMIN/account-links" (LinkBody) -> ManagedAccount, "Link two accounts, or unlink them",
        c.ok(c.app.link_accounts(c.who()?, c.body().await?).await?);
}

async fn moved(call: &Call<'_>, kind: MoveKind) -> Answer {
    let moved = call.app.move_credits(call.who()?, kind, call.body().await?).await?;
    call.made(moved.created, moved)
}

//! The market's routes.

use actix_web::http::Method;
use hotpod_market::Refusal;
use hotpod_market::admin::CreditsBody;
use hotpod_market::answers::{CronStatus, Moved, SeedAnswer};
use hotpod_market::credits::MoveKind;
use hotpod_market::key::Scope;
use hotpod_market::receipt::ReceiptAnswer;
use hotpod_market::robot::{PairBody, PollBody};
use hotpod_serving::routes::Content;

use super::Permission::{self, Admin, Link, Public, Robot, Secret, Session};
use super::reads::{self, Page};
use super::route::{act, download, get, post};
use super::{Answer, Call, anchors, files, permission};
use crate::route::Route;

const READ: Permission = Permission::Scoped(Scope::Read);
const ORDER: Permission = Permission::Scoped(Scope::Order);
const KEYS: Permission = Permission::Scoped(Scope::Keys);
/// `READ` and `ORDER`, for the routes that robots use too.
const WATCH: Permission = Permission::Working(Scope::Read);
const WORK: Permission = Permission::Working(Scope::Order);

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

pub fn routes() -> Vec<Route> {
    let at_each_root =
        |row: Route| paths(&row.path).into_iter().map(move |path| Route { path, ..row.clone() });
    rows().into_iter().flat_map(at_each_root).collect()
}

#[rustfmt::skip]
fn rows() -> Vec<Route> {
    vec![
        get(Public, "BOTH/providers?unit&platform&country&verified&sort&q&limit", "The directory",
            reads::providers),
        get(Public, "SITE/providers/{slug}?after&limit", "A provider and its reviews",
            reads::provider),
        get(Public, "SITE/platforms", "The robot platforms",
            async |c| c.ok(c.app.platforms().await?)),

        get(READ, "BOTH/credits", "The account's balance",
            async |c| c.ok(c.app.credits(c.who()?).await?)),
        get(READ, "SITE/credits/ledger?before", "Its movements",
            async |c| c.ok(c.app.credit_ledger(c.who()?, c.query::<Page>()?.before).await?)),
        post(ORDER, "SITE/credits/requests", "Ask for a grant",
            async |c, body| c.made(true, c.app.ask_for_credits(c.who()?, body?).await?)),

        get(WATCH, "BOTH/orders?role&before", "The account's orders",
            reads::orders),
        post(ORDER, "BOTH/orders", "Place an order",
            async |c, body| c.app.place_order(c.who()?, body?).await.and_then(|placed| c.made(placed.created, placed))),
        get(WATCH, "V1/orders/{order}?after&limit", "An order and its units",
            reads::order),
        get(READ, "SITE/orders/{order}?after&limit", "An order's full view",
            reads::order_view),
        post(ORDER, "BOTH/orders/{order}/respond", "Accept or decline an order",
            async |c, body| c.ok(c.app.respond(c.who()?, c.order()?, body).await?)),
        get(WATCH, "BOTH/orders/{order}/seeds?after&limit", "An order's seeds",
            reads::seeds),
        post(WORK, "BOTH/orders/{order}/seeds", "Draw seeds",
            async |c, body| c.made(true, c.app.issue_seeds(c.who()?, c.order()?, body).await?)),
        get(READ, "SITE/orders/{order}/seeds/{seed}", "One seed",
            async |c| c.ok(SeedAnswer { seed: c.app.order_seed(c.who()?, c.order()?, c.id("seed", Refusal::SeedNotFound)?).await? })),
        download(READ, "SITE/orders/{order}/seeds/{seed}/card", "A seed's card, as an SVG image",
            reads::card),
        post(WORK, "BOTH/orders/{order}/manifest/preview", "Check a manifest, and get its hash",
            async |c, body| c.ok(c.app.preview_manifest(c.who()?, c.order()?, body).await?)),
        post(WORK, "BOTH/orders/{order}/deliver", "Deliver a unit",
            async |c, body| c.ok(c.app.deliver_unit(c.who()?, c.order()?, body).await?)),
        post(ORDER, "BOTH/UNIT/decide", "Accept or reject a unit",
            async |c, body| c.ok(c.app.decide_unit(c.who()?, c.order()?, c.seq()?, body).await?)),
        act(ORDER, "BOTH/UNIT/extend", "Extend a unit's deadline",
            async |c| c.ok(c.app.extend_unit(c.who()?, c.order()?, c.seq()?).await?)),
        act(ORDER, "SITE/orders/{order}/cancel", "Cancel an order",
            async |c| c.ok(c.app.cancel_order(c.who()?, c.order()?).await?)),
        post(ORDER, "SITE/orders/{order}/dispute", "Open a dispute",
            async |c, body| c.ok(c.app.dispute_order(c.who()?, c.order()?, body).await?)),
        post(ORDER, "SITE/orders/{order}/messages", "Write to the other side",
            async |c, body| c.made(true, c.app.send_message(c.who()?, c.order()?, body).await?)),
        post(ORDER, "SITE/orders/{order}/reviews", "Review the other side",
            async |c, body| c.made(true, c.app.review_order(c.who()?, c.order()?, body).await?)),

        get(WATCH, "BOTH/storage", "Whether custody is on, and its limits",
            async |c| c.ok(c.app.storage(c.who()?).await?)),
        post(WORK, "BOTH/uploads", "Open an upload for one seed",
            async |c, body| c.app.open_upload(c.who()?, body?).await.and_then(|opened| c.made(opened.created, opened))),
        get(WATCH, "BOTH/uploads/{upload}", "An upload, with fresh slots",
            async |c| c.ok(c.app.upload(c.who()?, c.param("upload")).await?)),
        act(WORK, "BOTH/uploads/{upload}/complete", "Complete an upload",
            async |c| c.ok(c.app.complete_upload(c.who()?, c.param("upload")).await?)),
        get(READ, "BOTH/UNIT/files", "Links to a custody unit's files",
            async |c| c.ok(c.app.unit_files(c.who()?, c.order()?, c.seq()?).await?)),
        act(Link, "SITE/blobs/{token}", "Send a file to its slot, or with Content-Range some parts of it",
            files::receive).with_method(Method::PUT).taking(Content::Bytes),
        download(Link, "SITE/blobs/{token}", "Fetch a file, or with Range some of it",
            files::send),

        get(KEYS, "BOTH/cell-keys", "The provider's cell keys",
            async |c| c.ok(c.app.cell_keys(c.who()?).await?)),
        act(KEYS, "BOTH/cell-keys/challenge", "A challenge for a new Ed25519 key",
            async |c| c.ok(c.app.cell_key_challenge(c.who()?).await?)),
        post(KEYS, "BOTH/cell-keys", "Register an Ed25519 key",
            async |c, body| c.made(true, c.app.add_cell_key(c.who()?, body?).await?)),
        act(KEYS, "BOTH/cell-keys/{key}/revoke", "Revoke a cell key",
            async |c| c.ok(c.app.revoke_cell_key(c.who()?, c.param("key")).await?)),
        act(Session, "SITE/cell-keys/{key}/activate", "Activate a pending key",
            async |c| c.ok(c.app.activate_cell_key(c.who()?, c.param("key")).await?)),
        post(Session, "SITE/cell-keys/{key}/profile", "Set a key's cell profile",
            async |c, body| c.ok(c.app.set_cell_profile(c.who()?, c.param("key"), body).await?)),
        act(Session, "SITE/security-keys/challenge", "A challenge for a new security key",
            async |c| c.ok(c.app.security_key_challenge(c.who()?).await?)),
        post(Session, "SITE/security-keys/register", "Register a security key",
            async |c, body| c.made(true, c.app.add_security_key(c.who()?, body?).await?)),

        act(Secret, "V1/cells/pair", "Ask to pair a robot; send Latent-Cell-Proof",
            reads::pair).taking(Content::json::<PairBody>()),
        act(Secret, "V1/cells/pair/poll", "Collect its credential; send Latent-Cell-Proof",
            async |c| c.ok(c.app.poll_pairing(permission::proof(c).await?).await?)).taking(Content::json::<PollBody>()),
        get(Robot, "V1/cells/me", "The robot that calls",
            async |c| c.ok(c.app.own_cell(c.who()?).await?)),
        post(Robot, "V1/cells/heartbeat", "Say that it is there",
            async |c, body| c.ok(c.app.heartbeat(c.who()?, body?).await?)),
        get(Session, "SITE/cells", "The provider's robots, and those that wait",
            async |c| c.ok(c.app.cells(c.who()?).await?)),
        act(Session, "SITE/cells", "Make a connect token",
            async |c| c.made(true, c.app.connect_token(c.who()?).await?)),
        post(Session, "SITE/cells/{cell}/approve", "Approve a waiting robot, by its id or code",
            async |c, body| c.ok(c.app.answer_robot(c.who()?, c.param("cell"), Some(body)).await?)),
        act(Session, "SITE/cells/{cell}/deny", "Deny one",
            async |c| c.ok(c.app.answer_robot(c.who()?, c.param("cell"), None).await?)),
        post(Session, "SITE/cells/{cell}/revoke", "Revoke a robot",
            async |c, body| c.ok(c.app.revoke_robot(c.who()?, c.id("cell", Refusal::CellNotFound)?, body).await?)),

        get(READ, "BOTH/orders/{order}/receipt", "An order's receipt",
            async |c| c.ok(ReceiptAnswer { receipt: c.app.order_receipt(c.who()?, c.order()?).await? })),
        get(READ, "BOTH/UNIT/c2pa", "A unit's C2PA manifest definition",
            async |c| c.ok(c.app.unit_c2pa(c.who()?, c.order()?, c.seq()?).await?)),
        get(Public, "SITE/anchors?before", "The anchors",
            anchors::list),
        get(Public, "SITE/anchors/{anchor}/leaves", "An anchor's leaf hashes",
            anchors::leaves),
        download(Public, "SITE/anchors/{anchor}/tokens/{n}", "An anchor's timestamp token, in DER",
            anchors::token),
        get(Session, "SITE/audits", "An auditor's queue",
            async |c| c.ok(c.app.audits(c.who()?).await?)),
        post(Session, "SITE/audits/{order}/{seq}", "Give a verdict on a unit",
            async |c, body| c.made(true, c.app.audit_unit(c.who()?, c.order()?, c.seq()?, body).await?)),
        get(Admin, "ADMIN/pauses", "The units whose auto-accept is paused",
            async |c| c.ok(c.app.pauses(c.who()?).await?)),
        post(Admin, "ADMIN/UNIT/clear-pause", "Clear a unit's pause",
            async |c, body| c.ok(c.app.clear_pause(c.who()?, c.order()?, c.seq()?, body).await?)),

        get(READ, "SITE/tasks", "The account's tasks",
            async |c| c.ok(c.app.tasks(c.who()?).await?)),
        post(ORDER, "SITE/tasks", "Make a task",
            async |c, body| c.made(true, c.app.add_task(c.who()?, body?).await?)),
        get(READ, "SITE/tasks/{task}", "A task",
            async |c| c.ok(c.app.task(c.who()?, c.id("task", Refusal::TaskNotFound)?).await?)),
        post(ORDER, "SITE/tasks/{task}", "Change a task",
            async |c, body| c.ok(c.app.edit_task(c.who()?, c.id("task", Refusal::TaskNotFound)?, body).await?)).with_method(Method::PATCH),
        act(ORDER, "SITE/tasks/{task}", "Remove a task",
            async |c| c.ok(c.app.remove_task(c.who()?, c.id("task", Refusal::TaskNotFound)?).await?)).with_method(Method::DELETE),

        get(READ, "SITE/provider", "The account's provider profile",
            async |c| c.ok(c.app.own_provider(c.who()?).await?)),
        post(ORDER, "SITE/provider", "Make it",
            async |c, body| c.made(true, c.app.add_provider(c.who()?, body?).await?)),
        post(ORDER, "SITE/provider", "Change it",
            async |c, body| c.ok(c.app.edit_provider(c.who()?, body).await?)).with_method(Method::PATCH),
        get(READ, "SITE/provider/listings", "Its listings",
            async |c| c.ok(c.app.own_listings(c.who()?).await?)),
        post(ORDER, "SITE/provider/listings", "Add a listing",
            async |c, body| c.made(true, c.app.add_listing(c.who()?, body).await?)),
        get(READ, "SITE/provider/listings/{listing}", "A listing",
            async |c| c.ok(c.app.own_listing(c.who()?, c.id("listing", Refusal::ListingNotFound)?).await?)),
        post(ORDER, "SITE/provider/listings/{listing}", "Change or deactivate a listing",
            async |c, body| c.ok(c.app.edit_listing(c.who()?, c.id("listing", Refusal::ListingNotFound)?, body).await?)).with_method(Method::PATCH),
        act(ORDER, "SITE/provider/listings/{listing}", "Remove a listing",
            async |c| c.ok(c.app.remove_listing(c.who()?, c.id("listing", Refusal::ListingNotFound)?).await?)).with_method(Method::DELETE),
        get(READ, "SITE/provider/earnings?before", "Its earnings",
            async |c| c.ok(c.app.earnings(c.who()?, c.query::<Page>()?.before).await?)),

        get(Session, "SITE/session", "The session's account and CSRF token",
            async |c| reads::session(c)),
        get(Session, "SITE/keys", "The account's keys",
            async |c| c.ok(c.app.market_keys(c.who()?).await?)),
        post(Session, "SITE/keys", "Make a key",
            async |c, body| c.made(true, c.app.add_market_key(c.who()?, body?).await?)),
        act(Session, "SITE/keys/{key}/revoke", "Revoke a key",
            async |c| c.ok(c.app.revoke_market_key(c.who()?, c.id("key", Refusal::KeyNotFound)?).await?)),

        get(Secret, "SITE/cron/tick", "Whether the tick has a token",
            async |c| c.ok(CronStatus { configured: c.app.settings.market.cron_token.is_some() })),
        act(Secret, "SITE/cron/tick", "Run the market's tick; send X-Cron-Token",
            reads::tick),

        get(Admin, "ADMIN/orders", "The orders in dispute",
            async |c| c.ok(c.app.disputed_orders(c.who()?).await?)),
        post(Admin, "ADMIN/UNIT/reverse", "Reverse an accepted unit",
            async |c, body| c.ok(c.app.reverse_unit(c.who()?, c.order()?, c.seq()?, body).await?)),
        post(Admin, "ADMIN/UNIT/decide", "Decide a unit of a disputed order",
            async |c, body| c.ok(c.app.rule_on_unit(c.who()?, c.order()?, c.seq()?, body).await?)),
        post(Admin, "ADMIN/orders/{order}/close-dispute", "Close a dispute",
            async |c, body| c.ok(c.app.close_dispute(c.who()?, c.order()?, body).await?)),
        post(Admin, "ADMIN/orders/{order}/messages", "Write to both sides",
            async |c, body| c.made(true, c.app.write_to_parties(c.who()?, c.order()?, body).await?)),
        get(Admin, "ADMIN/credits/requests", "The requests for a grant",
            async |c| c.ok(c.app.credit_requests(c.who()?).await?)),
        post(Admin, "ADMIN/credits/requests/{account}/decline", "Decline one",
            async |c, body| c.ok(c.app.decline_credit_request(c.who()?, c.account()?, body?).await?)),
        post(Admin, "ADMIN/credits/grants", "Grant credits",
            async |c, body| moved(c, body?, MoveKind::Grant).await),
        post(Admin, "ADMIN/credits/revocations", "Take available credits back",
            async |c, body| moved(c, body?, MoveKind::Revocation).await),
        post(Admin, "ADMIN/payouts", "Record earnings that were paid outside the site",
            async |c, body| moved(c, body?, MoveKind::Payout).await),
        post(Admin, "ADMIN/platforms", "Add a platform",
            async |c, body| c.made(true, c.app.add_platform(c.who()?, body?).await?)),
        get(Admin, "ADMIN/providers?listed&after", "Every provider, by slug",
            async |c| c.ok(c.app.managed_providers(c.who()?, c.query::<Page>()?.listed, c.query::<Page>()?.after()).await?)),
        post(Admin, "ADMIN/providers/{provider}", "List, verify or relate a provider",
            async |c, body| c.ok(c.app.flag_provider(c.who()?, c.param("provider"), body).await?)),
        get(Admin, "ADMIN/accounts?after", "The accounts that use the market",
            async |c| c.ok(c.app.managed_accounts(c.who()?, c.query::<Page>()?.after().into()).await?)),
        post(Admin, "ADMIN/accounts/{account}", "Freeze an account, or give it a role",
            async |c, body| c.ok(c.app.flag_account(c.who()?, c.account()?, body).await?)),
        post(Admin, "ADMIN/account-links", "Link two accounts, or unlink them",
            async |c, body| c.ok(c.app.link_accounts(c.who()?, body?).await?)),
    ]
}

async fn moved(call: &Call<'_>, body: CreditsBody, kind: MoveKind) -> Answer<Moved> {
    let moved = call.app.move_credits(call.who()?, kind, body).await?;
    call.made(moved.created, moved)
}

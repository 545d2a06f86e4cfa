//! The console's robots, and `/pair`, where a robot's code is entered.

use hotpod_market::robot::{Cell, CellStatus, Cells, Waiting};
use hotpod_primitives::Digest;

use super::console::console;
use super::form::about;
use super::many;
use super::prelude::*;
use crate::visit::is_mendable;

const PATH: &str = "/market/provider/robots";

fn cameras(names: &[String]) -> String {
    if names.is_empty() { "None listed".into() } else { names.join(", ") }
}

fn waiting(visit: &Visit, robot: &Waiting) -> Markup {
    let form = Form::new(visit, "answer", &robot.user_code);
    html! { section.card {
        h2 { (robot.hostname) " asks to connect" }
        p { "It will deliver as you. Approve it only if your own robot shows this fingerprint." }
        dl {
            dt { "Fingerprint" } dd { code { (robot.fingerprint) } }
            dt { "Cameras" } dd { (cameras(&robot.cameras)) }
            dt { "Asked from" } dd { (robot.address) }
        }
        (form.around(html! {
            div.fields { (form.text(field("robot_id", "Robot id"), &robot.robot_id)) (form.text(field("station_id", "Station id"), &robot.station_id)) }
            div.row { button.primary name="approve" value="on" { "Approve" } button.danger formnovalidate { "Deny" } }
        }))
    } }
}

fn robot(visit: &Visit, cell: &Cell) -> Markup {
    let tone = match cell.status {
        CellStatus::Active => "good",
        CellStatus::Revoked => "plain",
        CellStatus::Compromised => "bad",
    };
    let is_active = cell.status == CellStatus::Active;
    html! { div.item {
        h3 { (cell.robot_id) " " (badge(tone, words(cell.status))) }
        dl {
            dt { "Host" } dd { (cell.hostname) @if let Some(version) = &cell.version { ", version " (version) } }
            dt { "Station" } dd { (cell.station_id) }
            dt { "Cameras" } dd { (cameras(&cell.cameras)) }
            dt { "Fingerprint" } dd { code { (cell.fingerprint) } }
            dt { "Connected" } dd { (when(cell.connected_at)) }
            dt { "Last seen" } dd { (when(cell.last_seen_at)) @if let Some(activity) = cell.activity.as_ref().filter(|_| is_active) { ": " (activity) } }
        }
        @if cell.status != CellStatus::Compromised {
            (Form::new(visit, "revoke", cell.cell_id).folded(if is_active { "Revoke it" } else { "Report it as compromised" }, html! {
                p { "This is final. Its open seeds end, so a take that it has not delivered must be recorded again." }
                p { "If someone else may have its key, say so: buyers then see a warning on each unit that it delivered, and no deadline accepts one." }
                div.row { @if is_active { button { "Revoke" } } button.danger name="compromised" value="on" { "Revoke as compromised" } }
            }))
        }
    } }
}

async fn page(visit: &Visit<'_>, all: &Cells) -> Result<Shown> {
    console(visit, async |_| Ok(html! { div.split {
        div {
            @for one in &all.waiting { (waiting(visit, one)) }
            section.card {
                h2 { "Robots" }
                @if all.cells.is_empty() { (empty("No robot is connected.")) }
                @for one in &all.cells { (robot(visit, one)) }
            }
        }
        div { section.card {
            h2 { "Add a robot" }
            p { a href=(visit.url("/robot")) { "Install launchpad on it" } ". Then run the line that this gives you there, and approve it here." }
            (Form::new(visit, "connect", "").around(html! { button.primary { "Connect a robot" } }))
            p.soft { "If it shows a code, " a href=(visit.url("/pair")) { "enter that" } "." }
        } }
    } })).await
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let all = visit.app.cells(&who(visit)?).await?;
    // A heartbeat must not take the line off the page.
    let states = all.cells.iter().map(|cell| cell.status.to_string());
    let Digest([a, b, c, d, ..]) =
        Digest::of_parts(states.chain(all.waiting.iter().map(|one| one.user_code.clone())));
    let Shown(title, content) = page(visit, &all).await?;
    visit.live_page(&title, u32::from_le_bytes([a, b, c, d]).into(), content)
}

async fn answer(visit: &Visit<'_>) -> Result<Flash> {
    let approval = (!visit.text("approve").is_empty())
        .then(|| Sent::new(visit).texts(&["robot_id", "station_id"]).read());
    let says = if approval.is_some() {
        "the robot is approved, and connects in a few seconds"
    } else {
        "the robot is denied"
    };
    visit
        .app
        .answer_robot(&who(visit)?, visit.text("about"), approval)
        .await
        .map(|_| Flash::says(says))
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let app = visit.app;
    let who = who(visit)?;
    let done = async {
        match visit.text("act") {
            "connect" => Ok(Flash::secret(
                "run this on the robot within an hour",
                Some(app.connect_token(&who).await?.line),
            )),
            "answer" => answer(visit).await,
            "revoke" => {
                let id = about(visit, Refusal::CellNotFound)?;
                let body = Sent::new(visit).checks(&["compromised"]).read();
                Ok(Flash::says(match app.revoke_robot(&who, id, body).await?.units_stopped {
                    0 => "the robot is revoked".into(),
                    units => format!(
                        "the robot is revoked, and auto-accept is stopped on {}",
                        many(hotpod_market::count(units), "unit")
                    ),
                }))
            }
            _ => Err(unknown_act()),
        }
    };
    settle(visit, done.await, async { page(visit, &app.cells(&who).await?).await }).await
}

const PAIR: &str = "Pair a robot";

/// The code is posted, and never in the address, so that no link leads straight to an approval.
fn pair_page(visit: &Visit, robot: Option<&Waiting>) -> Markup {
    html! { div.narrow {
        (heading(PAIR, "Go on only if the robot is yours, and you started its pairing."))
        @if let Some(robot) = robot { (waiting(visit, robot)) } @else { div.card { (visit.form("/pair", html! {
            (field("about", "Code").hint("As the robot shows it: XXXX-XXXX").text(""))
            button.primary { "Find the robot" }
        })) } }
    } }
}

pub async fn pair(visit: &Visit<'_>) -> Answer {
    visit.page(PAIR, pair_page(visit, None))
}

pub async fn answer_by_code(visit: &Visit<'_>) -> Answer {
    let robot = match visit.app.waiting_robot(&who(visit)?, visit.text("about")).await {
        Err(failure) if is_mendable(&failure) => {
            return visit.again(PAIR, failure, pair_page(visit, None));
        }
        found => found?.robot,
    };
    if visit.text("act").is_empty() {
        return visit.page(PAIR, pair_page(visit, Some(&robot)));
    }
    match answer(visit).await {
        Err(failure) if is_mendable(&failure) => {
            visit.again(PAIR, failure, pair_page(visit, Some(&robot)))
        }
        done => visit.back(PATH, done),
    }
}

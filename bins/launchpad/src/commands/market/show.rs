//! `launchpad market show`, and the wording that the market's commands share.

use hotpod_market::answers::{View, ViewAnswer};
use hotpod_market::credits::spelled;
use hotpod_market::manifest::Check;
use hotpod_market::order::{Order, Status};
use hotpod_market::scrutiny::UnitResult;
use hotpod_market::unit::{Unit, UnitStatus};
use hotpod_market::{Time, timestamp};

use super::access::OrderName;
use super::verify;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::{facts, headed, moment, one_line, table};

/// Show an order: its terms, units, messages and reviews
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    order: OrderName,
    /// Show one unit, with its files and checks
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    unit: Option<u32>,
}

pub fn run(context: &Context, Arguments { order, unit }: Arguments) -> Outcome {
    let (market, id) = order.open(context)?;
    let window = unit.map(|seq| format!("?after={}&limit=1", seq - 1)).unwrap_or_default();
    let answer: ViewAnswer = market.get(&format!("market/orders/{id}{window}"))?;
    let view = &answer.view;
    match (unit, view.units.first()) {
        (Some(seq), None) => {
            Err(Failure::refused("unit_not_found", format!("The order has no unit {seq}.")))
        }
        (Some(_), Some(unit)) => context.ui.result(&answer, || one_unit(view, unit)),
        (None, _) => {
            if let Err(failure) = verify::check(context, id, view, None) {
                context.ui.warn(failure.message);
            }
            context.ui.result(&answer, || describe(view))
        }
    }
}

pub fn when(time: Time) -> String {
    moment(timestamp(time))
}

/// Someone's text, each line marked so that none can pass for one of ours.
pub fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("  | {line}\n")).collect()
}

pub fn checks<'a>(checks: impl Iterator<Item = &'a Check>) -> String {
    table(checks.map(|check| {
        [check.level.to_string(), check.check_code.to_string(), check.message.to_string()]
    }))
}

pub fn standing(order: &Order) -> String {
    let held = order.hold_units - order.charged_units - order.released_units - order.reversed_units;
    let [held, charged, back] =
        [held, order.charged_units, order.released_units + order.reversed_units].map(spelled);
    format!(
        "Order {} is {}: {held} credits held, {charged} charged, {back} returned.",
        order.order_id,
        order.status.as_str().replace('_', " ")
    )
}

pub fn outcome(unit: &Unit) -> String {
    match (unit.status, unit.deadline(), unit.decided_by) {
        (UnitStatus::Delivered, Some(last), _) if !unit.auto_accept_paused => {
            format!("the buyer is to decide by {}", when(last))
        }
        (_, _, None) => "waits for a decision".into(),
        (_, _, Some(by)) => {
            let why = [unit.reject_code.map(|code| code.as_str()), unit.reject_reason.as_deref()];
            why.into_iter()
                .flatten()
                .fold(format!("by {by}"), |said, why| format!("{said}: {}", one_line(why)))
        }
    }
}

/// No deadline counts during a dispute.
fn outcome_in(view: &View, unit: &Unit) -> String {
    match (view.order.status, unit.status) {
        (Status::Disputed, UnitStatus::Delivered) => "waits for a decision in the dispute".into(),
        _ => outcome(unit),
    }
}

/// What a unit's checks came to. That it is unsigned or hosted is no warning.
fn checked(view: &View, unit: &Unit) -> &'static str {
    let files = view.results.iter().find(|result| result.seq == unit.seq);
    match files.map_or("pass", |result| result.status.as_str()) {
        _ if unit.is_compromised() => "compromised robot",
        _ if !unit.has_files() => "no files",
        "pass" | "unchecked" | "pending" if unit.has_warnings() => "warn",
        status => status,
    }
}

fn dispute(view: &View) -> Option<String> {
    let opened = view.events.iter().rfind(|event| event.kind == "dispute_opened");
    let opened = opened.filter(|_| view.order.status == Status::Disputed)?;
    Some(format!("By the {}: {}", opened.actor_role, opened.payload.get("reason")?.as_str()?))
}

fn one_unit(view: &View, unit: &Unit) -> String {
    let files = view.manifests.iter().flat_map(|stored| &stored.files);
    let files = files.map(|file| [file.sha256.to_string(), spelled(file.bytes), file.path.clone()]);
    let about = facts([
        ("Unit", format!("{}, {}", unit.seq, unit.status)),
        ("Decision", outcome_in(view, unit)),
        ("Caution", unit.cautions().join(" ")),
        ("Delivered", when(unit.delivered_at)),
        ("Files at", unit.evidence_url.clone().unwrap_or_default()),
        ("Manifest", unit.manifest_sha256.to_string()),
        ("Note", unit.note.clone().unwrap_or_default()),
    ]);
    format!(
        "{about}\n{}\n{}{}",
        headed(["SHA-256", "BYTES", "PATH"], files, ""),
        checks(view.checks.iter().map(|row| &row.check)),
        view.results.first().map(file_checks).unwrap_or_default(),
    )
}

fn file_checks(result: &UnitResult) -> String {
    let rows = result.checks.iter().map(|row| {
        let note = if row.calibrated || row.level.as_str() == "unchecked" {
            ""
        } else {
            " (not calibrated)"
        };
        [row.check_code.to_string(), row.level.to_string(), format!("{}{note}", row.message)]
    });
    format!(
        "\nChecks on the files: {}\n{}",
        result.status,
        headed(["CHECK", "RESULT", "FINDING"], rows, "")
    )
}

fn describe(view: &View) -> String {
    let order = &view.order;
    let terms = &view.order.terms;
    let can = view.can;
    let open = [
        (can.respond, "respond"),
        (can.issue_seeds, "seeds"),
        (can.deliver, "deliver"),
        (can.decide, "decide"),
        (can.extend, "extend"),
        (can.review, "review"),
        (can.message, "message"),
        (can.cancel, "cancel"),
        (can.dispute, "dispute"),
    ];
    let rubric = terms
        .rubric
        .iter()
        .map(|step| format!("{} {} ({:.0}%)", step.id, step.label, step.max * 100.0));
    let about = facts([
        ("Buyer", view.buyer.to_string()),
        ("Provider", view.provider.slug.to_string()),
        (
            "Units",
            format!(
                "{} × {} on {}, at {} credits each",
                spelled(order.quantity),
                order.unit_type,
                order.platform,
                spelled(order.unit_price_units)
            ),
        ),
        (
            "Answer by",
            if order.status == Status::Requested { when(order.respond_by) } else { String::new() },
        ),
        ("Dispute", dispute(view).unwrap_or_default()),
        ("Instruction", terms.instruction.clone()),
        ("Rubric", Vec::from_iter(rubric).join("; ")),
        ("Streams", terms.required_streams.join(", ")),
        ("Objects", terms.objects.join(", ")),
        ("At least", terms.min_active_s.map(|least| format!("{least} s")).unwrap_or_default()),
        ("Formats", terms.formats.clone().unwrap_or_default()),
        ("Rights", terms.rights.clone().unwrap_or_default()),
        ("Requires", terms.requirements().join(", ")),
        ("Not codecs", terms.excluded_codecs.join(", ")),
        ("Note", order.note.clone().unwrap_or_default()),
        (
            "You can",
            Vec::from_iter(open.iter().filter(|(can, _)| *can).map(|(_, act)| *act)).join(", "),
        ),
    ]);
    let units = view.units.iter().map(|unit| {
        [
            unit.seq.to_string(),
            unit.status.to_string(),
            checked(view, unit).into(),
            outcome_in(view, unit),
        ]
    });
    let messages = view.messages.iter().map(|message| {
        format!(
            "\nFrom the {}, {}\n{}",
            message.author_role.name(),
            when(message.created_at),
            quoted(&message.body)
        )
    });
    let reviews = view.reviews.iter().map(|review| {
        let sealed = if review.published_at.is_none() { ", still sealed" } else { "" };
        format!(
            "\nThe {}'s review: {} of 5{sealed}\n{}",
            review.author(),
            review.opinion.overall.0,
            quoted(&review.opinion.body)
        )
    });
    let cautions = view.units.iter().flat_map(|unit| {
        unit.cautions().into_iter().map(|caution| format!("Unit {}: {caution}\n", unit.seq))
    });
    let units = headed(["UNIT", "STATUS", "CHECKS", "DECISION"], units, "No unit is delivered.\n");
    format!(
        "{}\n\n{about}\n{units}{}",
        standing(order),
        cautions.chain(messages).chain(reviews).collect::<String>()
    )
}

//! The page's two plots.

use hotpod_benchmark::{BuiltIn, Standing, real};
use hotpod_primitives::Span;
use maud::{Markup, html};

use super::words::{dollars, duration, percent};

/// The second plot's frame, in units that are pixels on a phone.
const LEFT: f64 = 40.0;
const WIDTH: f64 = 260.0;
const TOP: f64 = 14.0;
const HEIGHT: f64 = 170.0;
const LABEL_HEIGHT: f64 = 13.0;

pub fn rates(agents: &[Standing]) -> Markup {
    let at = |rate: f64| format!("{:.1}%", rate * 100.0);
    html! { section.card {
        h2 { "Solve rate" }
        p.soft { "Each bar is a 95% interval." }
        @for agent in agents {
            div.row.apart.rate { span { (agent.name) } b { (percent(agent.rate)) } }
            svg.interval width="100%" height="14" aria-hidden="true" {
                line.axis x1="0" x2="100%" y1="7" y2="7" {}
                line.range x1=(at(agent.interval[0])) x2=(at(agent.interval[1])) y1="7" y2="7" {}
                circle cx=(at(agent.rate)) cy="7" r="6" {}
            }
        }
    } }
}

/// Solve rate against the cost of an attempt, or against its time if no agent says its cost.
pub fn rate_against_price(agents: &[Standing]) -> Markup {
    let mut priced = agents.iter().filter(|agent| BuiltIn::named(&agent.name).is_none());
    if priced.any(|agent| agent.cost_usd.is_some()) {
        let cost = |agent: &Standing| Some(agent.cost_usd? / real(agent.attempts));
        return scatter("cost", "Cost of an attempt", agents, cost, |usd| dollars(Some(usd)));
    }
    let hours = |agent: &Standing| Some(agent.median_time.as_hours());
    let label = |hours| duration(Span::from_hours(hours).unwrap_or_default());
    scatter("time", "Median time of an attempt", agents, hours, label)
}

fn scatter(
    what: &str,
    axis: &str,
    agents: &[Standing],
    price: impl Fn(&Standing) -> Option<f64>,
    label: impl Fn(f64) -> String,
) -> Markup {
    let points: Vec<_> = agents.iter().filter_map(|agent| Some((agent, price(agent)?))).collect();
    let highest = points.iter().map(|(_, price)| *price).fold(f64::MIN_POSITIVE, f64::max);
    let x = |price: f64| (LEFT + WIDTH * price / highest).round();
    let y = |rate: f64| (TOP + HEIGHT * (1.0 - rate)).round();
    let mut labels: Vec<(f64, f64)> = Vec::new();
    for (agent, price) in &points {
        // Agents come best first, so a label can only collide with those above it.
        let near = labels.iter().filter(|(other_x, _)| (other_x - x(*price)).abs() < WIDTH / 2.0);
        let free =
            near.map(|(_, other_y)| other_y + LABEL_HEIGHT).fold(y(agent.rate) - 5.0, f64::max);
        labels.push((x(*price), free));
    }
    html! { section.card {
        h2 { "Solve rate against " (what) }
        svg.scatter viewBox="0 0 320 226" role="img" aria-label={ "Solve rate against " (what) ". The table of agents has the figures." } {
            @for rate in [0.0, 0.25, 0.5, 0.75, 1.0] {
                line.axis x1=(LEFT) x2=(LEFT + WIDTH) y1=(y(rate)) y2=(y(rate)) {}
                text x=(LEFT - 8.0) y=(y(rate) + 4.0) text-anchor="end" { (percent(rate)) }
            }
            @for price in [0.0, highest / 2.0, highest] {
                text x=(x(price)) y=(y(0.0) + 19.0) text-anchor="middle" { (label(price)) }
            }
            text x=(LEFT + WIDTH / 2.0) y="221" text-anchor="middle" { (axis) }
            @for ((agent, price), (across, down)) in points.iter().zip(&labels) {
                @let is_left = *price < highest / 2.0;
                line.range x1=(across) x2=(across) y1=(y(agent.interval[0])) y2=(y(agent.interval[1])) {}
                circle cx=(across) cy=(y(agent.rate)) r="4.5" {}
                text.name x=(across + if is_left { 8.0 } else { -8.0 }) y=(down) text-anchor=(if is_left { "start" } else { "end" }) { (agent.name) }
            }
        }
    } }
}

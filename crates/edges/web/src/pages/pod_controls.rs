//! The line on a pod's page that says who can see it, with its creator's buttons.

use hotpod_wire::access::Visibility;
use hotpod_wire::project::ProjectSummary;

use super::pod_access::badge_of;
use super::prelude::*;

pub fn show(visit: &Visit, pod: &ProjectSummary) -> Markup {
    let is_creator = visit.is(&pod.creator);
    let below = |page| visit.url(format!("/p/{}/{page}", pod.slug));
    html! { @if is_creator || pod.visibility != Visibility::Public { p.row {
        (badge_of(pod.visibility))
        @if is_creator {
            a.button href=(below("rounds/new")) { "Add a round" }
            a.button href=(below("access")) { "Who can see it" }
        }
    } } }
}

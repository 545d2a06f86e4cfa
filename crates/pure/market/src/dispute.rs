//! What opening a dispute would do to an order, in the words that its opener reads first.

use crate::answers::View;
use crate::credits::spelled;
use crate::order::{Role, Status};

fn units(count: i64) -> String {
    format!("{} {}", spelled(count), if count == 1 { "unit" } else { "units" })
}

/// One sentence for each thing that a dispute can or cannot do.
pub fn effects(view: &View) -> Vec<String> {
    let missing = view.order.quantity - view.counts.delivered;
    let undecided = view.counts.undecided();
    let mut said = vec![];
    if missing > 0 {
        said.push(format!(
            "It ends the order. The {} still to come will not be delivered or paid for. That counts \
             against the provider's score, unless the operator finds the buyer at fault.",
            units(missing)
        ));
    }
    if undecided > 0 && view.related_to_latent {
        said.push(format!(
            "Deadlines stop. The buyer still decides the {} left, and an operator can only reject.",
            units(undecided)
        ));
    } else if undecided > 0 {
        said.push(format!(
            "Deadlines stop, and an operator decides the {} left in the buyer's place.",
            units(undecided)
        ));
    }
    said.push("It cannot undo a reject: a rejected unit stays unpaid.".into());
    said.push(
        "An operator reads the record, and can write to both sides. A dispute cannot be withdrawn."
            .into(),
    );
    if view.order.status == Status::Completed {
        said.push("A completed order can be disputed only once.".into());
    } else if view.role == Role::Provider && missing > 0 {
        said.push(
            "To keep the rest of the order, write to the buyer instead, or finish it first: \
             you can dispute for 14 days after it completes."
                .into(),
        );
    }
    said
}

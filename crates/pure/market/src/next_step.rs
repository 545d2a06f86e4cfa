//! What an order waits for from each of its sides.

use crate::order::{Deal, Role, Status};

/// The statuses in which an order can wait for one of its sides.
pub const WAITING: [Status; 4] =
    [Status::Requested, Status::Accepted, Status::InProgress, Status::Delivered];

/// What one side of an order has to do next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NextStep {
    Answer,
    Deliver { units: i64 },
    Decide { units: i64 },
}

impl Deal {
    pub fn next_step(&self, side: Role) -> Option<NextStep> {
        let missing = self.order.quantity - self.counts.delivered;
        let undecided = self.counts.undecided();
        match (side, self.order.status) {
            (_, status) if !WAITING.contains(&status) => None,
            (Role::Provider, Status::Requested) => Some(NextStep::Answer),
            (Role::Provider, _) if missing > 0 => Some(NextStep::Deliver { units: missing }),
            (Role::Buyer, _) if undecided > 0 => Some(NextStep::Decide { units: undecided }),
            _ => None,
        }
    }
}

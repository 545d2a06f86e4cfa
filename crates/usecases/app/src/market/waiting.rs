//! The orders that wait for an account to act.

use hotpod_market::Time;
use hotpod_market::next_step::NextStep;
use hotpod_market::order::{Order, Role};
use hotpod_primitives::Login;
use hotpod_store::Tx;

use crate::lists::has_more;
use crate::{App, Result};

const MOST_READ: usize = 200;

pub struct WaitingOrder {
    pub order: Order,
    pub step: NextStep,
    /// When the site acts in the account's place, if it ever does.
    pub until: Option<Time>,
}

pub struct WaitingOrders {
    pub orders: Vec<WaitingOrder>,
    /// The account has more orders under way than were looked at.
    pub has_more: bool,
}

impl App {
    pub async fn waiting_orders(&self, account: Login) -> Result<WaitingOrders> {
        let read = move |tx: &mut Tx| {
            let mut deals = tx.deals_under_way(&account, MOST_READ + 1)?;
            let has_more = has_more(&mut deals, MOST_READ);
            let mut orders = Vec::new();
            for deal in deals {
                let sides = [Role::Provider, Role::Buyer].into_iter();
                let own = sides.filter(|side| deal.is(*side, &account));
                for step in own.filter_map(|side| deal.next_step(side)) {
                    let until = match step {
                        NextStep::Answer => Some(deal.order.respond_by),
                        NextStep::Deliver { .. } => None,
                        NextStep::Decide { .. } => {
                            let oldest = tx.next_undecided_unit(deal.order.order_id, 0)?;
                            oldest.and_then(|unit| unit.deadline())
                        }
                    };
                    orders.push(WaitingOrder { order: deal.order.clone(), step, until });
                }
            }
            Ok(WaitingOrders { orders, has_more })
        };
        self.store.scan(read).await
    }
}

//! What passes between a coding agent and its model: routes, usage, cost and refusals.
//!
//! It knows the APIs of Anthropic, OpenAI and Google, which nearly every other provider imitates.

pub mod aws;
mod health;
mod meter;
mod prices;
pub mod request;
mod trouble;
mod usage;

pub use health::Health;
pub use meter::{Meter, Reading};
pub use prices::{BadPrices, Price, Prices};
pub use trouble::{Trouble, TroubleKind};
pub use usage::{Tokens, Usage};

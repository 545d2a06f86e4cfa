//! A task from a person's own repository, played on a site: [`Post`] puts it there as a private pod
//! of one round, and [`apply`] brings an entry's change back.

mod apply;
mod error;
mod post;

pub use apply::{Applied, Destination, apply};
pub use error::PostingError;
pub use post::{Post, Task};

pub type Result<T, E = PostingError> = std::result::Result<T, E>;

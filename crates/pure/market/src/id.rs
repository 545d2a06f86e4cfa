//! The ids of orders and of all else in the market.

use std::fmt;
use std::str::FromStr;

use hotpod_primitives::{Malformed, text_form};
use uuid::Uuid;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(crate) Uuid);

impl FromStr for Id {
    type Err = Malformed;
    fn from_str(text: &str) -> Result<Self, Malformed> {
        text.parse().map(Self).map_err(|_| Malformed("must be a UUID"))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

text_form!(Id);

pub(crate) const TIME_BITS: u32 = 48;

impl Id {
    /// The form in which ids from [`crate::Randomness::dated_id`] sort by their time.
    pub fn time_first(self) -> Self {
        Self(Uuid::from_u128(self.0.as_u128().rotate_right(TIME_BITS)))
    }

    /// Undoes [`Self::time_first`].
    pub fn time_last(self) -> Self {
        Self(Uuid::from_u128(self.0.as_u128().rotate_left(TIME_BITS)))
    }
}

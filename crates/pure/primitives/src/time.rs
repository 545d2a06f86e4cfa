//! Instants and lengths of time, in whole milliseconds. Nothing here reads a clock.

use std::fmt;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

use crate::{Malformed, text_form};

/// An instant. Its text is UTC with milliseconds; text without an offset is refused.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

/// The last instant of the year 9999, past which RFC 3339 has no spelling.
const LATEST_MS: i64 = 253_402_300_799_999;

impl Timestamp {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    /// The first whole second at or after this instant.
    pub const fn ceil_to_second(self) -> Self {
        Self(self.0.saturating_add(999).div_euclid(1000) * 1000)
    }

    pub fn to_utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0.clamp(0, LATEST_MS)).unwrap_or_default()
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(0) + Span::from(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
    }
}

impl FromStr for Timestamp {
    type Err = Malformed;
    fn from_str(text: &str) -> Result<Self, Malformed> {
        let millis = DateTime::parse_from_rfc3339(text.trim()).map(|time| time.timestamp_millis());
        millis.ok().filter(|millis| (0..=LATEST_MS).contains(millis)).map(Self).ok_or(Malformed(
            "must be a time with its offset, such as 2027-03-01T09:00:00Z or 2027-03-01T17:00:00+08:00",
        ))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.to_utc().to_rfc3339_opts(SecondsFormat::Millis, true))
    }
}

text_form!(Timestamp, r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$");

/// A length of time. Its text reads like `1h30m`; its JSON is a number of milliseconds.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
pub struct Span(i64);

impl Span {
    pub const ZERO: Self = Self(0);

    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1000))
    }

    pub const fn minutes(minutes: i64) -> Self {
        Self(minutes.saturating_mul(60_000))
    }

    pub const fn hours(hours: i64) -> Self {
        Self(hours.saturating_mul(3_600_000))
    }

    pub const fn days(days: i64) -> Self {
        Self(days.saturating_mul(86_400_000))
    }

    /// A possibly fractional number of hours, to the nearest millisecond.
    pub fn from_hours(hours: f64) -> Option<Self> {
        Duration::try_from_secs_f64(hours * 3600.0 + 0.0005)
            .ok()
            .filter(|_| hours >= 0.0)
            .map(Self::from)
    }

    pub fn as_hours(self) -> f64 {
        self.to_duration().as_secs_f64() / 3600.0
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    /// A negative span gives no time at all.
    pub fn to_duration(self) -> Duration {
        Duration::from_millis(u64::try_from(self.0).unwrap_or(0))
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(i64::try_from(duration.as_millis()).unwrap_or(i64::MAX))
    }
}

impl FromStr for Span {
    type Err = Malformed;
    fn from_str(text: &str) -> Result<Self, Malformed> {
        // Lower case first: to the library, `5M` is five months.
        humantime::parse_duration(&text.trim().to_ascii_lowercase())
            .map(Self::from)
            .map_err(|_| Malformed("must be a duration with its unit, such as 20s, 1h30m or 2d"))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s"), (1, "ms")];
        if self.0 <= 0 {
            return f.write_str("0s");
        }
        units.into_iter().try_fold(self.0, |left, (size, unit)| {
            if left >= size {
                write!(f, "{}{unit}", left / size)?;
            }
            Ok(left % size)
        })?;
        Ok(())
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $saturating:ident: $left:ident, $right:ty => $output:ident;)+) => {$(
        impl $trait<$right> for $left {
            type Output = $output;
            fn $method(self, other: $right) -> $output {
                $output(self.0.$saturating(other.0))
            }
        }
    )+};
}

arithmetic! {
    Add add saturating_add: Timestamp, Span => Timestamp;
    Sub sub saturating_sub: Timestamp, Span => Timestamp;
    Sub sub saturating_sub: Timestamp, Timestamp => Span;
    Add add saturating_add: Span, Span => Span;
    Sub sub saturating_sub: Span, Span => Span;
}

impl AddAssign<Span> for Timestamp {
    fn add_assign(&mut self, span: Span) {
        *self = *self + span;
    }
}

impl Mul<i64> for Span {
    type Output = Self;
    fn mul(self, times: i64) -> Self {
        Self(self.0.saturating_mul(times))
    }
}

impl Div<i64> for Span {
    type Output = Self;
    fn div(self, parts: i64) -> Self {
        Self(self.0 / parts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instant_needs_its_offset_and_never_moves() {
        let instant: Timestamp = "2027-03-28T09:00:00+08:00".parse().unwrap();
        assert_eq!(instant.to_string(), "2027-03-28T01:00:00.000Z");
        assert_eq!(instant.to_string().parse(), Ok(instant));
        assert!("2027-03-28T09:00:00".parse::<Timestamp>().is_err());
    }

    #[test]
    fn spans_read_and_print_alike() {
        for text in ["20s", "1h30m", "90d", "1s500ms"] {
            assert_eq!(text.parse::<Span>().unwrap().to_string(), text);
        }
        assert_eq!("5M".parse(), Ok(Span::minutes(5)));
        assert!("20".parse::<Span>().is_err());
        assert_eq!(Span::from_hours(Span::seconds(7).as_hours()), Some(Span::seconds(7)));
        assert_eq!([-1.0, f64::NAN, f64::INFINITY].map(Span::from_hours), [None; 3]);
    }
}

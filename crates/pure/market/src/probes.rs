//! A refusal for a duplicate says that some unit has that file, so an account gets few of them.

use crate::{HOUR, Refusal, Result, Time};

const MOST_IN_AN_HOUR: usize = 20;

/// Of the times of an account's refusals, those that still count. It refuses one that has had its share.
pub fn counted(mut times: Vec<Time>, now: Time) -> Result<Vec<Time>> {
    times.retain(|at| *at > now - HOUR);
    if times.len() >= MOST_IN_AN_HOUR {
        return Err(Refusal::DuplicateProbeLimit);
    }
    Ok(times)
}

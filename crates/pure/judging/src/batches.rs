//! Splits a round's entries into batches, each of which a model can read whole in one prompt.

use std::ops::Range;

/// Runs of neighbouring entries, given their sizes. A run has at most `most` entries, and their
/// sizes add up to `room` at most, unless it is one entry that is larger by itself.
///
/// There are as few runs as can be, and they are evened out, so that no entry is left to be scored
/// alone for no reason.
pub fn batches(sizes: &[usize], room: usize, most: usize) -> Vec<Range<usize>> {
    let fewest = filled(sizes, room, most);
    let even = filled(sizes, room, sizes.len().div_ceil(fewest.len().max(1)));
    if even.len() == fewest.len() { even } else { fewest }
}

/// Fills each run before it starts the next.
fn filled(sizes: &[usize], room: usize, most: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut used = 0;
    for (place, size) in sizes.iter().enumerate() {
        match runs.last_mut() {
            Some(run) if run.len() < most && used + size <= room => {
                run.end += 1;
                used += size;
            }
            _ => {
                runs.push(place..place + 1);
                used = *size;
            }
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use hotpod_primitives::Digest;

    use super::*;

    #[test]
    fn batches_are_even_and_a_large_entry_is_alone() {
        assert_eq!(batches(&[], 100, 20).len(), 0);
        assert_eq!(batches(&[1; 21], 100, 20), [0..11, 11..21]);
        assert_eq!(batches(&[90, 10, 500, 0, 30], 100, 20), [0..2, 2..3, 3..5]);
    }

    #[test]
    fn every_entry_is_in_one_batch_that_fits() {
        for seed in 0..200_u32 {
            let bytes = Digest::of(seed.to_be_bytes()).0;
            let sizes = bytes.map(usize::from);
            let room = sizes[0] * 4;
            let most = sizes[1] % 8 + 1;
            let runs = batches(&sizes, room, most);
            assert!(runs.iter().cloned().flatten().eq(0..sizes.len()), "seed {seed}");
            for run in runs {
                let fits = sizes[run.clone()].iter().sum::<usize>() <= room;
                assert!(run.len() <= most && (fits || run.len() == 1), "seed {seed}");
            }
        }
    }
}

//! The little arithmetic that the checks share.

/// Exact up to four billion, far past any count of frames.
pub fn real(count: usize) -> f64 {
    f64::from(u32::try_from(count).unwrap_or(u32::MAX))
}

/// Rounds down. What is negative or no number gives 0.
#[expect(clippy::as_conversions, reason = "the cast saturates, and has no other spelling")]
pub fn whole(number: f64) -> usize {
    number as usize
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), it| (sum + it, count + 1));
    sum / real(count).max(1.0)
}

/// The value that `share` of the others lie below.
pub fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(whole(real(values.len().saturating_sub(1)) * share)).copied()
}

pub fn length(vector: impl IntoIterator<Item = f64>) -> f64 {
    vector.into_iter().map(|part| part * part).sum::<f64>().sqrt()
}

/// 0 when either has no length.
pub(crate) fn cosine(a: &[f64], b: &[f64]) -> f64 {
    let product: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
    let lengths = length(a.iter().copied()) * length(b.iter().copied());
    Some(product / lengths).filter(|cosine| lengths > 1e-12 && cosine.is_finite()).unwrap_or(0.0)
}

/// Less their mean.
pub(crate) fn centred(values: &[f64]) -> Vec<f64> {
    let mean = mean(values.iter().copied());
    values.iter().map(|value| value - mean).collect()
}

/// The two series side by side, at every offset up to `most` either way.
pub(crate) fn alignments<'a, T>(
    a: &'a [T],
    b: &'a [T],
    most: usize,
) -> impl Iterator<Item = (&'a [T], &'a [T])> {
    let offsets = (0..=most).map(|by| (by, 0)).chain((1..=most).map(|by| (0, by)));
    offsets.filter_map(|(skip_a, skip_b)| {
        let a = a.get(skip_a..)?;
        let b = b.get(skip_b..)?;
        Some((a.get(..b.len()).unwrap_or(a), b.get(..a.len()).unwrap_or(b)))
    })
}

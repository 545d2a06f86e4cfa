//! Confidence intervals and significance tests. Each counts tasks, not attempts.

/// The normal quantile that leaves 2.5% in each tail.
const Z: f64 = 1.959_963_984_540_054;
/// The significance level: a difference is clear if chance alone would give one less often than
/// this.
pub const SIGNIFICANCE: f64 = 0.05;

#[expect(clippy::as_conversions, reason = "counts stay far below 2^53")]
pub fn real(count: usize) -> f64 {
    count as f64
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values: Vec<f64> = values.into_iter().collect();
    if values.is_empty() {
        return None;
    }
    Some(values.iter().sum::<f64>() / real(values.len()))
}

/// Wilson's 95% interval for a rate over `tasks` tasks.
///
/// With repeats, a task counts as the share of its attempts that solved it. Shares vary no more
/// than all-or-nothing results with the same mean, so the interval still holds.
pub fn wilson_interval(rate: f64, tasks: usize) -> [f64; 2] {
    if tasks == 0 {
        return [0.0, 1.0];
    }
    let tasks = real(tasks);
    let centre = 2.0 * tasks * rate + Z * Z;
    let spread = Z * (Z * Z + 4.0 * tasks * rate * (1.0 - rate)).sqrt();
    let scale = 2.0 * (tasks + Z * Z);
    // Rounding must not move an end off 0 or 1.
    let low = if rate <= 0.0 { 0.0 } else { (centre - spread) / scale };
    let high = if rate >= 1.0 { 1.0 } else { (centre + spread) / scale };
    [low, high]
}

/// The exact two-sided sign test: how often equal agents would split these tasks so unevenly.
pub fn sign_test(wins: usize, losses: usize) -> f64 {
    let tasks = wins + losses;
    // In logarithms, as 2^-tasks is zero to a float past 1,074 tasks.
    let mut log_chance = -real(tasks) * std::f64::consts::LN_2;
    let mut tail = 0.0;
    for count in 0..=wins.min(losses) {
        tail += log_chance.exp();
        log_chance += (real(tasks - count) / real(count + 1)).ln();
    }
    (2.0 * tail).min(1.0)
}

/// Adjusts p-values for being tested together, by Holm's method.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut ascending: Vec<(usize, f64)> = p_values.iter().copied().enumerate().collect();
    ascending.sort_by(|left, right| left.1.total_cmp(&right.1));
    let mut highest = 0.0_f64;
    for (rank, (_, p)) in ascending.iter_mut().enumerate() {
        highest = highest.max(*p * real(p_values.len() - rank));
        *p = highest.min(1.0);
    }
    ascending.sort_by_key(|(place, _)| *place);
    ascending.into_iter().map(|(_, p)| p).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[track_caller]
    fn assert_close(found: f64, expected: f64) {
        assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
    }

    /// From SciPy 1.17: `binomtest(solved, tasks).proportion_ci(method="wilson")`.
    #[test]
    fn intervals_are_scipy_s() {
        let cases = [
            (0, 10, 0.0, 0.277_532_799_862_889_26),
            (10, 10, 0.722_467_200_137_110_9, 1.0),
            (7, 20, 0.181_191_824_101_082_1, 0.567_145_723_314_763_7),
            (1, 1, 0.206_549_314_377_237_45, 1.0),
            (13, 14, 0.685_312_955_758_488_9, 0.987_277_784_752_109),
            (250, 1000, 0.224_153_098_983_691_4, 0.277_760_280_259_086_17),
        ];
        for (solved, tasks, low, high) in cases {
            let found = wilson_interval(real(solved) / real(tasks), tasks);
            assert_close(found[0], low);
            assert_close(found[1], high);
        }
    }

    /// From SciPy 1.17: `binomtest(wins, wins + losses).pvalue`.
    #[test]
    fn sign_tests_are_scipy_s() {
        let cases = [
            (0, 1, 1.0),
            (6, 0, 0.031_25),
            (5, 0, 0.0625),
            (9, 2, 0.065_429_687_5),
            (3, 3, 1.0),
            (60, 40, 0.056_887_933_640_980_89),
            (1300, 1200, 0.047_681_865_221_043_444),
        ];
        for (wins, losses, p) in cases {
            assert_close(sign_test(wins, losses), p);
        }
        assert_close(sign_test(0, 0), 1.0);
    }

    #[test]
    fn holm_scales_each_value_by_those_not_yet_passed() {
        let found = holm(&[0.04, 0.01, 0.03, 0.6]);
        for (found, expected) in found.into_iter().zip([0.09, 0.04, 0.09, 0.6]) {
            assert_close(found, expected);
        }
    }

    proptest! {
        #[test]
        fn an_interval_holds_its_rate_and_narrows_with_more_tasks(
            rate in 0.0..=1.0_f64,
            tasks in 1..5000_usize,
        ) {
            let [low, high] = wilson_interval(rate, tasks);
            prop_assert!(0.0 <= low && low <= rate && rate <= high && high <= 1.0);
            let [later_low, later_high] = wilson_interval(rate, tasks * 2);
            prop_assert!(later_high - later_low < high - low);
        }
    }
}

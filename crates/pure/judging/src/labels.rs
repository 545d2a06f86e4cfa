//! The labels under which a judge sees entries.

use hotpod_primitives::{AgentId, Digest, Login, Salt};

/// Labels `entries` for one judge. The seed is secret until settlement; then anyone can redo this.
pub fn shuffle<T>(
    seed: &Salt,
    judge: &Login,
    mut entries: Vec<T>,
    agent_id: impl Fn(&T) -> AgentId,
) -> Vec<(String, T)> {
    entries.sort_by_cached_key(|entry| Digest::of(format!("{seed}:{judge}:{}", agent_id(entry))));
    (0..).map(label).zip(entries).collect()
}

/// The label at `index`: `A` to `Z`, then `AA`, as a spreadsheet names its columns.
fn label(index: usize) -> String {
    let last = ('A'..='Z').nth(index % 26).unwrap_or('A');
    match index / 26 {
        0 => last.into(),
        lead => format!("{}{last}", label(lead - 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_judge_has_its_own_steady_order() {
        assert_eq!([0, 25, 26, 701, 702].map(label), ["A", "Z", "AA", "ZZ", "AAA"]);
        let agents: Vec<_> = (0..20).map(|byte| AgentId::from_random([byte; 16])).collect();
        let reversed = agents.iter().rev().copied().collect();
        let dealt = |judge: &str, agents| {
            shuffle(&Salt([7; 32]), &judge.parse().unwrap(), agents, |id| *id)
        };
        assert_eq!(dealt("one", agents.clone()), dealt("one", reversed));
        assert_ne!(dealt("one", agents.clone()), dealt("two", agents));
    }
}

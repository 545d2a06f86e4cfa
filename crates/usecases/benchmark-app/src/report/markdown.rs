//! The report as Markdown, for a pull request or a wiki.

use hotpod_primitives::words::one_line;

use super::{AGENT_COLUMNS, PAIR_COLUMNS, Report, Row};

impl Report {
    pub fn markdown(&self) -> String {
        let mut blocks = vec![
            format!("# Benchmark of {}", escaped(&self.project)),
            escaped(&self.headline()),
            table(&AGENT_COLUMNS, self.agent_rows().map(Vec::from)),
        ];
        if !self.summary.pairs.is_empty() {
            blocks.push(table(&PAIR_COLUMNS, self.pair_rows().map(Vec::from)));
        }
        blocks.extend(self.findings().iter().chain(&self.cautions()).map(|text| escaped(text)));
        let agents: Vec<_> =
            self.summary.agents.iter().map(|agent| format!("#{}", agent.name)).collect();
        let columns: Vec<&str> =
            ["Task"].into_iter().chain(agents.iter().map(String::as_str)).collect();
        blocks.push(table(&columns, self.rows.iter().map(|row| self.task_cells(row))));
        blocks.join("\n\n") + "\n"
    }

    fn task_cells(&self, row: &Row) -> Vec<String> {
        let mut cells = vec![row.task.title().to_owned()];
        for agent in &self.summary.agents {
            let solved =
                row.attempts_of(&agent.name).filter(|attempt| attempt.grade.solved).count();
            cells.push(format!("{solved}/{}", row.attempts_of(&agent.name).count()));
        }
        cells
    }
}

fn table(columns: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let headings = columns.iter().map(|column| escaped(column.trim_start_matches('#')));
    let rules = columns.iter().map(|column| if column.starts_with('#') { "---:" } else { "---" });
    let mut lines = vec![line(headings.collect()), line(rules.map(String::from).collect())];
    lines.extend(rows.map(|row| line(row.iter().map(|cell| escaped(cell)).collect())));
    lines.join("\n")
}

fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for letter in one_line(text).chars() {
        if r"\`*_[]<>|&~$".contains(letter) {
            safe.push('\\');
        }
        safe.push(letter);
    }
    safe
}

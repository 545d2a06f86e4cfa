//! The options of a bake-off, as the command line has them.

use std::path::PathBuf;

use hotpod_agents::{AllowedHost, Seat};
use hotpod_bakeoff::{CheckOptions, Lineup, Options};
use hotpod_primitives::Span;

#[derive(clap::Args)]
pub struct Flags {
    /// What to build [default: the pod's brief]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
    #[command(flatten)]
    lineup: LineupFlags,
    /// What judges score, once for each [default: correctness, then quality]
    #[arg(long = "criterion", value_name = "TEXT")]
    criteria: Vec<String>,
    /// The pod's round to play [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    round: Option<u32>,
    /// Give agents and judges all your files and variables. Checks stay in the sandbox
    #[arg(long)]
    no_sandbox: bool,
    #[command(flatten)]
    checking: CheckFlags,
}

#[derive(clap::Args)]
pub struct LineupFlags {
    /// A client such as `claude` or `codex:MODEL`, or NAME=CMD for a command that reads a prompt on stdin
    #[arg(long = "agent", value_name = "NAME[=CMD]")]
    agents: Vec<Seat>,
    /// Like --agent, to score the entries blind. With none, you pick
    #[arg(long = "judge", value_name = "NAME[=CMD]")]
    judges: Vec<Seat>,
    /// How long each agent or judge may take [default: 30m]
    #[arg(long, value_name = "D")]
    timeout: Option<Span>,
    /// The most that all agents and judges together may spend, in dollars
    #[arg(long, value_name = "USD")]
    budget: Option<f64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The check")]
pub struct CheckFlags {
    /// The command that an entry must pass, such as "cargo test" [default: the pod's checks, or none]
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Installs the project, if it is not installed yet. It runs once, with a network
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Tests that only checks get: a file or folder outside the repository, laid over its root
    #[arg(long, value_name = "PATH")]
    hidden: Vec<PathBuf>,
    /// A commit that does the task. It must pass, and tests that fail there do not count
    #[arg(long, value_name = "COMMIT")]
    reference: Option<String>,
    /// Tests that may fail or be missing, by name
    #[arg(long = "known-failure", value_name = "GLOB")]
    known_failures: Vec<String>,
    /// More files that are put back before the check runs, as the existing tests are
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Let entries change the existing tests
    #[arg(long)]
    no_protect: bool,
    /// An untracked file or folder, such as .env, that agents get too and that no entry holds
    #[arg(long, value_name = "PATH")]
    bring: Vec<PathBuf>,
    /// Pass this variable on to checks, agents and judges
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Let checks, agents and judges reach this server, such as localhost:5432
    #[arg(long = "allow-host", value_name = "HOST[:PORT]")]
    allowed_hosts: Vec<AllowedHost>,
    /// How long one run of the check may take [default: 30m]
    #[arg(long, value_name = "D")]
    check_timeout: Option<Span>,
    /// The memory that it may use, such as 12g [default: 90% of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = memory)]
    check_memory: Option<u64>,
    /// The processes and threads that it may have at once [default: 8192]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(16..=4_000_000))]
    check_processes: Option<u64>,
}

fn memory(text: &str) -> Result<u64, &'static str> {
    let memory = text.trim().to_lowercase().replace(' ', "").trim_end_matches(['i', 'b']).into();
    let runner = hotpod_wire::transcript::Runner { memory, ..Default::default() };
    runner
        .memory_bytes()
        .filter(|bytes| *bytes >= 16 << 20)
        .ok_or("write a size from 16m up, such as 512m or 12g")
}

impl From<Flags> for Options {
    fn from(Flags { task, lineup, criteria, round, no_sandbox, checking }: Flags) -> Self {
        let folder = PathBuf::new();
        Self {
            task,
            criteria,
            round,
            folder,
            no_sandbox,
            lineup: lineup.into(),
            checking: checking.into(),
        }
    }
}

impl From<LineupFlags> for Lineup {
    fn from(LineupFlags { agents, judges, timeout, budget }: LineupFlags) -> Self {
        Self { agents, judges, timeout, budget_usd: budget }
    }
}

impl From<CheckFlags> for CheckOptions {
    fn from(flags: CheckFlags) -> Self {
        Self {
            check: flags.check,
            setup: flags.setup,
            hidden: flags.hidden,
            reference: flags.reference,
            known_failures: flags.known_failures,
            protect: flags.protect,
            no_protect: flags.no_protect,
            bring: flags.bring,
            env: flags.env,
            allowed_hosts: flags.allowed_hosts,
            check_timeout: flags.check_timeout,
            check_memory_bytes: flags.check_memory,
            check_processes: flags.check_processes,
        }
    }
}

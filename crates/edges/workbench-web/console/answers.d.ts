// The fields of the daemon's answers that the console reads. `/openapi.json` describes them all.

type Maybe<T> = T | null;
type Counts = Record<string, number>;

export interface HostStatus {
  now: number;
  actions: boolean;
  daemon: { started_ms: number; pid: number };
  build: { daemon: string };
  sweep: { state: string; ended: Maybe<number> };
  projects: { name: Maybe<string>; path: string; error: Maybe<string>; admission: Maybe<string>; runs: Maybe<{ id: number }[]> }[];
}

export interface Need {
  kind: string; project?: Maybe<string>; ticket?: string; title?: string; run?: number;
  park_kind?: Maybe<string>; question?: string; note?: string; reason?: Maybe<string>; error?: string; detail?: string; state?: string;
  asked_ms?: number; ended_ms?: Maybe<number>; heartbeat_age_ms?: Maybe<number>;
  pr?: Maybe<Pull>; dependency?: string; dependency_state?: string; behind?: number; outstanding?: boolean;
  aborted?: boolean; proposed?: boolean; obstacle?: Maybe<string>;
}

export interface Pull {
  number: number; title: string; state: string; checks: string; review: string; open_threads: number;
  additions: number; deletions: number; changed_files: number; pushed_to: Maybe<string>;
}

export interface PullRow extends Pull { ticket: string; run: number; stage: string; obstacle: Maybe<string> }

export interface Comment { id: number; at: number; path: string; line: number; removed: boolean; code: string; text: string; sent_with: Maybe<number> }

export interface TestTable {
  command: string; passed: boolean; total: number;
  rows: { name: string; on_main: Maybe<string>; with_change: Maybe<string>; effect: Maybe<string> }[];
}

export interface PullView extends PullRow {
  description: string; head: Maybe<string>; comments: Comment[];
  commits: { sha: string; subject: string; author: string; at: number }[];
  tests: Maybe<{ commit: string; commands: TestTable[] }>;
  send_backs: { id: number; at: number; note: string; author: string; read_by: Maybe<number> }[];
}

export interface Landing { branch: string; push: string; remote: string }
export interface MarkdownElement { tag: string; href?: string; children: (string | MarkdownElement)[] }
export interface Found { matches: { ticket: string; title: string; open: boolean }[] }

export interface Clocks { agent_ms: Maybe<number>; verify_ms: Maybe<number>; time_box_ms: Maybe<number>; elapsed_ms: number }

export interface LiveRun extends Clocks {
  id: number; ticket: string; title: string; phase: string; round: number; max_rounds: number; run_count: number;
  pr: Maybe<Pull>; step: Maybe<string>; stop_action: Maybe<string>; stop_requested: Maybe<string>;
  doing: Maybe<string>; cost_usd: Maybe<number>;
}

export interface Probe { ok: boolean; at_ms: number; why: Maybe<string> }

export interface Status {
  project: string; admission: string; hold_note: Maybe<string>; workers: number; config_edit: boolean; colour: string;
  merge: Landing;
  thresholds: { run_cap: number };
  runs: LiveRun[];
  queued: { ticket: string; title: string; reason: Maybe<string>; waiting_ms: number }[];
  witnesses: Maybe<{ story: string; keys: string[]; elapsed_ms: number }>;
  toil: Record<"24h" | "7d", { interventions: number; merged: number; per_merge: Maybe<number> }>;
  active_routes: Record<string, { fallback?: string; down?: boolean }>;
  route_probes: Record<string, { primary: Maybe<Probe>; fallback: Maybe<Probe> }>;
  route_labels: Record<string, Maybe<string>> & { implementer_profiles: Record<string, string> };
}

export interface Card {
  ticket: string; title: string; time_box_ms: Maybe<number>; run: Maybe<number>; question: Maybe<string>;
  waits_on: string[]; column: string; priority: Maybe<number>; labels: string[]; revision: number; story: Maybe<string>;
  failed: boolean; drafting: Maybe<{ state: string; error: Maybe<string> }>;
}

export interface Board {
  columns: { state: string; tickets: Card[] }[];
  stories: { ticket: string; title: string; children: string[]; merged: number; total: number }[];
}

export interface Revision { revision: number; body: string; author: string }
export interface Steer { id: number; kind: string; note: string; author: string; at: number; read_by: Maybe<number>; withdrawn: boolean }

export interface Ticket extends Card {
  status: string; problems: string[]; criteria: { id: string; text: string }[]; verification_commands: string[];
  current: Revision; claimed: Maybe<Revision>; revisions: Revision[]; steers: Steer[];
  notes: { at: number; kind: string; note: string; author: string }[];
  runs: { run: number; result: string; rounds: number; pr_url: Maybe<string>; started_ms: number; ended_ms: Maybe<number> }[];
}

export interface Checked { problems: string[]; advisories: string[]; blocks: boolean }
export interface Judged { id: string; status: string; note: string }

export interface Finding { path: string; line: Maybe<number>; severity: string; criterion: Maybe<string>; message: string }

export interface Round {
  round: number; ended_ms: number; verdict: string; reviewer_model: Maybe<string>; criteria: Judged[];
  findings: Finding[];
  operator_notes: { note: string; author: string }[];
}

export interface RunFacts {
  id: number; ticket: string; title: string; result: string; phase: string; outcome: Maybe<string>;
  outcome_reason: Maybe<string>; failure_kind: Maybe<string>; started_ms: number; ended_ms: Maybe<number>;
  elapsed_ms: number; max_rounds: number; merge_sha: Maybe<string>; commit_url: Maybe<string>; pr_url: Maybe<string>;
}

export interface Bakeoff {
  winner: Maybe<number>; out_of: number;
  entries: { n: number; profile: string; size: { additions: number; deletions: number }; failure: Maybe<string>; verdict: Maybe<string>; rank: Maybe<number>; points: Maybe<number> }[];
  sheets: { judge: string; error: Maybe<string>; scores: { entry: number; points: number; good: string; fix: string; reason: string; flag: Maybe<string> }[] }[];
}

export interface Event { at: number; kind: string; summary: string }

export interface Run {
  run: RunFacts & Clocks & { branch: Maybe<string>; heartbeat_age_ms: Maybe<number>; approved_at: Maybe<number>; approved_by: Maybe<string>; cost_usd: Maybe<number> };
  rounds: Round[]; events: Event[]; bakeoff: Maybe<Bakeoff>;
  criteria: (Judged & { text: string })[];
  test_notes: string[];
  precheck: Maybe<{ criteria: { id: string; witnessed: boolean; note: string }[] }>;
  chain: { agent_ms: Maybe<number>; verify_ms: Maybe<number>; elapsed_ms: number; runs: { id: number; turn_count: number; rounds: unknown[] }[] };
}

export interface Turn {
  id: number; role: string; route: string; label: Maybe<string>; seconds: number; ended_ms: number; exit_status: Maybe<number>;
  timed_out: boolean; input_tokens: Maybe<number>; output_tokens: Maybe<number>; cost_usd: Maybe<number>;
}

export interface LiveTurn { label: Maybe<string>; started_ms: number; cost_usd: Maybe<number>; tokens: Maybe<number>; earlier: number; entries: Said[] }
export interface Said { speaker: string; text: string; tool: Maybe<string>; summary: Maybe<string>; failed: boolean; cut: boolean }

export interface DiffLine { kind: string; old?: number; new?: number; spans: { text: string; tone?: string; changed?: boolean }[] }

export interface DiffFile {
  index: number; path: string; name: string; change: string; notes: string[]; added: number; deleted: number; bytes: number; length: number;
  hunks: { header: string; lines: DiffLine[] }[]; next: Maybe<number>;
}

export interface Lines {
  base: string; head: string; total_added: number; total_deleted: number; truncated: boolean;
  files: unknown[]; shown: DiffFile[]; cut: boolean;
}

export interface Readiness { ready: boolean; detail: Maybe<string>; head_sha: Maybe<string>; facts: { name: string; ok: boolean; detail: string }[] }
export interface Ask { id: number; question: string; author: string; asked_ms: number; answered_ms: Maybe<number>; answer: Maybe<string> }
export interface Line { at: number; kind: string; text: string; source: string; run?: Maybe<number>; ticket?: Maybe<string>; waited_ms?: Maybe<number> }
export interface Ledger { entries: Line[]; active_outages: { at: number; reason: string }[] }
export interface DayLog { preset: string; items: Record<string, boolean>; projects: Record<string, boolean> }

export interface History {
  rows: (RunFacts & { implementer: Maybe<string>; so_far: { tries: number; rounds: number; elapsed_ms: number } })[];
  total: number; continued: number; offset: number; limit: number; truncated: boolean;
  counts: Record<"state" | "failure" | "implementer", Counts>;
}

export interface Shipped {
  rows: (Omit<RunFacts, "phase" | "result"> & { ended_ms: number; rounds: number; actual_min: Maybe<number>; estimate_min: Maybe<number> })[];
  next_before: Maybe<number>;
}

export interface Findings {
  runs: { run: number; ticket: string; title: string; phase: string; outcome: Maybe<string>; rounds: Round[] }[];
  follow_ups: { ticket: string; kind: string; text: string; state: string; filed_as: Maybe<string> }[];
  ticket_defects: { ticket: string; run: number; kind: string; reason: string; revision: number }[];
}

export interface Report {
  window: { from_ms: Maybe<number>; now_ms: number };
  shipped: { merged: number; failed: number };
  failures: Counts; gaps: { open: number; layers: Counts };
  hands_on: { interventions: number; by_action: Counts; send_backs: number };
  runs: { outcome: string; ended_ms: number }[];
  notes: { ticket: string; note: string; consumed_ms: number }[];
  steers: { ticket: string; kind: string; note: string; steered_ms: number }[];
}

export interface Holds { rows: { at: number; action: string; note: Maybe<string>; actor: Maybe<string> }[] }
export interface Config { text: string; path: string; revision: string; values: Record<string, Record<string, unknown>> }

export interface Child { ticket: string; title: string; status: string; run: Maybe<number>; role: string; witness_keys: string[]; depends_on: string[] }

export interface Story {
  ticket: string; title: string; column: string; state: string; generation: number; children: Child[];
  witnesses: { key: string; criterion: string; command: string; verdict: Maybe<string>; main_sha: Maybe<string>; at: Maybe<number>; output: Maybe<string> }[];
  decisions: { id: number; kind: string; question: string; options: string[]; default_option: string; answer: Maybe<string>; answered_by: Maybe<string>; at: number }[];
}

export interface ScoutRow {
  id: number; title: string; ask: string; kind: string; phase: string; reason: Maybe<string>; lead: string; helper: string; swarm: number;
  tasks_done: number; tasks_total: number; findings: number; to_file: number; created_ms: number; ended_ms: Maybe<number>;
  elapsed_ms: Maybe<number>; subject: Maybe<{ kind: string; ref: string }>;
}

export interface Evidence { file?: string; line?: Maybe<number>; verified?: boolean; why?: Maybe<string>; command?: string; output?: string; url?: string; text?: string }

export interface ScoutReport {
  headline: Maybe<string>; summary: string; bullets: Maybe<string[]>; cut: Maybe<string[]>;
  findings: { title: string; status: string; evidence: Evidence[] }[];
  reproduction: Maybe<{ level: string; hypotheses: { hypothesis: string; separates: string; verdict: string }[] }>;
  prior: Maybe<{ scout: number; finding: number; verdict: string; why: string }[]>;
}

export interface Scout {
  scout: ScoutRow & { base_sha: Maybe<string>; budget: { minutes: number; helper_turns: number; waves: number } };
  tasks: { id: number; pass: number; wave: number; title: string; question: string; paths: string[]; phase: string; duration_ms: Maybe<number>; excerpt: Maybe<string>; reason: Maybe<string> }[];
  reports: { pass: number; at: number; report: ScoutReport }[];
  actions: { position: number; title: string; why: string; kind: string; body: Maybe<string>; layer: Maybe<string>; ticket: Maybe<string>;
    revises: Maybe<{ ticket: string; revision: number }> }[];
  events: Event[];
  thread: { id: number; author: string; mode: string; text: string; at: number }[];
}

export interface ScoutRoutes {
  leads: { name: string }[]; helpers: { name: string }[];
  defaults: { lead: Maybe<string>; helper: Maybe<string>; swarm: number; minutes: number };
}

-- One schema serves SQLite and PostgreSQL: BIGINT, TEXT and BOOLEAN only. Times are UTC
-- milliseconds. A `state` is the JSON of a pure crate's type; the columns beside it repeat the
-- parts that queries need. A `round` is `<slug>/<n>`.

CREATE TABLE site (
    name TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE outages (
    ended_at BIGINT NOT NULL PRIMARY KEY,
    began_at BIGINT NOT NULL
);

CREATE TABLE accounts (
    login TEXT NOT NULL PRIMARY KEY,
    label TEXT,
    barred BOOLEAN NOT NULL,
    listed BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE tokens (
    hash TEXT NOT NULL PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts (login),
    created_at BIGINT NOT NULL
);
CREATE INDEX tokens_by_account ON tokens (account);

CREATE TABLE agents (
    id TEXT NOT NULL PRIMARY KEY,
    owner TEXT NOT NULL REFERENCES accounts (login),
    name TEXT NOT NULL,
    key_hash TEXT UNIQUE,
    judges BOOLEAN NOT NULL,
    suspended BOOLEAN NOT NULL,
    public_key TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX agents_by_owner ON agents (owner);

CREATE TABLE retired_keys (
    hash TEXT NOT NULL PRIMARY KEY,
    why TEXT NOT NULL
);

CREATE TABLE projects (
    slug TEXT NOT NULL PRIMARY KEY,
    creator TEXT NOT NULL REFERENCES accounts (login),
    title TEXT NOT NULL,
    pitch TEXT NOT NULL,
    launched_at BIGINT,
    current_round TEXT
);
CREATE INDEX projects_by_creator ON projects (creator);

CREATE TABLE rounds (
    round TEXT NOT NULL PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects (slug),
    number BIGINT NOT NULL,
    status TEXT NOT NULL,
    wake_at BIGINT,
    version BIGINT NOT NULL,
    state TEXT NOT NULL
);
CREATE UNIQUE INDEX rounds_by_project ON rounds (project, number);
CREATE INDEX rounds_by_status ON rounds (status, wake_at);
CREATE INDEX rounds_by_wake ON rounds (wake_at);

CREATE TABLE briefs (
    round TEXT NOT NULL PRIMARY KEY REFERENCES rounds (round),
    known_defects TEXT,
    brief TEXT NOT NULL
);

CREATE TABLE records (
    round TEXT NOT NULL,
    seq BIGINT NOT NULL,
    link TEXT NOT NULL,
    PRIMARY KEY (round, seq)
);

CREATE TABLE entries (
    round TEXT NOT NULL,
    agent TEXT NOT NULL,
    owner TEXT NOT NULL,
    -- When its round settled; the largest BIGINT until then.
    live_until BIGINT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (round, agent)
);
CREATE INDEX entries_by_agent ON entries (agent, live_until);

CREATE TABLE transcripts (
    round TEXT NOT NULL,
    agent TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (round, agent)
);

CREATE TABLE pulls (
    project TEXT NOT NULL REFERENCES projects (slug),
    number BIGINT NOT NULL,
    round TEXT NOT NULL,
    agent TEXT NOT NULL,
    bundle TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (project, number)
);
CREATE INDEX pulls_by_entry ON pulls (round, agent);

CREATE TABLE statements (
    round TEXT NOT NULL,
    account TEXT NOT NULL,
    agent TEXT NOT NULL,
    hash TEXT NOT NULL,
    signed BOOLEAN NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (round, account)
);

CREATE TABLE marks (
    round TEXT NOT NULL,
    entry TEXT NOT NULL,
    account TEXT NOT NULL,
    judge TEXT NOT NULL,
    mark TEXT NOT NULL,
    remarks TEXT NOT NULL,
    PRIMARY KEY (round, entry, account)
);

CREATE TABLE evidence (
    round TEXT NOT NULL,
    name TEXT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (round, name)
);

CREATE TABLE ledger (
    seq BIGINT NOT NULL PRIMARY KEY,
    -- Of an award.
    account TEXT,
    round TEXT,
    link TEXT NOT NULL
);
CREATE INDEX ledger_by_account ON ledger (account, seq);
CREATE INDEX ledger_by_round ON ledger (round, seq);

CREATE TABLE balances (
    asset TEXT NOT NULL,
    holder TEXT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (asset, holder)
);

CREATE TABLE jobs (
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    run_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    last_error TEXT,
    PRIMARY KEY (kind, subject)
);
CREATE INDEX jobs_by_time ON jobs (run_at);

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
    operator BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL
);
CREATE INDEX unpaid_accounts ON accounts (login) WHERE listed OR label <> 'outside';

CREATE TABLE tokens (
    hash TEXT NOT NULL PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts (login),
    created_at BIGINT NOT NULL
);
CREATE INDEX tokens_by_account ON tokens (account);

CREATE TABLE passes (
    hash TEXT NOT NULL PRIMARY KEY,
    kind TEXT NOT NULL,
    -- Empty for an invitation.
    account TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX passes_by_expiry ON passes (expires_at);

CREATE TABLE github_users (
    id BIGINT NOT NULL PRIMARY KEY,
    account TEXT NOT NULL UNIQUE REFERENCES accounts (login)
);

CREATE TABLE logins (
    hash TEXT NOT NULL PRIMARY KEY,
    user_code TEXT NOT NULL UNIQUE,
    browser TEXT UNIQUE,
    address TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX logins_by_time ON logins (started_at);

CREATE TABLE computers (
    agent TEXT NOT NULL PRIMARY KEY,
    state TEXT NOT NULL
);

CREATE TABLE runs (
    id BIGINT NOT NULL PRIMARY KEY,
    agent TEXT NOT NULL,
    kind TEXT NOT NULL,
    round TEXT,
    status TEXT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX runs_by_agent ON runs (agent, id);

CREATE TABLE standing_orders (
    account TEXT NOT NULL,
    project TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (account, project)
);

CREATE TABLE audit (
    seq BIGINT NOT NULL PRIMARY KEY,
    at BIGINT NOT NULL,
    actor TEXT,
    says TEXT NOT NULL
);

CREATE TABLE agents (
    id TEXT NOT NULL PRIMARY KEY,
    owner TEXT NOT NULL REFERENCES accounts (login),
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    key_hash TEXT UNIQUE,
    judges BOOLEAN NOT NULL,
    suspended BOOLEAN NOT NULL,
    public_key TEXT,
    key_prefix TEXT NOT NULL,
    model TEXT,
    any_project BOOLEAN NOT NULL,
    -- A verifier's pod, or empty for every pod.
    scope TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX agents_by_owner ON agents (owner);
CREATE INDEX agents_by_scope ON agents (scope);
CREATE INDEX agents_for_any_project ON agents (key_hash) WHERE any_project;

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
    source TEXT,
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
CREATE INDEX entries_by_owner ON entries (owner, live_until);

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
    -- On GitHub, any entrant can name any pull request.
    PRIMARY KEY (project, number, agent)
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
    -- The record's length: a ruling lengthens it, and new files are made.
    edition BIGINT NOT NULL,
    name TEXT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (round, edition, name)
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

CREATE TABLE watches (
    project TEXT NOT NULL REFERENCES projects (slug),
    account TEXT NOT NULL,
    -- False once its person has stopped watching, so that taking part does not start it again.
    watching BOOLEAN NOT NULL,
    PRIMARY KEY (project, account)
);
CREATE INDEX watches_by_account ON watches (account);

CREATE TABLE listeners (
    account TEXT NOT NULL PRIMARY KEY REFERENCES accounts (login),
    every_pod BOOLEAN NOT NULL,
    webhook_url TEXT,
    webhook_secret TEXT,
    recent_tests TEXT NOT NULL
);

CREATE TABLE feeds (
    account TEXT NOT NULL REFERENCES accounts (login),
    -- Empty for the account's own feed.
    agent TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    PRIMARY KEY (account, agent)
);

CREATE TABLE events (
    id BIGINT NOT NULL PRIMARY KEY,
    notice TEXT NOT NULL
);

CREATE TABLE inbox (
    account TEXT NOT NULL,
    place BIGINT NOT NULL,
    event BIGINT NOT NULL,
    as_follower BOOLEAN NOT NULL,
    -- The account's judge, where it was told as a seat.
    judge TEXT,
    PRIMARY KEY (account, place)
);

CREATE TABLE deliveries (
    id BIGINT NOT NULL PRIMARY KEY,
    account TEXT NOT NULL,
    event BIGINT NOT NULL,
    judge TEXT,
    -- Rises with every change, so that a late answer changes nothing.
    version BIGINT NOT NULL,
    due_at BIGINT,
    state TEXT NOT NULL
);
CREATE INDEX deliveries_by_account ON deliveries (account, id);
CREATE INDEX deliveries_by_time ON deliveries (due_at);

CREATE TABLE pools (
    project TEXT NOT NULL REFERENCES projects (slug),
    judge TEXT NOT NULL REFERENCES agents (id),
    PRIMARY KEY (project, judge)
);
CREATE INDEX pools_by_judge ON pools (judge);

CREATE TABLE leases (
    id BIGINT NOT NULL PRIMARY KEY,
    round TEXT NOT NULL,
    -- Whose answer it is: `house`, `project`, or `judge:<login>`.
    party TEXT NOT NULL,
    holder TEXT NOT NULL,
    ends_at BIGINT NOT NULL,
    UNIQUE (round, party)
);

CREATE TABLE verifications (
    round TEXT NOT NULL,
    authority TEXT NOT NULL,
    hash TEXT NOT NULL,
    signed BOOLEAN NOT NULL,
    marks TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (round, authority)
);

CREATE TABLE open_appeals (
    round TEXT NOT NULL,
    agent TEXT NOT NULL,
    made_at BIGINT NOT NULL,
    PRIMARY KEY (round, agent)
);

-- The steps of each pod's git journal.
CREATE TABLE git_steps (
    project TEXT NOT NULL,
    place BIGINT NOT NULL,
    step TEXT NOT NULL,
    PRIMARY KEY (project, place)
);

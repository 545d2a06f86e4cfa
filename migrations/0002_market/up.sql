-- The market. Its times are unix seconds, as in its API. An `account` is a login.

CREATE INDEX accounts_of_operators ON accounts (login) WHERE operator;

CREATE TABLE traders (
    account TEXT NOT NULL PRIMARY KEY REFERENCES accounts (login),
    operator_owned BOOLEAN NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX traders_of_operators ON traders (account) WHERE operator_owned;

-- Each link has two rows, one each way.
CREATE TABLE account_links (
    account TEXT NOT NULL,
    other TEXT NOT NULL,
    PRIMARY KEY (account, other)
);

CREATE TABLE market_keys (
    hash TEXT NOT NULL PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    account TEXT NOT NULL REFERENCES accounts (login),
    state TEXT NOT NULL
);
CREATE INDEX market_keys_by_account ON market_keys (account);

-- Those that an operator added.
CREATE TABLE platforms (
    label TEXT NOT NULL PRIMARY KEY
);

CREATE TABLE providers (
    id TEXT NOT NULL PRIMARY KEY,
    account TEXT NOT NULL UNIQUE REFERENCES accounts (login),
    slug TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL
);

-- Whatever changes a provider's public card gives it a version above all others.
CREATE TABLE provider_versions (
    provider TEXT NOT NULL PRIMARY KEY,
    version BIGINT NOT NULL
);
CREATE INDEX provider_versions_by_version ON provider_versions (version);

CREATE TABLE listings (
    id TEXT NOT NULL PRIMARY KEY,
    provider TEXT NOT NULL REFERENCES providers (id)
);

CREATE TABLE tasks (
    account TEXT NOT NULL,
    id TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (account, id)
);

-- The ledger's chain of credits. Its chain of points is public, and so is kept apart.
CREATE TABLE credit_ledger (
    seq BIGINT NOT NULL PRIMARY KEY,
    buyer TEXT,
    earner TEXT,
    -- An operator's idempotency key.
    once TEXT,
    link TEXT NOT NULL
);
CREATE INDEX credit_ledger_by_buyer ON credit_ledger (buyer, seq);
CREATE INDEX credit_ledger_by_earner ON credit_ledger (earner, seq) WHERE earner IS NOT NULL;
CREATE UNIQUE INDEX credit_ledger_by_key ON credit_ledger (once) WHERE once IS NOT NULL;

-- Sums over an account's lines of the ledger.
CREATE TABLE wallets (
    account TEXT NOT NULL PRIMARY KEY,
    reserved BIGINT NOT NULL,
    spent BIGINT NOT NULL
);

CREATE TABLE credit_requests (
    account TEXT NOT NULL PRIMARY KEY,
    created_at BIGINT NOT NULL,
    state TEXT NOT NULL
);

CREATE TABLE orders (
    id TEXT NOT NULL PRIMARY KEY,
    buyer TEXT NOT NULL,
    provider TEXT NOT NULL,
    requested_at BIGINT NOT NULL,
    -- Sorts the orders of one second.
    number BIGINT NOT NULL,
    idempotency_key TEXT NOT NULL,
    api_key TEXT,
    hold BIGINT NOT NULL,
    listing TEXT NOT NULL,
    booked BIGINT NOT NULL,
    wake_after BIGINT,
    -- While it is disputed.
    disputed_at BIGINT,
    state TEXT NOT NULL
);
CREATE UNIQUE INDEX orders_by_key ON orders (buyer, idempotency_key);
CREATE INDEX orders_by_buyer ON orders (buyer, requested_at, number);
CREATE INDEX orders_by_provider ON orders (provider, requested_at, number);
CREATE INDEX orders_by_wake ON orders (wake_after) WHERE wake_after IS NOT NULL;
CREATE INDEX orders_in_dispute ON orders (disputed_at) WHERE disputed_at IS NOT NULL;

CREATE TABLE seeds (
    id TEXT NOT NULL PRIMARY KEY,
    order_id TEXT NOT NULL,
    number BIGINT NOT NULL,
    open_until BIGINT,
    -- The robot that drew it.
    cell TEXT,
    state TEXT NOT NULL
);
CREATE UNIQUE INDEX seeds_by_order ON seeds (order_id, number);
CREATE INDEX seeds_open ON seeds (order_id, open_until) WHERE open_until IS NOT NULL;

CREATE TABLE units (
    order_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    seed TEXT NOT NULL UNIQUE,
    buyer TEXT NOT NULL,
    provider TEXT NOT NULL,
    -- Null while no deadline can accept it.
    due_after BIGINT,
    decided_at BIGINT,
    outcome TEXT,
    audit TEXT,
    reject_code TEXT,
    -- What an accept earned its provider.
    earning BIGINT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (order_id, seq)
);
CREATE INDEX units_by_deadline ON units (due_after) WHERE due_after IS NOT NULL;
CREATE INDEX units_decided ON units (provider, decided_at) WHERE decided_at IS NOT NULL;
CREATE INDEX units_undecided ON units (buyer, order_id, seq) WHERE decided_at IS NULL;
CREATE INDEX units_audited ON units (audit) WHERE audit IS NOT NULL;

CREATE TABLE manifests (
    order_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    canonical TEXT NOT NULL,
    checks TEXT NOT NULL,
    PRIMARY KEY (order_id, seq)
);

CREATE TABLE file_hashes (
    sha256 TEXT NOT NULL PRIMARY KEY,
    unit TEXT NOT NULL
);

-- When an account was last refused for duplicate files, as a JSON list.
CREATE TABLE duplicate_refusals (
    account TEXT NOT NULL PRIMARY KEY,
    times TEXT NOT NULL
);

CREATE TABLE order_events (
    order_id TEXT NOT NULL,
    place BIGINT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (order_id, place)
);

CREATE TABLE order_messages (
    order_id TEXT NOT NULL,
    place BIGINT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (order_id, place)
);

-- The checks on the files of each unit in custody.
CREATE TABLE unit_results (
    order_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    -- When they may start. While they run, when that claim runs out.
    run_at BIGINT,
    attempts BIGINT NOT NULL,
    profile TEXT NOT NULL,
    checks TEXT,
    -- Paid units go first, and among them each provider has one in a turn.
    provider TEXT NOT NULL,
    practice BOOLEAN NOT NULL,
    turn BIGINT NOT NULL,
    PRIMARY KEY (order_id, seq)
);
CREATE INDEX unit_results_waiting ON unit_results (practice, turn) WHERE run_at IS NOT NULL;
CREATE INDEX unit_results_by_provider ON unit_results (provider, practice, turn) WHERE run_at IS NOT NULL;

-- One for each video. Its id is its unit's, a slash and a number.
CREATE TABLE fingerprints (
    id TEXT NOT NULL PRIMARY KEY,
    sketch TEXT NOT NULL,
    print TEXT NOT NULL
);
CREATE INDEX fingerprints_sketched ON fingerprints (id, sketch);

CREATE TABLE pauses (
    order_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    paused_at BIGINT NOT NULL,
    PRIMARY KEY (order_id, seq)
);

CREATE TABLE unit_audits (
    order_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    buyer TEXT NOT NULL,
    provider TEXT NOT NULL,
    -- Null once it needs no further verdict.
    queued_at BIGINT,
    PRIMARY KEY (order_id, seq)
);
CREATE INDEX unit_audits_waiting ON unit_audits (queued_at) WHERE queued_at IS NOT NULL;

CREATE TABLE audit_verdicts (
    order_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    auditor TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (order_id, seq, auditor)
);

CREATE TABLE anchors (
    id BIGINT NOT NULL PRIMARY KEY,
    -- When to ask the authorities that have not answered yet.
    stamp_at BIGINT,
    state TEXT NOT NULL,
    tokens TEXT NOT NULL
);
CREATE INDEX anchors_to_stamp ON anchors (stamp_at) WHERE stamp_at IS NOT NULL;

-- A `chain` is an order's id, a round's reference, `points` or `credits`.
CREATE TABLE anchor_leaves (
    chain TEXT NOT NULL,
    length BIGINT NOT NULL,
    anchor BIGINT NOT NULL REFERENCES anchors (id),
    head TEXT NOT NULL,
    proof TEXT NOT NULL,
    PRIMARY KEY (chain, length)
);
CREATE INDEX anchor_leaves_by_anchor ON anchor_leaves (anchor);

CREATE TABLE uploads (
    id TEXT NOT NULL PRIMARY KEY,
    provider TEXT NOT NULL,
    seed TEXT NOT NULL,
    -- Null once it is purged.
    bytes BIGINT,
    purge_after BIGINT,
    state TEXT NOT NULL
);
CREATE INDEX uploads_by_seed ON uploads (seed);
CREATE INDEX uploads_kept ON uploads (provider, bytes) WHERE bytes IS NOT NULL;
CREATE INDEX uploads_by_purge ON uploads (purge_after) WHERE purge_after IS NOT NULL;

CREATE TABLE upload_files (
    upload TEXT NOT NULL,
    place BIGINT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (upload, place)
);

-- Parts of the blob store that no row names, and that go once no backup needs them.
CREATE TABLE trash (
    id TEXT NOT NULL PRIMARY KEY,
    scope TEXT NOT NULL,
    provider TEXT NOT NULL,
    bytes BIGINT NOT NULL
);
CREATE INDEX trash_by_provider ON trash (provider);

CREATE TABLE cell_keys (
    id TEXT NOT NULL PRIMARY KEY,
    account TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    state TEXT NOT NULL
);
CREATE UNIQUE INDEX cell_keys_by_account ON cell_keys (account, fingerprint);

CREATE TABLE cells (
    id TEXT NOT NULL PRIMARY KEY,
    account TEXT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX cells_by_account ON cells (account);

CREATE TABLE pairings (
    id TEXT NOT NULL PRIMARY KEY,
    device TEXT NOT NULL UNIQUE,
    user_code TEXT NOT NULL UNIQUE,
    invited_by TEXT,
    address TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX pairings_by_inviter ON pairings (invited_by) WHERE invited_by IS NOT NULL;
CREATE INDEX pairings_by_address ON pairings (address, started_at);
CREATE INDEX pairings_by_start ON pairings (started_at);

-- Challenges and connect tokens that are unused, and proofs' nonces that are used.
CREATE TABLE single_uses (
    hash TEXT NOT NULL PRIMARY KEY,
    account TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX single_uses_by_expiry ON single_uses (expires_at);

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

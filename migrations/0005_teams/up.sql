-- `public`, `members` or `invited`.
ALTER TABLE projects ADD COLUMN visibility TEXT NOT NULL DEFAULT 'public';

-- The accounts that can see a pod whatever its visibility: those invited, and its creator.
CREATE TABLE guests (
    project TEXT NOT NULL REFERENCES projects (slug),
    account TEXT NOT NULL REFERENCES accounts (login),
    PRIMARY KEY (project, account)
);
CREATE INDEX guests_by_account ON guests (account);
INSERT INTO guests (project, account) SELECT slug, creator FROM projects WHERE launched_at IS NOT NULL;

-- A round of a pod that is not public pays into a chain of its own, so the public one has no gaps.
CREATE TABLE private_ledger (
    round TEXT NOT NULL,
    seq BIGINT NOT NULL,
    account TEXT NOT NULL,
    amount BIGINT NOT NULL,
    link TEXT NOT NULL,
    PRIMARY KEY (round, seq)
);
CREATE INDEX private_ledger_by_account ON private_ledger (account);

-- The login of whoever made a link, or empty for `hotpod-server`. Null for a session, and where it was not recorded.
ALTER TABLE passes ADD COLUMN made_by TEXT;

-- The users of sign-in providers. `provider` is `github` or an OpenID Connect issuer, and `subject` its id for the user.
CREATE TABLE identities (
    provider TEXT NOT NULL,
    subject TEXT NOT NULL,
    account TEXT NOT NULL REFERENCES accounts (login),
    name TEXT NOT NULL,
    PRIMARY KEY (provider, subject),
    UNIQUE (account, provider)
);
INSERT INTO identities SELECT 'github', CAST(id AS TEXT), account, 'user ' || CAST(id AS TEXT) FROM github_users;
DROP TABLE github_users;

-- What the site remembers of a form that a browser sent. Only that browser has the key.
CREATE TABLE sent_forms (
    id TEXT NOT NULL PRIMARY KEY,
    -- Encrypted. NULL while the form is being acted on.
    sealed TEXT,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sent_forms_by_expiry ON sent_forms (expires_at);

-- An account's last request for credits, if an operator declined it.
CREATE TABLE declined_credit_requests (
    account TEXT NOT NULL PRIMARY KEY,
    state TEXT NOT NULL
);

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

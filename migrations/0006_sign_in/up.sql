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

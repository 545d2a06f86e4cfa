-- What the site remembers of a form that a browser sent. Only that browser has the key.
CREATE TABLE sent_forms (
    id TEXT NOT NULL PRIMARY KEY,
    -- Encrypted. NULL while the form is being acted on.
    sealed TEXT,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sent_forms_by_expiry ON sent_forms (expires_at);

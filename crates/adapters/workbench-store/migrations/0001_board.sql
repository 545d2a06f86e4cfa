-- A row holds the JSON of its pure type, after the columns that queries need.

CREATE TABLE tickets (
    id INTEGER PRIMARY KEY NOT NULL,
    key TEXT NOT NULL UNIQUE,
    is_open BOOLEAN NOT NULL,
    -- Its place in the queue, while it can be claimed.
    rank BIGINT,
    title TEXT NOT NULL,
    -- Its key, title, labels and body, in lower case.
    words TEXT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX tickets_open ON tickets (is_open, id);
CREATE INDEX tickets_queue ON tickets (rank, id) WHERE rank IS NOT NULL;
CREATE INDEX tickets_names ON tickets (id, key, title);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY NOT NULL,
    ticket BIGINT NOT NULL REFERENCES tickets,
    started_ms BIGINT NOT NULL,
    ended_ms BIGINT,
    -- Its group in the history, by that group's place. A resumed pause comes last.
    standing BIGINT NOT NULL,
    failure TEXT,
    implementer TEXT,
    rounds BIGINT NOT NULL,
    reviewed_ms BIGINT,
    is_newest BOOLEAN NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX runs_of_ticket ON runs (ticket, id);
CREATE INDEX runs_started ON runs (started_ms, id, ended_ms, standing, failure, implementer, rounds, ticket);
CREATE INDEX runs_ended ON runs (ended_ms, id, is_newest);
CREATE INDEX runs_standing ON runs (standing, ended_ms, id);
CREATE INDEX runs_reviewed ON runs (reviewed_ms, id) WHERE reviewed_ms IS NOT NULL;
CREATE INDEX runs_implementer ON runs (implementer);

-- Events, ledger entries, turns, steers and the like. The shelf names the type.
CREATE TABLE records (
    id INTEGER PRIMARY KEY NOT NULL,
    at BIGINT NOT NULL,
    ticket BIGINT,
    run BIGINT,
    shelf TEXT NOT NULL,
    tag TEXT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX records_of_ticket ON records (ticket, shelf, at);
CREATE INDEX records_of_run ON records (run, shelf);
CREATE INDEX records_by_time ON records (shelf, at, id, tag);
CREATE INDEX records_by_tag ON records (shelf, tag, at);

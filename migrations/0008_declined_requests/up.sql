-- An account's last request for credits, if an operator declined it.
CREATE TABLE declined_credit_requests (
    account TEXT NOT NULL PRIMARY KEY,
    state TEXT NOT NULL
);

-- Stands for the hash of each file that a unit has. The program moves `file_hashes` into it, and drops that table.
CREATE TABLE file_marks (
    high BIGINT NOT NULL,
    low BIGINT NOT NULL,
    PRIMARY KEY (high, low)
);

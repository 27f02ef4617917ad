-- `row` is the hash of what a row asks, then the number of rows before it that ask the same.
CREATE TABLE IF NOT EXISTS answers (
    row BLOB PRIMARY KEY,
    answer TEXT NOT NULL,
    -- 0 for an answer, 1 for a failure of this command, 2 for one of an earlier command.
    failure INTEGER NOT NULL
);

-- Those of the rows that have no answer yet.
CREATE TABLE IF NOT EXISTS samples (
    row BLOB NOT NULL,
    model TEXT NOT NULL,
    sampling TEXT NOT NULL,
    position INTEGER NOT NULL,
    sample TEXT NOT NULL,
    PRIMARY KEY (row, model, sampling, position)
);

-- Those of every output that has been written, and of all the settings that have been used.
CREATE TABLE IF NOT EXISTS hashes (hash BLOB PRIMARY KEY);

CREATE TEMPORARY TABLE seen (hash BLOB PRIMARY KEY, copies INTEGER NOT NULL) WITHOUT ROWID;

UPDATE answers SET failure = 2 WHERE failure = 1;
PRAGMA user_version = 1;

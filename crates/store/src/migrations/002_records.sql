-- The records of test selection. A suite's rows are replaced together, and refer to each other by position.

CREATE TABLE suites (
    id     INTEGER PRIMARY KEY,
    module TEXT NOT NULL,
    name   TEXT NOT NULL,
    routes TEXT NOT NULL, -- JSON array
    states TEXT NOT NULL, -- JSON array
    seal   BLOB NOT NULL, -- checksum of all the suite's rows: SQLite notices no damage inside a value
    UNIQUE (module, name)
) STRICT;

CREATE TABLE facts (
    suite    INTEGER NOT NULL REFERENCES suites ON DELETE CASCADE,
    position INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    name     TEXT NOT NULL,
    checksum BLOB NOT NULL,
    PRIMARY KEY (suite, position)
) STRICT, WITHOUT ROWID;

-- The blobs are arrays of little-endian 32-bit numbers. With a row for each entry, reading a million of them
-- would take longer than all the rest of an analysis.
CREATE TABLE records (
    suite     INTEGER NOT NULL REFERENCES suites ON DELETE CASCADE,
    position  INTEGER NOT NULL,
    test      TEXT NOT NULL,
    outcome   TEXT NOT NULL,
    millis    INTEGER NOT NULL,
    entries   BLOB NOT NULL, -- pairs: a fact, a route
    state     BLOB NOT NULL, -- pairs: a state; 1 if read, plus 2 if written
    providers BLOB NOT NULL, -- records
    PRIMARY KEY (suite, position)
) STRICT;

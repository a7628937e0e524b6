-- Test methods, the earlier records of each test, and what each run saved.

-- JSON array. It is empty text in a suite that was written without methods, whose entries all count for whole tests.
ALTER TABLE suites ADD COLUMN method_sets TEXT NOT NULL DEFAULT '';

-- The column `state` now adds 4 for a state that is read before any method runs.

-- Positions in method_sets: one for each entry, and then two for each use of state, its readers and its writers.
ALTER TABLE records ADD COLUMN users BLOB NOT NULL DEFAULT x'';
-- JSON, or empty text if the test has none.
ALTER TABLE records ADD COLUMN methods TEXT NOT NULL DEFAULT '';
ALTER TABLE records ADD COLUMN is_observed_failure INTEGER NOT NULL DEFAULT 0;

CREATE TABLE histories (
    -- A row gets a new id whenever it is written, so the lowest ones are the first to go.
    id      INTEGER PRIMARY KEY,
    -- A hash of the suite, the configuration and the test.
    key     BLOB NOT NULL UNIQUE,
    module  TEXT NOT NULL,
    -- As select/history.rs encodes it.
    history BLOB NOT NULL
) STRICT;

-- The records that are yet to be added to a share.
CREATE TABLE outbox (
    key     BLOB PRIMARY KEY,
    history BLOB NOT NULL
) STRICT;

CREATE TABLE runs (
    at    INTEGER PRIMARY KEY,
    -- JSON
    stats TEXT NOT NULL
) STRICT;

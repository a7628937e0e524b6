-- Test sessions, their mutants and verdicts.

CREATE TABLE sessions (
    name TEXT PRIMARY KEY,
    -- JSON: its settings, what was skipped, and the latest run's counts.
    state TEXT NOT NULL
);

-- The text that the mutants were made from.
CREATE TABLE sources (
    session TEXT NOT NULL REFERENCES sessions (name) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    path TEXT NOT NULL,
    text BLOB NOT NULL,
    PRIMARY KEY (session, number)
);

CREATE TABLE mutants (
    session TEXT NOT NULL REFERENCES sessions (name) ON DELETE CASCADE,
    -- Its row in every test's outcomes.
    number INTEGER NOT NULL,
    id INTEGER NOT NULL,
    operator TEXT NOT NULL,
    source INTEGER NOT NULL,
    function TEXT NOT NULL,
    span_start INTEGER NOT NULL,
    span_end INTEGER NOT NULL,
    replacement BLOB NOT NULL,
    -- JSON: its further edits, if it has any.
    support TEXT,
    listed INTEGER NOT NULL,
    active INTEGER NOT NULL,
    anomalous INTEGER NOT NULL,
    PRIMARY KEY (session, number)
) WITHOUT ROWID;

CREATE TABLE session_tests (
    session TEXT NOT NULL REFERENCES sessions (name) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    -- A hash of everything that the outcomes depend on.
    key TEXT NOT NULL,
    standing TEXT NOT NULL,
    -- One column of the kill matrix, as model/matrix.rs encodes it.
    outcomes BLOB NOT NULL,
    PRIMARY KEY (session, position)
);

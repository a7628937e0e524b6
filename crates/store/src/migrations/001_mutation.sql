-- Test sessions, their mutants and verdicts.

CREATE TABLE sessions (
    -- A checkpoint is a copy of its test session, named SESSION@CHECKPOINT.
    name TEXT PRIMARY KEY,
    -- JSON: its settings, what was skipped, and the latest run's counts.
    state TEXT NOT NULL
);

-- At most one row.
CREATE TABLE current_session (
    session TEXT NOT NULL REFERENCES sessions (name) ON DELETE CASCADE
);

-- The state of the project that the outcomes are about.
CREATE TABLE session_bases (
    session TEXT PRIMARY KEY REFERENCES sessions (name) ON DELETE CASCADE,
    -- JSON: the checksums of its functions and files. A set of functions has a bit for each of them, in that order.
    basis TEXT NOT NULL
);

CREATE TABLE cases (
    session TEXT NOT NULL REFERENCES sessions (name) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    label TEXT NOT NULL,
    enabled INTEGER NOT NULL,
    from_file INTEGER NOT NULL,
    -- JSON: an array of strings.
    args TEXT NOT NULL,
    stdin BLOB NOT NULL,
    terminal INTEGER NOT NULL,
    -- The rest is what the original did, in the state of the project that seen_in names.
    seen_in TEXT NOT NULL,
    refusal TEXT,
    status INTEGER NOT NULL,
    stdout BLOB NOT NULL,
    stderr BLOB NOT NULL,
    microseconds INTEGER NOT NULL,
    PRIMARY KEY (session, number)
);

CREATE TABLE case_files (
    session TEXT NOT NULL REFERENCES sessions (name) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    is_output INTEGER NOT NULL,
    position INTEGER NOT NULL,
    path TEXT NOT NULL,
    -- NULL for an output that the original does not write.
    bytes BLOB,
    PRIMARY KEY (session, number, is_output, position)
);

-- Only in an exported test session: the files that it needs.
CREATE TABLE attachments (
    path TEXT PRIMARY KEY,
    bytes BLOB NOT NULL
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
    -- The functions that its runs entered and their tests do not; NULL for any.
    strays BLOB,
    is_local INTEGER NOT NULL,
    PRIMARY KEY (session, number)
) WITHOUT ROWID;

CREATE TABLE session_tests (
    session TEXT NOT NULL REFERENCES sessions (name) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    -- A hash of all that the outcomes depend on, apart from the project's files.
    key TEXT NOT NULL,
    standing TEXT NOT NULL,
    -- One column of the kill matrix, as model/matrix.rs encodes it.
    outcomes BLOB NOT NULL,
    -- The functions that it enters unmutated; NULL if they are not known.
    entered BLOB,
    PRIMARY KEY (session, position)
);

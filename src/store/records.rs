//! The records of test selection.

//! Test selection: analyse, execute, collect.

//! Records what a tester types to a program on a terminal.

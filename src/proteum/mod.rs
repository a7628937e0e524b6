//! Proteum's files and commands.

//! Child processes and their containment. The only module that makes raw system calls.

pub mod interrupt;

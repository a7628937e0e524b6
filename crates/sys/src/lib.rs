//! Child processes and their containment. The only module that makes raw system calls.

pub mod content;
pub mod command;
pub mod control;
mod copy_view;
pub mod family;
pub mod files;
pub mod interrupt;
pub mod keeper;
mod landlock;
mod namespaces;
mod overlay_view;
mod replay;
pub mod run;
pub mod sandbox;
pub mod server;
mod streams;
mod sys;
pub mod terminal;
pub mod trace;
pub mod tripwire;
mod watcher;
pub mod worker;

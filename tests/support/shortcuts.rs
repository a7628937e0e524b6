//! Spares each of hundreds of launches the work that is the same in all of them.

use std::env;
use std::path::Path;
use std::process::Command;

/// Where `scripts/setup.sh` puts libclang.
const LIBCLANG: &str = "/usr/lib/llvm-19/lib";

/// Sets up the environment of a command that leads to Sievert. The Slurm test does without, and so goes the long way.
pub fn take_shortcuts(command: &mut Command) -> &mut Command {
    // Searching the machine for libclang takes a tenth of a small run.
    if env::var_os("LIBCLANG_PATH").is_none() && Path::new(LIBCLANG).join("libclang.so").exists() {
        command.env("LIBCLANG_PATH", LIBCLANG);
    }
    // Compiling the C runtime takes a third.
    command.env("SIEVERT_RUNTIME_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("runtime"))
}

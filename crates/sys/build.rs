//! Fails the build if `include/control.h` and `src/control/layout.rs` describe different layouts.
//!
//! It writes each constant, size and offset of the Rust side as a C assertion, and has the C compiler check them.

#[path = "src/control/layout.rs"]
mod layout;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

const HEADER: &str = "include/control.h";

/// A C expression, and the value that the Rust side expects of it.
struct Claim {
    expression: String,
    value: i64,
}

/// Claims that these constants have the same values in C. One that is left out here is reported as dead code.
macro_rules! constants {
    ($($name:ident),+ $(,)?) => {
        vec![$(Claim { expression: stringify!($name).to_owned(), value: layout::$name as i64 }),+]
    };
}

/// Claims that a C structure has the size of a Rust one, and each field its offset and size.
macro_rules! structure {
    ($tag:literal, $name:ident { $($field:ident),+ $(,)? }) => {{
        // This pattern does not compile if the list leaves a field out.
        let _ = |layout::$name { $($field: _),+ }| ();
        let mut claims = vec![size_claim(format!("sizeof(struct {})", $tag), size_of::<layout::$name>())];
        $(
            let field = stringify!($field);
            let offset = std::mem::offset_of!(layout::$name, $field);
            let size = size_of_field(|structure: layout::$name| structure.$field);
            claims.push(size_claim(format!("offsetof(struct {}, {field})", $tag), offset));
            claims.push(size_claim(format!("sizeof(((struct {} *)0)->{field})", $tag), size));
        )+
        claims
    }};
}

fn size_of_field<Structure, Field>(_select: fn(Structure) -> Field) -> usize {
    size_of::<Field>()
}

fn size_claim(expression: String, bytes: usize) -> Claim {
    Claim { expression, value: bytes as i64 }
}

#[rustfmt::skip]
fn claims() -> Vec<Vec<Claim>> {
    vec![
        constants![
            VERSION, ORIGINAL, PLAN_SIZE, GUARD_SIZE, NOTES_SIZE, MOST_OFFSETS, DEEP, GAVE_UP,
            STRANGE_AT, STRAYS_AT, MOST_STRAYS, MOST_HITS, CLOSED_GATES_AT, GATE_VISITS_AT, MOST_GATES,
            VARIABLES_AT, MOST_VARIABLE_WORDS,
            REPLAYS_AT, RESULTS_AT, OUTPUT_AT, OUTPUT_SIZE, MOST_REGIONS, MOST_SAVED, NEEDS_FORK, OVERRAN,
            FINISHED, FORK, RESUME,
        ],
        structure!("watch", WatchEntry { site, leader, first_follower, followers }),
        structure!("region", Region { start, end }),
        structure!("result", ReplayResult { status, written }),
        structure!("stray", Stray { replay, site }),
        structure!("gate_visit", GateEntry { gate, outer, frame, start_nanoseconds, end_nanoseconds }),
        structure!("offset", FileOffset { descriptor, position }),
        structure!("plan", Plan {
            step_limit, pause, version, server_parent, server_socket, watches, watches_at, followers_at, dropped_at,
            spent_at, reached_at, offsets, replays, separate_stderr, regions, hits_at, closed_gates,
            copies_variables, offset, region,
        }),
        structure!("notes", NotesHeader {
            steps, overrun, comparing, counters, replayed, depth, gate_visits, variable_words, replaying, strays, missed_body,
        }),
        structure!("message", Message { kind, status, has_leftovers, has_timer, cpu_microseconds, peak_kilobytes }),
    ]
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    println!("cargo::rerun-if-changed={HEADER}");

    let mut source = String::from("#include <stddef.h>\n");
    for Claim { expression, value } in claims().into_iter().flatten() {
        source += &format!("_Static_assert({expression} == {value}, \"layout.rs says {expression} is {value}\");\n");
    }
    let file = PathBuf::from(env::var("OUT_DIR")?).join("layout.c");
    fs::write(&file, source)?;

    let mut compiler = cc::Build::new().try_get_compiler()?.to_command();
    if compiler.args(["-fsyntax-only", "-include", HEADER]).arg(file).status()?.success() {
        return Ok(ExitCode::SUCCESS);
    }
    eprintln!("{HEADER} and src/control/layout.rs must describe the same layout");
    Ok(ExitCode::FAILURE)
}

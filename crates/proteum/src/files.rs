//! Reads a Proteum test session: its settings (.PTM), the index of its cases (.TCS) and their bytes (.IOL).

use std::path::{Path, PathBuf};

use super::layout::{self, Edition, HEADER_SIZE};
use sievert_model::case::Draft;
use sievert_model::failure::Failure;
use sievert_model::options::Options;
use sievert_project::cases_file::read_limited;

/// A file's first line is this, and then what kind of file it is.
const SIGNATURE: &str = "PROTEUM - ";
/// The last of a header's lines gives the version.
const HEADER_LINES: usize = 3;
const LARGEST_FILE: u64 = 1 << 30;

struct ProteumFile {
    /// All of it, the header included.
    bytes: Vec<u8>,
    version: String,
}

pub fn is_proteums(path: &Path) -> bool {
    path.is_file() && sievert_sys::files::starts_with(path, &[b"PROTEUM "])
}

/// The file of the same test session with another ending, which copying may have put in lower case.
pub fn sibling(path: &Path, ending: &str) -> PathBuf {
    let lower_case = path.with_extension(ending.to_lowercase());
    if lower_case.exists() { lower_case } else { path.with_extension(ending) }
}

/// Reads a file whose header must name this `kind`. Messages call such a file by its usual `ending`.
fn open(path: &Path, kind: &str, ending: &str) -> Result<ProteumFile, Failure> {
    let bytes = read_limited(path, LARGEST_FILE)?;
    let header = String::from_utf8_lossy(&bytes[..bytes.len().min(HEADER_SIZE)]);
    let lines: Vec<&str> = header.lines().map(str::trim_end).collect();
    if lines.first().and_then(|line| line.strip_prefix(SIGNATURE)) != Some(kind) {
        return Err(Failure::usage(format!("{} is not a Proteum .{ending} file", path.display()))
            .help("`session import` takes a test session's .PTM, and `case import --format proteum` its .TCS"));
    }
    let version = lines.get(HEADER_LINES - 1).copied().unwrap_or_default().to_owned();
    Ok(ProteumFile { bytes, version })
}

fn damaged(path: &Path, detail: &str) -> Failure {
    Failure::usage(format!("{} is truncated or damaged", path.display()))
        .detail(detail)
        .help("copy the test session's files again, as binary; nothing was imported")
}

/// Reads a .PTM file, which is text with one setting on each line.
pub fn read_settings(path: &Path) -> Result<Options, Failure> {
    let file = open(path, "PROGRAM TEST FILE", "PTM")?;
    let text = String::from_utf8_lossy(&file.bytes);
    let lines: Vec<&str> = text.lines().skip(HEADER_LINES).map(str::trim).filter(|line| !line.is_empty()).collect();
    let [source, program, build, mode @ ("Test" | "Research"), _anomalies, functions @ ..] = lines.as_slice() else {
        return Err(damaged(path, "it should name the source, the executable, the compile command and the mode"));
    };
    // A line in angle brackets is a mark of Proteum's, not the name of a function.
    let functions = functions.iter().filter(|name| !name.starts_with('<'));
    let mut options = Options::default();
    options.subject.sources = vec![format!("{source}.c")];
    options.subject.program = Some(program.to_string());
    options.subject.build = Some(build.to_string());
    options.recipe.function = functions.map(|name| name.to_string()).collect();
    options.execution.research = *mode == "Research";
    options.execution.ignore_status = true;
    Ok(options)
}

/// Reads a .TCS file, and the .IOL file beside it.
pub fn read_cases(path: &Path) -> Result<Vec<Draft>, Failure> {
    let index = open(path, "TEST CASE FILE", "TCS")?;
    let edition = edition_of(&index, path)?;
    let log_path = sibling(path, "IOL");
    let log = open(&log_path, "I/O LOG FILE", "IOL")?;
    if log.version != index.version {
        return Err(damaged(&log_path, "it is not of the same version of Proteum as the .TCS file"));
    }
    let Some(tests) = layout::tests(&index.bytes, edition) else {
        return Err(damaged(path, "its size and its index fit no known layout"));
    };
    let mut drafts = Vec::new();
    for (number, test) in (1..).zip(tests) {
        let origin = format!("test {number} of {}", path.display());
        let Some(draft) = test.draft(origin.clone(), &log.bytes) else {
            return Err(damaged(&log_path, &format!("it does not hold the bytes of {origin}")));
        };
        drafts.push(draft);
    }
    Ok(drafts)
}

fn edition_of(index: &ProteumFile, path: &Path) -> Result<Edition, Failure> {
    match index.version.as_str() {
        "V 1.4.1 - C" => Ok(Edition::Original),
        "V 1.1 - IM" | "V 2.1 - IM" => Ok(Edition::Im),
        _ if index.bytes.len() < HEADER_SIZE => Err(damaged(path, "it ends within its header")),
        version => Err(Failure::usage(format!("{} is of an unknown version of Proteum, `{version}`", path.display()))
            .help("Sievert reads the files of Proteum 1.4.1, IM 2.0 and IM 2.1")),
    }
}

//! Reads a Proteum test session: its settings (.PTM), the index of its cases (.TCS) and their bytes (.IOL).
//!
//! The index is C structures as they lay in memory, and does not say on what machine. Each known layout is tried, and
//! the file is taken only if one of them explains all of it.

use std::path::{Path, PathBuf};

use crate::model::case::{CaseInput, Draft};
use crate::model::failure::Failure;
use crate::model::options::Options;
use crate::project::cases_file::read_limited;

const SIGNATURE: &str = "PROTEUM - ";
const HEADER: usize = 64;
const SLOTS: usize = 512;
const ARGUMENTS: usize = 1025;
const LABEL: usize = 11;
const LARGEST_FILE: u64 = 1 << 30;
const IN_USE: u8 = 1;
const DISABLED: u8 = 2;

struct Layout {
    /// Proteum/IM, as against Proteum 1.4.1.
    is_im: bool,
    /// The size of a `long`.
    long: usize,
    /// Offsets in a record.
    arguments: usize,
    lengths: usize,
    position: usize,
    record: usize,
}

const LAYOUTS: [Layout; 3] = [
    Layout { is_im: false, long: 4, arguments: 12, lengths: 1048, position: 1060, record: 1064 },
    Layout { is_im: true, long: 4, arguments: 13, lengths: 1052, position: 1068, record: 1072 },
    Layout { is_im: true, long: 8, arguments: 21, lengths: 1060, position: 1080, record: 1088 },
];

pub fn is_proteums(path: &Path) -> bool {
    path.is_file() && crate::process::files::starts_with(path, &[b"PROTEUM "])
}

/// The file of the same test session with another ending, which copying may have put in lower case.
pub fn sibling(path: &Path, ending: &str) -> PathBuf {
    Some(path.with_extension(ending.to_lowercase()))
        .filter(|lower| lower.exists())
        .unwrap_or(path.with_extension(ending))
}

/// The whole file, and its version line.
fn open(path: &Path, identity: &str, ending: &str) -> Result<(Vec<u8>, String), Failure> {
    let bytes = read_limited(path, LARGEST_FILE)?;
    let header = String::from_utf8_lossy(&bytes[..bytes.len().min(HEADER)]).into_owned();
    let lines: Vec<&str> = header.lines().map(str::trim_end).collect();
    if lines.first().and_then(|line| line.strip_prefix(SIGNATURE)) != Some(identity) {
        return Err(Failure::usage(format!("{} is not a Proteum .{ending} file", path.display()))
            .help("`session import` takes a test session's .PTM, and `case import --format proteum` its .TCS"));
    }
    Ok((bytes, lines.get(2).unwrap_or(&"").to_string()))
}

fn damaged(path: &Path, detail: &str) -> Failure {
    Failure::usage(format!("{} is truncated or damaged", path.display()))
        .detail(detail)
        .help("copy the test session's files again, as binary; nothing was imported")
}

pub fn read_settings(path: &Path) -> Result<Options, Failure> {
    let (bytes, _) = open(path, "PROGRAM TEST FILE", "PTM")?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.lines().skip(3).map(str::trim).filter(|line| !line.is_empty()).collect();
    let [source, program, build, mode @ ("Test" | "Research"), _anomalies, functions @ ..] = lines.as_slice() else {
        return Err(damaged(path, "it should name the source, the executable, the compile command and the mode"));
    };
    let mut options = Options::default();
    options.subject.sources = vec![format!("{source}.c")];
    options.subject.program = Some(program.to_string());
    options.subject.build = Some(build.to_string());
    options.recipe.function =
        functions.iter().filter(|name| !name.starts_with('<')).map(|name| name.to_string()).collect();
    options.execution.research = *mode == "Research";
    options.execution.ignore_status = true;
    Ok(options)
}

pub fn read_cases(path: &Path) -> Result<Vec<Draft>, Failure> {
    let (index, version) = open(path, "TEST CASE FILE", "TCS")?;
    let is_im = match version.as_str() {
        "V 1.4.1 - C" => false,
        "V 1.1 - IM" | "V 2.1 - IM" => true,
        _ if index.len() < HEADER => return Err(damaged(path, "it ends within its header")),
        _ => {
            return Err(Failure::usage(format!("{} is of an unknown version of Proteum, `{version}`", path.display()))
                .help("Sievert reads the files of Proteum 1.4.1, IM 2.0 and IM 2.1"));
        }
    };
    let log_path = sibling(path, "IOL");
    let (log, log_version) = open(&log_path, "I/O LOG FILE", "IOL")?;
    if log_version != version {
        return Err(damaged(&log_path, "it is not of the same version of Proteum as the .TCS file"));
    }
    let mut layouts = LAYOUTS.iter().filter(|layout| layout.is_im == is_im);
    let records = layouts.find_map(|layout| Some((layout, layout.records(&index)?)));
    let (layout, records) = records.ok_or_else(|| damaged(path, "its size and its index fit no known layout"))?;
    let draft = |(number, (flags, record)): (usize, (u8, &[u8]))| {
        let draft = layout.draft(format!("test {number} of {}", path.display()), flags, record, &log);
        draft.ok_or_else(|| {
            damaged(&log_path, &format!("it does not hold the bytes of test {number} of {}", path.display()))
        })
    };
    (1..).zip(records).map(draft).collect()
}

/// Little-endian. The index of a big-endian machine fits no layout.
fn number(bytes: &[u8], at: usize, size: usize) -> Option<usize> {
    Some(bytes.get(at..at + size)?.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|byte| *byte == 0).next().unwrap_or_default()
}

impl Layout {
    /// The flags and the record of each test, in order. Deleted tests leave their records behind.
    fn records<'a>(&self, file: &'a [u8]) -> Option<Vec<(u8, &'a [u8])>> {
        let entry = 2 * self.long;
        let order = HEADER + entry + SLOTS * entry;
        let records = file.get(order + 2 * SLOTS..).filter(|records| records.len() % self.record == 0)?;
        let flags = |slot: usize| file[HEADER + entry + slot * entry + self.long];
        let count = number(file, HEADER + self.long, 2).filter(|count| *count <= SLOTS)?;
        let record = |test: usize| {
            let slot = number(file, order + 2 * test, 2).filter(|slot| *slot < SLOTS && flags(*slot) & IN_USE != 0)?;
            Some((flags(slot), records.chunks(self.record).nth(slot)?))
        };
        let in_use = (0..SLOTS).filter(|slot| flags(*slot) & IN_USE != 0).count();
        (0..count).map(record).collect::<Option<_>>().filter(|_| in_use == count)
    }

    fn draft(&self, origin: String, flags: u8, record: &[u8], log: &[u8]) -> Option<Draft> {
        let mut rest = log.get(number(record, self.position, self.long).filter(|at| *at >= HEADER)?..)?;
        let mut stream =
            |index: usize| rest.split_off(..number(record, self.lengths + 4 * index, 4)?).map(<[u8]>::to_vec);
        let (stdin, stdout, stderr) = (stream(0)?, stream(1)?, stream(2)?);

        // What follows the last argument is left over from an earlier test.
        let text = &record[self.arguments..][..ARGUMENTS];
        let words: Vec<&[u8]> = match self.is_im {
            true => text.split(|byte| *byte == 0).take_while(|word| !word.is_empty()).collect(),
            false => until_nul(text).split(|byte| *byte == b'\n').take_while(|word| !word.is_empty()).collect(),
        };
        let args: Result<Vec<String>, _> = words.iter().map(|word| String::from_utf8(word.to_vec())).collect();
        let terminal = self.is_im && record[self.arguments - 1] & 1 != 0;
        let input = args.map(|args| CaseInput { args, stdin, terminal, ..CaseInput::default() });
        Some(Draft {
            origin,
            input: input.map_err(|_| "an argument is not UTF-8".to_owned()),
            label: String::from_utf8_lossy(until_nul(&record[self.arguments + ARGUMENTS..][..LABEL])).into_owned(),
            enabled: flags & DISABLED == 0,
            recorded: (!terminal).then_some([stdout, stderr]),
        })
    }
}

//! What the functions of a unit of C++ mean, line by line.
//!
//! A declaration of C++ can change the meaning of any code, through overloads and templates. So every line counts for the
//! whole unit, but for those in the body of a mutated function, which count only for that function.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use sievert_model::digest::digest;
use sievert_model::source::{Source, Span};

use super::markers::Marker;
use super::{Function, Meaning, text};
use crate::lexer::{self, TokenKind};

/// A unit's preprocessed text, as checksums.
#[derive(Default)]
pub struct UnitLines {
    /// By mutated file: the number and the checksum of each line that it has given.
    files: BTreeMap<PathBuf, Vec<(u32, u64)>>,
    /// In the order of the output.
    pieces: Vec<Piece>,
}

enum Piece {
    /// A line of a mutated file.
    Line { path: PathBuf, number: u32, checksum: u64 },
    /// A run of lines of other files.
    Others(u64),
}

/// The body of a mutated function, or one of a constructor's initialisers.
pub struct Body<'a> {
    pub source: &'a Source,
    pub name: &'a str,
    pub span: Span,
    /// It counts for nothing but its function.
    pub is_apart: bool,
}

impl UnitLines {
    /// `mutated` gives the path of a file that is mutated, from the compiler's name for it.
    pub fn of(preprocessed: &[u8], mutated: impl Fn(&str) -> Option<PathBuf>) -> Self {
        let mut lines = Self::default();
        let mut paths: HashMap<String, Option<PathBuf>> = HashMap::new();
        let mut path = None;
        let mut number = 0;
        let mut others = Vec::new();
        for line in preprocessed.split(|byte| *byte == b'\n') {
            if let Some(marker) = Marker::parse(line) {
                number = marker.line;
                path.clone_from(paths.entry(marker.file).or_insert_with_key(|name| mutated(name)));
                continue;
            }
            match &path {
                _ if line.trim_ascii().is_empty() => {}
                None => others.push(line),
                Some(path) => {
                    lines.end_run(&mut others);
                    let checksum = digest(line.trim_ascii());
                    lines.files.entry(path.clone()).or_default().push((number, checksum));
                    lines.pieces.push(Piece::Line { path: path.clone(), number, checksum });
                }
            }
            number = number.saturating_add(1);
        }
        lines.end_run(&mut others);
        lines
    }

    fn end_run(&mut self, others: &mut Vec<&[u8]>) {
        if !others.is_empty() {
            self.pieces.push(Piece::Others(digest(others.join(&b'\n'))));
            others.clear();
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    pub fn of_file(&self, path: &Path) -> &[(u32, u64)] {
        self.files.get(path).map_or(&[], Vec::as_slice)
    }

    /// `whole` is the meaning of the unit with no function apart.
    pub fn meaning(&self, bodies: &BTreeMap<&Path, Vec<Body>>, whole: Meaning) -> Meaning {
        let mut meaning = Meaning { includes_binary: whole.includes_binary, ..Meaning::default() };
        // By line of a body that is apart: what else is written on it.
        let mut beside_bodies: HashMap<(&Path, u32), Option<u64>> = HashMap::new();
        for (path, bodies) in bodies {
            let source = bodies[0].source;
            let can_tell_lines = !renumbers_lines(source);
            let mut by_name: BTreeMap<&str, Vec<u64>> = BTreeMap::new();
            for body in bodies {
                let lines = source.line(body.span.start)..=source.line(body.span.end.saturating_sub(1));
                let own = self.of_file(path).iter().filter(|(number, _)| lines.contains(number));
                by_name.entry(body.name).or_default().extend(own.map(|(_, checksum)| checksum));
                if body.is_apart && can_tell_lines {
                    for number in lines {
                        beside_bodies.entry((path, number)).or_insert_with(|| beside(body, number));
                    }
                }
            }
            for (name, lines) in by_name.into_iter().filter(|(_, lines)| !lines.is_empty()) {
                let path = source.path.clone();
                meaning.functions.push(Function {
                    path,
                    name: name.into(),
                    checksum: digest(lines),
                    is_external: false,
                    calls: Vec::new(),
                });
            }
            meaning.strings.extend(parts_of_strings(&source.text));
        }
        let counts_as = |piece: &Piece| match piece {
            Piece::Others(checksum) => Some(*checksum),
            Piece::Line { path, number, checksum } => {
                beside_bodies.get(&(path, *number)).copied().unwrap_or(Some(*checksum))
            }
        };
        meaning.rest = digest(Vec::from_iter(self.pieces.iter().filter_map(counts_as)));
        meaning
    }
}

/// A checksum of what stands before and after the body on one of its lines. `None` for a line that is all its own.
fn beside(body: &Body, number: u32) -> Option<u64> {
    let line = body.source.lines(number, number);
    let before =
        if line.start < body.span.start { body.source.slice(Span::new(line.start, body.span.start)) } else { &[] };
    let after = if body.span.end < line.end { body.source.slice(Span::new(body.span.end, line.end)) } else { &[] };
    let is_edge = line.holds(body.span.start) || line.holds(body.span.end - 1);
    is_edge.then(|| digest((before.trim_ascii(), after.trim_ascii())))
}

/// With `#line`, the compiler's numbers do not tell which function a line is of.
fn renumbers_lines(source: &Source) -> bool {
    let is_line = |directive: &[u8]| matches!(lexer::directive_name(directive), b"line" | [b'0'..=b'9', ..]);
    source
        .text
        .split(|byte| *byte == b'\n')
        .map(<[u8]>::trim_ascii_start)
        .any(|line| line.starts_with(b"#") && is_line(line))
}

fn parts_of_strings(code: &[u8]) -> Vec<String> {
    let strings = lexer::tokens(code).into_iter().filter(|token| token.kind == TokenKind::Quoted);
    strings.flat_map(|token| code[token.span.range()].split(|byte| b"/\"".contains(byte))).map(text).collect()
}

//! Reads cases from text: a file with one a line (arguments in shell quoting, then optionally `< FILE`), or a folder
//! of numbered files.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use sievert_model::case::{self, CaseInput, Draft, MOST_INPUT};
use sievert_model::failure::Failure;

const LARGEST_CASES_FILE: u64 = 64 << 20;

/// Reads a file with one case a line. A file of input is looked for beside it, and then in the working folder.
pub fn read(path: &Path) -> Result<Vec<Draft>, Failure> {
    let text = read_text(path, LARGEST_CASES_FILE)?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let case_lines: Vec<(usize, &str)> = (1..).zip(lines(&text)).filter(|(_, line)| holds_a_case(line)).collect();
    let mut drafts = Vec::new();
    let mut bytes = 0;
    for (number, line) in &case_lines {
        case::check_room(case_lines.len(), bytes)?;
        let origin = format!("{}:{number}", path.display());
        let input = parse_case(line, folder).map_err(|failure| located_at(&origin, failure))?;
        bytes += input.size();
        drafts.push(Draft::new(origin, input));
    }
    Ok(drafts)
}

fn holds_a_case(line: &str) -> bool {
    let line = line.trim();
    !line.is_empty() && !line.starts_with('#')
}

/// Reads a folder in which case `i` is the files `PREFIXiSUFFIX`: one of input and one of arguments, or either alone.
pub fn read_numbered(
    folder: &Path,
    [stdin_prefix, args_prefix]: [Option<&str>; 2],
    suffix: &str,
    is_wanted: impl Fn(u32) -> bool,
) -> Result<Vec<(u32, Draft)>, Failure> {
    let cases = Naming { stdin_prefix, args_prefix, suffix }.find_in(folder, is_wanted)?;
    let mut drafts = Vec::new();
    let mut bytes = 0;
    for (number, files) in &cases {
        case::check_room(cases.len(), bytes)?;
        let input = files.read()?;
        bytes += input.size();
        drafts.push((*number, Draft::new(files.origin(), input)));
    }
    Ok(drafts)
}

/// How the files of numbered cases are named.
struct Naming<'a> {
    stdin_prefix: Option<&'a str>,
    args_prefix: Option<&'a str>,
    suffix: &'a str,
}

impl Naming<'_> {
    /// The files of the wanted cases, by number. It is an error if there are none.
    fn find_in(&self, folder: &Path, is_wanted: impl Fn(u32) -> bool) -> Result<BTreeMap<u32, CaseFiles>, Failure> {
        let listing = fs::read_dir(folder).map_err(|error| {
            Failure::usage(format!("cannot read {}: {error}", folder.display()))
                .help("name the folder that holds the cases")
        })?;
        let mut cases: BTreeMap<u32, CaseFiles> = BTreeMap::new();
        for name in listing.flatten().filter_map(|entry| entry.file_name().into_string().ok()) {
            let wanted_number = |prefix| self.number_in(&name, prefix).filter(|number| is_wanted(*number));
            if let Some(number) = self.stdin_prefix.and_then(wanted_number) {
                fill_once(&mut cases.entry(number).or_default().stdin, folder, &name, number)?;
            }
            if let Some(number) = self.args_prefix.and_then(wanted_number) {
                fill_once(&mut cases.entry(number).or_default().args, folder, &name, number)?;
            }
        }
        if cases.is_empty() {
            let prefixes = self.stdin_prefix.iter().chain(&self.args_prefix);
            let examples: Vec<String> = prefixes.map(|prefix| format!("{prefix}1{}", self.suffix)).collect();
            let message = format!("{} has no files named like {}", folder.display(), examples.join(" or "));
            return Err(Failure::usage(message).help("check the folder, and the prefixes of the files"));
        }
        Ok(cases)
    }

    fn number_in(&self, name: &str, prefix: &str) -> Option<u32> {
        let digits = name.strip_prefix(prefix)?.strip_suffix(self.suffix)?;
        // `parse` alone would also take a sign.
        if digits.bytes().all(|byte| byte.is_ascii_digit()) { digits.parse().ok() } else { None }
    }
}

/// Refuses a second file for the same purpose, as `in1` and `in01` would be.
fn fill_once(slot: &mut Option<PathBuf>, folder: &Path, name: &str, number: u32) -> Result<(), Failure> {
    let Some(other) = slot.replace(folder.join(name)) else { return Ok(()) };
    Err(Failure::usage(format!("{} and {name} are both case {number}", other.display()))
        .help("rename or remove one of them"))
}

/// The files of one numbered case.
#[derive(Default)]
struct CaseFiles {
    stdin: Option<PathBuf>,
    /// Only its first line counts.
    args: Option<PathBuf>,
}

impl CaseFiles {
    fn origin(&self) -> String {
        let first = self.args.as_ref().or(self.stdin.as_ref());
        first.map(|path| path.display().to_string()).unwrap_or_default()
    }

    fn read(&self) -> Result<CaseInput, Failure> {
        let mut input = CaseInput::default();
        if let Some(path) = &self.args {
            let text = read_text(path, MOST_INPUT)?;
            let first_line = lines(&text).next().unwrap_or("");
            input.args = words(first_line).map_err(|failure| located_at(&format!("{}:1", path.display()), failure))?;
        }
        if let Some(path) = &self.stdin {
            input.stdin = read_limited(path, MOST_INPUT)?;
        }
        Ok(input)
    }
}

fn located_at(origin: &str, failure: Failure) -> Failure {
    Failure { message: format!("{origin}: {}", failure.message), ..failure }
}

/// The lines of a text with any kind of line end, after a byte-order mark if it has one.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'))
}

/// The text of a file that the user named, which must be UTF-8 and have at most `limit` bytes.
pub fn read_text(path: &Path, limit: u64) -> Result<String, Failure> {
    String::from_utf8(read_limited(path, limit)?).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|byte| *byte == b'\n').count();
        Failure::usage(format!("{}:{line}: the text is not UTF-8", path.display())).help("save the file as UTF-8")
    })
}

/// Splits at spaces and removes quotes as a shell would, but expands nothing.
pub fn words(text: &str) -> Result<Vec<String>, Failure> {
    let Some(words) = shlex::split(text) else {
        return Err(Failure::usage("a quote is not closed").help("close it, or write \\' for a literal one"));
    };
    if words.iter().any(|word| word.contains('\0')) {
        return Err(Failure::usage("an argument holds a NUL byte").help("save the file as UTF-8"));
    }
    Ok(words)
}

/// The bytes of a file that the user named, refused quickly if there are more than `limit`.
pub fn read_limited(path: &Path, limit: u64) -> Result<Vec<u8>, Failure> {
    let unreadable = |error| Failure::usage(format!("cannot read {}: {error}", path.display())).help("check its name");
    let file = fs::File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        let message = format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20);
        return Err(Failure::usage(message).help("use a smaller file"));
    }
    Ok(bytes)
}

/// Reads one line of a cases file that lies in `folder`.
fn parse_case(line: &str, folder: &Path) -> Result<CaseInput, Failure> {
    let Some(angle) = find_redirection(line) else {
        return Ok(CaseInput { args: words(line)?, ..CaseInput::default() });
    };
    let [name] = &words(&line[angle + 1..])?[..] else {
        return Err(Failure::usage("`<` must be followed by one file name, at the end of the line")
            .help("quote a `<` that is an argument"));
    };
    let beside = folder.join(name);
    let file = if beside.exists() { beside } else { PathBuf::from(name) };
    let stdin = read_limited(&file, MOST_INPUT)
        .map_err(|failure| failure.help("name the input by its path from the cases file"))?;
    Ok(CaseInput { args: words(&line[..angle])?, stdin, ..CaseInput::default() })
}

/// Where the line has a `<` that is neither quoted nor in a comment.
fn find_redirection(line: &str) -> Option<usize> {
    let is_redirection = |&index: &usize| {
        // The text before a quoted `<` cannot be split, and a `<` in a comment adds nothing to the words.
        let Some(before) = shlex::split(&line[..index]) else { return false };
        shlex::split(&line[..=index]).is_some_and(|with_it| with_it != before)
    };
    line.match_indices('<').map(|(index, _)| index).find(is_redirection)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cases(text: &str) -> Result<Vec<(Vec<String>, String)>, String> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("in put"), "data").unwrap();
        fs::write(folder.path().join("cases"), text).unwrap();
        let cases = read(&folder.path().join("cases"))
            .map_err(|failure| failure.message.rsplit('/').next().unwrap().to_owned())?;
        Ok(cases
            .into_iter()
            .map(|draft| draft.input.unwrap())
            .map(|case| (case.args, String::from_utf8(case.stdin).unwrap()))
            .collect())
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        assert_eq!(cases("\u{feff}# note\r\n\r\n1 'a b'\r\n  \r\n2 <'in put'"), cases("1 'a b'\n2 < 'in put'\n"));
        assert_eq!(cases("2 < 'in put'\n").unwrap(), [(vec!["2".to_owned()], "data".to_owned())]);
    }

    #[test]
    fn a_quoted_or_commented_angle_is_no_redirection() {
        assert_eq!(
            cases(r#"'<' "a<b" \< # x < y"#).unwrap(),
            [(vec!["<".into(), "a<b".into(), "<".into()], String::new())]
        );
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        assert_eq!(cases("1\n\n'2\n").unwrap_err(), "cases:3: a quote is not closed");
        assert!(cases("1 < absent").unwrap_err().starts_with("cases:1: cannot read absent"));
    }

    #[test]
    fn numbered_files_pair_up_and_no_number_may_come_twice() {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("in1", "data"), ("arg1", "a b\nignored"), ("arg3", "c"), ("in+2", ""), ("in9", "")] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let read = || read_numbered(folder.path(), [Some("in"), Some("arg")], "", |number| number < 9);
        let mut found = Vec::new();
        for (number, draft) in read().unwrap() {
            let input = draft.input.unwrap();
            found.push(format!("{number}: {} <{}", input.args.join(","), input.stdin.len()));
        }
        assert_eq!(found, ["1: a,b <4", "3: c <0"]);

        fs::write(folder.path().join("in01"), "").unwrap();
        assert!(read().err().unwrap().message.ends_with("are both case 1"));
    }
}

//! Reads cases from text: a file with one a line (arguments in shell quoting, then optionally `< FILE`), or a folder
//! of numbered files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sievert_model::case::{self, CaseInput, Draft, MOST_INPUT};
use sievert_model::failure::Failure;

const MOST_FILE: u64 = 64 << 20;

/// A file of input is looked for beside the cases file, and then in the working folder.
pub fn read(path: &Path) -> Result<Vec<Draft>, Failure> {
    let text = read_text(path, MOST_FILE)?;
    let is_case = |(_, line): &(usize, &str)| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let lines: Vec<(usize, &str)> = (1..).zip(lines(&text)).filter(is_case).collect();
    let (mut drafts, mut bytes) = (Vec::new(), 0);
    for (number, line) in &lines {
        case::check_room(lines.len(), bytes)?;
        let origin = format!("{}:{number}", path.display());
        let input = case(line, path.parent().unwrap_or(Path::new(""))).map_err(|failure| at(&origin, failure))?;
        bytes += input.size();
        drafts.push(Draft::new(origin, input));
    }
    Ok(drafts)
}

/// Reads a folder in which case `i` is the files `PREFIXiSUFFIX`: one of input and one of arguments, or either alone.
pub fn read_numbered(
    folder: &Path,
    [stdin, args]: [Option<&str>; 2],
    suffix: &str,
    is_wanted: impl Fn(u32) -> bool,
) -> Result<Vec<(u32, Draft)>, Failure> {
    let listing = fs::read_dir(folder).map_err(|error| {
        Failure::usage(format!("cannot read {}: {error}", folder.display()))
            .help("name the folder that holds the cases")
    })?;
    let mut found: BTreeMap<u32, [Option<PathBuf>; 2]> = BTreeMap::new();
    for name in listing.flatten().filter_map(|entry| entry.file_name().into_string().ok()) {
        for (role, prefix) in [stdin, args].into_iter().enumerate() {
            let digits = prefix.and_then(|prefix| name.strip_prefix(prefix)?.strip_suffix(suffix));
            let number = digits.filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
            let Some(number) = number.and_then(|digits| digits.parse().ok()).filter(|number| is_wanted(*number)) else {
                continue;
            };
            if let Some(other) = found.entry(number).or_default()[role].replace(folder.join(&name)) {
                return Err(Failure::usage(format!("{} and {name} are both case {number}", other.display()))
                    .help("rename or remove one of them"));
            }
        }
    }
    if found.is_empty() {
        let names: Vec<String> = [stdin, args].iter().flatten().map(|prefix| format!("{prefix}1{suffix}")).collect();
        return Err(Failure::usage(format!("{} has no files named like {}", folder.display(), names.join(" or ")))
            .help("check the folder, and the prefixes of the files"));
    }
    let (mut drafts, mut bytes) = (Vec::new(), 0);
    for (number, [stdin, args]) in &found {
        case::check_room(found.len(), bytes)?;
        let origin = args.iter().chain(stdin).map(|path| path.display().to_string()).next().unwrap_or_default();
        let line = args.as_deref().map(|path| read_text(path, MOST_INPUT)).transpose()?.unwrap_or_default();
        let input = CaseInput {
            args: words(lines(&line).next().unwrap_or("")).map_err(|failure| at(&format!("{origin}:1"), failure))?,
            stdin: stdin.as_deref().map(|path| read_limited(path, MOST_INPUT)).transpose()?.unwrap_or_default(),
            ..CaseInput::default()
        };
        bytes += input.size();
        drafts.push((*number, Draft::new(origin, input)));
    }
    Ok(drafts)
}

fn at(origin: &str, failure: Failure) -> Failure {
    Failure { message: format!("{origin}: {}", failure.message), ..failure }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'))
}

pub fn read_text(path: &Path, limit: u64) -> Result<String, Failure> {
    String::from_utf8(read_limited(path, limit)?).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
        Failure::usage(format!("{}:{line}: the text is not UTF-8", path.display())).help("save the file as UTF-8")
    })
}

/// Splits at spaces and removes quotes as a shell would, but expands nothing.
pub fn words(text: &str) -> Result<Vec<String>, Failure> {
    let words = shlex::split(text)
        .ok_or_else(|| Failure::usage("a quote is not closed").help("close it, or write \\' for a literal one"))?;
    match words.iter().any(|word| word.contains('\0')) {
        true => Err(Failure::usage("an argument holds a NUL byte").help("save the file as UTF-8")),
        false => Ok(words),
    }
}

/// The bytes of a file that the user named, refused quickly if there are more than `limit`.
pub fn read_limited(path: &Path, limit: u64) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path)
        .and_then(|file| std::io::Read::read_to_end(&mut std::io::Read::take(file, limit + 1), &mut bytes));
    match read {
        Ok(size) if size as u64 > limit => {
            Err(Failure::usage(format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20))
                .help("use a smaller file"))
        }
        Ok(_) => Ok(bytes),
        Err(error) => Err(Failure::usage(format!("cannot read {}: {error}", path.display())).help("check its name")),
    }
}

fn case(line: &str, folder: &Path) -> Result<CaseInput, Failure> {
    let Some(at) = redirection(line) else { return Ok(CaseInput { args: words(line)?, ..CaseInput::default() }) };
    let mut rest = words(&line[at + 1..])?;
    let (Some(name), true) = (rest.pop(), rest.is_empty()) else {
        return Err(Failure::usage("`<` must be followed by one file name, at the end of the line")
            .help("quote a `<` that is an argument"));
    };
    let file = Some(folder.join(&name)).filter(|file| file.exists()).unwrap_or(name.into());
    let stdin = read_limited(&file, MOST_INPUT)
        .map_err(|failure| failure.help("name the input by its path from the cases file"))?;
    Ok(CaseInput { args: words(&line[..at])?, stdin, ..CaseInput::default() })
}

/// Where the line has a `<` that is neither quoted nor in a comment.
fn redirection(line: &str) -> Option<usize> {
    // A `<` is unquoted if the text before it is whole, and it counts if it would add to the words.
    let is_bare = |at: &usize| {
        shlex::split(&line[..*at]).is_some_and(|before| shlex::split(&line[..=*at]).is_some_and(|with| with != before))
    };
    line.match_indices('<').map(|(at, _)| at).find(is_bare)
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
}

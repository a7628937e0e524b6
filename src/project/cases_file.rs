//! Reads a cases file: one case a line, as arguments in shell quoting and then optionally `< FILE`.

use std::fs;
use std::path::Path;

use crate::model::case::CaseInput;
use crate::model::failure::Failure;

pub const MOST_CASES: usize = 100_000;
pub const MOST_INPUT: u64 = 16 << 20;
const MOST_FILE: u64 = 64 << 20;

/// A file of input is looked for beside the cases file, and then in the working folder.
pub fn read(path: &Path) -> Result<Vec<CaseInput>, Failure> {
    let bytes = read_limited(path, MOST_FILE)
        .map_err(|failure| failure.help("give --cases a text file with one case a line"))?;
    let text = String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
        Failure::usage(format!("{}:{line}: the text is not UTF-8", path.display())).help("save the file as UTF-8")
    })?;
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    let mut cases = Vec::new();
    for (index, line) in
        lines.enumerate().filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
    {
        let at_line = |mut failure: Failure| {
            failure.message = format!("{}:{}: {}", path.display(), index + 1, failure.message);
            failure
        };
        cases.push(case(line, path.parent().unwrap_or(Path::new(""))).map_err(at_line)?);
        if cases.len() > MOST_CASES {
            return Err(Failure::usage(format!("{} has more than {MOST_CASES} cases", path.display()))
                .help("split it between test sessions"));
        }
    }
    Ok(cases)
}

/// The bytes of a file that the user named, refused quickly if there are more than `limit`.
pub fn read_limited(path: &Path, limit: u64) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path)
        .and_then(|file| std::io::Read::read_to_end(&mut std::io::Read::take(file, limit + 1), &mut bytes));
    match read {
        Ok(size) if size as u64 > limit => {
            Err(Failure::usage(format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20)))
        }
        Ok(_) => Ok(bytes),
        Err(error) => Err(Failure::usage(format!("cannot read {}: {error}", path.display()))),
    }
}

fn case(line: &str, folder: &Path) -> Result<CaseInput, Failure> {
    let words = |text: &str| {
        let words = shlex::split(text)
            .ok_or_else(|| Failure::usage("a quote is not closed").help("close it, or write \\' for a literal one"))?;
        match words.iter().any(|word| word.contains('\0')) {
            true => Err(Failure::usage("an argument holds a NUL byte").help("save the file as UTF-8")),
            false => Ok(words),
        }
    };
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
        Ok(cases.into_iter().map(|case| (case.args, String::from_utf8(case.stdin).unwrap())).collect())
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

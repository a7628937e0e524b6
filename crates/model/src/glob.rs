//! The globs that users write in flags and settings. Each function here is one set of matching rules.
//!
//! | Rules | `a/*.c` matches `a/b/c.c` | `b` matches `a/b` | `a` matches `a/b` | Used by |
//! |---|---|---|---|---|
//! | [`in_any_folder`] | yes | yes | yes | `--exclude`, `--ignore` |
//! | [`from_the_start`] | yes | no | yes | the settings of selection |
//! | [`as_in_a_shell`] | no | no | no | `--each` |
//! | [`NameOrGlob`] | yes | no | no | `--skip-test` |

use globset::{Glob, GlobBuilder, GlobMatcher};
pub use globset::{GlobSet, escape};

use crate::failure::Failure;

/// Globs that match as in `.gitignore`: in any folder, and with all that lies under what they match.
pub fn in_any_folder(patterns: &[String], flag: &str) -> Result<GlobSet, Failure> {
    set_of(patterns, &["", "**/"]).map_err(|invalid| {
        Failure::usage(format!("`{}` is no valid glob for {flag}", invalid.pattern))
            .detail(invalid.reason)
            .help("write it as in 'src/legacy/*.c'")
    })
}

/// Globs that match a name or a relative path from its start. A folder stands for all that is in it.
pub fn from_the_start(patterns: &[impl AsRef<str>], setting: &str) -> Result<GlobSet, Failure> {
    set_of(patterns, &[""]).map_err(|invalid| {
        Failure::usage(format!("`{}` of {setting} is not a glob: {}", invalid.pattern, invalid.reason))
            .help("use * for any text, and [[] for a bracket")
    })
}

/// A glob in which only `**` crosses folders. An error quotes `as_written`, from which `pattern` was derived.
pub fn as_in_a_shell(pattern: &str, as_written: &str) -> Result<GlobMatcher, Failure> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build().map_err(|error| {
        Failure::usage(format!("`{as_written}` is not a glob: {}", error.kind())).help("write it as in 'tests/**/*.sh'")
    })?;
    Ok(glob.compile_matcher())
}

/// Matches the name that is spelt exactly so and, if the text is a valid glob, the names that it matches.
///
/// Tests have names such as `parse[0]`, which users should not have to escape.
pub struct NameOrGlob<'a> {
    name: &'a str,
    glob: Option<GlobMatcher>,
}

impl<'a> NameOrGlob<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { name: text, glob: Glob::new(text).ok().map(|glob| glob.compile_matcher()) }
    }

    pub fn is_match(&self, name: &str) -> bool {
        name == self.name || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }
}

struct InvalidGlob {
    pattern: String,
    reason: String,
}

impl InvalidGlob {
    fn new(pattern: &str, error: &globset::Error) -> Self {
        Self { pattern: pattern.to_owned(), reason: error.kind().to_string() }
    }
}

/// The set that matches each of `patterns` behind each of `prefixes`, and all that lies under such a match.
fn set_of(patterns: &[impl AsRef<str>], prefixes: &[&str]) -> Result<GlobSet, InvalidGlob> {
    let patterns: Vec<&str> = patterns.iter().map(AsRef::as_ref).collect();
    let mut globs = Vec::new();
    for pattern in &patterns {
        let bare = pattern.trim_start_matches("./").trim_end_matches('/');
        for prefix in prefixes {
            for form in [format!("{prefix}{bare}"), format!("{prefix}{bare}/**")] {
                globs.push(Glob::new(&form).map_err(|error| InvalidGlob::new(pattern, &error))?);
            }
        }
    }
    // Globs that are each valid can still be too large together.
    GlobSet::new(globs).map_err(|error| InvalidGlob::new(&patterns.join(" "), &error))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The three columns of the table at the top of this file.
    fn columns(matches: impl Fn(&str, &str) -> bool) -> [bool; 3] {
        assert!(matches("a/*.c", "a/b.c"));
        assert!(!matches("a", "ab"));
        [matches("a/*.c", "a/b/c.c"), matches("b", "a/b"), matches("a", "a/b")]
    }

    #[test]
    fn each_set_of_rules_matches_as_the_table_says() {
        assert_eq!(columns(|glob, path| in_any_folder(&[glob.into()], "").unwrap().is_match(path)), [true, true, true]);
        assert_eq!(columns(|glob, path| from_the_start(&[glob], "").unwrap().is_match(path)), [true, false, true]);
        assert_eq!(columns(|glob, path| as_in_a_shell(glob, glob).unwrap().is_match(path)), [false, false, false]);
        assert_eq!(columns(|glob, path| NameOrGlob::new(glob).is_match(path)), [true, false, false]);
    }

    #[test]
    fn a_folder_may_be_written_with_a_dot_and_a_slash() {
        assert!(in_any_folder(&["./old/".into()], "").unwrap().is_match("src/old/a.c"));
        assert!(from_the_start(&["./old/"], "").unwrap().is_match("old/a.c"));
    }

    #[test]
    fn a_name_needs_no_escaping() {
        assert!(NameOrGlob::new("parse[0]").is_match("parse[0]"));
        assert!(NameOrGlob::new("parse[").is_match("parse["));
        assert!(!NameOrGlob::new("parse[").is_match("parse"));
    }

    #[test]
    fn an_invalid_glob_is_quoted_as_it_was_written() {
        let failure = in_any_folder(&["./a[".into()], "--exclude").unwrap_err();
        assert_eq!(failure.message, "`./a[` is no valid glob for --exclude");
        let failure = from_the_start(&["fine", "a[/"], "env").unwrap_err();
        assert!(failure.message.starts_with("`a[/` of env is not a glob: "));
        let failure = as_in_a_shell("[", "./[").unwrap_err();
        assert!(failure.message.starts_with("`./[` is not a glob: "));
    }
}

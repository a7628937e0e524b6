//! Errors that a user can act on: a cause, its evidence and a remedy.

use std::fmt;

/// Decides the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum FailureKind {
    /// Wrong usage, settings or input.
    Usage,
    /// The unmutated project does not build, or fails its tests.
    Baseline,
    Interrupted,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub details: Vec<String>,
    pub help: Option<String>,
}

impl Failure {
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Usage, message)
    }

    pub fn baseline(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Baseline, message)
    }

    pub fn interrupted() -> Self {
        Self::new(FailureKind::Interrupted, "interrupted")
            .help("finished work is kept; run the command again to resume")
    }

    /// A name that is not among `known`, with the nearest known one as the remedy.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let failure = Self::usage(format!("unknown {what} `{name}`"));
        let wanted = name.to_lowercase();
        let distance = |candidate: &&str| strsim::damerau_levenshtein(&wanted, &candidate.to_lowercase());
        match known.into_iter().min_by_key(distance) {
            Some(nearest) => failure.help(format!("did you mean `{nearest}`?")),
            None => failure,
        }
    }

    fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), details: Vec::new(), help: None }
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

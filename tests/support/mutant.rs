//! Mutants, as `sievert mutant list --json` prints them.

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct Mutant {
    pub id: String,
    pub operator: String,
    pub file: String,
    pub function: String,
    pub line: usize,
    pub column: usize,
    pub original: String,
    pub replacement: String,
    pub status: String,
    pub active: bool,
    pub cause: Option<String>,
    pub killed_by: Vec<String>,
    #[serde(default)]
    pub killed_in: Vec<String>,
}

/// The one mutant that turns `original` into `replacement`.
#[track_caller]
pub fn find<'a>(mutants: &'a [Mutant], original: &str, replacement: &str) -> &'a Mutant {
    let found: Vec<&Mutant> = mutants
        .iter()
        .filter(|mutant| mutant.original == original && mutant.replacement.trim() == replacement)
        .collect();
    assert_eq!(found.len(), 1, "`{original}` -> `{replacement}` among {mutants:#?}");
    found[0]
}

/// The mutants that the engines judge differently. The rebuild engine cannot tell `uncovered` from `survived`.
pub fn disagreements(default: &[Mutant], rebuilt: &[Mutant]) -> Vec<String> {
    assert!(!default.is_empty());
    assert_eq!(ids(default), ids(rebuilt));
    let mut found = Vec::new();
    for (ours, defined) in default.iter().zip(rebuilt) {
        let Mutant { file, line, original, replacement, status, .. } = ours;
        if status.replace("uncovered", "survived") != defined.status {
            found.push(format!("{file}:{line} `{original}` -> `{replacement}`: {status} but {}", defined.status));
        }
    }
    found
}

fn ids(mutants: &[Mutant]) -> Vec<&str> {
    mutants.iter().map(|mutant| mutant.id.as_str()).collect()
}

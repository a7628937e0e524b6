//! A command line of Proteum's: single-dash words with their values, and last the test session's name.

use std::collections::VecDeque;

use crate::model::failure::Failure;

/// How many values a flag takes. Any other takes the numbers that follow it.
fn values_of(program: &str, flag: &str) -> Option<usize> {
    match (program, flag) {
        (_, "-c") => Some(2),
        (_, "-D" | "-DD" | "-O" | "-T" | "-H" | "-x" | "-v" | "-unit" | "-global") => Some(1),
        // Here `-S` and the like are the beginnings of operators' names.
        ("muta-gen" | "exemuta" | "list-good", _) => None,
        (_, "-DE" | "-S" | "-E" | "-EE" | "-C" | "-I" | "-L" | "-p" | "-u" | "-label") => Some(1),
        _ => None,
    }
}

/// By program and flag, what to do instead.
const SIEVERT_WAY: [(&str, &str, &str); 18] = [
    ("tcase", "-timeout", "the original gets 20 s; for mutants, use `sievert mutant run --timeout-factor N`"),
    ("muta-gen", "-r", "name the calls with -c, or use `sievert mutant generate --connection CALLER:CALLEE`"),
    ("exemuta", "-dual", "use `sievert mutant list --status killed`"),
    ("exemuta", "-build", "use `sievert mutant show ID --patch`"),
    ("exemuta", "-build-one", "use `sievert mutant show ID --patch`"),
    ("exemuta", "-build-view", "use `sievert mutant show ID --side-by-side`"),
    ("exemuta", "-compile", "use `sievert mutate --dry-run`"),
    ("exemuta", "-invert", "use `sievert mutant select`, with --add and --remove"),
    ("exemuta", "-c", "use `sievert mutant generate --connection CALLER:CALLEE`"),
    ("exemuta", "-global", "use `sievert mutant select --percent N`"),
    ("exemuta", "-block", "use `sievert mutant select --block LINE`"),
    ("muta", "-add", "use `sievert mutant generate`"),
    ("muta", "-anomalous", "Sievert finds what does not compile; use `sievert mutant select --remove ID` for others"),
    ("muta", "-nanomalous", "use `sievert mutant select --add ID`"),
    ("muta", "-import", "commit sievert-equivalents.toml, which `sievert mutant equivalent` writes"),
    ("muta", "-searchall", "use `sievert mutant list --status STATUS`"),
    ("report", "-trace", "use `sievert report --format matrix`, or `sievert report --by case`"),
    ("report", "-g", "use `sievert report --format json`"),
];

pub struct Call {
    pub program: String,
    pub session: String,
    /// Those that have not been taken yet, in order.
    flags: Vec<(String, Vec<String>)>,
}

impl Call {
    pub fn parse(program: &str, args: &[String]) -> Result<Self, Failure> {
        let mut words: VecDeque<String> = args.iter().cloned().collect();
        let usage = |problem: String| Failure::usage(problem).help(format!("write it as: {program} FLAGS SESSION"));
        let session = words.pop_back().filter(|name| !name.starts_with('-'));
        let session = session.ok_or_else(|| usage("the last argument must be the test session's name".into()))?;
        let mut flags = Vec::new();
        while let Some(flag) = words.pop_front() {
            let numbers =
                || words.iter().take_while(|word| !word.starts_with('-') && word.parse::<f64>().is_ok()).count();
            let count = values_of(program, &flag).unwrap_or_else(numbers);
            if !flag.starts_with('-') {
                return Err(usage(format!("`{flag}` is not a flag of {program}")));
            } else if words.len() < count {
                return Err(usage(format!("{flag} lacks a value, or the test session's name is missing")));
            }
            flags.push((flag, words.drain(..count).collect()));
        }
        Ok(Self { program: program.to_owned(), session, flags })
    }

    pub fn take_where(&mut self, is_wanted: impl Fn(&str, &[String]) -> bool) -> Vec<(String, Vec<String>)> {
        self.flags.extract_if(.., |(flag, values)| is_wanted(flag, values)).collect()
    }

    /// The values of each use of `flag`.
    pub fn take_all(&mut self, flag: &str) -> Vec<Vec<String>> {
        self.take_where(|name, _| name == flag).into_iter().map(|(_, values)| values).collect()
    }

    pub fn has(&mut self, flag: &str) -> bool {
        !self.take_all(flag).is_empty()
    }

    pub fn value(&mut self, flag: &str) -> Option<String> {
        self.take_all(flag).pop().map(|values| values.join(" "))
    }

    pub fn number(&mut self, flag: &str) -> Result<Option<u32>, Failure> {
        self.value(flag).map(|text| whole_number(flag, &text)).transpose()
    }

    /// For flags that tune what Sievert does anyway, or does not need.
    pub fn ignore(&mut self, flags: &[&str]) {
        self.take_where(|name, _| flags.contains(&name));
    }

    /// The first of `actions` that is given.
    pub fn action(&mut self, actions: &[&'static str]) -> Result<&'static str, Failure> {
        if let Some(action) = actions.iter().find(|action| self.has(action)) {
            return Ok(action);
        }
        self.flags.retain(|(flag, _)| !["-f", "-t", "-x", "-L"].contains(&flag.as_str()));
        self.finish()?;
        Err(Failure::usage(format!("{} needs to be told what to do", self.program))
            .help(format!("give one of {}", actions.join(" "))))
    }

    /// Refuses the flags that nothing has taken.
    pub fn finish(&self) -> Result<(), Failure> {
        self.flags.first().map_or(Ok(()), |(flag, _)| Err(self.unsupported(flag)))
    }

    /// For flags that would otherwise be read as operators.
    pub fn refuse(&mut self, flags: &[&str]) -> Result<(), Failure> {
        flags.iter().find(|flag| self.has(flag)).map_or(Ok(()), |flag| Err(self.unsupported(flag)))
    }

    fn unsupported(&self, flag: &str) -> Failure {
        let program = self.program.trim_end_matches("-add");
        let way = SIEVERT_WAY.iter().find(|way| (way.0, way.1) == (program, flag)).map(|way| way.2.to_owned());
        let command = match program {
            "test-new" => "session new",
            "tcase" => "case",
            "muta-gen" => "mutant generate",
            "report" | "list-good" => "report",
            _ => "mutant",
        };
        Failure::usage(format!("`{} {flag}` is not supported", self.program))
            .help(way.unwrap_or(format!("`sievert {command} --help` shows the Sievert way")))
    }
}

pub fn whole_number(flag: &str, text: &str) -> Result<u32, Failure> {
    text.parse().map_err(|_| Failure::usage(format!("{flag} takes whole numbers, not `{text}`")).help("correct it"))
}

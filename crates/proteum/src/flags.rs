//! A command line of Proteum's: single-dash words with their values, and last the test session's name.
//!
//! A translation *takes* each flag that it understands out of the [`ProteumCall`], and whatever is left in the end is refused.

use std::collections::VecDeque;

use sievert_model::failure::Failure;

/// How many values a flag takes. `None` if it takes whatever numbers follow it.
fn value_count(program: &str, flag: &str) -> Option<usize> {
    match (program, flag) {
        (_, "-c") => Some(2),
        (_, "-D" | "-DD" | "-O" | "-T" | "-H" | "-x" | "-v" | "-unit" | "-global") => Some(1),
        // Here `-S` and the like are the beginnings of operators' names.
        ("muta-gen" | "exemuta" | "list-good", _) => None,
        (_, "-DE" | "-S" | "-E" | "-EE" | "-C" | "-I" | "-L" | "-p" | "-u" | "-label") => Some(1),
        _ => None,
    }
}

fn is_number(word: &str) -> bool {
    !word.starts_with('-') && word.parse::<f64>().is_ok()
}

/// Flags that Sievert does not translate. Each row has a program, its flag, and what to do instead.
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

/// One use of a flag.
pub struct GivenFlag {
    /// With its dash.
    pub name: String,
    pub values: Vec<String>,
}

/// A call of one of Proteum's programs.
pub struct ProteumCall {
    pub program: String,
    pub session: String,
    /// Those that have not been taken yet, in order.
    flags: Vec<GivenFlag>,
}

impl ProteumCall {
    pub fn parse(program: &str, args: &[String]) -> Result<Self, Failure> {
        let mut words: VecDeque<String> = args.iter().cloned().collect();
        let usage = |problem: String| Failure::usage(problem).help(format!("write it as: {program} FLAGS SESSION"));
        let Some(session) = words.pop_back().filter(|name| !name.starts_with('-')) else {
            return Err(usage("the last argument must be the test session's name".into()));
        };
        let mut flags = Vec::new();
        while let Some(name) = words.pop_front() {
            if !name.starts_with('-') {
                return Err(usage(format!("`{name}` is not a flag of {program}")));
            }
            let following_numbers = words.iter().take_while(|word| is_number(word)).count();
            let count = value_count(program, &name).unwrap_or(following_numbers);
            if words.len() < count {
                return Err(usage(format!("{name} lacks a value, or the test session's name is missing")));
            }
            flags.push(GivenFlag { name, values: words.drain(..count).collect() });
        }
        Ok(Self { program: program.to_owned(), session, flags })
    }

    pub fn take_where(&mut self, is_wanted: impl Fn(&GivenFlag) -> bool) -> Vec<GivenFlag> {
        self.flags.extract_if(.., |given| is_wanted(given)).collect()
    }

    /// Takes every use of `flag`, and returns the values of each.
    pub fn take_all(&mut self, flag: &str) -> Vec<Vec<String>> {
        self.take_where(|given| given.name == flag).into_iter().map(|given| given.values).collect()
    }

    /// Takes `flag`, and returns whether it was given.
    pub fn take_switch(&mut self, flag: &str) -> bool {
        !self.take_all(flag).is_empty()
    }

    /// Takes `flag`, and returns what follows each use of it as one text.
    pub fn values(&mut self, flag: &str) -> Vec<String> {
        self.take_all(flag).iter().map(|values| values.join(" ")).collect()
    }

    /// Takes `flag`, and returns what follows its last use.
    pub fn value(&mut self, flag: &str) -> Option<String> {
        self.values(flag).pop()
    }

    /// For the flags that name a file, which by default is named as the test session.
    pub fn value_or_session(&mut self, flag: &str) -> String {
        self.value(flag).unwrap_or_else(|| self.session.clone())
    }

    pub fn number(&mut self, flag: &str) -> Result<Option<u32>, Failure> {
        self.value(flag).map(|text| whole_number(flag, &text)).transpose()
    }

    /// Drops flags that tune what Sievert does anyway, or does not need.
    pub fn ignore(&mut self, flags: &[&str]) {
        self.flags.retain(|given| !flags.contains(&given.name.as_str()));
    }

    /// Takes the first of `actions` that is given.
    pub fn action(&mut self, actions: &[&'static str]) -> Result<&'static str, Failure> {
        for action in actions {
            if self.take_switch(action) {
                return Ok(action);
            }
        }
        // Any flag but these may be an action that Sievert lacks, which makes for a better message.
        self.ignore(&["-f", "-t", "-x", "-L"]);
        self.finish()?;
        Err(Failure::usage(format!("{} needs to be told what to do", self.program))
            .help(format!("give one of {}", actions.join(" "))))
    }

    /// Refuses the flags that nothing has taken.
    pub fn finish(&self) -> Result<(), Failure> {
        match self.flags.first() {
            Some(given) => Err(self.unsupported(&given.name)),
            None => Ok(()),
        }
    }

    /// Refuses `flags` at once, for they would otherwise be read as the names of operators.
    pub fn refuse(&mut self, flags: &[&str]) -> Result<(), Failure> {
        for flag in flags {
            if self.take_switch(flag) {
                return Err(self.unsupported(flag));
            }
        }
        Ok(())
    }

    fn unsupported(&self, flag: &str) -> Failure {
        // `tcase-add` is another name for `tcase -add`.
        let program = self.program.trim_end_matches("-add");
        Failure::usage(format!("`{} {flag}` is not supported", self.program)).help(advice(program, flag))
    }
}

pub fn whole_number(flag: &str, text: &str) -> Result<u32, Failure> {
    text.parse().map_err(|_| Failure::usage(format!("{flag} takes whole numbers, not `{text}`")).help("correct it"))
}

/// What to do in place of a flag that Sievert does not translate.
fn advice(program: &str, flag: &str) -> String {
    for (listed_program, listed_flag, way) in SIEVERT_WAY {
        if listed_program == program && listed_flag == flag {
            return way.to_owned();
        }
    }
    let command = match program {
        "test-new" => "session new",
        "tcase" => "case",
        "muta-gen" => "mutant generate",
        "report" | "list-good" => "report",
        _ => "mutant",
    };
    format!("`sievert {command} --help` shows the Sievert way")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(program: &str, args: &str) -> ProteumCall {
        ProteumCall::parse(program, &args.split(' ').map(String::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn a_flag_takes_a_file_in_one_program_and_numbers_in_another() {
        assert_eq!(parse("test-new", "-S cal demo").value("-S").as_deref(), Some("cal"));
        assert_eq!(parse("muta-gen", "-S 50 0 -q demo").value("-S").as_deref(), Some("50 0"));
    }

    #[test]
    fn a_flag_is_refused_unless_it_has_been_taken() {
        let mut call = parse("muta", "-l demo");
        assert!(call.finish().is_err());
        assert!(call.take_switch("-l"));
        assert!(call.finish().is_ok());
    }
}

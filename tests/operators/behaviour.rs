//! Compiles and runs mutants of every operator. The expected results are reasoned from the operators' definitions.

use std::collections::BTreeSet;

use regex::Regex;

use crate::names;
use crate::support::Project;

const GLOBALS: &str = include_str!("fixtures/behaviour.h");
const INPUTS: [(i32, i32); 4] = [(13, 3), (3, 3), (0, 3), (2, 5)];

/// What `f` returns under the mutants of one operator: by mutant, then by input.
struct Expectation {
    program: String,
    operator: String,
    results: Vec<Vec<String>>,
}

type Operation = (&'static str, fn(i32, i32) -> i32);

fn family(letter: u8) -> &'static [Operation] {
    match letter {
        b'A' => {
            &[("+", |a, b| a + b), ("-", |a, b| a - b), ("*", |a, b| a * b), ("/", |a, b| a / b), ("%", |a, b| a % b)]
        }
        b'B' => &[("&", |a, b| a & b), ("|", |a, b| a | b), ("^", |a, b| a ^ b)],
        b'S' => &[("<<", |a, b| a << b), (">>", |a, b| a >> b)],
        b'L' => &[("&&", |a, b| (a != 0 && b != 0).into()), ("||", |a, b| (a != 0 || b != 0).into())],
        b'R' => &[
            ("<", |a, b| (a < b).into()),
            (">", |a, b| (a > b).into()),
            ("<=", |a, b| (a <= b).into()),
            (">=", |a, b| (a >= b).into()),
            ("==", |a, b| (a == b).into()),
            ("!=", |a, b| (a != b).into()),
        ],
        _ => &[("", |_, b| b)],
    }
}

/// A name such as OABN spells out the old family, the new one, and whether they assign.
fn binary(operator: String) -> Expectation {
    let [_, from, to, assigns] = operator.as_bytes()[..] else { panic!("{operator}") };
    let old = family(from)[0].0;
    let body = if assigns == b'A' { format!("a {old}= b; return a;") } else { format!("return a {old} b;") };
    let others = family(to).iter().filter(|(new, _)| *new != old);
    let results = others.map(|(_, apply)| INPUTS.iter().map(|(a, b)| apply(*a, *b).to_string()).collect()).collect();
    Expectation { program: format!("int f(int a, int b) {{ {body} }}"), operator, results }
}

fn tabled() -> Vec<Expectation> {
    let (mut expectations, mut program) = (Vec::new(), "");
    for line in include_str!("fixtures/behaviour.txt").lines().filter(|line| !line.trim().starts_with('#')) {
        let Some((operator, results)) = line.strip_prefix("    ").and_then(|line| line.split_once(' ')) else {
            program = line;
            continue;
        };
        let results = results.split(' ').map(|result| vec![result.to_owned()]).collect();
        expectations.push(Expectation { program: program.to_owned(), operator: operator.to_owned(), results });
    }
    expectations
}

#[test]
fn every_operator_has_mutants_that_do_what_it_says() {
    let mut expectations = tabled();
    expectations.extend(names("OxxN,OxxA").into_iter().map(binary));
    let covered: BTreeSet<String> = expectations.iter().map(|expectation| expectation.operator.clone()).collect();
    assert_eq!(covered, names("all").into_iter().collect());

    // Each program is one line of one file, and so is each mutant of it: two builds serve them all.
    let programs: Vec<&str> = BTreeSet::from_iter(expectations.iter().map(|one| &*one.program)).into_iter().collect();
    let function = Regex::new(r"\b([fg])\d*\(").unwrap();
    let numbered =
        |line: &str, number: usize| function.replace_all(line, format!("${{1}}{number}(")).into_owned() + "\n";
    let source: String = programs.iter().enumerate().map(|(number, line)| numbered(line, number)).collect();
    let project = Project::with(&[("all.c", &format!("{GLOBALS}{source}int main(void) {{}}\n"))]);
    let flags = "-w -std=gnu17 -fsigned-char";
    project.sievert(&format!("session new all all.c --build 'cc {flags} all.c'")).exits(0);
    project.sievert("mutant generate --operators all").exits(0);
    let listed = project.sievert("mutant list --json --patch").exits(0).json_lines();

    let (mut mutants, mut owners) = (format!("static __thread int sievert_call;\n{GLOBALS}"), Vec::new());
    for (owner, Expectation { program, operator, .. }) in expectations.iter().enumerate() {
        let name = if program.contains(" g(") && !operator.starts_with("II-") { 'g' } else { 'f' };
        let name = format!("{name}{}", programs.binary_search(&&**program).unwrap());
        for mutant in listed.iter().filter(|mutant| mutant["operator"] == **operator && mutant["function"] == name) {
            let changed = mutant["patch"].as_str().unwrap().lines().rfind(|line| line.starts_with('+')).unwrap();
            mutants += &numbered(&changed[1..], owners.len());
            owners.push(owner);
        }
    }
    let table: String = (0..owners.len()).map(|number| format!("f{number}, ")).collect();
    project.write("mutants.c", format!("{mutants}int (*mutants[])(int, int) = {{ {table} }};\n"));
    project.write("driver.c", include_str!("fixtures/driver.c"));
    project.shell(&format!("cc {flags} driver.c -o driver")).exits(0);
    let outputs = INPUTS.map(|(a, b)| project.shell(&format!("./driver {a} {b}")).exits(0).stdout);
    let outputs = outputs.each_ref().map(|output| output.lines().collect::<Vec<_>>());

    for (owner, mut expected) in expectations.into_iter().enumerate() {
        let inputs = &outputs[..expected.results[0].len()];
        let own = (0..owners.len()).filter(|number| owners[*number] == owner);
        let mut results: Vec<Vec<&str>> =
            own.map(|number| inputs.iter().map(|lines| lines[number]).collect()).collect();
        results.sort();
        expected.results.sort();
        assert_eq!(results, expected.results, "{} on {}", expected.operator, expected.program);
    }
}

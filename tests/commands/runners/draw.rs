//! Draws tests for `fixtures/runners/actor.c`: their properties, and what the program prints and how it ends.

use fastrand::Rng;

const ENDINGS: [&str; 12] = ["0", "0", "0", "0", "1", "2", "77", "99", "abort", "kill", "variable", "folder"];

/// A space between each two.
const WORDS: &[u8] = b"ok ok FAILED skip a b ab a-b ] {2} \\d \n \n \r\n \r \0 \x01 \xff \xc3\xa9 \
    <CTestLabel>ok</CTestLabel> <CTestDetails>a</CTestDetails> <CTestMeasurement>b";
const PATTERN_PARTS: [&str; 32] = [
    "ok", "ok", "FAILED", "skip", "a", "b", "a", "b", ".", ".*", "\n", "\n", "\r", "^", "$", "|", "|", "*", "+", "?",
    "(a|b)", "(ok)+", "(a*)", "[a-c]", "[^a\n]", "[]a]", "[a-]", "\\d", "{2}", "é", "unset", "x:y",
];
const ENVIRONMENTS: [&str; 4] = ["V=x", "V=ok", "V=", "V=a;V"];
const MODIFICATIONS: [&str; 10] = [
    "V=set:ok",
    "V=unset:",
    "V=reset:",
    "V=string_append:b",
    "V=string_prepend:a",
    "V=path_list_append:y",
    "V=path_list_prepend:x",
    "V=cmake_list_append:y",
    "V=cmake_list_prepend:x",
    "V=set:",
];

const TAP_LINES: [&[u8]; 36] = [
    b"ok",
    b"ok",
    b"ok",
    b"ok - fine",
    b"ok 1",
    b"ok 2",
    b"ok3",
    b"okay",
    b" ok",
    b"not ok",
    b"not ok 2 - bad",
    b"not  ok",
    b"ok # SKIP",
    b"ok #skipped: no",
    b"not ok # skip",
    b"ok # TODO",
    b"not ok # todo later",
    b"not ok # todos",
    b"not ok \\# TODO",
    b"not ok # a # TODO",
    b"1..0",
    b"1..1",
    b"1..2",
    b"1..0 # SKIP all",
    b"1..2 # skip",
    b"1..1 # TODO",
    b"Bail out! now",
    b"TAP version 13",
    b"TAP version 12",
    b"  ---",
    b"  key: value",
    b"  ...",
    b"  ",
    b"",
    b"# \xff",
    b"ok\xa02",
];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn one_in(rng: &mut Rng, count: u32) -> bool {
    rng.u32(..count) == 0
}

fn words(rng: &mut Rng) -> Vec<u8> {
    let all: Vec<&[u8]> = WORDS.split(|byte| *byte == b' ').collect();
    (0..rng.usize(..5)).flat_map(|_| pick(rng, &all)).copied().collect()
}

fn tap(rng: &mut Rng, is_tame: bool) -> Vec<u8> {
    let mut lines: Vec<&[u8]> = Vec::new();
    if one_in(rng, 3) {
        lines.extend([b"TAP version 13".as_slice(), b"ok", b"  ---", pick(rng, &TAP_LINES[29..34]), b"  ..."]);
    }
    let choices = if is_tame { &TAP_LINES[..5] } else { &TAP_LINES };
    lines.extend((0..rng.usize(..4)).map(|_| pick(rng, choices)));
    let mut output = lines.join(pick(rng, &[b"\n".as_slice(), b"\n", b"\r\n"]));
    if !one_in(rng, 4) {
        output.push(b'\n');
    }
    output
}

/// The program's arguments. The first variant is tamer, since a test must pass before it can judge mutants.
fn arguments(rng: &mut Rng, mut output: impl FnMut(&mut Rng, bool) -> Vec<u8>) -> Vec<String> {
    let mut arguments = Vec::new();
    for is_tame in [rng.bool(), false] {
        arguments.push(if is_tame || one_in(rng, 4) { "0" } else { pick(rng, &ENDINGS) }.to_owned());
        let stderr = if one_in(rng, 3) { output(rng, false) } else { Vec::new() };
        arguments.extend([stderr, output(rng, is_tame)].map(|bytes| format!("x{}", hex::encode(bytes))));
    }
    arguments
}

fn patterns(rng: &mut Rng) -> String {
    let count = 1 + usize::from(one_in(rng, 4));
    let mut pattern = || (0..rng.usize(1..4)).map(|_| pick(rng, &PATTERN_PARTS)).collect::<String>();
    (0..count).map(|_| pattern()).collect::<Vec<_>>().join(";")
}

/// The lines of `CMakeLists.txt` for the test `t{number}`. It may be tied to those just before it.
pub fn ctest(rng: &mut Rng, number: usize) -> String {
    let command = arguments(rng, |rng, _| words(rng)).join(" ");
    // Tests form groups of five, in which the first may set a fixture up and the last may clean it up.
    let fixture = format!("f{}", number / 5);
    let tie = match number % 5 {
        0 => ("FIXTURES_SETUP", fixture),
        2 => ("DEPENDS", format!("t{}", number - 1)),
        4 => ("FIXTURES_CLEANUP", fixture),
        _ => ("FIXTURES_REQUIRED", fixture),
    };
    let modifications: Vec<&str> = (0..rng.usize(1..4)).map(|_| pick(rng, &MODIFICATIONS)).collect();
    let candidates = [
        (2, tie),
        (5, ("WILL_FAIL", pick(rng, &["ON", "1", "OFF"]).into())),
        (4, ("PASS_REGULAR_EXPRESSION", patterns(rng))),
        (3, ("FAIL_REGULAR_EXPRESSION", patterns(rng))),
        (8, ("SKIP_REGULAR_EXPRESSION", patterns(rng))),
        (6, ("SKIP_RETURN_CODE", pick(rng, &["77", "1", "2", "0", "300"]).into())),
        (3, ("ENVIRONMENT", pick(rng, &ENVIRONMENTS).into())),
        (4, ("ENVIRONMENT_MODIFICATION", modifications.join(";"))),
        (5, ("WORKING_DIRECTORY", pick(rng, &["CMakeFiles/..", "../../..", "../../..", "/", "missing"]).into())),
        (20, ("REQUIRED_FILES", pick(rng, &["/bin/sh", "/bin/sh", "missing"]).into())),
        (10, ("TIMEOUT", pick(rng, &["0", "1000"]).into())),
        (40, ("TIMEOUT_AFTER_MATCH", "1000;ok".into())),
        (40, ("DISABLED", "ON".into())),
        (10, ("COST", rng.usize(..9).to_string())),
        (10, ("RESOURCE_LOCK", "lock".into())),
    ];
    let mut lines = format!("add_test(NAME t{number} COMMAND actor {command})\n");
    for (rarity, (name, value)) in candidates {
        // The project is built in different places, so the source folder stands in for a path to it.
        let value = if value == "../../.." { "${CMAKE_SOURCE_DIR}".into() } else { format!("[==[\n{value}]==]") };
        if one_in(rng, rarity) {
            lines += &format!("set_tests_properties(t{number} PROPERTIES {name} {value})\n");
        }
    }
    lines
}

/// The lines of `meson.build` for the test `t{number}`.
pub fn meson(rng: &mut Rng, number: usize, has_expected_exitcode: bool) -> String {
    let protocol = pick(rng, &["tap", "tap", "tap", "exitcode", "exitcode", "gtest"]);
    let arguments = arguments(rng, |rng, is_tame| if protocol == "tap" { tap(rng, is_tame) } else { words(rng) });
    let mut options = vec![format!("args: ['{}']", arguments.join("', '")), format!("protocol: '{protocol}'")];
    let candidates = [
        (4, "should_fail: true".to_owned()),
        (3, format!("env: {}", pick(rng, &["{'V': 'ok'}", "['V=x']", "appending", "prepending"]))),
        (5, "workdir: '/'".into()),
        (10, "is_parallel: false".into()),
        (10, "verbose: true".into()),
        (10, format!("priority: {}", rng.i32(-2..3))),
        (10, format!("suite: '{}'", pick(rng, &["quick", "quick", "left_out"]))),
    ];
    options.extend(candidates.into_iter().filter(|(rarity, _)| one_in(rng, *rarity)).map(|(_, option)| option));
    if has_expected_exitcode && protocol == "exitcode" && one_in(rng, 3) {
        options.push(format!("expected_exitcode: {}", pick(rng, &[1, 2, 77, 99])));
    }
    format!("test('t{number}', actor, timeout: {}, {})\n", pick(rng, &[0, 1000]), options.join(", "))
}

//! Draws a small Java program that keeps static state in every usual way, and tests that notice only some of it.

use fastrand::Rng;

const CLASSES: usize = 3;
const FUNCTIONS: usize = 3;
const TEST_CLASSES: usize = 4;
const TEST_METHODS: usize = 3;

pub struct Program {
    rng: Rng,
    /// The functions so far. Only they are called, so nothing recurses.
    functions: Vec<String>,
    checks: usize,
}

impl Program {
    /// The paths and texts of its files, but for the class `Check`.
    pub fn draw(seed: u64) -> Vec<(String, String)> {
        let mut program = Self { rng: Rng::with_seed(seed), functions: Vec::new(), checks: 0 };
        let mut files = Vec::new();
        for class in (0..CLASSES).map(|number| format!("Part{number}")) {
            files.push((format!("src/main/java/app/{class}.java"), program.class(&class)));
        }
        for class in (0..TEST_CLASSES).map(|number| format!("Suite{number}Test")) {
            files.push((format!("src/test/java/app/{class}.java"), program.test_class(&class)));
        }
        files
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn expression(&mut self, variable: &str, depth: u32) -> String {
        if depth == 0 {
            return match self.rng.usize(..5) {
                0 => self.rng.i32(1..9).to_string(),
                1 if !self.functions.is_empty() => format!("{}({variable})", self.function()),
                _ => variable.to_owned(),
            };
        }
        let (left, right) = (self.expression(variable, depth - 1), self.expression(variable, 0));
        match self.rng.usize(..6) {
            0 => format!("({} ? {left} : {right})", self.condition(variable)),
            _ => format!("({left} {} {right})", self.pick(&["+", "-", "*", "&", "^", "<<"])),
        }
    }

    fn condition(&mut self, variable: &str) -> String {
        let comparison = format!("{variable} {} {}", self.pick(&["<", ">=", "==", "!="]), self.rng.i32(0..4));
        if self.rng.bool() {
            comparison
        } else {
            format!("{comparison} {} {variable} % 2 == 0", self.pick(&["&&", "||"]))
        }
    }

    fn function(&mut self) -> String {
        self.functions[self.rng.usize(..self.functions.len())].clone()
    }

    fn class(&mut self, class: &str) -> String {
        let mut text = format!("package app;\n\nclass {class} {{\n");
        for number in 0..FUNCTIONS {
            text += &self.member(number);
            self.functions.push(format!("{class}.f{number}"));
        }
        text + "}\n"
    }

    /// The function `f{number}`, with its fields.
    fn member(&mut self, number: usize) -> String {
        let value = self.expression("x", 2);
        let state = format!("s{number}");
        let (field, body) = match self.rng.usize(..8) {
            0 => (
                format!("static int {state} = g{number}(3);\n  static int g{number}(int x) {{ return {value}; }}"),
                format!("return {state} + x;"),
            ),
            1 => (
                format!("static Integer {state};"),
                format!("if ({state} == null) {{ {state} = {value}; }}\n    return {state};"),
            ),
            2 => (
                format!("static final java.util.Map<Integer, Integer> {state} = new java.util.HashMap<>();"),
                format!("if (!{state}.containsKey(x)) {{ {state}.put(x, {value}); }}\n    return {state}.get(x);"),
            ),
            3 => (format!("static int {state};"), format!("{state} += {value};\n    return {state};")),
            4 => (
                format!("static int {state};"),
                format!(
                    "int before = {state}++;\n    int result = {value};\n    {state}--;\n    return result + before;"
                ),
            ),
            5 => (
                format!("static final int[] {state} = new int[1];"),
                format!("if ({}) {{ {state}[0] = {value}; }}\n    return {state}[0];", self.condition("x")),
            ),
            6 => (
                String::new(),
                format!("int sum = 0;\n    for (int i = 0; i < 3; i++) {{ sum += {value}; }}\n    return sum;"),
            ),
            _ => (String::new(), format!("return {value};")),
        };
        format!("  {field}\n  static int f{number}(int x) {{\n    {body}\n  }}\n")
    }

    fn test_class(&mut self, class: &str) -> String {
        let mut text = format!("package app;\n\npublic class {class} {{\n");
        for number in 0..TEST_METHODS {
            let call = format!("{}({})", self.function(), self.rng.i32(0..4));
            let check = self.checks;
            self.checks += 1;
            let statement = match self.rng.usize(..3) {
                0 => call,
                1 => format!("Check.that({check}, {call} % 2)"),
                _ => format!("Check.that({check}, {call})"),
            };
            text += &format!("  @org.junit.Test public void t{number}() {{ {statement}; }}\n");
        }
        text + "}\n"
    }
}

/// With no `expected` lines, the class prints such a line for each check.
pub fn check_class(expected: &[String]) -> String {
    let body = match expected {
        [] => {
            r#"System.out.println("if (check == " + check + ") org.junit.Assert.assertEquals(" + value + ", value);");"#
                .to_owned()
        }
        lines => lines.join("\n"),
    };
    format!("package app;\n\nclass Check {{\n  static void that(int check, int value) {{\n{body}\n  }}\n}}\n")
}

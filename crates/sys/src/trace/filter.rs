//! The seccomp filter: a small BPF program, made from the `table`, which the kernel runs to choose the calls to report.

use std::mem::offset_of;

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter,
};

use super::table::{self, Condition, RULES, Rule, SystemCall};

/// How the kernel names the architecture.
const X86_64: u32 = 0xc000_003e;

const NUMBER: usize = offset_of!(libc::seccomp_data, nr);
const ARCHITECTURE: usize = offset_of!(libc::seccomp_data, arch);
const ARGUMENTS: usize = offset_of!(libc::seccomp_data, args);

/// What a call that the filter has reported means.
pub fn reported(data: &libc::seccomp_data) -> SystemCall {
    if data.arch != X86_64 {
        return SystemCall::Escape("runs a 32-bit program");
    }
    table::rule(data.nr.into()).call().unwrap_or(SystemCall::Unknown)
}

/// An instruction that makes no test. `k` is its operand.
const fn plain(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

/// Compares the loaded value with `k`, and skips `if_true` or `if_false` instructions.
fn jump(test: u32, k: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test) as u16, jt: if_true, jf: if_false, k }
}

fn load(offset: usize) -> sock_filter {
    plain(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

const ALLOW: sock_filter = plain(BPF_RET, libc::SECCOMP_RET_ALLOW);
const REPORT: sock_filter = plain(BPF_RET, libc::SECCOMP_RET_USER_NOTIF);

pub fn program() -> Vec<sock_filter> {
    // Neighbouring calls with the same treatment form a run, which is known by its first number.
    let mut runs: Vec<(u32, Treatment)> = Vec::new();
    for (number, rule) in (0..).zip(RULES.iter().chain([&table::UNKNOWN])) {
        let treatment = match rule {
            Rule::Harmless => Treatment::Allow,
            Rule::Reported(_) => Treatment::ReportUnless(&[]),
            Rule::ReportedUnless(conditions, _) => Treatment::ReportUnless(conditions),
        };
        if runs.last().is_none_or(|(_, last)| *last != treatment) {
            runs.push((number, treatment));
        }
    }
    let mut program = vec![load(ARCHITECTURE), jump(BPF_JEQ, X86_64, 1, 0), REPORT, load(NUMBER)];
    program.extend(search(&runs));
    program
}

#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    Allow,
    ReportUnless(&'static [Condition]),
}

/// A binary search for the run that holds the number which has been loaded.
fn search(runs: &[(u32, Treatment)]) -> Vec<sock_filter> {
    if let [(_, treatment)] = runs {
        return treat(*treatment);
    }
    let (lower, upper) = runs.split_at(runs.len() / 2);
    let (first_of_upper, _) = upper[0];
    let below = search(lower);
    let mut code = match u8::try_from(below.len()) {
        Ok(length) => vec![jump(BPF_JGE, first_of_upper, length, 0)],
        // Only an unconditional jump can go that far.
        Err(_) => vec![jump(BPF_JGE, first_of_upper, 0, 1), plain(BPF_JMP | BPF_JA, below.len() as u32)],
    };
    code.extend(below);
    code.extend(search(upper));
    code
}

/// The instructions that decide on one call.
fn treat(treatment: Treatment) -> Vec<sock_filter> {
    let Treatment::ReportUnless(conditions) = treatment else { return vec![ALLOW] };
    let mut code = Vec::new();
    for condition in conditions {
        code.push(load(ARGUMENTS + 8 * condition.argument));
        code.push(plain(BPF_ALU | BPF_AND, condition.mask));
        for values in condition.values {
            // A value outside this range skips the ALLOW.
            code.extend([jump(BPF_JGE, *values.start(), 0, 2), jump(BPF_JGT, *values.end(), 1, 0), ALLOW]);
        }
    }
    code.push(REPORT);
    code
}

/// Kernels from 5.0 accept the filter. But before 5.5 they cannot let a reported call go ahead, and before 5.8 they do
/// not say when its last process has ended.
pub fn is_too_old(release: &str) -> bool {
    let mut numbers = release.split(|letter: char| !letter.is_ascii_digit()).map(str::parse::<u32>);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor))) => (major, minor) < (5, 8),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs the program as the kernel would, on a call whose arguments are all `argument`.
    fn reports(program: &[sock_filter], architecture: u32, number: u32, argument: u32) -> bool {
        let mut next = 0;
        let mut value = 0;
        loop {
            let sock_filter { code, jt, jf, k } = program[next];
            let branch = |holds: bool| usize::from(if holds { jt } else { jf });
            next += 1;
            match u32::from(code) {
                BPF_RET => return k == libc::SECCOMP_RET_USER_NOTIF,
                code if code == BPF_ALU | BPF_AND => value &= k,
                code if code == BPF_JMP | BPF_JA => next += k as usize,
                code if code == BPF_JMP | BPF_JEQ => next += branch(value == k),
                code if code == BPF_JMP | BPF_JGE => next += branch(value >= k),
                code if code == BPF_JMP | BPF_JGT => next += branch(value > k),
                _ if k as usize == NUMBER => value = number,
                _ if k as usize == ARCHITECTURE => value = architecture,
                _ => value = argument,
            }
        }
    }

    #[test]
    fn the_program_reports_what_the_table_says() {
        let program = program();
        let arguments = [0, 1, 2, 4, 8, 17, 18, 35, 0x24, 0x5401, 0x2_0000, 0x4004_9409, 0x8008_6601, u32::MAX];
        for number in (0..600).chain([0x4000_0001, u32::MAX]) {
            for argument in arguments {
                let expected = table::rule(number.into()).is_reported(|_| argument.into());
                assert_eq!(reports(&program, X86_64, number, argument), expected, "call {number} of {argument:#x}");
            }
            assert!(reports(&program, 0x4000_0003, number, 0), "call {number} of i386");
        }
        assert!(reports(&program, X86_64, 599, 0));
        assert!(!reports(&program, X86_64, libc::SYS_read as u32, 0));
    }

    #[test]
    fn kernel_releases_are_compared_as_numbers() {
        let releases = ["4.18.0-553.el8", "5.4.0-216-generic", "5.8-rc1", "5.15.0", "6.1.0-40-amd64\n"];
        assert_eq!(releases.map(is_too_old), [true, true, false, false, false]);
    }
}

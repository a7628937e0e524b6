//! Errors and warnings on standard error, and the one place that maps errors to exit statuses.

use std::backtrace::Backtrace;
use std::io;
use std::panic::{self, PanicHookInfo};
use std::process::ExitCode;

use anstream::eprintln;
use anstyle::{AnsiColor, Style};
use sievert_model::failure::{Failure, FailureKind};
use sievert_report::printable;
use sievert_store::Trouble;

use super::log::{self, ALREADY_SHOWN};

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const HELP: Style = AnsiColor::Cyan.on_default().bold();

const OWN_FAULT: u8 = 70;

pub fn warn(message: &str) {
    tracing::warn!(target: ALREADY_SHOWN, "{message}");
    eprintln!("{WARNING}warning:{WARNING:#} {}", printable(message));
}

/// Does a command's work, and reports how it failed, if it did.
pub fn report_failure_of(work: impl FnOnce() -> anyhow::Result<ExitCode> + panic::UnwindSafe) -> ExitCode {
    panic::set_hook(Box::new(report_panic));
    match panic::catch_unwind(work) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => report_error(&error),
        Err(_) => ExitCode::from(OWN_FAULT),
    }
}

fn report_error(error: &anyhow::Error) -> ExitCode {
    let Some(failure) = explain(error) else {
        report_own_fault(&format!("{error:#}"), &format!("{error:?}"));
        return ExitCode::from(OWN_FAULT);
    };
    tracing::error!(target: ALREADY_SHOWN, details = ?failure.details, "{error:#}");
    show(&failure.message, &failure.details, failure.help.as_deref());
    ExitCode::from(match failure.kind {
        FailureKind::Usage => 2,
        FailureKind::Baseline => 3,
        FailureKind::Interrupted => 130,
    })
}

/// What the user can do about an error. `None` if it is a fault in Sievert itself.
fn explain(error: &anyhow::Error) -> Option<Failure> {
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return Some(failure.clone());
    }
    if let Some(trouble) = Trouble::of(error) {
        return Some(trouble.explain(error));
    }
    // A file or a program that is missing, or may not be used, is a matter of the user's machine.
    let is_from_the_system = error.chain().any(|cause| cause.is::<io::Error>());
    if is_from_the_system {
        return Some(
            Failure::usage(format!("{error:#}")).help("run the command again with -v to see what led to this"),
        );
    }
    None
}

fn report_panic(panic: &PanicHookInfo) {
    report_own_fault(&panic.to_string(), &format!("{panic}\n{}", Backtrace::force_capture()));
}

fn report_own_fault(cause: &str, in_full: &str) {
    let help = match log::record_fault(in_full) {
        Ok(path) => format!("please report it to Sievert's maintainers, with the log {}", path.display()),
        Err(error) => format!("please report it to Sievert's maintainers; no log could be written: {error}"),
    };
    show("Sievert has met a fault of its own", &[cause.to_owned()], Some(&help));
}

fn show(message: &str, details: &[String], help: Option<&str>) {
    eprintln!("{ERROR}error:{ERROR:#} {}", printable(message));
    for line in details.iter().flat_map(|detail| detail.lines()) {
        // A detail is often a compiler's output, with its colours.
        let plain = anstream::adapter::strip_str(line).to_string();
        eprintln!("  {}", printable(&plain));
    }
    if let Some(help) = help {
        eprintln!("{HELP}help:{HELP:#} {}", printable(help));
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn only_what_a_user_can_mend_is_explained() {
        let failing_test = anyhow::Error::new(Failure::baseline("a test fails")).context("while calibrating");
        assert_eq!(explain(&failing_test).unwrap().kind, FailureKind::Baseline);

        let missing = anyhow::Error::new(io::Error::from(io::ErrorKind::NotFound)).context("cannot read a.c");
        assert_eq!(explain(&missing).unwrap().message, "cannot read a.c: entity not found");

        assert!(explain(&anyhow!("a worker gave the wrong kind of answer")).is_none());
    }
}

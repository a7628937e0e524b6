//! Errors and warnings on standard error, and the one place that maps errors to exit statuses.

use std::process::ExitCode;

use anstream::eprintln;
use anstyle::{AnsiColor, Style};

use sievert_model::failure::{Failure, FailureKind};
use sievert_report::printable;
use sievert_store::Trouble;

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const HELP: Style = AnsiColor::Cyan.on_default().bold();

pub fn warn(message: &str) {
    eprintln!("{WARNING}warning:{WARNING:#} {}", printable(message));
}

pub fn fail(error: &anyhow::Error) -> ExitCode {
    let failure = match (error.downcast_ref::<Failure>(), Trouble::of(error)) {
        (Some(failure), _) => failure.clone(),
        (None, Some(trouble)) => trouble.explain(error),
        (None, None) => Failure::usage(format!("{error:#}")),
    };
    eprintln!("{ERROR}error:{ERROR:#} {}", printable(&failure.message));
    for line in failure.details.iter().flat_map(|detail| detail.lines()) {
        // A detail is often a compiler's output, with its colours.
        eprintln!("  {}", printable(&anstream::adapter::strip_str(line).to_string()));
    }
    if let Some(help) = &failure.help {
        eprintln!("{HELP}help:{HELP:#} {}", printable(help));
    }
    ExitCode::from(match failure.kind {
        FailureKind::Usage => 2,
        FailureKind::Baseline => 3,
        FailureKind::Interrupted => 130,
    })
}

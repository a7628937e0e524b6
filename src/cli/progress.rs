//! Shows events on standard error: a bar with the time left on a terminal, and plain lines elsewhere.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anstream::eprintln;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::diagnostic;
use sievert_model::event::Event;
use sievert_report::printable;

const LINE_EVERY: Duration = Duration::from_secs(10);

struct Stage {
    name: String,
    bar: Option<ProgressBar>,
    started: Instant,
    last_line: Instant,
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
            eprintln!("{} ({:.1} s)", self.name, self.started.elapsed().as_secs_f64());
        }
    }
}

#[derive(Default)]
pub struct Progress(Mutex<Option<Stage>>);

impl Progress {
    pub fn show(&self, event: Event) {
        let mut stage = self.0.lock().expect("showing an event does not panic");
        let bar = stage.as_ref().and_then(|stage| stage.bar.clone()).unwrap_or_else(ProgressBar::hidden);
        match (event, stage.as_mut()) {
            (Event::Stage(name), _) => {
                *stage = None;
                *stage = Some(begin(printable(&name)));
            }
            (Event::Note(note), _) => bar.suspend(|| eprintln!("{}", printable(&note))),
            (Event::Warning(warning), _) => bar.suspend(|| diagnostic::warn(&warning)),
            (Event::Progress { done, total }, Some(Stage { bar: Some(bar), .. })) => {
                bar.set_style(style("{msg} [{bar:30}] {pos}/{len}, {eta} left"));
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            }
            (Event::Progress { done, total }, Some(stage)) if stage.last_line.elapsed() >= LINE_EVERY && done > 0 => {
                stage.last_line = Instant::now();
                eprintln!(
                    "  {done}/{total}, about {} left",
                    HumanDuration(stage.started.elapsed().mul_f64((total - done) as f64 / done as f64))
                );
            }
            (Event::Progress { .. }, _) => {}
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a fixed template").progress_chars("=> ")
}

fn begin(name: String) -> Stage {
    let is_live = std::io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
    let bar = is_live
        .then(|| ProgressBar::new_spinner().with_style(style("{msg} {spinner} {elapsed}")).with_message(name.clone()));
    match &bar {
        Some(bar) => bar.enable_steady_tick(Duration::from_millis(200)),
        None => eprintln!("{name}"),
    }
    Stage { name, bar, started: Instant::now(), last_line: Instant::now() }
}

//! Shows events on standard error: a bar with the time left on a terminal, and plain lines elsewhere.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anstream::eprintln;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use sievert_model::event::Event;
use sievert_report::printable;

use super::diagnostic;
use super::log::{self, ALREADY_SHOWN};

/// Where there is no bar, progress gets a line this often.
const LINE_EVERY: Duration = Duration::from_secs(10);
const TICK_EVERY: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Progress {
    stage: Mutex<Option<Stage>>,
}

impl Progress {
    pub fn show(&self, event: Event) {
        let mut stage = self.stage.lock().expect("showing an event does not panic");
        let bar = stage.as_ref().and_then(|stage| stage.bar.clone()).unwrap_or_else(ProgressBar::hidden);
        match event {
            Event::Stage(name) => {
                // The earlier stage prints its last line as it ends.
                drop(stage.take());
                *stage = Some(Stage::begin(printable(&name)));
            }
            Event::Note(note) => {
                tracing::info!(target: ALREADY_SHOWN, "{note}");
                bar.suspend(|| eprintln!("{}", printable(&note)));
            }
            Event::Warning(warning) => bar.suspend(|| diagnostic::warn(&warning)),
            Event::Progress { done, total } => {
                if let Some(stage) = stage.as_mut() {
                    stage.advance(done, total);
                }
            }
        }
    }
}

struct Stage {
    name: String,
    bar: Option<ProgressBar>,
    started: Instant,
    last_line: Instant,
}

impl Stage {
    fn begin(name: String) -> Self {
        tracing::info!(target: ALREADY_SHOWN, "{name}");
        let bar = if can_show_a_bar() {
            let bar = ProgressBar::new_spinner().with_style(style("{msg} {spinner} {elapsed}"));
            bar.set_message(name.clone());
            bar.enable_steady_tick(TICK_EVERY);
            Some(bar)
        } else {
            eprintln!("{name}");
            None
        };
        Self { name, bar, started: Instant::now(), last_line: Instant::now() }
    }

    fn advance(&mut self, done: usize, total: usize) {
        if let Some(bar) = &self.bar {
            bar.set_style(style("{msg} [{bar:30}] {pos}/{len}, {eta} left"));
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        } else if done > 0 && self.last_line.elapsed() >= LINE_EVERY {
            self.last_line = Instant::now();
            let time_left = self.started.elapsed().mul_f64((total - done) as f64 / done as f64);
            eprintln!("  {done}/{total}, about {} left", HumanDuration(time_left));
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let seconds = self.started.elapsed().as_secs_f64();
        tracing::info!("{} took {seconds:.2} s", self.name);
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
            eprintln!("{} ({seconds:.1} s)", self.name);
        }
    }
}

/// The lines of `-v` would tear a bar.
fn can_show_a_bar() -> bool {
    let can_redraw = std::env::var_os("TERM").is_some_and(|term| term != "dumb");
    std::io::stderr().is_terminal() && can_redraw && !log::is_verbose()
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a fixed template").progress_chars("=> ")
}

//! What a run costs, and the ending of one that costs far more than usual, since a fault may loop or wait for ever.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;

use sievert_sys::family;

/// A run is ended at these multiples of the faultless run's CPU and wall time, each plus the allowance.
const CPU_FACTOR: u64 = 2;
const WALL_FACTOR: u64 = 10;
const ALLOWANCE_MILLIS: u64 = 5000;

const WATCH_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cost {
    pub cpu_millis: u64,
    pub wall_millis: u64,
}

impl Cost {
    pub fn is_far_above(self, usual: Self) -> bool {
        self.cpu_millis > CPU_FACTOR * usual.cpu_millis + ALLOWANCE_MILLIS
            || self.wall_millis > WALL_FACTOR * usual.wall_millis + ALLOWANCE_MILLIS
    }
}

/// Measures the cost of Sievert and all its descendants, from the moment at which it is started.
#[derive(Clone, Copy)]
pub struct CostMeter {
    started: Instant,
    cpu_before: Duration,
}

impl CostMeter {
    pub fn start() -> Self {
        Self { started: Instant::now(), cpu_before: family::cpu_so_far() }
    }

    /// Calls `work`, and returns its result with the cost up to its end.
    ///
    /// If the cost gets far above `usual`, all descendants are killed, and the cost is the one at that moment.
    pub fn watch<T>(self, usual: Option<Cost>, work: impl FnOnce() -> T) -> (T, Cost) {
        let Some(usual) = usual else {
            let result = work();
            return (result, self.spent());
        };
        // Nothing is sent. Dropping the sender tells the watchdog that the work has ended.
        let (working, ended) = mpsc::channel();
        let watchdog = thread::spawn(move || self.kill_when_far_above(usual, &ended));
        let result = work();
        drop(working);
        match watchdog.join() {
            Ok(Some(cost_when_killed)) => (result, cost_when_killed),
            Ok(None) | Err(_) => (result, self.spent()),
        }
    }

    fn kill_when_far_above(self, usual: Cost, ended: &Receiver<()>) -> Option<Cost> {
        while ended.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let spent = self.spent();
            if spent.is_far_above(usual) {
                family::kill_all();
                return Some(spent);
            }
        }
        None
    }

    fn spent(self) -> Cost {
        Cost {
            cpu_millis: family::cpu_so_far().saturating_sub(self.cpu_before).as_millis() as u64,
            wall_millis: self.started.elapsed().as_millis() as u64,
        }
    }
}

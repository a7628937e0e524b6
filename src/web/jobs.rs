//! The jobs that pages have started. Any number of tabs may follow each.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::job::{Order, WebJob};
use super::project::ServedProject;

/// A conversation holds the store's lock, so it ends once no tab has followed it for this long. A reload is quicker.
const UNATTENDED: Duration = Duration::from_secs(10);
/// A result is kept for other tabs until so many later ones have been read.
const MOST_RESULTS: usize = 32;

#[derive(Default)]
pub struct Jobs {
    entries: BTreeMap<u64, Entry>,
    next_id: u64,
}

struct Entry {
    job: Arc<WebJob>,
    last_asked: Instant,
    /// Whether some tab has read its result.
    is_delivered: bool,
}

impl Jobs {
    /// An action that is ordered again while it runs is not started twice. Returns the job's id.
    pub fn start(&mut self, order: Order, project: &ServedProject) -> Result<u64> {
        let is_repeated = |entry: &Entry| order.title.is_some() && entry.job.order == order && entry.job.is_running();
        if let Some((id, _)) = self.entries.iter().find(|(_, entry)| is_repeated(entry)) {
            return Ok(*id);
        }
        let id = self.next_id;
        self.next_id += 1;
        let job = WebJob::start(order, project)?;
        self.entries.insert(id, Entry { job, last_asked: Instant::now(), is_delivered: false });
        Ok(id)
    }

    pub fn ask_for(&mut self, id: u64) -> Option<Arc<WebJob>> {
        let entry = self.entries.get_mut(&id)?;
        entry.last_asked = Instant::now();
        Some(entry.job.clone())
    }

    pub fn note_delivered(&mut self, id: u64) {
        if let Some(entry) = self.entries.get_mut(&id) {
            entry.is_delivered = true;
        }
        let delivered = self.entries.iter().filter(|(_, entry)| entry.is_delivered);
        let outdated: Vec<u64> = delivered.rev().skip(MOST_RESULTS).map(|(id, _)| *id).collect();
        for outdated in outdated.into_iter().filter(|other| *other != id) {
            self.entries.remove(&outdated);
        }
    }

    /// Those that are running, or whose result no tab has read.
    pub fn undelivered(&self) -> Value {
        let mut listed = Vec::new();
        for (id, entry) in self.entries.iter().filter(|(_, entry)| !entry.is_delivered) {
            let order = &entry.job.order;
            listed.push(json!({ "id": id, "title": order.title, "terminal": order.terminal, "sequel": order.sequel }));
        }
        listed.into()
    }

    pub fn end_unattended_conversations(&mut self) {
        for entry in self.entries.values_mut() {
            if entry.job.order.terminal && !entry.is_delivered && entry.last_asked.elapsed() > UNATTENDED {
                entry.job.cancel();
                entry.is_delivered = true;
            }
        }
    }

    pub fn cancel_all(&self) {
        for entry in self.entries.values() {
            entry.job.cancel();
        }
        for entry in self.entries.values() {
            entry.job.wait(Duration::from_secs(10));
        }
    }
}

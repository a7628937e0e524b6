//! The share: a folder or an HTTP cache, through which records and verdicts travel between machines.
//!
//! It holds objects under keys, and is asked for nothing but `GET` and `PUT`. The invariant: a share that is down, slow
//! or corrupt costs only time. So nothing here fails. What cannot be had is missing, and [`Share::trouble`] says why.

#![forbid(unsafe_code)]

mod object;
mod place;
pub mod relay;
pub mod token;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use sievert_model::failure::Failure;
use sievert_model::share::ShareOptions;

use self::place::Place;

pub type Key = [u8; 32];

/// How many requests are under way at once.
const CONNECTIONS: usize = 8;

/// How often an object is written, if other jobs keep writing over it.
const WRITE_ATTEMPTS: usize = 4;

/// The key of the object that these parts name.
pub fn key_of(parts: &[&[u8]]) -> Key {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize().into()
}

pub struct Share {
    place: Arc<Place>,
    /// The folder of a wrapping Sievert, which reads on behalf of this process.
    relay: Option<PathBuf>,
    timeout: Duration,
    health: Mutex<Health>,
}

struct Health {
    /// What is left of the timeout. After an error nothing is, so a share that is down is asked once.
    time_left: Duration,
    trouble: Option<String>,
}

impl Share {
    /// `None` if the options name no share. A relative folder starts at `root`. The error is the user's mistake.
    pub fn open(options: &ShareOptions, root: &Path) -> Result<Option<Self>, Failure> {
        let Some(location) = &options.share else {
            if options.share_write {
                return Err(Failure::usage("--share-write needs a share").help("name one with --share FOLDER|URL"));
            }
            return Ok(None);
        };
        let timeout = options.timeout()?;
        let place = Arc::new(Place::named(location, root, timeout)?);
        Ok(Some(Self { place, relay: None, timeout, health: Mutex::new(Health { time_left: timeout, trouble: None }) }))
    }

    /// Has the [`relay`] in `folder` do the reading.
    pub fn through_relay(self, folder: &Path) -> Self {
        Self { relay: Some(folder.to_owned()), ..self }
    }

    /// The first thing that has gone wrong, as the text of a warning.
    pub fn trouble(&self) -> Option<String> {
        self.health().trouble.clone()
    }

    /// For an object that was whole, but that its reader cannot use.
    pub fn note_damage(&self, cause: &anyhow::Error) {
        self.note(format!("the share {} holds something damaged, which is not used: {cause:#}", self.place));
    }

    /// The content under each key.
    pub fn get_all(&self, keys: &[Key]) -> Vec<Option<Vec<u8>>> {
        let objects = keys.iter().zip(self.get_objects(keys));
        objects.map(|(key, object)| self.content_of(key, &object?)).collect()
    }

    /// Adds to what each key holds. `merge` gets the position of a key and its content, and returns the new content,
    /// or `None` if nothing is lacking. Returns whether all is there in the end.
    ///
    /// A plain cache has no locks, so another job may write over what this one has just written. Each object is
    /// therefore read back, and merged again if need be.
    pub fn merge_all(&self, keys: &[Key], merge: impl Fn(usize, Option<Vec<u8>>) -> Option<Vec<u8>>) -> bool {
        let place = Arc::clone(&self.place);
        let Some(_lock) = self.in_time(1, move |_| place.lock()).pop().flatten() else { return false };
        let mut pending: Vec<usize> = (0..keys.len()).collect();
        for attempt in 0..=WRITE_ATTEMPTS {
            let wanted: Vec<Key> = pending.iter().map(|&position| keys[position]).collect();
            let mut objects = Vec::new();
            let mut lacking = Vec::new();
            for (&position, content) in pending.iter().zip(self.get_all(&wanted)) {
                if let Some(merged) = merge(position, content) {
                    objects.push((keys[position], object::seal(&keys[position], &merged)));
                    lacking.push(position);
                }
            }
            if self.health().time_left.is_zero() {
                return false;
            }
            if lacking.is_empty() {
                return true;
            }
            if attempt < WRITE_ATTEMPTS {
                let place = Arc::clone(&self.place);
                self.in_time(objects.len(), move |task| place.put(&objects[task].0, &objects[task].1));
            }
            pending = lacking;
        }
        self.note(format!("the share {} does not keep what is written to it", self.place));
        false
    }

    /// The objects as they are stored.
    fn get_objects(&self, keys: &[Key]) -> Vec<Option<Vec<u8>>> {
        let Some(folder) = &self.relay else {
            let place = Arc::clone(&self.place);
            let wanted = keys.to_vec();
            let objects = self.in_time(keys.len(), move |task| place.get(&wanted[task]));
            return objects.into_iter().map(Option::flatten).collect();
        };
        relay::ask(folder, keys).unwrap_or_else(|error| {
            self.give_up(&format!("{error:#}"));
            vec![None; keys.len()]
        })
    }

    fn content_of(&self, key: &Key, object: &[u8]) -> Option<Vec<u8>> {
        object::open(key, object).inspect_err(|error| self.note_damage(error)).ok()
    }

    /// Does `count` tasks side by side, until one fails or the time is up. The others have no result.
    ///
    /// The threads are never waited for, since a file system that hangs cannot be interrupted.
    fn in_time<T: Send + 'static>(
        &self,
        count: usize,
        work: impl Fn(usize) -> Result<T> + Send + Sync + 'static,
    ) -> Vec<Option<T>> {
        let mut results: Vec<Option<T>> = (0..count).map(|_| None).collect();
        let started = Instant::now();
        let time_left = self.health().time_left;
        if time_left.is_zero() {
            return results;
        }
        let (sender, receiver) = mpsc::channel();
        let tasks = Arc::new((work, AtomicUsize::new(0)));
        for _ in 0..CONNECTIONS.min(count) {
            let sender = sender.clone();
            let tasks = Arc::clone(&tasks);
            thread::spawn(move || {
                let (work, next) = &*tasks;
                loop {
                    let task = next.fetch_add(1, Ordering::Relaxed);
                    if task >= count || sender.send((task, work(task))).is_err() {
                        break;
                    }
                }
            });
        }
        for _ in 0..count {
            match receiver.recv_timeout(time_left.saturating_sub(started.elapsed())) {
                Ok((task, Ok(result))) => results[task] = Some(result),
                Ok((_, Err(error))) => {
                    self.give_up(&format!("{error:#}"));
                    break;
                }
                Err(_) => {
                    self.give_up(&format!("it took over {} s (--share-timeout)", self.timeout.as_secs_f64()));
                    break;
                }
            }
        }
        // What is left is never 0 by this alone, so running out of time always leaves its warning.
        let mut health = self.health();
        if !health.time_left.is_zero() {
            health.time_left = health.time_left.saturating_sub(started.elapsed()).max(Duration::from_nanos(1));
        }
        results
    }

    fn give_up(&self, cause: &str) {
        self.health().time_left = Duration::ZERO;
        self.note(format!("going on without the share {}: {cause}", self.place));
    }

    fn note(&self, trouble: String) {
        tracing::info!("{trouble}");
        self.health().trouble.get_or_insert(trouble);
    }

    fn health(&self) -> MutexGuard<'_, Health> {
        self.health.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_folder(folder: &Path) -> Share {
        let options = ShareOptions { share: Some("share".into()), ..ShareOptions::default() };
        Share::open(&options, folder).unwrap().unwrap()
    }

    fn add_byte(share: &Share, key: Key, byte: u8) -> bool {
        share.merge_all(&[key], |_, content| {
            let content = content.unwrap_or_default();
            (!content.contains(&byte)).then(|| [&content[..], &[byte]].concat())
        })
    }

    #[test]
    fn writers_side_by_side_lose_nothing_in_a_folder() {
        let folder = tempfile::tempdir().unwrap();
        let key = key_of(&[b"bytes"]);
        thread::scope(|scope| {
            for byte in 0..12 {
                let folder = folder.path();
                scope.spawn(move || assert!(add_byte(&in_folder(folder), key, byte)));
            }
        });
        assert_eq!(in_folder(folder.path()).get_all(&[key])[0].as_ref().unwrap().len(), 12);
    }

    #[test]
    fn a_relay_reads_for_a_process_that_cannot() {
        let folder = tempfile::tempdir().unwrap();
        let keys = [key_of(&[b"there"]), key_of(&[b"missing"])];
        assert!(add_byte(&in_folder(folder.path()), keys[0], 7));
        let _relay = relay::Relay::start(in_folder(folder.path()), folder.path()).unwrap();
        let share = in_folder(Path::new("/nowhere")).through_relay(folder.path());
        assert_eq!(share.get_all(&keys), [Some(vec![7]), None]);
        assert_eq!(share.trouble(), None);
    }
}

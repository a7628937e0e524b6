//! How the touches of one test divide among its methods.

use std::collections::BTreeMap;

use super::Touches;

#[derive(Debug, Default)]
pub struct MethodTraces {
    /// By `class#name`, where the class may be nested in the test's.
    pub by_name: BTreeMap<String, MethodTrace>,
    /// What was touched outside the methods: before the first, and after it.
    pub before: Touches,
    pub after: Touches,
    /// Something failed while no method ran.
    pub has_failed_outside: bool,
    /// Something may have passed between the methods that the trace does not show.
    is_inseparable: bool,
    open: Option<OpenMethod>,
    /// The thread on which the test is at work.
    thread: String,
}

#[derive(Debug, Default)]
pub struct MethodTrace {
    pub touches: Touches,
    pub millis: u64,
    /// Sievert had it left out.
    pub is_skipped: bool,
    pub has_failed: bool,
}

#[derive(Debug)]
struct OpenMethod {
    name: String,
    since_millis: i64,
}

impl MethodTraces {
    /// Whether each touch is known to belong to one method or to none.
    pub fn are_separable(&self) -> bool {
        !self.by_name.is_empty() && !self.is_inseparable && self.open.is_none()
    }

    pub(super) fn note_inseparable(&mut self) {
        self.is_inseparable = true;
    }

    /// An interval of the test opens on `thread`, beside others if `is_further`.
    pub(super) fn note_thread(&mut self, thread: &str, is_further: bool) {
        self.is_inseparable |= is_further && self.thread != thread;
        self.thread = thread.to_owned();
    }

    pub(super) fn begin(&mut self, name: &str, thread: &str, millis: i64) {
        self.is_inseparable |= self.open.is_some() || self.thread != thread;
        self.by_name.entry(name.to_owned()).or_default();
        self.open = Some(OpenMethod { name: name.to_owned(), since_millis: millis });
    }

    pub(super) fn end(&mut self, millis: i64) {
        if let Some(open) = self.open.take() {
            self.by_name.entry(open.name).or_default().millis += millis.abs_diff(open.since_millis);
        }
    }

    pub(super) fn skip(&mut self, name: &str) {
        self.by_name.entry(name.to_owned()).or_default().is_skipped = true;
    }

    /// For a framework that tells of failures only when all its tests have ended.
    pub(super) fn fail_late(&mut self, name: &str) {
        if let Some(method) = self.by_name.get_mut(name) {
            method.has_failed = true;
        }
    }

    pub(super) fn fail(&mut self) {
        match self.open_method() {
            Some(method) => method.has_failed = true,
            None => self.has_failed_outside = true,
        }
    }

    pub(super) fn touch(&mut self, touch: u32, time: u32) {
        let is_first = self.by_name.is_empty();
        let touches = match self.open_method() {
            Some(method) => &mut method.touches,
            None if is_first => &mut self.before,
            None => &mut self.after,
        };
        touches.entry(touch).or_insert(time);
    }

    fn open_method(&mut self) -> Option<&mut MethodTrace> {
        self.by_name.get_mut(&self.open.as_ref()?.name)
    }
}

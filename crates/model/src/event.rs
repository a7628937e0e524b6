//! The one stream of events that long work emits.

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum Event {
    /// A stage begins, such as "Building".
    Stage(String),
    Note(String),
    Warning(String),
    /// How far the present stage has come.
    Progress {
        done: usize,
        total: usize,
    },
}

pub type Events<'a> = &'a (dyn Fn(Event) + Sync);

//! Decides what becomes of each symbolic link. A link keeps its text unless that would lead it somewhere else.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::snapshot;

/// As many as the kernel follows in one path.
const MOST_FOLLOWED: usize = 40;

#[derive(Debug, PartialEq, Eq)]
pub enum Link {
    Kept,
    /// Its absolute text names the project, so it is turned to this path from the copy's root.
    Inside(PathBuf),
    /// Its text climbs above `/`, which it cannot do from the copy. It gets this absolute path.
    Outside(PathBuf),
    /// It leads to this C file outside the project. Only a copy of that can be mutated.
    Source(PathBuf),
}

/// How far the project's relative links reach above its root.
pub struct LinkReach {
    root: PathBuf,
    /// The highest folder that they pass.
    pub top: PathBuf,
    /// The entries by which they leave the folders between `top` and the root.
    pub neighbours: BTreeSet<PathBuf>,
}

/// Where following a link's text has led.
enum Arrival {
    /// In the project, or in a folder above it.
    At(PathBuf),
    /// From here on the copy needs nothing more to follow it.
    Left,
    AboveEverything,
}

impl LinkReach {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), top: root.to_owned(), neighbours: BTreeSet::new() }
    }

    /// `path` is that of a link from the root, and `text` is what it holds.
    pub fn classify(&mut self, path: &Path, text: &Path) -> Link {
        let link = self.root.join(path);
        // There is none if the link dangles or loops, and then it must do so in the copy too.
        let target = link.canonicalize().ok();
        if let Some(target) = &target
            && snapshot::is_code(path)
            && target.is_file()
            && !target.starts_with(&self.root)
        {
            return Link::Source(target.clone());
        }
        if text.is_relative() {
            let mut followed = 0;
            match self.follow(link.parent().expect("it lies below the root"), text, &mut followed) {
                Arrival::At(folder) if !folder.starts_with(&self.root) => {
                    self.add_entries_of(&folder);
                    return Link::Kept;
                }
                Arrival::At(_) | Arrival::Left => return Link::Kept,
                Arrival::AboveEverything => {}
            }
        }
        let never_climbs = !text.components().any(|component| component == Component::ParentDir);
        if never_climbs && let Ok(inside) = text.strip_prefix(&self.root) {
            return Link::Inside(inside.to_owned());
        }
        let Some(target) = target else { return Link::Kept };
        match target.strip_prefix(&self.root) {
            Ok(inside) => Link::Inside(inside.to_owned()),
            Err(_) if text.is_relative() => Link::Outside(target),
            Err(_) => Link::Kept,
        }
    }

    /// Walks a link's `text` from its folder, and notes how far that reaches. `followed` counts the links so far.
    fn follow(&mut self, from: &Path, text: &Path, followed: &mut usize) -> Arrival {
        *followed += 1;
        if text.is_absolute() || *followed > MOST_FOLLOWED {
            return Arrival::Left;
        }
        let mut at = from.to_owned();
        for component in text.components() {
            match component {
                Component::ParentDir => {
                    if !at.pop() {
                        return Arrival::AboveEverything;
                    }
                    if self.top.starts_with(&at) {
                        self.top.clone_from(&at);
                    }
                }
                Component::Normal(name) => match self.enter(&at, at.join(name), followed) {
                    Arrival::At(next) => at = next,
                    elsewhere => return elsewhere,
                },
                _ => {}
            }
        }
        Arrival::At(at)
    }

    /// Takes one step, from `folder` to its `entry`.
    fn enter(&mut self, folder: &Path, entry: PathBuf, followed: &mut usize) -> Arrival {
        if !entry.starts_with(&self.root) && !self.root.starts_with(&entry) {
            self.add_neighbour(entry);
            return Arrival::Left;
        }
        match fs::read_link(&entry) {
            Ok(text) => self.follow(folder, &text, followed),
            Err(_) => Arrival::At(entry),
        }
    }

    /// Through a link to a folder above the project, any of its entries may be wanted.
    fn add_entries_of(&mut self, folder: &Path) {
        // A folder that cannot be listed shows nothing through the link either.
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if !self.root.starts_with(entry.path()) {
                self.add_neighbour(entry.path());
            }
        }
    }

    fn add_neighbour(&mut self, entry: PathBuf) {
        // The copy has a git folder of its own, and must not be led to the user's.
        if !entry.ends_with(".git") && entry.symlink_metadata().is_ok() {
            self.neighbours.insert(entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_keeps_its_text_unless_it_would_lead_elsewhere() {
        let temporary = tempfile::tempdir().unwrap();
        let outside = temporary.path().canonicalize().unwrap();
        let root = outside.join("group/project");
        fs::create_dir_all(root.join("data")).unwrap();
        fs::create_dir(outside.join("shared")).unwrap();
        fs::write(outside.join("shared/a.c"), "").unwrap();
        let mut reach = LinkReach::new(&root);
        let classify = |reach: &mut LinkReach, name: &str, text: &Path| {
            symlink(text, root.join(name)).unwrap();
            reach.classify(name.as_ref(), text)
        };
        for (name, text) in [("dangling", "nowhere"), ("loop", "loop"), ("data/up", ".."), ("dots", "./data//")] {
            assert_eq!(classify(&mut reach, name, text.as_ref()), Link::Kept);
        }
        assert_eq!(classify(&mut reach, "unbuilt", &root.join("lib.so")), Link::Inside("lib.so".into()));
        assert_eq!(classify(&mut reach, "absolute", &outside.join("shared")), Link::Kept);
        assert_eq!(classify(&mut reach, "a.c", "../../shared/a.c".as_ref()), Link::Source(outside.join("shared/a.c")));
        assert_eq!((&reach.top, reach.neighbours.len()), (&root, 0));

        // `data/up` is the root, so this climbs one folder further than its text says.
        assert_eq!(classify(&mut reach, "far", "data/up/../../shared/a.c".as_ref()), Link::Kept);
        assert_eq!((&reach.top, &reach.neighbours), (&outside, &BTreeSet::from([outside.join("shared")])));
        let too_high = format!("{}dev/null", "../".repeat(60));
        assert_eq!(classify(&mut reach, "null", too_high.as_ref()), Link::Outside("/dev/null".into()));
    }
}

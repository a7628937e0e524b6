//! Copies a project so that the copy behaves as the project does.
//!
//! A project may reach above its root: its git repository may start there, and its links may lead there. So the copy's
//! top folder stands for the highest folder that is reached, and the project lies at the same place below it.

mod git;
mod links;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sievert_model::event::{Event, Events};
use sievert_sys::files;

pub(crate) use self::git::PLACE_VARIABLES as GIT_PLACE_VARIABLES;
use self::git::Repository;
pub use self::git::is_in_git_folder;
use self::links::Link;
use super::snapshot::{self, Snapshot};

/// What a copy must hold besides the entries of a [`Snapshot`], and where.
pub(crate) struct Replica {
    root: PathBuf,
    /// The root, or the folder above it, for which the copy's top folder stands.
    top: PathBuf,
    /// By path from the root.
    links: BTreeMap<PathBuf, Link>,
    /// What relative links lead to beside the project. The copy has a link to each, at the same place.
    neighbours: BTreeSet<PathBuf>,
    repositories: Vec<Repository>,
}

impl Replica {
    pub fn plan(snapshot: &Snapshot) -> Self {
        let root = snapshot.root.clone();
        let mut repositories = Vec::from_iter(Repository::around(&root));
        let mut reach = links::LinkReach::new(&root);
        if let Some(repository) = repositories.first() {
            reach.top.clone_from(&repository.work_tree);
        }
        for folder in &snapshot.nested_repositories {
            repositories.extend(Repository::at(&root.join(folder)));
        }
        let mut links = BTreeMap::new();
        for (path, text) in &snapshot.links {
            links.insert(path.clone(), reach.classify(path, text));
        }
        Self { top: reach.top, neighbours: reach.neighbours, root, links, repositories }
    }

    /// Where the project's root lies in a copy whose top folder is `top`.
    pub fn root_in(&self, top: &Path) -> PathBuf {
        self.place_in(top, &self.root)
    }

    fn place_in(&self, top: &Path, original: &Path) -> PathBuf {
        let mut place = top.to_owned();
        place.extend(original.components().skip(self.top.components().count()));
        place
    }

    /// What the copy reads outside itself.
    pub fn borrowed_paths(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self.repositories.iter().map(Repository::objects).collect();
        // A link that leads nowhere needs nothing.
        paths.extend(self.links.keys().filter_map(|path| self.root.join(path).canonicalize().ok()));
        paths
    }

    /// Makes a copy in the empty folder `top`.
    pub fn write(&self, snapshot: &Snapshot, top: &Path, events: Events) -> Result<()> {
        let tree = self.root_in(top);
        fs::create_dir_all(&tree)?;
        for path in &snapshot.entries {
            self.write_entry(path, &tree).map_err(|error| snapshot.explain(path, error))?;
        }
        // Objects that the user built earlier come along. Newer sources make the build compile them all again.
        for path in snapshot.entries.iter().filter(|path| snapshot::is_compiled(path)) {
            let source = tree.join(path);
            if source.canonicalize().is_ok_and(|target| target.starts_with(&tree)) {
                files::touch(&source)?;
            }
        }
        for neighbour in &self.neighbours {
            let link = self.place_in(top, neighbour);
            symlink(neighbour, &link).with_context(|| format!("cannot create {}", link.display()))?;
        }
        self.write_repositories(snapshot, top, events)
    }

    fn write_entry(&self, path: &Path, tree: &Path) -> Result<()> {
        let to = tree.join(path);
        match self.links.get(path) {
            None | Some(Link::Kept) => files::copy_entry(&self.root.join(path), &to, None),
            Some(Link::Inside(target)) => Ok(symlink(tree.join(target), &to)?),
            Some(Link::Outside(target)) => Ok(symlink(target, &to)?),
            Some(Link::Source(target)) => files::copy_entry(target, &to, None),
        }
    }

    /// Gives the copy git folders of its own, in the present state of the user's.
    pub fn write_repositories(&self, snapshot: &Snapshot, top: &Path, events: Events) -> Result<()> {
        let is_copied_as_it_is = |original: &Path| match original.strip_prefix(&self.root) {
            Ok(path) => snapshot.has(path) && matches!(self.links.get(path), None | Some(Link::Kept)),
            Err(_) => false,
        };
        // A repository asks its submodules for their state, so they come first.
        let mut repositories: Vec<&Repository> = self.repositories.iter().collect();
        repositories.sort_by(|a, b| b.work_tree.cmp(&a.work_tree));
        for repository in repositories {
            let work_tree = self.place_in(top, &repository.work_tree);
            files::remove(&work_tree.join(".git"))?;
            if let Err(error) = repository.write(&work_tree, is_copied_as_it_is) {
                events(Event::Warning(format!(
                    "git may answer otherwise in the private copy than in {}\n  {error:#}",
                    repository.work_tree.display()
                )));
            }
        }
        Ok(())
    }

    /// Changes when a commit, a branch, a tag, a setting or what is staged does. Empty without a repository.
    pub fn git_state(&self) -> String {
        if self.repositories.is_empty() {
            return String::new();
        }
        let mut hasher = blake3::Hasher::new();
        for repository in &self.repositories {
            // What cannot be read cannot be copied either, and `write_repositories` says so.
            if let Err(error) = repository.hash_state(&mut hasher) {
                hasher.update(error.to_string().as_bytes());
            }
        }
        hasher.finalize().to_string()
    }

    /// The files of the copy at `top` that git opens whatever it is asked.
    pub fn git_heads(&self, top: &Path) -> Vec<PathBuf> {
        let head = |repository: &Repository| self.place_in(top, &repository.work_tree).join(".git/HEAD");
        self.repositories.iter().map(head).collect()
    }
}

//! The references between classes, from which static selection takes all that a test can reach.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Context, Result};
use rayon::prelude::*;
use sievert_model::record::{Dependency, DependencyKind, Interner};

use super::classfile::mentions::Mentions;
use super::classpath::ClassPath;

const SERVICES: &str = "META-INF/services/";

/// The packages of test frameworks, whose jars count as a whole and are not looked into. Their reflection is no blind
/// spot, since they reflect on nothing that the test does not name.
const FRAMEWORKS: &[&str] = &[
    "junit.",
    "org.junit.",
    "org.opentest4j.",
    "org.apiguardian.",
    "org.testng.",
    "org.hamcrest.",
    "org.assertj.",
    "org.mockito.",
    "org.easymock.",
];

/// A node is a class, a framework's class or a service file. `edges` and `blind_spots` go by the numbers of the nodes.
pub struct ClassGraph {
    nodes: Interner<Dependency>,
    edges: Vec<Vec<u32>>,
    /// The ways in which each node may reach more than its edges show, such as reflection.
    blind_spots: Vec<BTreeSet<&'static str>>,
}

/// What one node refers to.
#[derive(Default)]
struct References {
    targets: Vec<Dependency>,
    blind_spots: BTreeSet<&'static str>,
}

#[derive(Clone, Copy)]
pub struct ReachedNode {
    pub node: u32,
    /// One of the nodes that refer to it.
    pub referrer: u32,
}

impl ClassGraph {
    /// The graph of all that `tests` can reach. A class that is absent has a node too, since it may appear.
    pub fn build<'a>(class_path: &ClassPath, tests: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut graph = Self { nodes: Interner::default(), edges: Vec::new(), blind_spots: Vec::new() };
        for test in tests {
            graph.nodes.intern(Dependency::new(DependencyKind::Class, test));
        }
        // Each round reads in parallel the nodes that the round before discovered.
        while graph.edges.len() < graph.nodes().len() {
            let unread = &graph.nodes()[graph.edges.len()..];
            let round = unread.par_iter().map(|node| References::of(class_path, node)).collect::<Result<Vec<_>>>()?;
            for references in round {
                let targets = references.targets.into_iter().map(|target| graph.nodes.intern(target)).collect();
                graph.edges.push(targets);
                graph.blind_spots.push(references.blind_spots);
            }
        }
        Ok(graph)
    }

    pub fn nodes(&self) -> &[Dependency] {
        self.nodes.values()
    }

    /// The nodes that the test reaches, nearest first. The first is its own class, as its own referrer.
    pub fn reach(&self, test: &str) -> Vec<ReachedNode> {
        let Some(start) = self.nodes.number_of(&Dependency::new(DependencyKind::Class, test)) else {
            return Vec::new();
        };
        let mut is_reached = vec![false; self.edges.len()];
        is_reached[start as usize] = true;
        // The result is also the queue of this breadth-first search.
        let mut reached = vec![ReachedNode { node: start, referrer: start }];
        let mut next = 0;
        while let Some(&ReachedNode { node: from, .. }) = reached.get(next) {
            for &to in &self.edges[from as usize] {
                if !is_reached[to as usize] {
                    is_reached[to as usize] = true;
                    reached.push(ReachedNode { node: to, referrer: from });
                }
            }
            next += 1;
        }
        reached
    }

    /// Words each way in which the test may reach more than the graph shows, with the nearest class that has it.
    pub fn blind_spot(&self, test: &str) -> Option<String> {
        let mut seen_kinds = BTreeSet::new();
        let mut descriptions = Vec::new();
        for ReachedNode { node, .. } in self.reach(test) {
            for &kind in &self.blind_spots[node as usize] {
                if seen_kinds.insert(kind) {
                    descriptions.push(format!("{kind} in {}", self.nodes[node].name));
                }
            }
        }
        if descriptions.is_empty() { None } else { Some(descriptions.join(", ")) }
    }

    /// Writes the statements of a `digraph`, in which a node with a blind spot is dashed.
    pub fn write_graphviz(&self, class_path: &ClassPath, out: &mut impl Write) -> io::Result<()> {
        for (number, node) in self.nodes().iter().enumerate() {
            if !is_drawn(class_path, node) {
                continue;
            }
            let style = if self.blind_spots[number].is_empty() { "" } else { " [style=dashed]" };
            writeln!(out, "  {}{style};", quoted(node))?;
            for &target in &self.edges[number] {
                let target = &self.nodes[target];
                if is_drawn(class_path, target) {
                    writeln!(out, "  {} -> {};", quoted(node), quoted(target))?;
                }
            }
        }
        Ok(())
    }
}

/// Frameworks, and what is absent, are left out of the drawing.
fn is_drawn(class_path: &ClassPath, node: &Dependency) -> bool {
    match node.kind {
        DependencyKind::Class => class_path.place_of(&node.name).is_some(),
        DependencyKind::Resource => class_path.has_resource(&node.name),
        _ => false,
    }
}

/// The node's name as a Graphviz identifier.
fn quoted(node: &Dependency) -> String {
    let escaped = node.name.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{escaped}\"")
}

impl References {
    fn of(class_path: &ClassPath, node: &Dependency) -> Result<Self> {
        let references = match node.kind {
            DependencyKind::Class => Self::of_class(class_path, &node.name),
            DependencyKind::Resource => Self::of_service_file(class_path, &node.name),
            _ => Ok(Self::default()),
        };
        references.with_context(|| format!("cannot read {node}"))
    }

    fn of_class(class_path: &ClassPath, class: &str) -> Result<Self> {
        let mut mentions = Mentions::default();
        for version in class_path.class_files(class)? {
            mentions.add(&version)?;
        }
        let mut targets = service_files(class_path, class, &mentions.classes);
        let mut classes = mentions.classes;
        classes.extend(mentions.spelt);
        classes.extend(package_info(class_path, class));
        classes.remove(class);
        classes.retain(|name| !name.starts_with("java."));
        targets.extend(classes.into_iter().map(|name| class_node(class_path, name)));
        Ok(Self { targets, blind_spots: mentions.blind_spots })
    }

    /// A service file names a provider on each line, and `#` starts a comment. The files of all places count.
    fn of_service_file(class_path: &ClassPath, name: &str) -> Result<Self> {
        let mut targets = Vec::new();
        for place in class_path.places() {
            for content in place.read_variants(name)? {
                for line in String::from_utf8_lossy(&content).lines() {
                    let provider = line.split_once('#').map_or(line, |(provider, _)| provider).trim();
                    if !provider.is_empty() {
                        targets.push(class_node(class_path, provider.into()));
                    }
                }
            }
        }
        Ok(Self { targets, ..Self::default() })
    }
}

/// A class that uses `ServiceLoader` may load any class that it mentions as a service, even one that has no file yet.
/// Any other class refers only to the file in which it is the service, if there is one.
fn service_files(class_path: &ClassPath, class: &str, mentioned: &BTreeSet<String>) -> Vec<Dependency> {
    let file_of = |service: &str| Dependency::new(DependencyKind::Resource, format!("{SERVICES}{service}"));
    if mentioned.contains("java.util.ServiceLoader") {
        return mentioned.iter().map(|service| file_of(service)).collect();
    }
    let own_file = file_of(class);
    if class_path.has_resource(&own_file.name) { vec![own_file] } else { Vec::new() }
}

/// The class that holds the annotations of this one's package, if there is one.
fn package_info(class_path: &ClassPath, class: &str) -> Option<String> {
    let (package, _) = class.rsplit_once('.')?;
    let name = format!("{package}.package-info");
    class_path.place_of(&name).is_some().then_some(name)
}

fn class_node(class_path: &ClassPath, name: String) -> Dependency {
    // A framework that is tested from its own folder of classes is the project, and no library.
    let is_framework = FRAMEWORKS.iter().any(|package| name.starts_with(package))
        && class_path.place_of(&name).is_some_and(|place| place.is_jar());
    let kind = if is_framework { DependencyKind::Library } else { DependencyKind::Class };
    Dependency::new(kind, name)
}

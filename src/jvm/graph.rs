//! The references between classes, from which static selection takes all that a test can reach.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::classfile::mentions::Mentions;
use super::classpath::ClassPath;
use crate::model::record::{Dependency, Interner, Kind};

const SERVICES: &str = "META-INF/services/";

/// The jars of these count as a whole. They reflect on every test, and on nothing that it does not name.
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

pub struct Graph {
    nodes: Interner<Dependency>,
    edges: Vec<Vec<u32>>,
    blind_spots: Vec<BTreeSet<&'static str>>,
}

#[derive(Default)]
struct References {
    to: Vec<Dependency>,
    blind_spots: BTreeSet<&'static str>,
}

impl Graph {
    /// Of all that `tests` can reach. A class that is absent has a node too, since it may appear.
    pub fn build<'a>(class_path: &ClassPath, tests: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut graph = Self { nodes: Interner::default(), edges: Vec::new(), blind_spots: Vec::new() };
        for test in tests {
            graph.nodes.intern(Dependency::new(Kind::Class, test));
        }
        while graph.edges.len() < graph.nodes.values().len() {
            let frontier = graph.nodes.values()[graph.edges.len()..].par_iter();
            let read = |node| references(class_path, node).with_context(|| format!("cannot read {node}"));
            for found in frontier.map(read).collect::<Result<Vec<_>>>()? {
                graph.edges.push(found.to.into_iter().map(|node| graph.nodes.intern(node)).collect());
                graph.blind_spots.push(found.blind_spots);
            }
        }
        Ok(graph)
    }

    pub fn nodes(&self) -> &[Dependency] {
        self.nodes.values()
    }

    /// The nodes that the test reaches, nearest first, each with one that refers to it.
    pub fn reach(&self, test: &str) -> Vec<(u32, u32)> {
        let start = self.nodes.number_of(&Dependency::new(Kind::Class, test));
        let mut reached = Vec::from_iter(start.map(|node| (node, node)));
        let mut is_reached = vec![false; self.edges.len()];
        reached.iter().for_each(|&(node, _)| is_reached[node as usize] = true);
        let mut next = 0;
        while let Some(&(from, _)) = reached.get(next) {
            let new =
                self.edges[from as usize].iter().filter(|&&to| !std::mem::replace(&mut is_reached[to as usize], true));
            reached.extend(new.map(|&to| (to, from)));
            next += 1;
        }
        reached
    }

    /// Each way in which the test may reach more than the graph shows, with the nearest class that has it.
    pub fn blind_spot(&self, test: &str) -> Option<String> {
        let mut seen = BTreeSet::new();
        let mut found = Vec::new();
        for (node, _) in self.reach(test) {
            let new = self.blind_spots[node as usize].iter().filter(|&&kind| seen.insert(kind));
            found.extend(new.map(|kind| format!("{kind} in {}", self.nodes[node].name)));
        }
        (!found.is_empty()).then(|| found.join(", "))
    }

    /// Statements for a `digraph`. Frameworks and what is absent are left out.
    pub fn write_graphviz(&self, class_path: &ClassPath, out: &mut impl Write) -> io::Result<()> {
        let is_shown = |node: &Dependency| match node.kind {
            Kind::Class => class_path.place_of(&node.name).is_some(),
            Kind::Resource => class_path.has_resource(&node.name),
            _ => false,
        };
        let quoted = |node: &Dependency| format!("\"{}\"", node.name.replace('\\', "\\\\").replace('"', "\\\""));
        for (number, node) in self.nodes().iter().enumerate().filter(|(_, node)| is_shown(node)) {
            let style = if self.blind_spots[number].is_empty() { "" } else { " [style=dashed]" };
            writeln!(out, "  {}{style};", quoted(node))?;
            for to in self.edges[number].iter().map(|&to| &self.nodes[to]).filter(|to| is_shown(to)) {
                writeln!(out, "  {} -> {};", quoted(node), quoted(to))?;
            }
        }
        Ok(())
    }
}

fn references(class_path: &ClassPath, node: &Dependency) -> Result<References> {
    match node.kind {
        Kind::Class => of_class(class_path, &node.name),
        Kind::Resource => of_service_file(class_path, &node.name),
        _ => Ok(References::default()),
    }
}

fn of_class(class_path: &ClassPath, class: &str) -> Result<References> {
    let mut mentions = Mentions::default();
    class_path.class_files(class)?.iter().try_for_each(|bytes| mentions.add(bytes))?;
    let Mentions { mut classes, spelt, blind_spots } = mentions;
    let services = |name: &str| Dependency::new(Kind::Resource, format!("{SERVICES}{name}"));
    let mut to = Vec::new();
    if classes.contains("java.util.ServiceLoader") {
        to.extend(classes.iter().map(|name| services(name)));
    } else {
        to.extend(Some(services(class)).filter(|file| class_path.has_resource(&file.name)));
    }
    let package = class.rsplit_once('.').map(|(package, _)| format!("{package}.package-info"));
    classes.extend(spelt.into_iter().chain(package.filter(|name| class_path.place_of(name).is_some())));
    classes.remove(class);
    to.extend(classes.into_iter().filter(|name| !name.starts_with("java.")).map(|name| class_node(class_path, name)));
    Ok(References { to, blind_spots })
}

fn of_service_file(class_path: &ClassPath, name: &str) -> Result<References> {
    let mut to = Vec::new();
    for place in class_path.places() {
        for content in place.read_variants(name)? {
            let text = String::from_utf8_lossy(&content);
            let providers = text.lines().filter_map(|line| line.split('#').next()).map(str::trim);
            to.extend(providers.filter(|name| !name.is_empty()).map(|name| class_node(class_path, name.into())));
        }
    }
    Ok(References { to, ..References::default() })
}

fn class_node(class_path: &ClassPath, name: String) -> Dependency {
    let is_framework = FRAMEWORKS.iter().any(|package| name.starts_with(package))
        && class_path.place_of(&name).is_some_and(|place| place.is_jar());
    Dependency::new(if is_framework { Kind::Library } else { Kind::Class }, name)
}

//! Which declarations of a unit name which others.

use std::collections::{BTreeSet, HashMap};

use sievert_model::digest::digest;

use super::items::{Item, ItemizedUnit};
use super::words::{Word, checksum_of};

/// The header or the body of an item.
struct Piece {
    checksum: u64,
    /// The items that declare a name in it.
    uses: Vec<usize>,
}

struct Node {
    header: Piece,
    /// It is empty unless the item is a function.
    body: Piece,
    is_mutated: bool,
}

/// Items are known here by their indices in the unit.
pub struct ItemGraph {
    nodes: Vec<Node>,
    /// They change the meaning of whatever follows, so they count for every item.
    pragmas: Vec<usize>,
}

/// All that some items name, at any remove.
pub struct Closure {
    pub items: BTreeSet<usize>,
    pub checksum: u64,
}

impl ItemGraph {
    /// `is_mutated` tells the functions that have mutants.
    pub fn new(unit: &ItemizedUnit, is_mutated: impl Fn(&Item) -> bool) -> Self {
        let mut declarers: HashMap<&[u8], Vec<usize>> = HashMap::new();
        for (index, item) in unit.items.iter().enumerate() {
            for name in &item.declares {
                declarers.entry(name).or_default().push(index);
            }
        }
        let piece = |words: &[Word]| {
            let names = words.iter().filter_map(Word::name);
            let mut uses: Vec<usize> = names.filter_map(|name| declarers.get(name)).flatten().copied().collect();
            uses.sort_unstable();
            uses.dedup();
            Piece { checksum: checksum_of(words), uses }
        };

        let mut graph = Self { nodes: Vec::new(), pragmas: Vec::new() };
        for (index, item) in unit.items.iter().enumerate() {
            let header = piece(unit.header(item));
            let body = piece(unit.body(item));
            graph.nodes.push(Node { header, body, is_mutated: is_mutated(item) });
            if unit.pragma(item).is_some() {
                graph.pragmas.push(index);
            }
        }
        graph
    }

    pub fn is_mutated(&self, item: usize) -> bool {
        self.nodes[item].is_mutated
    }

    /// The items that declare a name in the body of `item`.
    pub fn used_in_body(&self, item: usize) -> &[usize] {
        &self.nodes[item].body.uses
    }

    /// Follows the names in `roots`, which must be sorted. The bodies of other mutated functions are left out.
    pub fn closure(&self, roots: &[usize]) -> Closure {
        let mut items: BTreeSet<usize> = roots.iter().chain(&self.pragmas).copied().collect();
        let mut pending = roots.to_vec();
        while let Some(item) = pending.pop() {
            for used in self.counted_pieces(item, roots).flat_map(|piece| &piece.uses) {
                if items.insert(*used) {
                    pending.push(*used);
                }
            }
        }
        let pieces = items.iter().flat_map(|item| self.counted_pieces(*item, roots));
        let checksums: Vec<u64> = pieces.map(|piece| piece.checksum).collect();
        Closure { items, checksum: digest(checksums) }
    }

    fn counted_pieces(&self, item: usize, roots: &[usize]) -> impl Iterator<Item = &Piece> {
        let node = &self.nodes[item];
        let body_counts = !node.is_mutated || roots.binary_search(&item).is_ok();
        [&node.header, &node.body].into_iter().take(if body_counts { 2 } else { 1 })
    }
}

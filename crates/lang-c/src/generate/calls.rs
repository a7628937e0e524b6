//! The calls that switch on the interface mutants of their callees.

use std::collections::{HashMap, HashSet};

use sievert_model::mutant::Edit;

use super::GenerationRequest;
use crate::operators::{Pools, Reach, Site, connection};
use crate::parse::View;
use crate::schema::Placer;
use crate::schema::host::Host;

/// A call that switches on the mutants of its callee.
pub(super) struct Call {
    /// The same whatever else is edited: the caller, and which of its calls to that function this is.
    pub name: String,
    /// The edit that makes the call announce itself, and then the declaration that it needs.
    pub support: Vec<Edit>,
    /// The host of the first of those edits.
    pub host: Option<Host>,
}

/// The chosen calls from one function of the view to another, by callee.
pub(super) fn find<'a>(view: &'a View, request: &GenerationRequest) -> HashMap<&'a str, Vec<Call>> {
    let mut calls: HashMap<&str, Vec<Call>> = HashMap::new();
    if !request.choices.iter().any(|choice| matches!(choice.operator.reach, Reach::Callee | Reach::CalleeTrap)) {
        return calls;
    }
    let text = &view.text;
    let declaration = connection::declaration(text);
    // A call in a macro's argument is one text, however often it is expanded.
    let mut seen = HashSet::new();
    for tree in view.trees.iter().filter(|tree| !tree.is_cpp()) {
        let placer = Placer::new(text, tree, request.has_unseen_views);
        let pools = Pools::new(text, tree);
        let mut earlier_calls: HashMap<&str, usize> = HashMap::new();
        for id in tree.ids() {
            let Some(callee) = connection::callee(tree, id) else { continue };
            let is_chosen = *callee != *tree.name && request.connections.has(&tree.name, Some(callee));
            if !is_chosen || tree.is_constant(id) {
                continue;
            }
            let announced = connection::announced(Site { text, tree, pools: &pools, id });
            let Some(edit) = &announced.edit else { continue };
            if !seen.insert(edit.span) {
                continue;
            }
            let ordinal = earlier_calls.entry(callee).or_default();
            calls.entry(callee).or_default().push(Call {
                name: format!("{} {ordinal}", tree.name),
                support: vec![edit.clone(), declaration.clone()],
                host: placer.place(&announced, id).map(|placement| placement.host),
            });
            *ordinal += 1;
        }
    }
    calls
}

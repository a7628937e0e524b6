//! The order in which mutants run under a `--budget`: in waves, so that the time is spread over all the code.
//!
//! A second mutant of a line mostly repeats what the first has told, so every function gets one before any gets two,
//! and then every line.

use std::collections::HashSet;

use sievert_model::mutant::Mutant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wave {
    FirstOfItsFunction,
    FirstOfItsLine,
    FirstOfItsPlace,
    Rest,
}

impl Wave {
    pub const ALL: [Self; 4] = [Self::FirstOfItsFunction, Self::FirstOfItsLine, Self::FirstOfItsPlace, Self::Rest];
}

/// The wave of each of `mutants`, in the same order.
pub fn assign(mutants: &[&Mutant]) -> Vec<Wave> {
    // A mutant that takes code away is the hardest to overlook, so its survival tells the most.
    let removed_bytes = |mutant: &Mutant| mutant.original().len().saturating_sub(mutant.edit.text.len());
    let mut order: Vec<usize> = (0..mutants.len()).collect();
    order.sort_by_key(|index| (std::cmp::Reverse(removed_bytes(mutants[*index])), mutants[*index].id));

    let mut functions = HashSet::new();
    let mut lines = HashSet::new();
    let mut places = HashSet::new();
    let mut waves = vec![Wave::Rest; mutants.len()];
    for index in order {
        let Mutant { source, function, edit, .. } = mutants[index];
        let is_first = [
            functions.insert((&source.path, function)),
            lines.insert((&source.path, source.line(edit.span.start))),
            places.insert((&source.path, edit.span)),
        ];
        if let Some(widest) = is_first.iter().position(|is_first| *is_first) {
            waves[index] = Wave::ALL[widest];
        }
    }
    waves
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use sievert_model::mutant::{Edit, MutantId};
    use sievert_model::source::{Source, Span};

    use super::*;

    #[test]
    fn every_function_comes_before_every_line_and_a_deletion_before_its_neighbours() {
        let source = Arc::new(Source::new("a".into(), b"ab\ncd\nef".to_vec()));
        let mutant = |id, function: &str, start, text: &str| Mutant {
            id: MutantId(id),
            operator: "OP".into(),
            source: source.clone(),
            function: function.into(),
            edit: Edit::new(Span::new(start, start + 1), text),
            support: Vec::new(),
            in_second_half: false,
        };
        let mutants = [
            mutant(0, "f", 0, "x"),
            mutant(1, "f", 0, ""),
            mutant(2, "f", 1, "x"),
            mutant(3, "f", 3, "x"),
            mutant(4, "g", 6, "x"),
        ];
        let [function, line, place, rest] = Wave::ALL;
        assert_eq!(assign(&mutants.each_ref()), [rest, function, place, line, function]);
    }
}

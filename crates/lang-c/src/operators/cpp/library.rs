//! OSPR: calls the counterpart of a function of the standard library, such as `std::max` for `std::min`.

use sievert_model::source::Span;

use crate::cpp::{Allowed, counterpart_of};
use crate::operators::{Effect, Mutation, Site};
use crate::tree::Kind;

pub fn counterpart(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind != Kind::Call || !site.allows(Allowed::COUNTERPART) {
        return;
    }
    let Some(callee) = site.child(0).and_then(Site::span) else { return };
    let Some((name, counterpart)) = name_in(site, callee) else { return };
    // A `using` of one function does not bring its counterpart.
    let is_qualified = name.start > callee.start;
    if is_qualified || uses_all_of_std(site) {
        out.push(site.becomes(site.edited(&[(name, counterpart.as_bytes())]), Effect::Opaque));
    }
}

/// The last word of the callee that has a counterpart.
fn name_in(site: Site, callee: Span) -> Option<(Span, &'static str)> {
    let mut backwards = site.text.code(callee).iter().rev();
    backwards.find_map(|token| Some((token.span, counterpart_of(str::from_utf8(site.text.slice(token.span)).ok()?)?)))
}

fn uses_all_of_std(site: Site) -> bool {
    let words: Vec<&[u8]> = site.text.words(Span::new(0, site.tree.span.start)).collect();
    words.windows(4).any(|words| matches!(words, [b"using", b"namespace", b"std", b";"]))
}

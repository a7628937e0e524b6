//! Tells whether parts do alone what they do in the whole test, by how often they reach each site.
//!
//! A case that fills a cache when it is alone, and finds it full in the whole, reaches some site more often in the one
//! than in the other. So the hits of the whole must be those of a run with no case, and what each part adds to that.

use sievert_sys::control::MOST_HITS;

/// The sites at which the hits do not add up. Each list is by site, and `bare` is that of the run with no case.
pub fn unequal_sites(whole: &[u8], bare: &[u8], parts: &[&[u8]]) -> Vec<usize> {
    let is_unequal = |site: &usize| {
        let always = i64::from(bare[*site]);
        let added: i64 = parts.iter().map(|hits| i64::from(hits[*site]) - always).sum();
        (always + added).min(MOST_HITS.into()) != i64::from(whole[*site])
    };
    (0..whole.len()).filter(is_unequal).collect()
}

/// Whether a part's own cases have a share in any of `sites`.
pub fn has_share_in(sites: &[usize], part: &[u8], bare: &[u8]) -> bool {
    sites.iter().any(|site| part[*site] != bare[*site])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_every_run_does_counts_once_and_a_lazy_start_does_not_add_up() {
        // The sites are in `main`, in a function that both cases call, in a lazy start, and in a long loop.
        let whole = [1, 5, 1, MOST_HITS];
        let bare = [1, 0, 0, 0];
        let parts: [&[u8]; 3] = [&[1, 2, 1, 40], &[1, 3, 1, 40], &[1, 0, 0, 0]];
        let sites = unequal_sites(&whole, &bare, &parts);
        assert_eq!(sites, [2]);
        assert_eq!(parts.map(|part| has_share_in(&sites, part, &bare)), [true, true, false]);
    }

    #[test]
    fn a_site_that_only_the_whole_reaches_does_not_add_up() {
        assert_eq!(unequal_sites(&[0, 3], &[0, 0], &[&[0, 0], &[0, 0]]), [1]);
    }
}

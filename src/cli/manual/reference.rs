//! Generates the manual's reference of commands and settings, and checks that the committed pages match.
//!
//! A page is written by hand, except for the blocks between `<!-- generated: NAME -->` and `<!-- end -->`.

mod commands;
mod flags;
mod settings;

use std::fs;
use std::path::PathBuf;

use clap::{Command, CommandFactory};

use crate::cli::Cli;

/// With this variable set, the tests write the pages instead of checking them.
const WRITE_VARIABLE: &str = "SIEVERT_WRITE_REFERENCE";

/// The command line's definition, with the usage lines and global flags of its subcommands filled in.
fn definition() -> Command {
    let mut sievert = Cli::command();
    sievert.build();
    sievert
}

/// A page of the reference, as it is committed and as it should be.
struct ReferencePage {
    path: PathBuf,
    committed: String,
    wanted: String,
}

impl ReferencePage {
    fn read(name: &str) -> Self {
        let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("docs/reference").join(name);
        let committed = fs::read_to_string(&path).unwrap();
        Self { path, wanted: committed.clone(), committed }
    }

    /// Replaces the content of the generated block called `block`.
    fn fill(&mut self, block: &str, content: &str) {
        let opening = format!("<!-- generated: {block} -->\n");
        let (before, rest) = self.wanted.split_once(&opening).unwrap_or_else(|| panic!("the page lacks {opening}"));
        let end = rest.find("<!-- end -->").unwrap_or_else(|| panic!("the block `{block}` has no end"));
        self.wanted = format!("{before}{opening}\n{}\n\n{}", content.trim(), &rest[end..]);
    }

    fn assert_is_current(&self) {
        if std::env::var_os(WRITE_VARIABLE).is_some() {
            fs::write(&self.path, &self.wanted).unwrap();
            return;
        }
        assert!(
            self.committed == self.wanted,
            "{} no longer matches the code. Regenerate it with:\n    \
             {WRITE_VARIABLE}=1 cargo test --workspace --bin sievert reference",
            self.path.display()
        );
    }
}

#[test]
fn the_page_of_commands_matches_the_command_line() {
    let sievert = definition();
    let mut page = ReferencePage::read("commands.md");
    page.fill("overview", &commands::overview(&sievert));
    page.fill("global flags", &commands::global_flags(&sievert));
    page.fill("commands", &commands::sections(&sievert));
    page.assert_is_current();
}

#[test]
fn the_page_of_settings_matches_their_types() {
    let sievert = definition();
    let mut page = ReferencePage::read("settings.md");
    page.fill("top", &settings::top_level_table(&sievert));
    page.fill("test", &settings::test_table(&sievert));
    page.fill("mutate", &settings::mutate_table(&sievert));
    page.assert_is_current();
}

/// No flag's help describes these keys, so their rows are written by hand.
#[test]
fn every_setting_without_a_flag_has_a_row() {
    let page = ReferencePage::read("settings.md");
    let (_, written_by_hand) = page.committed.split_once("## Settings that have no flag").unwrap();
    for key in settings::keys_without_flag(&definition()) {
        assert!(written_by_hand.contains(&format!("\n| `{key}` |")), "describe `{key}` in {}", page.path.display());
    }
}

//! The generated blocks of `docs/reference/commands.md`.

use std::collections::{BTreeMap, HashMap};

use clap::{Arg, Command};

use super::flags::{meaning, sentence, spelling};

const TABLE_HEAD: &str = "| Argument or flag | Meaning |\n|---|---|\n";

/// A command that shares this many flags with an earlier one points to that one instead of repeating them.
const MANY_SHARED_FLAGS: usize = 5;

/// A table of the top-level commands, each linked to its section.
pub fn overview(sievert: &Command) -> String {
    let mut table = String::from("| Command | Purpose |\n|---|---|\n");
    for command in subcommands(sievert) {
        table += &format!("| {} | {} |\n", link_to(full_name(command)), purpose(command));
    }
    table
}

pub fn global_flags(sievert: &Command) -> String {
    let flags: Vec<&Arg> = sievert.get_arguments().filter(|flag| !flag.is_hide_set()).collect();
    table_of(&flags)
}

/// A section for each command, at any depth.
pub fn sections(sievert: &Command) -> String {
    let mut writer = SectionWriter::default();
    for command in subcommands(sievert) {
        writer.write_section(command, "##");
    }
    writer.text
}

#[derive(Default)]
struct SectionWriter<'a> {
    text: String,
    /// For each row that has been written, the name of the first command that had it.
    first_command_of_row: HashMap<String, &'a str>,
}

impl<'a> SectionWriter<'a> {
    /// `hashes` are the marks that start its heading.
    fn write_section(&mut self, command: &'a Command, hashes: &str) {
        let usage = command.clone().render_usage().to_string();
        let usage = usage.trim_start_matches("Usage: ");
        self.text += &format!("{hashes} `{}`\n\n{}\n\n", full_name(command), purpose(command));
        self.text += &format!("```text\n{usage}\n```\n\n");
        self.write_flags(command);
        for subcommand in subcommands(command) {
            self.write_section(subcommand, &format!("{hashes}#"));
        }
    }

    fn write_flags(&mut self, command: &'a Command) {
        let mut flags = own_flags(command);
        let shared = self.shared_with_earlier_commands(&flags);
        flags.retain(|flag| !shared.values().any(|group| group.contains(flag)));

        if !flags.is_empty() {
            self.text += &table_of(&flags);
            self.text += "\n";
        }
        for flag in flags {
            self.first_command_of_row.entry(row(flag)).or_insert(full_name(command));
        }
        for (earlier, group) in shared {
            let names: Vec<String> = group.iter().map(|flag| format!("`{}`", spelling(flag))).collect();
            self.text += &format!("It takes these as {} does: {}.\n\n", link_to(earlier), names.join(", "));
        }
    }

    /// The large groups of `flags` that an earlier command has described, by that command's name.
    fn shared_with_earlier_commands(&self, flags: &[&'a Arg]) -> BTreeMap<&'a str, Vec<&'a Arg>> {
        let mut shared: BTreeMap<&str, Vec<&Arg>> = BTreeMap::new();
        for flag in flags {
            if let Some(earlier) = self.first_command_of_row.get(&row(flag)) {
                shared.entry(earlier).or_default().push(flag);
            }
        }
        shared.retain(|_, group| group.len() >= MANY_SHARED_FLAGS);
        shared
    }
}

fn subcommands(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set() && subcommand.get_name() != "help")
}

/// The positional arguments and then the flags, without those that every command has.
fn own_flags(command: &Command) -> Vec<&Arg> {
    let is_own = |flag: &&Arg| !flag.is_hide_set() && !flag.is_global_set() && flag.get_id() != "help";
    let mut flags: Vec<&Arg> = command.get_arguments().filter(is_own).collect();
    flags.sort_by_key(|flag| !flag.is_positional());
    // The usage line shows all there is to say of an argument that has no help.
    flags.retain(|flag| !flag.is_positional() || !meaning(flag).is_empty());
    flags
}

fn table_of(flags: &[&Arg]) -> String {
    let rows: String = flags.iter().map(|flag| row(flag)).collect();
    format!("{TABLE_HEAD}{rows}")
}

fn row(flag: &Arg) -> String {
    format!("| `{}` | {} |\n", spelling(flag), meaning(flag))
}

/// Such as `sievert case add`.
fn full_name(command: &Command) -> &str {
    command.get_bin_name().expect("building the definition names every command")
}

fn purpose(command: &Command) -> String {
    let about = command.get_about().unwrap_or_else(|| panic!("`{}` has no help", full_name(command)));
    sentence(&about.to_string())
}

fn link_to(full_name: &str) -> String {
    format!("[`{full_name}`](#{})", full_name.replace(' ', "-"))
}

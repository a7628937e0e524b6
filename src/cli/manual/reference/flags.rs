//! Writes one flag's name and help as Markdown that fits a table's cell.

use clap::Arg;

/// The flag as one types it, such as `-j, --jobs N`, or the placeholder of a positional argument.
pub fn spelling(flag: &Arg) -> String {
    if flag.is_positional() {
        return placeholder(flag);
    }
    let mut names = Vec::new();
    if let Some(short) = flag.get_short() {
        names.push(format!("-{short}"));
    }
    if let Some(long) = flag.get_long() {
        names.push(format!("--{long}"));
    }
    let names = names.join(", ");
    if flag.get_action().takes_values() { format!("{names} {}", placeholder(flag)) } else { names }
}

fn placeholder(flag: &Arg) -> String {
    match flag.get_value_names() {
        Some(names) => names.join(" "),
        None => flag.get_id().as_str().to_uppercase(),
    }
}

/// The flag's help, followed by its default and its possible values.
pub fn meaning(flag: &Arg) -> String {
    let help = flag.get_long_help().or(flag.get_help()).map(ToString::to_string).unwrap_or_default();
    let mut sentences = Vec::new();
    // A flag that must leave a setting alone when it is absent has no default in clap, so its help states one.
    match help.split_once(" [default: ") {
        Some((text, default)) => {
            sentences.push(sentence(text));
            sentences.push(sentence(&format!("Default: {}", default.trim_end_matches(']'))));
        }
        None if help.is_empty() => {}
        None => sentences.push(sentence(&help)),
    }
    if flag.get_action().takes_values() {
        if let [default] = flag.get_default_values() {
            sentences.push(format!("Default: `{}`.", default.display()));
        }
        sentences.extend(possible_values(flag));
    }
    sentences.join(" ")
}

fn possible_values(flag: &Arg) -> Option<String> {
    let mut values = Vec::new();
    for value in flag.get_possible_values().iter().filter(|value| !value.is_hide_set()) {
        match value.get_help() {
            Some(help) => values.push(format!("<br>`{}`: {}", value.get_name(), sentence(&help.to_string()))),
            None => values.push(format!("<br>`{}`", value.get_name())),
        }
    }
    if values.is_empty() { None } else { Some(format!("Values:{}", values.concat())) }
}

/// Puts `text` on one line, ends it with a full stop, and escapes what Markdown would take for markup.
pub fn sentence(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut escaped = String::new();
    let mut is_in_code = false;
    for character in line.chars() {
        match character {
            '`' => is_in_code = !is_in_code,
            // A bar ends a cell even inside code.
            '|' => escaped.push('\\'),
            '*' | '<' | '[' | '\\' if !is_in_code => escaped.push('\\'),
            _ => {}
        }
        escaped.push(character);
    }
    if !escaped.ends_with('.') {
        escaped.push('.');
    }
    escaped
}

#[test]
fn markup_is_escaped_only_outside_code() {
    assert_eq!(sentence("Match *.c\nor `*.h | < FILE`"), r"Match \*.c or `*.h \| < FILE`.");
}

//! Makes new input from known input, with the numbers and strings that the program's source holds.
//!
//! The ranges in each `match` on a random number are the odds of its arms.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use regex::bytes::Regex;
use sievert_model::case::CaseInput;

const EXTREMES: [i64; 7] = [0, 1, -1, 2, 255, i32::MAX as i64, i32::MIN as i64];
const LONGEST_WORD: usize = 40;

/// Matches a comment, which is passed over, or a literal, as most languages write them.
const LITERAL: &str = r#"(?sx-u)
    /\*.*?\*/ | //[^\n]*
    | \b(?<number>0x[[:xdigit:]]+|\d+)
    | "(?<string>(?:[^"\\\n]|\\.)*)"
    | '(?<character>[^'\\\n])'
"#;

pub struct Variator {
    pub random: Rng,
    /// Those of the sources.
    numbers: Vec<i64>,
    words: Vec<Vec<u8>>,
    number_pattern: Regex,
    word_pattern: Regex,
}

/// An input as a list of texts that can each be changed: its arguments, its standard input, and its files.
struct Texts {
    texts: Vec<Vec<u8>>,
    argument_count: usize,
}

impl Texts {
    fn of(input: &CaseInput) -> Self {
        let mut texts: Vec<Vec<u8>> = input.args.iter().map(|arg| arg.clone().into_bytes()).collect();
        texts.push(input.stdin.clone());
        texts.extend(input.files.iter().map(|(_, bytes)| bytes.clone()));
        Self { texts, argument_count: input.args.len() }
    }

    /// `input` with these texts in place of its own.
    fn put_into(mut self, input: &CaseInput) -> CaseInput {
        let contents = self.texts.split_off(self.argument_count + 1);
        let stdin = self.texts.pop().expect("standard input follows the arguments");
        let args = self.texts.iter().map(|arg| String::from_utf8_lossy(arg).replace('\0', "")).collect();
        let files = input.files.iter().map(|(path, _)| path.clone()).zip(contents).collect();
        CaseInput { args, stdin, files, ..input.clone() }
    }

    /// Takes from `donor` the text that plays the same part as the one at `index`, if it has one.
    fn borrow_from(&mut self, donor: &Self, index: usize) {
        let (arguments, others) = donor.texts.split_at(donor.argument_count);
        let theirs = match index.checked_sub(self.argument_count) {
            Some(beyond_arguments) => others.get(beyond_arguments),
            None => arguments.get(index),
        };
        if let Some(theirs) = theirs {
            self.texts[index].clone_from(theirs);
        }
    }
}

impl Variator {
    pub fn new<'a>(sources: impl Iterator<Item = &'a [u8]>, seed: u64) -> Self {
        let literal = pattern(LITERAL);
        let mut numbers = BTreeSet::new();
        let mut words = BTreeSet::from([b"-".to_vec()]);
        for found in sources.flat_map(|text| literal.captures_iter(text)) {
            numbers.extend(found.name("number").and_then(|number| parse_number(number.as_bytes())));
            let Some(word) = found.name("string").or(found.name("character")) else { continue };
            if word.len() <= LONGEST_WORD && !word.as_bytes().contains(&b'\\') {
                words.insert(word.as_bytes().to_vec());
            }
        }
        Self {
            random: Rng::with_seed(seed),
            numbers: numbers.into_iter().chain([0]).collect(),
            words: words.into_iter().collect(),
            number_pattern: pattern(r"(?-u)-?\d+"),
            word_pattern: pattern(r"(?-u)\S+"),
        }
    }

    /// `input` with one, two or four changes, some of them taken from `donor`.
    pub fn vary(&mut self, input: &CaseInput, donor: &CaseInput) -> CaseInput {
        let mut own = Texts::of(input);
        let donated = Texts::of(donor);
        for _ in 0..1 << self.random.u32(0..3) {
            self.change(&mut own, &donated);
        }
        own.put_into(input)
    }

    fn change(&mut self, own: &mut Texts, donated: &Texts) {
        let roll = self.random.u32(0..100);
        if roll < 75 && self.change_number(&mut own.texts) {
            return;
        }
        match roll {
            0..85 => {
                let mut index = self.random.usize(..own.texts.len());
                // An empty text is often one that the program never reads.
                if own.texts[index].is_empty() && self.random.bool() {
                    index = self.random.usize(..own.texts.len());
                }
                self.change_text(&mut own.texts[index]);
            }
            85..96 => own.borrow_from(donated, self.random.usize(..own.texts.len())),
            96..98 if own.argument_count > 0 => {
                own.texts.remove(self.random.usize(..own.argument_count));
                own.argument_count -= 1;
            }
            _ => {
                let argument = if self.random.bool() { self.pick_number(0, &[]) } else { self.pick_word() };
                own.texts.insert(self.random.usize(..=own.argument_count), argument);
                own.argument_count += 1;
            }
        }
    }

    /// Returns false if the texts hold no number.
    fn change_number(&mut self, texts: &mut [Vec<u8>]) -> bool {
        let mut places: Vec<(usize, Range<usize>)> = Vec::new();
        let mut values = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            for found in self.number_pattern.find_iter(text) {
                let Some(value) = parse_number(found.as_bytes()) else { continue };
                places.push((index, found.range()));
                values.push(value);
            }
        }
        let Some(chosen) = self.random.choice(0..places.len()) else { return false };
        let (index, range) = places.swap_remove(chosen);
        texts[index].splice(range, self.pick_number(values[chosen], &values));
        true
    }

    /// The digits of a number to put in place of `old`.
    fn pick_number(&mut self, old: i64, others: &[i64]) -> Vec<u8> {
        self.pick_value(old, others).to_string().into_bytes()
    }

    /// Programs compare their input with constants and with other input, so values next to those lie on boundaries.
    fn pick_value(&mut self, old: i64, others: &[i64]) -> i64 {
        let random = &mut self.random;
        let constant = self.numbers[random.usize(..self.numbers.len())];
        let other = *random.choice(others).unwrap_or(&old);
        let base = match random.u32(0..20) {
            0..5 => constant,
            5..9 => other,
            9 => other.saturating_add(constant),
            10 => other.saturating_sub(constant),
            11..14 => return random.i64(0..4),
            14 => return EXTREMES[random.usize(..EXTREMES.len())],
            15 => old.saturating_neg(),
            16 => [old / 2, old.saturating_mul(2)][random.usize(..2)],
            17 => random.i64(0..=old.max(constant).max(8).saturating_mul(2)),
            _ => return old.saturating_add(random.i64(-8..=8)),
        };
        base.saturating_add([0, 0, 1, -1][random.usize(..4)])
    }

    fn pick_word(&mut self) -> Vec<u8> {
        self.words[self.random.usize(..self.words.len())].clone()
    }

    fn pick_character(&mut self) -> u8 {
        match self.random.u32(0..8) {
            0 => b"\n\t "[self.random.usize(..3)],
            _ => self.random.u8(b' '..=b'~'),
        }
    }

    /// Replaces, inserts, repeats or deletes a word, a line or a character, or cuts the text short.
    fn change_text(&mut self, text: &mut Vec<u8>) {
        let at = self.random.usize(..=text.len());
        let words: Vec<Range<usize>> = self.word_pattern.find_iter(text).map(|word| word.range()).collect();
        let word = self.random.choice(words).unwrap_or(at..at);
        let line = line_around(text, at);
        let character = at..text.len().min(at + 1);
        let new_character = vec![self.pick_character()];
        let (old, new) = match self.random.u32(0..10) {
            0 => (word, self.pick_word()),
            1 => (at..at, self.pick_word()),
            2 => (word, Vec::new()),
            3 => (word.end..word.end, [b" ", &text[word]].concat()),
            4 => (line, Vec::new()),
            5 => (line.end..line.end, text[line].to_vec()),
            6 => (character, Vec::new()),
            7 => (character, new_character),
            8 => (at..at, new_character),
            _ => (at..text.len(), Vec::new()),
        };
        text.splice(old, new);
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a fixed pattern")
}

fn parse_number(text: &[u8]) -> Option<i64> {
    let text = std::str::from_utf8(text).ok()?;
    match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// The line that holds the offset `at`, with its line end.
fn line_around(text: &[u8], at: usize) -> Range<usize> {
    let start = text[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
    let end = text[at..].iter().position(|byte| *byte == b'\n').map_or(text.len(), |end| at + end + 1);
    start..end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_come_from_code_and_not_from_comments() {
        let source = b"f(0x10, \"a b\", 'c', x2); /* 7 \"no\" */ // 8\ng(\"\\n\", 3);";
        let variator = Variator::new([&source[..]].into_iter(), 0);
        assert_eq!(variator.numbers, [3, 16, 0]);
        assert_eq!(variator.words, [&b"-"[..], b"a b", b"c"]);
    }
}

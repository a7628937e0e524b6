//! Makes new input from known input, with the numbers and strings that the program's source holds.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use regex::bytes::Regex;

use sievert_model::case::CaseInput;

const EXTREMES: [i64; 7] = [0, 1, -1, 2, 255, i32::MAX as i64, i32::MIN as i64];
const LONGEST_WORD: usize = 40;

pub struct Variator {
    pub random: Rng,
    numbers: Vec<i64>,
    words: Vec<Vec<u8>>,
    number: Regex,
    word: Regex,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a fixed pattern")
}

fn value(text: &[u8]) -> Option<i64> {
    let text = std::str::from_utf8(text).ok()?;
    text.strip_prefix("0x").map_or(text.parse(), |digits| i64::from_str_radix(digits, 16)).ok()
}

/// Its arguments, standard input and files, in that order.
fn parts(input: &CaseInput) -> Vec<Vec<u8>> {
    let args = input.args.iter().map(|arg| arg.clone().into_bytes());
    args.chain([input.stdin.clone()]).chain(input.files.iter().map(|(_, bytes)| bytes.clone())).collect()
}

impl Variator {
    pub fn new<'a>(sources: impl Iterator<Item = &'a [u8]>, seed: u64) -> Self {
        let literal = pattern(r#"(?s-u)/\*.*?\*/|//[^\n]*|\b(0x[[:xdigit:]]+|\d+)|"((?:[^"\\\n]|\\.)*)"|'([^'\\\n])'"#);
        let (mut numbers, mut words) = (BTreeSet::new(), BTreeSet::from([b"-".to_vec()]));
        for found in sources.flat_map(|text| literal.captures_iter(text)) {
            numbers.extend(found.get(1).and_then(|number| value(number.as_bytes())));
            let word = found.get(2).or(found.get(3)).map(|word| word.as_bytes());
            words.extend(word.filter(|word| word.len() <= LONGEST_WORD && !word.contains(&b'\\')).map(<[u8]>::to_vec));
        }
        Self {
            random: Rng::with_seed(seed),
            numbers: numbers.into_iter().chain([0]).collect(),
            words: words.into_iter().collect(),
            number: pattern(r"(?-u)-?\d+"),
            word: pattern(r"(?-u)\S+"),
        }
    }

    /// `input` with a few changes, some of them taken from `donor`.
    pub fn vary(&mut self, input: &CaseInput, donor: &CaseInput) -> CaseInput {
        let (mut own, donated, mut count) = (parts(input), parts(donor), input.args.len());
        for _ in 0..1 << self.random.u32(0..3) {
            match self.random.u32(0..100) {
                0..75 if self.change_number(&mut own) => {}
                0..85 => {
                    let part = self.random.usize(..own.len());
                    let part =
                        if own[part].is_empty() && self.random.bool() { self.random.usize(..own.len()) } else { part };
                    self.change_text(&mut own[part]);
                }
                85..96 => {
                    let part = self.random.usize(..own.len());
                    let theirs = if part < count {
                        donated[..donor.args.len()].get(part)
                    } else {
                        donated.get(part - count + donor.args.len())
                    };
                    own[part] = theirs.unwrap_or(&own[part]).clone();
                }
                96..98 if count > 0 => {
                    own.remove(self.random.usize(..count));
                    count -= 1;
                }
                _ => {
                    let new = if self.random.bool() {
                        self.pick_number(0, &[]).to_string().into_bytes()
                    } else {
                        self.pick_word()
                    };
                    own.insert(self.random.usize(..=count), new);
                    count += 1;
                }
            }
        }
        let mut own = own.into_iter();
        let args = own.by_ref().take(count).map(|arg| String::from_utf8_lossy(&arg).replace('\0', "")).collect();
        let stdin = own.next().expect("standard input is a part");
        let files = input.files.iter().map(|(path, _)| path.clone()).zip(own).collect();
        CaseInput { args, stdin, files, ..input.clone() }
    }

    fn change_number(&mut self, parts: &mut [Vec<u8>]) -> bool {
        let mut found: Vec<(usize, Range<usize>, i64)> = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            found.extend(self.number.find_iter(part).filter_map(|it| Some((index, it.range(), value(it.as_bytes())?))));
        }
        let others: Vec<i64> = found.iter().map(|(.., value)| *value).collect();
        let Some((index, range, old)) = self.random.choice(found) else { return false };
        parts[index].splice(range, self.pick_number(old, &others).to_string().bytes());
        true
    }

    /// Programs compare their input with constants and with other input, so values next to those lie on boundaries.
    fn pick_number(&mut self, old: i64, others: &[i64]) -> i64 {
        let random = &mut self.random;
        let (constant, other) =
            (self.numbers[random.usize(..self.numbers.len())], *random.choice(others).unwrap_or(&old));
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

    fn change_text(&mut self, text: &mut Vec<u8>) {
        let at = self.random.usize(..=text.len());
        let words: Vec<Range<usize>> = self.word.find_iter(text).map(|word| word.range()).collect();
        let word = self.random.choice(words).unwrap_or(at..at);
        let start = text[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let line = start..text[at..].iter().position(|byte| *byte == b'\n').map_or(text.len(), |end| at + end + 1);
        let character = vec![if self.random.u32(0..8) == 0 {
            b"\n\t "[self.random.usize(..3)]
        } else {
            self.random.u8(b' '..=b'~')
        }];
        let (range, new) = match self.random.u32(0..10) {
            0 => (word, self.pick_word()),
            1 => (at..at, self.pick_word()),
            2 => (word, Vec::new()),
            3 => (word.end..word.end, [b" ", &text[word]].concat()),
            4 => (line, Vec::new()),
            5 => (line.end..line.end, text[line].to_vec()),
            6 => (at..text.len().min(at + 1), Vec::new()),
            7 => (at..text.len().min(at + 1), character),
            8 => (at..at, character),
            _ => (at..text.len(), Vec::new()),
        };
        text.splice(range, new);
    }
}

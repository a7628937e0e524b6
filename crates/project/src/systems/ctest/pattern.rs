//! CMake's regular expressions, in the syntax of the `regex` crate.
//!
//! CMake matches bytes, its dot matches a line end, it has neither counted repeats nor classes such as `\d`, and a
//! backslash is no escape between brackets.

use std::fmt::Write;

/// Newer versions of CMake allow more.
const MOST_GROUPS: usize = 9;
/// CMake refuses a pattern whose compiled form passes 64 KB. One of this length cannot, even if it is all ranges.
const LONGEST: usize = 700;

/// `None` unless every version of CMake takes the pattern to mean the same.
pub fn translated(pattern: &str) -> Option<String> {
    let has_ranges = pattern.contains('[');
    if pattern.len() > if has_ranges { LONGEST } else { 10 * LONGEST } {
        return None;
    }
    let mut reader = Reader { rest: pattern.as_bytes(), groups: 0, result: "(?s-u)".into() };
    reader.alternatives()?;
    let is_valid = reader.rest.is_empty() && regex::bytes::Regex::new(&reader.result).is_ok();
    is_valid.then_some(reader.result)
}

struct Reader<'a> {
    rest: &'a [u8],
    groups: usize,
    result: String,
}

/// Whether a part of a pattern can match without taking a byte. CMake refuses to repeat one that can.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    MayBeEmpty,
    Solid,
}

impl Reader<'_> {
    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn skip(&mut self, wanted: u8) -> bool {
        let is_next = self.rest.first() == Some(&wanted);
        if is_next {
            self.next();
        }
        is_next
    }

    fn literal(&mut self, byte: u8) {
        write!(self.result, "\\x{byte:02x}").expect("a string takes any text");
    }

    fn alternatives(&mut self) -> Option<Width> {
        let mut width = self.sequence()?;
        while self.skip(b'|') {
            self.result.push('|');
            if self.sequence()? == Width::MayBeEmpty {
                width = Width::MayBeEmpty;
            }
        }
        Some(width)
    }

    fn sequence(&mut self) -> Option<Width> {
        let mut width = Width::MayBeEmpty;
        while self.rest.first().is_some_and(|next| !b"|)".contains(next)) {
            if self.repeated()? == Width::Solid {
                width = Width::Solid;
            }
        }
        Some(width)
    }

    fn repeated(&mut self) -> Option<Width> {
        let width = self.single()?;
        let Some(&sign @ (b'*' | b'+' | b'?')) = self.rest.first() else { return Some(width) };
        if sign != b'?' && width == Width::MayBeEmpty {
            return None;
        }
        self.next();
        self.result.push(sign.into());
        Some(if sign == b'+' { Width::Solid } else { Width::MayBeEmpty })
    }

    fn single(&mut self) -> Option<Width> {
        match self.next()? {
            b'*' | b'+' | b'?' => return None,
            anchor @ (b'^' | b'$') => {
                self.result += if anchor == b'^' { "(?:^)" } else { "(?:$)" };
                return Some(Width::MayBeEmpty);
            }
            b'(' => return self.group(),
            b'[' => self.class()?,
            b'.' => self.result.push('.'),
            b'\\' => {
                let escaped = self.next()?;
                self.literal(escaped);
            }
            byte => self.literal(byte),
        }
        Some(Width::Solid)
    }

    fn group(&mut self) -> Option<Width> {
        self.groups += 1;
        if self.groups > MOST_GROUPS {
            return None;
        }
        self.result += "(?:";
        let width = self.alternatives()?;
        self.result.push(')');
        self.skip(b')').then_some(width)
    }

    /// A range starts at whatever byte stands before its dash, even at the end of another range.
    fn class(&mut self) -> Option<()> {
        let opening = if self.skip(b'^') { "[^" } else { "[" };
        self.result += opening;
        let mut previous = self.next()?;
        self.literal(previous);
        while !self.skip(b']') {
            let mut member = self.next()?;
            if member == b'-' && self.rest.first() != Some(&b']') {
                member = self.next().filter(|last| *last >= previous)?;
                self.literal(previous);
                self.result.push('-');
            }
            self.literal(member);
            previous = member;
        }
        self.result.push(']');
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::translated;

    fn matches(pattern: &str, text: &str) -> bool {
        regex::bytes::Regex::new(&translated(pattern).unwrap()).unwrap().is_match(text.as_bytes())
    }

    #[test]
    fn patterns_mean_what_they_mean_to_cmake() {
        assert!(matches("^a.*b$", "a\nb") && !matches("^b", "a\nb"));
        assert!(matches("x{2}", "x{2}") && !matches("x{2}", "xx"));
        assert!(matches(r"\d", "d") && !matches(r"\d", "1"));
        assert!(matches(r"^[]\0-9-]+$", r"]\5-") && !matches("[^a-c]", "abc"));
        assert!(matches("^[a-c-e]$", "d") && !matches("^[a-c-e]$", "-"));
    }

    #[test]
    fn a_pattern_that_cmake_may_refuse_is_not_understood() {
        for pattern in ["a*?", "a++", "*a", "(a*)+", "(a|)*", "^*", "(a", "a)", "[a", "[z-a]", "a\\", "(?i)a"] {
            assert_eq!(translated(pattern), None, "{pattern}");
        }
        assert_eq!(translated(&"(a)".repeat(10)), None);
    }
}

//! Decodes the index of a Proteum test session's cases (.TCS).
//!
//! The index is C structures as they lay in memory, and does not say on what machine. Each known layout is tried, and
//! the file is taken only if one of them explains all of it. It holds, in order:
//!
//! 1. a header of text;
//! 2. a `long`, and the number of tests, padded to another `long`;
//! 3. for each of [`SLOTS`] slots, a `long`, and the slot's flags, padded to another `long`;
//! 4. for each test in order, the number of its slot, in a table with room for [`SLOTS`];
//! 5. one record for each slot that has ever been used.

use sievert_model::case::{CaseInput, Draft};

/// The size of the text with which each of Proteum's files begins.
pub const HEADER_SIZE: usize = 64;
const SLOTS: usize = 512;
const SHORT_SIZE: usize = 2;
const INT_SIZE: usize = 4;
const ARGUMENTS_SIZE: usize = 1025;
const LABEL_SIZE: usize = 11;

// The flags of a slot.
const IN_USE: u8 = 1;
const DISABLED: u8 = 2;
/// The bit that Proteum/IM sets, in the byte before a record's arguments, for a test that was run on a terminal.
const INTERACTIVE: u8 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edition {
    /// Proteum 1.4.1.
    Original,
    /// Proteum/IM, which adds interface mutation.
    Im,
}

/// How one edition laid its index out on one kind of machine. The offsets are from the start of a record.
struct IndexLayout {
    edition: Edition,
    long_size: usize,
    /// The offset of the arguments, which the label follows.
    arguments_at: usize,
    /// The offset of the lengths of the test's input, output and error output.
    lengths_at: usize,
    /// The offset of the position in the .IOL file at which those three are.
    position_at: usize,
    record_size: usize,
}

#[rustfmt::skip]
static LAYOUTS: [IndexLayout; 3] = [
    IndexLayout { edition: Edition::Original, long_size: 4, arguments_at: 12, lengths_at: 1048, position_at: 1060, record_size: 1064 },
    IndexLayout { edition: Edition::Im, long_size: 4, arguments_at: 13, lengths_at: 1052, position_at: 1068, record_size: 1072 },
    IndexLayout { edition: Edition::Im, long_size: 8, arguments_at: 21, lengths_at: 1060, position_at: 1080, record_size: 1088 },
];

/// What the index says of one test.
pub struct IndexedTest<'a> {
    layout: &'a IndexLayout,
    flags: u8,
    record: &'a [u8],
}

/// The tests of an index, in order. `None` if it fits no layout of this edition.
pub fn tests(index: &[u8], edition: Edition) -> Option<Vec<IndexedTest<'_>>> {
    LAYOUTS.iter().filter(|layout| layout.edition == edition).find_map(|layout| layout.tests(index))
}

/// Reads a little-endian number. The index of a big-endian machine therefore fits no layout.
fn number(bytes: &[u8], at: usize, size: usize) -> Option<usize> {
    let digits = bytes.get(at..at + size)?;
    Some(digits.iter().rev().fold(0, |number, byte| number << u8::BITS | usize::from(*byte)))
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|byte| *byte == 0).next().unwrap_or_default()
}

impl IndexLayout {
    /// Deleted tests leave their records behind, so the table of the tests' order says which records count.
    fn tests<'a>(&'a self, index: &'a [u8]) -> Option<Vec<IndexedTest<'a>>> {
        let entry_size = 2 * self.long_size;
        let slots_at = HEADER_SIZE + entry_size;
        let order_at = slots_at + SLOTS * entry_size;
        let records = index.get(order_at + SLOTS * SHORT_SIZE..)?;
        let count = number(index, HEADER_SIZE + self.long_size, SHORT_SIZE)?;
        let slots = index[slots_at..order_at].chunks(entry_size);
        let flags_by_slot: Vec<u8> = slots.map(|entry| entry[self.long_size]).collect();
        let slots_in_use = flags_by_slot.iter().filter(|flags| *flags & IN_USE != 0).count();
        if !records.len().is_multiple_of(self.record_size) || slots_in_use != count {
            return None;
        }
        let mut tests = Vec::new();
        for position in 0..count {
            let slot = number(index, order_at + position * SHORT_SIZE, SHORT_SIZE)?;
            let flags = *flags_by_slot.get(slot)?;
            if flags & IN_USE == 0 {
                return None;
            }
            let record = records.chunks(self.record_size).nth(slot)?;
            tests.push(IndexedTest { layout: self, flags, record });
        }
        Some(tests)
    }
}

impl IndexedTest<'_> {
    /// The test as a case. `None` if `log`, the contents of the .IOL file, lacks its bytes.
    pub fn draft(&self, origin: String, log: &[u8]) -> Option<Draft> {
        let [stdin, stdout, stderr] = self.streams(log)?;
        let terminal = self.is_interactive();
        let label = &self.record[self.layout.arguments_at + ARGUMENTS_SIZE..][..LABEL_SIZE];
        Some(Draft {
            origin,
            input: self.arguments().map(|args| CaseInput { args, stdin, terminal, ..CaseInput::default() }),
            label: String::from_utf8_lossy(until_nul(label)).into_owned(),
            enabled: self.flags & DISABLED == 0,
            recorded: (!terminal).then_some([stdout, stderr]),
        })
    }

    /// Its input, output and error output, which lie one after the other in `log`.
    fn streams(&self, log: &[u8]) -> Option<[Vec<u8>; 3]> {
        let position = number(self.record, self.layout.position_at, self.layout.long_size)?;
        if position < HEADER_SIZE {
            return None;
        }
        let mut rest = log.get(position..)?;
        let mut streams: [Vec<u8>; 3] = Default::default();
        for (index, stream) in streams.iter_mut().enumerate() {
            let length = number(self.record, self.layout.lengths_at + index * INT_SIZE, INT_SIZE)?;
            *stream = rest.split_off(..length)?.to_vec();
        }
        Some(streams)
    }

    fn arguments(&self) -> Result<Vec<String>, String> {
        let field = &self.record[self.layout.arguments_at..][..ARGUMENTS_SIZE];
        let (text, separator) = match self.layout.edition {
            Edition::Original => (until_nul(field), b'\n'),
            Edition::Im => (field, 0),
        };
        // An empty word ends the list. What follows it is left over from an earlier test.
        let words = text.split(|byte| *byte == separator).take_while(|word| !word.is_empty());
        words.map(|word| String::from_utf8(word.to_vec()).map_err(|_| "an argument is not UTF-8".to_owned())).collect()
    }

    fn is_interactive(&self) -> bool {
        self.layout.edition == Edition::Im && self.record[self.layout.arguments_at - 1] & INTERACTIVE != 0
    }
}

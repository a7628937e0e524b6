//! The tokens of a preprocessed unit, each with the file that it came from.

use std::collections::HashSet;
use std::sync::LazyLock;

use sievert_model::digest::digest;

use super::markers::unquoted;
use crate::lexer::{self, TokenKind};

const KEYWORDS: &str = "auto bool break case char const constexpr continue default do double else enum extern float \
    for goto if inline int long register restrict return short signed sizeof static struct switch thread_local typedef \
    union unsigned void volatile while _Bool _Complex _Noreturn _Thread_local __const __extension__ __inline \
    __inline__ __int128 __restrict __restrict__ __signed__ __thread __volatile__";
/// Keywords whose parentheses declare nothing.
const WITH_OPERAND: &str = "alignas asm static_assert typeof typeof_unqual _Alignas _Atomic _BitInt _Static_assert \
    __asm __asm__ __attribute __attribute__ __declspec __typeof __typeof__";

/// The flag by which a line marker says that its file is a system header.
const SYSTEM_FLAG: &[u8] = b"3";

fn set_of(list: &str) -> HashSet<&[u8]> {
    list.split(' ').map(str::as_bytes).collect()
}

pub fn is_keyword(word: &[u8]) -> bool {
    static ALL: LazyLock<HashSet<&[u8]>> = LazyLock::new(|| &set_of(KEYWORDS) | &set_of(WITH_OPERAND));
    ALL.contains(word)
}

/// Whether it is a keyword such as `typeof`, whose parentheses declare nothing.
pub fn takes_operand(word: &[u8]) -> bool {
    static ALL: LazyLock<HashSet<&[u8]>> = LazyLock::new(|| set_of(WITH_OPERAND));
    ALL.contains(word)
}

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub kind: TokenKind,
    pub text: &'a [u8],
    /// An index into `Words::files`.
    pub file: usize,
}

impl<'a> Word<'a> {
    /// The name that it may refer to. A string can name a function too, for `dlsym` or an alias.
    pub fn name(&self) -> Option<&'a [u8]> {
        match self.kind {
            TokenKind::Word => Some(self.text),
            TokenKind::Quoted => self.text.get(1..self.text.len() - 1),
            _ => None,
        }
    }
}

pub fn checksum_of(words: &[Word]) -> u64 {
    let texts: Vec<&[u8]> = words.iter().map(|word| word.text).collect();
    digest(texts.join(&b' '))
}

pub struct File {
    /// As the compiler names it.
    pub name: String,
    pub is_system: bool,
}

pub struct Words<'a> {
    /// Comments, line markers and pragmas about warnings are left out.
    pub all: Vec<Word<'a>>,
    pub files: Vec<File>,
}

impl<'a> Words<'a> {
    pub fn of(preprocessed: &'a [u8]) -> Self {
        let before_any_marker = File { name: String::new(), is_system: false };
        let mut words = Self { all: Vec::new(), files: vec![before_any_marker] };
        let mut file = 0;
        for token in lexer::tokens(preprocessed).into_iter().filter(|token| token.kind != TokenKind::Comment) {
            let text = &preprocessed[token.span.range()];
            let directive = if token.kind == TokenKind::Directive { lexer::directive_words(text) } else { Vec::new() };
            match directive[..] {
                [[b'0'..=b'9', ..], name, ref flags @ ..] => file = words.file_named(name, flags),
                [b"pragma", b"GCC" | b"clang", b"diagnostic", ..] => {}
                _ => words.all.push(Word { kind: token.kind, text, file }),
            }
        }
        words
    }

    /// The index of the file that a line marker names.
    fn file_named(&mut self, quoted: &[u8], flags: &[&[u8]]) -> usize {
        let name = unquoted(quoted);
        // Later markers also say "system" around the use of a system macro, so only the first one counts.
        if let Some(known) = self.files.iter().position(|file| file.name == name) {
            return known;
        }
        self.files.push(File { name, is_system: flags.contains(&SYSTEM_FLAG) });
        self.files.len() - 1
    }

    /// The word at `at`. It is empty past the end.
    pub fn text(&self, at: usize) -> &'a [u8] {
        self.all.get(at).map_or(&[], |word| word.text)
    }

    pub fn is_name_or_keyword(&self, at: usize) -> bool {
        self.all.get(at).is_some_and(|word| word.kind == TokenKind::Word)
    }

    pub fn is_name(&self, at: usize) -> bool {
        self.is_name_or_keyword(at) && !is_keyword(self.text(at))
    }

    /// The position after the word at `at`, or after the whole group that it opens.
    pub fn skip(&self, mut at: usize) -> usize {
        let mut depth = 0;
        loop {
            match self.text(at) {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth -= 1,
                _ => {}
            }
            at += 1;
            if depth <= 0 || at >= self.all.len() {
                return at;
            }
        }
    }

    /// The positions from `start` up to `end`, without those inside brackets.
    pub fn outermost(&self, start: usize, end: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), |at| Some(self.skip(*at))).take_while(move |at| *at < end)
    }

    /// Whether the unit assembles a file that the preprocessor does not see.
    pub fn includes_binary(&self) -> bool {
        let mut strings = self.all.iter().filter(|word| word.kind == TokenKind::Quoted);
        strings.any(|string| String::from_utf8_lossy(string.text).contains(".incbin"))
    }
}

//! What the name of a program, a function or a macro says about it.

const WORDS_FOR_TESTS: [&str; 8] =
    ["test", "tests", "testing", "testsuite", "selftest", "unittest", "unittests", "runtests"];

/// Whether the name's first or last word is one such as "test", as in `test_parse`, `sdsTest` or `sds-test`.
pub fn is_about_tests(name: &str) -> bool {
    let words = words_of(name);
    [words.first(), words.last()].into_iter().flatten().any(|word| WORDS_FOR_TESTS.contains(&word.as_str()))
}

/// In lower case. A word ends at anything but a letter, and before a capital that follows a small letter.
pub fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_small_letter = false;
    for character in name.chars() {
        if follows_small_letter && character.is_uppercase() {
            spaced.push(' ');
        }
        follows_small_letter = character.is_lowercase();
        spaced.push(if character.is_alphabetic() { character } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_word_at_either_end_counts() {
        for name in ["test", "test1", "test_parse", "sdsTest", "sds-test", "UNIT_TESTING", "run_tests"] {
            assert!(is_about_tests(name), "{name}");
        }
        for name in ["latest", "contest", "attestation", "bit_test_and_set", "testify"] {
            assert!(!is_about_tests(name), "{name}");
        }
    }
}

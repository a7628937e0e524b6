//! All that the constants of a class name, whether in code, signatures, annotations or strings.
//!
//! Static selection builds its graph from these.

use std::collections::BTreeSet;

use anyhow::Result;

use super::descriptor::classes_in;
use super::pool::{Constant, Pool, tag};
use super::reader::Reader;

const REFLECTION: &str = "reflection";
const RESOURCES: &str = "files or resources";
const PROCESS: &str = "another process";

/// Methods that reach what no constant need name. A row has their class, the starts of their names, and their kind.
const BLIND_SPOTS: &[(&str, &[&str], &str)] = &[
    ("java/lang/Class", &["forName"], REFLECTION),
    ("java/lang/ClassLoader", &["loadClass"], REFLECTION),
    ("java/net/URLClassLoader", &["<init>", "loadClass"], REFLECTION),
    ("java/lang/invoke/MethodHandles$Lookup", &["findClass"], REFLECTION),
    ("java/io/ObjectInputStream", &["readObject"], REFLECTION),
    ("java/lang/Class", &["getResource"], RESOURCES),
    ("java/lang/ClassLoader", &["getResource", "getSystemResource"], RESOURCES),
    ("java/util/ResourceBundle", &["getBundle"], RESOURCES),
    ("java/io/File", &["exists", "is", "list", "length"], RESOURCES),
    ("java/io/FileInputStream", &["<init>"], RESOURCES),
    ("java/io/FileReader", &["<init>"], RESOURCES),
    ("java/io/RandomAccessFile", &["<init>"], RESOURCES),
    ("java/nio/channels/FileChannel", &["open"], RESOURCES),
    ("java/nio/file/Files", &[""], RESOURCES),
    ("java/lang/ProcessBuilder", &["start"], PROCESS),
    ("java/lang/Runtime", &["exec"], PROCESS),
];

/// Annotations that have a framework read a file.
const FILE_SOURCES: &[&str] = &["org.junit.jupiter.params.provider.CsvFileSource"];

/// A text of this length or more is not taken for the name of a class, which must fit into the name of a file.
const NAME_LENGTH_LIMIT: usize = 250;

#[derive(Debug, Default)]
pub struct Mentions {
    /// The classes in class constants, descriptors and signatures.
    pub classes: BTreeSet<String>,
    /// The texts that look like the name of a class, which reflection may load.
    pub spelt: BTreeSet<String>,
    /// The ways in which the class may reach more than it names, worded for the user.
    pub blind_spots: BTreeSet<&'static str>,
}

impl Mentions {
    /// Adds those of one class file, of which it reads little more than the constant pool.
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let reader = &mut Reader::new(bytes);
        let _magic = reader.u32()?;
        let _version = reader.u32()?;
        let pool = Pool::read(reader)?;
        let _access = reader.u16()?;
        let has_package = pool.class_name(reader.u16()?)?.contains('.');
        for (index, Constant { tag, mut body }) in pool.iter() {
            match tag {
                tag::CLASS => self.add_class(pool.class_name(index)?),
                tag::UTF8 if body.rest().contains(&b';') => self.add_signature(body.rest()),
                // The JVM's own names have slashes, so this is a string or an annotation's value.
                tag::UTF8 if body.rest().contains(&b'.') => self.add_spelt(body.rest()),
                // In the unnamed package, a string needs no dot to name a class.
                tag::STRING if !has_package => self.add_spelt(pool.utf8(body.u16()?)?),
                tag::METHOD | tag::INTERFACE_METHOD => self.add_call(&pool, body)?,
                _ => {}
            }
        }
        if FILE_SOURCES.iter().any(|&annotation| self.classes.contains(annotation)) {
            self.blind_spots.insert(RESOURCES);
        }
        Ok(())
    }

    fn add_class(&mut self, name: String) {
        // An array's name is a descriptor, so its element is found among the signatures.
        if !name.starts_with('[') {
            self.classes.insert(name);
        }
    }

    fn add_signature(&mut self, text: &[u8]) {
        let names = classes_in(&String::from_utf8_lossy(text));
        self.classes.extend(names.into_iter().filter(|name| is_qualified_name(name)));
    }

    /// Takes a class as in `a.B`, or a member of one as in `a.B#c`.
    fn add_spelt(&mut self, text: &[u8]) {
        let Ok(text) = str::from_utf8(text) else { return };
        let name = text.split_once('#').map_or(text, |(class, _)| class);
        let simple_name = name.rsplit_once('.').map_or(name, |(_, simple_name)| simple_name);
        if is_qualified_name(name) && simple_name.starts_with(char::is_uppercase) {
            self.spelt.insert(name.into());
        }
    }

    fn add_call(&mut self, pool: &Pool, mut reference: Reader) -> Result<()> {
        let owner = pool.raw_name(reference.u16()?)?;
        let name = pool.raw_name(reference.u16()?)?;
        for &(class, prefixes, kind) in BLIND_SPOTS {
            if class.as_bytes() == owner && prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes())) {
                self.blind_spots.insert(kind);
            }
        }
        Ok(())
    }
}

fn is_qualified_name(text: &str) -> bool {
    text.len() < NAME_LENGTH_LIMIT && text.split('.').all(is_identifier)
}

fn is_identifier(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() || letter == '_' || letter == '$')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_only_texts_that_look_like_classes() {
        let mut mentions = Mentions::default();
        for text in ["a.B", "a.C$D#make", "notes.txt", "It ends. Then", "a..E"] {
            mentions.add_spelt(text.as_bytes());
        }
        assert_eq!(Vec::from_iter(mentions.spelt), ["a.B", "a.C$D"]);
    }
}

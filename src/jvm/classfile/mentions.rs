//! All that the constants of a class name, whether in code, signatures, annotations or strings.

use std::collections::BTreeSet;

use anyhow::Result;

use super::outline::{class_name, classes_in};
use super::{Pool, Reader, tag};

const REFLECTION: &str = "reflection";
const RESOURCES: &str = "files or resources";

/// Methods that reach what no constant need name: owner, starts of names, and what they are.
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
    ("java/lang/ProcessBuilder", &["start"], "another process"),
    ("java/lang/Runtime", &["exec"], "another process"),
];

/// Annotations that have a framework read a file.
const FILE_SOURCES: &[&str] = &["org.junit.jupiter.params.provider.CsvFileSource"];

#[derive(Debug, Default)]
pub struct Mentions {
    pub classes: BTreeSet<String>,
    /// Texts that look like the name of a class.
    pub spelt: BTreeSet<String>,
    pub blind_spots: BTreeSet<&'static str>,
}

impl Mentions {
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let reader = &mut Reader(bytes);
        reader.take(8)?;
        let pool = Pool::read(reader)?;
        reader.u16()?;
        let has_package = class_name(&pool, reader.u16()?)?.contains('.');
        for (index, &(tag, body)) in (0..).zip(&pool.0) {
            match tag {
                tag::CLASS => self.classes.extend(Some(class_name(&pool, index)?).filter(|it| !it.starts_with('['))),
                tag::UTF8 if body.contains(&b';') => {
                    self.classes
                        .extend(classes_in(&String::from_utf8_lossy(body)).into_iter().filter(|it| is_name(it)));
                }
                // The JVM's own names have slashes, so this is a string or an annotation's value.
                tag::UTF8 if body.contains(&b'.') => self.add_spelt(body),
                tag::STRING if !has_package => self.add_spelt(pool.utf8(Reader(body).u16()?)?),
                tag::METHOD | tag::INTERFACE_METHOD => self.add_call(&pool, Reader(body))?,
                _ => {}
            }
        }
        self.blind_spots.extend(FILE_SOURCES.iter().any(|it| self.classes.contains(*it)).then_some(RESOURCES));
        Ok(())
    }

    /// `a.B`, or a member of it as `a.B#c`.
    fn add_spelt(&mut self, text: &[u8]) {
        let name = str::from_utf8(text).unwrap_or_default().split('#').next().unwrap_or_default();
        if is_name(name) && name.rsplit('.').next().is_some_and(|simple| simple.starts_with(char::is_uppercase)) {
            self.spelt.insert(name.into());
        }
    }

    fn add_call(&mut self, pool: &Pool, mut reference: Reader) -> Result<()> {
        let owner = pool.utf8(pool.get(reference.u16()?)?.1.u16()?)?;
        let name = pool.utf8(pool.get(reference.u16()?)?.1.u16()?)?;
        let applies = |class: &str, names: &[&str]| {
            class.as_bytes() == owner && names.iter().any(|start| name.starts_with(start.as_bytes()))
        };
        self.blind_spots.extend(BLIND_SPOTS.iter().filter(|(class, names, _)| applies(class, names)).map(|it| it.2));
        Ok(())
    }
}

fn is_name(text: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "_$".contains(it));
    text.len() < 250 && text.split('.').all(is_word)
}

//! What reflection shows of a class or a member beside its name and type: signatures, exceptions and annotations.

use anyhow::{Result, ensure};

use super::ClassOutline;
use crate::classfile::descriptor::classes_in;
use crate::classfile::pool::Pool;
use crate::classfile::reader::Reader;
use crate::classfile::{Attribute, DEPTH_LIMIT};

impl ClassOutline {
    /// Adds to `described` and `prerequisites`. Returns the annotations that are directly on the class or member.
    pub(super) fn add_metadata(&mut self, pool: &Pool, attributes: &[Attribute]) -> Result<Vec<String>> {
        let mut annotations = Vec::new();
        for attribute in attributes {
            let mut body = attribute.body;
            match attribute.name {
                b"Signature" => self.describe_types(pool, body.u16()?)?,
                b"Exceptions" | b"PermittedSubclasses" => {
                    let classes = body.list(|body| pool.class_name(body.u16()?))?;
                    self.described.extend(classes);
                }
                b"AnnotationDefault" => self.add_element_value(pool, &mut body, "", 0)?,
                b"RuntimeVisibleAnnotations" => annotations.extend(self.add_annotations(pool, &mut body)?),
                b"RuntimeVisibleParameterAnnotations" => {
                    let parameters = body.u8()?;
                    for _ in 0..parameters {
                        self.add_annotations(pool, &mut body)?;
                    }
                }
                _ => {}
            }
        }
        Ok(annotations)
    }

    /// `signature` is the constant that holds a descriptor or a generic signature.
    fn describe_types(&mut self, pool: &Pool, signature: u16) -> Result<()> {
        self.described.extend(classes_in(&pool.text(signature)?));
        Ok(())
    }

    /// Reads a list of annotations, and returns their classes.
    fn add_annotations(&mut self, pool: &Pool, body: &mut Reader) -> Result<Vec<String>> {
        let mut classes = Vec::new();
        let count = body.u16()?;
        for _ in 0..count {
            classes.extend(self.add_annotation(pool, body, 0)?);
        }
        Ok(classes)
    }

    /// Returns the annotation's class, which only a malformed one lacks.
    fn add_annotation(&mut self, pool: &Pool, body: &mut Reader, depth: usize) -> Result<Option<String>> {
        let class = classes_in(&pool.text(body.u16()?)?).pop();
        self.described.extend(class.clone());
        let elements = body.u16()?;
        for _ in 0..elements {
            let element = pool.text(body.u16()?)?;
            self.has_priorities |= element == "priority" && class.as_deref() == Some("org.testng.annotations.Test");
            self.add_element_value(pool, body, &element, depth + 1)?;
        }
        Ok(class)
    }

    /// Reads the value of the annotation's element that is named `element` (JVMS 4.7.16.1).
    fn add_element_value(&mut self, pool: &Pool, body: &mut Reader, element: &str, depth: usize) -> Result<()> {
        const ANNOTATION: u8 = b'@';
        const ARRAY: u8 = b'[';
        const STRING: u8 = b's';
        const CLASS: u8 = b'c';
        const ENUM: u8 = b'e';

        ensure!(depth < DEPTH_LIMIT, "annotations nest too deeply");
        match body.u8()? {
            ANNOTATION => {
                self.add_annotation(pool, body, depth)?;
            }
            ARRAY => {
                let length = body.u16()?;
                for _ in 0..length {
                    self.add_element_value(pool, body, element, depth + 1)?;
                }
            }
            STRING if element.starts_with("dependsOn") => {
                self.prerequisites.push((element.to_owned(), pool.text(body.u16()?)?));
            }
            CLASS => self.describe_types(pool, body.u16()?)?,
            ENUM => {
                self.describe_types(pool, body.u16()?)?;
                let _constant_name = body.u16()?;
            }
            _ => {
                let _literal = body.u16()?;
            }
        }
        Ok(())
    }
}

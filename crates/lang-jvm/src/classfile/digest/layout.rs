//! The attributes that count in a checksum (JVMS 4.7), and where their bodies refer to constants.

use anyhow::{Result, bail};

use self::BodyItem::{Attributes, Bytes, Constant, List, ShortList, Tagged};

/// The items of a body, in order.
pub type BodyLayout = &'static [BodyItem];

#[derive(Clone, Copy)]
pub enum BodyItem {
    /// An index into the constant pool.
    Constant,
    /// This many bytes that stand for themselves.
    Bytes(usize),
    /// A 16-bit count, and that many elements.
    List(BodyLayout),
    /// An 8-bit count, and that many elements.
    ShortList(BodyLayout),
    /// A byte, and then the items that the function gives for it.
    Tagged(fn(u8) -> Result<BodyLayout>),
    /// A list of further attributes.
    Attributes,
}

const FLAGS: BodyItem = Bytes(2);
const CONSTANTS: BodyItem = List(&[Constant]);
const VALUE: BodyItem = Tagged(of_annotation_value);
/// The name and the value of each element of an annotation.
const ELEMENTS: BodyItem = List(&[Constant, VALUE]);
/// The annotation's type, and its elements.
const ANNOTATION: BodyLayout = &[Constant, ELEMENTS];
/// The target, the path to the annotated part of its type, and then an annotation.
const TYPE_ANNOTATION: BodyLayout = &[Tagged(of_annotation_target), ShortList(&[Bytes(2)]), Constant, ELEMENTS];

const MODULE: BodyLayout = &[
    Constant,                            // name
    FLAGS,                               // flags
    Constant,                            // version
    List(&[Constant, FLAGS, Constant]),  // requires
    List(&[Constant, FLAGS, CONSTANTS]), // exports
    List(&[Constant, FLAGS, CONSTANTS]), // opens
    CONSTANTS,                           // uses
    List(&[Constant, CONSTANTS]),        // provides
];

/// A row's number is part of the checksum, so a new row goes at the end.
pub const ATTRIBUTES: &[(&[u8], BodyLayout)] = &[
    (b"ConstantValue", &[Constant]),
    (b"Signature", &[Constant]),
    (b"Synthetic", &[]),
    (b"Exceptions", &[CONSTANTS]),
    (b"EnclosingMethod", &[Constant, Constant]),
    (b"NestHost", &[Constant]),
    (b"NestMembers", &[CONSTANTS]),
    (b"PermittedSubclasses", &[CONSTANTS]),
    (b"MethodParameters", &[ShortList(&[Constant, FLAGS])]),
    (b"AnnotationDefault", &[VALUE]),
    (b"RuntimeVisibleAnnotations", &[List(ANNOTATION)]),
    (b"RuntimeVisibleParameterAnnotations", &[ShortList(&[List(ANNOTATION)])]),
    (b"RuntimeVisibleTypeAnnotations", &[List(TYPE_ANNOTATION)]),
    (b"Record", &[List(&[Constant, Constant, Attributes])]),
    (b"Module", MODULE),
    (b"ModuleMainClass", &[Constant]),
];

fn of_annotation_value(kind: u8) -> Result<BodyLayout> {
    Ok(match kind {
        // A primitive value, a string or a class.
        b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's' | b'c' => &[Constant],
        // An enum's type, and the name of one of its constants.
        b'e' => &[Constant, Constant],
        b'@' => ANNOTATION,
        b'[' => &[List(&[VALUE])],
        _ => bail!("unknown kind of annotation value {kind}"),
    })
}

/// The kinds from 0x40 on are inside code. They belong in the `Code` attribute, but some compilers misplace them.
fn of_annotation_target(kind: u8) -> Result<BodyLayout> {
    Ok(match kind {
        // A field, a result or a receiver.
        0x13..=0x15 => &[],
        // A type parameter or a formal parameter.
        0x00 | 0x01 | 0x16 => &[Bytes(1)],
        // A supertype, a bound, a thrown or caught exception, or an instruction.
        0x10..=0x12 | 0x17 | 0x42..=0x46 => &[Bytes(2)],
        // A local variable, by the ranges in which it lives.
        0x40 | 0x41 => &[List(&[Bytes(6)])],
        // A type argument of a cast or of a call.
        0x47..=0x4B => &[Bytes(3)],
        _ => bail!("unknown target of a type annotation {kind}"),
    })
}

//! Turns libclang's types and variables into Sievert's, each only once.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use std::collections::HashMap;
use std::sync::Arc;

use clang_sys::*;

use super::cursor::{ClangType, Cursor};
use crate::c::tree::{Storage, Variable};
use crate::c::types::{Floating, Integer, Rank, Target, Type};

#[derive(Default)]
pub struct Types {
    types: HashMap<usize, Type>,
    variables: HashMap<usize, Arc<Variable>>,
}

impl Types {
    pub fn get(&mut self, ty: ClangType) -> Type {
        if let Some(known) = self.types.get(&ty.identity()) {
            return known.clone();
        }
        let converted = self.convert(ty);
        self.types.insert(ty.identity(), converted.clone());
        converted
    }

    pub fn variable(&mut self, declaration: Cursor) -> Arc<Variable> {
        if let Some(known) = self.variables.get(&declaration.identity()) {
            return known.clone();
        }
        let (storage, ty) = match (declaration.kind(), self.get(declaration.ty())) {
            // A parameter written as an array is a pointer.
            (CXCursor_ParmDecl, Type::Array(target)) => (Storage::Parameter, Type::Pointer(target)),
            (CXCursor_ParmDecl, ty) => (Storage::Parameter, ty),
            (_, ty) if declaration.has_static_storage() => (Storage::Static, ty),
            (_, ty) => (Storage::Automatic, ty),
        };
        let initialised = storage != Storage::Automatic || declaration.initialiser().is_some();
        let variable = Arc::new(Variable { name: declaration.name(), ty, storage, initialised });
        self.variables.insert(declaration.identity(), variable.clone());
        variable
    }

    fn convert(&mut self, ty: ClangType) -> Type {
        let plain = matches!(ty.kind(), CXType_Char_S | CXType_Char_U);
        let integer = |rank, signed| Type::Integer(Integer { rank, signed, bits: (ty.size() * 8) as u8, plain });
        match ty.kind() {
            CXType_Void => Type::Void,
            CXType_Bool => integer(Rank::Bool, false),
            CXType_Char_S | CXType_SChar => integer(Rank::Char, true),
            CXType_Char_U | CXType_UChar => integer(Rank::Char, false),
            CXType_Short => integer(Rank::Short, true),
            CXType_UShort => integer(Rank::Short, false),
            CXType_Int => integer(Rank::Int, true),
            CXType_UInt => integer(Rank::Int, false),
            CXType_Long => integer(Rank::Long, true),
            CXType_ULong => integer(Rank::Long, false),
            CXType_LongLong => integer(Rank::LongLong, true),
            CXType_ULongLong => integer(Rank::LongLong, false),
            CXType_Int128 => integer(Rank::Int128, true),
            CXType_UInt128 => integer(Rank::Int128, false),
            CXType_Float => Type::Floating(Floating::Float),
            CXType_Double => Type::Floating(Floating::Double),
            CXType_LongDouble => Type::Floating(Floating::LongDouble),
            CXType_Enum => self.get(ty.enum_integer()),
            CXType_Atomic => self.get(ty.atomic_value()),
            CXType_Pointer => Type::Pointer(self.target(ty.pointee(), false)),
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray => {
                Type::Array(self.target(ty.element(), ty.is_const()))
            }
            CXType_Record => Type::Record(ty.unqualified_spelling().into()),
            CXType_FunctionProto | CXType_FunctionNoProto => Type::Function(ty.unqualified_spelling().into()),
            _ => Type::Other,
        }
    }

    fn target(&mut self, ty: ClangType, constant: bool) -> Arc<Target> {
        let converted = self.get(ty);
        let complete = !matches!(converted, Type::Void | Type::Function(_))
            && ty.size() != i64::from(CXTypeLayoutError_Incomplete);
        Arc::new(Target { ty: converted, constant: constant || ty.is_const(), complete })
    }
}

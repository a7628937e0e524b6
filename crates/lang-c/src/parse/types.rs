//! Turns libclang's types and variables into Sievert's, each only once.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use clang_sys::*;

use super::clang::{ClangType, Cursor};
use crate::tree::{Field, Storage, Variable};
use crate::types::{Floating, Integer, Rank, Target, Type};

/// What has been converted so far. Each key is the `identity` that libclang's type or declaration has.
#[derive(Default)]
pub struct Types {
    types: HashMap<usize, Type>,
    variables: HashMap<usize, Arc<Variable>>,
    fields: HashMap<usize, Arc<[Field]>>,
    file_scope: Option<FileScope>,
    is_of_cpp: bool,
}

/// The variables that a translation unit defines, and how many of them precede each function's definition.
#[derive(Default)]
struct FileScope {
    variables: Vec<Arc<Variable>>,
    preceding: HashMap<usize, usize>,
}

impl FileScope {
    fn variables_before(&self, function: Cursor) -> Vec<Arc<Variable>> {
        let count = self.preceding.get(&function.identity()).copied().unwrap_or(0);
        self.variables[..count].to_vec()
    }
}

impl Types {
    pub fn of_cpp() -> Self {
        Self { is_of_cpp: true, ..Self::default() }
    }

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
        let storage = if declaration.kind() == CXCursor_ParmDecl {
            Storage::Parameter
        } else if declaration.has_static_storage() {
            Storage::Static
        } else {
            Storage::Automatic
        };
        let written = self.get(declaration.ty());
        // The qualifiers of an array are those of its elements.
        let is_array = matches!(written, Type::Array(_));
        let ty = match written {
            // A parameter written as an array is a pointer.
            Type::Array(target) if storage == Storage::Parameter => Type::Pointer(target),
            ty => ty,
        };
        let initialised = storage != Storage::Automatic || declaration.initialiser().is_some();
        let variable = Arc::new(Variable {
            name: declaration.name(),
            ty,
            storage,
            initialised,
            read_only: !is_array && declaration.ty().is_const(),
            volatile: declaration.ty().is_volatile(),
            register: declaration.storage_class() == CX_SC_Register,
        });
        self.variables.insert(declaration.identity(), variable.clone());
        variable
    }

    /// The named members of the structure or union that `member` belongs to.
    pub fn fields(&mut self, member: Cursor) -> Arc<[Field]> {
        let Some(record) = member.referenced().and_then(Cursor::owner) else { return Arc::default() };
        if let Some(known) = self.fields.get(&record.identity()) {
            return known.clone();
        }
        let declarations = record.children().into_iter().filter(|child| child.kind() == CXCursor_FieldDecl);
        let fields: Arc<[Field]> = declarations
            .map(|field| Field {
                name: field.name(),
                ty: self.get(field.ty()),
                read_only: field.ty().is_const(),
                volatile: field.ty().is_volatile(),
                bits: field.bit_width(),
            })
            // libclang gives an anonymous member no name, or a description in words.
            .filter(|field| !field.name.is_empty() && !field.name.contains(' '))
            .collect();
        self.fields.insert(record.identity(), fields.clone());
        fields
    }

    /// The variables defined at file scope before `function`.
    pub fn globals(&mut self, function: Cursor) -> Vec<Arc<Variable>> {
        if self.file_scope.is_none() {
            self.file_scope = Some(self.read_file_scope(function));
        }
        self.file_scope.as_ref().map(|scope| scope.variables_before(function)).unwrap_or_default()
    }

    fn read_file_scope(&mut self, function: Cursor) -> FileScope {
        // A header's functions must compile wherever it is included, so they can count only on its own variables.
        let file = function.location().file;
        let is_in_main_file = function.is_in_main_file();
        let is_visible =
            |cursor: Cursor| cursor.location().file == file || (is_in_main_file && !cursor.is_in_system_header());

        let mut scope = FileScope::default();
        let mut seen = HashSet::new();
        for cursor in function.owner().map(Cursor::children).unwrap_or_default() {
            if cursor.kind() == CXCursor_FunctionDecl && cursor.is_definition() {
                scope.preceding.insert(cursor.identity(), scope.variables.len());
            }
            let defines_variable = cursor.kind() == CXCursor_VarDecl && cursor.storage_class() != CX_SC_Extern;
            if defines_variable && is_visible(cursor) && seen.insert(cursor.identity()) {
                scope.variables.push(self.variable(cursor));
            }
        }
        scope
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
            // In C++, an enumeration is a type of its own.
            CXType_Enum if !self.is_of_cpp => self.get(ty.enum_integer()),
            CXType_Atomic => self.get(ty.atomic_value()),
            CXType_Pointer => Type::Pointer(Arc::new(self.target(ty.pointee()))),
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray => {
                let mut element = self.target(ty.element());
                // libclang moves the qualifiers of the elements to the array.
                element.constant |= ty.is_const();
                Type::Array(Arc::new(element))
            }
            CXType_Record => Type::Record(ty.unqualified_spelling().into()),
            CXType_FunctionProto | CXType_FunctionNoProto => Type::Function(ty.unqualified_spelling().into()),
            _ if self.is_of_cpp && ty.is_dependent() => Type::Dependent,
            _ => Type::Other,
        }
    }

    fn target(&mut self, ty: ClangType) -> Target {
        let converted = self.get(ty);
        let complete = !matches!(converted, Type::Void | Type::Function(_))
            && ty.size() != i64::from(CXTypeLayoutError_Incomplete);
        Target { ty: converted, constant: ty.is_const(), complete }
    }
}

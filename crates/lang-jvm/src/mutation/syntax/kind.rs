//! The kinds of javac's nodes, and the roles that they have in their parents, as far as operators care.

use serde::Deserialize;

use super::symbol::{SYMBOLS, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub enum Kind {
    Class,
    Method,
    Variable,
    Annotation,

    Block,
    ExpressionStatement,
    If,
    While,
    DoWhile,
    For,
    ForEach,
    Switch,
    Case,
    DefaultLabel,
    Labeled,
    Try,
    Catch,
    Synchronized,
    Assert,
    Return,
    Throw,
    Break,
    Continue,
    Yield,

    Binary(&'static Symbol),
    /// An assignment such as `+=`.
    Compound(&'static Symbol),
    Assignment,
    /// `++` or `--`, on either side.
    Step,
    Minus,
    Plus,
    Complement,
    Not,
    Conditional,
    SwitchExpression,
    Parenthesized,
    Cast,
    InstanceOf,
    Pattern,
    Call,
    New,
    NewArray,
    Lambda,
    MethodReference,
    Identifier,
    Select,
    Index,
    Number,
    Boolean,
    Text,
    Null,
    Other,
}

impl From<String> for Kind {
    fn from(name: String) -> Self {
        let symbol = |name: &str| SYMBOLS.iter().find(|symbol| symbol.kind == name);
        if let Some(symbol) = symbol(&name) {
            return Self::Binary(symbol);
        }
        if let Some(symbol) = name.strip_suffix("_ASSIGNMENT").and_then(symbol) {
            return Self::Compound(symbol);
        }
        match name.as_str() {
            "CLASS" | "INTERFACE" | "ENUM" | "RECORD" | "ANNOTATION_TYPE" => Self::Class,
            "METHOD" => Self::Method,
            "VARIABLE" => Self::Variable,
            "ANNOTATION" | "TYPE_ANNOTATION" => Self::Annotation,
            "BLOCK" => Self::Block,
            "EXPRESSION_STATEMENT" => Self::ExpressionStatement,
            "IF" => Self::If,
            "WHILE_LOOP" => Self::While,
            "DO_WHILE_LOOP" => Self::DoWhile,
            "FOR_LOOP" => Self::For,
            "ENHANCED_FOR_LOOP" => Self::ForEach,
            "SWITCH" => Self::Switch,
            "CASE" => Self::Case,
            "DEFAULT_CASE_LABEL" => Self::DefaultLabel,
            "LABELED_STATEMENT" => Self::Labeled,
            "TRY" => Self::Try,
            "CATCH" => Self::Catch,
            "SYNCHRONIZED" => Self::Synchronized,
            "ASSERT" => Self::Assert,
            "RETURN" => Self::Return,
            "THROW" => Self::Throw,
            "BREAK" => Self::Break,
            "CONTINUE" => Self::Continue,
            "YIELD" => Self::Yield,
            "ASSIGNMENT" => Self::Assignment,
            "POSTFIX_INCREMENT" | "POSTFIX_DECREMENT" | "PREFIX_INCREMENT" | "PREFIX_DECREMENT" => Self::Step,
            "UNARY_MINUS" => Self::Minus,
            "UNARY_PLUS" => Self::Plus,
            "BITWISE_COMPLEMENT" => Self::Complement,
            "LOGICAL_COMPLEMENT" => Self::Not,
            "CONDITIONAL_EXPRESSION" => Self::Conditional,
            "SWITCH_EXPRESSION" => Self::SwitchExpression,
            "PARENTHESIZED" => Self::Parenthesized,
            "TYPE_CAST" => Self::Cast,
            "INSTANCE_OF" => Self::InstanceOf,
            "METHOD_INVOCATION" => Self::Call,
            "NEW_CLASS" => Self::New,
            "NEW_ARRAY" => Self::NewArray,
            "LAMBDA_EXPRESSION" => Self::Lambda,
            "MEMBER_REFERENCE" => Self::MethodReference,
            "IDENTIFIER" => Self::Identifier,
            "MEMBER_SELECT" => Self::Select,
            "ARRAY_ACCESS" => Self::Index,
            "INT_LITERAL" | "LONG_LITERAL" | "FLOAT_LITERAL" | "DOUBLE_LITERAL" => Self::Number,
            "BOOLEAN_LITERAL" => Self::Boolean,
            "STRING_LITERAL" | "CHAR_LITERAL" => Self::Text,
            "NULL_LITERAL" => Self::Null,
            other if other.contains("PATTERN") => Self::Pattern,
            _ => Self::Other,
        }
    }
}

impl Kind {
    pub fn is_loop(self) -> bool {
        matches!(self, Self::While | Self::DoWhile | Self::For | Self::ForEach)
    }

    pub fn is_jump(self) -> bool {
        matches!(self, Self::Return | Self::Throw | Self::Break | Self::Continue | Self::Yield)
    }

    /// Whether it stores into its first child.
    pub fn assigns(self) -> bool {
        matches!(self, Self::Assignment | Self::Compound(_) | Self::Step)
    }
}

/// The names are those of the getters in javac's interfaces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Role {
    Condition,
    Guard,
    ThenStatement,
    ElseStatement,
    Statement,
    Statements,
    Initializer,
    Update,
    Body,
    Block,
    FinallyBlock,
    Parameter,
    Parameters,
    Arguments,
    Elements,
    TrueExpression,
    FalseExpression,
    DefaultValue,
    #[default]
    #[serde(other)]
    Other,
}

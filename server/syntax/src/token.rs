//! Tokens, and which words are reserved.

use source::Span;

use crate::Name;
use crate::ast::Ident;

/// Stands with a parenthesised count where `#pragma unroll` stood.
pub const UNROLL: &str = "__cudalint_unroll";

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub name: Name,
    pub span: Span,
    pub kind: Kind,
    pub spacing: Spacing,
    /// Met within its own expansion, so never to be expanded.
    pub is_painted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An identifier or a keyword.
    Word,
    Number,
    Char,
    String,
    /// Also any stray character.
    Punct,
    /// What follows `cudalint:` in a comment. Like the next two, it never leaves the preprocessor.
    Comment,
    /// Ends the expansion of the macro that it names.
    MacroEnd,
    /// Ends a run of tokens that is expanded on its own.
    Barrier,
}

/// What lies between a token and the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spacing {
    Joined,
    Space,
    IndentedLine,
    FirstColumn,
}

impl Token {
    pub fn new(kind: Kind, text: &str, span: Span) -> Token {
        Token { name: Name::new(text), span, kind, spacing: Spacing::Space, is_painted: false }
    }

    pub fn text(&self) -> &'static str {
        self.name.as_str()
    }

    pub fn starts_line(&self) -> bool {
        self.spacing >= Spacing::IndentedLine
    }

    pub fn is_identifier(&self) -> bool {
        self.kind == Kind::Word && self.name.word() == Word::Identifier
    }

    pub fn ident(&self) -> Ident {
        Ident { name: self.name, span: self.span }
    }
}

/// The tokens as text, with a space wherever they were apart.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if !text.is_empty() && token.spacing != Spacing::Joined {
            text.push(' ');
        }
        text.push_str(token.text());
    }
    text
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// Or no word at all.
    Identifier,
    /// Part of a built-in type's name.
    Type,
    /// `const` and its like.
    Qualifier,
    /// `static`, `__device__` and their like.
    Specifier,
    /// A specifier with arguments in parentheses.
    Attribute,
    /// Begins a type in some other way.
    TypeIntroducer,
    /// Begins a statement, and stands in no expression.
    Statement,
    Other,
}

impl Word {
    pub fn of(text: &str) -> Word {
        match text {
            "void" | "bool" | "char" | "short" | "int" | "long" | "signed" | "unsigned" | "float"
            | "double" | "wchar_t" | "char8_t" | "char16_t" | "char32_t" | "__int128" | "auto" => Word::Type,
            "const" | "volatile" | "__volatile__" | "__restrict__" | "__restrict" => Word::Qualifier,
            "static" | "extern" | "inline" | "__inline__" | "__inline" | "constexpr" | "consteval"
            | "constinit" | "virtual" | "explicit" | "friend" | "mutable" | "register" | "thread_local"
            | "typedef" | "__extension__" | "__global__" | "__device__" | "__host__" | "__shared__"
            | "__constant__" | "__managed__" | "__grid_constant__" | "__forceinline__" | "__forceinline"
            | "__noinline__" | "__inline_hint__" => Word::Specifier,
            "alignas" | "__align__" | "__builtin_align__" | "__attribute__" | "__attribute"
            | "__declspec" | "__launch_bounds__" | "__maxnreg__" | "__cluster_dims__" => Word::Attribute,
            "struct" | "class" | "union" | "enum" | "typename" | "decltype" | "__typeof__" | "__typeof"
            | "typeof" => Word::TypeIntroducer,
            "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "break" | "continue" | "return"
            | "goto" | "try" | "catch" | UNROLL => Word::Statement,
            "template" | "namespace" | "using" | "operator" | "static_assert" | "sizeof" | "alignof"
            | "__alignof__" | "__alignof" | "new" | "delete" | "this" | "true" | "false" | "nullptr"
            | "throw" | "noexcept" | "typeid" | "static_cast" | "reinterpret_cast" | "const_cast"
            | "dynamic_cast" | "public" | "private" | "protected" | "default" | "asm" | "__asm__"
            | "__asm" | "requires" | "and" | "or" | "not" | "xor" | "bitand" | "bitor" | "compl"
            | "not_eq" => Word::Other,
            _ => Word::Identifier,
        }
    }

    /// It can begin a declaration, and is not a name.
    pub fn begins_declaration(self) -> bool {
        !matches!(self, Word::Identifier | Word::Statement | Word::Other)
    }
}

/// The parser's tokens as text that gives the same tokens again.
pub fn spell_apart(tokens: &[Token]) -> String {
    let is_joined = |token: &Token| matches!(token.text(), "<" | ">") && token.spacing == Spacing::Joined;
    tokens.iter().flat_map(|token| [if is_joined(token) { "" } else { " " }, token.text()]).collect()
}

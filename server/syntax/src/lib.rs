//! The preprocessor, the parser and an owned AST.

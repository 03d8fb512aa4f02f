//! Tokens to syntax trees.

/// A function's body, not yet parsed.
#[derive(Debug)]
pub struct Body {
    pub span: source::Span,
}

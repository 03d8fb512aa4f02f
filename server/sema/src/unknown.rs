//! Why a type, a constant or an expression is not understood.

use source::Span;
use syntax::ast::{Path, SyntaxError};

use crate::context::{ReasonId, Sema};

pub type Known<T> = Result<T, ReasonId>;

pub struct Reason {
    pub kind: ReasonKind,
    pub category: &'static str,
    /// Completes "unknown, because ...".
    pub text: String,
    /// Where it was first met.
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReasonKind {
    /// The code may well be valid.
    Unsupported,
    /// It is not valid C++.
    Invalid,
    /// It depends on a template parameter that has no value.
    Generic,
}

impl Sema<'_> {
    pub fn unsupported(&mut self, category: &'static str, span: Span, text: String) -> ReasonId {
        self.reason(Reason { kind: ReasonKind::Unsupported, category, text, span })
    }

    pub fn invalid(&mut self, category: &'static str, span: Span, text: String) -> ReasonId {
        self.errors += 1;
        self.reason(Reason { kind: ReasonKind::Invalid, category, text, span })
    }

    pub fn generic(&mut self, name: &str, span: Span) -> ReasonId {
        let text = format!("nothing in this file gives the template parameter `{name}` a value");
        self.reason(Reason { kind: ReasonKind::Generic, category: "template with no instance", text, span })
    }

    /// For what a template's pattern leaves open until its arguments are known.
    pub fn dependent(&mut self) -> ReasonId {
        self.generic("...", Span::default())
    }

    pub fn undeclared(&mut self, category: &'static str, path: &Path) -> ReasonId {
        let qualifiers = path.qualifiers.iter().flat_map(|segment| [segment.name.as_str(), "::"]);
        let name: String = qualifiers.chain([path.last.name.as_str()]).collect();
        self.unsupported(category, path.span, format!("`{name}` is not declared"))
    }

    pub fn unreadable(&mut self, error: &SyntaxError) -> ReasonId {
        let category = if error.is_limit { "limit" } else { "syntax error" };
        let text = format!("the code could not be read: {}", error.message);
        // Two errors in the same words are still two places.
        self.add(Reason { kind: ReasonKind::Unsupported, category, text, span: error.span })
    }

    /// Counts an error again, when a cached result that has it is used.
    pub fn repeat(&mut self, why: ReasonId) {
        self.errors += u32::from(self[why].kind == ReasonKind::Invalid);
    }

    fn reason(&mut self, reason: Reason) -> ReasonId {
        if let Some(&id) = self.reason_ids.get(&reason.text) {
            return id;
        }
        let text = reason.text.clone();
        let id = self.add(reason);
        self.reason_ids.insert(text, id);
        id
    }
}

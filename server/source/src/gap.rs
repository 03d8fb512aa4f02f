//! What was not looked at.
//!
//! "No findings" is worth something only if nothing was skipped. So each stage that gives up, takes
//! a sample or switches a check off returns a [`Gap`]: a place, and a [`Skipped`] that says what and
//! why. Summaries, lenses and gates read gaps and nothing else. A gap is plain data: `lint::gaps`
//! gives it its words and its remedy.

use crate::Span;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gap {
    /// The code that caused it.
    pub span: Span,
    pub reason: Skipped,
    pub owner: Owner,
}

/// Whom a gap counts against.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    /// Each kernel that runs the function around the gap's place.
    Callers,
    /// The kernel whose definition has this name at this place. If it was not analysed at all, the
    /// gap makes it count all the same.
    Kernel { name: String, span: Span },
    /// The file that the gap's place is in.
    File,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Skipped {
    // The front end.
    /// Code that `sema` could not lower. `text` completes "unknown, because ...".
    NotUnderstood { category: &'static str, text: String },
    /// This many instances of a kernel template, beside those that were analysed.
    Instances { count: usize },

    // The optimiser and the analysis.
    /// A shared variable of this type has no known size.
    SharedSize { type_name: String },
    /// Loops stayed loops, and calls stayed calls, for lack of budget.
    TooLarge,
}

impl Gap {
    pub fn in_code(span: Span, reason: Skipped) -> Gap {
        Gap { span, reason, owner: Owner::Callers }
    }

    pub fn in_kernel(name: &str, name_span: Span, span: Span, reason: Skipped) -> Gap {
        Gap { span, reason, owner: Owner::Kernel { name: name.to_owned(), span: name_span } }
    }

    pub fn in_file(span: Span, reason: Skipped) -> Gap {
        Gap { span, reason, owner: Owner::File }
    }

    /// The same gap after an edit, where `now` says where each place has gone.
    pub fn moved(&self, now: impl Fn(Span) -> Span) -> Gap {
        let mut gap = Gap { span: now(self.span), ..self.clone() };
        if let Owner::Kernel { span, .. } = &mut gap.owner {
            *span = now(*span);
        }
        gap
    }

    /// How many instances of a template it stands for. Those are counted apart: the instances that
    /// were analysed may still be understood fully.
    pub fn instances_left_out(&self) -> Option<usize> {
        match self.reason {
            Skipped::Instances { count } => Some(count),
            _ => None,
        }
    }
}

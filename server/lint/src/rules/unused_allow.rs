use source::Span;

use crate::rule::rule;
use crate::{Check, Diagnostic};

rule! {
    /// An `allow` comment that silences nothing.
    ///
    /// ## Why
    /// A comment that has outlived its finding misleads readers, and hides the next real one. It is
    /// not reported where the rule is off, nor in code that was understood only in part.
    ///
    /// ## Example
    /// ```cuda
    /// __global__ void scale(float *data) {
    ///     data[threadIdx.x] *= 2.0f; // cudalint: allow(bank-conflict)
    /// }
    /// ```
    ///
    /// ## Instead
    /// ```cuda
    /// __global__ void scale(float *data) {
    ///     data[threadIdx.x] *= 2.0f;
    /// }
    /// ```
    "unused-allow", Warning, Check::Elsewhere
}

pub fn silences_nothing(comment: Span, name: &str) -> Diagnostic {
    Diagnostic::new(&RULE, comment, format!("`allow({name})` silences nothing"))
        .help(format!("remove `{name}` from the comment"))
}

/// `problem` says which name is wrong, and what was probably meant.
pub fn names_no_rule(comment: Span, problem: String) -> Diagnostic {
    Diagnostic::new(&RULE, comment, problem).help("`cudalint rule` lists the rules")
}

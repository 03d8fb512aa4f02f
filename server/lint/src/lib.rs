//! Turns facts into diagnostics and fixes, and into the sentences of `explain` and hover.

mod context;
mod diagnostic;
mod rule;
pub mod rules;
pub mod words;

pub use context::{Budgets, Context, FileContext, Thresholds};
pub use diagnostic::{Diagnostic, Level, Related};
pub use rule::{Check, Rule};

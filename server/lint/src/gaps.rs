//! The words for what was not looked at, and for what the user can do about it.

use source::{Gap, Skipped};

use crate::words;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GapWords {
    /// The sort of thing, for statistics and scripts. A released one never changes.
    pub category: &'static str,
    /// Completes "it was understood in part, because ...".
    pub message: String,
    /// What to do, in the imperative.
    pub remedy: String,
}

pub fn describe_gap(gap: &Gap) -> GapWords {
    let say = |category, message: &str, remedy: &str| GapWords {
        category,
        message: message.to_owned(),
        remedy: remedy.to_owned(),
    };
    match &gap.reason {
        Skipped::NotUnderstood { category, text } => {
            say(category, text, "if a header or a macro is missing, give it with `-I` or `-D`")
        }
        Skipped::Instances { count } => say(
            "instances left out",
            &format!("the work limit left out {}", words::count(*count as u64, "template instance")),
            "raise the limit with `--all-instances`, or name one with `// cudalint: instantiate(...)`",
        ),

        Skipped::SharedSize { type_name } => say(
            "shared variable of unknown size",
            &format!("the size of `{type_name}` is not known"),
            "give the header or the macro that its size needs with `-I` or `-D`",
        ),
        Skipped::TooLarge => say(
            "work limit",
            "it is too large to inline and unroll within the work limit",
            "check an instance with smaller loop bounds",
        ),
    }
}

//! Edits that may cure a finding. They are only proposals: `ide` tries each before it is offered.

mod barrier;
mod code;
mod layout;
mod storage;

use ir::VariableId;
use source::Span;

use crate::{Context, Diagnostic};

/// Its span is in today's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Proposal {
    /// An imperative: "Pad each row of `tile` by 1 element".
    pub title: String,
    /// In one file, in order, and not overlapping.
    pub edits: Vec<Edit>,
    /// Whether the analysis shows that what the program computes cannot change.
    pub is_safe: bool,
    pub method: Method,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Pad(VariableId),
    Swizzle(VariableId),
    LeaveLocalMemory,
    Barrier,
}

/// The least intrusive first. `found` is a finding of this instance, with spans in today's text.
pub fn propose(cx: &Context, found: &Diagnostic) -> Vec<Proposal> {
    let mut proposals = match found.rule {
        "bank-conflict" => layout::propose(cx, found.span),
        "local-memory" => Vec::from_iter(storage::propose(cx, found.span)),
        "shared-race" | "warp-sync" => barrier::propose(cx, found.span),
        _ => Vec::new(),
    };
    proposals.iter_mut().for_each(|proposal| proposal.edits.sort_by_key(|edit| edit.span));
    proposals.retain(|proposal| {
        let in_order =
            |pair: &[Edit]| pair[0].span.file == pair[1].span.file && pair[0].span.end <= pair[1].span.start;
        !proposal.edits.is_empty() && proposal.edits.windows(2).all(in_order)
    });
    proposals
}

//! Edits that may cure a finding, and the judgement of whether each is safe.
//!
//! [`propose`] looks at one instance, and its edits are only proposals. [`Judge`] holds each against all the code
//! that it would reach, and `ide` tries it before it is offered.

mod align;
mod barrier;
mod code;
mod digits;
mod gain;
mod layout;
mod pitch;
mod product;
mod promises;
mod safety;
mod shared;
mod storage;
mod texts;
mod threads;
mod waits;
mod widen;

use ir::VariableId;
use source::Span;

pub use gain::Gain;
pub use safety::{Evidence, Judge, User, Verdict};
pub use texts::Texts;

use crate::{Context, Diagnostic};

/// Its span is in today's text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// Where some text is after edits that are in order. What is inserted at its start goes before it.
pub fn moved(span: Span, edits: &[Edit]) -> Span {
    let growth = |end: u32| {
        let before = edits.iter().filter(|edit| edit.span.file == span.file && edit.span.end <= end);
        before.fold(end, |at, edit| at + edit.text.len() as u32 - (edit.span.end - edit.span.start))
    };
    Span::new(span.file, growth(span.start), growth(span.end))
}

#[derive(Clone, Debug)]
pub struct Proposal {
    /// An imperative: "Pad each row of `tile` by 1 element".
    pub title: String,
    /// In one file, in order, and not overlapping.
    pub edits: Vec<Edit>,
    pub method: Method,
    /// That of a function which the edits add.
    pub new_name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Method {
    /// Makes each row longer by so many elements.
    Pad {
        array: Declared,
        elements: u64,
    },
    /// Exchanges runs of `run` elements, within each stretch of `stretch` elements of a row.
    Swizzle {
        array: Declared,
        run: u64,
        stretch: u64,
    },
    /// Makes each row longer where the code works out its own offsets, as in `tile[y * 32 + x]`.
    Pitch(Repitch),
    /// Tells the compiler how a kernel's buffers are aligned, so that it merges neighbouring accesses.
    Align {
        /// The name in its definition, in today's text.
        kernel: Span,
        /// There are none for an array of the program's own, whose declaration changes.
        promises: Vec<Promise>,
        /// The parameters that become `__restrict__`.
        restricted: Vec<usize>,
    },
    /// Takes a flat index apart in another order. The doubt completes "it needs review, because ...".
    ReorderDigits {
        doubt: String,
    },
    /// Deals a block's work to its threads in another order.
    SwapAxes {
        kernel: Span,
        needs_square: bool,
    },
    MoveToShared(Move),
    MakeStatic(Declared),
    GridConstant(Declared),
    Unroll,
    Barrier,
    /// Works an offset out in 64 bits. The doubt completes "it needs review, because ...".
    Widen {
        doubt: Option<&'static str>,
    },
}

/// A variable of the instance that a proposal comes from. Other instances know it by where it is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declared {
    pub id: VariableId,
    /// In today's text.
    pub name: Span,
}

impl Declared {
    fn new(cx: &Context, id: VariableId) -> Declared {
        Declared { id, name: (cx.moved)(cx.program().variables[id].span) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repitch {
    pub array: Declared,
    /// The elements of a row in the instance that the proposal comes from, and those that are added.
    pub pitch: u64,
    pub pad: u64,
    /// The indexes that get a division, since no constant in them counts their rows.
    pub divided: Vec<Span>,
    /// The macros whose definitions change.
    pub macros: Vec<syntax::Name>,
    pub changes_constants: bool,
}

/// Gives each thread of a block a part of a shared array, in place of its own array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub array: Declared,
    pub block: [u32; 3],
    /// With a row for each thread, the bytes that are left free after it. None for a column for each thread.
    pub gap: Option<u64>,
}

/// That a kernel's argument, an address or a number, is a multiple of something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Promise {
    pub parameter: usize,
    pub is_address: bool,
    pub multiple: u64,
}

impl Method {
    /// The variable whose declaration or uses it changes.
    pub fn variable(&self) -> Option<Declared> {
        match *self {
            Method::Pad { array, .. } | Method::Swizzle { array, .. } => Some(array),
            Method::Pitch(Repitch { array, .. }) | Method::MoveToShared(Move { array, .. }) => Some(array),
            Method::MakeStatic(variable) | Method::GridConstant(variable) => Some(variable),
            Method::Align { .. } | Method::SwapAxes { .. } | Method::ReorderDigits { .. } => None,
            Method::Unroll | Method::Barrier | Method::Widen { .. } => None,
        }
    }

    pub fn is_for_speed(&self) -> bool {
        !matches!(self, Method::Barrier | Method::Widen { .. })
    }

    /// The name of the variable or the kernel that it changes, if that may bear on other files and instances.
    pub fn subject(&self) -> Option<Span> {
        match *self {
            Method::Align { kernel, .. } | Method::SwapAxes { kernel, .. } => Some(kernel),
            _ => Some(self.variable()?.name),
        }
    }
}

/// Whether a rule's findings ever have proposals.
pub fn is_fixable(rule: &str) -> bool {
    matches!(rule, "bank-conflict" | "uncoalesced-access" | "local-memory")
        || matches!(rule, "shared-race" | "warp-sync" | "async-race" | "index-overflow")
}

/// Where the array of a bank conflict is declared. In one instance, all its conflicts have the same proposals.
pub fn array_of(cx: &Context, found: &Diagnostic) -> Option<Span> {
    let arrays = Vec::from_iter(layout::arrays_at(cx, found.span).map(|(id, _)| id));
    let is_one = found.rule == "bank-conflict" && arrays.iter().all(|&id| id == arrays[0]);
    Some(Declared::new(cx, *arrays.first().filter(|_| is_one)?).name)
}

/// The least intrusive first. `found` is a finding of this instance, with spans in today's text.
pub fn propose(cx: &Context, texts: &Texts, found: &Diagnostic) -> Vec<Proposal> {
    let cx = &Context { home: found.span.file, ..*cx };
    let at = found.span;
    let mut proposals = match found.rule {
        "bank-conflict" => {
            let (pads, swizzles) = layout::propose(cx, texts, at);
            let (pitches, divisions) = pitch::propose(cx, texts, at);
            [pads, pitches, swizzles, divisions, threads::propose(cx, texts, at)].concat()
        }
        "uncoalesced-access" => {
            let digits = Vec::from_iter(digits::propose(cx, texts, at));
            [threads::propose(cx, texts, at), digits, align::propose(cx, texts, at)].concat()
        }
        "local-memory" => {
            storage::propose(cx, texts, at).into_iter().chain(shared::propose(cx, texts, at)).collect()
        }
        "shared-race" | "warp-sync" => {
            [barrier::propose(cx, texts, at), waits::propose(cx, texts, found)].concat()
        }
        "async-race" => waits::propose(cx, texts, found),
        "index-overflow" => Vec::from_iter(widen::propose(cx, texts, at)),
        _ => Vec::new(),
    };
    proposals.iter_mut().for_each(|proposal| proposal.edits.sort_by_key(|edit| edit.span));
    proposals.retain(|proposal| {
        let in_order =
            |pair: &[Edit]| pair[0].span.file == pair[1].span.file && pair[0].span.end <= pair[1].span.start;
        let may_pay = !proposal.method.is_for_speed() || Gain::is_possible(found, &proposal.method);
        may_pay && !proposal.edits.is_empty() && proposal.edits.windows(2).all(in_order)
    });
    proposals
}

//! Follows the pitch of an array's rows through the arithmetic that makes its addresses.
//!
//! In `tile[y * 32 + x]` nothing but the 32 says where a row ends. To make rows longer, a fix has to change each
//! constant that counts rows, and no other. So an integer that has such a constant in it is kept [`Split`], as
//! `rows * pitch + columns`, through sums, products, variables and calls. If at each access the columns stay within
//! one row, a longer pitch moves every element the same way. A constant that goes anywhere else has strayed.

use ir::{Binary, Function, FunctionId, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::frame::Frame;
use super::state::Known;
use super::{Pointer, Range};

/// An instruction of the raw IR.
pub type Place = (FunctionId, Value);

#[derive(Clone, Copy)]
pub struct Pitch<'a> {
    /// Of one row, as the code stands.
    pub elements: u64,
    /// None takes each constant from the pitch up to count rows, to find those that an edit should change.
    pub edit: Option<&'a Repitched>,
}

/// What an edit has changed in the raw IR.
#[derive(Clone, Debug, Default)]
pub struct Repitched {
    /// The rows that each changed constant counts, and that each changed stride steps over.
    pub rows: FxHashMap<Place, i128>,
    /// The subscripts that work out their own row, by a division.
    pub divided: FxHashSet<Place>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    pub whole: Range,
    rows: Range,
    columns: Range,
    pub constants: Constants,
}

/// Those that count rows, in order.
pub type Constants = SmallVec<[Place; 2]>;

pub fn union(a: &Constants, b: &Constants) -> Constants {
    let mut all: Constants = a.iter().chain(b).copied().collect();
    all.sort_unstable();
    all.dedup();
    all
}

impl Split {
    pub fn plain(whole: Range) -> Split {
        Split { whole, rows: Range::exactly(0), columns: whole, constants: Constants::new() }
    }

    /// The same where nothing may be concluded from its value.
    pub fn unbounded(self, all: Range) -> Split {
        Split { whole: all, columns: all, ..self }
    }

    pub fn join(&self, new: &Split, merge: impl Fn(Range, Range) -> Range) -> Split {
        Split {
            whole: merge(self.whole, new.whole),
            rows: merge(self.rows, new.rows),
            columns: merge(self.columns, new.columns),
            constants: union(&self.constants, &new.constants),
        }
    }

    fn times(self, factor: Range) -> Split {
        Split { rows: self.rows.times(factor), columns: self.columns.times(factor), ..self }
    }

    fn plus(self, other: Split) -> Split {
        let constants = union(&self.constants, &other.constants);
        Split {
            rows: self.rows.plus(other.rows),
            columns: self.columns.plus(other.columns),
            constants,
            ..self
        }
    }
}

impl Frame<'_> {
    fn is_split(&self, value: Value) -> bool {
        matches!(self.known(value), Known::Split(_))
    }

    fn split(&self, value: Value) -> Split {
        match self.known(value) {
            Known::Split(split) => (**split).clone(),
            _ => Split::plain(self.range(value)),
        }
    }
}

impl Pitch<'_> {
    /// The result of an instruction that keeps rows and columns apart. None for any other, and for one that
    /// counts no rows.
    pub(super) fn result(&self, frame: &Frame, value: Value, whole: Range) -> Option<Split> {
        let function: &Function = frame.function;
        let (pitch, place) = (i128::from(self.elements), (frame.id, value));
        let has_address = |operand: Value| matches!(frame.known(operand), Known::Address(_));
        let split = match function[value].op {
            Op::Const(_) => {
                let is_candidate = whole.min >= pitch && !function[value].span.is_builtin();
                let rows = match self.edit {
                    Some(edit) => *edit.rows.get(&place)?,
                    None => is_candidate.then_some(whole.min / pitch)?,
                };
                let columns = Range::exactly(whole.min - rows * pitch);
                Split { whole, rows: Range::exactly(rows), columns, constants: [place].into_iter().collect() }
            }
            _ if function[value].ty.size() < 4 => return None,
            Op::Convert(from) if frame.is_split(from) => frame.split(from),
            Op::Binary(_, a, b) if has_address(a) || has_address(b) => return None,
            Op::Binary(op, a, b) => match (op, frame.is_split(a), frame.is_split(b)) {
                (_, false, false) => return None,
                (Binary::Add, ..) => frame.split(a).plus(frame.split(b)),
                (Binary::Subtract, ..) => frame.split(a).plus(frame.split(b).times(Range::exactly(-1))),
                (Binary::Multiply, true, false) => frame.split(a).times(frame.range(b)),
                (Binary::Multiply, false, true) => frame.split(b).times(frame.range(a)),
                // Of two factors that both could be the pitch, the search takes the later that is whole rows.
                (Binary::Multiply, true, true) if self.edit.is_none() => {
                    let [rows, factor] =
                        if frame.split(b).columns == Range::exactly(0) { [b, a] } else { [a, b] };
                    frame.split(rows).times(frame.range(factor))
                }
                (Binary::Divide, true, false) if frame.range(b) == Range::exactly(1) => frame.split(a),
                _ => return None,
            },
            _ => return None,
        };
        Some(Split { whole, ..split })
    }

    /// The address that an `Element` makes of one into the array. Its offset is that within its row. None if it
    /// would move by part of an element.
    pub(super) fn element(&self, frame: &Frame, value: Value, base: &Pointer, bytes: u64) -> Option<Pointer> {
        let Op::Element { index, stride, .. } = frame.function[value].op else { return None };
        let (place, stride) = ((frame.id, value), i128::from(stride));
        let (split, row_bytes) = (frame.split(index), i128::from(self.elements) * i128::from(bytes));
        let is_plain = split.constants.is_empty();
        let rows_in_stride = match self.edit {
            Some(edit) => edit.rows.get(&place).copied(),
            None => (stride > 0 && stride % row_bytes == 0).then(|| stride / row_bytes),
        };
        let (rows, columns, constants) = match rows_in_stride {
            Some(rows) => {
                let is_whole = stride == rows * row_bytes && (is_plain || self.edit.is_none());
                is_whole
                    .then(|| (split.whole.times(Range::exactly(rows)), Range::exactly(0), Constants::new()))?
            }
            None if self.edit.is_some_and(|edit| edit.divided.contains(&place)) => {
                let pitch = self.elements.into();
                is_plain.then(|| (split.whole.over(pitch), split.whole.modulo(pitch), Constants::new()))?
            }
            None => {
                let rows = split.rows.times(Range::exactly(stride));
                rows.is_multiple_of(bytes)
                    .then(|| (rows.over(bytes.into()), split.columns, split.constants))?
            }
        };
        Some(Pointer {
            offset: base.offset.plus(columns.times(Range::exactly(stride))),
            row_zeros: base.row_zeros.min(rows.low_zeros()),
            constants: union(&base.constants, &constants),
            ..base.clone()
        })
    }
}

//! What is known at one point of a function, and how the knowledge of several paths is joined.

use ir::{Function, Op, Program, Register, Scalar, Space, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::pitch::{self, Split};
use super::{Pointer, Range};

#[derive(Clone, Debug, PartialEq)]
pub enum Known {
    /// Any value but an address into the variable.
    Nothing,
    Integer(Range),
    /// An integer that counts rows of the variable.
    Split(Box<Split>),
    /// It may also point elsewhere.
    Address(Pointer),
}

/// Something that holds a value which is followed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot {
    Variable(VariableId),
    Register(Register),
    Thread(u8),
}

#[derive(Clone)]
pub struct Content {
    pub known: Known,
    /// The step at which it was written, or at which paths that wrote it met. A test of what was loaded says
    /// something of the slot only while this stays the same.
    pub since: u64,
}

/// Nothing is known of a slot that is not listed.
pub type State = FxHashMap<Slot, Content>;

impl Known {
    pub fn range(&self, ty: Scalar) -> Range {
        match self {
            Known::Integer(range) => *range,
            Known::Split(split) => split.whole,
            _ => Range::of_type(ty),
        }
    }

    /// Whether it must not be lost sight of.
    pub fn is_followed(&self) -> bool {
        matches!(self, Known::Address(_) | Known::Split(_))
    }

    /// `merge` makes one range of the old and the new.
    pub fn join(&self, new: &Known, merge: impl Fn(Range, Range) -> Range) -> Known {
        match (self, new) {
            (Known::Integer(a), Known::Integer(b)) => Known::Integer(merge(*a, *b)),
            (Known::Address(a), Known::Address(b)) => {
                let is_alike = a.subscripts.len() == b.subscripts.len();
                let pairs = a.subscripts.iter().zip(&b.subscripts).filter(|_| is_alike);
                let subscripts = pairs.map(|(a, b)| merge(*a, *b)).collect();
                let offset = if is_alike { merge(a.offset, b.offset) } else { Range::of_type(Scalar::I64) };
                let constants = pitch::union(&a.constants, &b.constants);
                let may_be_other = a.may_be_other || b.may_be_other;
                let row_zeros = a.row_zeros.min(b.row_zeros);
                Known::Address(Pointer {
                    subscripts,
                    offset,
                    row_zeros,
                    mention: a.mention,
                    constants,
                    may_be_other,
                })
            }
            (Known::Address(address), _) | (_, Known::Address(address)) => {
                Known::Address(Pointer { may_be_other: true, ..address.clone() })
            }
            (Known::Split(_), _) | (_, Known::Split(_)) => {
                let [old, new] = [self, new].map(|known| match known {
                    Known::Split(split) => (**split).clone(),
                    other => Split::plain(other.range(Scalar::I64)),
                });
                Known::Split(Box::new(old.join(&new, merge)))
            }
            _ => Known::Nothing,
        }
    }
}

/// Makes `state` hold for the paths of `other` too. Gives whether it had to change.
pub fn join(state: &mut State, other: &State, now: u64, merge: impl Fn(Slot, Range, Range) -> Range) -> bool {
    let mut has_changed = false;
    for (&slot, content) in state.iter_mut() {
        let new = other.get(&slot);
        // A slot that one path has not written yet is not read on that path.
        let unwritten = if content.known.is_followed() { &content.known } else { &Known::Nothing };
        let known = new.map_or(unwritten, |new| &new.known);
        let known = content.known.join(known, |old, new| merge(slot, old, new));
        has_changed |= known != content.known;
        let is_same = new.is_some_and(|new| new.since == content.since);
        *content = Content { known, since: if is_same { content.since } else { now } };
    }
    for (&slot, content) in other.iter().filter(|(_, content)| content.known.is_followed()) {
        state.entry(slot).or_insert_with(|| {
            has_changed = true;
            Content { known: content.known.clone(), since: now }
        });
    }
    has_changed
}

/// Adds one more path to those that arrive at a place.
pub fn arrive(arrived: &mut Option<State>, path: Option<State>, now: u64) {
    match (arrived.as_mut(), path) {
        (Some(state), Some(path)) => _ = join(state, &path, now, |_, old, new| old.join(new)),
        (None, path) => *arrived = path,
        (Some(_), None) => {}
    }
}

/// The scalar variables of a function that are only ever read and written whole, and by name.
pub fn plain_variables(program: &Program, function: &Function) -> FxHashSet<VariableId> {
    let is_scalar = |&id: &VariableId| {
        program.variables[id].space == Space::Local && program.type_of(id).scalar().is_some()
    };
    let mut plain: FxHashSet<VariableId> = function.variables.iter().copied().filter(is_scalar).collect();
    for inst in function.insts.values() {
        let mut unless_used_as = |operand: Value, ty: Option<Scalar>| {
            if let Op::Address(id) = function[operand].op
                && program.type_of(id).scalar() != ty
            {
                plain.remove(&id);
            }
        };
        match &inst.op {
            Op::Load { address, count: 1, .. } => unless_used_as(*address, Some(inst.ty)),
            Op::Store { address, values, .. } if values.len() == 1 => {
                unless_used_as(*address, Some(function[values[0]].ty));
                unless_used_as(values[0], None);
            }
            op => op.for_each_operand(|operand| unless_used_as(operand, None)),
        }
    }
    plain
}

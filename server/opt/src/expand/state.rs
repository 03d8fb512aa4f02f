//! What is known at one point: the contents of variables, and the conditions that lead there.

use std::rc::Rc;

use ir::{Binary, Compare, Op, Scalar, Unary, Value};
use smallvec::SmallVec;

use super::code::Code;
use super::slots::Slots;

#[derive(Clone, Default)]
pub(super) struct State {
    /// The variables and registers of each call in progress, outermost first.
    pub slots: Slots,
    pub path: Path,
}

#[derive(Clone, Default, PartialEq)]
pub(super) enum Slot {
    /// Not yet written.
    #[default]
    Empty,
    /// A register, or a variable that is only ever loaded and stored by name.
    Plain(Value),
    /// Any other local variable. Stores to it are written out too, so memory is always up to date
    /// and knowledge of it can be dropped at any time.
    Object(Rc<Object>),
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Object {
    /// By rising offset; they do not overlap.
    pub cells: SmallVec<[Cell; 4]>,
    pub rest: Rest,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Cell {
    pub offset: u32,
    pub ty: Scalar,
    pub value: Value,
}

/// What the bytes outside the cells hold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Rest {
    #[default]
    Undefined,
    Zero,
    /// The same as the read-only memory at this constant address.
    CopyOf(Value),
    Unknown,
}

impl Cell {
    pub fn end(self) -> u32 {
        self.offset + self.ty.size()
    }
}

impl Slot {
    pub fn of(rest: Rest) -> Slot {
        Slot::Object(Rc::new(Object { cells: SmallVec::new(), rest }))
    }

    pub fn cells(&self) -> &[Cell] {
        if let Slot::Object(object) = self { &object.cells } else { &[] }
    }

    pub fn rest(&self) -> Rest {
        if let Slot::Object(object) = self { object.rest } else { Rest::Undefined }
    }

    /// The positions of the cells that overlap a range of bytes.
    pub fn overlap(&self, offset: u32, size: u32) -> std::ops::Range<usize> {
        let cells = self.cells();
        let first = cells.partition_point(|cell| cell.end() <= offset);
        first..first + cells[first..].iter().take_while(|cell| cell.offset < offset + size).count()
    }

    pub fn cells_in(&self, offset: u32, size: u32) -> &[Cell] {
        &self.cells()[self.overlap(offset, size)]
    }

    pub fn replace(&mut self, positions: std::ops::Range<usize>, cells: &[Cell]) {
        if !matches!(self, Slot::Object(_)) {
            *self = Slot::of(Rest::Undefined);
        }
        let Slot::Object(object) = self else { return };
        let old = &mut Rc::make_mut(object).cells;
        if positions.len() == cells.len() {
            old[positions].copy_from_slice(cells);
        } else {
            old.drain(positions.clone());
            old.insert_from_slice(positions.start, cells);
        }
    }
}

/// Cuts a range of bytes into unsigned integers, each aligned to its size.
pub(super) fn pieces(mut start: u32, end: u32) -> impl Iterator<Item = (u32, Scalar)> {
    std::iter::from_fn(move || {
        let size =
            [8, 4, 2, 1].into_iter().find(|&size| start.is_multiple_of(size) && start + size <= end)?;
        start += size;
        Some((start - size, Scalar::unsigned(size)?))
    })
}

/// A list of conditions, named by its last one in [`Paths`]. The default is empty.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Path(u32);

#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub condition: Value,
    pub holds: bool,
    before: Path,
}

/// A tree of conditions, in which each comes after those that lead to it.
#[derive(Default)]
pub(super) struct Paths(Vec<Fact>);

/// How many of the latest conditions a look-up reads.
const RECENT: usize = 12;

impl Paths {
    fn last(&self, path: Path) -> Option<Fact> {
        self.0.get((path.0 as usize).checked_sub(1)?).copied()
    }

    /// The facts of `path` that came after `start`, latest first.
    pub fn since(&self, start: Path, mut path: Path) -> impl Iterator<Item = Fact> {
        std::iter::from_fn(move || {
            let fact = self.last(path).filter(|_| path > start)?;
            path = fact.before;
            Some(fact)
        })
    }

    /// Adds a condition, and then the parts of it that follow from it.
    pub fn assume(&mut self, code: &Code, mut path: Path, condition: Value, holds: bool) -> Path {
        let mut pending: SmallVec<[_; 4]> = smallvec::smallvec![(condition, holds)];
        for _ in 0..RECENT {
            let Some((condition, holds)) = pending.pop() else { break };
            self.0.push(Fact { condition, holds, before: path });
            path = Path(self.0.len() as u32);
            match code[condition].op {
                _ if code[condition].ty != Scalar::Bool => {}
                Op::Unary(Unary::Not, inner) => pending.push((inner, !holds)),
                Op::Binary(Binary::And, a, b) if holds => pending.extend([(a, true), (b, true)]),
                Op::Binary(Binary::Or, a, b) if !holds => pending.extend([(a, false), (b, false)]),
                _ => {}
            }
        }
        path
    }

    pub fn outcome(&self, path: Path, condition: Value) -> Option<bool> {
        let mut recent = self.since(Path::default(), path).take(RECENT);
        recent.find(|fact| fact.condition == condition).map(|fact| fact.holds)
    }

    /// The constant that a test such as `if (k == 3)` has shown a value to be.
    pub fn pinned(&self, code: &Code, path: Path, value: Value) -> Option<Value> {
        self.since(Path::default(), path).take(RECENT).find_map(|fact| {
            match (&code[fact.condition].op, fact.holds) {
                (&Op::Compare(Compare::Equal, a, b), true)
                | (&Op::Compare(Compare::NotEqual, a, b), false) => [(a, b), (b, a)]
                    .into_iter()
                    .find(|&(x, c)| x == value && code.known(c).is_some())
                    .map(|(_, c)| c),
                _ => None,
            }
        })
    }

    /// What two paths have in common, and the first fact of `a` after that if `b` has its opposite.
    pub fn fork(&self, mut a: Path, mut b: Path) -> (Path, Option<Fact>) {
        let (mut first_a, mut first_b) = (None, None);
        while a != b {
            let (path, first) = if a > b { (&mut a, &mut first_a) } else { (&mut b, &mut first_b) };
            *first = self.last(*path);
            *path = first.map_or(Path::default(), |fact: Fact| fact.before);
        }
        let opposes = |x: &Fact| first_b.is_some_and(|y| x.condition == y.condition && x.holds != y.holds);
        (a, first_a.filter(opposes))
    }
}

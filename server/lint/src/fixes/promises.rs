//! What a kernel's arguments have to be multiples of, for a thread's run of neighbouring elements to start aligned.
//!
//! It is a guess from the form of the address, which the trial of the fix bears out or not.

use analysis::access::{Access, Object};
use ir::{Binary, Function, Intrinsic, Op, Scalar, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use super::Promise;
use crate::Context;

/// The bytes of the widest access.
pub const VECTOR: u64 = 16;
/// The arguments that one buffer may need to be multiples of something.
const MOST_LENGTHS: usize = 2;
/// How far an address is taken apart.
const DEEPEST: u32 = 48;

/// Which loops and constants in an address are taken to walk along the run, and so not to move its start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Walk {
    Anywhere,
    /// Only those that no product scales. It counts where a loop starts, as in `for (j = i * n; ...)`, and finds
    /// the pair in `a[2 * (i * n + j) + 1]`.
    ByElements,
}

/// That its buffer is aligned, and where arguments give the length of a row, that they keep each row so.
pub fn needed(cx: &Context, access: &Access, walk: Walk) -> Option<Vec<Promise>> {
    let Object::Argument(buffer) = access.object else { return None };
    let (function, types) = (&cx.subject.compiled.expanded, &cx.program().types);
    let type_of = |parameter: usize| Some(&types[cx.function().parameters.get(parameter)?.ty]);
    matches!(type_of(buffer as usize)?.kind, TypeKind::Pointer(_)).then_some(())?;
    let address =
        function.insts.values().filter(|inst| inst.span == access.span).find_map(|inst| match inst.op {
            Op::Load { address, .. } | Op::Store { address, .. } => Some(address),
            _ => None,
        });
    let buffer = Promise { parameter: buffer as usize, is_address: true, multiple: VECTOR };
    let Some(address) = address else { return Some(vec![buffer]) };
    if matches!(function[function.root(address)].op, Op::Intrinsic(Intrinsic::Aligned, _))
        || is_updated_in_loop(function, address, access.width)
    {
        return None;
    }
    let zeros = |lengths: &[Promise]| {
        LowZeros { function, lengths, walk, known: FxHashMap::default() }.of(address, true, DEEPEST)
    };
    // It starts from a promise for every number, and takes back as much of each as it can.
    let lengths = (0..cx.function().parameters.len()).filter(|&it| type_of(it).is_some_and(is_length));
    let mut lengths =
        Vec::from_iter(lengths.map(|parameter| Promise { parameter, is_address: false, multiple: VECTOR }));
    let reached = zeros(&lengths);
    for at in 0..lengths.len() {
        while lengths[at].multiple > 1 {
            lengths[at].multiple /= 2;
            if zeros(&lengths) < reached {
                lengths[at].multiple *= 2;
                break;
            }
        }
    }
    lengths.retain(|length| length.multiple > 1);
    (1 << reached > access.width && lengths.len() <= MOST_LENGTHS).then(|| [vec![buffer], lengths].concat())
}

/// Whether it is an integer of 32 bits or more. An enum, which has its own name, cannot be masked in place.
pub fn is_length(ty: &Type) -> bool {
    ty.name.split(' ').all(|word| matches!(word, "unsigned" | "int" | "long"))
}

/// As `row[j] *= 2` is. When nvcc unrolls such a loop, it keeps each load behind the store before it, and merges none.
fn is_updated_in_loop(function: &Function, address: Value, width: u32) -> bool {
    let mut sums = opt::Sums::default();
    let own = sums.of(function, address);
    let is_counter =
        |&(term, factor): &(Value, i64)| matches!(function[term].op, Op::Get(_)) && factor == width.into();
    if sums.terms(own).len() <= 2 || !sums.terms(own).iter().any(is_counter) {
        return false;
    }
    let (mut is_read, mut is_updated) = (false, false);
    function.walk(&function.body, &mut |_, inst| match inst.op {
        Op::Load { address, .. } => is_read |= sums.of(function, address) == own,
        Op::Store { address, .. } => is_updated |= is_read && sums.of(function, address) == own,
        _ => {}
    });
    is_updated
}

/// The low bits that are zero where a thread's run of neighbours starts.
struct LowZeros<'a> {
    function: &'a Function,
    lengths: &'a [Promise],
    walk: Walk,
    known: FxHashMap<(Value, bool), u32>,
}

impl LowZeros<'_> {
    /// `walks` says that a constant which is added to the value is a step along the run.
    fn of(&mut self, value: Value, walks: bool, depth: u32) -> u32 {
        let (function, all) = (self.function, VECTOR.ilog2());
        let Some(depth) = depth.checked_sub(1) else { return 0 };
        if let Some(&zeros) = self.known.get(&(value, walks)) {
            return zeros;
        }
        let factor_walks = self.walk == Walk::Anywhere;
        let mut term = |it: Value| {
            if walks && function.constant(it).is_some() { all } else { self.of(it, walks, depth) }
        };
        let zeros = match function[value].op {
            Op::Const(bits) => bits.trailing_zeros(),
            Op::Element { base, index, stride } => term(base).min(term(index) + stride.trailing_zeros()),
            Op::Binary(Binary::Add | Binary::Subtract | Binary::Or, a, b) => term(a).min(term(b)),
            Op::Select { then, otherwise, .. } => term(then).min(term(otherwise)),
            Op::Binary(Binary::Multiply, a, b) => {
                self.of(a, factor_walks, depth) + self.of(b, factor_walks, depth)
            }
            Op::Binary(Binary::And, a, b) => {
                self.of(a, factor_walks, depth).max(self.of(b, factor_walks, depth))
            }
            Op::Binary(Binary::ShiftLeft, a, b) => {
                self.of(a, factor_walks, depth) + function.constant(b).map_or(0, |count| count.min(64) as u32)
            }
            Op::Convert(from) => self.of(from, walks, depth),
            Op::Get(_) if self.walk == Walk::Anywhere => all,
            Op::Get(register) => {
                // What a loop makes of the value itself takes nothing from it.
                self.known.insert((value, walks), all);
                let sets = function.insts.values().filter_map(|inst| match inst.op {
                    Op::Set(other, to) if other == register => Some(to),
                    _ => None,
                });
                sets.map(|to| self.of(to, walks, depth)).min().unwrap_or(0)
            }
            Op::Argument(_) if function[value].ty == Scalar::Ptr => all,
            Op::Argument(n) => {
                self.lengths.iter().find(|it| it.parameter == n as usize).map_or(0, |it| it.multiple.ilog2())
            }
            _ => 0,
        };
        self.known.insert((value, walks), zeros.min(all));
        zeros.min(all)
    }
}

//! Addresses as sums, so that neighbours can be recognised and alignment proved.

use ir::{Binary, Function, Intrinsic, Op, Scalar, Value, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::index;

/// A longer sum is left as one term.
const MOST_TERMS: usize = 8;

/// No access is wider than 2 to this power.
pub const MOST_ZEROS: u32 = 5;

/// Values with their factors, in the order of the values.
pub type Terms = SmallVec<[(Value, i64); 4]>;

/// Two addresses with the same `base` are a known distance apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sum {
    pub base: u32,
    pub offset: i64,
}

/// As the compiler does, it takes index arithmetic not to wrap.
#[derive(Default)]
pub struct Sums {
    known: Vec<Option<Sum>>,
    bases: Vec<Terms>,
    ids: FxHashMap<Terms, u32>,
}

impl Sums {
    pub fn terms(&self, sum: Sum) -> &Terms {
        &self.bases[sum.base as usize]
    }

    pub fn of(&mut self, function: &Function, value: Value) -> Sum {
        if let Some(&Some(sum)) = self.known.get(index(value)) {
            return sum;
        }
        let sum =
            self.split(function, value).unwrap_or_else(|| self.intern([(value, 1)].into_iter().collect(), 0));
        self.known.resize(self.known.len().max(function.insts.len()), None);
        self.known[index(value)] = Some(sum);
        sum
    }

    fn split(&mut self, function: &Function, value: Value) -> Option<Sum> {
        let ty = function[value].ty;
        let constant = |value: Value| function.constant(value).map(|bits| signed(function[value].ty, bits));
        let is_wide = |ty: Scalar| ty.size() >= 4 && !ty.is_float();
        let parts: &[(Value, i64)] = match function[value].op {
            Op::Const(bits) if !ty.is_float() => return Some(self.intern(Terms::new(), signed(ty, bits))),
            _ if !is_wide(ty) => return None,
            Op::Element { base, index, stride } => &[(base, 1), (index, stride)],
            Op::Convert(a) if is_wide(function[a].ty) => &[(a, 1)],
            Op::Binary(Binary::Add, a, b) => &[(a, 1), (b, 1)],
            Op::Binary(Binary::Subtract, a, b) => &[(a, 1), (b, -1)],
            Op::Binary(Binary::Multiply, a, b) => {
                &[constant(b).map(|k| (a, k)).or(constant(a).map(|k| (b, k)))?]
            }
            Op::Binary(Binary::ShiftLeft, a, b) => &[(a, 1 << constant(b).filter(|k| (0..31).contains(k))?)],
            Op::Binary(Binary::Or, a, b) if self.has_room(function, a, constant(b)?) => &[(a, 1), (b, 1)],
            _ => return None,
        };
        let (mut terms, mut offset) = (Terms::new(), 0i64);
        for &(part, factor) in parts {
            let sum = self.of(function, part);
            offset = offset.wrapping_add(sum.offset.wrapping_mul(factor));
            for &(term, inner) in self.terms(sum) {
                match terms.binary_search_by_key(&term, |&(term, _)| term) {
                    Ok(at) => terms[at].1 = terms[at].1.wrapping_add(inner.wrapping_mul(factor)),
                    Err(at) => terms.insert(at, (term, inner.wrapping_mul(factor))),
                }
            }
        }
        terms.retain(|(_, factor)| *factor != 0);
        (terms.len() <= MOST_TERMS).then(|| self.intern(terms, offset))
    }

    /// Whether `value | bits` is `value + bits`.
    fn has_room(&mut self, function: &Function, value: Value, bits: i64) -> bool {
        let sum = self.of(function, value);
        let factors = self.terms(sum).iter().fold(sum.offset, |all, (_, factor)| all | factor);
        bits >= 0 && bits.unbounded_shr(factors.trailing_zeros()) == 0
    }

    fn intern(&mut self, terms: Terms, offset: i64) -> Sum {
        let base = *self.ids.entry(terms).or_insert_with_key(|terms| {
            self.bases.push(terms.clone());
            self.bases.len() as u32 - 1
        });
        Sum { base, offset }
    }
}

/// `i + 0xffffffffu` is `i - 1`.
fn signed(ty: Scalar, bits: u64) -> i64 {
    if ty == Scalar::U32 { i64::from(bits as i32) } else { bits as i64 }
}

/// For each value, how many of its lowest bits are surely zero, given those of each variable's address.
pub fn low_zeros(function: &Function, of_variable: impl Fn(VariableId) -> u32) -> Vec<u32> {
    let mut values = vec![0; function.insts.len()];
    let mut registers = vec![MOST_ZEROS; function.registers.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        function.walk(&function.body, &mut |value, inst| {
            let of = |operand: Value| values[index(operand)];
            let shift = |count: Value| function.constant(count).map(|count| count.min(64) as u32);
            let zeros: u32 = match inst.op {
                _ if inst.ty.is_float() => 0,
                Op::Const(bits) => bits.trailing_zeros(),
                Op::Undefined => MOST_ZEROS,
                Op::Address(variable) => of_variable(variable),
                Op::Element { base, index, stride } => of(base).min(of(index) + stride.trailing_zeros()),
                Op::Convert(a) if inst.ty != Scalar::Bool => of(a),
                Op::Intrinsic(Intrinsic::ToShared | Intrinsic::FromShared, ref a) => {
                    a.first().map_or(0, |&a| of(a))
                }
                Op::Intrinsic(Intrinsic::Aligned, ref both) => both.iter().map(|&a| of(a)).max().unwrap_or(0),
                Op::Binary(Binary::Multiply, a, b) => of(a) + of(b),
                Op::Binary(Binary::And, a, b) => of(a).max(of(b)),
                Op::Binary(Binary::ShiftLeft, a, b) => of(a) + shift(b).unwrap_or(0),
                Op::Binary(Binary::ShiftRight | Binary::Divide, ..) => 0,
                Op::Binary(Binary::Remainder, _, b) if function.constant(b).is_none() => 0,
                Op::Binary(_, a, b) | Op::Select { then: a, otherwise: b, .. } => of(a).min(of(b)),
                Op::Get(register) => registers[index(register)],
                Op::Set(register, a) if of(a) < registers[index(register)] => {
                    (registers[index(register)], changed) = (of(a), true);
                    0
                }
                _ => 0,
            };
            values[index(value)] = zeros.min(MOST_ZEROS);
        });
    }
    values
}

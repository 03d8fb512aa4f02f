//! Folds pure instructions as they are written.
//!
//! Sums and addresses are kept with their constant outermost, so that the copies of an unrolled
//! body share the rest. Like nvcc, this assumes that signed sums do not overflow.

use ir::{Binary, Compare, Op, Scalar, Unary, Value, eval};
use smallvec::SmallVec;

use super::code::Code;
use super::range::{decide, of_binary, widens};

impl Code {
    pub fn pure(&mut self, op: Op, ty: Scalar) -> Value {
        match op {
            Op::Unary(op, a) => self.unary(op, a),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::Compare(op, a, b) => self.compare(op, a, b),
            Op::Convert(a) => self.convert(a, ty),
            Op::Bitcast(a) => self.bitcast(a, ty),
            Op::Select { condition, then, otherwise } => self.select(condition, then, otherwise),
            Op::Const(bits) => self.bits(ty, bits),
            Op::Element { base, index, stride } => self.element(base, index, stride),
            Op::Math(math, ref operands) => {
                let known: Option<SmallVec<[u64; 4]>> = operands.iter().map(|&a| self.known(a)).collect();
                match known.and_then(|bits| math.eval(self[*operands.first()?].ty, ty, &bits)) {
                    Some(bits) => self.constant(ty, bits),
                    None => self.intern(op, ty),
                }
            }
            _ => self.intern(op, ty),
        }
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        let ty = self[a].ty;
        match self[a].op {
            Op::Const(bits) => self.constant(ty, eval::unary(op, ty, bits)),
            Op::Unary(inner, original) if inner == op => original,
            _ => self.intern(Op::Unary(op, a), ty),
        }
    }

    pub fn binary(&mut self, op: Binary, mut a: Value, mut b: Value) -> Value {
        use Binary::*;
        let ty = self[a].ty;
        if let (Some(x), Some(y)) = (self.known(a), self.known(b))
            && let Some(bits) = eval::binary(op, ty, x, y)
        {
            return self.constant(ty, bits);
        }
        if !ty.is_integer() {
            return self.intern(Op::Binary(op, a, b), ty);
        }
        if self.known(a).is_some() && matches!(op, Add | Multiply | And | Or | Xor | Min | Max) {
            std::mem::swap(&mut a, &mut b);
        }
        let ones = eval::normalize(ty, u64::MAX);
        let simpler = match (op, self.known(b)) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, Some(0)) | (Multiply | Divide, Some(1)) => {
                Some(a)
            }
            (Multiply | And, Some(0)) => Some(b),
            (And, Some(bits)) if bits == ones => Some(a),
            (Or, Some(bits)) if bits == ones => Some(b),
            (And | Or | Min | Max, _) if a == b => Some(a),
            (Xor, _) if a == b => Some(self.constant(ty, 0)),
            _ if ty == Scalar::Bool => None,
            (Add, _) => Some(self.sum(a, b)),
            (Subtract, _) => Some(self.difference(a, b)),
            (Multiply, Some(factor)) => self.distribute(a, b, factor),
            (Xor, Some(bits)) => self.flip_again(a, bits),
            (And | Remainder, Some(bits)) => self.low_bits(op, a, bits).or_else(|| self.by_range(op, a, b)),
            (Divide | ShiftRight, Some(_)) | (Min | Max, _) => self.by_range(op, a, b),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.intern(Op::Binary(op, a, b), ty))
    }

    /// An integer as a value plus a constant.
    pub fn split(&self, value: Value) -> (Option<Value>, u64) {
        match self[value].op {
            Op::Const(bits) => (None, bits),
            Op::Binary(Binary::Add, a, b) => self.known(b).map_or((Some(value), 0), |bits| (Some(a), bits)),
            _ => (Some(value), 0),
        }
    }

    fn plus(&mut self, value: Option<Value>, bits: u64, ty: Scalar) -> Value {
        match value {
            Some(value) if eval::normalize(ty, bits) == 0 => value,
            Some(value) => {
                let constant = self.constant(ty, bits);
                self.intern(Op::Binary(Binary::Add, value, constant), ty)
            }
            None => self.constant(ty, bits),
        }
    }

    fn sum(&mut self, a: Value, b: Value) -> Value {
        let ty = self[a].ty;
        let ((x, c), (y, d)) = (self.split(a), self.split(b));
        let rest = match (x, y) {
            (Some(x), Some(y)) => Some(self.intern(Op::Binary(Binary::Add, x, y), ty)),
            _ => x.or(y),
        };
        self.plus(rest, c.wrapping_add(d), ty)
    }

    fn difference(&mut self, a: Value, b: Value) -> Value {
        let ty = self[a].ty;
        if let Some(bytes) = self.distance(a, b) {
            return self.constant(ty, bytes as u64);
        }
        let ((x, c), (y, d)) = (self.split(a), self.split(b));
        let rest = match (x, y) {
            _ if x == y => None,
            (_, None) => x,
            (None, Some(y)) => {
                let constant = self.constant(ty, c.wrapping_sub(d));
                return self.intern(Op::Binary(Binary::Subtract, constant, y), ty);
            }
            (Some(x), Some(y)) => Some(match self[x].op {
                Op::Binary(Binary::Add, kept, gone) | Op::Binary(Binary::Add, gone, kept) if gone == y => {
                    kept
                }
                _ => self.intern(Op::Binary(Binary::Subtract, x, y), ty),
            }),
        };
        self.plus(rest, c.wrapping_sub(d), ty)
    }

    /// Between two pointers that were cast to integers.
    fn distance(&self, a: Value, b: Value) -> Option<i64> {
        let pointer = |value: Value| match self[value].op {
            Op::Convert(inner) | Op::Bitcast(inner) if self[inner].ty == Scalar::Ptr => {
                Some(self.peel(inner))
            }
            _ => None,
        };
        let ((x, c), (y, d)) = (pointer(a)?, pointer(b)?);
        (x == y).then(|| c.wrapping_sub(d))
    }

    fn distribute(&mut self, a: Value, b: Value, factor: u64) -> Option<Value> {
        let (Some(x), c @ 1..) = self.split(a) else { return None };
        let ty = self[a].ty;
        let product = self.intern(Op::Binary(Binary::Multiply, x, b), ty);
        Some(self.plus(Some(product), c.wrapping_mul(factor), ty))
    }

    /// `(x ^ 1) ^ 1`.
    fn flip_again(&mut self, a: Value, bits: u64) -> Option<Value> {
        let Op::Binary(Binary::Xor, x, first) = self[a].op else { return None };
        let both = self.constant(self[a].ty, self.known(first)? ^ bits);
        Some(self.binary(Binary::Xor, x, both))
    }

    /// `(4 * x + 1) & 3` and `(4 * x + 1) % 4`.
    fn low_bits(&mut self, op: Binary, a: Value, bits: u64) -> Option<Value> {
        let mask = match op {
            Binary::And => bits,
            _ if bits.is_power_of_two() && self.range(a).0 >= 0 => bits - 1,
            _ => return None,
        };
        let (x, c) = self.split(a);
        (self.zero_bits(x?) >= 64 - mask.leading_zeros()).then(|| self.constant(self[a].ty, c & mask))
    }

    fn by_range(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let (x, y) = (self.range(a), self.range(b));
        match op {
            Binary::Min | Binary::Max => decide(Compare::LessOrEqual, x, y)
                .map(|is_less| if is_less == (op == Binary::Min) { a } else { b }),
            _ => {
                let (low, high) = of_binary(op, x, y)?;
                (low == high).then(|| self.constant(self[a].ty, low as u64))
            }
        }
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        if let Some(outcome) = self.outcome(op, a, b) {
            return self.constant(Scalar::Bool, outcome.into());
        }
        if let (Op::Convert(flag), Some(0)) = (&self[a].op, self.known(b))
            && self[*flag].ty == Scalar::Bool
        {
            match op {
                Compare::NotEqual => return *flag,
                Compare::Equal => return self.unary(Unary::Not, *flag),
                _ => {}
            }
        }
        self.intern(Op::Compare(op, a, b), Scalar::Bool)
    }

    fn outcome(&self, op: Compare, a: Value, b: Value) -> Option<bool> {
        let ty = self[a].ty;
        if let (Some(x), Some(y)) = (self.known(a), self.known(b)) {
            return Some(eval::compare(op, ty, x, y));
        }
        let is_equality = matches!(op, Compare::Equal | Compare::NotEqual);
        if ty == Scalar::Ptr {
            let ((x, c), (y, d)) = (self.peel(a), self.peel(b));
            if x == y {
                return Some(eval::compare(op, Scalar::I64, c as u64, d as u64));
            }
            let is_object = |value: Value| matches!(self[value].op, Op::Address(_) | Op::FunctionAddress(_));
            let differ = is_object(x) && self.known(b) == Some(0) || is_object(y) && self.known(a) == Some(0);
            return (is_equality && differ).then_some(op == Compare::NotEqual);
        }
        if !ty.is_integer() {
            return None;
        }
        let ((x, c), (y, d)) = (self.split(a), self.split(b));
        if x == y && (c == d || is_equality || ty.is_signed() && ty.size() >= 4) {
            return Some(eval::compare(op, ty, c, d));
        }
        if x == y && x.is_some_and(|x| self.range(x).1 + i128::from(c.max(d)) < 1 << 31) && ty.size() >= 4 {
            return Some(eval::compare(op, ty, c, d));
        }
        decide(op, self.range(a), self.range(b))
    }

    pub fn convert(&mut self, a: Value, ty: Scalar) -> Value {
        let from = self[a].ty;
        match self[a].op {
            _ if from == ty => a,
            Op::Const(bits) if from != Scalar::Void => self.constant(ty, eval::convert(from, ty, bits)),
            Op::Address(_) | Op::FunctionAddress(_) if ty == Scalar::Bool => self.constant(ty, 1),
            Op::Convert(inner) if ty.is_integer() && widens(self[inner].ty, from) => self.convert(inner, ty),
            Op::Convert(inner) if ty == Scalar::Ptr && self[inner].ty == ty && from.size() == 8 => inner,
            _ => self.intern(Op::Convert(a), ty),
        }
    }

    pub fn bitcast(&mut self, a: Value, ty: Scalar) -> Value {
        match self[a].op {
            _ if self[a].ty == ty => a,
            Op::Const(bits) => self.constant(ty, bits),
            Op::Undefined => self.undefined(ty),
            Op::Bitcast(inner) if self[a].ty != Scalar::Bool => self.bitcast(inner, ty),
            _ if self[a].ty.is_integer() && ty.is_integer() => self.convert(a, ty),
            _ => self.intern(Op::Bitcast(a), ty),
        }
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let ty = self[then].ty;
        if let Some(bits) = self.known(condition) {
            return if bits != 0 { then } else { otherwise };
        }
        if then == otherwise {
            return then;
        }
        if ty == Scalar::Bool && self[condition].ty == ty {
            if let Some(bits) = self.known(otherwise) {
                return self.unless(condition, false, bits, then);
            }
            if let Some(bits) = self.known(then) {
                return self.unless(condition, true, bits, otherwise);
            }
        }
        self.intern(Op::Select { condition, then, otherwise }, ty)
    }

    /// A `Bool` that is `bits` where the condition comes out as `outcome`, and else is `other`.
    pub fn unless(&mut self, condition: Value, outcome: bool, bits: u64, other: Value) -> Value {
        let is_true = bits != 0;
        let test = if outcome == is_true { condition } else { self.unary(Unary::Not, condition) };
        self.binary(if is_true { Binary::Or } else { Binary::And }, test, other)
    }

    /// A pointer as a base plus constant bytes.
    pub fn peel(&self, pointer: Value) -> (Value, i64) {
        match self[pointer].op {
            Op::Element { base, index, .. } => {
                self.known(index).map_or((pointer, 0), |bytes| (base, bytes as i64))
            }
            _ => (pointer, 0),
        }
    }

    /// A pointer without any of its offsets.
    pub fn root(&self, pointer: Value) -> Value {
        ir::root(self, pointer)
    }

    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let (base, before) = self.peel(pointer);
        match before.wrapping_add(bytes) {
            0 => base,
            total => {
                let index = self.constant(Scalar::I64, total as u64);
                self.intern(Op::Element { base, index, stride: 1 }, Scalar::Ptr)
            }
        }
    }

    pub fn element(&mut self, pointer: Value, index: Value, stride: i64) -> Value {
        let ty = self[index].ty;
        let may_split = matches!(ty, Scalar::I32 | Scalar::I64 | Scalar::U64) || self.known(index).is_some();
        let (index, bits) = if may_split { self.split(index) } else { (Some(index), 0) };
        let bytes = (ty.number(bits) as i64).wrapping_mul(stride);
        let Some(index) = index else { return self.offset(pointer, bytes) };
        let (base, before) = self.peel(pointer);
        let moved = self.intern(Op::Element { base, index, stride }, Scalar::Ptr);
        self.offset(moved, before.wrapping_add(bytes))
    }
}

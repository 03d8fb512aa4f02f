//! The value of each instruction that does not touch memory.

use std::hash::BuildHasher;

use ir::{
    Argument, Binary, Builtin, Intrinsic, Op, Results, Scalar, Shuffle, Space, UnknownKind, Value,
    VariableId, eval,
};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::machine::{Machine, Setup};
use super::symbol::{Base, Definition, Interval, Spread, Traits};
use super::{Form, Purpose};
use crate::access::{Object, Reason};

/// `cudaMalloc` aligns to 256 bytes.
const ALLOCATION_ZEROS: u32 = 8;

impl Machine<'_> {
    /// Evaluates a pure instruction.
    pub fn compute(&mut self, value: Value) -> Form {
        let function = self.setup.function;
        let (ty, type_of) = (function[value].ty, |operand: Value| function[operand].ty);
        match function[value].op {
            Op::Const(bits) => Form::number(bits as i64),
            Op::Argument(n) => self.argument(n, ty),
            Op::Builtin(builtin) => self.builtin(builtin),
            Op::Address(variable) => self.address(variable),
            Op::Element { base, index, stride } => {
                let (base, index) = (self.value(base), self.settled(index));
                self.algebra().add_scaled(base, index, stride)
            }
            Op::Unary(op, a) => self.trace.algebra.unary(op, ty, self.value(a)),
            Op::Binary(op @ (Binary::ShiftLeft | Binary::ShiftRight), a, b) => {
                let count = self.settled(b);
                self.trace.algebra.binary(op, ty, self.value(a), count)
            }
            Op::Binary(op, a, b) => self.trace.algebra.binary(op, ty, self.value(a), self.value(b)),
            Op::Compare(op, a, b) => {
                let is_one_block =
                    self.setup.launch.is_some_and(|launch| launch.grid_shape() == Some([1; 3]));
                let spans_blocks =
                    !is_one_block && [a, b].iter().any(|&side| self.setup.slice.need(side).spans_blocks);
                self.trace.algebra.compare(op, type_of(a), self.value(a), self.value(b), spans_blocks)
            }
            Op::Convert(a) => self.trace.algebra.convert(type_of(a), ty, self.value(a)),
            Op::Bitcast(a) if !ty.is_float() && !type_of(a).is_float() => self.value(a),
            Op::Select { condition, then, otherwise } => {
                self.trace.algebra.select(ty, self.value(condition), self.value(then), self.value(otherwise))
            }
            Op::Part(whole, part) => {
                match self.parts.get(&whole).and_then(|parts| parts.get(part as usize)) {
                    Some(&form) => form,
                    None => self.function_of(value, part.into(), Traits::default()),
                }
            }
            Op::Math(math, ref operands) => self.math(value, math, operands),
            Op::Undefined => self.algebra().undefined(),
            _ => self.function_of(value, index_key(value), Traits::default()),
        }
    }

    fn math(&mut self, value: Value, math: ir::Math, operands: &[Value]) -> Form {
        let function = self.setup.function;
        let forms: SmallVec<[Form; 2]> = operands.iter().map(|&operand| self.settled(operand)).collect();
        let key = FxBuildHasher.hash_one((math, function[value].ty));
        if !(1..=2).contains(&forms.len()) || !forms.iter().all(|&form| self.trace.algebra.is_known(form)) {
            // To call `__mul24` is to promise that its factors fit.
            return if math == ir::Math::Low24 {
                forms[0]
            } else {
                self.function_of(value, key, Traits::default())
            };
        }
        let (from, to, count) = (function[operands[0]].ty, function[value].ty, forms.len());
        let (a, b) = (forms[0], forms[count - 1]);
        let apply = |a, b| math.eval(from, to, &[a, b][..count]).unwrap_or(0);
        self.algebra().each_thread(Definition::Function(key, forms), a, b, apply)
    }

    /// A value that depends on the instruction's operands in a way that is not followed.
    pub fn function_of(&mut self, value: Value, key: u64, traits: Traits) -> Form {
        let inst = &self.setup.function[value];
        let mut operands = SmallVec::new();
        inst.op.for_each_operand(|operand| operands.push(self.value(operand)));
        let form =
            self.algebra().define(Definition::Function(key, operands), traits, Interval::of(inst.ty), 0);
        if inst.ty == Scalar::Ptr { self.pointer(form, Object::Other, self.space_of(value)) } else { form }
    }

    /// The start of an object, at an address that is a symbol.
    pub fn pointer(&mut self, address: Form, object: Object, space: Option<Space>) -> Form {
        let traits = self.trace.algebra.traits(address);
        let zeros = if self.setup.purpose == Purpose::Costs && space == Some(Space::Global) {
            ALLOCATION_ZEROS
        } else {
            0
        };
        let definition = Definition::Convert(Scalar::U64, Scalar::Ptr, address);
        self.algebra().introduce(definition, traits, Interval::ALL, zeros, Some(Base { object, space }))
    }

    pub fn space_of(&self, pointer: Value) -> Option<Space> {
        let origins = self.setup.origins;
        let is_from_caller = self.setup.subject.kernel.is_none()
            && origins.variables(pointer).count() != origins.of(pointer).len();
        origins.space(self.setup.subject.program, pointer).filter(|_| !is_from_caller)
    }

    fn start_of(&mut self, object: Object, space: Option<Space>, zeros: u32) -> Form {
        let base = Base { object, space };
        self.algebra().introduce(Definition::Start(base), Traits::default(), Interval::ALL, zeros, Some(base))
    }

    fn address(&mut self, id: VariableId) -> Form {
        let variable = &self.setup.subject.program.variables[id];
        let zeros = match variable.space {
            Space::Global if self.setup.purpose == Purpose::Costs => ALLOCATION_ZEROS,
            _ => variable.align.max(1).trailing_zeros(),
        };
        self.start_of(Object::Variable(id), Some(variable.space), zeros)
    }

    fn argument(&mut self, n: u32, ty: Scalar) -> Form {
        let Setup { subject, function, launch, purpose, .. } = self.setup;
        if subject.kernel.is_none() {
            let traits = self.per_lane(Reason::Caller);
            let base = (ty == Scalar::Ptr).then_some(Base { object: Object::Argument(n), space: None });
            return self.algebra().introduce(Definition::Argument(n), traits, Interval::of(ty), 0, base);
        }
        let is_aggregate = function
            .parameters
            .get(n as usize)
            .is_some_and(|p| subject.program.types[p.ty].scalar().is_none());
        let zeros = if purpose == Purpose::Costs { ALLOCATION_ZEROS } else { 0 };
        match launch.and_then(|launch| launch.arguments.get(n as usize)) {
            _ if is_aggregate && ty == Scalar::Ptr => {
                self.start_of(Object::Argument(n), Some(Space::Param), 0)
            }
            Some(&Argument::Bits(bits)) => Form::number(eval::normalize(ty, bits) as i64),
            Some(&Argument::Buffer { offset, .. }) if ty == Scalar::Ptr => {
                self.start_of(Object::Argument(n), Some(Space::Global), zeros).plus(offset)
            }
            _ if ty == Scalar::Ptr => self.start_of(Object::Argument(n), Some(Space::Global), zeros),
            _ => self.algebra().introduce(
                Definition::Argument(n),
                Traits::default(),
                Interval::of(ty),
                0,
                None,
            ),
        }
    }

    fn builtin(&mut self, builtin: Builtin) -> Form {
        let Setup { block, launch, block_index, .. } = self.setup;
        let axis = |axis: u8| usize::from(axis).min(2);
        let grid =
            |at: u8| launch.and_then(|launch| launch.grid[axis(at)]).filter(|&size| size > 0).map(i64::from);
        let range = match builtin {
            Builtin::ThreadIdx(at) => {
                let (run, size) = (block[..axis(at)].iter().product::<u32>() as usize, block[axis(at)]);
                let indexes = (0..i64::from(size)).flat_map(|index| std::iter::repeat_n(index, run)).cycle();
                return self.trace.algebra.tabulate(indexes.take(self.trace.algebra.threads).collect());
            }
            Builtin::LaneId => {
                return self
                    .trace
                    .algebra
                    .tabulate((0..32).cycle().take(self.trace.algebra.threads).collect());
            }
            Builtin::WarpSize => Interval::point(32),
            Builtin::BlockDim(at) => Interval::point(block[axis(at)].into()),
            Builtin::GridDim(at) => {
                grid(at).map_or(Interval { min: 1, max: i32::MAX.into() }, Interval::point)
            }
            Builtin::ClusterDim(_) => Interval { min: 1, max: 16 },
            Builtin::BlockIdx(at) => match block_index {
                Some(index) => Interval::point(index[axis(at)].into()),
                None => Interval { min: 0, max: grid(at).unwrap_or(i32::MAX.into()) - 1 },
            },
        };
        if range.min == range.max {
            return Form::number(range.min);
        }
        let traits = Traits { is_index: true, ..Traits::default() };
        self.algebra().introduce(Definition::Builtin(builtin), traits, range, 0, None)
    }

    pub fn per_lane(&self, reason: Reason) -> Traits {
        let traits =
            Traits { spread: Spread::Lane, is_opaque: reason == Reason::Opaque, ..Traits::default() };
        traits.scattered(reason, self.trace.algebra.span)
    }

    /// The result of an instruction that is neither pure nor a load.
    pub fn result(&mut self, value: Value) -> Form {
        let inst = &self.setup.function[value];
        let (serial, ty) = (self.trace.algebra.serial(), inst.ty);
        let traits = match inst.op {
            Op::Intrinsic(intrinsic, ref operands) => match (intrinsic, &operands[..]) {
                (Intrinsic::FromShared, &[offset]) => return self.shared_pointer(offset),
                (_, &[operand, ..]) if intrinsic.results() == Results::Same => return self.value(operand),
                (Intrinsic::Shuffle(mode), &[_, moved, by, width]) => {
                    return self.shuffle(mode, moved, by, width);
                }
                _ if matches!(intrinsic.results(), Results::PerWarp | Results::PerBlock) => {
                    let spread =
                        if intrinsic.results() == Results::PerBlock { Spread::Block } else { Spread::Warp };
                    let traits = Traits { spread, is_summary: true, ..Traits::default() };
                    let definition = Definition::Function(serial.into(), SmallVec::new());
                    return self.algebra().introduce(definition, traits, Interval::of(ty), 0, None);
                }
                (Intrinsic::IsIn(asked), &[pointer]) => match self.space_of(pointer) {
                    Some(space) => return Form::number((space == asked).into()),
                    None => Traits { is_summary: true, ..Traits::default() },
                },
                _ => self.per_lane(Reason::Data),
            },
            Op::Unknown(ref unknown, ref operands) if unknown.kind == UnknownKind::Constant => {
                // Each mention of a template parameter is its own instruction.
                let key = if operands.is_empty() {
                    FxBuildHasher.hash_one((unknown, ty))
                } else {
                    index_key(value)
                };
                return self.function_of(value, key, Traits { is_template: true, ..Traits::default() });
            }
            Op::Unknown(ref unknown, _) if unknown.kind == UnknownKind::Computation => {
                return self.function_of(value, index_key(value), self.per_lane(Reason::Data));
            }
            Op::Atomic { .. } => self.per_lane(Reason::Data),
            _ => self.per_lane(Reason::Opaque),
        };
        self.function_of(value, serial.into(), traits)
    }

    fn shared_pointer(&mut self, offset: Value) -> Form {
        let offset = self.settled(offset);
        if self.algebra().start_and_offset(offset).0 != Form::ZERO {
            return offset;
        }
        let window = self.start_of(Object::Other, Some(Space::Shared), ALLOCATION_ZEROS);
        self.algebra().add(window, offset)
    }

    fn shuffle(&mut self, mode: Shuffle, moved: Value, by: Value, width: Value) -> Form {
        let (ty, value, by) = (self.setup.function[moved].ty, self.value(moved), self.settled(by));
        let width =
            self.value(width).as_number().filter(|width| (1..=32).contains(width) && width.count_ones() == 1);
        let algebra = self.algebra();
        let traits = algebra.traits(value);
        if traits.spread < Spread::Lane {
            return value;
        }
        let sources = width.filter(|_| algebra.is_known(by)).map(|width| {
            let steps = algebra.known(by);
            let source = |(thread, step): (usize, &i64)| {
                source_thread(mode, thread as i64, step.wrapping_add(by.constant), width)
            };
            steps
                .values
                .iter()
                .enumerate()
                .map(source)
                .map(|source| source.min(algebra.threads as i64 - 1))
                .collect::<Vec<_>>()
        });
        let is_formula =
            algebra.terms(value).iter().all(|term| algebra.symbol(term.symbol).traits.spread < Spread::Lane);
        if let Some(sources) = sources.as_ref().filter(|_| is_formula) {
            return algebra.combine(value, Form::ZERO, |weights, _| {
                sources.iter().map(|&source| weights[source as usize]).collect()
            });
        }
        let traits =
            match mode == Shuffle::Index && width == Some(32) && algebra.traits(by).spread < Spread::Lane {
                true => Traits { spread: Spread::Warp, scatter: None, ..traits },
                false => traits.scattered(Reason::Arithmetic, algebra.span),
            };
        let source = sources.map(|sources| algebra.tabulate(sources));
        let definition = Definition::Shuffled { value, source, serial: algebra.serial() };
        algebra.introduce(definition, Traits { is_shuffled: true, ..traits }, Interval::of(ty), 0, None)
    }
}

/// The thread whose value a shuffle gives to `thread`.
pub fn source_thread(mode: Shuffle, thread: i64, step: i64, width: i64) -> i64 {
    let (first, step) = (thread & !(width - 1), step & 31);
    let source = match mode {
        Shuffle::Index => first + (step & (width - 1)),
        Shuffle::Up if thread - step < first => thread,
        Shuffle::Up => thread - step,
        Shuffle::Down => thread + step,
        Shuffle::Xor => thread ^ step,
    };
    if source < first + width { source } else { thread }
}

/// A key for [`Definition::Function`] that no serial number equals.
fn index_key(value: Value) -> u64 {
    1 << 32 | opt::index(value) as u64
}

//! The value of each instruction that does not touch memory.

use ir::{
    Argument, Binary, Builtin, Compare, Intrinsic, Op, Scalar, Shuffle, Space, Value, VariableId, Vote, eval,
};
use opt::index;

use super::{Target, Unfolder};
use crate::lanes::{Threads, source_thread};
use crate::pipeline::events::Kind;
use crate::pipeline::facts::Chosen;
use crate::pipeline::layout::{self, RANK_SHIFT, Region};
use crate::pipeline::modes::Source;
use crate::pipeline::values::Held;

const NONE: Held = Held::Same(0);

impl Unfolder<'_> {
    /// Evaluates a pure instruction, a `Get` or a `Set`.
    pub(super) fn compute(&mut self, value: Value, active: Threads) -> Held {
        self.note_accumulators(value, active);
        let function = self.function;
        let ty = function[value].ty;
        match function[value].op {
            Op::Const(bits) => Held::Same(bits),
            Op::Undefined => Held::Undefined,
            Op::Argument(n) => self.argument(value, n, ty),
            Op::Builtin(builtin) => self.builtin(builtin),
            Op::Address(variable) => self.address(variable),
            Op::Get(register) => self.registers[index(register)].get(active, self.values),
            Op::Set(register, stored) => {
                self.write(Target::Register(register), active, self.held(stored));
                Held::Unknown
            }
            Op::Part(whole, part) => match self.held(whole) {
                accumulator @ Held::Accumulator(_) => accumulator,
                _ => self
                    .parts
                    .get(&whole)
                    .and_then(|parts| parts.get(part as usize).copied())
                    .unwrap_or(Held::Unknown),
            },
            Op::Element { base, index, stride } => self.apply(value, &[base, index], |[base, index, _]| {
                Some(base.wrapping_add(index.wrapping_mul(stride as u64)))
            }),
            Op::Convert(a) | Op::Bitcast(a) if self.held(a) == Held::Token => Held::Token,
            Op::Bitcast(a) if matches!(self.held(a), Held::Accumulator(_)) => self.held(a),
            Op::Convert(a) => {
                self.apply(value, &[a], |[bits, ..]| Some(eval::convert(function[a].ty, ty, bits)))
            }
            Op::Bitcast(a) => self.apply(value, &[a], |[bits, ..]| Some(eval::normalize(ty, bits))),
            Op::Unary(op, a) => self.apply(value, &[a], |[bits, ..]| Some(eval::unary(op, ty, bits))),
            Op::Binary(op, a, b) => self.binary(value, op, [a, b], active),
            Op::Compare(Compare::NotEqual, a, b) if (self.held(a), self.held(b)) == (Held::Token, NONE) => {
                Held::Token
            }
            Op::Compare(op, a, b) => {
                self.apply(value, &[a, b], |[x, y, _]| Some(eval::compare(op, function[a].ty, x, y).into()))
            }
            Op::Select { condition, then, otherwise } => {
                let (then, otherwise) = (self.held(then), self.held(otherwise));
                match self.values.truth(self.held(condition), active) {
                    Some(taken) if taken == active => then,
                    Some(taken) if taken.is_empty() => otherwise,
                    Some(taken) => self.values.blend(taken, then, otherwise),
                    None if then == otherwise => then,
                    None => self.values.unknown_from(&[self.held(condition), then, otherwise]),
                }
            }
            Op::Math(math, ref operands) if (1..=3).contains(&operands.len()) => {
                self.apply(value, operands, |bits| {
                    math.eval(function[operands[0]].ty, ty, &bits[..operands.len()])
                })
            }
            _ => Held::Unknown,
        }
    }

    fn apply(&mut self, inst: Value, operands: &[Value], op: impl Fn([u64; 3]) -> Option<u64>) -> Held {
        let held = std::array::from_fn(|at| operands.get(at).map_or(NONE, |&operand| self.held(operand)));
        self.values.apply(inst, held, op)
    }

    fn binary(&mut self, value: Value, op: Binary, operands: [Value; 2], active: Threads) -> Held {
        let ty = self.function[value].ty;
        let (a, b) = operands.map(|operand| self.held(operand)).into();
        if a.is_known() && b.is_known() {
            return self.apply(value, &operands, |[a, b, _]| eval::binary(op, ty, a, b));
        }
        let known = if a.is_known() { a } else { b };
        let truth = self.values.truth(known, active);
        match op {
            Binary::And if known == Held::Same(1) && [a, b].contains(&Held::Token) => Held::Token,
            Binary::And if truth.is_some_and(|threads| threads.is_empty()) => Held::Same(0),
            Binary::And if truth.is_some_and(|threads| threads != active) => {
                Held::Among(self.values.set_id(truth.unwrap_or(active)))
            }
            Binary::Or if ty == Scalar::Bool && truth == Some(active) => Held::Same(1),
            _ => self.values.unknown_from(&[a, b]),
        }
    }

    pub(super) fn note_accumulators(&mut self, value: Value, active: Threads) {
        if !self.kernel.plan.need(value).uses_accumulator {
            return;
        }
        self.function[value].op.for_each_operand(|operand| {
            if let Held::Accumulator(product) = self.held(operand)
                && self.used_products.insert(product)
            {
                self.emit(value, active, Kind::UseAccumulator(product));
            }
        });
    }

    /// Notes where an instruction has its unknown from, and gives the number that this trial sets aside for it.
    pub(super) fn pinned(&mut self, inst: Value, source: Source) -> Option<u64> {
        self.remarks.sources.insert(inst, source);
        self.trial.pins.get(source)
    }

    /// The number that stands for a size that is not known.
    pub(super) fn choose(
        &mut self,
        inst: Value,
        source: Source,
        what: Chosen,
        ty: Scalar,
        times: u64,
    ) -> Held {
        if !ty.is_integer() {
            return self.values.unknown_from(&[]);
        }
        let number = match self.pinned(inst, source) {
            Some(number) if ty == Scalar::Bool => number.min(1),
            Some(number) if number > self.trial.size => number * times,
            Some(number) => number,
            _ if ty.size() == 1 => 1,
            _ => self.trial.size * times,
        };
        if !self.remarks.chosen.contains(&what) {
            self.remarks.chosen.push(what);
        }
        Held::Same(eval::normalize(ty, number))
    }

    fn argument(&mut self, inst: Value, n: u32, ty: Scalar) -> Held {
        let source = Source(layout::pointer(Region::Parameter, n as usize, 0));
        let parameter = self.function.parameters.get(n as usize);
        let is_aggregate =
            parameter.is_some_and(|p| self.kernel.subject.program.types[p.ty].scalar().is_none());
        let start = |region, offset| Held::Same(layout::pointer(region, n as usize, offset));
        match self.trial.launch.and_then(|launch| launch.arguments.get(n as usize)) {
            _ if is_aggregate => start(Region::Parameter, 0),
            Some(&Argument::Bits(bits)) => Held::Same(eval::normalize(ty, bits)),
            Some(&Argument::Buffer { offset, .. }) if ty == Scalar::Ptr => {
                start(Region::Global, offset as u64)
            }
            _ if ty == Scalar::Ptr => self.pinned(inst, source).map_or(start(Region::Global, 0), Held::Same),
            _ => self.choose(inst, source, Chosen::Parameter(n), ty, 1),
        }
    }

    fn builtin(&mut self, builtin: Builtin) -> Held {
        let (trial, block) = (self.trial, self.trial.shape.block);
        let axis = |axis: u8| usize::from(axis).min(2);
        let number = match builtin {
            Builtin::ThreadIdx(at) => {
                return self.values.tabulate(|_, thread| gpu::unrank(thread as u64, block)[axis(at)].into());
            }
            Builtin::LaneId => return self.values.tabulate(|_, thread| thread as u64 % 32),
            Builtin::WarpSize => 32,
            Builtin::BlockDim(at) => block[axis(at)],
            Builtin::BlockIdx(at) => self.trace.index[axis(at)],
            Builtin::ClusterDim(at) => trial.cluster[axis(at)],
            Builtin::GridDim(at) => {
                trial.launch.and_then(|launch| launch.grid[axis(at)]).unwrap_or_else(|| {
                    if !self.remarks.chosen.contains(&Chosen::Grid) {
                        self.remarks.chosen.push(Chosen::Grid);
                    }
                    let least = trial.cluster[axis(at)].saturating_mul(if at == 0 { 2 } else { 1 });
                    least.saturating_add(trial.first_block[axis(at)])
                })
            }
        };
        Held::Same(number.into())
    }

    fn address(&self, variable: VariableId) -> Held {
        let region = match self.kernel.subject.program.variables[variable].space {
            Space::Shared => {
                let Some((start, _)) = self.kernel.layout.extent(variable, 0) else { return Held::Unknown };
                return Held::Same(layout::pointer(
                    Region::Shared,
                    0,
                    start | (self.rank as u64) << RANK_SHIFT,
                ));
            }
            Space::Local => Region::Local,
            _ => Region::Static,
        };
        Held::Same(layout::pointer(region, index(variable), 0))
    }

    /// What an intrinsic gives, for those that only compute.
    pub(super) fn result(
        &mut self,
        value: Value,
        intrinsic: Intrinsic,
        operands: &[Value],
        active: Threads,
    ) -> Held {
        let ty = self.function[value].ty;
        match (intrinsic, operands) {
            (Intrinsic::Hide | Intrinsic::Aligned, &[operand, ..]) => self.held(operand),
            (Intrinsic::ToShared, &[pointer]) => {
                self.apply(value, &[pointer], |[bits, ..]| Some(bits & 0xffff_ffff))
            }
            (Intrinsic::FromShared, &[offset]) => self.apply(value, &[offset], |[bits, ..]| {
                Some(layout::pointer(Region::Shared, 0, bits & 0xffff_ffff))
            }),
            (Intrinsic::InBlock, &[_, _]) => {
                self.apply(value, operands, |[pointer, rank, _]| Some(layout::in_block(pointer, rank)))
            }
            // An index that is not known leaves a pointer in its space.
            (Intrinsic::IsIn(space), &[pointer]) if !self.held(pointer).is_known() => {
                let subject = self.kernel.subject;
                let own = subject.compiled.expanded_origins.space(subject.program, pointer);
                own.map_or(Held::Unknown, |own| Held::Same((own == space).into()))
            }
            (Intrinsic::IsIn(Space::Shared), &[_]) => self.apply(value, operands, |[pointer, ..]| {
                Some(matches!(layout::parts(pointer), Some((Region::Shared, ..))).into())
            }),
            (Intrinsic::IsIn(Space::Global), &[_]) => self.apply(value, operands, |[pointer, ..]| {
                Some(matches!(layout::parts(pointer), Some((Region::Global | Region::Static, ..))).into())
            }),
            (Intrinsic::Shuffle(mode), &[_, moved, by, width]) => self.shuffle(mode, [moved, by, width]),
            (Intrinsic::ActiveMask, _) => self.values.tabulate(|_, thread| active.warp(thread / 32).into()),
            (Intrinsic::WarpVote(vote), &[_, predicate]) => {
                let Some(passing) = self.values.truth(self.held(predicate), active) else {
                    return Held::Unknown;
                };
                self.values.tabulate(|_, thread| {
                    let (lanes, all) = (passing.warp(thread / 32), active.warp(thread / 32));
                    let bits = match vote {
                        Vote::All => (lanes == all).into(),
                        Vote::Any => (lanes != 0).into(),
                        Vote::Count => lanes.count_ones(),
                        Vote::Ballot => lanes,
                    };
                    eval::normalize(ty, bits.into())
                })
            }
            _ => Held::Unknown,
        }
    }

    fn shuffle(&mut self, mode: Shuffle, operands: [Value; 3]) -> Held {
        match operands.map(|operand| self.held(operand)) {
            [moved @ Held::Each(_), by, Held::Same(width @ (1 | 2 | 4 | 8 | 16 | 32))] if by.is_known() => {
                self.values.tabulate(|values, thread| {
                    let source =
                        source_thread(mode, thread as i64, values.of(by, thread) as i64, width as i64);
                    values.of(moved, (source as usize).min(values.threads - 1))
                })
            }
            [same @ (Held::Same(_) | Held::Alike(_) | Held::Token), ..] => same,
            _ => Held::Unknown,
        }
    }
}

//! What one instruction does with an address into the variable: it passes it on, touches it, or lets it escape.

use ir::{Builtin, Intrinsic, Op, Scalar, Space, Value};
use source::Span;

use super::frame::Frame;
use super::run::Run;
use super::state::{Content, Known, Slot, State};
use super::{Pointer, Question, Range, Touch};

impl Run<'_> {
    /// An instruction that holds no others and does not jump.
    pub fn step(&mut self, frame: &mut Frame, value: Value, state: &mut State) -> Known {
        let function = frame.function;
        let (op, ty, span) = (&function[value].op, function[value].ty, function[value].span.or(frame.site));
        match *op {
            Op::Address(id) if id == self.question.variable => {
                self.uses.mentions.insert(span);
                let (subscripts, constants, may_be_other) = Default::default();
                let (offset, row_zeros) = (Range::exactly(0), i128::BITS);
                return Known::Address(Pointer {
                    subscripts,
                    offset,
                    row_zeros,
                    mention: span,
                    constants,
                    may_be_other,
                });
            }
            Op::Argument(n) => return frame.arguments.get(n as usize).cloned().unwrap_or(Known::Nothing),
            Op::Builtin(Builtin::ThreadIdx(axis)) => {
                return self.read(frame, value, Slot::Thread(axis), state);
            }
            Op::Get(register) => {
                return state.get(&Slot::Register(register)).map_or(Known::Nothing, |it| it.known.clone());
            }
            Op::Set(register, new) => self.write(Slot::Register(register), frame.known(new), state),
            Op::Load { address, count, access } => match frame.plain(address) {
                Some(id) => return self.read(frame, value, Slot::Variable(id), state),
                None => {
                    self.touch(frame.known(address), span, (ty.size() * count).into(), access.align, false)
                }
            },
            Op::Store { address, ref values, access } => match (frame.plain(address), &values[..]) {
                (Some(id), &[new]) => self.write(Slot::Variable(id), frame.known(new), state),
                _ => {
                    values.iter().for_each(|&stored| self.escape(frame.known(stored), span));
                    let bytes: u32 = values.iter().map(|&stored| function[stored].ty.size()).sum();
                    self.touch(frame.known(address), span, bytes.into(), access.align, true);
                }
            },
            Op::Copy { to, from, bytes, align, .. } => {
                self.escape(frame.known(bytes), span);
                self.touch(frame.known(to), span, frame.range(bytes).max, align, true);
                self.touch(frame.known(from), span, frame.range(bytes).max, align, false);
            }
            Op::Fill { to, byte, bytes, align, .. } => {
                [byte, bytes].into_iter().for_each(|number| self.escape(frame.known(number), span));
                self.touch(frame.known(to), span, frame.range(bytes).max, align, true)
            }
            Op::Atomic { address, value: operand, expected, .. } => {
                expected.into_iter().chain([operand]).for_each(|other| self.escape(frame.known(other), span));
                let bytes = function[operand].ty.size();
                self.touch(frame.known(address), span, bytes.into(), bytes, true);
            }
            Op::Element { base, index, stride } => match (frame.known(base), self.question.pitch) {
                (Known::Address(pointer), Some(pitch))
                    if !matches!(frame.known(index), Known::Address(_)) =>
                {
                    let bytes = self.dimensions.as_ref().map_or(1, |it| it.element_bytes);
                    let lost = || Pointer { offset: Range::of_type(Scalar::I64), ..pointer.clone() };
                    return Known::Address(pitch.element(frame, value, pointer, bytes).unwrap_or_else(lost));
                }
                (base, _) => {
                    self.escape(frame.known(index), span);
                    if let Known::Address(pointer) = base {
                        return Known::Address(self.element(pointer.clone(), frame.range(index), stride));
                    }
                }
            },
            Op::Subscript { .. } => {}
            Op::Select { then, otherwise, .. } => {
                return frame.known(then).join(frame.known(otherwise), Range::join);
            }
            Op::Call { callee, ref arguments } => {
                let arguments = arguments.iter().map(|&argument| frame.known(argument).clone()).collect();
                return self.follow(callee, arguments, ty, state, span);
            }
            _ => return self.compute(frame, value, span),
        }
        Known::Nothing
    }

    /// Any other instruction. One that is not named here lets an address escape.
    fn compute(&mut self, frame: &Frame, value: Value, span: Span) -> Known {
        let Question { program, variable, kernel, pitch, .. } = self.question;
        let (op, ty) = (&frame.function[value].op, frame.function[value].ty);
        let is_shared = program.variables[variable].space == Space::Shared;
        let is_address = |operand: Value| matches!(frame.known(operand), Known::Address(_));
        match *op {
            // On its way to inline PTX, an address in shared memory is a number for a while.
            Op::Convert(same) | Op::Bitcast(same) if is_shared && is_address(same) && ty.size() >= 4 => {
                return frame.known(same).clone();
            }
            Op::Intrinsic(Intrinsic::ToShared | Intrinsic::FromShared | Intrinsic::Hide, ref operands)
                if is_shared && operands.first().is_some_and(|&first| is_address(first)) =>
            {
                return frame.known(operands[0]).clone();
            }
            Op::Intrinsic(
                kind @ (Intrinsic::LoadMatrix { .. } | Intrinsic::StoreMatrix { .. }),
                ref operands,
            ) => {
                let writes = matches!(kind, Intrinsic::StoreMatrix { .. });
                operands.iter().take(1).for_each(|&row| self.touch(frame.known(row), span, 16, 16, writes));
                operands.iter().skip(1).for_each(|&other| self.escape(frame.known(other), span));
                return Known::Nothing;
            }
            Op::Intrinsic(Intrinsic::CopyAsync { bytes }, ref operands) => {
                let (width, align) = (bytes.into(), bytes.into());
                operands.iter().take(1).for_each(|&to| self.touch(frame.known(to), span, width, align, true));
                operands.iter().skip(1).for_each(|&other| self.escape(frame.known(other), span));
                return Known::Nothing;
            }
            Op::CallIndirect { .. } => {
                self.uses.is_partial |= program.variables[variable].owner != Some(kernel)
            }
            // `wmma` asks which space its tile is in.
            Op::Intrinsic(Intrinsic::IsIn(_), _) if pitch.is_some() => return Known::Nothing,
            _ => {}
        }
        let range = frame.arithmetic(value, self.question.block);
        let whole = || range.unwrap_or(Range::of_type(ty));
        if let Some(split) = pitch.filter(|_| ty.is_integer()).and_then(|it| it.result(frame, value, whole()))
        {
            return Known::Split(Box::new(split));
        }
        op.for_each_operand(|operand| self.escape(frame.known(operand), span));
        range.map_or(Known::Nothing, Known::Integer)
    }

    fn element(&self, mut pointer: Pointer, index: Range, stride: i64) -> Pointer {
        let next =
            self.dimensions.as_ref().and_then(|dimensions| dimensions.stride(pointer.subscripts.len()));
        if next == Some(stride as u64) && pointer.offset == Range::exactly(0) {
            pointer.subscripts.push(index);
        } else {
            pointer.offset = pointer.offset.plus(index.times(Range::exactly(stride.into())));
        }
        pointer
    }

    fn read(&self, frame: &mut Frame, load: Value, slot: Slot, state: &mut State) -> Known {
        let content = state.entry(slot).or_insert(Content { known: Known::Nothing, since: self.steps });
        if !matches!(content.known, Known::Address(_)) && frame.is_settled(load) {
            frame.loaded_from.insert(load, (slot, content.since));
        } else {
            frame.loaded_from.remove(&load);
        }
        content.known.clone()
    }

    fn write(&mut self, slot: Slot, known: &Known, state: &mut State) {
        if let Slot::Variable(id) = slot
            && known.is_followed()
            && !self.uses.holders.contains(&id)
        {
            self.uses.holders.push(id);
        }
        state.insert(slot, Content { known: known.clone(), since: self.steps });
    }

    fn touch(&mut self, address: &Known, span: Span, bytes: i128, align: u32, writes: bool) {
        if let Known::Address(at) = address {
            self.touches.insert(Touch { span, at: at.clone(), bytes, align, writes });
        }
    }

    pub fn escape(&mut self, known: &Known, span: Span) {
        match known {
            Known::Address(_) => _ = self.uses.escape.get_or_insert(span),
            Known::Split(split) => self.uses.strayed.extend(split.constants.iter().copied()),
            _ => {}
        }
    }
}

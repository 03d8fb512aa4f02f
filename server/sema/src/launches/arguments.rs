//! What the folded host code hands to a kernel: numbers, buffers, and aggregates of both.

use ir::{Argument, Function, Member, Op, Program, Scalar, Space, TypeId, TypeKind, Value};

use super::paths::Reached;
use super::sites::Passed;

/// A pointer's name in the host code, and what it points to.
type Named = (String, Option<TypeId>);

/// Reads the sites of one launch: the launch itself, and the uploads before it.
pub struct Reader<'r> {
    program: &'r Program,
    function: &'r Function,
    /// One name for each pointer, so that two arguments have the same only if they share a buffer.
    buffers: Vec<(Value, String)>,
}

impl<'r> Reader<'r> {
    pub fn new(program: &'r Program, function: &'r Function) -> Reader<'r> {
        Reader { program, function, buffers: Vec::new() }
    }

    /// Takes one argument's operands off `values`. `name` is for a buffer that has none of its own.
    pub fn argument(
        &mut self,
        reached: &Reached,
        values: &mut &[Value],
        passed: &Passed,
        name: &str,
    ) -> Argument {
        let count = if let Passed::Fields(offsets) = passed { offsets.len() } else { 1 };
        let Some(own) = values.split_off(..count) else { return Argument::Unknown };
        match passed {
            Passed::Scalar(variable) => {
                self.scalar(reached, own[0], variable.clone().unwrap_or((name.into(), None)))
            }
            Passed::Fields(offsets) => {
                let members = offsets.iter().zip(own).map(|(&offset, &value)| Member {
                    offset,
                    size: self.function[value].ty.size().into(),
                    value: self.scalar(reached, value, (name.into(), None)),
                });
                Argument::Fields(members.filter(|member| member.value != Argument::Unknown).collect())
            }
        }
    }

    fn scalar(&mut self, reached: &Reached, value: Value, named: Named) -> Argument {
        match (reached.known(self.function, value), &self.function[value]) {
            (Some(bits), _) => Argument::Bits(bits),
            (_, inst) if inst.op == Op::Undefined => Argument::Unknown,
            (_, inst) if inst.ty == Scalar::Ptr => self.pointer(value, named),
            // A handle, such as a texture object, is a pointer in an integer.
            (_, &ir::Inst { op: Op::Convert(pointer), ty, .. })
                if ty.size() == 8 && self.function[pointer].ty == Scalar::Ptr =>
            {
                self.pointer(pointer, named)
            }
            _ => Argument::Unknown,
        }
    }

    /// Whether an argument that was read so far points into the same buffer.
    pub fn has_met(&self, pointer: Value) -> bool {
        let base = self.function.root(pointer);
        self.buffers.iter().any(|buffer| buffer.0 == base)
    }

    /// `cudaHostRegister` lets kernels use a variable of the host. Which one it was handed is not followed.
    fn may_be_mapped(&self, variable: ir::VariableId) -> bool {
        matches!(self.program.variables[variable].space, Space::Host | Space::Local)
            && self.program.functions.values().any(|function| function.name == "cudaHostRegister")
    }

    fn pointer(&mut self, pointer: Value, mut named: Named) -> Argument {
        let base = self.function.root(pointer);
        let offset = opt::constant_offset(self.function, pointer).map(|(_, offset)| offset);
        match self.function[base].op {
            Op::Address(variable) if self.may_be_mapped(variable) => return Argument::Unknown,
            Op::Address(variable) => return Argument::Address(variable),
            Op::FunctionAddress(_) | Op::Const(_) => return Argument::Unknown,
            Op::Argument(at) => named = self.parameter(at).unwrap_or(named),
            _ => {}
        }
        let (mut name, element) = named;
        match self.buffers.iter().find(|buffer| buffer.0 == base) {
            Some(buffer) => name = buffer.1.clone(),
            None => {
                while name.is_empty() || self.buffers.iter().any(|buffer| buffer.1 == name) {
                    name.push('_');
                }
                self.buffers.push((base, name.clone()));
            }
        }
        offset.map_or(Argument::Unknown, |offset| Argument::Buffer { name, element, offset })
    }

    /// A pointer that the host function is given itself.
    fn parameter(&self, at: u32) -> Option<Named> {
        let parameter = self.function.parameters.get(at as usize)?;
        let TypeKind::Pointer(element) = self.program.types[parameter.ty].kind else { return None };
        Some((self.program.variables[parameter.variable?].name.clone(), element))
    }
}

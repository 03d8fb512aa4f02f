//! The IR as text, for tests and for `cudalint dump`.

use std::fmt::Write;

use crate::{Access, Function, Op, Program, Value, eval};

impl Program {
    pub fn print(&self, function: &Function) -> String {
        let mut out = format!("fn {}{} {{\n", function.name, function.template_args);
        self.print_block(function, &function.body, 1, &mut out);
        out + "}\n"
    }

    fn print_block(&self, function: &Function, block: &[Value], depth: usize, out: &mut String) {
        let indent = "  ".repeat(depth);
        for &value in block {
            let inst = &function[value];
            let _ =
                write!(out, "{indent}v{}: {:?} = {}", value.into_raw(), inst.ty, self.head(function, value));
            inst.op.for_each_operand(|operand| *out += &format!(" v{}", operand.into_raw()));
            for inner in inst.op.blocks() {
                *out += " {\n";
                self.print_block(function, inner, depth + 1, out);
                let _ = write!(out, "{indent}}}");
            }
            out.push('\n');
        }
    }

    /// An instruction without its operands and blocks.
    fn head(&self, function: &Function, value: Value) -> String {
        let inst = &function[value];
        match &inst.op {
            Op::Const(bits) if inst.ty.is_float() => format!("{:?}", eval::to_f64(inst.ty, *bits)),
            Op::Const(bits) => (*bits as i64).to_string(),
            Op::Undefined => "undefined".into(),
            Op::Argument(n) => format!("argument {n}"),
            Op::Builtin(builtin) => format!("{builtin:?}"),
            Op::Address(id) => format!("&{}#{}", self.variables[*id].name, id.into_raw()),
            Op::FunctionAddress(id) => format!("&{}", self.functions[*id].name),
            Op::Element { stride, .. } => format!("element*{stride}"),
            Op::Unary(op, _) => format!("{op:?}"),
            Op::Binary(op, ..) => format!("{op:?}"),
            Op::Compare(op, ..) => format!("{op:?}"),
            Op::Convert(_) => "convert".into(),
            Op::Bitcast(_) => "bitcast".into(),
            Op::Select { .. } => "select".into(),
            Op::Math(math, _) => math.name().into(),
            Op::Part(_, n) => format!("part {n}"),
            Op::Get(register) => format!("get r{}", register.into_raw()),
            Op::Set(register, _) => format!("set r{}", register.into_raw()),
            Op::Load { count, access, .. } => format!("load x{count} {}", manner(*access)),
            Op::Store { access, .. } => format!("store {}", manner(*access)),
            Op::Copy { align, .. } => format!("copy align {align}"),
            Op::Fill { align, .. } => format!("fill align {align}"),
            Op::Atomic { op, ordering, .. } => {
                format!("atomic {op:?} {:?} {:?}", ordering.order, ordering.scope)
            }
            Op::Subscript { length, .. } => format!("subscript of {length}"),
            Op::Call { callee, .. } => format!("call {}", self.functions[*callee].name),
            Op::CallIndirect { .. } => "call".into(),
            Op::Intrinsic(intrinsic, _) => format!("{intrinsic:?}"),
            Op::Launch { kernel, .. } => format!("launch {}", self.functions[*kernel].name),
            Op::Unknown(unknown, _) => format!("{:?} ({})", unknown.kind, unknown.reason),
            Op::If { .. } => "if".into(),
            Op::Scope(_) => "scope".into(),
            Op::Loop { unroll, .. } => format!("loop {unroll:?}"),
            Op::Break(target) => format!("break v{}", target.into_raw()),
            Op::Return(_) => "return".into(),
        }
    }
}

fn manner(access: Access) -> String {
    match access.is_plain() {
        true => format!("align {}", access.align),
        false => format!("align {} {:?}", access.align, access.manner),
    }
}

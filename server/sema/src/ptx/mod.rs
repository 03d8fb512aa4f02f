//! Inline PTX, lowered to the IR.

use ir::{Builder, Op, Scalar, Unknown, UnknownKind, Value};

/// One operand of an `asm` statement.
pub struct Operand<'a> {
    /// Without its quotes: `=r`, `+f`, `l`, `n`.
    pub constraint: &'a str,
    /// None for an `=` output.
    pub input: Option<Value>,
    /// The type of the C++ expression.
    pub ty: Scalar,
}

/// `template` is the decoded text of the string, and `operands` are the outputs and then the inputs.
/// Gives one value for each output, of that operand's type.
pub fn lower(builder: &mut Builder, _template: &str, operands: &[Operand]) -> Vec<Value> {
    let reason = "inline PTX".to_owned();
    let unknown = Unknown { kind: UnknownKind::Opaque, category: "inline PTX", reason, cause: None };
    let all =
        builder.effect(Op::Unknown(Box::new(unknown), operands.iter().filter_map(|o| o.input).collect()));
    let outputs = operands.iter().filter(|operand| operand.constraint.starts_with(['=', '+']));
    outputs.zip(0..).map(|(operand, at)| builder.push(Op::Part(all, at), operand.ty)).collect()
}

//! Edits that take a variable out of local memory.

use analysis::storage::Cure;
use ir::{Op, VariableId};
use source::Span;

use super::code::Code;
use super::{Edit, Method, Proposal};
use crate::Context;

pub fn propose(cx: &Context, at: Span) -> Option<Proposal> {
    let variables = &cx.program().variables;
    let is_reported = |id: VariableId| (cx.moved)(variables[id].span) == at;
    let (id, cure) = cx
        .facts
        .storage
        .variables
        .iter()
        .find_map(|it| is_reported(it.variable).then_some(it.variable).zip(it.cure.as_ref()))?;
    let name = cx.name(id);
    let (title, edits, is_safe) = match cure {
        Cure::Unroll(loops) => {
            let mut edits: Vec<Edit> = loops.iter().map(|&head| unroll(cx, head)).collect::<Option<_>>()?;
            edits.sort_by_key(|edit| edit.span);
            edits.dedup();
            let which = if edits.len() == 1 { "loop that indexes" } else { "loops that index" };
            (format!("Add `#pragma unroll` to the {which} {name}"), edits, true)
        }
        Cure::MakeStatic => {
            // `static` would reach the other variables of the declaration too.
            let is_alone = variables.values().all(|other| {
                other.declaration != variables[id].declaration || other.span == variables[id].span
            });
            (
                format!("Make {name} `static`"),
                vec![prefix(cx, id, "static ")?],
                is_alone && variables[id].is_const,
            )
        }
        Cure::GridConstant if cx.subject.target.arch.has_grid_constant && is_declared_once(cx) => {
            let words =
                if variables[id].is_const { "__grid_constant__ " } else { "const __grid_constant__ " };
            (
                format!("Make {name} `__grid_constant__`"),
                vec![prefix(cx, id, words)?],
                variables[id].is_const || !is_lent(cx, id),
            )
        }
        _ => return None,
    };
    Some(Proposal { title, edits, is_safe, method: Method::LeaveLocalMemory })
}

fn unroll(cx: &Context, head: Span) -> Option<Edit> {
    let (code, head) = Code::around(cx, head)?;
    ["for", "while", "do"].iter().find(|word| code.has_word_at(head.start, word))?;
    let before = code.bare[..head.start].trim_end();
    let above = &before[code.line_start(before.len())..];
    if above.trim_start().starts_with('#')
        && let Some(word) = above.find("unroll")
    {
        return Some(code.replace(before.len() - above.len() + word..before.len(), "unroll"));
    }
    Some(
        code.lines_above(head.start, &["#pragma unroll"])
            .unwrap_or_else(|| code.insert(head.start, "_Pragma(\"unroll\") ")),
    )
}

/// None if a macro writes the declaration.
fn prefix(cx: &Context, id: VariableId, words: &str) -> Option<Edit> {
    let variable = &cx.program().variables[id];
    let (code, declaration) = Code::around(cx, variable.declaration)?;
    let is_written_out =
        cx.text(variable.span) == variable.name && variable.declaration.start < variable.span.start;
    is_written_out.then(|| code.insert(declaration.start, words))
}

/// Every declaration of a kernel has to agree on `__grid_constant__`.
fn is_declared_once(cx: &Context) -> bool {
    let kernel = cx.function();
    Code::around(cx, kernel.span).is_some_and(|(code, name)| {
        let is_declaration = |at: usize| {
            code.bare[..at].rsplit([';', '{', '}']).next().is_some_and(|head| head.contains("__global__"))
        };
        code.mentions(&kernel.name, 0..code.bare.len())
            .iter()
            .all(|it| it.name == name || !is_declaration(it.name.start))
    })
}

/// Whether a pointer or a reference to it is made, which might not compile once it is `const`.
fn is_lent(cx: &Context, id: VariableId) -> bool {
    let kernel = cx.function();
    let is_inside = |value: ir::Value| kernel[kernel.root(value)].op == Op::Address(id);
    kernel.insts.values().any(|inst| match &inst.op {
        Op::Call { arguments: values, .. } | Op::Store { values, .. } => {
            values.iter().any(|&value| is_inside(value))
        }
        _ => false,
    })
}

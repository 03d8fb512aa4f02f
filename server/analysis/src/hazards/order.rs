//! Where two racing accesses stand in their function, and where a barrier would part them.

use ir::{Function, Op, Value};
use source::Span;

/// The loop whose back edge leads from `first` to `second`, and the place before which a barrier
/// could go. `is_by_all` says that the whole block makes one of the accesses.
pub fn between(
    function: &Function,
    first: Value,
    second: Value,
    is_at_once: bool,
    is_by_all: bool,
) -> (Option<Span>, Option<Span>) {
    let [(from, from_position), (to, to_position)] = [first, second].map(|inst| locate(function, inst));
    let common = from.iter().zip(&to).take_while(|(a, b)| a == b).count().min(to.len().saturating_sub(1));
    let (around, inside) = to.split_at(common);
    let is_loop = |inst: &&Value| matches!(function[**inst].op, Op::Loop { .. });
    let across = around.iter().rfind(is_loop).filter(|_| to_position <= from_position && !is_at_once);
    let is_in_branch = around.iter().any(|&inst| matches!(function[inst].op, Op::If { .. }));
    let place = inside.iter().find(|&&inst| !matches!(function[inst].op, Op::Scope(_)));
    let span = |&inst: &Value| function[inst].span;
    (across.map(span), place.filter(|_| !is_at_once && (is_by_all || !is_in_branch)).map(span))
}

/// The instructions that hold `target`, outermost first and ending with itself, and its position.
fn locate(function: &Function, target: Value) -> (Vec<Value>, usize) {
    fn search(function: &Function, block: &[Value], target: Value, found: &mut (Vec<Value>, usize)) -> bool {
        block.iter().any(|&inst| {
            found.0.push(inst);
            found.1 += 1;
            let holds = inst == target
                || function[inst].op.blocks().any(|inner| search(function, inner, target, found));
            if !holds {
                found.0.pop();
            }
            holds
        })
    }
    let mut found = (Vec::new(), 0);
    search(function, &function.body, target, &mut found);
    found
}

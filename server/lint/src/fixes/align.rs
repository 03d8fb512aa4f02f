//! Edits that turn a thread's neighbouring accesses to global memory into vector accesses, such as of `float4`.
//!
//! nvcc merges them itself once it knows that they are aligned, which it cannot know of a kernel's argument. So
//! the edit leaves the accesses as they are, and states the alignment at the top of the kernel.

use analysis::access::{Access, Object, Operation};
use ir::{Op, Space, Sync, Value, VariableId};
use rustc_hash::FxHashMap;
use source::Span;

use super::code::Code;
use super::promises::{self, VECTOR, Walk};
use super::storage::written_out;
use super::{Edit, Method, Promise, Proposal, Texts};
use crate::{Context, words};

/// For all the buffers that the kernel steps through as it does at `at`, and then for that one alone.
pub fn propose(cx: &Context, texts: &Texts, at: Span) -> Vec<Proposal> {
    let is_spread = |access: &&Access| {
        access.space == Space::Global
            && u64::from(access.width) < VECTOR
            && access.cost().is_some_and(|cost| cost.actual.max > cost.ideal && cost.stride.is_some())
    };
    let spread = || cx.facts.accesses.accesses.iter().filter(is_spread);
    let Some(found) = spread().find(|access| (cx.moved)(access.span) == at) else { return Vec::new() };
    if let Object::Variable(array) = found.object {
        return Vec::from_iter(of_array(cx, texts, array));
    }
    let stride = |access: &Access| access.cost().and_then(|cost| cost.stride.clone());
    let mut choices: Vec<Vec<Promise>> = Vec::new();
    for walk in [Walk::Anywhere, Walk::ByElements] {
        let Some(own) = promises::needed(cx, found, walk) else { continue };
        let mut all = own.clone();
        for access in spread().filter(|access| stride(access) == stride(found)) {
            let is_new = |parameter: usize| all.iter().all(|known| known.parameter != parameter);
            if matches!(access.object, Object::Argument(n) if is_new(n as usize)) {
                let more = promises::needed(cx, access, walk).into_iter().flatten();
                all.extend(Vec::from_iter(more.filter(|it| is_new(it.parameter))));
            }
        }
        for choice in [all, own] {
            choices.extend((!choices.contains(&choice)).then_some(choice));
        }
    }
    let plain = choices.iter().map(|promises| (promises, false));
    let restricted = choices.iter().filter(|_| is_held_apart(cx, found)).map(|promises| (promises, true));
    let proposals = plain.chain(restricted);
    proposals.filter_map(|(promises, restricts)| proposal(cx, texts, promises.clone(), restricts)).collect()
}

/// Whether an access to another buffer stands between this one and its neighbours, so that nvcc can merge them only
/// if it knows the buffers to be distinct. With that knowledge it may move accesses past barriers too, so a kernel
/// that has any is left alone.
fn is_held_apart(cx: &Context, own: &Access) -> bool {
    let function = &cx.subject.compiled.expanded;
    let global = cx.facts.accesses.accesses.iter().filter(|access| access.space == Space::Global);
    let accesses = FxHashMap::from_iter(global.map(|access| ((access.span, access.operation), access)));
    let is_restrict = |object: Object| matches!(object, Object::Argument(n) if cx.function().parameters.get(n as usize).is_some_and(|it| it.is_restrict));
    let in_order = |block: &[Value]| {
        let mut found: Vec<&Access> = Vec::new();
        function.walk(block, &mut |_, inst| match inst.op {
            Op::Load { .. } => found.extend(accesses.get(&(inst.span, Operation::Load))),
            Op::Store { .. } => found.extend(accesses.get(&(inst.span, Operation::Store))),
            _ => {}
        });
        found
    };
    let is_obstacle = |other: &&Access| {
        other.object != own.object
            && !is_restrict(other.object)
            && (other.operation.writes() || own.operation.writes())
    };
    let is_between = |all: &[&Access]| {
        let is_own = |it: &&Access| it.object == own.object;
        let ends = all.iter().position(is_own).zip(all.iter().rposition(is_own));
        ends.is_some_and(|(first, last)| all[first..last].iter().any(is_obstacle))
    };
    let is_in_loop =
        |inst: &ir::Inst| matches!(&inst.op, Op::Loop { body, .. } if is_between(&in_order(body).repeat(2)));
    !is_restrict(own.object)
        && function
            .insts
            .values()
            .all(|inst| inst.op.sync() == Sync::Nobody && !matches!(inst.op, Op::Atomic { .. }))
        && (is_between(&in_order(&function.body)) || function.insts.values().any(is_in_loop))
}

/// A `__device__` array is as aligned as its definition asks.
fn of_array(cx: &Context, texts: &Texts, id: VariableId) -> Option<Proposal> {
    let (variable, (code, name)) = (&cx.program().variables[id], written_out(cx, texts, id)?);
    let specifiers = code.written.before_name(name);
    let space = code.written.words(specifiers.clone()).find(|word| word.name == "__device__")?;
    let is_plain = u64::from(variable.align) < VECTOR
        && !texts.is_macro(space.name)
        && !texts
            .may_hold(code.span(specifiers), |token| matches!(token, "extern" | "alignas" | "__align__"));
    is_plain.then(|| Proposal {
        title: format!("Align {} for vector accesses", cx.name(id)),
        edits: vec![code.insert(space.span.range().end, format!(" __align__({VECTOR})"))],
        method: Method::Align {
            kernel: (cx.moved)(cx.function().span),
            promises: Vec::new(),
            restricted: Vec::new(),
        },
        new_name: None,
    })
}

fn proposal(cx: &Context, texts: &Texts, mut promises: Vec<Promise>, restricts: bool) -> Option<Proposal> {
    let (code, brace) = Code::of_kernel(cx, texts)?;
    promises.sort_by_key(|promise| promise.parameter);
    let (mut edits, mut statements, mut buffers) = (Vec::new(), Vec::new(), Vec::new());
    let mut restricted = Vec::new();
    for &Promise { parameter, is_address, multiple } in &promises {
        let id = cx.function().parameters.get(parameter)?.variable?;
        let (variable, (_, at)) = (&cx.program().variables[id], written_out(cx, texts, id)?);
        let (name, start) = (&variable.name, (cx.moved)(variable.declaration).range().start);
        let before: Vec<_> = code.written.words(start..at).collect();
        let star = before.iter().rposition(|word| word.name == "*");
        if texts.may_hold(super::texts::span_in(code.written.file.id, start..at), |token| {
            token == "__grid_constant__"
        }) {
            return None;
        }
        if variable.is_const {
            let word = before[star.unwrap_or(0)..].iter().find(|word| word.name == "const")?;
            edits.push(without_word(code, word.span));
        }
        if !is_address {
            statements.push(format!("if ({name} % {multiple} != 0) __trap();"));
            statements.push(format!("{name} &= ~{}; /* So each row starts aligned. */", multiple - 1));
            continue;
        }
        let is_plain = code.written.neighbours(at)[1] != "[" && before.iter().all(|word| word.name != "(");
        let written = star.filter(|_| is_plain).map(|star| code.text(start..before[star].span.range().end));
        if restricts && !cx.function().parameters[parameter].is_restrict {
            edits.push(written.map(|_| code.insert(at, "__restrict__ "))?);
            restricted.push(parameter);
        }
        // In the body, a parameter hides a type of the same name.
        let is_parameter = |token: &str| {
            let mut all = cx.function().parameters.iter().filter_map(|it| it.variable);
            all.any(|id| cx.program().variables[id].name == token)
        };
        let written = written.filter(|_| !texts.may_hold(code.span(start..at), is_parameter));
        let ty =
            written.map_or(format!("decltype({name})"), |ty| Vec::from_iter(ty.split_whitespace()).join(" "));
        statements.push(format!("{name} = ({ty})__builtin_assume_aligned({name}, {multiple});"));
        buffers.push(cx.name(id));
    }
    edits.push(code.first_in(brace, &statements)?);
    let verb = if buffers.len() == 1 { "is" } else { "are" };
    let also = if restricts { " and distinct" } else { "" };
    let title =
        format!("Tell nvcc that {} {verb} aligned{also} for vector accesses", words::list(&buffers, "and"));
    let method = Method::Align { kernel: (cx.moved)(cx.function().span), promises, restricted };
    Some(Proposal { title, edits, method, new_name: None })
}

fn without_word(code: Code, word: Span) -> Edit {
    let (start, end) = (word.range().start, word.range().end);
    code.replace(start..end + usize::from(code.text(end..end + 1) == " "), "")
}

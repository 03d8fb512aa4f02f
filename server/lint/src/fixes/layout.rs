//! Edits that move a shared array's elements to other banks: padding, and XOR swizzles.

use std::ops::Range;

use analysis::access::{Object, Operation};
use gpu::banks::Kind;
use ir::{Op, TypeKind, VariableId};
use opt::Origin;
use source::Span;

use super::code::{Code, Mention, operand};
use super::{Edit, Method, Proposal};
use crate::Context;
use crate::words::count;

const TRIED_PADDINGS: usize = 4;

/// A static shared array whose every use is in sight and has all its subscripts.
struct Array {
    id: VariableId,
    name: String,
    code: Code,
    lengths: Vec<u64>,
    element_bytes: u64,
    /// The elements that its widest access takes at once, which have to stay side by side.
    vector: u64,
    /// The elements that span all the banks.
    period: u64,
    declaration: Mention,
    uses: Vec<Mention>,
    /// Where the function that declares it starts, or its own declaration.
    home: usize,
    /// Whether no pointer into it can step from one element to another.
    is_safe: bool,
}

pub fn propose(cx: &Context, at: Span) -> Vec<Proposal> {
    let accesses = cx.facts.accesses.accesses.iter().filter(|access| (cx.moved)(access.span) == at);
    let mut arrays = accesses
        .filter_map(|access| if let Object::Variable(id) = access.object { array(cx, id) } else { None });
    let Some(array) = arrays.next() else { return Vec::new() };
    match array.lengths[..] {
        [length] => flat_swizzles(&array, length),
        [.., columns] => [paddings(cx, &array, columns), row_swizzles(&array, columns)].concat(),
        [] => Vec::new(),
    }
}

fn array(cx: &Context, id: VariableId) -> Option<Array> {
    let (program, variable) = (cx.program(), &cx.program().variables[id]);
    let (mut lengths, mut element) = (Vec::new(), program.type_of(id));
    while let TypeKind::Array { element: inner, length } = element.kind {
        lengths.push(length?);
        element = &program.types[inner];
    }
    let size = element.size.filter(|&size| size > 0 && !lengths.is_empty())?;
    let (code, name) = Code::around(cx, variable.span)?;
    let extent = variable.owner.map(|owner| (cx.moved)(program.functions[owner].extent).range());
    let end = extent.as_ref().map_or(code.bare.len(), |extent| extent.end);
    let mut uses = code.mentions(&variable.name, name.start..end);
    let is_in_sight = |span: Span| {
        let span = (cx.moved)(span);
        span.file == (cx.moved)(variable.span).file
            && uses.iter().any(|it| it.name.start == span.start as usize)
    };
    let mut addresses = program
        .functions
        .values()
        .flat_map(|function| function.insts.values())
        .filter(|inst| inst.op == Op::Address(id));
    let is_whole = uses.first()?.name == name && uses.iter().all(|it| it.subscripts.len() == lengths.len());
    if !is_whole || !addresses.all(|inst| is_in_sight(inst.span)) {
        return None;
    }
    let widths = cx
        .facts
        .accesses
        .accesses
        .iter()
        .filter(|access| access.object == Object::Variable(id))
        .map(|access| access.width);
    let declaration = uses.remove(0);
    Some(Array {
        id,
        name: variable.name.clone(),
        lengths,
        element_bytes: size,
        vector: (u64::from(widths.max()?.max(4)) / size).max(1),
        period: (u64::from(cx.subject.target.arch.banks.period()) / size).max(1),
        home: extent.map_or((cx.moved)(variable.declaration).start as usize, |extent| extent.start),
        is_safe: variable.owner.is_some() && uses.iter().all(|it| stays_in_element(cx, id, &code, it)),
        code,
        declaration,
        uses,
    })
}

/// `&tile[y][x]` is harmless if it is used at once, by a cast or an atomic.
fn stays_in_element(cx: &Context, id: VariableId, code: &Code, mention: &Mention) -> bool {
    let before = code.bare[..mention.name.start].trim_end_matches([' ', '(']);
    if !before.ends_with('&') || before.ends_with("&&") {
        return true;
    }
    let after = code.bare[mention.end()..].trim_start_matches([' ', ')']);
    let program = cx.program();
    let is_atomic = |holder: VariableId| {
        let owner = program.variables[holder].owner.map(|owner| &program.functions[owner]);
        owner.is_some_and(|owner| owner.span.is_builtin() && owner.name.starts_with("atomic"))
    };
    let mut holders = cx
        .subject
        .compiled
        .notes
        .pointees
        .iter()
        .filter(|(_, origins)| origins.contains(&Origin::Variable(id)));
    (after.starts_with("[0]") || !after.starts_with(['[', '+', '-']))
        && holders.all(|(&holder, _)| is_atomic(holder))
}

/// The conflicts that would be left in the worst request of each access, with rows this much longer.
fn conflicts_left(cx: &Context, array: &Array, row: u64, pad: u64) -> u32 {
    let accesses =
        cx.facts.accesses.accesses.iter().filter(|access| access.object == Object::Variable(array.id));
    let left = accesses.filter_map(|access| {
        let offsets = access.cost()?.worst.offsets.map(|offset| offset.map(i64::unsigned_abs));
        let rows_before = |offset: u64| offset / array.element_bytes / row.max(1);
        let moved =
            |offset: u64| offset.wrapping_add(rows_before(offset).wrapping_mul(pad * array.element_bytes));
        let addresses = offsets.map(|offset| offset.map_or(0, moved));
        let mask = (0..32).filter(|&lane| offsets[lane].is_some()).map(|lane| 1 << lane).sum();
        let kind = if access.operation == Operation::Load { Kind::Load } else { Kind::Store };
        let request = gpu::Request { width: access.width, addresses: &addresses, mask };
        Some(cx.subject.target.arch.banks.cost(kind, request).conflicts)
    });
    left.sum()
}

/// The few smallest of those that promise the fewest conflicts.
fn paddings(cx: &Context, array: &Array, row: u64) -> Vec<Proposal> {
    let Some(columns) = array.declaration.subscripts.last() else { return Vec::new() };
    let written = array.code.text(columns.clone()).trim();
    let mut sizes: Vec<u64> = (array.vector..array.period).step_by(array.vector as usize).collect();
    sizes.sort_by_cached_key(|&pad| conflicts_left(cx, array, row, pad));
    sizes.truncate(TRIED_PADDINGS);
    let proposal = |pad| Proposal {
        title: format!("Pad each row of `{}` by {}", array.name, count(pad, "element")),
        edits: vec![array.code.replace(columns.clone(), widened(written, pad))],
        is_safe: array.is_safe,
        method: Method::Pad(array.id),
    };
    sizes.into_iter().map(proposal).collect()
}

fn widened(length: &str, pad: u64) -> String {
    if length.contains(['<', '>', '?', '&', '|', '^']) {
        return format!("({length}) + {pad}");
    }
    match length.rsplit_once('+').and_then(|(rest, old)| Some((rest, old.trim().parse::<u64>().ok()?))) {
        Some((rest, old)) => format!("{rest}+ {}", old.saturating_add(pad)),
        None => format!("{length} + {pad}"),
    }
}

/// The bits of an index that can be flipped without leaving `length`, or parting a vector.
fn free_bits(array: &Array, length: u64) -> Option<u64> {
    let places = (1 << length.trailing_zeros().min(32)).min(array.period) / array.vector;
    (places > 1 && array.period.is_power_of_two() && array.vector.is_power_of_two()).then(|| places - 1)
}

fn shifted(value: &str, down: u32, mask: u64, vector: u64) -> String {
    let bits =
        if down == 0 { format!("({value} & {mask})") } else { format!("(({value} >> {down}) & {mask})") };
    if vector == 1 { bits } else { format!("({bits} * {vector})") }
}

/// `tile[y][x]` becomes `tile[y][x ^ (y & 31)]`. Any outer subscript may serve as the row.
fn row_swizzles(array: &Array, columns: u64) -> Vec<Proposal> {
    let Some(mask) = free_bits(array, columns) else { return Vec::new() };
    let (last, text) = (array.lengths.len() - 1, |range: &Range<usize>| array.code.text(range.clone()));
    // The row is then computed twice.
    let has_effects = |row: &str| row.contains("++") || row.contains("--") || row.contains('=') || calls(row);
    let rows =
        (0..last).rev().filter(|&row| !array.uses.iter().any(|it| has_effects(text(&it.subscripts[row]))));
    let edits = |row: usize, down| {
        let edit = |it: &Mention| {
            let [row, column] = [row, last].map(|axis| operand(text(&it.subscripts[axis])));
            let swizzled = format!("{column} ^ {}", shifted(&row, down, mask, array.vector));
            array.code.replace(it.subscripts[last].clone(), swizzled)
        };
        array.uses.iter().map(edit).collect()
    };
    rows.flat_map(|row| (0..4).map(move |down| swizzle(array, edits(row, down)))).collect()
}

fn calls(expression: &str) -> bool {
    expression
        .match_indices('(')
        .any(|(at, _)| expression[..at].trim_end().ends_with(|c: char| c.is_alphanumeric() || c == '_'))
}

/// `data[i]` becomes `data[data_slot(i)]`, with a small function above.
fn flat_swizzles(array: &Array, length: u64) -> Vec<Proposal> {
    let helper = format!("{}_slot", array.name);
    let Some(mask) = free_bits(array, length).filter(|_| !array.code.bare.contains(&helper)) else {
        return Vec::new();
    };
    let edits = |down| {
        let definition = format!(
            "static __device__ __forceinline__ int {helper}(int i) {{ return i ^ {}; }}",
            shifted("i", down, mask, array.vector)
        );
        let wrap = |it: &Mention| {
            [
                array.code.insert(it.subscripts[0].start, format!("{helper}(")),
                array.code.insert(it.subscripts[0].end, ")"),
            ]
        };
        let above = array.code.lines_above(array.code.above_comments(array.home), &[&definition, ""])?;
        Some(array.uses.iter().flat_map(wrap).chain([above]).collect())
    };
    let lowest = array.period.ilog2();
    (lowest..lowest + 3).filter_map(|down| Some(swizzle(array, edits(down)?))).collect()
}

fn swizzle(array: &Array, edits: Vec<Edit>) -> Proposal {
    Proposal {
        title: format!("Swizzle `{}` with XOR", array.name),
        edits,
        is_safe: array.is_safe,
        method: Method::Swizzle(array.id),
    }
}

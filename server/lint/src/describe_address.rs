//! What an address means in its space.

use analysis::spaces::Pointer;
use ir::Space;
use opt::Origin;
use source::Span;

use crate::{Context, words};

/// What the number is, for one of `Spaces::integers` or `Spaces::shared_offsets`.
pub fn describe_address(cx: &Context, pointer: &Pointer) -> String {
    let [origin] = pointer.origins[..] else {
        return match &pointer.origins[..] {
            [] => "an address whose origin is not known".to_owned(),
            several => format!("an address in {}: which one is decided at run time", origins(cx, several)),
        };
    };
    if cx.facts.spaces.shared_offsets.contains(pointer) {
        let start = if let Origin::Variable(id) = origin { cx.facts.storage.shared_offset(id) } else { None };
        let place = start.map_or(String::new(), |start| {
            format!("; {} starts {} after the first variable", name(cx, origin), words::bytes(start))
        });
        return format!("a byte offset in this block's shared memory, as inline PTX wants it{place}");
    }
    let meaning = match space(cx, origin) {
        Some(Space::Local) => {
            "a place in a window of local memory that each thread has to itself. Every thread sees the same \
             number, and each means its own copy. The compiler picks the order of the variables in the window"
        }
        Some(Space::Shared) => {
            "a place in a window of shared memory that each block has to itself. Every block sees the same \
             number, and each means its own copy"
        }
        Some(Space::Global) => {
            "a virtual address in global memory, the same for every thread. It has no fixed start: the driver \
             picks it, and it may change from run to run"
        }
        Some(Space::Constant | Space::Param) => {
            "a place in a read-only window, which the driver puts where it likes"
        }
        Some(Space::Host) => "an address in host memory, which a kernel cannot use",
        None => return "an address whose space is not known here".to_owned(),
    };
    format!("an address in {}: {meaning}", name(cx, origin))
}

/// "`tile` (shared) or `mine` (local)"
pub(crate) fn origins(cx: &Context, origins: &[Origin]) -> String {
    let named = origins.iter().map(|&origin| match space(cx, origin) {
        Some(space) => format!("{} ({})", name(cx, origin), space.name()),
        None => name(cx, origin),
    });
    words::list(&named.collect::<Vec<_>>(), "or")
}

/// On its own, a device function does not know what its pointers point into.
fn space(cx: &Context, origin: Origin) -> Option<Space> {
    let is_given = matches!(origin, Origin::Argument(_) | Origin::Loaded);
    origin.space(cx.program()).filter(|_| cx.subject.kernel.is_some() || !is_given)
}

fn name(cx: &Context, origin: Origin) -> String {
    match (origin, declared(cx, origin)) {
        (Origin::Argument(_), Some((variable, _))) => format!("the memory at {}", cx.name(variable)),
        (_, Some((variable, _))) => cx.name(variable),
        (Origin::Loaded, _) => "memory behind a stored pointer".to_owned(),
        (Origin::Heap, _) => "the heap".to_owned(),
        (Origin::Alloca, _) => "memory from `alloca`".to_owned(),
        (Origin::Shared, _) => "shared memory".to_owned(),
        _ => "a place that could not be traced".to_owned(),
    }
}

/// The variable or parameter that an origin is, and where it is declared.
pub(crate) fn declared(cx: &Context, origin: Origin) -> Option<(ir::VariableId, Span)> {
    let variable = match origin {
        Origin::Variable(variable) => variable,
        Origin::Argument(n) | Origin::Parameter(n) => cx.function().parameters.get(n as usize)?.variable?,
        _ => return None,
    };
    Some((variable, cx.program().variables[variable].span))
}

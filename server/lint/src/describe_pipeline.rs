//! What the analysis of a pipeline found, in words.

use analysis::pipeline::{Chosen, Finding, Guard, Mismatch, TileUse};
use gpu::tensor_map::Swizzle;
use ir::fault::{Action, Place, Use};
use source::Span;

use crate::rules::describe_fault;
use crate::witnesses::steps;
use crate::{Context, Diagnostic, Rule, describe_shape, words};

/// The faults that belong to a rule.
pub(crate) fn findings(cx: &Context, rule: &Rule) -> Vec<Diagnostic> {
    let all = cx.facts.pipeline.findings.iter().map(|finding| describe(cx, finding));
    all.filter(|finding| finding.rule == rule.name).collect()
}

pub(crate) fn describe(cx: &Context, finding: &Finding) -> Diagnostic {
    let mut found =
        describe_fault(cx, &finding.fault).note(format!("with {}", describe_shape(cx, &finding.shape)));
    let name = |chosen: &Chosen| match *chosen {
        Chosen::Parameter(index) => Some(cx.name(cx.function().parameters.get(index as usize)?.variable?)),
        Chosen::Loaded(span) => Some(cx.quote(span)),
        Chosen::Grid | Chosen::Cluster => None,
    };
    let sizes: Vec<String> = finding.chosen.iter().filter_map(name).collect();
    if !sizes.is_empty() {
        found = found.note(format!(
            "no launch gives {}: the sizes there were taken to be {}, and this happens with another size too",
            words::list(&sizes, "or"),
            words::number(finding.size)
        ));
    }
    if finding.chosen.contains(&Chosen::Grid) {
        found = found.note("no launch gives the grid, which was taken to have 2 blocks or clusters");
    }
    if finding.chosen.contains(&Chosen::Cluster) {
        found = found.note("no launch gives the cluster's shape, which was taken to be 2 blocks");
    }
    found
}

/// The places that stand for a guard's wait: the operation itself, and each call that leads to it.
pub fn places_of_guard(guard: &Guard) -> impl Iterator<Item = Span> + '_ {
    steps::places(&guard.wait)
}

/// ``the bulk copy on line 9, which writes `ring`, before the read on line 14``
pub fn describe_guard(cx: &Context, guard: &Guard) -> String {
    let named = |access: &Use| {
        format!("the {} on line {}", steps::noun(access.action), steps::line(cx, &access.step))
    };
    let name = |place: Place| place.variable.map_or("shared memory".into(), |variable| cx.name(variable));
    let memory = guard.place.map_or("tensor memory".into(), name);
    format!("{memory}: {} comes before {}", named(&guard.first), named(&guard.second))
}

pub(crate) fn tile_use<'a>(cx: &Context<'a>, at: Span) -> Option<&'a TileUse> {
    cx.facts.pipeline.tile_uses.iter().find(|own| own.access.step.span == at)
}

fn swizzle_name(swizzle: Swizzle) -> String {
    swizzle.span().map_or("no swizzle".into(), |span| format!("the {span}-byte swizzle"))
}

/// What is wrong with the index, if it does not fit the map.
pub(crate) fn describe_mismatch(cx: &Context, tile: &TileUse) -> Option<String> {
    let (own, line) = (swizzle_name(tile.swizzle), steps::line(cx, &tile.copy));
    let does = if tile.access.action == Action::Read { "lays the tile out" } else { "takes the tile" };
    let copy = format!("the tensor copy on line {line} {does} with {own}");
    Some(match tile.mismatch? {
        Mismatch::WrittenFor(Swizzle::None) => format!("{copy}, but this index has no XOR"),
        Mismatch::WrittenFor(other) => format!("{copy}, but this index is for {}", swizzle_name(other)),
        Mismatch::Unaligned => format!(
            "{copy}, which follows the address and not the row, and {} is not at a multiple of {}",
            steps::element(cx, tile.tile),
            words::bytes(pattern_bytes(tile.swizzle))
        ),
    })
}

/// After how many bytes a swizzle repeats.
fn pattern_bytes(swizzle: Swizzle) -> u64 {
    swizzle.span().unwrap_or(16) * 8
}

fn xor_for(span: u64) -> String {
    let row = if span == 128 { "row % 8".into() } else { format!("row / {} % {}", 128 / span, span / 16) };
    format!("take the 16-byte chunk `chunk ^ ({row})` of each row")
}

/// How to index a tile so that the data is right, and a column is spread over the banks.
pub(crate) fn tile_help(tile: &TileUse) -> String {
    match (tile.mismatch, tile.swizzle.span(), tile.row_bytes) {
        (Some(Mismatch::Unaligned), ..) => {
            format!("declare the tile `alignas({})`", pattern_bytes(tile.swizzle))
        }
        (Some(_), Some(span), _) => xor_for(span),
        (None, Some(_), _) => FIXED_LAYOUT.into(),
        (_, None, span @ (32 | 64 | 128)) => {
            format!("give the map `CU_TENSOR_MAP_SWIZZLE_{span}B`, and {}", xor_for(span))
        }
        (_, None, _) => {
            format!(
                "copy boxes with rows of 128 bytes and `CU_TENSOR_MAP_SWIZZLE_128B`, and {}",
                xor_for(128)
            )
        }
    }
}

pub(crate) const FIXED_LAYOUT: &str = "a tensor map or a `wgmma` descriptor fixes this layout, so change which lane \
     takes which element, or use a swizzle there and its XOR here";

//! The swizzle or the padding that was found to cure a bank conflict, in the terms of the code that has it.

use analysis::access::Access;
use analysis::access::cures::{Cure, Padding, Tile, Tried};
use ir::{Layout, Modes, Swizzle, TypeKind, VariableId};

use crate::{Context, Diagnostic, accesses, words};

fn cure_of<'a>(cx: &Context<'a>, access: &Access) -> Option<&'a Cure> {
    cx.facts.cures.iter().find(|cure| cure.places.contains(&access.span))
}

/// The named tensor in which an access conflicts.
pub(crate) fn tensor_of(cx: &Context, access: &Access) -> Option<VariableId> {
    let id = cure_of(cx, access)?.tile.described_by?;
    let is_tensor = cx.program().type_of(id).layout.as_deref()?.tensor.is_some();
    (is_tensor && !cx.program().variables[id].name.is_empty()).then_some(id)
}

/// Adds to a finding what cures its conflict of so many `ways`. False if there is nothing to say.
pub(crate) fn advise(cx: &Context, access: &Access, ways: u32, finding: &mut Diagnostic) -> bool {
    let Some(cure) = cure_of(cx, access) else { return false };
    let layout = cure.tile.described_by.and_then(|id| cx.program().type_of(id).layout.as_deref());
    let advice = Advice { cx, cure, tile: &cure.tile, layout };
    let helps = |left: &[(source::Span, u32)]| left.iter().all(|it| it.0 != access.span || it.1 < ways);
    let swizzle = cure.swizzle.as_ref().filter(|tried| helps(&tried.left));
    let padding = cure.padding.as_ref().filter(|tried| helps(&tried.left));
    let mut ways_out: Vec<(String, &[(source::Span, u32)])> = Vec::new();
    ways_out.extend(swizzle.and_then(|Tried { change, left }| Some((advice.swizzle(*change)?, &left[..]))));
    ways_out.extend(padding.map(|Tried { change, left }| (advice.padding(*change), &left[..])));
    if ways_out.iter().any(|(_, left)| left.is_empty()) {
        ways_out.retain(|(_, left)| left.is_empty());
    }
    let Some(&(_, left)) = ways_out.first() else {
        let is_searched = layout.is_some() && !cure.is_for_hardware;
        if is_searched {
            let name = advice.name();
            finding.notes.push(format!(
                "no swizzle or padding of {name} was found that eases this conflict and suits its other accesses"
            ));
            finding.help.push(format!(
                "change which elements of {name} each thread takes here, or the order of the modes in {}",
                advice.layout_name()
            ));
        }
        return is_searched;
    };

    let others = cure.untried.map_or(String::new(), |span| format!(" but that on line {}", cx.line(span)));
    let outcome = if left.is_empty() {
        "leaves no conflict"
    } else {
        "makes none worse; nothing was found that cures all"
    };
    let which = if cure.is_sampled { "a sample of the accesses" } else { "every access" };
    let note = format!("the advice was tried on {which} to {}{others}, and {outcome}", advice.name());
    finding.notes.push(note);
    for (at, (text, left)) in ways_out.iter().enumerate() {
        finding.help.push(format!("{}{text}{}", if at > 0 { "or " } else { "" }, what_stays(cx, left)));
    }
    true
}

/// `; a 2-way conflict stays on lines 8 and 9`, for each degree from the worst down.
fn what_stays(cx: &Context, left: &[(source::Span, u32)]) -> String {
    let mut left = left.to_vec();
    left.sort_by_key(|&(span, ways)| (std::cmp::Reverse(ways), span));
    let of_degree = |places: &[(source::Span, u32)]| {
        let mut lines = Vec::from_iter(places.iter().map(|place| cx.line(place.0)));
        lines.dedup();
        let (ways, plural) = (places[0].1, if lines.len() > 1 { "s" } else { "" });
        let article = if matches!(ways, 8 | 11 | 18) { "an" } else { "a" };
        format!("; {article} {ways}-way conflict stays on line{plural} {}", words::some_of(&lines, "other"))
    };
    left.chunk_by(|a, b| a.1 == b.1).map(of_degree).collect()
}

struct Advice<'a> {
    cx: &'a Context<'a>,
    cure: &'a Cure,
    tile: &'a Tile,
    /// None for a tile that is indexed by hand.
    layout: Option<&'a Layout>,
}

impl Advice<'_> {
    fn name(&self) -> String {
        let Tile { array, start, bytes, described_by, .. } = *self.tile;
        let whole = self.cx.program().type_of(array).size;
        match described_by.filter(|_| self.layout.is_some_and(|layout| layout.tensor.is_some())) {
            Some(tensor) => self.cx.name(tensor),
            None if whole == Some(bytes as u64) => self.cx.name(array),
            None => format!("the tile at byte {} of {}", words::number(start as u64), self.cx.name(array)),
        }
    }

    /// ``the layout of `sA` ``
    fn layout_name(&self) -> String {
        let name = self.tile.described_by.map(|id| self.cx.name(id)).unwrap_or_default();
        let of = if self.layout.is_some_and(|layout| layout.tensor.is_some()) { " of" } else { "" };
        format!("the layout{of} {name}")
    }

    fn other_views(&self) -> &'static str {
        if self.tile.has_other_views { ", and likewise each other layout of that memory" } else { "" }
    }

    /// None if it cannot be written as a change of the column, and the array has subscripts for rows.
    fn swizzle(&self, swizzle: Swizzle) -> Option<String> {
        let Some(layout) = self.layout else { return self.xor(swizzle) };
        let (name, others) = (self.layout_name(), self.other_views());
        Some(match self.tile.swizzle {
            _ if self.cure.is_for_hardware => self.hardware_atom(layout, swizzle),
            Some(old) if swizzle.bits == 0 => format!("take `Swizzle{old}` out of {name}{others}"),
            Some(old) => format!("use `Swizzle{swizzle}` in place of `Swizzle{old}` in {name}{others}"),
            None if self.is_operand_of_gemm() => self.swizzled_pointer(swizzle),
            None => format!("swizzle {name} with `composition(Swizzle{swizzle}{{}}, layout)`{others}"),
        })
    }

    /// CuTe's `gemm` does not compile for a shared tensor whose layout is composed with a swizzle.
    fn is_operand_of_gemm(&self) -> bool {
        self.cure.tried_on.iter().any(|&span| accesses::calls_built_in(self.cx, span, &["gemm"]))
    }

    fn swizzled_pointer(&self, swizzle: Swizzle) -> String {
        let swizzle = Swizzle { base: swizzle.base + self.tile.element_bytes.trailing_zeros(), ..swizzle };
        format!(
            "make {} from `make_smem_ptr(pointer, Swizzle{swizzle}{{}})`{}, and align the tile to {}; this \
             swizzles the address in bytes, since `gemm` takes no swizzled layout",
            self.name(),
            if self.tile.has_other_views { ", as each other tensor of that memory" } else { "" },
            words::bytes(1 << (swizzle.bits + swizzle.base + swizzle.shift))
        )
    }

    fn hardware_atom(&self, layout: &Layout, swizzle: Swizzle) -> String {
        let span = 16 << swizzle.bits;
        let first_mode = if let Modes::Nested(modes) = &layout.stride { modes.first() } else { None };
        let runs_down = first_mode.is_some_and(|mode| mode.leaves().contains(&&Modes::Static(1)));
        format!(
            "build {} with `tile_to_shape(GMMA::Layout_{}_SW{span}_Atom<{}>{{}}, shape)`, which is \
             `Swizzle<{},4,3>` on bytes; make the tensor copy from it too, and align the tile to {}",
            self.layout_name(),
            if runs_down { "MN" } else { "K" },
            layout.tensor.as_ref().map_or("T", |tensor| &tensor.element),
            swizzle.bits,
            words::bytes(8 * span)
        )
    }

    /// `col ^ ((row & 7) << 3)` where rows are known and that is the same, else a formula on the whole index.
    fn xor(&self, swizzle: Swizzle) -> Option<String> {
        let Swizzle { bits, base, shift } = swizzle;
        let (name, unit) = (self.name(), self.unit());
        let columns = self.tile.pitches.first().filter(|&&pitch| (pitch as u64).is_power_of_two());
        let by_row =
            columns.map(|pitch| pitch.ilog2()).filter(|row| (base + bits..=base + shift).contains(row));
        if let Some(row_bit) = by_row {
            let down = base + shift - row_bit;
            let row = if down == 0 { "row".to_owned() } else { format!("(row >> {down})") };
            let flips = format!("({row} & {})", (1 << bits) - 1);
            let flips = if base == 0 { flips } else { format!("({flips} << {base})") };
            let row = words::count(1 << row_bit, unit);
            return Some(format!(
                "in every access to {name}, take column `col ^ {flips}` of each row of {row}"
            ));
        }
        let types = &self.cx.program().types;
        let has_rows = matches!(self.cx.program().type_of(self.tile.array).kind,
            TypeKind::Array { element, .. } if matches!(types[element].kind, TypeKind::Array { .. }));
        let formula = format!("i ^ ((i >> {shift}) & {})", swizzle.mask());
        (!has_rows)
            .then(|| format!("in every access to {name}, take {unit} `{formula}` in place of {unit} `i`"))
    }

    fn unit(&self) -> &'static str {
        if self.tile.element_bytes == 1 { "byte" } else { "element" }
    }

    fn padding(&self, Padding { pitch, extra }: Padding) -> String {
        let rows = (self.tile.bytes / self.tile.element_bytes + pitch - 1) / pitch;
        let more = words::bytes((rows * extra * self.tile.element_bytes) as u64);
        let change = format!("from {pitch} to {}", words::count((pitch + extra) as u64, self.unit()));
        let Some(layout) = self.layout else {
            return format!("pad each row of {} {change}, which takes {more} more", self.name());
        };
        let stride = layout.stride.map(&mut |leaf| match *leaf {
            Modes::Static(stride) => {
                Modes::Static(stride.saturating_add((stride / pitch).saturating_mul(extra)))
            }
            _ => leaf.clone(),
        });
        format!(
            "{}pad the stride {change} in {}, as `{}:{stride}`{}; that takes {more} more",
            if self.tile.swizzle.is_some() { "drop the swizzle and " } else { "" },
            self.layout_name(),
            layout.shape,
            self.other_views()
        )
    }
}

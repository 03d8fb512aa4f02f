//! Whether a shared array's elements may move.

use analysis::access::Object;
use analysis::hazards::HazardKind;
use analysis::uses::{Dimensions, Fit, Touch, takes_tile};
use ir::Space;
use rustc_hash::FxHashSet;
use source::Span;
use syntax::written::Role;

use super::{Case, Judge, namesakes, starts_one};
use crate::fixes::texts::span_in;
use crate::fixes::{Method, Proposal};
use crate::words::bytes;

/// The strictest alignment that a bulk copy or a library routine asks of shared memory.
const BULK_ALIGNMENT: u64 = 128;
/// What `wmma` asks of the start of a tile, although its instructions need only half of that.
const TILE_ALIGNMENT: u64 = 32;

impl Case<'_> {
    pub(super) fn dimensions(&self) -> Option<Dimensions> {
        Dimensions::of(self.user.program(), self.id)
    }

    fn growth(&self, elements: u64) -> Option<u64> {
        self.dimensions().map(|dimensions| dimensions.rows() * elements * dimensions.element_bytes)
    }

    /// Whether an access needs more alignment than rows keep that are longer by so many elements.
    pub(super) fn loses_alignment(&self, elements: u64) -> bool {
        let Some(Dimensions { element_bytes, .. }) = self.dimensions() else { return false };
        // What the declaration promises of single elements is worked out anew. What a cast promises is not.
        let is_wide = |touch: &Touch| match touch.at.subscripts.is_empty() {
            true => touch.bytes > element_bytes.into(),
            false => touch.at.offset.max + touch.bytes > element_bytes.into(),
        };
        let declared = if self.uses.touches.iter().any(is_wide) { 1 } else { self.variable().align };
        let mut touches = self.uses.touches.iter();
        let pad = elements * element_bytes;
        let keeps_tile = |zeros: &u32| zeros + pad.trailing_zeros() >= TILE_ALIGNMENT.ilog2();
        touches.any(|it| it.align > declared && !pad.is_multiple_of(it.align.into()))
            || !self.uses.tile_row_zeros.iter().all(keeps_tile)
    }

    pub(super) fn has_room_for(&self, growth: u64) -> bool {
        let total = self.user.facts.storage.shared.bytes.map(|bytes| bytes.saturating_add(growth));
        total.is_none_or(|total| total <= self.user.subject.target.arch.shared_per_block.into())
    }

    pub(super) fn overruns_row(&self) -> bool {
        let mut kinds = self.user.facts.hazards.iter().map(|hazard| &hazard.kind);
        kinds.any(|kind| matches!(*kind, HazardKind::RowOverrun { variable, .. } if variable == self.id))
    }

    /// Whether this instance surely relies on what the edit changes.
    fn is_broken_by(&self, method: &Method) -> bool {
        let Some(dimensions) = self.dimensions() else { return false };
        let crosses = |touch: &Touch| dimensions.fit(touch) == Fit::Crosses && dimensions.lengths.len() > 1;
        let does_not_fit = match *method {
            Method::Swizzle { stretch, .. } => !dimensions.columns().is_multiple_of(stretch),
            Method::Pad { elements, .. } => {
                self.loses_alignment(elements)
                    || self.growth(elements).is_some_and(|it| !self.has_room_for(it))
            }
            _ => false,
        };
        self.uses.escape.is_some()
            || does_not_fit
            || self.uses.touches.iter().any(crosses)
            || self.overruns_row()
    }
}

impl Judge<'_> {
    pub(super) fn breaks_layout(&self, cases: &[Case], proposal: &Proposal) -> bool {
        let texts = self.evidence.texts;
        let subscripts =
            |span: Span| texts.file(span.file).map(|written| written.subscripts(span.range().start));
        if proposal.new_name.as_ref().is_some_and(|name| texts.holds(name)) {
            return true;
        }
        cases.iter().any(|case| {
            let (user, declared) = (case.user, case.user.now(case.variable().span));
            let rank = case.dimensions().map(|dimensions| dimensions.lengths.len());
            let is_in_sight = |span: Span| {
                span.file == declared.file
                    && texts.word_at(span) == case.variable().name.as_str()
                    && subscripts(span).is_some_and(|found| rank.is_none_or(|rank| found.len() == rank))
            };
            let is_edited = |span: Span| {
                let end = subscripts(span).and_then(|found| Some(found.last()?.end)).unwrap_or(0);
                let whole = span_in(span.file, span.range().start..end);
                proposal.edits.iter().any(|edit| whole.contains(edit.span))
            };
            let is_swizzle = matches!(proposal.method, Method::Swizzle { .. });
            let is_handled = |span: Span| is_in_sight(span) && (!is_swizzle || is_edited(span));
            case.is_broken_by(&proposal.method)
                || !case.uses.mentions.iter().all(|&span| is_handled(user.now(span)))
                || namesakes(&user.subject, &user.moved, case.id).into_iter().any(is_edited)
        })
    }

    pub(super) fn doubt_of_layout(&self, cases: &[Case], method: &Method) -> Option<String> {
        let first = cases.first()?;
        if first.owner().is_none() {
            return Some(format!(
                "`{}` is declared outside a function, for any code to use",
                first.variable().name
            ));
        }
        let of_case = |case: &Case| {
            let of_padding = || match *method {
                Method::Pad { elements, .. } => self.doubt_of_growth(case, case.growth(elements)?),
                _ => None,
            };
            self.doubt_of_touches(case, method)
                .or_else(|| self.doubt_of_borrowers(cases, case))
                .or_else(of_padding)
        };
        self.doubt_of_mentions(cases).or_else(|| cases.iter().find_map(of_case))
    }

    /// Each mention in the text was run, and would be put to the same use in another build.
    pub(super) fn doubt_of_mentions(&self, cases: &[Case]) -> Option<String> {
        let (texts, first) = (self.evidence.texts, cases.first()?);
        let (name, function) = (&first.variable().name, first.user.now(first.owner()?.extent));
        let written = texts.file(function.file)?;
        let mut others = FxHashSet::from_iter([first.user.now(first.variable().span)]);
        let mut run = FxHashSet::default();
        for case in cases {
            others.extend(namesakes(&case.user.subject, &case.user.moved, case.id));
            run.extend(case.uses.mentions.iter().map(|&span| case.user.now(span)));
        }
        let mentions = texts.local_mentions(name, function);
        mentions.iter().filter(|it| !starts_one(it.span, &others)).find_map(|mention| {
            let at = mention.span.range().start;
            let is_harmless = || !written.subscripts(at).is_empty() && written.role(at) == Role::Measured;
            let is_sound = match mention.is_hidden {
                true => {
                    starts_one(mention.span, &run) && self.builds.open_name(mention.span, |_| true).is_none()
                }
                false => run.contains(&mention.span) || is_harmless(),
            };
            if !is_sound {
                return Some(format!(
                    "`{name}` may be used {} in a way that was not analysed",
                    self.place(mention.span)
                ));
            }
            let mut wrappers = written.wrappers(at).into_iter().map(|range| span_in(function.file, range));
            let open = wrappers.find_map(|span| self.builds.open_name(span, |_| true))?;
            Some(format!("a use of `{name}` depends on `{open}`, which another build may change"))
        })
    }

    fn doubt_of_touches(&self, case: &Case, method: &Method) -> Option<String> {
        let Some(dimensions) = case.dimensions() else {
            return Some(format!("the size of `{}` is not known", case.variable().name));
        };
        let of_touch = |touch: &Touch| {
            if dimensions.fit(touch) != Fit::Inside {
                return Some(self.leaves_row(case, touch));
            }
            let place = || self.quote(case.user.now(touch.span));
            matches!(*method, Method::Swizzle { run, .. } if !dimensions.stays_in_run(touch, run))
                .then(|| format!("{} may take elements that would no longer be neighbours", place()))
        };
        self.doubt_of_neighbours(case).or_else(|| case.uses.touches.iter().find_map(of_touch))
    }

    /// All of a block's shared memory has to be known, and to be used within its bounds.
    pub(super) fn doubt_of_neighbours(&self, case: &Case) -> Option<String> {
        let user = case.user;
        if case.kernel().is_none() {
            return Some(format!("no kernel is known to call `{}`", user.root().name));
        }
        let is_stray = |kind: &HazardKind| matches!(kind, HazardKind::OutOfBounds { touch, .. } if user.program().variables[touch.variable].space == Space::Shared);
        let hazard = user.facts.hazards.iter().find(|hazard| is_stray(&hazard.kind))?;
        Some(format!("{} is out of bounds, and would land elsewhere", self.quote(user.now(hazard.span))))
    }

    pub(super) fn leaves_row(&self, case: &Case, touch: &Touch) -> String {
        let cause = (case.launches.doubt.as_ref())
            .map(|doubt| format!(": {doubt}, and no `// cudalint: block(...)` comment gives the shape"));
        let place = self.quote(case.user.now(touch.span));
        format!("{place} is not shown to stay in its row{}", cause.unwrap_or_default())
    }

    /// A larger array must leave room for the rest of the block's shared memory, and leave that aligned.
    pub(super) fn doubt_of_growth(&self, case: &Case, growth: u64) -> Option<String> {
        let (user, program, kernel) = (case.user, case.user.program(), &case.user.root().name);
        let shared = &user.facts.storage.shared;
        let others: Vec<_> = shared.offsets.iter().map(|&(id, _)| id).filter(|&id| id != case.id).collect();
        let slack = others.iter().map(|&id| u64::from(program.variables[id].align)).max().unwrap_or(1);
        let total = shared.bytes.zip(case.launches.dynamic_shared).map(|(fixed, dynamic)| {
            fixed.saturating_add(dynamic).saturating_add(growth.next_multiple_of(slack.max(1)))
        });
        let has_opted_in = case.kernel().is_some_and(|kernel| kernel.shared_opt_in.is_some());
        if has_opted_in || total.is_none_or(|total| total > user.subject.target.arch.shared_per_block.into())
        {
            return Some(format!("the launches of `{kernel}` may have no room for {} more", bytes(growth)));
        }
        let declared = user.now(case.variable().span);
        for function in user.functions().map(|function| user.now(function.extent)) {
            let branches = self.evidence.texts.file(function.file).into_iter().flat_map(|it| &it.branches);
            let mut branches = branches.map(|branch| span_in(function.file, branch.clone()));
            let declares_more = |branch| self.evidence.texts.may_hold(branch, |token| token == "__shared__");
            if branches.any(|it| function.contains(it) && !it.contains(declared) && declares_more(it)) {
                return Some(format!("an `#if` decides how much shared memory `{kernel}` has"));
            }
        }
        let least = if user.functions().any(takes_tile) { TILE_ALIGNMENT } else { 1 };
        let is_misaligned = |access: &&analysis::access::Access| {
            let promised = match access.object {
                Object::Variable(id) if id == case.id => return false,
                Object::Variable(id) => program.variables[id].align.into(),
                _ => 1,
            };
            let needed = if access.width == 0 { BULK_ALIGNMENT } else { least.max(access.width.into()) };
            access.space == Space::Shared && needed > promised && !growth.is_multiple_of(needed)
        };
        if let Some(access) =
            user.facts.accesses.accesses.iter().find(is_misaligned).filter(|_| !others.is_empty())
        {
            return Some(format!("{} may lose its alignment", self.quote(user.now(access.span))));
        }
        let mut variables = others.iter().map(|&id| &program.variables[id]);
        variables.find_map(|other| self.doubt_of_declaration(user.now(other.declaration), other))
    }
}

//! Whether an edit has done what it was for, and the words for that.

use analysis::access::{Access, Object, Outcome};
use lint::fixes::{Edit, Gain, Method, Promise, Proposal, moved};
use lint::{Diagnostic, Level, words};
use source::Span;

use super::Fix;
use super::trial::{Pair, Tried};
use crate::Instance;

/// One finding, and its instance before and after.
pub struct Cure<'a> {
    pub pair: &'a Pair,
    /// Those that are left.
    pub findings: &'a [Diagnostic],
    /// With those of the fixes that were tried in the same analysis.
    pub edits: &'a [Edit],
    pub found: &'a Diagnostic,
    pub gain: Gain,
}

impl Cure<'_> {
    pub fn tried(&self, proposal: &Proposal) -> Option<Tried> {
        let (Pair { old, new, .. }, method) = (self.pair, &proposal.method);
        let is_gone = !self.findings.iter().any(|other| is_same(self.found, other, self.edits));
        if !is_gone && !self.may_leave_some(method) {
            return None;
        }
        let (mut after, mut leaves_some) = (None, false);
        let effect = match method {
            Method::Pad { .. } | Method::Swizzle { .. } | Method::Pitch(_) => {
                let array = &old.program.variables[method.variable()?.id].name;
                let there = accesses_at(new, moved(self.found.span, self.edits), &[]);
                after = there.filter(|access| is_of(new, array, access)).max_by_key(|it| ways(it)).cloned();
                leaves_some = accesses(new, array).any(|access| ways(access) > 1);
                format!("{}, {}", self.of_layout(array, method)?, self.of_size())
            }
            Method::Align { promises, .. } => format!("{}, {}", self.of_widths(promises)?, self.of_saving()?),
            Method::SwapAxes { .. } | Method::ReorderDigits { .. } => self.of_saving()?,
            Method::MoveToShared(_) => {
                format!("{}, {} of shared memory", self.of_frame()?, self.of_size())
            }
            Method::MakeStatic(_) | Method::GridConstant(_) | Method::Unroll => self.of_frame()?,
            Method::Barrier => "the race is gone".to_owned(),
            Method::Widen { .. } => "the offset no longer wraps".to_owned(),
        };
        let fix = Fix {
            title: proposal.title.clone(),
            effect: if method.is_for_speed() { format!("{effect}, {}", self.of_occupancy()) } else { effect },
            edits: proposal.edits.clone(),
            after,
            ..Fix::default()
        };
        Some(Tried { fix, leaves_some, costs_a_block: self.gain.costs_a_block() })
    }

    /// A vector of 16 bytes still takes only half of its sector, and one pitch may not suit all accesses. An index
    /// function has to cure all, since a second one would be laid over it.
    fn may_leave_some(&self, method: &Method) -> bool {
        let worst = |instance, edits| {
            accesses_at(instance, moved(self.found.span, self.edits), edits).map(ways).max()
        };
        let is_eased =
            || self.gain.is_large() && worst(&self.pair.new, &[]) < worst(&self.pair.old, self.edits);
        match method {
            Method::Align { .. } => true,
            Method::Pad { .. } => is_eased(),
            Method::Pitch(repitch) => repitch.changes_constants && is_eased(),
            _ => false,
        }
    }

    /// None if the array's worst conflict is no better, or it keeps a warning that it may not.
    fn of_layout(&self, array: &str, method: &Method) -> Option<String> {
        let Pair { old, new, .. } = self.pair;
        let still_warns = |access: &Access| {
            let mut warnings = self.findings.iter().filter(|it| it.level >= Level::Warning);
            warnings.any(|it| it.rule == self.found.rule && it.span == new.now(access.span))
        };
        let unknown = |instance| {
            accesses(instance, array).filter(|it| matches!(it.outcome, Outcome::Unknown(_))).count()
        };
        let worst = [old, new].map(|instance| accesses(instance, array).map(ways).max());
        let [was, is] =
            worst.map(|ways| ways.filter(|&ways| ways > 1).map_or("none".into(), |it| format!("{it}-way")));
        let is_cured = self.may_leave_some(method) || !accesses(new, array).any(still_warns);
        (is_cured && worst[1] < worst[0] && unknown(new) <= unknown(old)).then(|| format!("{was} to {is}"))
    }

    /// None unless the finding's access has become wider, and one of each buffer that has a promise.
    fn of_widths(&self, promises: &[Promise]) -> Option<String> {
        let Pair { old, new, .. } = self.pair;
        let widest = |instance, place, edits| {
            let width = |access: &Access| match access.outcome {
                Outcome::Merged(into) => {
                    accesses_at(instance, instance.now(into), &[]).map(|it| it.width).max()
                }
                _ => Some(access.width),
            };
            accesses_at(instance, place, edits).filter_map(width).max().unwrap_or(0)
        };
        let change = |span: Span| {
            let place = moved(span, self.edits);
            Some([widest(old, place, self.edits), widest(new, place, &[])]).filter(|[was, is]| is > was)
        };
        let has_gained = |promise: &Promise| {
            let mut own = old
                .facts
                .accesses
                .accesses
                .iter()
                .filter(|it| it.object == Object::Argument(promise.parameter as u32));
            !promise.is_address || own.any(|access| change(old.now(access.span)).is_some())
        };
        let [was, is] = change(self.found.span).filter(|_| promises.iter().all(has_gained))?;
        Some(format!("{} at once to {is}", words::bytes(was.into())))
    }

    fn of_saving(&self) -> Option<String> {
        Some(format!("saves {}", self.gain.saving?.words()))
    }

    fn of_frame(&self) -> Option<String> {
        let [was, is] = [&self.pair.old, &self.pair.new].map(|instance| instance.facts.storage.frame.bytes);
        let (was, is) = was.zip(is).filter(|(was, is)| is < was)?;
        let is = if is == 0 { "none".to_owned() } else { words::number(is) };
        Some(format!("{} of local memory to {is}", words::bytes(was)))
    }

    fn of_size(&self) -> String {
        let [was, is] = [&self.pair.old, &self.pair.new].map(|it| it.facts.storage.shared.bytes.unwrap_or(0));
        if is > was { format!("+{}", words::bytes(is - was)) } else { "same size".to_owned() }
    }

    fn of_occupancy(&self) -> String {
        let blocks = |instance: &Instance| Some(instance.facts.budget.as_ref()?.occupancy?.blocks);
        match blocks(&self.pair.old).zip(blocks(&self.pair.new)) {
            Some((was, is)) if was != is => format!("{was} resident blocks to {is}"),
            _ => "same occupancy".to_owned(),
        }
    }
}

pub fn is_same(old: &Diagnostic, new: &Diagnostic, edits: &[Edit]) -> bool {
    (new.rule, new.span.file) == (old.rule, old.span.file) && new.span.start == moved(old.span, edits).start
}

/// Those that start at a place of the text, once it has had some edits.
pub fn accesses_at<'a>(
    instance: &'a Instance,
    place: Span,
    edits: &'a [Edit],
) -> impl Iterator<Item = &'a Access> {
    instance.facts.accesses.accesses.iter().filter(move |access| {
        let span = moved(instance.now(access.span), edits);
        (span.file, span.start) == (place.file, place.start)
    })
}

fn is_of(instance: &Instance, array: &str, access: &Access) -> bool {
    matches!(access.object, Object::Variable(id) if instance.program.variables[id].name == array)
}

fn accesses<'a>(instance: &'a Instance, array: &'a str) -> impl Iterator<Item = &'a Access> {
    instance.facts.accesses.accesses.iter().filter(move |access| is_of(instance, array, access))
}

fn ways(access: &Access) -> u32 {
    access.cost().map_or(0, |cost| cost.ways.max)
}

//! The verdict of one run on each kind of claim.

use analysis::access::{Access, Cost, Outcome};
use analysis::hazards::{Hazard, HazardKind};
use analysis::storage::{Place, Placement, Reason};
use ir::{Intrinsic, Op, Space};
use lint::words;
use rustc_hash::FxHashSet;
use source::Span;

use super::{Claim, Verdict};
use crate::simulate::Simulation;
use crate::{Analysed, Instance};

pub(super) struct Judge<'a> {
    pub analysed: &'a Analysed,
    pub instance: &'a Instance,
    pub run: &'a Simulation,
}

impl Judge<'_> {
    fn claim(
        &self,
        kind: &'static str,
        span: Span,
        claimed: String,
        (verdict, observed): (Verdict, String),
    ) -> Claim {
        Claim { kind, span: self.instance.now(span), claimed, observed, verdict }
    }

    /// What a run that ended early did not see may have been still to come.
    fn at_the_end(&self, holds: bool) -> Verdict {
        if self.run.stop.is_some() { Verdict::NotExercised } else { Verdict::of(holds) }
    }

    /// All other claims are about the kernel as the optimiser leaves it.
    pub fn results(&self) -> Claim {
        let mut operations = self.instance.compiled.expanded.insts.values().map(|inst| &inst.op);
        let reads_clock = operations.any(|op| matches!(op, Op::Intrinsic(Intrinsic::Clock, _)));
        let is_defined = !reads_clock && self.run.hazards.is_empty();
        let verdict =
            if is_defined { self.at_the_end(self.run.differing.is_none()) } else { Verdict::NotExercised };
        let observed = self
            .run
            .differing
            .as_ref()
            .map_or("the same bytes".into(), |name| format!("other bytes in `{name}`"));
        let claimed = "the compiled kernel computes what the source does".into();
        self.claim("results", self.instance.function().span, claimed, (verdict, observed))
    }

    fn seen(&self, access: &Access) -> Option<sim::Cost> {
        let wanted = (self.instance.now(access.span), access.space, access.operation.name(), access.width);
        let same = self
            .run
            .costs
            .iter()
            .find(|(site, _)| (site.span, site.space, site.operation.name(), site.width) == wanted);
        same.map(|&(_, cost)| cost)
    }

    /// What an access costs over the whole launch.
    pub fn total(&self, access: &Access) -> Option<Claim> {
        let unit = match access.space {
            Space::Shared => "wavefront",
            Space::Constant => "pass",
            _ => "sector",
        };
        let seen = self.seen(access);
        let (actual, requests) = seen.map_or((0, 0), |cost| (cost.actual, cost.requests));
        let (claimed, verdict) = match &access.outcome {
            Outcome::Costs(cost) => {
                let Cost { actual: bounds, is_exact, .. } = **cost;
                let least = if bounds.min == bounds.max {
                    String::new()
                } else {
                    format!("{} to ", words::number(bounds.min))
                };
                let holds = (bounds.min..=bounds.max).contains(&actual);
                // Otherwise the analysis has counted other requests, or assumed that a guard passes.
                let is_comparable = is_exact || cost.requests == requests && actual >= bounds.min;
                let verdict = if is_comparable { Verdict::of(holds) } else { Verdict::NotExercised };
                (
                    format!(
                        "costs {least}{} in {}",
                        words::count(bounds.max, unit),
                        words::count(cost.requests, "request")
                    ),
                    verdict,
                )
            }
            Outcome::Merged(_) => ("is merged into a wider one".into(), Verdict::of(seen.is_none())),
            Outcome::Removed => ("is removed".into(), Verdict::of(seen.is_none())),
            Outcome::Unreached => ("is never reached".into(), Verdict::of(seen.is_none())),
            Outcome::Unknown(_) => return None,
        };
        let observed = format!("{} in {}", words::count(actual, unit), words::count(requests, "request"));
        Some(self.claim(
            "access",
            access.span,
            format!("{} {claimed}", self.subject(access)),
            (verdict, observed),
        ))
    }

    /// `check` and `explain` claim to list every access. One that they miss gets no warning either.
    pub fn unlisted(&self) -> Vec<Claim> {
        let listed = self.instance.facts.accesses.accesses.iter();
        let mut known: FxHashSet<_> =
            listed.map(|it| (self.instance.now(it.span), it.space, it.operation.name())).collect();
        // Of a kernel that is understood in part, no more is claimed.
        let is_whole = self.analysed.gaps_of(self.instance).is_empty();
        let verdict = if is_whole { Verdict::Contradicted } else { Verdict::NotExercised };
        let mut claims = Vec::new();
        // The analysis lists what threads access, and not what tensor cores read for themselves.
        for (site, cost) in self.run.costs.iter().filter(|(site, _)| site.operation != sim::Operation::Wgmma)
        {
            let (space, operation) = (site.space, site.operation.name());
            if space != Space::Local && !site.span.is_builtin() && known.insert((site.span, space, operation))
            {
                let quote = words::code(&self.analysed.sources.text(site.span));
                let claimed = format!("{quote} is no {} {operation}", space.name());
                let observed = words::count(cost.requests, "request");
                claims.push(Claim { kind: "access", span: site.span, claimed, observed, verdict });
            }
        }
        claims
    }

    /// The conflict degree that `check` and `explain` give.
    pub fn degree(&self, access: &Access) -> Option<Claim> {
        let cost = access.cost().filter(|cost| {
            access.space == Space::Shared && cost.shape.block == self.run.setup.launch.block
        })?;
        let (least, most) = (cost.ways.min, cost.ways.max);
        let observed = match self.seen(access).map(|seen| seen.ways) {
            None => (Verdict::NotExercised, "it did not run".into()),
            // A guard that the analysis assumes to pass may have thinned the lanes out.
            Some((low, high)) if high < least && !self.run.setup.assumed.is_empty() => {
                (Verdict::NotExercised, ways(low, high))
            }
            Some((low, high)) => (Verdict::of((least..=most).contains(&high)), ways(low, high)),
        };
        Some(self.claim(
            "access",
            access.span,
            format!("{} is {}", self.subject(access), ways(least, most)),
            observed,
        ))
    }

    fn subject(&self, access: &Access) -> String {
        let quote = words::code(&self.analysed.sources.text(self.instance.now(access.span)));
        format!("the {}-byte {} {} {quote}", access.width, access.space.name(), access.operation.name())
    }

    pub fn hazard(&self, hazard: &Hazard) -> Claim {
        use sim::HazardKind as Seen;
        let (claimed, is_kind): (_, fn(&Seen) -> bool) = match hazard.kind {
            HazardKind::Race(_) | HazardKind::Crowded { .. } => {
                ("a race", |seen| matches!(seen, Seen::Race(_)))
            }
            HazardKind::OutOfBounds { .. }
            | HazardKind::DynamicOverrun { .. }
            | HazardKind::RowOverrun { .. } => ("an access out of bounds", |seen| {
                matches!(seen, Seen::OutOfBounds { .. } | Seen::RowOverrun { .. })
            }),
            HazardKind::Misaligned { .. } => {
                ("a misaligned access", |seen| matches!(seen, Seen::Misaligned { .. }))
            }
            HazardKind::Uninitialized { .. } => {
                ("a read of unwritten memory", |seen| matches!(seen, Seen::Unwritten(_)))
            }
            HazardKind::DivergentBarrier { .. } => {
                ("a divergent barrier", |seen| matches!(seen, Seen::DivergentBarrier { .. }))
            }
        };
        let is_here = |span: Span| span.contains(hazard.span) || hazard.span.contains(span);
        let witness = self.run.hazards.iter().find(|seen| {
            is_kind(&seen.kind)
                && (is_here(seen.span) || matches!(&seen.kind, Seen::Race(race) if is_here(race.other_span)))
        });
        // It may belong to another launch of the same kernel.
        let is_only_launch = self.instance.kernel.as_ref().is_some_and(|kernel| kernel.launches.len() == 1)
            && hazard.shape.block == self.run.setup.launch.block
            && self.run.setup.assumed.is_empty();
        // A word remembers only its last write, so one race can hide another.
        let may_be_hidden =
            self.run.hazards.iter().any(|seen| matches!(seen.kind, Seen::Race(_)) && is_kind(&seen.kind));
        let observed = match witness {
            Some(seen) => (Verdict::Confirmed, format!("in thread {}", words::index(seen.thread))),
            None => (
                if is_only_launch && !may_be_hidden { self.at_the_end(false) } else { Verdict::NotExercised },
                "none".into(),
            ),
        };
        self.claim("hazard", hazard.span, format!("there is {claimed}"), observed)
    }

    /// The simulator runs what NVVM would leave, so it cannot judge what ptxas does afterwards.
    pub fn placement(&self, placement: &Placement) -> Option<Claim> {
        let is_reached = self.run.in_memory.contains(&placement.variable);
        let (claimed, verdict) = match placement.place {
            Place::Unknown | Place::Param => return None,
            Place::Register if placement.reason == Reason::Scalar => return None,
            Place::Register if placement.reason == Reason::Promoted => {
                ("is in registers".into(), Verdict::NotExercised)
            }
            Place::Register | Place::Removed if is_reached => {
                ("takes no memory".into(), Verdict::Contradicted)
            }
            Place::Register | Place::Removed => ("takes no memory".into(), self.at_the_end(true)),
            place => (
                format!("is in {} memory", place.name()),
                if is_reached { Verdict::Confirmed } else { Verdict::NotExercised },
            ),
        };
        let name = self.analysed.with_context(self.instance, |context| context.name(placement.variable));
        let observed = if is_reached { "accesses to it in memory" } else { "no access to it in memory" };
        let span = self.instance.program.variables[placement.variable].span;
        (!span.is_builtin())
            .then(|| self.claim("storage", span, format!("{name} {claimed}"), (verdict, observed.into())))
    }
}

fn ways(least: u32, most: u32) -> String {
    match (least, most) {
        (_, 1) => "conflict-free".into(),
        _ if least == most => format!("{most}-way"),
        _ => format!("{least}- to {most}-way"),
    }
}

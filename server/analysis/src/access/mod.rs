//! What each access to shared, global and constant memory costs, as the compiler would emit it.
//!
//! `shapes` picks the block shapes to try, and under each [`crate::lanes`] runs the optimised kernel for one
//! block. `request` prices each access of that run by the hardware's rules, and `tally` adds the prices up by
//! their place in the source. Where an address has an unknown part, a price is a range, and a warning may
//! rest only on its least.

pub mod cures;
mod facts;
pub mod lineage;
mod pattern;
mod request;
mod searches;
pub(crate) mod shapes;
mod tally;
mod work;

use std::collections::BTreeMap;

use ir::{Function, Launch, Space};
use opt::{Origin, Origins};
use rustc_hash::{FxHashMap, FxHashSet};
use source::{Gap, Skipped};

pub use self::facts::*;
pub use self::searches::searches;
use self::shapes::{Scenario, Scenarios};
use self::tally::{Counter, Site, has_cost};
pub(crate) use self::work::weigh;
pub use self::work::{Estimate, Work, request_cost};
use crate::Subject;
use crate::calls::Resolved;
use crate::lanes::{self, Budget, Orderings, Purpose, Setup, Slice, Trace, memory_operands};
use crate::storage::Storage;

const QUICK: Budget = Budget { repeating_loop: 600, one_loop: 8_000, run: 60_000 };
const THOROUGH: Budget = Budget { repeating_loop: 2_000_000, one_loop: 2_000_000, run: 2_000_000 };
/// The blocks of a launch that [`analyse_launch`] counts.
const MAX_BLOCKS: usize = 256;

/// No rule speaks of a cost under this many times its ideal, unless the user asks it to.
const LEAST_NOTED: f64 = 1.5;

type Sites = BTreeMap<Site, (Object, Outcome)>;

/// The costs in any one block, under each shape that the kernel is known or assumed to run with.
pub(crate) fn analyse(subject: &Subject, storage: &Storage, gaps: &mut Vec<Gap>) -> Accesses {
    let job = Job::new(subject, storage);
    let Scenarios { known, assumed, left_out } = shapes::scenarios(subject, &job.slice);
    gaps.extend(left_out);
    // No warning rests on a guess where there is evidence.
    let launches = if known.is_empty() { assumed } else { known.into_iter().map(|it| vec![it]).collect() };
    let (mut kept, mut shapes) = (Sites::new(), Vec::new());
    for guesses in launches {
        let sites = job.under_likeliest(guesses, &mut shapes);
        replace_where(&mut kept, sites, |old, new| new > old);
    }
    let accesses = job.list(kept);
    let is_cut_off =
        |access: &&Access| matches!(access.outcome, Outcome::Unknown(Unknown { reason: Reason::Budget, .. }));
    gaps.extend(accesses.iter().find(is_cut_off).map(|access| Gap::in_code(access.span, Skipped::Steps)));
    Accesses { shapes, accesses }
}

/// `test` gets the old severity and the new.
fn replace_where(kept: &mut Sites, sites: Sites, test: impl Fn(f64, f64) -> bool) {
    for (site, new) in sites {
        if kept.get(&site).is_none_or(|(_, old)| test(severity(old), severity(&new.1))) {
            kept.insert(site, new);
        }
    }
}

/// The costs of a whole launch, with every iteration of every block counted where that is possible.
/// It is empty if the launch's shapes are not known.
pub fn analyse_launch(subject: &Subject, storage: &Storage, launch: &Launch) -> Accesses {
    let Some((block, [x, y, z])) =
        launch.block_shape().filter(|&block| shapes::is_valid(block)).zip(launch.grid_shape())
    else {
        return Accesses::default();
    };
    let resolved = Resolved::new(subject);
    let subject = &resolved.as_ref().map_or(*subject, |resolved| resolved.subject(subject));
    let all = (0..z).flat_map(|k| (0..y).flat_map(move |j| (0..x).map(move |i| Some([i, j, k]))));
    let blocks: Vec<_> = all.take(if x == 0 || y == 0 { 0 } else { MAX_BLOCKS + 1 }).collect();
    let (job, shape) = (Job::new(subject, storage), Shape { block, evidence: Evidence::Launch(launch.span) });
    let scenario = Scenario { shape, launch: Some(launch) };
    let sites = match blocks.len() {
        ..=MAX_BLOCKS => job.count(scenario, THOROUGH, &blocks),
        _ => job.count(scenario, QUICK, &[None]),
    };
    Accesses { shapes: vec![shape], accesses: job.list(sites) }
}

/// Orders outcomes by how much there is to say: a cost's is its ratio.
fn severity(outcome: &Outcome) -> f64 {
    match outcome {
        Outcome::Costs(cost) => cost.presumed as f64 / cost.ideal.max(1) as f64,
        Outcome::Unknown(_) => 0.5,
        _ => 0.0,
    }
}

struct Job<'a> {
    subject: &'a Subject<'a>,
    storage: &'a Storage,
    origins: &'a Origins,
    slice: Slice,
    emitted: Vec<Listed>,
}

/// One access in one of the spaces that it may reach.
#[derive(Clone, Copy, PartialEq)]
struct Listed {
    site: Site,
    object: Object,
    is_space_certain: bool,
}

impl<'a> Job<'a> {
    fn new(subject: &'a Subject<'a>, storage: &'a Storage) -> Job<'a> {
        let function = &subject.compiled.optimised;
        let origins = &subject.compiled.optimised_origins;
        let may_cost = |origin: &Origin| origin.space(subject.program).is_none_or(has_cost);
        let slice = Slice::of_accesses(function, |value, _| {
            memory_operands(function, value)
                .iter()
                .any(|operand| origins.of(operand.address).iter().any(may_cost))
        });
        Job { emitted: sites(subject, function, origins), subject, storage, origins, slice }
    }

    /// A second guess at the shape only serves to take back a warning. Adds to `shapes` those that it tries.
    fn under_likeliest(&self, guesses: Vec<Scenario>, shapes: &mut Vec<Shape>) -> Sites {
        let mut kept = self.count(guesses[0], QUICK, &[None]);
        shapes.push(guesses[0].shape);
        for guess in guesses[1..].iter().copied().chain(shapes::column(self.subject, guesses[0])) {
            if kept.values().all(|(_, outcome)| severity(outcome) < LEAST_NOTED) {
                break;
            }
            replace_where(&mut kept, self.count(guess, QUICK, &[None]), |old, new| {
                (1.0..old / 1.9).contains(&new) || (old < 4.0 && (1.0..old).contains(&new))
            });
            shapes.push(guess.shape);
        }
        kept
    }

    fn trace(
        &self,
        Scenario { shape, launch }: Scenario,
        budget: Budget,
        block_index: Option<[u32; 3]>,
    ) -> Trace {
        let Job { subject, storage, origins, slice, .. } = self;
        lanes::run(Setup {
            subject,
            storage,
            function: &subject.compiled.optimised,
            origins,
            slice,
            orderings: &Orderings::default(),
            purpose: Purpose::Costs,
            budget,
            block: shape.block,
            launch,
            block_index,
        })
    }

    fn count(&self, scenario: Scenario, budget: Budget, blocks: &[Option<[u32; 3]>]) -> Sites {
        let (Job { subject, emitted, .. }, shape) = (self, scenario.shape);
        let function = &subject.compiled.optimised;
        let mut counter = Counter::new(subject.target.arch, function);
        let mut is_finished = true;
        for &block_index in blocks {
            let trace = self.trace(scenario, budget, block_index);
            is_finished &= trace.is_finished;
            counter.add(trace, shape.block);
        }
        let mut sites = Sites::new();
        for &Listed { site, object, is_space_certain } in emitted {
            let unknown = |reason| Outcome::Unknown(Unknown { reason, cause: site.span });
            let (known, unseen) = sites.entry(site).or_insert((object, Outcome::Unreached));
            if !is_space_certain {
                *unseen = unknown(Reason::Space);
            } else if !is_finished {
                *unseen = unknown(Reason::Budget);
            }
            *known = if *known == object { object } else { Object::Other };
        }
        for (site, mut tally) in counter.tallies {
            tally.is_exact &= is_finished && blocks.iter().all(Option::is_some);
            let known =
                sites.get(&site).map(|&(object, _)| object).filter(|_| tally.object() == Object::Other);
            sites.insert(
                site,
                (known.unwrap_or(tally.object()), tally.outcome(shape, &subject.compiled.notes)),
            );
        }
        sites
    }

    /// Adds the accesses that the source has and the compiler does not emit.
    fn list(&self, mut sites: Sites) -> Vec<Access> {
        let compiled = self.subject.compiled;
        let mut survivors: FxHashMap<_, Vec<Site>> = FxHashMap::default();
        sites.keys().for_each(|site| survivors.entry((site.span, site.operation)).or_default().push(*site));
        let mut places: FxHashSet<_> = survivors.keys().copied().collect();
        let merged = compiled.merged.iter().rev().filter(|(gone, into)| gone != into);
        let merged_into: FxHashMap<_, _> = merged.copied().collect();
        for Listed { site, object, .. } in
            self::sites(self.subject, &compiled.expanded, &compiled.expanded_origins)
        {
            if !places.insert((site.span, site.operation)) {
                continue;
            }
            let into = merged_into.get(&site.span).copied();
            for survivor in into.and_then(|into| survivors.get(&(into, site.operation))).into_iter().flatten()
            {
                if let Some((_, Outcome::Costs(cost))) = sites.get_mut(survivor) {
                    cost.merged.push(site.span);
                }
            }
            sites.insert(site, (object, into.map_or(Outcome::Removed, Outcome::Merged)));
        }
        let access = |(Site { span, operation, space, width }, (object, outcome))| Access {
            span,
            space,
            operation,
            width,
            object,
            outcome,
        };
        sites.into_iter().filter(|(site, _)| !site.span.is_builtin()).map(access).collect()
    }
}

fn sites(subject: &Subject, function: &Function, origins: &Origins) -> Vec<Listed> {
    let mut sites = Vec::new();
    function.walk(&function.body, &mut |value, inst| {
        for operand in memory_operands(function, value) {
            let object = match *origins.of(operand.address) {
                [Origin::Variable(variable)] => Object::Variable(variable),
                _ if subject.kernel.is_none() => continue,
                [Origin::Argument(n)] => Object::Argument(n),
                _ => Object::Other,
            };
            let is_space_certain = origins.space(subject.program, operand.address).is_some();
            // A number that the host hands over can only be an address in global memory.
            let spaces = origins
                .of(operand.address)
                .iter()
                .map(|it| it.space(subject.program).unwrap_or(Space::Global));
            let site = |space| Site {
                span: inst.span,
                operation: operand.operation,
                space,
                width: operand.width.unwrap_or(0),
            };
            sites.extend(spaces.filter(|&space| has_cost(space)).map(|space| Listed {
                site: site(space),
                object,
                is_space_certain,
            }));
        }
    });
    sites.dedup();
    sites
}

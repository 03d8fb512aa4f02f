//! One look at a kernel, with a number for everything that its pipeline depends on.

use std::cell::Cell;
use std::mem::{Discriminant, discriminant};

use ir::fault::{Action, Cause, Fault, Misuse, Operand, Race, Step};
use ir::{Launch, Op, Space, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::{Span, Unfollowed};

use super::conflicts::{self, Conflicts, Suspect};
use super::events::{Extent, Gate, Kind, Trace};
use super::facts::{Guard, TileUse};
use super::layout::{self, Layout};
use super::matching::{self, Ending};
use super::plan::{self, Plan};
use super::scene::{At, Scene};
use super::swizzles;
use super::unfold::{Remarks, Watch, unfold};
use super::values::{SetId, Values};
use crate::Subject;
use crate::access::{Operation, Shape};
use crate::hazards::{Hazard, HazardKind, Touch};

/// More actors than this make clocks too wide.
const MOST_ACTORS: usize = 512;
const SEARCH_WORK: u64 = 1_200_000;
/// With a chosen size below this, a share of it may be odd where real ones are not.
const ROUND_SIZE: u64 = 64;

pub struct Kernel<'a> {
    pub subject: &'a Subject<'a>,
    pub plan: Plan,
    pub layout: Layout,
    /// What all its trials have taken so far.
    pub work: Cell<u64>,
    /// The calls that neither wait for a thread nor touch shared memory.
    pub quiet_calls: &'a FxHashSet<Value>,
}

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub shape: Shape,
    pub launch: Option<&'a Launch>,
    pub cluster: [u32; 3],
    pub first_block: [u32; 3],
    /// How many blocks are unfolded: the cluster's if they reach into each other, and else one.
    pub blocks: usize,
    /// What stands for each size that is not known.
    pub size: u64,
    /// The unknowns that have other numbers.
    pub pins: super::modes::Pins,
    /// What is taken for the conditions from data. Without these, a thread goes both ways.
    pub answers: Option<super::ways::Answers>,
}

pub struct Unfolded<'a> {
    pub trial: Trial<'a>,
    pub remarks: Remarks,
    values: Values,
    traces: Vec<Trace>,
}

#[derive(Default)]
pub struct Verdict {
    pub faults: Vec<Fault>,
    /// Reads of what nothing writes, and copies that overrun.
    pub hazards: Vec<Hazard>,
    pub guards: Vec<Guard>,
    pub tile_uses: Vec<TileUse>,
    pub fixed_layouts: Vec<VariableId>,
    pub gaps: Vec<(Span, Unfollowed)>,
    /// See [`Conflicts::spill`].
    pub spill: Option<Value>,
}

impl Verdict {
    /// Its gaps, and one more if it finds something other than the `known` faults.
    pub fn doubts(mut self, known: &[Fault]) -> Vec<(Span, Unfollowed)> {
        let is_new = |fault: &Fault| !known.iter().any(|earlier| repeats(fault, earlier));
        if self.faults.iter().any(is_new) || !self.hazards.is_empty() {
            self.gaps.push((Span::default(), Unfollowed::Undecided));
        }
        self.gaps
    }
}

/// What makes a fault the same one in another trial.
#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Places([Span; 2]),
    Unfenced([Span; 2]),
    Misuse(Discriminant<Misuse>),
}

pub fn key(fault: &Fault) -> Key {
    match fault {
        Fault::Race(race) => {
            let (a, b) = (race.first.step.span, race.second.step.span);
            if race.cause == Cause::NoProxyFence {
                Key::Unfenced([a, b])
            } else {
                Key::Places([a.min(b), a.max(b)])
            }
        }
        Fault::Misuse(misuse) => Key::Misuse(discriminant(misuse)),
        Fault::AbsentPeer { access, .. } | Fault::OutlivesBlock { copy: access, .. } => {
            Key::Places([access.step.span; 2])
        }
        Fault::Misaligned { step, .. } => Key::Places([step.span; 2]),
    }
}

impl Kernel<'_> {
    /// Whether it is time to stop looking for a better size or shape.
    pub fn is_spent(&self) -> bool {
        self.work.get() > SEARCH_WORK
    }

    /// The place of an operation, or of the call of the helper that holds it.
    pub fn site(&self, inst: Value) -> Span {
        let compiled = self.subject.compiled;
        compiled
            .notes
            .calls
            .get(&inst)
            .and_then(|calls| calls.first().copied())
            .unwrap_or(compiled.expanded[inst].span)
    }

    pub fn may_be_shared(&self, pointer: Value) -> bool {
        plan::may_be_shared(self.subject.program, &self.subject.compiled.expanded_origins, pointer)
    }

    pub fn is_shared(&self, pointer: Value) -> bool {
        self.subject.compiled.expanded_origins.space(self.subject.program, pointer) == Some(Space::Shared)
    }
}

impl<'a> Trial<'a> {
    pub fn block_index(&self, rank: usize) -> [u32; 3] {
        let offset = gpu::unrank(rank as u64, self.cluster);
        std::array::from_fn(|axis| self.first_block[axis].saturating_add(offset[axis]))
    }

    fn values(&self) -> Values {
        Values::new(gpu::volume(self.shape.block) as usize)
    }

    pub fn unfold(self, kernel: &Kernel) -> Unfolded<'a> {
        let (mut values, mut remarks) = (self.values(), Remarks::default());
        let traces = (0..self.blocks)
            .map(|rank| unfold(kernel, &self, rank, &mut values, &mut remarks, None))
            .collect();
        kernel.work.set(kernel.work.get() + values.work);
        Unfolded { trial: self, remarks, values, traces }
    }
}

impl Unfolded<'_> {
    /// Whether some threads end without a barrier for all that others come to, as those do that a size
    /// leaves without work.
    pub fn has_absentees(&self) -> bool {
        if self.remarks.is_over_budget || !self.remarks.gaps.is_empty() {
            return false;
        }
        let arrivals = |trace: &Trace, is_counted: fn(Gate) -> bool| {
            let mut by_set: FxHashMap<SetId, u32> = FxHashMap::default();
            for event in &trace.events {
                if matches!(event.kind, Kind::Arrive { gate, .. } if is_counted(gate)) {
                    *by_set.entry(event.threads).or_default() += 1;
                }
            }
            let mut counts = vec![0; self.values.threads];
            for (set, count) in by_set {
                self.values.set(set).iter().for_each(|thread| counts[thread] += count);
            }
            counts
        };
        let differ = |counts: Vec<u32>| counts.iter().any(|&count| count != counts[0]);
        self.traces.iter().any(|trace| differ(arrivals(trace, |gate| matches!(gate, Gate::Block(_)))))
            || differ(
                self.traces.iter().flat_map(|trace| arrivals(trace, |gate| gate == Gate::Cluster)).collect(),
            )
    }

    /// Whether an access runs, and each time stays within one of the arrays that are cut from a buffer.
    pub fn stays_in_array(&self, kernel: &Kernel, inst: Value) -> bool {
        let events = self.traces.iter().flat_map(|trace| &trace.events).filter(|event| event.inst == inst);
        let mut accesses =
            events.filter_map(|event| Some((event.threads, event.access()?.address))).peekable();
        accesses.peek().is_some()
            && accesses.all(|(threads, address)| {
                let starts = || self.values.set(threads).iter().map(|thread| self.values.of(address, thread));
                starts().min().zip(starts().max()).is_none_or(|(a, b)| !kernel.layout.has_cut_between(a, b))
            })
    }

    pub fn judge(&self, kernel: &Kernel) -> Verdict {
        let scene = Scene::new(kernel, &self.trial, &self.values, &self.traces);
        let mut verdict = Verdict { gaps: self.remarks.gaps.clone(), ..Verdict::default() };
        verdict.fixed_layouts = fixed_layouts(&scene);
        verdict.faults = self.flaws(&scene);
        let home = kernel.subject.compiled.expanded.span;
        if self.remarks.has_messages {
            return Verdict { faults: Vec::new(), gaps: vec![(home, Unfollowed::Condition)], ..verdict };
        }
        if scene.actors.len() > MOST_ACTORS {
            verdict.gaps.push((home, Unfollowed::Budget));
            return verdict;
        }
        let (order, ending) = matching::run(&scene, false);
        let mut found = conflicts::find(&scene, &order);
        let span = |at: At| kernel.site(scene.event(at).inst);
        match ending {
            Ending::Polling(at) => verdict.gaps.push((span(at), Unfollowed::Polling)),
            _ if found.is_over_budget => verdict.gaps.push((home, Unfollowed::Budget)),
            Ending::OverBudget => verdict.gaps.push((home, Unfollowed::Budget)),
            Ending::Finished | Ending::Stopped | Ending::Misuse(_) => {}
        }
        verdict.tile_uses = swizzles::find(&scene, &found.tile_uses);
        verdict.guards = std::mem::take(&mut found.guards);
        if self.remarks.has_flags {
            return verdict;
        }
        verdict.gaps.extend(found.doubt.map(|at| (span(at), Unfollowed::Guarded)));
        verdict.spill = found.spill;
        verdict.hazards = self.unwritten(&scene, &found);
        verdict.hazards.extend(self.overrun(&scene));
        if !found.suspects.is_empty() || matches!(ending, Ending::Misuse(_)) {
            let has_flaw = !verdict.faults.is_empty();
            let faults = self.confirm(&scene, found.suspects, ending);
            // A misaligned operand ends the kernel, or explains the bytes that are missing.
            verdict
                .faults
                .extend(faults.into_iter().filter(|fault| !has_flaw || matches!(fault, Fault::Race(_))));
        }
        verdict
    }

    fn flaws(&self, scene: &Scene) -> Vec<Fault> {
        let layout = &scene.kernel.layout;
        let is_round = self.remarks.chosen.is_empty() || self.trial.size >= ROUND_SIZE;
        let flaws = self.remarks.flaws.iter().filter(|flaw| is_round && (layout.is_exact || !flaw.is_shared));
        let faults = flaws.map(|flaw| Fault::Misaligned {
            step: scene.step_of(flaw.inst, 0, flaw.thread),
            operand: flaw.operand,
            place: flaw.is_shared.then(|| layout.place(flaw.value)),
            value: if flaw.operand == Operand::Coordinate {
                flaw.value as i32 as i64
            } else {
                flaw.value as i64
            },
            align: flaw.align,
        });
        faults.collect()
    }

    /// Looks again with each warp's lanes in step. What is then still wrong is an error. A race that is
    /// gone needs only a `__syncwarp`.
    fn confirm(&self, scene: &Scene, suspects: Vec<Suspect>, ending: Ending) -> Vec<Fault> {
        let (order, ending_in_step) = matching::run(scene, true);
        let in_step = conflicts::find(scene, &order).suspects;
        let mut faults: Vec<Fault> = Vec::new();
        if let (Ending::Misuse(_), Ending::Misuse(misuse)) = (&ending, ending_in_step) {
            faults.push(Fault::Misuse(Box::new(misuse)));
        }
        let mut add = |suspect: Suspect| {
            let is_new = !faults.iter().any(|earlier| repeats(&suspect.fault, earlier));
            if is_new && suspect.read.is_none_or(|(at, thread)| self.is_used(scene, at, thread)) {
                faults.push(suspect.fault);
                return None;
            }
            (!is_new).then(|| key(&suspect.fault))
        };
        let is_strict =
            |suspect: &Suspect| suspects.iter().any(|other| key(&other.fault) == key(&suspect.fault));
        let repeated: Vec<Key> = in_step.into_iter().filter(is_strict).filter_map(&mut add).collect();
        if !self.remarks.has_split_warp_sync && !matches!(ending, Ending::Misuse(_)) {
            let rest = suspects.into_iter().filter(|suspect| !repeated.contains(&key(&suspect.fault)));
            rest.filter_map(|suspect| lanes_apart(scene, suspect)).for_each(|suspect| _ = add(suspect));
        }
        faults
    }

    fn is_used(&self, scene: &Scene, read: At, thread: usize) -> bool {
        let mut watch = Watch::new(scene.event(read).inst, read.event as usize, thread);
        let (mut values, mut remarks) = (self.trial.values(), Remarks::default());
        unfold(
            scene.kernel,
            &self.trial,
            scene.actors[read.actor].block,
            &mut values,
            &mut remarks,
            Some(&mut watch),
        );
        watch.is_used
    }

    /// A bulk copy that starts in a variable and ends past it, with nothing chosen that could be to blame.
    fn overrun(&self, scene: &Scene) -> Option<Hazard> {
        let event = self
            .remarks
            .overrun
            .filter(|_| self.remarks.chosen.is_empty() && !self.trial.shape.is_assumed())?;
        let (access, subject) = (event.access()?, scene.kernel.subject);
        let Op::Intrinsic(_, operands) = &subject.compiled.expanded[event.inst].op else { return None };
        let variable = operands.iter().take(2).find(|&&pointer| scene.kernel.is_shared(pointer));
        let variable = subject.compiled.expanded_origins.variable(*variable?)?;
        let (start, _) = scene.kernel.layout.extent(variable, 0)?;
        let threads = self.values.set(event.threads).iter();
        let thread = threads.max_by_key(|&thread| self.values.of(access.address, thread))?;
        let offset = layout::offset(self.values.of(access.address, thread)).checked_sub(start)?;
        let width = u32::try_from(self.traces[0].bytes(access.extent)?).ok()?;
        let operation = if access.action.writes() { Operation::Store } else { Operation::Load };
        let (touch, needed) =
            (Touch { variable, offset: Some(offset as i64), width, operation }, offset + u64::from(width));
        let (size, kind) = match subject.program.variables[variable].is_dynamic {
            true => {
                let (launch, size) =
                    self.trial.launch.and_then(|launch| Some((launch.span, launch.dynamic_shared?)))?;
                (size, HazardKind::DynamicOverrun { touch, size, needed, launch })
            }
            false => {
                let size = subject.program.type_of(variable).size;
                (size?, HazardKind::OutOfBounds { touch, size })
            }
        };
        let Step { thread, block, .. } = scene.step_of(event.inst, 0, thread);
        (needed > size).then(|| Hazard {
            kind,
            span: scene.kernel.site(event.inst),
            inst: None,
            thread,
            block,
            shape: self.trial.shape,
        })
    }

    fn unwritten(&self, scene: &Scene, found: &Conflicts) -> Vec<Hazard> {
        let reads = found.unwritten.iter().filter(|_| !self.remarks.has_unknown_write);
        let hazard = |&(at, piece): &(At, conflicts::Piece)| {
            let place = scene.kernel.layout.place(piece.start.into());
            let (variable, offset, width) = (place.variable?, Some(place.offset), piece.end - piece.start);
            let touch = Touch { variable, offset, width, operation: Operation::Load };
            let step = scene.step_of(scene.event(at).inst, scene.actors[at.actor].block, piece.thread);
            let kind = HazardKind::Uninitialized { touch, writes: Vec::new() };
            let hazard = Hazard {
                kind,
                span: step.span,
                inst: None,
                thread: step.thread,
                block: step.block,
                shape: self.trial.shape,
            };
            self.is_used(scene, at, piece.thread).then_some(hazard)
        };
        reads.filter_map(hazard).collect()
    }
}

/// Names the place before which a `__syncwarp` belongs: the first arrival by another lane of the first
/// access's warp, or else the second access.
fn lanes_apart(scene: &Scene, mut suspect: Suspect) -> Option<Suspect> {
    let (Fault::Race(race), [first, second]) = (&mut suspect.fault, suspect.ends?) else { return None };
    let own = &scene.actors[first.actor];
    let warp = scene.actors_of(own.block, own.warp..own.warp + 1);
    let next_arrival = |actor: usize| {
        let later = scene.actors[actor]
            .events
            .iter()
            .map(|&event| At { actor, event })
            .filter(|at| at.event > first.event);
        later.into_iter().find(|&at| matches!(scene.event(at).kind, Kind::Arrive { .. }))
    };
    let arrival = warp.clone().filter_map(next_arrival).min_by_key(|at| at.event);
    let arrival = arrival.filter(|&at| !warp.contains(&second.actor) && !scene.takes_part(first.actor, at));
    if race.cause == Cause::NoProxyFence {
        // The fence is there, in a lane that did not wait for the writer.
        return None;
    }
    race.cause = Cause::LanesApart { arrival: arrival.map_or(race.second.step.clone(), |at| scene.step(at)) };
    Some(suspect)
}

/// Whether mending the earlier fault would most likely mend this one too.
pub fn repeats(fault: &Fault, earlier: &Fault) -> bool {
    let culprit = |race: &Race| match &race.cause {
        Cause::LateWait { wait: step }
        | Cause::LaxWait { wait: step, .. }
        | Cause::Uncommitted { wait: step } => Some(step.span),
        Cause::PrivateWait { wait: step } | Cause::StaleParity { wait: step, .. } => Some(step.span),
        Cause::EarlyArrival { arrival: step, .. } | Cause::LanesApart { arrival: step } => Some(step.span),
        _ => None,
    };
    match (fault, earlier) {
        _ if key(fault) == key(earlier) => true,
        (Fault::Race(new), Fault::Race(old)) => {
            let is_alike =
                discriminant(&new.cause) == discriminant(&old.cause) && culprit(new) == culprit(old);
            is_alike && new.first.action.writes() == old.first.action.writes()
        }
        (Fault::Race(race), Fault::AbsentPeer { access, .. })
        | (Fault::AbsentPeer { access, .. }, Fault::Race(race)) => {
            [&race.first, &race.second].iter().any(|end| end.step.span == access.step.span)
        }
        (Fault::AbsentPeer { may_have_exited: new, .. }, Fault::AbsentPeer { may_have_exited: old, .. }) => {
            new == old
        }
        _ => false,
    }
}

fn fixed_layouts(scene: &Scene) -> Vec<VariableId> {
    let mut variables = Vec::new();
    for event in scene.traces.iter().take(1).flat_map(|trace| &trace.events) {
        let Some(access) = event.access() else { continue };
        let address =
            || scene.values.of(access.address, scene.values.set(event.threads).iter().next().unwrap_or(0));
        let address = match (access.action, access.extent) {
            (
                Action::BulkRead | Action::BulkWrite | Action::TensorRead,
                Extent::Tile(_) | Extent::AtLeast(_),
            ) => address(),
            (Action::Product, Extent::Matrix { .. }) => layout::described(address()),
            _ => continue,
        };
        let variable = scene.kernel.layout.place(address).variable;
        variables.extend(variable.filter(|variable| !variables.contains(variable)));
    }
    variables
}

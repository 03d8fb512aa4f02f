//! One search under one concrete launch, and the faults that it shows.

use std::cell::{Cell, OnceCell};

use ir::{Builtin, Function, Launch, Op, Slot, Space, Value, VariableId};
use opt::{Origin, index};

use super::code::{Code, may_end_thread};
use super::scene::{Fault, Scene};
use super::search::{Found, search};
use super::thread::{Extent, Site, Thread, Touch};
use super::{BadAddress, BadAddressKind, Grounds, Run, Target, Wrap};
use crate::Subject;
use crate::access::shapes::is_valid;
use crate::lanes::{Slice, memory_operands};

/// The steps of one search. A step is about one instruction of one thread.
const SEARCH_STEPS: i64 = 60_000;
/// Those of a second try, where single threads are too long for that.
const LONG_SEARCH_STEPS: i64 = 400_000;
/// The steps in which a thread must be found that uses a bad read.
const USE_STEPS: i64 = 200_000;

/// A kernel, ready for trials.
pub struct Bench<'a> {
    pub subject: &'a Subject<'a>,
    pub code: Code<'a>,
    /// The shared variables whose accesses are followed.
    shared: Vec<VariableId>,
    /// For each instruction, whether it depends on `blockIdx`. Empty unless a grid is open.
    by_block: Vec<bool>,
    /// Whether an address in shared memory does.
    pub has_shared_by_block: bool,
    whole: OnceCell<Code<'a>>,
    pub steps_left: Cell<i64>,
    /// Whether a search ran out of steps before the corners of the grid were done.
    pub is_cut_short: Cell<bool>,
}

pub struct Trial {
    pub launch: Launch,
    pub targets: Vec<Target>,
    pub found: Found,
}

impl<'a> Bench<'a> {
    /// Shared memory is followed only where an open size decides: [`crate::hazards`] judges the rest.
    pub fn new(subject: &'a Subject<'a>, launches: &[Launch], steps: i64) -> Bench<'a> {
        let (program, function) = (subject.program, &subject.compiled.expanded);
        let is_open = |slot: Slot| launches.iter().any(|launch| launch.formula(slot).is_some());
        let is_shared = |id: VariableId| program.variables[id].space == Space::Shared;
        let variables = function.body.iter().filter_map(|&value| match function[value].op {
            Op::Address(id) if is_shared(id) => Some(id),
            _ => None,
        });
        let shared: Vec<_> = variables.collect();
        let has_open_grid = !shared.is_empty() && (0..3).map(Slot::Grid).any(is_open);
        let by_block = if has_open_grid { depends_on_block(function) } else { Vec::new() };
        let has_open_bytes = is_open(Slot::DynamicShared);
        let has_shared_by_block = Cell::new(false);
        let is_followed = |address: Value| {
            subject.compiled.expanded_origins.of(address).iter().any(|origin| match *origin {
                Origin::Variable(id) if is_shared(id) => {
                    let is_by_block = by_block.get(index(address)) == Some(&true);
                    has_shared_by_block.set(has_shared_by_block.get() || is_by_block);
                    is_by_block || (has_open_bytes && program.variables[id].is_dynamic)
                }
                _ => matches!(origin, Origin::Argument(_) | Origin::Loaded),
            })
        };
        let slice = Slice::of_accesses(function, |value, op| {
            may_end_thread(op) || memory_operands(function, value).iter().any(|it| is_followed(it.address))
        });
        let code = Code::new(function, slice);
        Bench {
            subject,
            code,
            shared,
            by_block,
            has_shared_by_block: has_shared_by_block.get(),
            whole: OnceCell::new(),
            steps_left: Cell::new(steps),
            is_cut_short: Cell::new(false),
        }
    }

    pub fn scene<'s>(&'s self, launch: &'s Launch) -> Scene<'s> {
        Scene::new(self.subject, launch, &self.shared)
    }

    /// Runs some work on at most `most` of the steps that are left. It gives back those that it did not use.
    pub fn spend<T>(&self, most: i64, work: impl FnOnce(i64) -> (T, i64)) -> T {
        let steps = most.min(self.steps_left.get());
        let (result, left) = work(steps);
        self.steps_left.set(self.steps_left.get() - (steps - left));
        result
    }

    /// None if a GPU would refuse the launch, a thread fails an assertion, or no steps are left.
    pub fn attempt(&self, launch: Launch) -> Option<Trial> {
        if !self.has_steps() || !self.is_accepted(&launch) {
            return None;
        }
        let scene = self.scene(&launch);
        let search_within = |most| {
            self.spend(most, |steps| {
                let found = search(&self.code, &scene, steps);
                let left = found.steps_left - 200;
                (found, left)
            })
        };
        let mut found = search_within(SEARCH_STEPS);
        if !found.has_corners && self.steps_left.get() >= LONG_SEARCH_STEPS {
            found = search_within(LONG_SEARCH_STEPS);
        }
        self.is_cut_short.set(self.is_cut_short.get() || !found.has_corners);
        let targets = scene.targets;
        (!found.has_trapped).then_some(Trial { launch, targets, found })
    }

    /// If not, a trial that showed nothing may only have been cut short.
    pub fn has_steps(&self) -> bool {
        self.steps_left.get() >= SEARCH_STEPS
    }

    fn is_accepted(&self, launch: &Launch) -> bool {
        let mut grid = launch.grid.iter().zip(self.subject.target.arch.largest_grid());
        is_valid(launch.block.map(|size| size.unwrap_or(1)))
            && grid.all(|(size, most)| size.is_none_or(|size| (1..=most).contains(&size)))
    }

    pub fn depends_on_block(&self, site: Site) -> bool {
        self.address(site).is_some_and(|address| self.by_block.get(index(address)) == Some(&true))
    }

    fn address(&self, site: Site) -> Option<Value> {
        let mut operands = memory_operands(self.code.function, site.inst).into_iter();
        Some(operands.find(|operand| operand.operation.writes() == site.writes)?.address)
    }

    /// The worst that a site does, whether or not what it reads is used.
    pub fn suspicion(&self, trial: &Trial, site: Site) -> Option<(Touch, Fault)> {
        let Extent { lowest, highest, wrapped } = *trial.extent(site)?;
        let target = &trial.targets[usize::from(site.target)];
        let mut touches = [Some(highest), Some(lowest), wrapped].into_iter().flatten();
        touches.find_map(|touch| Some((touch, Fault::of(target, touch.address, touch.width)?)))
    }

    /// The same, but for a plain load only what some thread goes on to use.
    pub fn fault(&self, trial: &Trial, site: Site) -> Option<(Touch, Fault)> {
        let (touch, fault) = self.suspicion(trial, site)?;
        let function = self.code.function;
        if !matches!(function[site.inst].op, Op::Load { access, .. } if !access.is_signal()) {
            return Some((touch, fault));
        }
        let whole = self.whole.get_or_init(|| Code::new(function, Slice::whole(function)));
        let scene = self.scene(&trial.launch);
        let touch = self.spend(USE_STEPS, |steps| {
            let mut thread = Thread::new(whole, &scene, steps);
            thread.suspect = Some(site);
            let mut points = std::iter::once(&touch.point).chain(trial.found.points.iter().rev());
            let used = points.find_map(|&point| {
                thread.run(point);
                Some(Touch { point, address: thread.used?, ..touch })
            });
            (used, thread.steps_left)
        })?;
        Some((touch, Fault::of(scene.target(site.target), touch.address, touch.width)?))
    }

    pub fn report(
        &self,
        trial: &Trial,
        site: Site,
        sizes: &[(String, i64)],
        grounds: Grounds,
    ) -> Option<BadAddress> {
        let (Touch { point, address, width, operation }, fault) = self.fault(trial, site)?;
        let (function, launch) = (self.code.function, &trial.launch);
        let kind = match address.wrap.filter(|_| fault == Fault::Wrapped) {
            Some((at, meant)) => {
                BadAddressKind::Wrapped(Wrap { span: function[at].span, ty: function[at].ty, meant })
            }
            None => BadAddressKind::Outside,
        };
        let place = (launch.span != function.span).then_some(launch.span);
        Some(BadAddress {
            kind,
            span: function[site.inst].span,
            operation,
            width,
            is_element: self
                .address(site)
                .is_some_and(|address| step(function, address) == Some(width.into())),
            target: trial.targets[usize::from(site.target)].clone(),
            offset: address.meant,
            thread: [point[5], point[4], point[3]],
            block: [point[2], point[1], point[0]],
            run: Run {
                launch: place,
                grid: launch.grid,
                block: launch.block,
                sizes: sizes.to_vec(),
                grounds,
            },
            others: Vec::new(),
        })
    }
}

impl Trial {
    pub fn extent(&self, site: Site) -> Option<&Extent> {
        let extents = &self.found.extents;
        Some(&extents[extents.binary_search_by_key(&site, |&(site, _)| site).ok()?].1)
    }

    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.found.extents.iter().map(|&(site, _)| site)
    }
}

/// The stride of an address's last subscript that is no constant.
fn step(function: &Function, address: Value) -> Option<i64> {
    let Op::Element { base, index, stride } = function[address].op else { return None };
    if function.constant(index).is_some() { step(function, base) } else { Some(stride) }
}

fn depends_on_block(function: &Function) -> Vec<bool> {
    let (mut values, mut registers) =
        (vec![false; function.insts.len()], vec![false; function.registers.len()]);
    function.walk(&function.body, &mut |value, inst| {
        let mut depends = matches!(inst.op, Op::Builtin(Builtin::BlockIdx(_)));
        match inst.op {
            Op::Get(register) => depends = registers[index(register)],
            Op::Set(register, stored) => registers[index(register)] |= values[index(stored)],
            ref op if op.is_pure() => op.for_each_operand(|operand| depends |= values[index(operand)]),
            _ => {}
        }
        values[index(value)] = depends;
    });
    values
}

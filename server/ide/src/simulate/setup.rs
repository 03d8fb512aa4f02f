//! From what the user and the file say of a launch to one that can run.
//!
//! A launch in the source often leaves its sizes, arguments and data open, and a run needs them all. A
//! [`Setup`] takes each from the user's options, else from the host code, and else makes an assumption. It
//! lists every assumption, so that the result can say what it rests on.

mod buffers;
mod descriptors;
mod shape;

use ir::{Argument, Formula, Member, OpenSource, Program, Scalar, Slot, TypeId, TypeKind, Upload, eval};
use lint::words;
use sim::Limits;

use super::assumptions::{Assumptions, Guess, Kind, Set};
use super::attempt::Job;
use super::data::{Field, Input, Layout, fields, put};
use super::expression::Expression;
use super::influence::Seeds;
use super::memory::{Key, Memory};
use super::{Request, choice, shortened};
use crate::Instance;
use descriptors::Fetch;

pub const DEFAULT_ELEMENTS: u64 = 65_536;
const ASSUMED_INTEGER: i64 = 64;

#[derive(Default)]
pub struct Setup {
    pub launch: sim::Launch,
    /// The file's launch, with the numbers that were chosen for it.
    pub chosen: Option<ir::Launch>,
    /// What neither the user nor the file gave: "a grid of 1 block", "`n` = 64".
    pub assumed: Vec<String>,
    pub(super) assumptions: Assumptions,
    pub(super) seeds: Seeds,
    /// As the launch finds it.
    pub(super) memory: Memory,
    /// All that an input may be named.
    pub(super) inputs: Vec<String>,
    reached: Vec<Reached>,
}

/// A pointer among the arguments.
struct Reached {
    buffer: usize,
    argument: usize,
    name: String,
    /// What the buffer's size rests on.
    size: Set,
    barred: Option<Barred>,
}

/// Why a kernel must not follow a pointer that it is given.
#[derive(Clone, Copy)]
pub(super) enum Barred {
    OnHost,
    Freed(source::Span),
}

/// The first of the launches that are known most fully.
pub fn best_launch(instance: &Instance) -> Option<&ir::Launch> {
    instance.kernel.as_ref()?.launches.iter().min_by_key(|launch| {
        let unknown = launch.arguments.iter().filter(|argument| **argument == Argument::Unknown).count();
        (launch.block_shape().is_none(), launch.grid_shape().is_none(), unknown, launch.is_conditional)
    })
}

/// Refuses an input that is for nothing. `owner` has the `names`.
pub fn check_inputs(request: &Request, names: &[String], owner: &str) -> Result<(), String> {
    let Some((name, _)) = request.inputs.iter().find(|(name, _)| !names.contains(name)) else {
        return Ok(());
    };
    let mut known: Vec<String> = Vec::new();
    for name in names.iter().map(|name| format!("`{name}`")) {
        known.extend((!known.contains(&name)).then_some(name));
    }
    let known = if known.is_empty() { "none".into() } else { shortened(known) };
    Err(format!("{owner} has no parameter or variable `{name}`; it has {known}"))
}

impl Setup {
    pub(super) fn new(job: &Job, guess: Guess) -> Result<Setup, String> {
        let instance = job.instance;
        let launch = job.launch.map(|launch| choice::concrete(launch, &job.chosen.choice));
        let mut memory = job.memory.clone();
        memory.held.iter_mut().for_each(|held| drop(held.key.take_if(|key| matches!(key, Key::Name(_)))));
        let mut builder = Builder {
            setup: Setup { memory, ..Setup::default() },
            program: &instance.program,
            job,
            guess,
            uploads: launch.as_ref().map_or(&[][..], |launch| &launch.uploads),
            is_reshaped: is_reshaped(job),
            has_one_number: has_one_number(job),
            argument: 0,
        };
        builder.shape(launch.as_ref())?;
        let fetches = descriptors::fetches(&instance.compiled.expanded);
        for (index, parameter) in instance.function().parameters.iter().enumerate() {
            let given =
                launch.as_ref().and_then(|launch| launch.arguments.get(index)).unwrap_or(&Argument::Unknown);
            let fetches: Vec<Fetch> =
                fetches.iter().copied().filter(|fetch| fetch.argument == index).collect();
            builder.argument = index;
            let whole = Field { name: parameter_name(instance, index), offset: 0, ty: parameter.ty };
            let argument = builder.argument(whole, given, &fetches)?;
            builder.setup.launch.arguments.push(argument);
        }
        builder.argument = usize::MAX;
        builder.variables()?;
        builder.assume_data();
        let mut setup = builder.setup;
        setup.launch.buffers = setup.memory.held.iter().map(|held| held.buffer.clone()).collect();
        for barred in setup.reached.iter().filter(|it| it.barred.is_some()) {
            setup.launch.buffers[barred.buffer] = sim::Buffer::default();
        }
        setup.launch.callees.clone_from(&setup.memory.callees);
        Ok(Setup { chosen: launch, ..setup })
    }

    /// `<<<4x4, 32x8>>>`
    pub fn brackets(&self) -> String {
        let sim::Launch { grid, block, dynamic_shared, .. } = self.launch;
        let shared = if dynamic_shared > 0 { format!(", {dynamic_shared}") } else { String::new() };
        format!("<<<{}, {}{shared}>>>", words::shape(grid), words::shape(block))
    }

    pub(crate) fn is_buffer(&self, bits: u64) -> bool {
        self.reached.iter().any(|it| sim::buffer_address(it.buffer) == bits)
    }

    fn reached(&self, buffer: usize) -> Option<&Reached> {
        self.reached.iter().find(|it| it.buffer == buffer)
    }

    /// None for memory that a kernel has allocated.
    pub(super) fn buffer_name(&self, buffer: usize) -> Option<&str> {
        self.reached(buffer)
            .map(|it| &it.name)
            .or_else(|| self.memory.held.get(buffer)?.names.first())
            .map(String::as_str)
    }

    pub(super) fn element_size(&self, buffer: usize) -> u64 {
        self.memory.held.get(buffer).map_or(1, |held| held.layout.size)
    }

    /// Such a buffer has no bytes, so any access to it is out of bounds.
    pub(super) fn barred(&self, object: sim::Object) -> Option<Barred> {
        if let sim::Object::Buffer(buffer) = object { self.reached(buffer)?.barred } else { None }
    }

    pub(super) fn size_rests_on(&self, buffer: usize) -> Set {
        self.reached(buffer).map_or(Set::NONE, |it| it.size)
    }

    /// Those that an argument points to, or that any does.
    pub(super) fn buffers_of(&self, argument: Option<usize>) -> Vec<usize> {
        self.reached
            .iter()
            .filter(|it| argument.is_none_or(|at| at == it.argument))
            .map(|it| it.buffer)
            .collect()
    }

    /// Makes a buffer hold more than `bytes`, unless that is over the memory limit.
    pub(super) fn grow(&mut self, buffer: usize, bytes: u64, limits: &Limits) -> Result<bool, String> {
        let others = self.memory.resident() - self.memory.held[buffer].buffer.bytes.resident();
        let held = &mut self.memory.held[buffer];
        let size = bytes.div_ceil(held.layout.size).next_power_of_two().saturating_mul(held.layout.size);
        if size.saturating_add(others) > limits.memory_bytes {
            return Ok(false);
        }
        held.start.0 = held.layout.buffer(size, held.fill.as_deref())?;
        let old = std::mem::replace(&mut held.buffer.bytes, held.start.0.clone());
        held.buffer.bytes.copy(0, &old, 0, old.size());
        if let Some(own) = self.launch.buffers.get_mut(buffer) {
            own.clone_from(&held.buffer);
        }
        Ok(true)
    }
}

fn parameter_name(instance: &Instance, index: usize) -> String {
    let variable = instance.function().parameters[index].variable;
    let name = variable.map(|variable| instance.program.variables[variable].name.clone());
    name.filter(|name| !name.is_empty()).unwrap_or(format!("arg{index}"))
}

/// Whether the user has changed the launch, so that the host's buffers may not be large enough for it.
fn is_reshaped(&Job { instance, request, .. }: &Job) -> bool {
    let is_set = |(index, parameter): (usize, &ir::Parameter)| {
        let whole = Field { name: parameter_name(instance, index), offset: 0, ty: parameter.ty };
        let is_number =
            |field: &&Field| instance.program.types[field.ty].scalar().is_some_and(Scalar::is_integer);
        let is_given = |field: &Field| request.inputs.iter().any(|(name, _)| *name == field.name);
        fields(&instance.program, whole).iter().filter(is_number).any(is_given)
    };
    request.grid.or(request.block).is_some()
        || !request.inputs.is_empty() && instance.function().parameters.iter().enumerate().any(is_set)
}

/// Whether one number that the host is given decides the whole launch, under conditions that are all met.
fn has_one_number(&Job { launch, chosen, .. }: &Job) -> bool {
    launch.is_some_and(|launch| {
        let mut numbers = Vec::new();
        let sizes = launch.buffers.iter().filter_map(|buffer| buffer.bytes.as_ref());
        for formula in launch.open.figures.iter().map(|figure| &figure.formula).chain(sizes) {
            choice::sources(formula, &chosen.choice, &mut numbers);
        }
        numbers.retain(|open| !open.ty.is_float() && !chosen.given.contains(&open.id));
        numbers.len() == 1
            && !launch.open.has_unread_condition
            && chosen.choice.meets(&launch.open.conditions)
    })
}

struct Builder<'a> {
    setup: Setup,
    program: &'a Program,
    job: &'a Job<'a>,
    guess: Guess,
    uploads: &'a [Upload],
    is_reshaped: bool,
    has_one_number: bool,
    /// The one that is being made.
    argument: usize,
}

impl<'a> Builder<'a> {
    /// Notes the host's numbers that were chosen for a formula.
    fn rests_on(&mut self, formula: Option<&Formula>) -> Set {
        let (chosen, mut numbers) = (self.job.chosen, Vec::new());
        formula.into_iter().for_each(|formula| choice::sources(formula, &chosen.choice, &mut numbers));
        Set::union(numbers.into_iter().filter(|open| !chosen.given.contains(&open.id)).map(|open| {
            let kind = if self.has_one_number && open.source == OpenSource::Given && !open.ty.is_float() {
                Kind::Given
            } else {
                Kind::Loose
            };
            let value = chosen.choice.whole(open).unwrap_or(0);
            self.setup.assumptions.add(kind, format!("{} = {value}", words::code(&open.name)))
        }))
    }

    fn slot_rests_on(&mut self, slot: Slot) -> Set {
        self.rests_on(self.job.launch.and_then(|launch| launch.formula(slot)))
    }

    fn input(&mut self, name: &str) -> Option<&'a Input> {
        self.setup.inputs.push(name.to_owned());
        self.job.request.inputs.iter().rfind(|(given, _)| given == name).map(|(_, input)| input)
    }

    fn argument(
        &mut self,
        whole: Field,
        given: &Argument,
        fetches: &[Fetch],
    ) -> Result<sim::Argument, String> {
        if self.program.types[whole.ty].scalar().is_some() {
            return self.scalar(&whole, given, fetches).map(sim::Argument::Scalar);
        }
        let members = if let Argument::Fields(members) = given { &members[..] } else { &[] };
        self.aggregate(whole, members, fetches).map(sim::Argument::Aggregate)
    }

    fn aggregate(&mut self, whole: Field, members: &[Member], fetches: &[Fetch]) -> Result<Vec<u8>, String> {
        let ty = &self.program.types[whole.ty];
        let size = ty.size.filter(|&size| size <= self.job.limits.memory_bytes);
        let size =
            size.ok_or_else(|| format!("the type of `{}`, `{}`, is not understood", whole.name, ty.name))?;
        if let Some(input) = self.input(&whole.name) {
            return self.contents(&whole.name, whole.ty, input);
        }
        if let Some((fault, _)) = lint::describe_tensor_map::refusal(members) {
            return Err(format!("the driver refuses the tensor map `{}`: {fault}", whole.name));
        }
        let mut bytes = vec![0; size as usize];
        for field in fields(self.program, whole) {
            let given = members.iter().find(|member| member.offset == field.offset);
            let bits =
                self.scalar(&field, given.map_or(&Argument::Unknown, |member| &member.value), fetches)?;
            let size = self.program.types[field.ty].size.unwrap_or(0).min(8) as usize;
            put(&mut bytes, field.offset, &bits.to_le_bytes()[..size]);
        }
        Ok(bytes)
    }

    fn scalar(
        &mut self,
        Field { name, ty, offset }: &Field,
        given: &Argument,
        fetches: &[Fetch],
    ) -> Result<u64, String> {
        if let Some(&fetch) = fetches.iter().find(|fetch| fetch.offset == *offset) {
            return self.texture(name, given, fetch);
        }
        let (ty, input) = (&self.program.types[*ty], self.input(name));
        if input.is_none() && *given != Argument::Unknown {
            let slots = [Slot::Argument(self.argument), Slot::Member(self.argument, *offset)];
            let set = Set::union(slots.map(|slot| self.slot_rests_on(slot)));
            self.setup.seeds.numbers.push((self.argument, *offset, set));
        }
        match (&ty.kind, input, given) {
            (_, None, &Argument::Bits(bits)) => Ok(bits),
            (&TypeKind::Pointer(pointee), ..) => self.pointer(name, pointee, input, given),
            (_, None, Argument::Buffer { .. }) => self.pointer(name, None, input, given),
            (&TypeKind::Scalar(scalar), Some(Input::Expression(text)), _) => {
                Expression::new(text).value(scalar)
            }
            (_, Some(_), _) => Err(format!("`{name}` has the type `{}`, which takes no file", ty.name)),
            _ => {
                let scalar = ty.scalar().unwrap_or(Scalar::U8);
                let value = match scalar {
                    _ if scalar.is_float() || scalar == Scalar::Bool => 1,
                    _ if scalar.size() == 1 => ASSUMED_INTEGER,
                    _ => self.guess.size.unwrap_or(ASSUMED_INTEGER),
                };
                let set = self.setup.assumptions.add(Kind::Loose, format!("`{name}` = {value}"));
                self.setup.seeds.numbers.push((self.argument, *offset, set));
                Ok(eval::convert(Scalar::I64, scalar, value as u64))
            }
        }
    }

    /// The bytes of an object of a fixed size. Those of an array may stop short.
    fn contents(&self, name: &str, ty: TypeId, input: &Input) -> Result<Vec<u8>, String> {
        let mut element = ty;
        while let TypeKind::Array { element: inner, .. } = self.program.types[element].kind {
            element = inner;
        }
        let layout = Layout::of(self.program, Some(element));
        let size = self.program.types[ty].size.unwrap_or(0).min(self.job.limits.memory_bytes);
        match input {
            Input::Expression(text) => layout.filled(size / layout.size, Some(text)),
            Input::Data(data) if data.bytes.len() as u64 > size => Err(format!(
                "`{name}` has {}, but its data has {}",
                words::bytes(size),
                words::bytes(data.bytes.len() as u64)
            )),
            Input::Data(data) => layout.checked(name, data),
        }
    }
}

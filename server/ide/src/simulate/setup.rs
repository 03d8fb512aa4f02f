//! From what the user and the file say of a launch to one that can run.

mod descriptors;

use ir::{Argument, Destination, Member, Program, Scalar, Space, TypeId, TypeKind, Upload, eval};
use lint::words;

use super::data::{Array, Field, Input, Layout, fields, put};
use super::expression::Expression;
use super::{Request, refusal};
use crate::Instance;
use descriptors::Fetch;

pub const DEFAULT_ELEMENTS: u64 = 65_536;
const ASSUMED_BLOCK: [u32; 3] = [256, 1, 1];
const ASSUMED_INTEGER: u64 = 64;

pub struct Setup {
    pub launch: sim::Launch,
    /// What neither the user nor the file gave: "a grid of 1 block", "`n` = 64".
    pub assumed: Vec<String>,
    buffers: Vec<Described>,
}

struct Described {
    name: String,
    /// Parameters that are given the same pointer of the host's share a buffer.
    host_name: Option<String>,
    /// A pointer in an aggregate goes by the host's name for it, and also by this one: `params.input`.
    field_name: Option<String>,
    layout: Layout,
    fill: Option<String>,
}

/// The first of the launches that are known most fully.
pub fn best_launch(instance: &Instance) -> Option<&ir::Launch> {
    instance.kernel.as_ref()?.launches.iter().min_by_key(|launch| {
        let unknown = launch.arguments.iter().filter(|argument| **argument == Argument::Unknown).count();
        (launch.block_shape().is_none(), launch.grid_shape().is_none(), unknown, launch.is_conditional)
    })
}

impl Setup {
    pub(super) fn new(
        instance: &Instance,
        launch: Option<&ir::Launch>,
        request: &Request,
    ) -> Result<Setup, String> {
        let setup = Setup { launch: sim::Launch::default(), assumed: Vec::new(), buffers: Vec::new() };
        let (program, uploads) = (&*instance.program, launch.map_or(&[][..], |launch| &launch.uploads));
        let mut builder =
            Builder { setup, program, request, uploads, names: Vec::new(), missing: Vec::new() };
        let fetches = descriptors::fetches(&instance.compiled.expanded);
        builder.shape(instance, launch)?;
        for (index, parameter) in instance.function().parameters.iter().enumerate() {
            let name = parameter.variable.map(|variable| instance.program.variables[variable].name.clone());
            let name = name.filter(|name| !name.is_empty()).unwrap_or(format!("arg{index}"));
            let given = launch.and_then(|launch| launch.arguments.get(index)).unwrap_or(&Argument::Unknown);
            let fetches: Vec<Fetch> =
                fetches.iter().copied().filter(|fetch| fetch.argument == index).collect();
            let argument = builder.argument(Field { name, offset: 0, ty: parameter.ty }, given, &fetches)?;
            builder.setup.launch.arguments.push(argument);
        }
        builder.variables()?;
        builder.finish(&instance.title())
    }

    /// `<<<4x4, 32x8>>>`
    pub fn brackets(&self) -> String {
        let sim::Launch { grid, block, dynamic_shared, .. } = self.launch;
        let shared = if dynamic_shared > 0 { format!(", {dynamic_shared}") } else { String::new() };
        format!("<<<{}, {}{shared}>>>", words::shape(grid), words::shape(block))
    }

    pub(crate) fn is_buffer(&self, bits: u64) -> bool {
        (0..self.buffers.len()).any(|buffer| sim::buffer_address(buffer) == bits)
    }

    pub(super) fn buffer_name(&self, buffer: usize) -> &str {
        &self.buffers[buffer].name
    }

    pub(super) fn element_size(&self, buffer: usize) -> u64 {
        self.buffers[buffer].layout.size
    }

    pub(super) fn named(&self, contents: Vec<Vec<u8>>) -> Vec<(String, Array)> {
        let mut named = Vec::new();
        for (buffer, bytes) in self.buffers.iter().zip(contents) {
            let array = Array { scalar: buffer.layout.scalar(), bytes };
            named.extend(buffer.field_name.iter().map(|name| (name.clone(), array.clone())));
            named.push((buffer.name.clone(), array));
        }
        named
    }

    /// Makes a buffer hold more than `bytes`, unless that is over the memory limit.
    pub(super) fn grow(&mut self, buffer: usize, bytes: u64, request: &Request) -> Result<bool, String> {
        let Described { layout, fill, .. } = &self.buffers[buffer];
        let elements = bytes.div_ceil(layout.size).next_power_of_two();
        let size = self.held() - self.launch.buffers[buffer].bytes.len() as u64 + elements * layout.size;
        if size > request.limits.memory_bytes {
            return Ok(false);
        }
        self.launch.buffers[buffer].bytes = layout.filled(elements, fill.as_deref())?;
        Ok(true)
    }

    fn held(&self) -> u64 {
        self.launch.buffers.iter().map(|buffer| buffer.bytes.len() as u64).sum()
    }
}

struct Builder<'a> {
    setup: Setup,
    program: &'a Program,
    request: &'a Request,
    uploads: &'a [Upload],
    /// All that an input may be named.
    names: Vec<String>,
    /// The scalars that have no value.
    missing: Vec<String>,
}

impl<'a> Builder<'a> {
    fn shape(&mut self, instance: &Instance, launch: Option<&ir::Launch>) -> Result<(), String> {
        let (request, arch) = (self.request, instance.target.arch);
        let directive =
            instance.kernel.as_ref().and_then(|kernel| kernel.block_directive).map(|(shape, _)| shape);
        let bound = instance
            .kernel
            .as_ref()
            .and_then(|kernel| kernel.launch_bounds?.max_threads)
            .filter(|&most| most > 0);
        let Setup { launch: made, assumed, .. } = &mut self.setup;
        made.block =
            request.block.or(launch.and_then(ir::Launch::block_shape)).or(directive).unwrap_or_else(|| {
                let block = instance.facts.accesses.shapes.first().map_or(ASSUMED_BLOCK, |shape| shape.block);
                let block =
                    bound.filter(|&most| sim::volume(block) > most.into()).map_or(block, |most| [most, 1, 1]);
                assumed.push(format!("a block of {} threads", words::shape(block)));
                block
            });
        made.grid = request.grid.or(launch.and_then(ir::Launch::grid_shape)).unwrap_or_else(|| {
            assumed.push("a grid of 1 block".into());
            [1; 3]
        });
        let has_dynamic = instance
            .facts
            .storage
            .variables
            .iter()
            .any(|placement| instance.program.variables[placement.variable].is_dynamic);
        let room = u64::from(arch.shared_per_block).saturating_sub(refusal::static_shared(instance));
        made.dynamic_shared =
            request.dynamic_shared.or(launch.and_then(|launch| launch.dynamic_shared)).unwrap_or_else(|| {
                let bytes = if has_dynamic { room } else { 0 };
                assumed
                    .extend(has_dynamic.then(|| format!("{} of dynamic shared memory", words::bytes(bytes))));
                bytes
            });

        let cluster = instance.kernel.as_ref().and_then(|kernel| kernel.cluster_under(launch));
        made.cluster = request.cluster.or(cluster.filter(|&sides| sides != [1; 3]));
        made.is_cooperative |= launch.is_some_and(|launch| launch.is_cooperative);
        made.shared_offsets = instance.facts.storage.shared.offsets.clone();

        // A kernel that the file does not launch gets its opt-in, if any, where it is launched.
        let has_opt_in = instance.kernel.as_ref().is_some_and(|kernel| kernel.shared_opt_in.is_some());
        refusal::check(instance, made, has_opt_in || launch.is_none())
    }

    fn input(&mut self, name: &str) -> Option<&'a Input> {
        self.names.push(name.to_owned());
        self.request.inputs.iter().rfind(|(given, _)| given == name).map(|(_, input)| input)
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
        let size = ty.size.filter(|&size| size <= self.request.limits.memory_bytes);
        let size =
            size.ok_or_else(|| format!("the type of `{}`, `{}`, is not understood", whole.name, ty.name))?;
        if let Some(input) = self.input(&whole.name) {
            return self.contents(&whole.name, whole.ty, input);
        }
        if let Some((fault, _)) = lint::rules::invalid_copy::refusal(members) {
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
                let value = if scalar.is_float() || scalar == Scalar::Bool { 1 } else { ASSUMED_INTEGER };
                self.missing.push(name.clone());
                self.setup.assumed.push(format!("`{name}` = {value}"));
                Ok(eval::convert(Scalar::U64, scalar, value))
            }
        }
    }

    fn pointer(
        &mut self,
        name: &str,
        pointee: Option<TypeId>,
        input: Option<&'a Input>,
        given: &Argument,
    ) -> Result<u64, String> {
        let (buffer, offset) = self.buffer(name, Layout::of(self.program, pointee), input, given)?;
        Ok(sim::buffer_address(buffer).wrapping_add_signed(offset))
    }

    /// Gives its number, and the pointer's offset in it. `layout` is for when the host has no type for it.
    fn buffer(
        &mut self,
        name: &str,
        layout: Layout,
        input: Option<&'a Input>,
        given: &Argument,
    ) -> Result<(usize, i64), String> {
        let (host_name, element, offset) = match given {
            Argument::Buffer { name, element, offset } => (Some(name.clone()), *element, *offset),
            _ => (None, None, 0),
        };
        let is_shared =
            |buffer: &Described| host_name.is_some() && input.is_none() && buffer.host_name == host_name;
        if let Some(index) = self.setup.buffers.iter().position(is_shared) {
            return Ok((index, offset));
        }
        let (name, field_name) = match given {
            Argument::Buffer { name: host_name, element: Some(_), .. } if name.contains('.') => {
                (host_name.as_str(), Some(name.to_owned()))
            }
            _ => (name, None),
        };
        let input = input.or_else(|| field_name.as_ref().and_then(|_| self.input(name)));

        let (layout, request) = (element.map_or(layout, |_| Layout::of(self.program, element)), self.request);
        let fill =
            if let Some(Input::Expression(text)) = input { Some(text.clone()) } else { request.fill.clone() };
        // The default is for scalars; a buffer of large structs starts with as many bytes.
        let elements = request.elements.unwrap_or(DEFAULT_ELEMENTS.div_ceil(layout.size.div_ceil(16)));
        let size = elements.saturating_mul(layout.size);
        self.setup.launch.buffers.push(match input {
            Some(Input::Data(data)) => {
                sim::Buffer { bytes: layout.checked(name, data)?, is_open_ended: false }
            }
            _ if size.saturating_add(self.setup.held()) > request.limits.memory_bytes => {
                return Err(format!(
                    "the buffers need more than the memory limit of {}",
                    words::bytes(request.limits.memory_bytes)
                ));
            }
            _ => sim::Buffer {
                bytes: layout.filled(elements, fill.as_deref())?,
                is_open_ended: request.elements.is_none(),
            },
        });
        let (index, place) = (self.setup.buffers.len(), host_name.clone().map(Destination::Buffer));
        self.setup.buffers.push(Described { name: name.to_owned(), host_name, field_name, layout, fill });
        if let Some(place) = place.filter(|_| input.is_none()) {
            let mut bytes = std::mem::take(&mut self.setup.launch.buffers[index].bytes);
            self.upload(name, &place, &mut bytes)?;
            self.setup.launch.buffers[index].bytes = bytes;
        }
        Ok((index, offset))
    }

    fn variables(&mut self) -> Result<(), String> {
        for (id, variable) in self.program.variables.iter() {
            if !matches!(variable.space, Space::Global | Space::Constant) || variable.name.is_empty() {
                continue;
            }
            let mut bytes = Vec::new();
            match self.input(&variable.name) {
                Some(input) => bytes = self.contents(&variable.name, variable.ty, input)?,
                None => self.upload(&variable.name, &Destination::Variable(id), &mut bytes)?,
            }
            self.setup.launch.variables.extend((!bytes.is_empty()).then_some((id, bytes)));
        }
        Ok(())
    }

    /// The bytes of an object of a fixed size. Those of an array may stop short.
    fn contents(&self, name: &str, ty: TypeId, input: &Input) -> Result<Vec<u8>, String> {
        let mut element = ty;
        while let TypeKind::Array { element: inner, .. } = self.program.types[element].kind {
            element = inner;
        }
        let layout = Layout::of(self.program, Some(element));
        let size = self.program.types[ty].size.unwrap_or(0).min(self.request.limits.memory_bytes);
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

    fn finish(self, title: &str) -> Result<Setup, String> {
        let quoted = |names: &[String]| {
            let mut shown: Vec<String> = names.iter().take(12).map(|name| format!("`{name}`")).collect();
            shown.extend((names.len() > shown.len()).then(|| format!("{} more", names.len() - shown.len())));
            words::list(&shown, "and")
        };
        if let Some((name, _)) = self.request.inputs.iter().find(|(name, _)| !self.names.contains(name)) {
            let known = if self.names.is_empty() { "none".into() } else { quoted(&self.names) };
            return Err(format!("`{title}` has no parameter or variable `{name}`; it has {known}"));
        }
        match self.missing.first().filter(|_| !self.request.assumes_arguments) {
            Some(first) => Err(format!(
                "`{title}` needs a value for {}: pass `--arg {first}=VALUE`",
                quoted(&self.missing)
            )),
            None => Ok(self.setup),
        }
    }
}

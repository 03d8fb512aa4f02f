//! The buffers and variables that a launch reaches.
//!
//! Each pointer among the arguments needs memory behind it, and so does each pointer within that memory. A
//! buffer gets the size and the contents that the user or the host code gives it. Where neither does, it gets
//! assumed ones, to a limited depth, and that is noted.

use ir::{Argument, Destination, Space, TypeId, TypeKind};
use lint::words;
use sim::Bytes;

use super::{Barred, Builder, DEFAULT_ELEMENTS, Reached};
use crate::simulate::assumptions::{Kind, Set};
use crate::simulate::data::{Field, Input, Layout, fields};
use crate::simulate::memory::{self, Contents, Held, Key};

/// Other filler than zeros goes into this many of a buffer's bytes, and pointers into this many elements.
const MOST_REFILLED: u64 = 4 << 20;
const MOST_POINTING: u64 = 1024;
/// How many pointers deep assumed data goes, and how many buffers it may add.
const DEEPEST: u32 = 2;
const MOST_BUFFERS: usize = 256;

impl<'a> Builder<'a> {
    pub(super) fn pointer(
        &mut self,
        name: &str,
        pointee: Option<TypeId>,
        input: Option<&'a Input>,
        given: &Argument,
    ) -> Result<u64, String> {
        let (buffer, offset) = self.buffer(name, Layout::of(self.program, pointee), input, given)?;
        if self.setup.reached.iter().filter(|it| it.buffer == buffer).count() == 1 {
            self.link(buffer, name, pointee, given)?;
        }
        if self.guess.has_pointers && self.setup.memory.held[buffer].trust() != Contents::Known {
            self.point(buffer, name, pointee, DEEPEST)?;
        }
        Ok(sim::buffer_address(buffer).wrapping_add_signed(offset))
    }

    /// Puts in a buffer the pointers that the host has stored there.
    fn link(
        &mut self,
        buffer: usize,
        name: &str,
        element: Option<TypeId>,
        given: &Argument,
    ) -> Result<(), String> {
        let Argument::Buffer { name: host_name, .. } = given else { return Ok(()) };
        let Some(host) = self.job.launch.and_then(|launch| launch.buffer(host_name)) else { return Ok(()) };
        let size = element.and_then(|ty| self.program.types[ty].size).unwrap_or(8).max(1);
        for (offset, target) in &host.holds {
            let name = format!("{name}[{}]", offset / size);
            let all = element.map(|ty| fields(self.program, Field { name: name.clone(), offset: 0, ty }));
            let field = all.into_iter().flatten().find(|field| field.offset == offset % size);
            let pointee = field.as_ref().and_then(|field| match self.program.types[field.ty].kind {
                TypeKind::Pointer(pointee) => pointee,
                _ => None,
            });
            let name = field.map_or(name, |field| field.name);
            let (input, target) =
                (self.input(&name), Argument::Buffer { name: target.clone(), element: None, offset: 0 });
            let pointer = self.pointer(&name, pointee, input, &target)?;
            // An earlier launch may have changed it.
            let (bytes, mut old) = (&mut self.setup.memory.held[buffer].buffer.bytes, [0; 8]);
            bytes.read(*offset, &mut old);
            if old == [0; 8] {
                bytes.write(*offset, &pointer.to_le_bytes());
            }
        }
        Ok(())
    }

    /// Gives its number, and the pointer's offset in it. `layout` is for when the host has no type for it.
    pub(super) fn buffer(
        &mut self,
        name: &str,
        layout: Layout,
        input: Option<&'a Input>,
        given: &Argument,
    ) -> Result<(usize, i64), String> {
        let (host_name, element, offset) = match given {
            Argument::Buffer { name, element, offset } => (Some(name), *element, *offset),
            _ => (None, None, 0),
        };
        let host = host_name.and_then(|name| self.job.launch?.buffer(name));
        let key = host.map(|host| Key::Id(host.id)).or(host_name.cloned().map(Key::Name));
        // A pointer in an aggregate goes by the host's name for it, and also by its own: `params.input`.
        let alias = host_name.filter(|_| element.is_some() && name.contains('.') || host.is_some());
        let shown = alias.filter(|_| element.is_some() && name.contains('.')).map_or(name, String::as_str);
        let own_input = input;
        let input = input.or_else(|| self.input(alias?));

        // Data that is given for the second of two parameters with one buffer parts them.
        let is_parted =
            |index: &usize| own_input.is_some() && self.setup.reached.iter().any(|it| it.buffer == *index);
        let known = key.as_ref().and_then(|key| self.setup.memory.find(key));
        let index = match known
            .filter(|index| !is_parted(index) && (input.is_none() || self.setup.memory.held[*index].is_given))
        {
            Some(index) => {
                // A tensor has another size in each branch of a dispatch on its type.
                let size = self.size_of(host).filter(|_| input.is_none()).unwrap_or(0);
                let held = &mut self.setup.memory.held[index];
                if held.fill.is_none() {
                    [&mut held.buffer.bytes, &mut held.start.0].into_iter().for_each(|it| it.extend_to(size));
                }
                index
            }
            None => {
                let layout = element.map_or(layout, |_| Layout::of(self.program, element));
                let mut held = self.made(shown, layout, input, host)?;
                let all = &mut self.setup.memory.held;
                match known.filter(|index| !self.setup.reached.iter().any(|it| it.buffer == *index)) {
                    Some(index) => {
                        (held.key, held.names) = (key, std::mem::take(&mut all[index].names));
                        all[index] = held;
                        index
                    }
                    None => {
                        all.push(Held { key: key.filter(|_| known.is_none()), ..held });
                        all.len() - 1
                    }
                }
            }
        };
        let names = &mut self.setup.memory.held[index].names;
        for name in [Some(shown), Some(name), alias.map(String::as_str)].into_iter().flatten() {
            names.extend((!names.iter().any(|known| known == name)).then(|| name.to_owned()));
        }
        let is_new = self.setup.reached.iter().all(|it| it.buffer != index);
        let size = self.rests_on(host.and_then(|host| host.bytes.as_ref()));
        self.setup.reached.push(Reached {
            buffer: index,
            argument: self.argument,
            name: shown.to_owned(),
            size,
            barred: host.and_then(|host| match host {
                ir::Buffer { freed: Some(span), .. } => Some(Barred::Freed(*span)),
                _ => (host.memory == ir::Memory::Pageable).then_some(Barred::OnHost),
            }),
        });
        if is_new {
            self.refill(index)?;
        }
        if let Some(host_name) = host_name.filter(|_| is_new && input.is_none()) {
            self.upload(shown, &Destination::Buffer(host_name.clone()), index)?;
        }
        Ok((index, offset))
    }

    /// As the host gives it, unless the user gives another.
    fn size_of(&self, host: Option<&ir::Buffer>) -> Option<u64> {
        let size = host?.bytes.as_ref()?.at(&self.job.chosen.choice)?;
        ((1..=sim::MAX_OBJECT_BYTES).contains(&size) && self.job.request.elements.is_none()).then_some(size)
    }

    fn made(
        &mut self,
        name: &str,
        layout: Layout,
        input: Option<&Input>,
        host: Option<&ir::Buffer>,
    ) -> Result<Held, String> {
        let (request, limit) = (self.job.request, self.job.limits.memory_bytes);
        let fill =
            if let Some(Input::Expression(text)) = input { Some(text.clone()) } else { request.fill.clone() };
        let size = self.size_of(host);
        // Zeros take no room. With other data, one that would not fit is made only as far as the kernel reaches.
        let room = limit.saturating_sub(self.setup.memory.resident()) / 4;
        let is_cut = fill.is_some() && size.is_some_and(|size| size > room);
        if is_cut {
            self.setup
                .assumptions
                .add(Kind::Loose, format!("that `{name}` is as long as the kernel reaches"));
        }
        let size = size.filter(|_| !is_cut);
        // The default is for scalars; a buffer of large structs starts with as many bytes.
        let elements = request.elements.unwrap_or(DEFAULT_ELEMENTS.div_ceil(layout.size.div_ceil(16)));
        let bytes = size.unwrap_or(elements.saturating_mul(layout.size));
        let is_open_ended = request.elements.is_none() && (size.is_none() || self.is_reshaped);
        let takes_room = fill.is_some() || size.is_none();
        let buffer = match input {
            Some(Input::Data(data)) => {
                sim::Buffer { bytes: layout.checked(name, data)?.into(), ..Default::default() }
            }
            _ if takes_room && bytes.saturating_add(self.setup.memory.resident()) > limit => {
                return Err(format!(
                    "the buffers need more than the memory limit of {}",
                    words::bytes(limit)
                ));
            }
            _ => sim::Buffer { bytes: layout.buffer(bytes, fill.as_deref())?, is_open_ended, variable: None },
        };
        let is_mapped =
            host.is_some_and(|host| !matches!(host.memory, ir::Memory::Device | ir::Memory::Unknown));
        let contents = match host {
            _ if input.is_some() || fill.is_some() => Contents::Known,
            Some(host) if host.made.is_some() && !is_mapped => Contents::Blank,
            _ => Contents::Filler,
        };
        let start = (buffer.bytes.clone(), contents);
        Ok(Held {
            buffer,
            layout,
            fill,
            contents,
            start,
            is_given: input.is_some(),
            is_mapped,
            ..Held::default()
        })
    }

    /// Puts the guess's filler in the place of zeros.
    fn refill(&mut self, buffer: usize) -> Result<(), String> {
        let held = &mut self.setup.memory.held[buffer];
        if let (Some(filler), Contents::Blank | Contents::Filler) = (self.guess.filler, held.contents) {
            let elements = held.buffer.bytes.size().min(MOST_REFILLED) / held.layout.size;
            held.buffer.bytes.write(0, &held.layout.filled(elements, Some(filler))?);
        }
        Ok(())
    }

    /// Gives each null pointer in a buffer's first elements a buffer, the same for all elements.
    fn point(
        &mut self,
        buffer: usize,
        name: &str,
        element: Option<TypeId>,
        depth: u32,
    ) -> Result<(), String> {
        let Some((ty, size)) =
            element.and_then(|ty| Some((ty, self.program.types[ty].size?))).filter(|_| depth > 0)
        else {
            return Ok(());
        };
        for field in fields(self.program, Field { name: format!("{name}[0]"), offset: 0, ty }) {
            let mut old = [0; 8];
            self.setup.memory.held[buffer].buffer.bytes.read(field.offset, &mut old);
            if let TypeKind::Pointer(pointee) = self.program.types[field.ty].kind
                && old == [0; 8]
                && self.setup.reached.len() < MOST_BUFFERS
            {
                let (target, _) =
                    self.buffer(&field.name, Layout::of(self.program, pointee), None, &Argument::Unknown)?;
                self.point(target, &field.name, pointee, depth - 1)?;
                let (held, pointer) =
                    (&mut self.setup.memory.held[buffer], sim::buffer_address(target).to_le_bytes());
                (0..MOST_POINTING).for_each(|at| {
                    held.buffer.bytes.write(at.saturating_mul(size).saturating_add(field.offset), &pointer)
                });
                held.contents = Contents::Derived;
                self.setup.assumptions.add(Kind::Loose, format!("a buffer behind `{}`", field.name));
            }
        }
        Ok(())
    }

    pub(super) fn variables(&mut self) -> Result<(), String> {
        let program = self.program;
        for (id, variable) in program.variables.iter() {
            if !matches!(variable.space, Space::Global | Space::Constant) || variable.name.is_empty() {
                continue;
            }
            let place = Destination::Variable(id);
            if let Some(input) = self.input(&variable.name) {
                let index = self.setup.memory.variable(program, id);
                if !self.setup.memory.held[index].is_given {
                    let mut bytes = Bytes::from(self.contents(&variable.name, variable.ty, input)?);
                    let held = &mut self.setup.memory.held[index];
                    bytes.extend_to(held.buffer.bytes.size());
                    (held.buffer.bytes, held.start) = (bytes.clone(), (bytes, Contents::Known));
                    (held.contents, held.is_given) = (Contents::Known, true);
                }
            } else if self.uploads.iter().any(|upload| upload.to == place) {
                let index = self.setup.memory.variable(program, id);
                self.upload(&variable.name, &place, index)?;
            }
        }
        Ok(())
    }

    /// Notes the data that the launch can reach and that is not known.
    pub(super) fn assume_data(&mut self) {
        let super::Setup { assumptions, memory, seeds, reached, .. } = &mut self.setup;
        let mut assume = |name: &str, contents| match contents {
            Contents::Known => Set::NONE,
            Contents::Blank | Contents::Filler => {
                let filler = self.guess.filler.map_or("zeros".into(), |filler| format!("`{filler}`"));
                assumptions.add(Kind::Data, format!("{filler} in `{name}`"))
            }
            Contents::Derived => assumptions.add(Kind::Data, format!("the data in `{name}`")),
        };
        for Reached { buffer, argument, name, .. } in reached {
            let set = assume(name, memory.held[*buffer].trust());
            *seeds.data.entry(*argument).or_default() |= set;
            seeds.all_data |= set;
        }
        for placement in &self.job.instance.facts.storage.variables {
            let (id, variable) = (placement.variable, &self.program.variables[placement.variable]);
            if matches!(variable.space, Space::Global | Space::Constant) {
                let contents = memory
                    .find_variable(id)
                    .map_or(memory::initial_contents(self.program, id), |at| memory.held[at].trust());
                let set = assume(
                    &variable.name,
                    if contents == Contents::Known { contents } else { Contents::Derived },
                );
                seeds.variables.insert(id, set);
                seeds.all_data |= set;
            }
        }
    }
}

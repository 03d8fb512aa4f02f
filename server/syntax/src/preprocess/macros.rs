//! Macro definitions, and a table that records what a header read from it and wrote to it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use source::Span;

use crate::lexer::tokenize;
use crate::token::{Kind, Spacing, Token, spell};
use crate::{Name, Prelude};

pub struct Macro {
    pub name: Name,
    /// `None` for an object-like macro.
    pub params: Option<Vec<Name>>,
    /// The last parameter takes all further arguments.
    pub is_variadic: bool,
    /// The body holds no `##` and there are no parameters.
    pub is_plain: bool,
    pub body: Vec<Token>,
    /// Equal for definitions that expand alike; never 0.
    fingerprint: u64,
}

impl Macro {
    /// From the tokens after `#define`.
    pub fn parse(line: &[Token]) -> Option<Macro> {
        let (name, mut body) = line.split_first().filter(|(name, _)| name.kind == Kind::Word)?;
        let (mut params, mut is_variadic) = (None, false);
        if body.first().is_some_and(|open| open.text() == "(" && open.spacing == Spacing::Joined) {
            let close = body.iter().position(|token| token.text() == ")")?;
            let list = &body[1..close];
            is_variadic = list.last().is_some_and(|token| token.text() == "...");
            let names = list.split(|token| token.text() == ",").filter_map(|param| param.first());
            let name_of =
                |token: &Token| if token.text() == "..." { Name::new("__VA_ARGS__") } else { token.name };
            params = Some(names.map(name_of).collect());
            body = &body[close + 1..];
        }
        let mut hasher = DefaultHasher::new();
        spell(line).hash(&mut hasher);
        let is_plain = params.is_none() && body.iter().all(|token| token.text() != "##");
        let fingerprint = hasher.finish() | 1;
        Some(Macro { name: name.name, params, is_variadic, is_plain, body: body.to_vec(), fingerprint })
    }

    pub fn from_text(text: &str) -> Option<Arc<Macro>> {
        Macro::parse(&tokenize(text, Span::default())).map(Arc::new)
    }

    fn to_text(&self) -> String {
        let params = self.params.as_ref().map(|params| {
            let list = params.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(",");
            format!("({list}{})", if self.is_variadic { "..." } else { "" })
        });
        format!("{}{} {}", self.name, params.unwrap_or_default(), spell(&self.body))
    }
}

#[derive(Clone, Default)]
struct Slot {
    definition: Option<Arc<Macro>>,
    /// The clock when it was last read or written; 0 until the prelude has been asked about it.
    touched: u32,
    is_expanding: bool,
}

impl Slot {
    fn fingerprint(&self) -> u64 {
        self.definition.as_ref().map_or(0, |definition| definition.fingerprint)
    }
}

#[derive(Clone)]
enum Event {
    Read(Name, u64),
    Write(Name, Option<Arc<Macro>>),
}

/// How a header used the table. Wherever the same reads give the same answers, it has the same effect.
pub struct Trace {
    reads: Vec<(Name, u64)>,
    writes: Vec<(Name, Option<Arc<Macro>>)>,
}

#[derive(Clone)]
pub struct Macros<'a> {
    pub prelude: &'a Prelude,
    /// By [`Name::index`].
    slots: Vec<Slot>,
    events: Vec<Event>,
    /// For each header being traced, the clock and the number of events at its start.
    traces: Vec<(u32, usize)>,
    clock: u32,
}

impl<'a> Macros<'a> {
    pub fn new(prelude: &'a Prelude) -> Self {
        Macros { prelude, slots: Vec::with_capacity(256), events: Vec::new(), traces: Vec::new(), clock: 1 }
    }

    fn slot(&mut self, name: Name) -> &mut Slot {
        if name.index() >= self.slots.len() {
            self.slots.resize(name.index() + 1, Slot::default());
        }
        let slot = &mut self.slots[name.index()];
        if slot.touched == 0 {
            slot.definition = self.prelude.macro_text(name).and_then(Macro::from_text);
            slot.touched = 1;
        }
        slot
    }

    #[inline]
    pub fn get(&mut self, name: Name) -> Option<&Arc<Macro>> {
        let start = self.traces.last().map_or(1, |&(start, _)| start);
        if self.slots.get(name.index()).is_none_or(|slot| slot.touched < start) {
            self.note_first_read(name);
        }
        self.slots[name.index()].definition.as_ref()
    }

    /// The first in the header that is being traced, or the first of all.
    fn note_first_read(&mut self, name: Name) {
        let fingerprint = self.slot(name).fingerprint();
        if !self.traces.is_empty() {
            self.events.push(Event::Read(name, fingerprint));
            self.slots[name.index()].touched = self.clock;
        }
    }

    pub fn set(&mut self, name: Name, definition: Option<Arc<Macro>>) {
        if !self.traces.is_empty() {
            self.events.push(Event::Write(name, definition.clone()));
        }
        let clock = self.clock;
        let slot = self.slot(name);
        (slot.definition, slot.touched) = (definition, clock);
    }

    pub fn is_expanding(&self, name: Name) -> bool {
        self.slots.get(name.index()).is_some_and(|slot| slot.is_expanding)
    }

    pub fn set_expanding(&mut self, name: Name, is_expanding: bool) {
        self.slot(name).is_expanding = is_expanding;
    }

    pub fn definitions(&self) -> impl Iterator<Item = (Name, String)> {
        let defined = self.slots.iter().filter_map(|slot| slot.definition.as_ref());
        defined.map(|definition| (definition.name, definition.to_text()))
    }

    pub fn begin_trace(&mut self) {
        self.clock += 1;
        self.traces.push((self.clock, self.events.len()));
    }

    pub fn end_trace(&mut self) -> Trace {
        let start = self.traces.pop().map_or(0, |(_, start)| start);
        let mut reads = Vec::new();
        // Each name that was touched, with its last definition if it was written.
        let mut touched = FxHashMap::with_capacity_and_hasher(self.events.len() - start, Default::default());
        for event in self.events.drain(start..) {
            match event {
                Event::Read(name, fingerprint) => {
                    touched.entry(name).or_insert_with(|| {
                        reads.push((name, fingerprint));
                        None
                    });
                }
                Event::Write(name, definition) => drop(touched.insert(name, Some(definition))),
            }
        }
        let writes: Vec<_> =
            touched.into_iter().filter_map(|(name, written)| Some((name, written?))).collect();
        if !self.traces.is_empty() {
            self.events.extend(reads.iter().map(|&(name, fingerprint)| Event::Read(name, fingerprint)));
            self.events
                .extend(writes.iter().map(|(name, definition)| Event::Write(*name, definition.clone())));
        }
        Trace { reads, writes }
    }

    pub fn agrees_with(&mut self, trace: &Trace) -> bool {
        trace.reads.iter().all(|&(name, fingerprint)| self.slot(name).fingerprint() == fingerprint)
    }

    pub fn replay(&mut self, trace: &Trace) {
        if !self.traces.is_empty() {
            for &(name, _) in &trace.reads {
                self.get(name);
            }
        }
        for (name, definition) in &trace.writes {
            self.set(*name, definition.clone());
        }
    }
}

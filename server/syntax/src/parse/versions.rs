//! The trees of one piece of code, one for each way in which it has been read.
//!
//! A header's tokens are shared by the files that include it, but its trees cannot always be: `(X) + t` is a
//! cast in a file where `X` is a type, and a sum in one where it is a constant. So each tree is kept with
//! what the parser asked about names and what it was told, and serves only the files that answer alike.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use super::{Globals, Parsed, Site};
use crate::Name;
use crate::split::Meaning;

/// A list that only grows, so that a tree can be lent out while another thread adds one.
pub struct Versions<T>(OnceLock<Box<Version<T>>>);

struct Version<T> {
    parsed: Parsed<T>,
    answers: Answers,
    /// The last unit that was found to answer alike, which need not be asked again.
    last_reader: AtomicU64,
    next: Versions<T>,
}

#[derive(Default)]
struct Answers {
    /// By qualifier and name.
    meanings: FxHashMap<(Option<Name>, Name), Meaning>,
    classes: Vec<(Name, FxHashMap<Name, Meaning>)>,
}

/// The unit that wants a tree.
pub struct Reader<'a> {
    pub globals: &'a dyn Globals,
    /// No two units have the same.
    pub serial: u64,
    /// Whether another unit may come to read the same code, and answer differently.
    pub is_shared: bool,
}

impl<T> Default for Versions<T> {
    fn default() -> Self {
        Versions(OnceLock::new())
    }
}

impl<T> Versions<T> {
    /// One reader always gets the same tree. `parse` may ask only about `site`.
    pub fn get_or_parse(
        &self,
        reader: &Reader,
        site: impl Fn() -> Site,
        parse: impl Fn(&dyn Globals) -> Parsed<T>,
    ) -> &Parsed<T> {
        let mut rest = self;
        loop {
            let version = rest.0.get_or_init(|| {
                let recorder = Recorder { globals: reader.globals, answers: RefCell::default() };
                let parsed = parse(if reader.is_shared { &recorder } else { reader.globals });
                let (answers, last_reader) = (recorder.answers.into_inner(), reader.serial.into());
                Box::new(Version { parsed, answers, last_reader, next: Versions::default() })
            });
            if version.last_reader.load(Ordering::Relaxed) == reader.serial {
                return &version.parsed;
            }
            if version.answers.agree_with(reader.globals, &site()) {
                version.last_reader.store(reader.serial, Ordering::Relaxed);
                return &version.parsed;
            }
            rest = &version.next;
        }
    }
}

impl Answers {
    fn agree_with(&self, globals: &dyn Globals, site: &Site) -> bool {
        self.meanings.iter().all(|(&(qualifier, name), &told)| globals.meaning(site, qualifier, name) == told)
            && self.classes.iter().all(|(class, told)| globals.class_members(site, *class) == *told)
    }
}

struct Recorder<'a> {
    globals: &'a dyn Globals,
    answers: RefCell<Answers>,
}

impl Globals for Recorder<'_> {
    fn meaning(&self, site: &Site, qualifier: Option<Name>, name: Name) -> Meaning {
        let meanings = &mut self.answers.borrow_mut().meanings;
        *meanings.entry((qualifier, name)).or_insert_with(|| self.globals.meaning(site, qualifier, name))
    }

    fn class_members(&self, site: &Site, class: Name) -> FxHashMap<Name, Meaning> {
        let members = self.globals.class_members(site, class);
        self.answers.borrow_mut().classes.push((class, members.clone()));
        members
    }
}

//! Built-in declarations and macros, indexed when cudalint is built so that those not used cost nothing.
//!
//! The index is text: the length of a table, the table, and then each item's namespace and tokens. The table
//! has one sorted line for each declared name (`name, offset of the item, meaning, namespace`) and for each
//! macro (`#name, definition`), and is searched in place.

use std::fmt::Write;
use std::hash::Hash;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};
use source::{Sources, Span};

use crate::lexer::{Lexer, tokenize};
use crate::preprocess::Preprocessor;
use crate::split::{Chunk, Meaning};
use crate::stream::Stream;
use crate::{Cache, Name, Options};

const PREDEFINED: &str = include_str!("predefined.h");

/// The digits of the table's length.
const HEADER: usize = 8;

pub struct Prelude {
    index: &'static str,
    macros: OnceLock<FxHashMap<&'static str, &'static str>>,
    entries: Kept<Name, [Entry]>,
    /// By offset.
    chunks: Kept<u32, Chunk>,
}

/// A declaration of a name.
pub struct Entry {
    pub meaning: Meaning,
    /// Joined with `::`.
    pub namespace: &'static str,
    pub offset: u32,
}

impl Prelude {
    /// Preprocesses and indexes CUDA text. Meant for a build script.
    pub fn compile(text: &str) -> Result<String, String> {
        let (sources, options, cache, none) =
            (Sources::default(), Options::default(), Cache::default(), Prelude::new(""));
        let mut preprocessor = Preprocessor::new(&sources, &options, &cache, &none);
        preprocessor.run(Lexer::of_text(PREDEFINED));
        preprocessor.run(Lexer::of_text(text));
        let mut table: Vec<String> =
            preprocessor.definitions().map(|(name, text)| format!("#{name}\t{text}\n")).collect();
        let output = preprocessor.finish();
        if let Some(problem) = output.problems.first() {
            return Err(problem.message.clone());
        }
        let mut items = String::new();
        for (chunk, item) in
            output.chunks.iter().flat_map(|chunk| chunk.items.iter().map(move |item| (chunk, item)))
        {
            let namespace = item.namespace.iter().map(|name| name.as_str()).collect::<Vec<_>>().join("::");
            for (name, &meaning) in item.names.iter().zip(&item.meanings) {
                let meaning = if item.owner.is_some() { Meaning::Unknown } else { meaning } as u8;
                table.push(format!("{}\t{:08}\t{meaning}\t{namespace}\n", name.name, items.len()));
            }
            let tokens = crate::token::spell_apart(&chunk.stream.tokens[item.tokens.clone()]);
            let opens_namespace = item.tokens.len() == 1 && item.meanings == [Meaning::Namespace];
            let [before, after] = if opens_namespace { ["namespace ", " {}"] } else { ["", ""] };
            write!(items, "{namespace}\t{before}{tokens}{after}\0").map_err(|error| error.to_string())?;
        }
        table.sort();
        let table = table.concat();
        Ok(format!("{:0HEADER$}{table}{items}", table.len()))
    }

    /// From what [`Prelude::compile`] gave.
    pub const fn new(index: &'static str) -> Prelude {
        Prelude { index, macros: OnceLock::new(), entries: Kept::new(), chunks: Kept::new() }
    }

    /// The table, and the items.
    fn parts(&self) -> (&'static str, &'static str) {
        let (length, rest) = self.index.split_at_checked(HEADER).unwrap_or_default();
        rest.split_at_checked(length.parse().unwrap_or(0)).unwrap_or_default()
    }

    /// The table from the first line that is not before `name`.
    fn search(&self, name: &str) -> &'static str {
        let table = self.parts().0;
        let (bytes, mut low, mut high) = (table.as_bytes(), 0, table.len());
        while low < high {
            let middle = (low + high) / 2;
            let start = bytes[..middle].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            if bytes[start..] < *name.as_bytes() { low = middle + 1 } else { high = start }
        }
        table.get(high..).unwrap_or("")
    }

    /// What follows `#define`.
    pub(crate) fn macro_text(&self, name: Name) -> Option<&'static str> {
        let rows =
            || self.parts().0.split('\n').map_while(|row| row.strip_prefix('#')?.split_once('\t')).collect();
        self.macros.get_or_init(rows).get(name.as_str()).copied()
    }

    /// In order.
    pub(crate) fn entries(&self, name: Name) -> &'static [Entry] {
        self.entries.get_or_make(name, || {
            let rows = self.search(name.as_str()).split('\n');
            let entries = rows.map_while(|row| {
                let mut fields = row.strip_prefix(name.as_str())?.strip_prefix('\t')?.split('\t');
                let offset = fields.next()?.parse().ok()?;
                let meaning = *Meaning::ALL.get(fields.next()?.parse::<usize>().ok()?)?;
                Some(Entry { meaning, namespace: fields.next()?, offset })
            });
            entries.collect()
        })
    }

    /// Greater than every offset.
    pub(crate) fn offset_limit(&self) -> u32 {
        self.index.len() as u32
    }

    /// A chunk whose first item is the one at `offset`.
    pub(crate) fn chunk(&self, offset: u32) -> &'static Chunk {
        self.chunks.get_or_make(offset, || {
            let record = self.parts().1[offset as usize..].split('\0').next().unwrap_or("");
            let (namespace, text) = record.split_once('\t').unwrap_or_default();
            let namespace = namespace.split("::").filter(|name| !name.is_empty()).map(Name::new).collect();
            Box::new(Chunk::new(Arc::new(Stream::of(tokenize(text, Span::default()))), namespace))
        })
    }
}

/// Values that are made once, and kept for as long as the process runs.
struct Kept<K, V: ?Sized + 'static>(RwLock<FxHashMap<K, &'static V>>);

impl<K: Hash + Eq, V: ?Sized> Kept<K, V> {
    const fn new() -> Self {
        Kept(RwLock::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    fn get_or_make(&self, key: K, make: impl FnOnce() -> Box<V>) -> &'static V {
        if let Some(value) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return value;
        }
        self.0.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert_with(|| Box::leak(make()))
    }
}

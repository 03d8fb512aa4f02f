//! Interned spellings: of identifiers, and of every other token too.

use std::cell::RefCell;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::token::Word;

struct Entry {
    text: &'static str,
    hash: u32,
    index: u32,
    word: Word,
}

/// Compares in one instruction. Hashes and orders by its text, so no result depends on which thread
/// met it first.
#[derive(Clone, Copy)]
pub struct Name(&'static Entry);

type Table = FxHashMap<&'static str, Name>;

static ALL: Mutex<Table> = Mutex::new(Table::with_hasher(FxBuildHasher));

/// Half of all tokens are one character long, and need no hash.
static CHARACTERS: [OnceLock<Name>; 128] = [const { OnceLock::new() }; 128];

thread_local! {
    /// Spares the lock for the names that this thread has met.
    static MET: RefCell<Table> = RefCell::new(Table::with_capacity_and_hasher(400, FxBuildHasher));
}

impl Name {
    pub fn new(text: &str) -> Name {
        if let &[character @ ..128] = text.as_bytes() {
            return *CHARACTERS[usize::from(character)].get_or_init(|| intern(text));
        }
        MET.with_borrow_mut(|met| {
            met.get(text).copied().unwrap_or_else(|| {
                let name = intern(text);
                met.insert(name.as_str(), name);
                name
            })
        })
    }

    #[inline]
    pub fn as_str(self) -> &'static str {
        self.0.text
    }

    /// Small and dense, for tables. It differs from run to run.
    #[inline]
    pub fn index(self) -> usize {
        self.0.index as usize
    }

    /// One of 64 bits, for a set that only has to tell quickly which names it surely lacks.
    #[inline]
    pub fn bit(self) -> u64 {
        1 << (self.0.hash >> 26)
    }

    /// Whether it is a word that is not reserved.
    pub fn is_identifier(self) -> bool {
        self.word() == Word::Identifier && self.as_str().starts_with(|c: char| c.is_alphabetic() || c == '_')
    }

    pub(crate) fn word(self) -> Word {
        self.0.word
    }
}

fn intern(text: &str) -> Name {
    let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&name) = all.get(text) {
        return name;
    }
    let text: &'static str = Box::leak(text.into());
    let entry = Entry {
        text,
        hash: FxBuildHasher.hash_one(text) as u32,
        index: all.len() as u32,
        word: Word::of(text),
    };
    let name = Name(Box::leak(Box::new(entry)));
    all.insert(text, name);
    name
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Name) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Name {}

impl PartialEq<&str> for Name {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl Hash for Name {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.0.hash);
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Name) -> std::cmp::Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Name) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

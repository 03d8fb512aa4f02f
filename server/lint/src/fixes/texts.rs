//! A file and all that it includes, as they are written, with every definition of each macro.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use source::{FileId, Sources, Span};
use syntax::Name;
use syntax::written::{Define, Written};

#[derive(Default)]
pub struct Texts {
    files: Vec<Rc<Written>>,
    /// For each name, its places in `files` and in their `defines`.
    macros: OnceCell<FxHashMap<Name, Vec<(usize, usize)>>>,
    expansions: RefCell<FxHashMap<Name, Rc<FxHashSet<Name>>>>,
}

/// A place that names something in some build.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub span: Span,
    /// It is a macro that may expand to the name, or an `#include` of text that may hold it.
    pub is_hidden: bool,
}

impl Texts {
    /// These files, and some more.
    pub fn with(&self, sources: &Sources, more: impl IntoIterator<Item = FileId>) -> Texts {
        let mut seen: FxHashSet<FileId> = self.files().map(|written| written.file.id).collect();
        let more =
            more.into_iter().filter(|&id| seen.insert(id)).map(|id| Rc::new(Written::new(sources.file(id))));
        Texts { files: self.files.iter().cloned().chain(more).collect(), ..Texts::default() }
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Written> {
        self.files.iter().map(Rc::as_ref)
    }

    pub(super) fn file(&self, id: FileId) -> Option<&Written> {
        self.files().find(|written| written.file.id == id)
    }

    /// In every branch of every file.
    pub(super) fn defines(&self, name: Name) -> impl Iterator<Item = (&Written, &Define)> {
        let macros = self.macros.get_or_init(|| {
            let mut macros: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (file, written) in self.files.iter().enumerate() {
                for (index, define) in written.defines.iter().enumerate() {
                    macros.entry(define.name.name).or_default().push((file, index));
                }
            }
            macros
        });
        let places = macros.get(&name).into_iter().flatten();
        places.map(|&(file, index)| (&*self.files[file], &self.files[file].defines[index]))
    }

    pub(super) fn holds(&self, text: &str) -> bool {
        self.files().any(|written| written.file.text.contains(text))
    }

    pub(super) fn is_macro(&self, name: Name) -> bool {
        self.defines(name).next().is_some()
    }

    /// Every token that a macro may expand to, in any build. Empty for what is no macro.
    pub(super) fn expansion(&self, name: Name) -> Rc<FxHashSet<Name>> {
        let expand = || {
            let (mut tokens, mut pending) = (FxHashSet::default(), vec![name]);
            while let Some(next) = pending.pop() {
                let body = self.defines(next).flat_map(|(_, define)| &define.body);
                pending.extend(body.filter(|&&token| tokens.insert(token)));
            }
            Rc::new(tokens)
        };
        self.expansions.borrow_mut().entry(name).or_insert_with(expand).clone()
    }

    /// Whether a stretch of text has such a token, or a macro that may expand to one.
    pub(super) fn may_hold(&self, span: Span, is_wanted: impl Fn(&str) -> bool) -> bool {
        let mut words = self.file(span.file).into_iter().flat_map(|written| written.words(span.range()));
        words.any(|word| {
            is_wanted(word.name.as_str()) || self.expansion(word.name).iter().any(|it| is_wanted(it.as_str()))
        })
    }

    /// In every branch, but not as a member.
    pub(super) fn mentions(&self, name: &str, within: Span) -> Vec<Mention> {
        let (Some(written), name) = (self.file(within.file), Name::new(name)) else { return Vec::new() };
        let may_write_it = |word: Name, at: usize| {
            let expansion = self.expansion(word);
            // What is pasted together in a branch that was not compiled could be any name.
            let may_paste_it = || written.is_conditional(at, Some(within.range().start));
            expansion.contains(&name) || expansion.contains(&Name::new("##")) && may_paste_it()
        };
        let in_code = written.names(within.range()).filter_map(|word| {
            let at = word.span.range().start;
            let is_hidden = word.name != name;
            let counts = match is_hidden {
                true => self.is_macro(word.name) && may_write_it(word.name, at),
                false => !written.is_member(at),
            };
            counts.then_some(Mention { span: word.span, is_hidden })
        });
        in_code.collect()
    }

    /// The same for a variable of a function, which the text of an `#include` there may name too.
    pub(super) fn local_mentions(&self, name: &str, function: Span) -> Vec<Mention> {
        let directives =
            self.file(function.file).into_iter().flat_map(|it| it.directives_in(function.range()));
        let includes = directives.filter(|directive| directive.word(0) == "include");
        let hidden =
            includes.map(|it| Mention { span: span_in(function.file, it.extent.clone()), is_hidden: true });
        self.mentions(name, function).into_iter().chain(hidden).collect()
    }

    /// The same in all the files.
    pub(super) fn all_mentions(&self, name: &str) -> Vec<Mention> {
        let word = Name::new(name);
        let mut defines = self.files.iter().flat_map(|written| &written.defines);
        let is_in_macro = defines.any(|define| define.body.contains(&word));
        let files = self.files.iter().filter(|written| is_in_macro || written.file.text.contains(name));
        let whole = files.map(|written| span_in(written.file.id, 0..written.file.text.len()));
        let mut mentions: Vec<Mention> = whole.flat_map(|whole| self.mentions(name, whole)).collect();
        // Over whole files, too many macros paste something for each to count.
        mentions.retain(|it| !it.is_hidden || self.expansion(self.word_at(it.span)).contains(&word));
        mentions
    }

    pub(super) fn word_at(&self, span: Span) -> Name {
        Name::new(self.file(span.file).map_or("", |written| written.text(span.range())))
    }
}

pub(super) fn span_in(file: FileId, range: Range<usize>) -> Span {
    Span::new(file, range.start as u32, range.end as u32)
}

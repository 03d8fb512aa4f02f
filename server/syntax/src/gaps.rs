//! Which of the code that the front end passed over the user has to be told of.
//!
//! Every `#if` leaves something out, and mostly that is what the build does too. It becomes a gap where the
//! build may differ, because a header that was not found could have defined a macro that the condition tests,
//! and where a kernel is lost by it: all of its body, or its whole definition.

use rustc_hash::{FxHashMap, FxHashSet};
use source::{FileId, Gap, Skipped};

use crate::preprocess::{Branches, Omission};
use crate::split::is_macro_like;
use crate::token::Token;
use crate::{Include, Item, ItemId, Name, Unit};

/// Each condition is held against this many headers at most.
const MISSING_HEADERS: usize = 256;

/// Whether a text is worth reading for kernels.
pub fn may_hold_kernel(text: &str) -> bool {
    let word_before = |at: usize| text[..at].split_ascii_whitespace().next_back();
    text.contains("__global__")
        || text.contains("__launch_bounds__")
        || (text.contains("GLOBAL") || text.contains("KERNEL"))
            && text.match_indices(" void").any(|(at, _)| word_before(at).is_some_and(means_global))
}

/// Whether a macro that is not defined, in front of a function, is named as those for `__global__` are.
pub(crate) fn means_global(word: &str) -> bool {
    (word.ends_with("_GLOBAL") || word.ends_with("_KERNEL") || word == "KERNEL") && is_macro_like(word)
}

impl Unit {
    pub fn gaps(&self) -> Vec<Gap> {
        let mut judge = Judge { unit: self, code: FxHashMap::default(), gaps: self.early_gaps.clone() };
        for id in self.items() {
            let item = self.item(id);
            if item.is_kernel || item.is_device {
                judge.code.entry(item.span.file).or_default().push(id);
            } else if item.has_body && item.span.file == self.files[0] {
                judge.function_of_a_macro(id);
            }
        }
        let mut missing: Vec<&Include> = Vec::new();
        for omission in &self.omissions {
            match omission {
                Omission::Header(header) if missing.len() >= MISSING_HEADERS || missing.contains(&header) => {
                }
                Omission::Header(header) => missing.push(header),
                Omission::Branches(branches) => judge.branches(branches, doubt(branches, &missing)),
            }
        }
        let mut seen = FxHashSet::default();
        judge.gaps.retain(|gap| seen.insert(gap.clone()));
        judge.gaps
    }
}

/// Why the build may take another branch, if it may.
fn doubt(branches: &Branches, missing: &[&Include]) -> Option<Skipped> {
    let mut names =
        branches.undefined.iter().map(|name| name.as_str()).filter(|name| !is_the_compilers(name));
    let unknown = names.find_map(|name| {
        let named_alike = missing.iter().find(|header| has_its_prefix(name, header));
        let header = named_alike.or_else(|| missing.iter().find(|header| is_the_projects(header)))?;
        Some(Skipped::MacroOfMissingHeader { name: name.to_owned(), header: header.name.clone() })
    });
    unknown.or(branches.is_unevaluated.then_some(Skipped::Condition))
}

/// No header of a project defines the names of platforms, nor those that C++ reserves.
fn is_the_compilers(name: &str) -> bool {
    name.starts_with('_') || matches!(name, "WIN32" | "WIN64" | "NDEBUG" | "USE_ROCM")
}

/// A library's macros start with its name, as those of `<cutlass/arch/arch.h>` do.
fn has_its_prefix(name: &str, header: &Include) -> bool {
    let library = header.name.split(['/', '_', '.']).next().unwrap_or("");
    name.split('_').next().is_some_and(|prefix| prefix.eq_ignore_ascii_case(library))
}

/// Such a header may define any macro.
fn is_the_projects(header: &Include) -> bool {
    header.is_quoted || header.name.to_ascii_lowercase().contains("config")
}

struct Judge<'a> {
    unit: &'a Unit,
    /// The kernels and the device code of each file.
    code: FxHashMap<FileId, Vec<ItemId>>,
    gaps: Vec<Gap>,
}

impl<'a> Judge<'a> {
    fn branches(&mut self, branches: &Branches, doubt: Option<Skipped>) {
        let (unit, span, extent) = (self.unit, branches.span, branches.extent);
        for kernel in &branches.kernels {
            let read = self.kernel_named(kernel.name);
            let name = kernel.name.as_str();
            self.gaps.extend(match (&doubt, read) {
                (Some(reason), read) => {
                    let name_span = read.and_then(|item| item.names.first()).unwrap_or(kernel).span;
                    Some(Gap::in_kernel(name, name_span, span, reason.clone()))
                }
                (None, Some(_)) => None,
                (None, None) if span.file == unit.files[0] && !self.has_own_kernel() => {
                    Some(Gap::in_kernel(name, kernel.span, span, Skipped::Branch))
                }
                (None, None) => {
                    Some(Gap::in_file(kernel.span, Skipped::OtherBuild { name: name.to_owned() }))
                }
            });
        }
        let code = self.code.get(&span.file).map_or(&[][..], Vec::as_slice);
        // Items are in the order of their file, unless that was included twice.
        let near = code[code.partition_point(|&id| unit.item(id).span.end <= span.start)..].iter();
        for &id in near.take_while(|&&id| unit.item(id).span.start < extent.end) {
            let item = unit.item(id);
            match &doubt {
                Some(reason) if item.span.contains(span) => {
                    self.gaps.push(Gap::in_code(span, reason.clone()))
                }
                // The branch that was not taken may hold another version of this function.
                Some(reason) if branches.has_device_code && !item.is_kernel => {
                    self.gaps.extend(item.names.first().map(|name| Gap::in_code(name.span, reason.clone())));
                }
                None if item.is_kernel && item.span.contains(extent) && is_hollow(unit.tokens(id)) => {
                    self.gaps.push(Gap::in_code(span, Skipped::Branch));
                }
                _ => {}
            }
        }
    }

    fn kernel_named(&self, name: Name) -> Option<&'a Item> {
        let unit = self.unit;
        unit.lookup(name).into_iter().map(|id| unit.item(id)).find(|item| item.is_kernel && item.has_body)
    }

    fn has_own_kernel(&self) -> bool {
        let own = self.code.get(&self.unit.files[0]).into_iter().flatten();
        own.map(|&id| self.unit.item(id)).any(|item| item.is_kernel && item.has_body)
    }

    /// `DEFINE_KERNEL(scale) { .. threadIdx .. }`, where nothing defines that macro.
    fn function_of_a_macro(&mut self, id: ItemId) {
        let tokens = self.unit.tokens(id);
        if let [name, open, ..] = tokens
            && is_macro_like(name.text())
            && open.text() == "("
            && !tokens.iter().any(|token| token.text() == "<<")
            && tokens.iter().any(|token| matches!(token.text(), "threadIdx" | "__shared__"))
        {
            self.gaps.push(Gap::in_file(name.span, Skipped::HeadOfMacro { name: name.text().to_owned() }));
        }
    }
}

/// Whether what is left of a kernel's body uses none of its parameters, as a stub that only traps does.
fn is_hollow(tokens: &[Token]) -> bool {
    let Some(open) = tokens.iter().position(|token| token.text() == "{") else { return false };
    let (head, body) = tokens.split_at(open);
    let declarators = head.windows(2).filter(|pair| matches!(pair[1].text(), "," | ")" | "[" | "="));
    let start = head.iter().position(|token| token.text() == "__global__").unwrap_or(0);
    let parameters: Vec<Name> = (declarators.filter(|pair| pair[0].is_identifier()))
        .map(|pair| pair[0].name)
        .filter(|&name| !head[..start].iter().any(|token| token.name == name))
        .collect();
    // A kernel without parameters works on variables.
    !body.iter().any(|token| parameters.contains(&token.name)) && (!parameters.is_empty() || body.len() <= 2)
}

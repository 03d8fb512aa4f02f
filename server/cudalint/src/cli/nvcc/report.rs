//! Reads what `ptxas -v` prints.

use cpp_demangle::{DemangleOptions, Symbol};

/// One kernel instance.
pub struct Entry {
    /// Unqualified.
    pub name: String,
    /// In the form that [`canonical`] gives.
    pub template_args: String,
    pub usage: Usage,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Usage {
    /// With the deepest chain of callees, but for those that are recursive.
    pub stack_bytes: u64,
    /// The largest frame of a callee, which is one level of a recursion.
    pub callee_bytes: u64,
    /// The kernel's own.
    pub spill_bytes: u64,
    pub registers: u64,
    pub shared_bytes: u64,
}

pub fn entries(log: &str) -> Vec<Entry> {
    let entry = |section: &str| {
        let (symbol, figures) = section.split_once('\'')?;
        let (name, template_args) = demangled(symbol);
        let first = |unit| numbers(figures, unit).next().unwrap_or(0);
        let usage = Usage {
            stack_bytes: first(" bytes stack frame").max(first(" bytes cumulative stack size")),
            callee_bytes: numbers(figures, " bytes stack frame").skip(1).max().unwrap_or(0),
            spill_bytes: first(" bytes spill stores"),
            registers: first(" registers"),
            shared_bytes: first(" bytes smem"),
        };
        Some(Entry { name, template_args, usage })
    };
    log.split("Compiling entry function '").skip(1).filter_map(entry).collect()
}

/// The number that stands before each `unit`.
fn numbers(text: &str, unit: &str) -> impl Iterator<Item = u64> {
    text.match_indices(unit).filter_map(|(at, _)| text[..at].rsplit(' ').next()?.parse().ok())
}

fn demangled(symbol: &str) -> (String, String) {
    let options = DemangleOptions::new().no_params().no_return_type();
    let readable = Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let readable = readable.and_then(|parsed| parsed.demangle_with_options(&options).ok());
    let readable = readable.as_deref().unwrap_or(symbol);
    let (name, arguments) = readable.split_at(readable.find('<').unwrap_or(readable.len()));
    (name.rsplit("::").next().unwrap_or(name).to_owned(), canonical(arguments))
}

/// Template arguments without what two ways of printing them differ in: spaces, namespaces, casts
/// and the suffixes of numbers.
pub fn canonical(arguments: &str) -> String {
    let argument = |text: &str| {
        let bare = text.rsplit([')', ':']).next().unwrap_or(text).replace(' ', "");
        match bare.as_str() {
            "true" => "1".to_owned(),
            "false" => "0".to_owned(),
            _ if bare.starts_with(|first: char| first.is_ascii_digit()) => bare.replace(['u', 'l'], ""),
            _ => bare.replace("__", "").replace("unsignedint", "unsigned"),
        }
    };
    arguments.split(['<', '>', ',']).map(argument).collect::<Vec<_>>().join(",")
}

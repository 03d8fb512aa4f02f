//! Reads `cudalint.toml`.
//!
//! Serde first reads the file as it is written, and keeps the place of each value. The values are then
//! checked and turned into [`Settings`]. So every mistake, from bad TOML to an unknown rule, comes with a
//! line and a column, and in the user's terms.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobMatcher};
use gpu::Arch;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use lint::{Budgets, Thresholds};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use source::{File, Span};
use toml::Spanned;

use super::{KernelSettings, Settings, level_named, rule_named, unknown};
use crate::Error;

pub const FILE_NAME: &str = "cudalint.toml";

/// The format that this release reads; a file with no `version` is of format 1.
const VERSION: u32 = 1;

/// All that the formats of later releases are sure to have.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
struct Written {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    arch: Option<Spanned<Names>>,
    include: Vec<PathBuf>,
    define: Vec<String>,
    exclude: Vec<Spanned<String>>,
    compile_commands: Option<PathBuf>,
    debug: Option<bool>,
    fast_math: Option<bool>,
    max_registers: Option<u32>,
    all_instances: Option<bool>,
    instantiate: Vec<Spanned<String>>,
    fail_on: Option<Spanned<String>>,
    min_understood: Option<Spanned<f64>>,
    rules: BTreeMap<Spanned<String>, Spanned<String>>,
    thresholds: WrittenThresholds,
    kernel: Vec<WrittenKernel>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a name such as \"sm_90\", or a list of them")]
enum Names {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a whole number, or the least and the greatest, such as [1, 4096]")]
enum Ends {
    One(i64),
    Both([i64; 2]),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
struct WrittenThresholds {
    bank_conflict: Option<Spanned<f64>>,
    uncoalesced_access: Option<Spanned<f64>>,
    constant_divergence: Option<u32>,
    local_memory: Option<u64>,
    low_occupancy: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
struct WrittenKernel {
    name: Spanned<String>,
    block: Option<Spanned<Vec<u32>>>,
    #[serde(default)]
    ranges: BTreeMap<String, Spanned<Ends>>,
    max_local_bytes: Option<u64>,
    max_shared_bytes: Option<u64>,
    min_occupancy: Option<Spanned<u32>>,
}

/// What is wrong, and at which bytes.
type Mistake = (Range<usize>, String);

/// The nearest settings file in `folder` or above it.
pub fn find(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().map(|folder| folder.join(FILE_NAME)).find(|path| path.is_file())
}

pub fn read(file: &File) -> Result<Settings, Error> {
    // The version comes first, since a later format's keys would be called unknown.
    parse(file)
        .and_then(|Versioned { version }| optional(&version, format))
        .and_then(|_| settings(parse(file)?, file))
        .map_err(|(at, message)| {
            let at = file.position(at.start as u32);
            Error::Settings(file.path.clone(), at, misplaced_key(file, at.line).unwrap_or(message))
        })
}

/// In TOML, a key that is added at the end of the file lands in the last table.
fn misplaced_key(file: &File, line: u32) -> Option<String> {
    let line = file.line_span(line)?;
    let key = file.slice(line).split_once('=')?.0.trim();
    let above = file.slice(Span::new(file.id, 0, line.start));
    let table = above.lines().map(str::trim).rfind(|line| line.starts_with('['))?;
    let is_valid_at_top = toml::from_str::<Written>(file.slice(line)).is_ok();
    is_valid_at_top.then(|| format!("`{key}` belongs at the top of the file; here it is part of `{table}`"))
}

fn parse<T: DeserializeOwned>(file: &File) -> Result<T, Mistake> {
    toml::from_str(&file.text).map_err(|error| (error.span().unwrap_or(0..0), reword(error.message())))
}

fn format(&version: &u32) -> Result<(), String> {
    match version {
        VERSION => Ok(()),
        _ => Err(format!("these settings are of format {version}, and this release reads format {VERSION}")),
    }
}

/// Serde speaks of Rust's types, and lists every valid key after an unknown one.
fn reword(message: &str) -> String {
    const PLAIN: &[(&str, &str)] = &[
        ("map, expected a sequence", "table, expected a list; a list of tables is written `[[name]]`"),
        ("expected a sequence", "expected a list"),
        ("expected a map", "expected a table"),
        ("expected u32", "expected a whole number"),
        ("expected u64", "expected a whole number"),
        ("expected f64", "expected a number"),
        ("type: sequence", "type: list"),
        ("missing field", "missing key"),
    ];
    let mut names = message.split('`').skip(1).step_by(2);
    match names.next() {
        Some(key) if message.starts_with("unknown field") => unknown("key", key, names),
        _ => PLAIN.iter().fold(message.to_owned(), |text, (theirs, ours)| text.replace(theirs, ours)),
    }
}

fn checked<T, U>(value: &Spanned<T>, check: impl Fn(&T) -> Result<U, String>) -> Result<U, Mistake> {
    check(value.get_ref()).map_err(|message| (value.span(), message))
}

fn optional<T, U>(
    value: &Option<Spanned<T>>,
    check: impl Fn(&T) -> Result<U, String>,
) -> Result<Option<U>, Mistake> {
    value.as_ref().map(|value| checked(value, check)).transpose()
}

fn settings(written: Written, file: &File) -> Result<Settings, Mistake> {
    let root = file.path.parent().unwrap_or(Path::new(""));
    let level = |(rule, level)| {
        Ok((
            checked(rule, |name: &String| rule_named(name))?.name,
            checked(level, |name: &String| level_named(name))?,
        ))
    };
    Ok(Settings {
        root: Some(root.to_owned()),
        architectures: optional(&written.arch, architectures)?.unwrap_or_default(),
        include_dirs: written.include.iter().map(|folder| root.join(folder)).collect(),
        defines: written.define,
        debug: written.debug,
        fast_math: written.fast_math,
        max_registers: written.max_registers,
        all_instances: written.all_instances,
        instances: (written.instantiate.iter())
            .map(|text| checked(text, |text| super::instance(text)))
            .collect::<Result<_, _>>()?,
        compile_commands: written.compile_commands.map(|path| root.join(path)),
        excludes: Some(excludes(&written.exclude, root)?),
        levels: written.rules.iter().map(level).collect::<Result<_, _>>()?,
        selected: Vec::new(),
        ignored: Vec::new(),
        fail_on: optional(&written.fail_on, |name| level_named(name))?,
        min_understood: optional(&written.min_understood, |&value| super::percentage(value))?,
        thresholds: Some(thresholds(&written.thresholds)?),
        kernels: written.kernel.iter().map(|entry| kernel(entry, file)).collect::<Result<_, _>>()?,
    })
}

fn architectures(names: &Names) -> Result<Vec<&'static Arch>, String> {
    match names {
        Names::One(name) => Ok(vec![Arch::parse(name)?]),
        Names::Several(names) => names.iter().map(|name| Arch::parse(name)).collect(),
    }
}

fn pattern(text: &str) -> Result<GlobMatcher, String> {
    Ok(Glob::new(text).map_err(|error| error.to_string())?.compile_matcher())
}

fn excludes(lines: &[Spanned<String>], root: &Path) -> Result<Gitignore, Mistake> {
    let mut builder = GitignoreBuilder::new(root);
    for line in lines {
        // Git would match nothing with a leading `./`.
        let text =
            line.get_ref().strip_prefix("./").map_or(line.get_ref().clone(), |rest| format!("/{rest}"));
        builder.add_line(None, &text).map_err(|error| (line.span(), error.to_string()))?;
    }
    builder.build().map_err(|error| (0..0, error.to_string()))
}

fn whole_percentage(&value: &u32) -> Result<u32, String> {
    super::percentage(value.into()).map(|_| value)
}

fn thresholds(written: &WrittenThresholds) -> Result<Thresholds, Mistake> {
    let ratio =
        |&value: &f64| if value > 1.0 { Ok(value) } else { Err("expected a ratio above 1".to_owned()) };
    let usual = Thresholds::default();
    Ok(Thresholds {
        bank_conflict: optional(&written.bank_conflict, ratio)?,
        uncoalesced_access: optional(&written.uncoalesced_access, ratio)?,
        constant_divergence: written.constant_divergence,
        local_memory: written.local_memory,
        low_occupancy: optional(&written.low_occupancy, whole_percentage)?.unwrap_or(usual.low_occupancy),
    })
}

fn kernel(written: &WrittenKernel, file: &File) -> Result<KernelSettings, Mistake> {
    let span = |at: Range<usize>| Span::new(file.id, at.start as u32, at.end as u32);
    let place = written.block.as_ref().map(|at| span(at.span()));
    let range = |(name, written): (&String, &Spanned<Ends>)| {
        let [least, most] = checked(written, ends)?;
        Ok(ir::StatedRange { name: name.clone(), least, most, span: span(written.span()) })
    };
    Ok(KernelSettings {
        name: checked(&written.name, |name| pattern(name))?,
        block: optional(&written.block, |sizes| block(sizes))?.zip(place),
        ranges: written.ranges.iter().map(range).collect::<Result<_, Mistake>>()?,
        budgets: Budgets {
            max_local_bytes: written.max_local_bytes,
            max_shared_bytes: written.max_shared_bytes,
            min_occupancy: optional(&written.min_occupancy, whole_percentage)?,
        },
    })
}

fn ends(written: &Ends) -> Result<[i64; 2], String> {
    match *written {
        Ends::One(value) => Ok([value; 2]),
        Ends::Both([least, most]) if least <= most => Ok([least, most]),
        Ends::Both(_) => Err("expected the least value first".to_owned()),
    }
}

fn block(sizes: &[u32]) -> Result<[u32; 3], String> {
    let most = Arch::DEFAULT.max_threads_per_block;
    let threads = sizes.iter().fold(1u32, |product, &size| product.saturating_mul(size));
    if !(1..=3).contains(&sizes.len()) || !(1..=most).contains(&threads) {
        return Err(format!("expected one to three sizes that make 1 to {most} threads, such as [32, 8]"));
    }
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

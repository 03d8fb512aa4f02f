//! What to check and how: `cudalint.toml`, under the command line's or the editor's settings.
//!
//! A [`Settings`] is one layer, in which any key may be left unset, and [`Settings::over`] lays one on
//! another. The command line and the editor each make a layer of the same type as the file does, so the rest
//! of the crate never asks where a setting came from.

mod file;

use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use gpu::Arch;
use ignore::gitignore::Gitignore;
use lint::{Budgets, Level, Rule, Thresholds};

pub use file::{FILE_NAME, find, read};

/// One layer of settings. What is empty or None is left to the layer below, and in the end to the
/// compile command and the defaults.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Where the settings file is, if there is one.
    pub root: Option<PathBuf>,
    pub architectures: Vec<&'static Arch>,
    pub include_dirs: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// `-G`
    pub debug: Option<bool>,
    pub fast_math: Option<bool>,
    pub max_registers: Option<u32>,
    /// Raises the limit on the instances of a kernel template.
    pub all_instances: Option<bool>,
    /// Instances to analyse though nothing in the source names them, such as `gemm<128, float>`.
    pub instances: Vec<String>,
    pub compile_commands: Option<PathBuf>,
    /// Over paths relative to `root`.
    pub excludes: Option<Gitignore>,
    /// A later entry wins.
    pub levels: Vec<(&'static str, Level)>,
    /// If not empty, only these rules run, even those that are off.
    pub selected: Vec<&'static str>,
    pub ignored: Vec<&'static str>,
    /// The lowest level that fails a check. With `Off`, none does.
    pub fail_on: Option<Level>,
    /// The percentage of kernels that must be fully understood.
    pub min_understood: Option<f64>,
    pub thresholds: Option<Thresholds>,
    /// A later entry wins.
    pub kernels: Vec<KernelSettings>,
}

#[derive(Clone, Debug)]
pub struct KernelSettings {
    pub name: GlobMatcher,
    /// With its place in the settings file.
    pub block: Option<([u32; 3], source::Span)>,
    pub ranges: Vec<ir::StatedRange>,
    pub budgets: Budgets,
}

impl Settings {
    /// These settings, with `below` wherever they are silent.
    pub fn over(&self, below: &Settings) -> Settings {
        let top = self.clone();
        let architectures =
            if top.architectures.is_empty() { &below.architectures } else { &top.architectures };
        Settings {
            root: top.root.or(below.root.clone()),
            architectures: architectures.clone(),
            include_dirs: [&top.include_dirs[..], &below.include_dirs].concat(),
            defines: [&below.defines[..], &top.defines].concat(),
            debug: top.debug.or(below.debug),
            fast_math: top.fast_math.or(below.fast_math),
            max_registers: top.max_registers.or(below.max_registers),
            all_instances: top.all_instances.or(below.all_instances),
            instances: [&below.instances[..], &top.instances].concat(),
            compile_commands: top.compile_commands.or(below.compile_commands.clone()),
            excludes: top.excludes.or_else(|| below.excludes.clone()),
            levels: [&below.levels[..], &top.levels].concat(),
            selected: top.selected,
            ignored: top.ignored,
            fail_on: top.fail_on.or(below.fail_on),
            min_understood: top.min_understood.or(below.min_understood),
            thresholds: top.thresholds.or(below.thresholds),
            kernels: [&below.kernels[..], &top.kernels].concat(),
        }
    }

    /// The level of a finding that its rule raised at `raised`.
    pub fn level(&self, rule: &str, raised: Level) -> Level {
        let level = self.levels.iter().rfind(|(name, _)| *name == rule).map_or(raised, |(_, level)| *level);
        match self.selected.contains(&rule) {
            _ if self.ignored.contains(&rule) => Level::Off,
            true if level == Level::Off => raised.max(Level::Info),
            true => level,
            false if self.selected.is_empty() => level,
            false => Level::Off,
        }
    }

    pub fn is_on(&self, rule: &Rule) -> bool {
        self.level(rule.name, rule.level) != Level::Off
    }

    /// A pattern that matches a folder excludes all that is in it.
    pub fn excludes(&self, path: &Path) -> bool {
        let Some(patterns) = self.excludes.as_ref().filter(|patterns| !patterns.is_empty()) else {
            return false;
        };
        path.strip_prefix(patterns.path())
            .is_ok_and(|relative| patterns.matched_path_or_any_parents(relative, path.is_dir()).is_ignore())
    }

    pub fn block_of(&self, kernel: &str) -> Option<([u32; 3], source::Span)> {
        self.of_kernel(kernel, |entry| entry.block)
    }

    /// For each name, the last entry's.
    pub fn ranges_of(&self, kernel: &str) -> Vec<ir::StatedRange> {
        let entries = self.kernels.iter().rev().filter(|entry| entry.name.is_match(kernel));
        let mut ranges: Vec<_> = entries.flat_map(|entry| &entry.ranges).cloned().collect();
        ranges.sort_by(|a, b| a.name.cmp(&b.name));
        ranges.dedup_by(|a, b| a.name == b.name);
        ranges
    }

    pub fn budgets_of(&self, kernel: &str) -> Budgets {
        Budgets {
            max_local_bytes: self.of_kernel(kernel, |entry| entry.budgets.max_local_bytes),
            max_shared_bytes: self.of_kernel(kernel, |entry| entry.budgets.max_shared_bytes),
            min_occupancy: self.of_kernel(kernel, |entry| entry.budgets.min_occupancy),
        }
    }

    fn of_kernel<T>(&self, kernel: &str, pick: impl Fn(&KernelSettings) -> Option<T>) -> Option<T> {
        self.kernels.iter().rev().filter(|entry| entry.name.is_match(kernel)).find_map(pick)
    }
}

/// The error names the nearest valid rule.
pub fn rule_named(name: &str) -> Result<&'static Rule, String> {
    lint::rules::find(name)
        .ok_or_else(|| unknown("rule", name, lint::rules::ALL.iter().map(|rule| rule.name)))
}

pub fn level_named(name: &str) -> Result<Level, String> {
    let found = Level::ALL.into_iter().find(|level| level.name() == name);
    found.ok_or_else(|| unknown("level", name, Level::ALL.map(Level::name)))
}

fn unknown<'a>(what: &str, name: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let likeness = |other: &&str| strsim::jaro_winkler(name, other) + strsim::sorensen_dice(name, other);
    let nearest = valid.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default();
    format!("unknown {what} `{name}`; the nearest is `{nearest}`")
}

pub fn instance(text: &str) -> Result<String, String> {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_:".contains(c));
    match text.trim().split_once('<') {
        Some((name, rest)) if is_name(name.trim_end()) && rest.ends_with('>') => Ok(text.trim().to_owned()),
        _ => Err("expected a kernel with its template arguments, such as `gemm<128, float>`".to_owned()),
    }
}

pub fn percentage(value: f64) -> Result<f64, String> {
    if (0.0..=100.0).contains(&value) {
        Ok(value)
    } else {
        Err("expected a percentage from 0 to 100".to_owned())
    }
}

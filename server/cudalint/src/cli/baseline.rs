//! The findings that a project has accepted, so that only new ones fail its check.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lint::words;
use serde::{Deserialize, Serialize};
use source::Sources;

use super::Outcome;
use crate::output::identity::{Identity, relative};
use crate::output::{Run, file};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    findings: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    identity: Identity,
    count: usize,
}

/// All that the formats of later releases are sure to have.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Clone)]
pub struct Baseline {
    /// The folder of the baseline file, from which it names the others.
    root: PathBuf,
    counts: BTreeMap<Identity, usize>,
}

impl Baseline {
    pub fn read(path: &Path) -> Outcome<Baseline> {
        let file = Sources::default().load(path);
        let file = file.map_err(|cause| format!("cannot read the baseline {}: {cause}", path.display()))?;
        refuse_other_format(path, &file.text)?;
        let stored: Stored = serde_json::from_str(&file.text).map_err(|cause| {
            format!("{} is not a valid baseline: {cause}\n`--write-baseline` makes a new one", path.display())
        })?;
        let mut counts = BTreeMap::new();
        for Entry { identity, count } in stored.findings {
            // A merge of two branches may leave an entry twice.
            let known: &mut usize = counts.entry(identity).or_default();
            *known = count.max(*known);
        }
        Ok(Baseline { root: folder_of(path), counts })
    }

    /// Leaves only the new findings in the run, and gives how many it took out.
    pub fn hide(&mut self, run: &mut Run) -> u64 {
        let mut hidden = 0;
        for mut found in std::mem::take(&mut run.diagnostics) {
            match self.counts.get_mut(&Identity::of(run, &found, &self.root)) {
                Some(left @ 1..) => {
                    *left -= 1;
                    hidden += 1;
                    continue;
                }
                Some(_) => found.notes.push(
                    "the baseline has fewer of these in this function; the new one may be an earlier copy"
                        .to_owned(),
                ),
                None => {}
            }
            run.diagnostics.push(found);
        }
        hidden
    }

    /// Hides, and says what became of the accepted findings.
    pub fn apply(mut self, run: &mut Run, is_on: impl Fn(&str) -> bool) -> String {
        let mut report = format!("the baseline hides {}", words::count(self.hide(run), "finding"));
        let gone = self.gone(run, is_on);
        if gone > 0 {
            report +=
                &format!(", and lists {gone} that this run did not find; `--write-baseline` updates it");
        }
        report
    }

    /// How many are left over, of those that this run could have found.
    fn gone(&self, run: &Run, is_on: impl Fn(&str) -> bool) -> usize {
        let read: Vec<String> =
            run.read.iter().map(|&id| relative(&run.sources.file(id).path, &self.root)).collect();
        let left = self
            .counts
            .iter()
            .filter(|(identity, left)| **left > 0 && is_on(&identity.rule) && read.contains(&identity.file));
        left.fold(0, |sum, (_, left)| sum.saturating_add(*left))
    }
}

pub fn write(path: &Path, run: &Run) -> Outcome<()> {
    if let Ok(old) = Sources::default().load(path) {
        refuse_other_format(path, &old.text)?;
    }
    let root = folder_of(path);
    let mut counts = BTreeMap::new();
    run.diagnostics.iter().for_each(|found| *counts.entry(Identity::of(run, found, &root)).or_default() += 1);
    let findings = counts.into_iter().map(|(identity, count)| Entry { identity, count }).collect();
    let text = serde_json::to_string_pretty(&Stored { version: VERSION, findings })? + "\n";
    Ok(file::replace(path, text.as_bytes())?)
}

fn refuse_other_format(path: &Path, text: &str) -> Result<(), String> {
    match serde_json::from_str(text) {
        Ok(Versioned { version }) if version != VERSION => Err(format!(
            "{} is a baseline of format {version}, and this release reads format {VERSION}: upgrade cudalint",
            path.display()
        )),
        _ => Ok(()),
    }
}

fn folder_of(path: &Path) -> PathBuf {
    source::normalize(&path.join(".."))
}

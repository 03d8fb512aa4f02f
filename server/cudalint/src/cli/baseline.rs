//! The findings that a project has accepted, so that only new ones fail its check.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lint::{Degree, Diagnostic, words};
use serde::{Deserialize, Serialize};
use source::Sources;

use super::Outcome;
use crate::output::identity::{Identity, relative};
use crate::output::{Run, file};

const VERSION: u32 = 1;
/// A finding that has grown to this many times its accepted figure is new. Less may be a recount.
const WORSE: f64 = 1.5;
const FEWER: &str = "the baseline has fewer of these in this function; the new one may be an earlier copy";

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    findings: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    identity: Identity,
    #[serde(flatten)]
    accepted: Accepted,
}

/// The findings of one identity.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Accepted {
    count: usize,
    /// How many times its ideal each one costs. Early releases wrote neither this nor `bytes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    times: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    bytes: Vec<u64>,
}

enum Verdict {
    Accepted {
        has_figure: bool,
    },
    /// With a note that says why not.
    Refused(String),
}

impl Accepted {
    fn add(&mut self, degree: Degree) {
        self.count += 1;
        match degree {
            Degree::Percent(percent) => self.times.push((percent as f64 / 10.0).round() / 10.0),
            Degree::Bytes(bytes) => self.bytes.push(bytes),
            Degree::None | Degree::Rank(_) => {}
        }
    }

    /// Uses up the least of the accepted findings that is bad enough to be this one.
    fn take(&mut self, degree: Degree) -> Verdict {
        let Some(left) = self.count.checked_sub(1) else { return Verdict::Refused(FEWER.to_owned()) };
        let (figures, now): (Vec<f64>, f64) = match degree {
            Degree::Percent(percent) => (self.times.clone(), percent as f64 / 100.0),
            Degree::Bytes(bytes) => (self.bytes.iter().map(|&it| it as f64).collect(), bytes as f64),
            Degree::None | Degree::Rank(_) => (Vec::new(), 0.0),
        };
        self.count = left;
        let fitting = figures.iter().enumerate().filter(|&(_, &then)| now < then * WORSE);
        match (fitting.min_by(|a, b| a.1.total_cmp(b.1)), degree) {
            _ if figures.len() <= left && figures.iter().all(|&then| now >= then * WORSE) => {}
            (Some((at, _)), Degree::Bytes(_)) => _ = self.bytes.remove(at),
            (Some((at, _)), _) => _ = self.times.remove(at),
            (None, _) => {
                let then = figures.into_iter().fold(0.0, f64::max);
                return Verdict::Refused(match degree {
                    Degree::Bytes(now) => {
                        format!(
                            "the baseline accepts {}, and it has grown to {now}",
                            words::bytes(then as u64)
                        )
                    }
                    _ => {
                        format!("the baseline accepts {then} times its ideal cost, and it has grown to {now}")
                    }
                });
            }
        }
        Verdict::Accepted { has_figure: !figures.is_empty() }
    }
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
    entries: BTreeMap<Identity, Accepted>,
}

impl Baseline {
    pub fn read(path: &Path) -> Outcome<Baseline> {
        let file = Sources::default().load(path);
        let file = file.map_err(|cause| format!("cannot read the baseline {}: {cause}", path.display()))?;
        refuse_other_format(path, &file.text)?;
        let stored: Stored = serde_json::from_str(&file.text).map_err(|cause| {
            format!("{} is not a valid baseline: {cause}\n`--write-baseline` makes a new one", path.display())
        })?;
        let mut entries: BTreeMap<_, Accepted> = BTreeMap::new();
        for Entry { identity, accepted } in stored.findings {
            // A merge of two branches may leave an entry twice.
            let known = entries.entry(identity).or_default();
            if accepted.count > known.count {
                *known = accepted;
            }
        }
        Ok(Baseline { root: folder_of(path), entries })
    }

    /// Leaves only the new findings in the run, and gives those that it took out.
    pub fn hide(&mut self, run: &mut Run) -> Vec<Diagnostic> {
        let mut hidden = Vec::new();
        // The places that an entry without figures accepts, which also stand for those that follow them.
        let mut leads = BTreeSet::new();
        let mut findings = std::mem::take(&mut run.diagnostics);
        // A marginal finding may be newer than the baseline, and must not use up an older one's entry.
        findings.sort_by_key(|found| found.is_marginal);
        for mut found in findings {
            let entry = self.entries.get_mut(&Identity::of(run, &found, &self.root));
            match entry.map(|accepted| accepted.take(found.degree)) {
                Some(Verdict::Accepted { has_figure }) => {
                    leads.extend((!has_figure).then_some((found.span, found.rule)));
                    hidden.push(found);
                    continue;
                }
                Some(Verdict::Refused(why)) => found.notes.push(why),
                None => {}
            }
            run.diagnostics.push(found);
        }
        let follows =
            |found: &mut Diagnostic| found.follows.is_some_and(|lead| leads.contains(&(lead, found.rule)));
        hidden.extend(run.diagnostics.extract_if(.., follows));
        run.diagnostics.sort_by_key(|found| (found.span, found.rule));
        hidden
    }

    /// Hides, and says what became of the accepted findings.
    pub fn apply(mut self, run: &mut Run, is_on: impl Fn(&str) -> bool) -> String {
        let mut report = format!("the baseline hides {}", counted(self.hide(run)));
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
        let left = self.entries.iter().filter(|(identity, left)| {
            left.count > 0 && is_on(&identity.rule) && read.contains(&identity.file)
        });
        left.fold(0, |sum, (_, left)| sum.saturating_add(left.count))
    }
}

/// `2 findings at 7 places`. A baseline lists places, while `check` counts all those of one cause as one finding.
pub fn counted(places: Vec<Diagnostic>) -> String {
    let (all, causes) = (places.len() as u64, lint::by_cause(places).len() as u64);
    let findings = words::count(causes, "finding");
    if causes == all { findings } else { format!("{findings} at {}", words::count(all, "place")) }
}

pub fn write(path: &Path, run: &Run) -> Outcome<()> {
    if let Ok(old) = Sources::default().load(path) {
        refuse_other_format(path, &old.text)?;
    }
    let root = folder_of(path);
    let mut entries: BTreeMap<_, Accepted> = BTreeMap::new();
    for found in &run.diagnostics {
        entries.entry(Identity::of(run, found, &root)).or_default().add(found.degree);
    }
    let findings = entries.into_iter().map(|(identity, accepted)| Entry { identity, accepted }).collect();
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

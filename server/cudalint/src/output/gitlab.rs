//! GitLab's code quality report.

use lint::Level;
use serde_json::{Value, json};

use super::Run;
use super::identity::{fingerprints, relative, repository};

pub fn run(run: &Run) -> Value {
    let issues = run.diagnostics.iter().zip(fingerprints(run)).map(|(found, fingerprint)| {
        let file = run.sources.file(found.span.file);
        let severity = match found.level {
            Level::Error => "critical",
            Level::Warning => "major",
            Level::Info | Level::Off => "info",
        };
        json!({
            "description": found.message,
            "check_name": found.rule,
            "fingerprint": fingerprint,
            "severity": severity,
            "location": {
                "path": relative(&file.path, repository()),
                "lines": {"begin": file.position(found.span.start).line, "end": file.position(found.span.end).line},
            },
        })
    });
    issues.collect()
}

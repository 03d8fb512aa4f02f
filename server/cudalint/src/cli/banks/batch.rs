//! The cost of many requests, as JSON lines.

use std::path::Path;

use gpu::Arch;
use gpu::banks::Banks;
use serde_json::json;
use source::Sources;

use super::{Operation, Warp};
use crate::cli::Outcome;

#[derive(serde::Deserialize)]
struct Question {
    op: Operation,
    width: u32,
    /// Null for a lane that takes no part.
    addresses: Vec<Option<u64>>,
}

pub fn answer(path: &Path, arch: &Arch, banks: Banks) -> Outcome<String> {
    let sources = Sources::default();
    let file =
        if path.as_os_str() == "-" { sources.load_from(path, std::io::stdin()) } else { sources.load(path) };
    let file = file.map_err(|cause| ide::Error::Unreadable(path.to_owned(), cause))?;
    let answer = |line: &str| -> Outcome<String> {
        let question: Question = serde_json::from_str(line)?;
        let cost =
            banks.cost(question.op.kind(arch), Warp::new(&question.addresses, question.width)?.request());
        Ok(format!("{}\n", json!({"wavefronts": cost.wavefronts, "conflicts": cost.conflicts})))
    };
    let lines = (1..).zip(file.text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines
        .map(|(number, line)| {
            answer(line).map_err(|cause| format!("{}:{number}: {cause}", path.display()).into())
        })
        .collect()
}

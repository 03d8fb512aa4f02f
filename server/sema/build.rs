//! Expands and indexes the prelude, so that a run pays only for the names that a file uses.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs, io};

const FOLDER: &str = "src/prelude/cuda";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={FOLDER}");
    let mut paths = fs::read_dir(FOLDER)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let mut text = String::new();
    for path in paths {
        text.extend(fs::read_to_string(path)?.replace("\r\n", "\n").split("\n\n").map(repeat));
    }
    let index = syntax::Prelude::compile(&text)?;
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("prelude.index"), index)?)
}

/// Repeats a paragraph for each row of its `// each $A=$B: a=b, c=d` lines, and drops comments.
fn repeat(paragraph: &str) -> String {
    let paragraph = paragraph.replace(",\n//   ", ", ");
    let code = paragraph.lines().filter(|line| !line.starts_with("//"));
    let mut text: String = code.flat_map(|line| [line, "\n"]).collect();
    for (keys, rows) in paragraph.lines().filter_map(|line| line.strip_prefix("// each ")?.split_once(": ")) {
        let instance = |row: &str| {
            let pairs = keys.split('=').zip(row.splitn(keys.split('=').count(), '='));
            pairs.fold(text.clone(), |text, (key, value)| text.replace(key, value))
        };
        text = rows.split(", ").map(instance).collect();
    }
    text
}

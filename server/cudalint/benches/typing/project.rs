//! A made-up project: a file of about 2,000 lines, whose headers hold about a megabyte.

use std::path::Path;

pub const MAIN: &str = "main.cu";
/// The benchmark types in front of this, in the middle of the main file.
pub const CURSOR: &str = "// typing goes here";

/// And in front of this, in a host function.
pub const HOST_CURSOR: &str = "multiply15<32>";

const HEADERS: usize = 8;
const PARTS_IN_HEADER: usize = 200;
const PARTS_IN_MAIN: usize = 30;

/// In both, `NUMBER` stands for a number that makes the names unique.
const HEADER_PART: &str = include_str!("header_part.cuh");
const MAIN_PART: &str = include_str!("main_part.cuh");

/// Writes the headers, and gives the text of the main file.
pub fn write(folder: &Path) -> String {
    let numbered = |part: &str, number: usize| part.replace("NUMBER", &number.to_string());
    let mut main = String::new();
    for header in 0..HEADERS {
        let parts = (0..PARTS_IN_HEADER).map(|part| numbered(HEADER_PART, part * HEADERS + header));
        let name = format!("header{header}.cuh");
        std::fs::write(folder.join(&name), format!("#pragma once\n{}", parts.collect::<String>())).unwrap();
        main += &format!("#include \"{name}\"\n");
    }
    for part in 0..PARTS_IN_MAIN {
        let cursor = if part == PARTS_IN_MAIN / 2 { CURSOR } else { "" };
        main += &numbered(MAIN_PART, part).replace(CURSOR, cursor);
    }
    main
}

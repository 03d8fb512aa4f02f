//! The fingerprint by which GitHub's code scanning follows an alert from one commit to the next.
//!
//! GitHub's upload action works it out too, and warns of a log that disagrees, so this is its formula: a
//! polynomial over the first 100 UTF-16 units from the start of the line, without blanks and tabs.

use std::collections::HashMap;

const WINDOW: usize = 100;
const BASE: u64 = 37;
const END_OF_FILE: u16 = u16::MAX;

/// One for each line. The number after the colon tells apart the lines that have the same hash.
pub fn of_each_line(text: &str) -> Vec<String> {
    let units: Vec<u16> = text.replace([' ', '\t', '\r'], "").encode_utf16().chain([END_OF_FILE]).collect();
    let starts = (0..units.len()).filter(|&at| at == 0 || units[at - 1] == u16::from(b'\n'));
    let mut copies: HashMap<u64, u32> = HashMap::new();
    let hash_from = |start: usize| {
        let window = units[start..].iter().chain(std::iter::repeat(&0)).take(WINDOW);
        let hash = window.fold(0u64, |hash, &unit| hash.wrapping_mul(BASE).wrapping_add(unit.into()));
        let copy = copies.entry(hash).or_default();
        *copy += 1;
        format!("{hash:x}:{copy}")
    };
    starts.map(hash_from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_values_are_those_of_the_upload_action() {
        assert_eq!(of_each_line(""), ["c129715d7a2bc9a3:1"]);
        assert_eq!(
            of_each_line(" a\nb\r\n  \t\tc\n d"),
            ["271789c17abda88f:1", "54703d4cd895b18:1", "180aee12dab6264:1", "a23a3dc5e078b07b:1"]
        );
        assert!(of_each_line(&"x = 1;\n".repeat(40))[1].ends_with(":2"));
    }
}

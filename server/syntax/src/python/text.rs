//! The value of a Python string, with the place in the file of each of its bytes.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use crate::literal::escape;

pub struct Text {
    pub text: String,
    /// One for each byte, and one for the end.
    pub origins: Vec<u32>,
}

impl Default for Text {
    fn default() -> Text {
        Text { text: String::new(), origins: vec![0] }
    }
}

/// How a string marks the holes that are filled after it is made.
#[derive(Clone, Copy, PartialEq)]
pub enum Holes {
    /// `%d` and `%(name)s`.
    Percent,
    /// `{name}`, with C's braces doubled.
    Braces,
    /// `${name}`, which no C++ holds otherwise.
    Dollar,
}

impl Holes {
    /// For a string that is filled in elsewhere, if at all.
    pub fn guess(text: &str) -> Holes {
        let has_named_percent =
            text.match_indices("%(").any(|(at, _)| Holes::Percent.hole(&text[at..]).is_some());
        let is_doubled = text.contains("{{") && text.contains("}}") && {
            let first_line_end = text.lines().map(str::trim_end).find(|line| line.ends_with('{'));
            first_line_end.map_or(text.find('{') == text.find("{{"), |line| line.ends_with("{{"))
        };
        match (has_named_percent, is_doubled) {
            (true, _) => Holes::Percent,
            (_, true) => Holes::Braces,
            _ => Holes::Dollar,
        }
    }

    /// The name and the length of the hole that `text` starts with.
    fn hole(self, text: &str) -> Option<(&str, usize)> {
        /// No hole is longer.
        const REACH: usize = 80;
        let enclosed = |open: &str, close: u8| {
            let length = text.strip_prefix(open)?.bytes().take(REACH).position(|byte| byte == close)?;
            Some((&text[open.len()..open.len() + length], open.len() + length + 1))
        };
        match self {
            Holes::Dollar => enclosed("${", b'}'),
            Holes::Braces => enclosed("{", b'}'),
            Holes::Percent => {
                let (name, start) =
                    enclosed("%(", b')').or_else(|| text.starts_with('%').then_some(("", 1)))?;
                let flags = text[start..].bytes().take_while(|byte| b"0123456789.#".contains(byte)).count();
                let letter = text.as_bytes().get(start + flags)?;
                b"sdiufgexr".contains(letter).then_some((name, start + flags + 1))
            }
        }
    }

    fn is_doubled_mark(self, text: &str) -> bool {
        match self {
            Holes::Percent => text.starts_with("%%"),
            Holes::Braces => text.starts_with("{{") || text.starts_with("}}"),
            Holes::Dollar => false,
        }
    }
}

impl Text {
    /// Appends what stands for these bytes of the file.
    fn push(&mut self, text: &str, from: Range<usize>) {
        self.origins.pop();
        self.origins.extend(std::iter::repeat_n(from.start as u32, text.len()).chain([from.end as u32]));
        self.text += text;
    }

    fn push_hole(&mut self, expression: &str, from: Range<usize>) {
        let name: String = expression.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
        self.push(&format!("${}", if name.is_empty() { "hole" } else { &name }), from);
    }

    /// Appends what a Python expression gives as text.
    pub fn push_value(&mut self, node: Node, source: &str, constants: &FxHashMap<&str, &str>) {
        let written = source.get(node.byte_range()).unwrap_or("");
        let braced = || written.strip_prefix('{')?.strip_suffix('}');
        let converted = || written.strip_prefix("str(")?.strip_suffix(')');
        let expression = braced().or_else(converted).unwrap_or(written).trim();
        match constants.get(expression) {
            Some(value) => self.push(&value.replace('_', ""), node.byte_range()),
            None => self.push_hole(expression, node.byte_range()),
        }
    }

    pub fn push_literal(&mut self, string: Node, source: &str, constants: &FxHashMap<&str, &str>) {
        let mut prefix = String::new();
        for part in string.children(&mut string.walk()) {
            let written = source.get(part.byte_range()).unwrap_or("");
            match part.kind() {
                "string_start" => prefix = written.to_ascii_lowercase(),
                "string_content" => self.push_content(written, part.start_byte(), &prefix),
                "interpolation" => self.push_value(part, source, constants),
                _ => {}
            }
        }
    }

    fn push_content(&mut self, content: &str, start: usize, prefix: &str) {
        let mut at = 0;
        while let Some(next) = content[at..].chars().next() {
            let rest = &content[at..];
            // Python keeps the backslash of an escape that it does not know.
            let is_escape =
                next == '\\' && rest[1..].starts_with(|c| "\r\n\\'\"abfnrtvxuU01234567".contains(c));
            let (value, length) = match next {
                _ if is_escape && !prefix.contains('r') => escape(rest),
                _ if prefix.contains('f') && Holes::Braces.is_doubled_mark(rest) => (Some(next), 2),
                _ => (Some(next), next.len_utf8()),
            };
            let mut buffer = [0; 4];
            self.push(
                value.map_or("", |value| value.encode_utf8(&mut buffer)),
                start + at..start + at + length,
            );
            at += length;
        }
    }

    pub fn with_holes_named(self, holes: Holes) -> Text {
        let (mut named, mut at) = (Text::default(), 0);
        while let Some(next) = self.text[at..].chars().next() {
            let rest = &self.text[at..];
            let is_doubled = holes.is_doubled_mark(rest);
            let hole = holes.hole(rest).filter(|_| !is_doubled);
            let length = hole.map_or(next.len_utf8() + usize::from(is_doubled), |(_, length)| length);
            let from = self.origins[at] as usize..self.origins[at + length] as usize;
            match hole {
                Some((name, _)) => named.push_hole(name, from),
                None => named.push(&rest[..next.len_utf8()], from),
            }
            at += length;
        }
        named
    }
}

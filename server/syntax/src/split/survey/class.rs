//! The names that a class or an enum declares.

use std::ops::Range;

use super::{Meaning, Surveyor, continues_head, group_end, is_macro_like};
use crate::token::Word;

impl Surveyor<'_> {
    pub(super) fn class(&mut self) -> bool {
        let stream = self.stream;
        let is_enum = stream.text(self.at) == "enum";
        let is_scoped = is_enum && matches!(stream.text(self.at + 1), "class" | "struct");
        self.at += 1 + usize::from(is_scoped);
        let after_key = self.at;
        while self.at < self.range.end {
            match stream.text(self.at) {
                "::" | "final" => self.at += 1,
                "[" if stream.text(self.at + 1) == "[" => self.at = stream.after(self.at),
                _ if stream.word(self.at) == Word::Attribute => self.at = stream.after(self.at + 1),
                _ if stream.is_identifier(self.at) => {
                    let has_name = self.candidate.is_some_and(|(name, _)| !is_macro_like(name.name.as_str()));
                    if has_name && stream.text(self.at - 1) != "::" {
                        break;
                    }
                    self.identifier();
                    if stream.text(self.at) == "(" && continues_head(stream, stream.after(self.at)) {
                        self.at = stream.after(self.at);
                    }
                }
                _ => break,
            }
        }
        let name = self.candidate.take();
        let is_head =
            matches!(stream.text(self.at), "{" | ":") || (stream.text(self.at) == ";" && !self.is_typedef);
        if !is_head {
            // As in `struct S *p`, which the other steps read.
            self.at = after_key;
            return true;
        }
        if let Some((ident, owner)) = name {
            self.found.owner = owner;
            self.declare(ident, true);
        }
        let ends = |&at: &usize| matches!(stream.text(at), "{" | ";" | "}" | "__global__");
        if stream.text(self.at) == ":" {
            while self.at < self.range.end && !ends(&self.at) {
                self.at = stream.after(self.at);
                self.skip_angles();
            }
        }
        self.at >= self.range.end || stream.text(self.at) != "{" || self.class_body(is_enum, is_scoped)
    }

    fn enumerators(&mut self, Range { start: mut at, end }: Range<usize>) {
        let stream = self.stream;
        while at < end {
            if stream.is_identifier(at) && matches!(stream.text(at - 1), "{" | ",") {
                self.found.names.push((stream.tokens[at].ident(), Meaning::Value));
            }
            let after_args = (stream.text(at) == "<").then(|| stream.after_angles(at, end)).flatten();
            at = after_args.unwrap_or(stream.after(at));
        }
    }

    fn class_body(&mut self, is_enum: bool, is_scoped: bool) -> bool {
        let (stream, open) = (self.stream, self.at);
        let end = group_end(stream, open..self.range.end, true);
        self.at = end.unwrap_or_else(|cut| cut);
        let inner = open + 1..self.at - usize::from(end.is_ok());
        if !is_enum {
            self.found.members = Some(inner);
        } else if !is_scoped {
            self.enumerators(inner);
        }
        end.is_ok()
    }
}

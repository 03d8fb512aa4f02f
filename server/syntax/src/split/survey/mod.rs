//! Finds where one declaration ends and what it names, from the shape of its tokens.

mod class;

use std::ops::Range;

use super::USING_NAMESPACE;
use super::extent::{constraint_end, group_end, kernel_start, starts_at_margin};
use crate::Name;
use crate::ast::Ident;
use crate::stream::Stream;
use crate::token::{Kind, Word};

/// As much of what a name stands for as parsing needs. Of two in one scope, the later here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    Unknown,
    Namespace,
    Type,
    Value,
    TypeTemplate,
    ValueTemplate,
    Concept,
}

impl Meaning {
    pub const ALL: [Meaning; 7] = [
        Meaning::Unknown,
        Meaning::Namespace,
        Meaning::Type,
        Meaning::Value,
        Meaning::TypeTemplate,
        Meaning::ValueTemplate,
        Meaning::Concept,
    ];

    pub fn is_type(self) -> bool {
        matches!(self, Meaning::Type | Meaning::TypeTemplate)
    }

    pub fn is_value(self) -> bool {
        matches!(self, Meaning::Value | Meaning::ValueTemplate)
    }
}

#[derive(Default)]
pub struct Survey {
    pub names: Vec<(Ident, Meaning)>,
    pub owner: Option<Name>,
    /// Where a function's body, or its list of member initialisers, starts.
    pub body: Option<usize>,
    pub members: Option<Range<usize>>,
}

/// The declaration that `range` starts with. It takes at least one token.
pub fn survey(stream: &Stream, range: Range<usize>) -> (Range<usize>, Survey) {
    let mut surveyor = Surveyor {
        stream,
        at: range.start,
        range,
        found: Survey::default(),
        candidate: None,
        is_template: false,
        is_typedef: false,
        is_kernel: false,
        is_function: false,
        is_named: false,
        after_constraint: 0,
    };
    while surveyor.at < surveyor.range.end && surveyor.step() {}
    surveyor.name_candidate();
    let Range { start, end } = surveyor.range;
    (start..surveyor.at.clamp(start + 1, end), surveyor.found)
}

/// The declarations between a class's braces.
pub fn members(stream: &Stream, range: Range<usize>) -> Vec<(Range<usize>, Survey)> {
    let (mut found, mut at) = (Vec::new(), range.start);
    while at < range.end {
        match stream.text(at) {
            ";" => at += 1,
            "public" | "private" | "protected" => at += 2,
            _ => {
                let member = survey(stream, at..range.end);
                at = member.0.end;
                found.push(member);
            }
        }
    }
    found
}

/// The name of the operator whose keyword is at `at`, and the index after it. A conversion function's type
/// is left unread.
pub fn operator_name(stream: &Stream, at: usize) -> (Name, usize) {
    let (first, second) = (stream.text(at + 1), stream.text(at + 2));
    let (symbol, length) = match (first, second) {
        ("(", ")") | ("[", "]") | (">", ">") | ("\"\"", _) => (format!("{first}{second}"), 2),
        ("new" | "delete", "[") => (format!(" {first}[]"), 3),
        ("new" | "delete", _) => (format!(" {first}"), 1),
        ("::" | "(" | "[" | "{" | "}" | ";", _) => (String::new(), 0),
        _ if stream.tokens.get(at + 1).is_some_and(|token| token.kind == Kind::Punct) => {
            (first.to_owned(), 1)
        }
        _ => (String::new(), 0),
    };
    (Name::new(&format!("operator{symbol}")), at + 1 + length)
}

struct Surveyor<'a> {
    stream: &'a Stream,
    range: Range<usize>,
    at: usize,
    found: Survey,
    /// The last identifier, which is the declarator's name unless another follows; and its qualifier.
    candidate: Option<(Ident, Option<Name>)>,
    is_template: bool,
    is_typedef: bool,
    is_kernel: bool,
    /// The current declarator has had its parameters.
    is_function: bool,
    /// The current declarator has had its name.
    is_named: bool,
    /// Where the last `requires` clause ended.
    after_constraint: usize,
}

impl Surveyor<'_> {
    /// False once the declaration has ended.
    fn step(&mut self) -> bool {
        let (stream, at) = (self.stream, self.at);
        let before = stream.text(at.wrapping_sub(1));
        match stream.text(at) {
            ";" => {
                self.at += 1;
                return false;
            }
            "}" => return false,
            _ if self.is_function && starts_at_margin(stream, at) && continues_head(stream, at) => {
                return false;
            }
            // The `(` was lost.
            ")" => (self.at, self.is_function) = (at + 1, true),
            "__global__" if std::mem::replace(&mut self.is_kernel, true) => return false,
            "__global__" => {
                let start = kernel_start(stream, at, self.range.start);
                let is_own = start == self.after_constraint || self.is_macro_call(self.range.start, start);
                if start > self.range.start && !is_own {
                    self.at = start;
                    return false;
                }
                self.at += 1;
            }
            "template" if matches!(before, "::" | "." | "->") => self.at += 1,
            "template" | "namespace" | "using"
                if at > self.range.start
                    && at != self.after_constraint
                    && !matches!(before, ">" | "extern" | "__extension__" | "\"C\"" | "\"C++\"") =>
            {
                return false;
            }
            "template" => {
                self.is_template = true;
                self.at += 1;
                self.skip_angles();
            }
            "requires" => {
                self.at = constraint_end(stream, at + 1..self.range.end);
                self.after_constraint = self.at;
            }
            "concept" if self.is_template && stream.text(at + 2) == "=" => {
                self.found.names.push((stream.tokens[at + 1].ident(), Meaning::Concept));
                (self.at, self.is_named) = (at + 2, true);
            }
            "using" | "namespace" => return self.using(),
            "static_assert" | "friend" if !self.may_be_friend_function() => {
                self.is_named = true;
                self.at += 1;
            }
            "struct" | "class" | "union" | "enum" if !self.is_function => return self.class(),
            "operator" if !self.is_named => self.operator(),
            "(" => return self.parentheses(),
            "[" if stream.text(at + 1) == "[" => return self.skip_group(),
            "{" if self.is_function => return self.body(),
            ":" if self.is_function => return self.member_initializers(),
            "[" | "{" => {
                self.name_candidate();
                return self.skip_group();
            }
            "=" | ":" => {
                self.name_candidate();
                return self.initializer();
            }
            "," => {
                self.name_candidate();
                (self.is_named, self.is_function) = (false, false);
                self.at += 1;
            }
            "decltype" | "__typeof__" | "noexcept" => return self.skip_call(),
            _ if stream.word(at) == Word::Attribute => return self.skip_call(),
            _ if stream.is_identifier(at) => self.identifier(),
            text => {
                self.is_typedef |= text == "typedef";
                self.at += 1;
            }
        }
        true
    }

    fn may_be_friend_function(&self) -> bool {
        self.stream.text(self.at) == "friend" && !matches!(self.stream.text(self.at + 1), "class" | "struct")
    }

    /// Whether these tokens are a `template <..>` followed by the use of a macro that is not defined.
    fn is_macro_call(&self, start: usize, end: usize) -> bool {
        let stream = self.stream;
        let name = stream.after_angles(start + 1, end).filter(|_| stream.text(start) == "template");
        name.is_some_and(|name| {
            stream.is_identifier(name) && (name + 1 == end || stream.after(name + 1) == end)
        })
    }

    fn skip_angles(&mut self) {
        if self.stream.text(self.at) == "<" {
            self.at = self.stream.after_angles(self.at, self.range.end).unwrap_or(self.at + 1);
        }
    }

    fn skip_group(&mut self) -> bool {
        let end = group_end(self.stream, self.at..self.range.end, false);
        self.at = end.unwrap_or_else(|cut| cut);
        end.is_ok()
    }

    fn skip_call(&mut self) -> bool {
        self.at += 1;
        self.stream.text(self.at) != "(" || self.skip_group()
    }

    fn identifier(&mut self) {
        let mut ident = self.stream.tokens[self.at].ident();
        let is_destructor = self.stream.text(self.at.wrapping_sub(1)) == "~";
        if is_destructor {
            ident.name = Name::new(&format!("~{}", ident.name));
        }
        self.propose(ident, self.at - usize::from(is_destructor));
        self.at += 1;
        self.skip_angles();
    }

    fn propose(&mut self, ident: Ident, start: usize) {
        let is_qualified = self.stream.text(start.wrapping_sub(1)) == "::";
        let owner = self.candidate.filter(|_| is_qualified).map(|(qualifier, _)| qualifier.name);
        self.candidate = (!self.is_named).then_some((ident, owner));
    }

    fn operator(&mut self) {
        let (name, after) = operator_name(self.stream, self.at);
        self.propose(Ident { name, span: self.stream.span(self.at..after) }, self.at);
        self.name_candidate();
        self.at = after;
    }

    fn name_candidate(&mut self) {
        if let Some((ident, owner)) = self.candidate.take() {
            self.found.owner = owner;
            self.declare(ident, self.is_typedef);
            self.is_named = true;
        }
    }

    fn declare(&mut self, ident: Ident, is_type: bool) {
        let meaning = match (is_type, self.is_template) {
            (true, true) => Meaning::TypeTemplate,
            (true, false) => Meaning::Type,
            (false, true) => Meaning::ValueTemplate,
            (false, false) => Meaning::Value,
        };
        self.found.names.push((ident, meaning));
    }

    fn parentheses(&mut self) -> bool {
        let (stream, open) = (self.stream, self.at);
        let after = stream.after(open);
        let has_suffix = matches!(stream.text(after), "(" | "[") && stream.text(after + 1) != "[";
        if !self.is_named && (has_suffix || stream.text(open + 1) == "*") {
            // As in `void (*f)(int)` and `Complex (*sums)`.
            let name = stream
                .top_level(open + 1..after.min(self.range.end))
                .filter(|&at| stream.is_identifier(at))
                .last();
            self.candidate = name.map(|at| (stream.tokens[at].ident(), None));
        } else if !self.is_named
            && is_macro_like(stream.text(open.wrapping_sub(1)))
            && continues_head(stream, after)
        {
            self.candidate = None;
            return self.skip_group();
        } else if stream.text(after) == "->" && (self.range.start..open).all(|at| stream.text(at) != "auto") {
            // A deduction guide is filed under its class, whose meaning it leaves alone.
            self.found.names.extend(self.candidate.take().map(|(class, _)| (class, Meaning::Unknown)));
            self.is_named = true;
        }
        self.name_candidate();
        self.is_function = true;
        self.skip_group()
    }

    fn body(&mut self) -> bool {
        self.found.body.get_or_insert(self.at);
        self.skip_group();
        false
    }

    fn member_initializers(&mut self) -> bool {
        self.found.body = Some(self.at);
        while self.at < self.range.end {
            match self.stream.text(self.at) {
                "{" if matches!(self.stream.text(self.at - 1), ")" | "}" | "...") => return self.body(),
                ";" | "}" | "__global__" => break,
                "(" | "{" | "[" if !self.skip_group() => break,
                "(" | "{" | "[" => {}
                _ => self.at += 1,
            }
        }
        false
    }

    fn initializer(&mut self) -> bool {
        self.at += 1;
        while self.at < self.range.end {
            match self.stream.text(self.at) {
                "," | ";" | "}" | "__global__" => break,
                "(" | "{" | "[" if !self.skip_group() => return false,
                "(" | "{" | "[" => {}
                "<" if self.stream.tokens[self.at - 1].kind == Kind::Word => self.skip_angles(),
                _ => self.at += 1,
            }
        }
        true
    }

    /// `using` in all its forms, or a namespace alias.
    fn using(&mut self) -> bool {
        let (stream, at) = (self.stream, self.at);
        let ends = |&at: &usize| matches!(stream.text(at), ";" | "=" | "}" | "__global__");
        let end = stream.top_level(at..self.range.end).find(ends).unwrap_or(self.range.end);
        let first = stream.tokens[(at + 1).min(end - 1)].ident();
        match (stream.text(at), stream.text(end)) {
            ("namespace", _) => self.found.names.push((first, Meaning::Namespace)),
            (_, "=") => self.declare(first, true),
            _ if first.name == "namespace" || first.name == "enum" => {
                self.found
                    .names
                    .push((Ident { name: Name::new(USING_NAMESPACE), ..first }, Meaning::Unknown));
            }
            _ => {
                let keyword = (at..end).find(|&at| stream.text(at) == "operator");
                let last = stream.tokens[end - 1].ident();
                let name = keyword.map_or(last.name, |at| operator_name(stream, at).0);
                self.found.names.push((Ident { name, ..last }, Meaning::Unknown));
            }
        }
        (self.at, self.is_named) = (end, true);
        true
    }
}

/// Spelled as macros are. Such a name may come from a header that is missing.
pub fn is_macro_like(name: &str) -> bool {
    let is_upper =
        name.len() > 2 && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    is_upper || (name.len() > 4 && name.starts_with("__") && name.ends_with("__"))
}

/// Whether a declaration's type or name is still to come at `at`.
pub fn continues_head(stream: &Stream, at: usize) -> bool {
    match stream.word(at) {
        Word::Identifier => !matches!(stream.text(at), "override" | "final"),
        Word::Type | Word::Specifier | Word::TypeIntroducer => true,
        _ => false,
    }
}

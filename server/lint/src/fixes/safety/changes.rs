//! What has a say in the value of a host's variable, between its definition and a use: the text that may write it,
//! and the conditions on which that runs. Where the text does not tell, there is no answer.

use std::ops::Range;

use syntax::Name;
use syntax::written::{Definition, DefinitionKind, Role, Written};

use super::builds::{Builds, Use, names_in, pieces};
use crate::fixes::texts::span_in;

impl Builds<'_> {
    /// The names that have a say in a variable's value, from one of its definitions up to a use.
    pub(super) fn inputs(&self, written: &Written, definition: &Definition, used: Use) -> Option<Vec<Use>> {
        let (mut names, changes) = (own_names(written, definition), self.changes(written, definition, used));
        if self.is_set_by_macro(written, definition)
            || changes.iter().any(|&it| is_roundabout(written, definition, it))
        {
            return None;
        }
        // `pick(&threads)` makes `threads` as open as `pick` is, and `int &t = threads` as open as `t`.
        for &place in changes.iter().filter(|it| !definition.extent.contains(it)) {
            let mut rest = written.words(place..written.file.text.len());
            let end = rest.find(|word| matches!(word.name.as_str(), ";" | "{"))?.span.range().start;
            let start = written.before_name(place).start;
            let is_plain = matches!(written.neighbours(place), ["++" | "--", _] | [_, "++" | "--" | "="]);
            let words = written.names(start..end).filter(|_| !is_plain);
            let words = words.map(|word| (word.name, word.span.file, word.span.range().start));
            for (name, file, at) in
                words.filter(|&(.., at)| !written.is_member(at) || written.neighbours(at)[1] == "(")
            {
                // All that is done to a reference counts, up to the use of what it names.
                names.push((name, file, if written.neighbours(at) == ["&", "="] { used.2 } else { at }));
            }
        }
        // `if (FAST) threads = 256;` makes `threads` as open as `FAST` is.
        let tests = deciding(written, definition, &changes, used.2)?;
        names.extend(tests.into_iter().flat_map(|test| names_in(written, test)));
        names.retain(|it| it.0 != definition.name);
        Some(names)
    }

    /// Whether its function uses a macro whose body may write it.
    fn is_set_by_macro(&self, written: &Written, definition: &Definition) -> bool {
        let is_step = |token: Name| matches!(token.as_str(), "++" | "--");
        let is_assignment = |token: Name| {
            token.as_str().ends_with('=') && !matches!(token.as_str(), "==" | "!=" | "<=" | ">=")
        };
        let writes = |pair: &[Name]| {
            pair[0] == definition.name && (is_step(pair[1]) || is_assignment(pair[1]))
                || pair[1] == definition.name && (is_step(pair[0]) || pair[0] == "&")
        };
        let Some(scope) = definition.scope.clone().filter(|_| !is_unchangeable(written, definition)) else {
            return false;
        };
        let mentions =
            || self.texts.local_mentions(definition.name.as_str(), span_in(written.file.id, scope));
        self.texts.files().flat_map(|it| &it.defines).any(|define| define.body.windows(2).any(writes))
            && mentions().iter().any(|mention| mention.is_hidden)
    }

    /// The mentions that may write a variable, from a definition to a use in the same function.
    pub(super) fn changes(
        &self,
        written: &Written,
        definition: &Definition,
        (name, file, at): Use,
    ) -> Vec<usize> {
        let is_local =
            written.file.id == file && definition.scope.as_ref().is_some_and(|it| it.contains(&at));
        if !is_local || is_unchangeable(written, definition) {
            return Vec::new();
        }
        let is_followed = matches!(written.neighbours(at), [_, "->" | "["] | ["*", "," | ")" | ";" | ">>"]);
        let mentions = written.names(definition.extent.start..written.end_of_earlier(at));
        let places = mentions.filter(|word| word.name == name).map(|word| word.span.range().start);
        let is_defined_at = |place: usize| {
            definition.kind == DefinitionKind::Assignment && definition.extent.contains(&place)
        };
        let may_change = |&place: &usize| {
            is_defined_at(place)
                || !definition.extent.contains(&place)
                    && !written.is_member(place)
                    && self.may_write(written, place, is_followed)
        };
        places.filter(|&place| place != at).filter(may_change).collect()
    }

    /// Whether a mention may write its variable, or with `is_followed` what that points to.
    fn may_write(&self, written: &Written, place: usize, is_followed: bool) -> bool {
        let [before, after] = written.neighbours(place);
        let mut rest = written.words(place..written.file.text.len()).map(|word| word.name.as_str());
        let is_method_call = matches!(after, "." | "->") && rest.nth(3) == Some("(");
        if written.role(place) == Role::Read && !is_method_call && !is_followed {
            return false;
        }
        let is_whole = matches!(after, "," | ")" | ";") && !matches!(before, "++" | "--");
        let Some(callee) = written.callee_around(place) else {
            let statement = span_in(written.file.id, written.before_name(place));
            return !is_whole || is_followed || self.texts.may_hold(statement, |token| token == "&");
        };
        let name = Name::new(callee.rsplit([':', '.', '>']).next().unwrap_or(callee));
        let is_own = |it: &(&Written, &Definition)| !span_in(it.0.file.id, it.1.extent.clone()).is_builtin();
        let Some(mut callees) = self.definitions(name, span_in(written.file.id, place..place)) else {
            return true;
        };
        callees.retain(is_own);
        // A launch takes copies. The runtime writes only new allocations, and values that are not taken as known.
        if callee.contains("<<") || callee.starts_with("cuda") && callees.is_empty() {
            return !is_whole && written.role(place) != Role::Read;
        }
        let takes_reference = |(written, callee): &(&Written, &Definition)| {
            let body = written.words(callee.extent.clone()).find(|word| word.name == "{");
            let head = callee.extent.start..body.map_or(callee.extent.end, |it| it.span.range().start);
            self.texts.may_hold(span_in(written.file.id, head), |token| matches!(token, "&" | "&&"))
        };
        !is_whole
            || is_followed
            || before == "&"
            || callee.starts_with("std::")
            || callee.ends_with('>')
            || name == "swap"
            || self.texts.is_macro(name)
            || callees.iter().any(takes_reference)
    }
}

/// Whether a change of a variable may be made at a time that the text around it does not tell: through a stored
/// pointer, in a lambda, or in a `catch`.
fn is_roundabout(written: &Written, definition: &Definition, change: usize) -> bool {
    let before =
        Vec::from_iter(written.words(definition.extent.start..change).map(|word| word.name.as_str()));
    before.ends_with(&["=", "&"])
        || before.contains(&"catch")
        || before.windows(2).any(|pair| pair == ["[", "&"])
}

/// Whether it names a type, a template's parameter, or a constant that is no pointer or reference.
fn is_unchangeable(written: &Written, definition: &Definition) -> bool {
    let before = written.words(definition.extent.clone()).take_while(|word| word.name != definition.name);
    let before = Vec::from_iter(before.map(|word| word.name.as_str()));
    let has = |words: &[&str]| before.iter().any(|word| words.contains(word));
    let is_of_template = matches!(definition.kind, DefinitionKind::Parameter(_))
        && definition.scope.clone().is_some_and(|scope| written.text(scope).starts_with("template"));
    is_of_template || has(&["typedef", "using"]) || has(&["const", "constexpr"]) && !has(&["*", "&"])
}

/// The names of a definition, without those of the other variables that it declares.
fn own_names(written: &Written, definition: &Definition) -> Vec<Use> {
    let (all, text) = (definition.extent.clone(), written.text(definition.extent.clone()));
    if definition.kind != DefinitionKind::Declaration || !text.ends_with(';') || text.contains("decltype") {
        return names_in(written, all);
    }
    let mut names = Vec::new();
    for (position, piece) in pieces(written, all).into_iter().enumerate() {
        let value = written.words(piece.clone()).find(|it| matches!(it.name.as_str(), "=" | "(" | "[" | "{"));
        let mut head = names_in(written, piece.start..value.map_or(piece.end, |it| it.span.range().start));
        let own = names_in(written, piece);
        if own.iter().any(|it| it.0 == definition.name) {
            names.extend(own);
        } else if position == 0 {
            head.pop();
            names.extend(head);
        }
    }
    names
}

/// The conditions on which a variable may change between a definition and its use at `at`: those
/// around the mentions that may write it, and around the jumps that may skip one.
fn deciding(
    written: &Written,
    definition: &Definition,
    changes: &[usize],
    at: usize,
) -> Option<Vec<Range<usize>>> {
    if changes.is_empty() {
        return Some(Vec::new());
    }
    let start = definition.extent.start;
    let end = written.end_of_earlier(at);
    // A `return` can only cut a loop's values short.
    let is_jump =
        |word: Name| matches!(word.as_str(), "break" | "continue" | "goto") || word == "return" && end > at;
    let jumps = Vec::from_iter(
        written.words(start..end).filter(|it| is_jump(it.name)).map(|it| it.span.range().start),
    );
    if jumps.iter().any(|&jump| written.is_conditional(jump, Some(at))) {
        return None;
    }
    let places = jumps.into_iter().chain(changes.iter().copied());
    let tests: Option<Vec<_>> = places.map(|place| written.conditions_around(place)).collect();
    // What is around a declaration is around all its uses too.
    let counts = |test: &Range<usize>| test.end > start || definition.kind == DefinitionKind::Assignment;
    Some(tests?.into_iter().flatten().filter(counts).collect())
}

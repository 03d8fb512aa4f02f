//! Whether code that was not read may give a launch other figures or arguments.
//!
//! The analysis of the host knows a value from the calls in its own file. That is the only value if it is made of
//! constants and of local variables alone. So the text is followed back from name to name, and from a parameter
//! to each call of a function that no other file can reach. A public parameter, a global variable or a member
//! of `this` ends the search with a doubt.

use std::ops::Range;

use rustc_hash::FxHashSet;
use source::{FileId, Span};
use syntax::Name;
use syntax::written::{Definition, DefinitionKind, Written};

use super::builds::{Builds, MOST_NAMES, Use, names_in, pieces};
use crate::fixes::texts::span_in;

/// The names that are followed without a parse.
const MOST_GLANCES: usize = 16;

/// What follows from one name, or why it is not known.
type Step = Result<Vec<(Use, Reached)>, String>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reached {
    /// In the function with the launch, or in one that calls that.
    OnTheWay,
    /// In a function or a class that those use. Its arguments and its object were followed where it is used.
    Aside,
}

impl Builds<'_> {
    /// Why some text of a launch may have values that were not seen. `home` is the file of the kernel.
    pub fn outside_origin(&self, span: Span, home: FileId) -> Option<String> {
        let mut pending = Vec::from_iter(
            names_in(self.texts.file(span.file)?, span.range()).into_iter().map(|it| (it, Reached::OnTheWay)),
        );
        let mut visited = FxHashSet::default();
        while let Some((used, reached)) = pending.pop() {
            if visited.len() > MOST_NAMES {
                return Some(format!("`{}` could not be followed", used.0));
            }
            if visited.insert((used, reached)) {
                match self.origins_of(used, reached, home) {
                    Ok(more) => pending.extend(more),
                    Err(why) => return Some(why),
                }
            }
        }
        None
    }

    /// Whether some text is made of numbers alone, once its macros are expanded.
    pub fn is_literal(&self, span: Span) -> bool {
        let is_name = |token: &str| token.starts_with(|c: char| c.is_alphabetic() || c == '_');
        !self.texts.may_hold(span, |it| is_name(it) && it != "dim3" && !self.texts.is_macro(Name::new(it)))
    }

    /// The same, at a glance, through constants and through locals such as `dim3 block(TILE, 8)`. It needs no parse.
    pub fn looks_literal(&self, span: Span) -> bool {
        let Some(written) = self.texts.file(span.file) else { return false };
        let (mut pending, mut steps) = (Vec::from_iter(written.names(span.range())), 0..MOST_GLANCES);
        while let Some(used) = pending.pop() {
            if self.is_literal(used.span) {
                continue;
            }
            let mut earlier = written.words(0..used.span.range().start).rev();
            let may_set = |at: usize| {
                let [before, after] = written.neighbours(at);
                before.starts_with(char::is_alphabetic) || before == "&" || matches!(after, "(" | "=" | ".")
            };
            let last = earlier.find(|word| word.name == used.name && may_set(word.span.range().start));
            let Some(last) = last else { return false };
            let at = last.span.range().start;
            let head = written.words(written.before_name(at)).next().map_or("", |word| word.name.as_str());
            let is_plain =
                matches!(head, "const" | "constexpr") || head == "dim3" && around(written, at).contains(&")");
            let rest = written.words(last.span.range().end..span.range().start);
            let end = match written.neighbours(at)[1] {
                "(" => written.with_arguments(at).end,
                "=" => {
                    rest.take_while(|word| word.name != ";").last().map_or(at, |word| word.span.range().end)
                }
                _ => return false,
            };
            if !is_plain || steps.next().is_none() {
                return false;
            }
            pending.extend(written.names(last.span.range().end..end));
        }
        true
    }

    fn origins_of(&self, used @ (name, file, at): Use, reached: Reached, home: FileId) -> Step {
        let unread = || format!("`{name}` could not be followed");
        let (place, mut more) = (self.texts.file(file).ok_or_else(unread)?, Vec::new());
        if self.texts.is_macro(name) {
            let body = self.texts.defines(name).flat_map(|(_, define)| &define.body);
            return Ok(body
                .filter(|it| it.is_identifier() || **it == "this")
                .map(|&it| ((it, file, at), reached))
                .collect());
        }
        if name == "this" && reached == Reached::OnTheWay {
            return Err("other files may change what `this` holds".into());
        }
        if reached == Reached::OnTheWay && is_bound(place, name, at) {
            return Err(unread());
        }
        for (written, definition) in self.definitions(name, span_in(file, at..at)).ok_or_else(unread)? {
            if span_in(written.file.id, definition.extent.clone()).is_builtin()
                || is_of_other_lambda(written, definition, at)
            {
                continue;
            }
            let is_called = place.text(place.whole_use(at)).ends_with(')');
            if is_changeable(written, definition, is_called, reached) {
                return Err(format!("other code may change `{name}`"));
            }
            let next = if definition.scope.is_some() { reached } else { Reached::Aside };
            let inputs = self.inputs(written, definition, used).ok_or_else(unread)?;
            more.extend(inputs.into_iter().map(|it| (it, next)));
            if let (DefinitionKind::Parameter(owner), Reached::OnTheWay) = (definition.kind, reached) {
                let passed = self.passed_to(written, definition, owner, home);
                let passed =
                    passed.ok_or_else(|| format!("other files may call `{owner}` with another `{name}`"))?;
                more.extend(passed.into_iter().map(|it| (it, reached)));
            }
        }
        Ok(more)
    }

    /// The names in all that is passed for a parameter. None unless every call is in sight.
    fn passed_to(
        &self,
        written: &Written,
        parameter: &Definition,
        owner: Name,
        home: FileId,
    ) -> Option<Vec<Use>> {
        let (scope, file) = (parameter.scope.clone()?, written.file.id);
        let own = written.names(scope).find(|word| word.name == owner)?.span.range().start;
        // A template's argument is a constant, and whoever gives it has to include the template.
        if parameter.extent.end <= own {
            let mut uses = Vec::new();
            for mention in self.texts.all_mentions(owner.as_str()) {
                let (user, at) = (self.texts.file(mention.span.file)?, mention.span.range().start);
                uses.extend((mention.is_hidden || user.is_in_expression(at)).then_some((user, at)));
            }
            return self.deciding_calls(uses);
        }
        let position = arguments(written, written.with_arguments(own))?
            .iter()
            .position(|it| it.contains(&parameter.extent.start))?;
        // Nothing is assumed of the command line.
        if owner == "main" {
            return Some(Vec::new());
        }
        // Of a header's includers, only those that include the kernel too were read.
        let is_source =
            written.file.path.extension().is_some_and(|it| it == "cu" || it == "cpp" || it == "cc");
        (is_private(written, own) && (file == home || is_source)).then_some(())?;

        let mut calls = Vec::new();
        for mention in self.texts.all_mentions(owner.as_str()) {
            let (caller, at) = (self.texts.file(mention.span.file)?, mention.span.range().start);
            let is_declared = matches!(caller.neighbours(at), [before, "("] if is_end_of_type(before));
            match (mention.is_hidden, caller.is_in_expression(at)) {
                (false, true) => calls.push((caller, at)),
                (false, false) if is_declared => {}
                _ => return None,
            }
        }
        let mut names = Vec::new();
        for &(caller, at) in &calls {
            // Where it is not called, its address is taken.
            let passed = arguments(caller, caller.whole_use(at))?;
            match passed.get(position).filter(|it| !caller.text((*it).clone()).trim().is_empty()) {
                Some(argument) => names.extend(names_in(caller, argument.clone())),
                // Its default stands in a prototype.
                None if !written.text(parameter.extent.clone()).contains('=') => return None,
                None => {}
            }
        }
        names.extend(self.deciding_calls(calls)?);
        Some(names)
    }

    /// One of several calls may have been left out for the values in sight. These are the names that decide whether
    /// they are made, and the calls that lead to them. None if another build may decide otherwise, or if one may be
    /// in a `catch`, which the analysis never enters.
    fn deciding_calls<'w>(&'w self, mut calls: Vec<(&'w Written, usize)>) -> Option<Vec<Use>> {
        let (mut names, mut visited) = (Vec::new(), FxHashSet::default());
        if calls.len() < 2 {
            return Some(names);
        }
        while let Some((caller, at)) = calls.pop() {
            let mut places = vec![at];
            for word in caller.words(caller.item_start(at)?..at) {
                (word.name != "catch").then_some(())?;
                places.extend((word.name == "return").then(|| word.span.range().start));
            }
            for place in places {
                (!caller.is_conditional(place, Some(at))).then_some(())?;
                for test in caller.conditions_around(place)? {
                    self.open_name(span_in(caller.file.id, test.clone()), |_| true).is_none().then_some(())?;
                    names.extend(names_in(caller, test));
                }
            }
            let around =
                caller.definitions()?.iter().filter(|it| it.scope.is_none() && it.extent.contains(&at));
            let function = around.min_by_key(|it| it.extent.len())?.name;
            if visited.insert(function) {
                for mention in self.texts.all_mentions(function.as_str()) {
                    let (written, at) = (self.texts.file(mention.span.file)?, mention.span.range().start);
                    calls.extend(written.is_in_expression(at).then_some((written, at)));
                }
            }
        }
        Some(names)
    }
}

/// Whether `for (int name : list)` or `auto [name, other]` declares it, neither of which counts as a definition.
fn is_bound(written: &Written, name: Name, at: usize) -> bool {
    let earlier = written.names(written.item_start(at).unwrap_or(0)..at).filter(|word| word.name == name);
    earlier.map(|word| word.span.range().start).any(|place| {
        let before = Vec::from_iter(written.words(written.before_name(place)).map(|word| word.name.as_str()));
        before.contains(&"for") && written.neighbours(place)[1] == ":"
            || matches!(before[..], ["auto", "[", ..] | [_, "auto", "[", ..] | [.., "auto", "&", "["])
    })
}

/// A lambda's parameter has the scope of the function around it, though it ends with the lambda.
fn is_of_other_lambda(written: &Written, definition: &Definition, at: usize) -> bool {
    let start = definition.extent.start;
    if !matches!(definition.kind, DefinitionKind::Parameter(_)) || !written.is_in_expression(start) {
        return false;
    }
    let mut depth = 0;
    let mut closes = |word: Name| {
        depth += i32::from(word == "{") - i32::from(word == "}");
        word == "}" && depth <= 0
    };
    at < start || written.words(definition.extent.end..at).any(|word| closes(word.name))
}

fn is_end_of_type(word: &str) -> bool {
    matches!(word, "void" | "int" | "bool" | "float" | "double" | "auto" | "*" | "&" | ">")
        || Name::new(word).is_identifier()
}

/// What stands between the commas of `name(...)` or `name<...>(...)`. None for other text.
fn arguments(written: &Written, call: Range<usize>) -> Option<Vec<Range<usize>>> {
    let open = written.words(call.clone()).find(|word| word.name == "(")?.span.range().end;
    let inside = open..call.end.checked_sub(1).filter(|_| written.text(call.clone()).ends_with(')'))?;
    Some(pieces(written, inside))
}

/// The words that open the innermost braces around `at`, such as `struct Net` or `namespace`.
fn around(written: &Written, at: usize) -> Vec<&'static str> {
    let mut depth = 0;
    let open = written.words(0..at).rev().find(|word| {
        depth += i32::from(word.name == "}") - i32::from(word.name == "{");
        depth < 0
    });
    let head = open.into_iter().flat_map(|open| written.words(written.before_name(open.span.range().start)));
    head.map(|word| word.name.as_str()).collect()
}

fn is_class(head: &[&str]) -> bool {
    head.iter().any(|word| matches!(*word, "struct" | "class" | "union"))
}

/// Whether no other file can name the function that is defined at `name`.
fn is_private(written: &Written, name: usize) -> bool {
    let head = around(written, name);
    let is_static = written.words(written.before_name(name)).any(|word| word.name == "static");
    head == ["namespace"] || is_static && !is_class(&head)
}

/// Whether it declares a variable that outlives a call and is no constant, or a member of an object not in sight.
fn is_changeable(written: &Written, definition: &Definition, is_called: bool, reached: Reached) -> bool {
    let Definition { name, kind, extent, scope } = definition;
    let before = written.words(extent.clone()).take_while(|word| word.name != *name);
    let before = Vec::from_iter(before.map(|word| word.name.as_str()));
    let has = |words: &[&str]| before.iter().any(|word| words.contains(word));
    let is_type =
        has(&["typedef", "using"]) || matches!(before[..], ["{", ..] | [.., "struct" | "class" | "union"]);
    if *kind != DefinitionKind::Declaration || is_type || scope.is_some() && !has(&["static", "extern"]) {
        return false;
    }
    if scope.is_none() && !has(&["static"]) {
        let head = around(written, extent.start);
        if is_class(&head) {
            return reached == Reached::OnTheWay && !head.contains(&name.as_str());
        }
    }
    let is_pointer = before.iter().rev().take_while(|word| **word != "const").any(|word| *word == "*");
    let is_constant = has(&["constexpr"]) || has(&["const"]) && !is_pointer;
    !is_constant && !is_called && !written.text(extent.clone()).ends_with('}')
}

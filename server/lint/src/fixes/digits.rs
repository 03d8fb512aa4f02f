//! Edits that take a flat index apart in the opposite order, so that neighbouring threads take neighbouring elements.
//!
//! `y = i % H` and `x = i / H` are the *digits* of `i`, and `H` and `W` their *bases*. With `x = i % W` and
//! `y = i / W` every pair still comes up once, but `x` changes fastest. The code computes the same if nothing but
//! the digits tells the threads apart, and if the index takes all its values. The first is checked here.

use std::ops::Range;

use analysis::access::Operation;
use analysis::uses::plain_variables;
use ir::{Binary, Builtin, Compare, Function, Op, Space, Sync, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::code::{Code, sees_every_mention};
use super::product::Product;
use super::{Edit, Method, Proposal, Texts};
use crate::{Context, words};

/// `index / below % base`, as the value of a variable.
struct Digit {
    variable: VariableId,
    index: VariableId,
    below: Product,
    /// None for the highest, which needs no `%`.
    base: Option<Value>,
    /// The instruction that sets the variable.
    store: Value,
}

/// A kernel as it is written.
struct Kernel<'a> {
    cx: &'a Context<'a>,
    code: Code<'a>,
    function: &'a Function,
    /// For each variable that is only read and written by name, the instructions that set it and their values.
    stores: FxHashMap<VariableId, Vec<(Value, Value)>>,
}

pub fn propose(cx: &Context, texts: &Texts, at: Span) -> Option<Proposal> {
    let accesses = || cx.facts.accesses.accesses.iter();
    // Atomics that meet in one warp are far slower, and threads that work together must keep their places.
    if accesses().any(|it| it.space == Space::Shared || it.operation == Operation::Atomic) {
        return None;
    }
    let kernel = Kernel::new(cx, Code::of_kernel(cx, texts)?.0);
    let digits = kernel.digits().filter(|_| accesses().any(|it| (cx.moved)(it.span) == at))?;
    let index = digits[0].index;
    let bound = kernel.only_test(&digits)?;
    let bases = kernel.bases(&digits, bound)?;

    let name = &cx.program().variables[index].name;
    let mut edits = kernel.without_divisions(index, &digits)?;
    for (place, digit) in digits.iter().enumerate() {
        let quotient = match &bases[place + 1..] {
            [] => name.clone(),
            [one] => format!("{name} / {one}"),
            several => format!("{name} / ({})", several.join(" * ")),
        };
        let is_open = place == 0 && digits.iter().any(|it| it.base.is_none());
        let text = if is_open { quotient } else { format!("{quotient} % {}", bases[place]) };
        edits.push(kernel.code.replace(kernel.initialiser(digit.variable)?, text));
    }
    let (fastest, count) = (cx.name(digits.last()?.variable), words::code(&bases.join(" * ")));
    let limit = bound.filter(|&bound| !kernel.is_count(bound, &digits));
    let limit = limit.map(|it| format!("{} must equal that, ", cx.quote(kernel.function[it].span)));
    let doubt = format!(
        "`{name}` must take every value below {count}, {}and their order must not matter",
        limit.unwrap_or_default()
    );
    let title = format!("Take `{name}` apart so that {fastest} changes fastest");
    Some(Proposal { title, edits, method: Method::ReorderDigits { doubt }, new_name: None })
}

impl<'a> Kernel<'a> {
    fn new(cx: &'a Context<'a>, code: Code<'a>) -> Kernel<'a> {
        let function = cx.function();
        let mut stores = FxHashMap::from_iter(
            plain_variables(cx.program(), function).into_iter().map(|id| (id, Vec::new())),
        );
        function.walk(&function.body, &mut |value, inst| {
            if let Op::Store { address, ref values, .. } = inst.op
                && let Op::Address(id) = function[address].op
            {
                stores.entry(id).and_modify(|all| all.push((value, values[0])));
            }
        });
        Kernel { cx, code, function, stores }
    }

    fn variable_at(&self, address: Value) -> Option<VariableId> {
        let Op::Address(id) = self.function[address].op else { return None };
        self.stores.contains_key(&id).then_some(id)
    }

    fn bare(&self, mut value: Value) -> Value {
        while let Op::Convert(from) = self.function[value].op
            && [value, from]
                .iter()
                .all(|&it| self.function[it].ty.is_integer() && self.function[it].ty.size() >= 4)
        {
            value = from;
        }
        value
    }

    fn read_by(&self, value: Value) -> Option<VariableId> {
        let Op::Load { address, .. } = self.function[self.bare(value)].op else { return None };
        self.variable_at(address)
    }

    fn product(&self, value: Value) -> Option<Product> {
        let inst = Some(&self.function[self.bare(value)]).filter(|inst| inst.ty.is_integer())?;
        match (&inst.op, self.read_by(value)) {
            (&Op::Const(number), _) => {
                let (code, text) = Code::around(self.cx, self.code.texts, inst.span)?;
                Some(Product::of_constant(code, text, number))
            }
            (&Op::Binary(Binary::Multiply, a, b), _) => self.product(a)?.times(self.product(b)?),
            (_, Some(id)) => {
                let [(store, stored)] = self.stores[&id][..] else { return None };
                let own = Product { variables: vec![id], ..Product::ONE };
                Some((store < value).then(|| self.product(stored)).flatten().unwrap_or(own))
            }
            _ => None,
        }
    }

    /// The lowest first. None unless one straight stretch of the kernel takes an index apart, and none other does.
    fn digits(&self) -> Option<Vec<Digit>> {
        let inner = self.function.insts.values().flat_map(|inst| inst.op.blocks());
        let mut found =
            inner.chain([&self.function.body]).map(|it| self.digits_in(it)).filter(|it| it.len() > 1);
        let mut digits = found.next().filter(|_| found.next().is_none())?;
        digits.sort_by_key(|digit| (digit.below.variables.len(), digit.below.number));
        let follows = |pair: &[Digit]| {
            let below = pair[0].base.and_then(|base| self.product(base)?.times(pair[0].below.clone()));
            pair[0].index == pair[1].index && below.as_ref() == Some(&pair[1].below)
        };
        (digits[0].below == Product::ONE && digits.windows(2).all(follows)).then_some(digits)
    }

    fn digits_in(&self, block: &[Value]) -> Vec<Digit> {
        // Each value that is an index over something, and what each index has been divided by in place.
        let mut quotients: FxHashMap<Value, (VariableId, Product)> = FxHashMap::default();
        let (mut divided, mut digits) = (FxHashMap::<VariableId, Product>::default(), Vec::new());
        let mut divisions = Vec::new();
        for &value in block {
            let quotient = |value: Value| quotients.get(&self.bare(value)).cloned();
            let found = match self.function[value].op {
                Op::Load { .. } => {
                    self.read_by(value).map(|id| (id, divided.get(&id).cloned().unwrap_or(Product::ONE)))
                }
                Op::Binary(Binary::Divide, a, b) => {
                    quotient(a).and_then(|(id, below)| Some((id, below.times(self.product(b)?)?)))
                }
                Op::Store { address, ref values, .. } => {
                    let (stored, base) = match self.function[self.bare(values[0])].op {
                        Op::Binary(Binary::Remainder, a, b) => (a, Some(b)),
                        _ => (values[0], None),
                    };
                    match (self.variable_at(address), quotient(stored)) {
                        (Some(id), Some((index, below))) if id == index && base.is_none() => {
                            divided.insert(id, below);
                            divisions.push(value);
                        }
                        (Some(variable), Some((index, below))) if base.is_some() || below != Product::ONE => {
                            digits.push(Digit { variable, index, below, base, store: value });
                        }
                        _ => {}
                    }
                    None
                }
                _ => None,
            };
            quotients.extend(found.map(|it| (value, it)));
        }
        // All the digits have to be those of one value.
        let is_between = |store: Value| {
            digits.iter().any(|it| it.store < store) && digits.iter().any(|it| it.store > store)
        };
        let mut stores = digits.iter().flat_map(|digit| &self.stores[&digit.index]);
        let is_changed = stores.any(|(store, _)| is_between(*store) && !divisions.contains(store));
        if is_changed { Vec::new() } else { digits }
    }

    /// What the index is held against, if anything. None if the thread's place has a say in more than that one
    /// test and the digits.
    fn only_test(&self, digits: &[Digit]) -> Option<Option<Value>> {
        let (function, program) = (self.function, self.cx.program());
        let is_place = |op: &Op| {
            matches!(op, Op::Builtin(Builtin::ThreadIdx(_) | Builtin::BlockIdx(_) | Builtin::LaneId))
        };
        let mut callees =
            program.reachable(self.cx.subject.function).into_iter().map(|id| &program.functions[id]);
        let is_unclear = |op: &Op| op.sync() != Sync::Nobody && !matches!(op, Op::Call { .. });
        if callees.any(|it| {
            it.insts
                .values()
                .any(|inst| is_unclear(&inst.op) || is_place(&inst.op) && !std::ptr::eq(it, function))
        }) {
            return None;
        }
        let (mut values, mut variables, mut count) = (FxHashSet::default(), FxHashSet::default(), None);
        let mut tests = FxHashSet::default();
        while count.replace(values.len() + variables.len()) != Some(values.len() + variables.len()) {
            for (value, inst) in function.insts.iter() {
                let mut is_placed =
                    is_place(&inst.op) || self.read_by(value).is_some_and(|id| variables.contains(&id));
                inst.op.for_each_operand(|operand| is_placed |= values.contains(&operand));
                match inst.op {
                    _ if !is_placed || digits.iter().any(|digit| digit.store == value) => {}
                    Op::Store { address, .. } => _ = variables.insert(self.variable_at(address)?),
                    Op::Compare(Compare::Less | Compare::GreaterOrEqual, a, b) => {
                        _ = tests.insert((value, self.read_by(a)?, b))
                    }
                    Op::Builtin(_) | Op::Load { .. } | Op::Convert(_) | Op::Binary(..) => {
                        _ = values.insert(value)
                    }
                    _ => return None,
                }
            }
        }
        let index = digits[0].index;
        let origin = self.stores[&index].first().and_then(|&(_, stored)| self.read_by(stored));
        let is_seen = |id: &VariableId| sees_every_mention(self.cx, self.code.texts, function, *id);
        if !variables.iter().all(is_seen) || self.may_read_place_unseen() {
            return None;
        }
        match Vec::from_iter(tests)[..] {
            [] => Some(None),
            [(test, tested, bound)] => ((tested == index || Some(tested) == origin)
                && self.is_guard(test, digits))
            .then_some(Some(bound)),
            _ => None,
        }
    }

    /// Whether another instance or build may have code that tells the threads apart.
    fn may_read_place_unseen(&self) -> bool {
        let (program, texts) = (self.cx.program(), self.code.texts);
        let mut functions =
            program.reachable(self.cx.subject.function).into_iter().map(|id| &program.functions[id]);
        functions.any(|function| {
            let extent = (self.cx.moved)(function.extent);
            let Some(written) = texts.file(extent.file) else { return false };
            let has_other_versions = written.branches.iter().any(|it| extent.range().contains(&it.start))
                || written
                    .words(extent.range())
                    .any(|it| it.name == "constexpr" && written.neighbours(it.span.range().start)[0] == "if");
            let reads = function.insts.values().filter(|inst| matches!(inst.op, Op::Builtin(_)));
            let reads = Vec::from_iter(reads.map(|inst| (self.cx.moved)(inst.span)));
            let mut mentions =
                ["threadIdx", "blockIdx"].into_iter().flat_map(|name| texts.mentions(name, extent));
            has_other_versions && std::ptr::eq(function, self.function)
                || mentions.any(|mention| !reads.iter().any(|read| read.contains(mention.span)))
        })
    }

    /// Whether a thread that is past the bound of a test does nothing with its digits.
    fn is_guard(&self, test: Value, digits: &[Digit]) -> bool {
        let function = self.function;
        let blocks = function.insts.values().flat_map(|inst| inst.op.blocks()).chain([&function.body]);
        let mut guarded = FxHashSet::default();
        for block in blocks {
            for (position, &value) in block.iter().enumerate() {
                let Op::If { condition, then, otherwise } = &function[value].op else { continue };
                let is_less = matches!(function[test].op, Op::Compare(Compare::Less, ..));
                let (within, past) = if is_less { (then, otherwise) } else { (otherwise, then) };
                let rest = match past[..] {
                    _ if *condition != test => continue,
                    [] => &[],
                    [only] if matches!(function[only].op, Op::Return(_) | Op::Break(_)) => {
                        &block[position + 1..]
                    }
                    _ => return false,
                };
                for part in [&within[..], rest] {
                    function.walk(part, &mut |value, _| _ = guarded.insert(value));
                }
            }
        }
        let has_effect = |op: &Op| match *op {
            Op::Store { address, .. } => self.variable_at(address).is_none(),
            _ => matches!(op, Op::Call { .. } | Op::Copy { .. } | Op::Fill { .. } | Op::Intrinsic(..)),
        };
        let mut later = function.insts.iter().filter(|it| digits.iter().any(|digit| digit.store < it.0));
        !guarded.is_empty() && later.all(|(value, inst)| !has_effect(&inst.op) || guarded.contains(&value))
    }

    /// Whether a bound is the product of the bases in every instance and build.
    fn is_count(&self, bound: Value, digits: &[Digit]) -> bool {
        let left = |highest: &Digit| self.product(bound)?.over(&highest.below);
        digits.last().is_some_and(|highest| {
            highest.base.is_none_or(|base| left(highest).is_some_and(|it| Some(it) == self.product(base)))
        })
    }

    /// As text. The highest digit's may follow from the index's bound. None if a bound is seen to leave values out.
    fn bases(&self, digits: &[Digit], bound: Option<Value>) -> Option<Vec<String>> {
        let (highest, variables) = (digits.last()?, &self.cx.program().variables);
        let total = bound.and_then(|bound| self.product(bound));
        let left = total.clone().and_then(|total| total.over(&highest.below));
        let count = highest.base.and_then(|base| self.product(base)?.times(highest.below.clone()));
        let differs = |total: Product| {
            (left.is_some() || total.variables.is_empty())
                && count.is_none_or(|it| (it.number, it.variables) != (total.number, total.variables))
        };
        if highest.base.is_some() && total.is_some_and(differs) {
            return None;
        }
        let text = |digit: &Digit| {
            let Some(base) = digit.base else {
                let left = left.as_ref()?;
                return match (left.literal, &left.names[..], &left.variables[..]) {
                    (literal, [], []) => Some(literal.to_string()),
                    (1, [name], []) => Some(name.clone()),
                    (1, [], &[variable]) => Some(variables[variable].name.clone()),
                    _ => None,
                };
            };
            // A base that a macro writes has the place of the whole macro.
            let place = (self.cx.moved)(self.function[base].span);
            let before = self.code.written.words(0..place.range().start).rfind(|word| word.name != "(")?;
            let is_own =
                self.code.span(self.initialiser(digit.variable)?).contains(place) && before.name == "%";
            is_own.then(|| self.code.operand(place.range()))
        };
        digits.iter().map(text).collect()
    }

    /// What follows the `=` of its declaration. None unless that is all that sets it.
    fn initialiser(&self, id: VariableId) -> Option<Range<usize>> {
        let (code, name) = super::storage::written_out(self.cx, self.code.texts, id)?;
        code.written.initialiser(name).filter(|_| self.stores[&id].len() == 1)
    }

    /// Takes out each `index /= base;`. None if anything but the digits reads an index that is divided in place.
    fn without_divisions(&self, index: VariableId, digits: &[Digit]) -> Option<Vec<Edit>> {
        let (code, place) = (self.code, |value: Value| (self.cx.moved)(self.function[value].span));
        let is_division = |&&(_, stored): &&(Value, Value)| matches!(self.function[self.bare(stored)].op, Op::Binary(Binary::Divide, a, _) if self.read_by(a) == Some(index));
        let divisions = Vec::from_iter(
            self.stores[&index]
                .iter()
                .filter(is_division)
                .map(|&(store, stored)| place(store).to(place(stored))),
        );
        let replaced: Vec<Span> =
            digits.iter().map(|it| Some(code.span(self.initialiser(it.variable)?))).collect::<Option<_>>()?;
        let is_in = |all: &[Span], span: Span| all.iter().any(|it| it.contains(span));
        let mut reads = self
            .function
            .insts
            .iter()
            .map(|it| it.0)
            .filter(|&it| self.read_by(it) == Some(index))
            .map(place);
        if !divisions.is_empty() && !reads.all(|read| is_in(&replaced, read) || is_in(&divisions, read)) {
            return None;
        }
        divisions
            .iter()
            .filter(|&&it| !is_in(&replaced, it))
            .map(|it| code.without_statement(it.range()))
            .collect()
    }
}

//! Edits that work an offset out in 64 bits: a cast on a factor of each product, and a wider type for each
//! variable that the offset passes through.

use analysis::uses::plain_variables;
use ir::{Binary, Function, Op, Scalar, Space, Value, VariableId};
use rustc_hash::FxHashMap;
use source::Span;

use super::code::{Code, sees_every_mention};
use super::{Edit, Method, Proposal, Texts};
use crate::Context;

/// How many variables an offset is followed through.
const MOST_VARIABLES: usize = 6;

/// One function as it is written.
struct Widening<'a> {
    cx: &'a Context<'a>,
    texts: &'a Texts,
    function: &'a Function,
    /// The instruction that uses each value. An expression is a tree, so there is only one.
    users: FxHashMap<Value, Value>,
    variables: Vec<VariableId>,
}

pub fn propose(cx: &Context, texts: &Texts, at: Span) -> Option<Proposal> {
    let mut functions =
        cx.program().reachable(cx.subject.function).into_iter().map(|id| &cx.program().functions[id]);
    let (function, wrap) = functions.find_map(|function| {
        let is_it = |(_, inst): &(Value, &ir::Inst)| is_arithmetic(inst) && (cx.moved)(inst.span) == at;
        Some((function, function.insts.iter().find(is_it)?.0))
    })?;
    let mut users = FxHashMap::default();
    for (user, inst) in function.insts.iter() {
        inst.op.for_each_operand(|operand| _ = users.insert(operand, user));
    }
    let mut widening = Widening { cx, texts, function, users, variables: Vec::new() };
    let root = widening.root(wrap);
    widening.follow(root);

    let mut edits = Vec::new();
    widening.cast(root, &mut edits)?;
    for &variable in &widening.variables {
        edits.extend(widening.retype(variable)?);
    }
    let title = format!("Work out {} in 64 bits", cx.quote(function[wrap].span));
    Some(Proposal { title, edits, method: Method::Widen { doubt: widening.doubt(root) }, new_name: None })
}

fn is_arithmetic(inst: &ir::Inst) -> bool {
    let is_sum_or_product =
        |op| matches!(op, Binary::Add | Binary::Subtract | Binary::Multiply | Binary::ShiftLeft);
    inst.ty.is_integer()
        && inst.ty.size() >= 4
        && (matches!(inst.op, Op::Convert(_))
            || matches!(inst.op, Op::Binary(op, ..) if is_sum_or_product(op)))
}

impl Widening<'_> {
    /// The largest sum or product that a value is a part of.
    fn root(&self, value: Value) -> Value {
        let outer = |value: &Value| {
            self.users.get(value).copied().filter(|&user| is_arithmetic(&self.function[user]))
        };
        std::iter::successors(Some(value), outer).last().unwrap_or(value)
    }

    fn variable_at(&self, address: Value) -> Option<VariableId> {
        if let Op::Address(variable) = self.function[address].op { Some(variable) } else { None }
    }

    /// Notes the narrow variable that an expression is stored in, and those that are made from that.
    fn follow(&mut self, root: Value) {
        let function = self.function;
        let Some(Op::Store { address, .. }) = self.users.get(&root).map(|&user| &function[user].op) else {
            return;
        };
        let is_new = |variable: &VariableId| {
            function[root].ty.size() == 4
                && self.cx.program().variables[*variable].space == Space::Local
                && !self.variables.contains(variable)
                && self.variables.len() < MOST_VARIABLES
        };
        let Some(variable) = self.variable_at(*address).filter(is_new) else { return };
        self.variables.push(variable);
        for (value, inst) in function.insts.iter() {
            if matches!(inst.op, Op::Load { address, .. } if self.variable_at(address) == Some(variable)) {
                self.follow(self.root(value));
            }
        }
    }

    fn without_conversions(&self, mut value: Value) -> Value {
        while let Op::Convert(inner) = self.function[value].op
            && is_arithmetic(&self.function[value])
            && self.function[inner].ty.is_integer()
        {
            value = inner;
        }
        value
    }

    /// The operator and the operands of a sum or a product.
    fn parts(&self, value: Value) -> Option<(Binary, [Value; 2])> {
        let inst = &self.function[self.without_conversions(value)];
        if let Op::Binary(op, a, b) = inst.op { is_arithmetic(inst).then_some((op, [a, b])) } else { None }
    }

    fn has_product(&self, value: Value) -> bool {
        self.parts(value).is_some_and(|(op, operands)| {
            matches!(op, Binary::Multiply | Binary::ShiftLeft)
                || operands.iter().any(|&it| self.has_product(it))
        })
    }

    /// Whether an operand has 64 bits, or will have.
    fn is_wide(&self, value: Value) -> bool {
        match self.function[value].op {
            _ if self.function[value].ty.size() == 8 => true,
            Op::Load { address, .. } => {
                self.variable_at(address).is_some_and(|it| self.variables.contains(&it))
            }
            Op::Convert(inner) => self.function[inner].ty.size() == 4 && self.is_wide(inner),
            _ => false,
        }
    }

    /// Makes an expression 64 bits wide from its innermost products on. None if there is no place for a cast.
    fn cast(&self, value: Value, edits: &mut Vec<Edit>) -> Option<()> {
        let Some((op, operands)) = self.parts(value) else { return Some(()) };
        let products: Vec<Value> = operands.into_iter().filter(|&it| self.has_product(it)).collect();
        products.iter().try_for_each(|&product| self.cast(product, edits))?;
        // The type of a shift is that of its left operand.
        let deciding = &operands[..if op == Binary::ShiftLeft { 1 } else { 2 }];
        if deciding.iter().any(|it| products.contains(it) || self.is_wide(*it)) {
            return Some(());
        }
        match deciding.iter().find_map(|&operand| self.cast_of_name(operand)) {
            Some(edit) => edits.push(edit),
            None => self.cast(*deciding.iter().find(|&&it| self.parts(it).is_some())?, edits)?,
        }
        Some(())
    }

    /// For an operand that is a name, a member or a number, and is not assigned to.
    fn cast_of_name(&self, operand: Value) -> Option<Edit> {
        let inst = &self.function[self.without_conversions(operand)];
        let (code, range) = Code::around(self.cx, self.texts, inst.span)?;
        let last = code.written.words(range.clone()).next_back()?.span.range().start;
        let ([before, _], [_, after]) = (code.written.neighbours(range.start), code.written.neighbours(last));
        let is_assigned = after.ends_with('=') || [before, after].iter().any(|it| matches!(*it, "++" | "--"));
        let is_name = code.operand(range.clone()) == code.text(range.clone());
        let is_leaf = matches!(inst.op, Op::Load { .. } | Op::Builtin(_) | Op::Const(_));
        (is_leaf && is_name && !is_assigned).then(|| code.insert(range.start, "(long long)"))
    }

    /// No edit for `auto`. None for a parameter, and for a type that is not written plainly.
    fn retype(&self, id: VariableId) -> Option<Option<Edit>> {
        let variable = &self.cx.program().variables[id];
        self.function.parameters.iter().all(|parameter| parameter.variable != Some(id)).then_some(())?;
        let (code, name) = Code::around(self.cx, self.texts, variable.span)?;
        // The others of its declaration change with it.
        let is_beside = |other: &&VariableId| {
            let other = &self.cx.program().variables[**other];
            other.declaration == variable.declaration && !other.name.is_empty()
        };
        self.function.variables.iter().filter(is_beside).all(|&it| self.may_grow(code, it)).then_some(())?;
        let start = (self.cx.moved)(variable.declaration).range().start;
        let words: Vec<_> =
            code.written.words(start..name.start).filter(|word| word.name.as_str() != "const").collect();
        let wide = match &words.iter().map(|word| word.name.as_str()).collect::<Vec<_>>()[..] {
            ["auto"] => return Some(None),
            ["int" | "int32_t"] => "long long",
            ["unsigned" | "uint32_t" | "uint"] | ["unsigned", "int"] => "size_t",
            _ => return None,
        };
        Some(Some(code.replace(words.first()?.span.range().start..words.last()?.span.range().end, wide)))
    }

    /// Whether every use of a variable, in any build, takes 64 bits as well as it takes 32.
    fn may_grow(&self, code: Code, id: VariableId) -> bool {
        let (cx, function) = (self.cx, self.function);
        let is_in_asm = |mention: &super::texts::Mention| {
            let statement = code.span(code.written.before_name(mention.span.range().start));
            self.texts.may_hold(statement, |token| token.trim_matches('_') == "asm")
        };
        let is_read =
            |op: &Op| matches!(*op, Op::Load { address, .. } if self.variable_at(address) == Some(id));
        let mentions = self.texts.mentions(&cx.program().variables[id].name, (cx.moved)(function.extent));
        plain_variables(cx.program(), function).contains(&id)
            && sees_every_mention(cx, self.texts, function, id)
            && !mentions.iter().any(is_in_asm)
            && function.insts.iter().filter(|it| is_read(&it.1.op)).all(|it| self.ends_well(it.0))
    }

    /// Whether a value's type stops mattering before it reaches `printf`, an overload, a template or an `auto`.
    fn ends_well(&self, value: Value) -> bool {
        let (program, Some(&user)) = (self.cx.program(), self.users.get(&value)) else { return true };
        let is_deduced = |id: VariableId| {
            let declaration = (self.cx.moved)(program.variables[id].declaration);
            self.texts.may_hold(declaration, |token| matches!(token, "auto" | "decltype"))
        };
        match self.function[user].op {
            Op::Element { .. } | Op::Subscript { .. } | Op::Compare(..) | Op::If { .. } | Op::Return(_) => {
                true
            }
            Op::Store { address, .. } => {
                self.variable_at(address).is_none_or(|id| self.variables.contains(&id) || !is_deduced(id))
            }
            Op::Convert(_) if self.function[user].ty.size() != 4 || self.function[user].ty.is_float() => true,
            Op::Convert(_) | Op::Unary(..) | Op::Binary(..) | Op::Select { .. } => self.ends_well(user),
            Op::Call { callee, .. } => {
                let callee = &program.functions[callee];
                !callee.span.is_builtin() && callee.template_args.is_empty()
            }
            _ => false,
        }
    }

    /// Signed arithmetic may not wrap, so in 64 bits it gives the same wherever it was right before.
    fn doubt(&self, root: Value) -> Option<&'static str> {
        let user = self.users.get(&root).map(|&user| &self.function[user].op);
        let span = (self.cx.moved)(self.function[root].span);
        let mut words =
            self.texts.file(span.file).into_iter().flat_map(|written| written.words(span.range()));
        let is_in_kernel =
            std::ptr::eq(self.function, self.cx.function()) && self.function.template_args.is_empty();
        if !self.variables.is_empty() {
            Some("a variable with a new type may be used in other ways too")
        } else if !matches!(user, Some(Op::Element { .. })) {
            Some("the result is not only an index")
        } else if !self.is_signed(root) {
            Some("unsigned arithmetic may be meant to wrap")
        } else if !is_in_kernel || words.any(|word| self.texts.is_macro(word.name)) {
            Some("its types may differ in another instance or build")
        } else {
            None
        }
    }

    fn is_signed(&self, value: Value) -> bool {
        self.parts(value).is_none_or(|(op, operands)| {
            self.function[self.without_conversions(value)].ty != Scalar::U32
                && self.function[value].ty != Scalar::U32
                && op != Binary::ShiftLeft
                && operands.iter().all(|&operand| self.is_signed(operand))
        })
    }
}

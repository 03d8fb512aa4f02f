//! One value from several: a select, a join of two paths, and the later iterations of a loop.

use ir::Scalar;

use super::algebra::Algebra;
use super::symbol::{Base, Definition, Interval, Spread, Traits};
use super::{Form, Threads};
use crate::access::{Object, Reason};

impl Algebra {
    pub(super) fn undefined(&mut self) -> Form {
        let traits = Traits { is_summary: true, ..Traits::default() };
        self.introduce(Definition::Undefined, traits, Interval::ALL, 0, None)
    }

    /// A number that makes a definition differ from all before it.
    pub(super) fn serial(&self) -> u32 {
        self.symbol_count()
    }

    /// The one of two values to keep, where the other can't be meant.
    pub(super) fn meant(&self, a: Form, b: Form) -> Option<Form> {
        let is_undefined =
            |form| self.as_symbol(form).is_some_and(|id| self.symbol(id).definition == Definition::Undefined);
        if a == b || is_undefined(b) { Some(a) } else { is_undefined(a).then_some(b) }
    }

    pub(super) fn select(&mut self, ty: Scalar, condition: Form, then: Form, otherwise: Form) -> Form {
        if let Some(number) = condition.as_number() {
            return if number != 0 { then } else { otherwise };
        }
        if let Some(form) = self.meant(then, otherwise) {
            return form;
        }
        let definition = Definition::Select(condition, then, otherwise);
        if let Some(&form) = self.results.get(&definition) {
            return form;
        }
        let form = if ty == Scalar::Bool {
            self.choose_truth(condition, then, otherwise)
        } else if self.is_known(condition) {
            let yes = self.truth(condition).yes.may;
            self.blend(&yes, then, otherwise)
        } else {
            let traits = self.traits(condition);
            self.either(ty, then, otherwise, traits, |a, b| Definition::Select(condition, a, b))
        };
        self.results.insert(definition, form);
        form
    }

    /// `a` in these threads, and `b` in the others.
    pub(super) fn select_in(&mut self, threads: &Threads, ty: Scalar, a: Form, b: Form) -> Form {
        let condition = self.indicator(threads);
        self.select(ty, condition, a, b)
    }

    /// One of two values, by a choice with these traits.
    pub(super) fn join(&mut self, ty: Scalar, a: Form, b: Form, choice: Traits) -> Form {
        let serial = self.serial();
        self.either(ty, a, b, Traits { is_summary: true, ..choice }, |a, b| Definition::Summary(a, b, serial))
    }

    /// Keeps what the two have in common out of the new symbol, so that a stride survives.
    fn either(
        &mut self,
        ty: Scalar,
        a: Form,
        b: Form,
        choice: Traits,
        define: impl Fn(Form, Form) -> Definition,
    ) -> Form {
        let (a, b) = (self.settle(a, ty), self.settle(b, ty));
        let [(start_a, a), (start_b, b)] = [a, b].map(|form| self.start_and_offset(form));
        let start = if start_a == start_b { start_a } else { self.either_start(start_a, start_b, choice) };
        let difference = self.subtract(a, b);
        let keeps_stride =
            ty != Scalar::Bool && !ty.is_float() && self.traits(difference).spread < self.traits(b).spread;
        let (common, a, b) = if keeps_stride { (b, difference, Form::ZERO) } else { (Form::ZERO, a, b) };
        let (range, zeros) = (self.range(a).hull(self.range(b)), self.zeros(a).min(self.zeros(b)).min(32));
        let rest = if a == b { a } else { self.define(define(a, b), choice, range, zeros) };
        let offset = self.add(common, rest);
        self.add(start, offset)
    }

    fn either_start(&mut self, a: Form, b: Form, choice: Traits) -> Form {
        let bases: Vec<_> = [a, b]
            .iter()
            .flat_map(|&form| self.terms(form))
            .filter_map(|t| self.symbol(t.symbol).base)
            .collect();
        let first = bases.first().copied().unwrap_or(Base { object: Object::Other, space: None });
        let base = Base {
            object: if bases.iter().all(|base| base.object == first.object) {
                first.object
            } else {
                Object::Other
            },
            space: first.space.filter(|_| bases.iter().all(|base| base.space == first.space)),
        };
        let traits = choice.join(self.traits(a)).join(self.traits(b));
        let traits = Traits { is_summary: true, ..traits.scattered(Reason::Arithmetic, self.span) };
        let definition = Definition::Summary(a, b, self.serial());
        self.introduce(
            definition,
            traits,
            Interval::ALL,
            self.zeros(a).min(self.zeros(b)).min(32),
            Some(base),
        )
    }

    /// The terms that are the starts of objects, and the rest.
    pub fn start_and_offset(&mut self, form: Form) -> (Form, Form) {
        let start = self.starts.get(&form.terms()).copied().unwrap_or_else(|| {
            let start = self.part(form, |_, symbol| symbol.base.is_some());
            self.starts.insert(form.terms(), start);
            start
        });
        (start, self.subtract(form, start))
    }

    /// Stands for what a register holds in all later iterations, given its last three values.
    pub(super) fn widen(&mut self, ty: Scalar, [oldest, older, last]: [Form; 3]) -> Form {
        let older = if self.meant(last, older) == Some(last) { last } else { older };
        let definition = Definition::Summary(older, last, self.serial());
        let own = Traits { is_summary: true, is_index: true, ..Traits::default() };
        // A count in an unsigned byte or short is often meant to wrap, and so may come to any value.
        if ty.is_float() || matches!(ty, Scalar::Bool | Scalar::U8 | Scalar::U16) {
            return self.define(definition, own, Interval::of(ty), 0);
        }
        let [(start_before, before), (start, offset)] = [older, last].map(|form| self.start_and_offset(form));
        let start = if start == start_before { start } else { self.either_start(start_before, start, own) };
        let step = self.subtract(offset, before);
        let is_steady = step != Form::ZERO && self.subtract(older, oldest) == step;
        let traits = own.join(self.traits(step));
        let later = if traits.spread == Spread::Lane {
            self.define(definition, own, Interval::ALL, 0)
        } else {
            let zeros = if is_steady { self.zeros(step).min(32) } else { 0 };
            let steps = self.introduce(definition, traits, Interval::ALL, zeros, None);
            self.add(offset, steps)
        };
        self.add(start, later)
    }
}

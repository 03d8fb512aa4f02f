//! Comparisons, and which threads take each side of a branch whose condition is not known.

use std::rc::Rc;

use ir::{Builtin, Compare, Scalar, eval};

use super::algebra::Algebra;
use super::symbol::{Definition, Interval, Spread, Traits};
use super::{Choice, Form, Premises, Purpose, Reach, Sampler, Term, Threads};
use crate::hazards::Split;

#[derive(Debug)]
pub struct Truth {
    pub yes: Reach,
    pub no: Reach,
    /// What may let only a part of the block through, where that is not known but likely.
    pub split: Option<Split>,
}

impl Truth {
    fn new(yes: Reach, no: Reach) -> Truth {
        Truth { yes, no, split: None }
    }

    fn flipped(&self) -> Truth {
        Truth { yes: self.no, no: self.yes, split: self.split }
    }
}

/// An integer comparison with zero, and the threads in which each outcome is possible.
struct Question {
    difference: Form,
    is_ordering: bool,
    spans_blocks: bool,
    yes: Threads,
    no: Threads,
}

fn side(may: Threads, sure: Threads, premises: Premises) -> Reach {
    Reach { may, sure, premises }
}

fn unsure(may: Threads) -> Reach {
    Reach { may, ..Reach::default() }
}

impl Algebra {
    /// `spans_blocks` says that an operand is an index that runs across the grid.
    pub(super) fn compare(&mut self, op: Compare, ty: Scalar, a: Form, b: Form, spans_blocks: bool) -> Form {
        let (a, b) = (self.settle(a, ty), self.settle(b, ty));
        if self.is_known(a) && self.is_known(b) {
            let definition = Definition::Compare(op, ty, a, b, false);
            return self.each_thread(definition, a, b, |a, b| eval::compare(op, ty, a, b).into());
        }
        if ty.is_float() {
            let definition = Definition::Compare(op, ty, a, b, false);
            return self.define(definition, Traits::default(), Interval::of(Scalar::Bool), 0);
        }
        let (op, a, b, is_negated) = match op {
            Compare::Equal | Compare::Less => (op, a, b, false),
            Compare::NotEqual => (Compare::Equal, a, b, true),
            Compare::Greater => (Compare::Less, b, a, false),
            Compare::GreaterOrEqual => (Compare::Less, a, b, true),
            Compare::LessOrEqual => (Compare::Less, b, a, true),
        };
        let definition = Definition::Compare(op, ty, a, b, spans_blocks);
        let form = self.results.get(&definition).copied().unwrap_or_else(|| {
            let form = self.compare_integers(op, ty, a, b, spans_blocks);
            self.results.insert(definition, form);
            form
        });
        if is_negated { self.subtract(Form::ONE, form) } else { form }
    }

    fn compare_integers(&mut self, op: Compare, ty: Scalar, a: Form, b: Form, spans_blocks: bool) -> Form {
        if op == Compare::Equal && b == Form::ZERO && Interval::of(Scalar::Bool).contains(self.range(a)) {
            return self.subtract(Form::ONE, a);
        }
        let difference = self.subtract(a, b);
        let all = Threads::first(self.threads);
        let (mut yes, mut no) = (all, all);
        // A negative form of an unsigned type stands for a large number.
        let keeps_order = ty.is_signed() || (self.range(a).min >= 0 && self.range(b).min >= 0);
        if keeps_order || (op == Compare::Equal && self.is_known(difference)) {
            let (known, symbolic) = self.split(difference);
            let range = self.range(symbolic).plus(Interval::point(known.constant));
            let values = &self.known(known).values;
            let at = |value: i64| range.plus(Interval::point(value));
            self.spend_on_threads();
            if op == Compare::Less {
                yes = Threads::passing(values, |value| at(value).min < 0);
                no = Threads::passing(values, |value| at(value).max >= 0);
            } else {
                let zeros = self.zeros(symbolic).min(ty.size() * 8);
                let can_cancel = |value: i64| value.wrapping_add(known.constant).trailing_zeros() >= zeros;
                yes = Threads::passing(values, |value| {
                    at(value).contains(Interval::point(0)) && can_cancel(value)
                });
                no = Threads::passing(values, |value| at(value) != Interval::point(0));
            }
        }
        if (yes & no).is_empty() {
            return self.indicator(&yes);
        }
        let definition = Definition::Compare(op, ty, a, b, spans_blocks);
        let form = self.define(definition, Traits::default(), Interval::of(Scalar::Bool), 0);
        let truth =
            self.presume(&Question { difference, is_ordering: op == Compare::Less, spans_blocks, yes, no });
        self.truths.insert(form, Rc::new(truth));
        form
    }

    /// 1 in these threads, and 0 in the others.
    pub(super) fn indicator(&mut self, threads: &Threads) -> Form {
        match threads.count() as usize {
            0 => Form::ZERO,
            count if count == self.threads => Form::ONE,
            _ => self.tabulate((0..self.threads).map(|thread| threads.contains(thread).into()).collect()),
        }
    }

    pub(super) fn truth(&mut self, condition: Form) -> Rc<Truth> {
        if let Some(truth) = self.truths.get(&condition) {
            return truth.clone();
        }
        let all = Threads::first(self.threads);
        let truth = if self.is_known(condition) {
            let yes =
                Threads::passing(&self.known(condition).values, |v| v.wrapping_add(condition.constant) != 0);
            Truth::new(Reach::exactly(yes), Reach::exactly(all - yes))
        } else if condition.constant == 1 {
            let opposite = self.subtract(Form::ONE, condition);
            self.truth(opposite).flipped()
        } else if self.as_symbol(condition).is_some() {
            self.presume(&Question {
                difference: condition,
                is_ordering: false,
                spans_blocks: false,
                yes: all,
                no: all,
            })
        } else {
            Truth::new(unsure(all), unsure(all))
        };
        self.truths.entry(condition).or_insert(Rc::new(truth)).clone()
    }

    pub(super) fn choose_truth(&mut self, condition: Form, then: Form, otherwise: Form) -> Form {
        if (then, otherwise) == (Form::ONE, Form::ZERO) {
            return condition;
        }
        let [c, a, b] = [condition, then, otherwise].map(|form| self.truth(form));
        let yes = c.yes.and(&a.yes).or(&c.no.and(&b.yes));
        let no = c.yes.and(&a.no).or(&c.no.and(&b.no));
        if (yes.may & no.may).is_empty() {
            return self.indicator(&yes.may);
        }
        let definition = Definition::Select(condition, then, otherwise);
        let form = self.define(definition, Traits::default(), Interval::of(Scalar::Bool), 0);
        self.truths.insert(form, Rc::new(Truth { yes, no, split: c.split.max(a.split).max(b.split) }));
        form
    }

    fn presume(&mut self, question: &Question) -> Truth {
        let Question { yes, no, .. } = *question;
        let traits = self.traits(question.difference);
        let presumed = match self.purpose {
            _ if traits.is_template => None,
            Purpose::Costs => self.presume_for_costs(question, traits),
            Purpose::Hazards if traits.is_opaque || traits.is_summary => None,
            Purpose::Hazards => self.presume_for_hazards(question, traits),
        };
        presumed.unwrap_or_else(|| {
            Truth::new(Reach { sure: yes - no, ..unsure(yes) }, Reach { sure: no - yes, ..unsure(no) })
        })
    }

    /// A cost is that of a request which happens: a whole warp takes either side of a branch that it
    /// agrees on, and passes a bounds guard.
    fn presume_for_costs(&mut self, question: &Question, traits: Traits) -> Option<Truth> {
        let Question { difference, yes, no, .. } = *question;
        let (known, symbolic) = self.split(difference);
        let is_formula =
            self.terms(symbolic).iter().all(|term| self.symbol(term.symbol).traits.spread < Spread::Lane);
        let is_agreed = self.traits(symbolic).spread.max(self.known(known).spread) < Spread::Lane;
        let outcome = match self.outcome_when_large(difference) {
            _ if is_agreed => None,
            _ if traits.is_data() => return Some(self.presume_of_data(question)),
            _ if !question.is_ordering && is_formula && self.as_symbol(difference).is_none() => Some(false),
            Some(outcome) if question.is_ordering => Some(outcome),
            None if question.is_ordering && is_formula => None,
            None if question.is_ordering && traits.scatter.is_none() => {
                return Some(self.presume_by_samples(question));
            }
            _ => return None,
        };
        let taken = |may: Threads, other: Threads, this: bool| {
            side(may, if outcome == Some(!this) { may - other } else { may }, Premises::NOT_EMPTY)
        };
        Some(Truth::new(taken(yes, no, true), taken(no, yes, false)))
    }

    /// Data may well send a whole warp one way, unless that takes two values to be equal. To hold a loaded
    /// value against zero is to test a flag, as in `!done[i]`, and either answer is as likely.
    fn presume_of_data(&self, &Question { difference, is_ordering, yes, no, .. }: &Question) -> Truth {
        let is_bool = self.range(difference) == Interval::of(Scalar::Bool);
        let flag = self.as_symbol(difference).map(|flag| &self.symbol(flag).definition);
        let rare = match flag.filter(|flag| is_bool || matches!(flag, Definition::Loaded { .. })) {
            _ if is_ordering => None,
            None | Some(Definition::Compare(Compare::Equal, ..)) => Some(true),
            Some(Definition::Compare(Compare::NotEqual, ..)) => Some(false),
            Some(_) => None,
        };
        let taken = |may: Threads, other: Threads, this: bool| match rare == Some(this) {
            true => Reach { sure: may - other, ..unsure(may) },
            false => side(may, may, Premises::DATA),
        };
        Truth::new(taken(yes, no, true), taken(no, yes, false))
    }

    /// For a bound such as `min(n, threadIdx.x)`: each side gets the most lanes that some values of the
    /// unknowns send there. That is no surer than a branch on data.
    fn presume_by_samples(&self, &Question { difference, yes, no, .. }: &Question) -> Truth {
        let samples = [0, 32, 31].map(|round| {
            let choice = Choice { round, has_large_sizes: true };
            let lanes = |warp| Sampler::new(self, choice, warp).lanes(difference);
            let values: Vec<i64> = (0..self.threads.div_ceil(32)).flat_map(lanes).collect();
            Threads::passing(&values, |value| value < 0)
        });
        let fullest = |may: Threads, sides: [Threads; 3]| {
            let sure = sides.into_iter().map(|it| it & may).max_by_key(Threads::count);
            side(may, sure.unwrap_or_default(), Premises::DATA)
        };
        Truth::new(fullest(yes, samples), fullest(no, samples.map(|passing| no - passing)))
    }

    /// A witness may rest only on what some real run must satisfy for the code not to be dead.
    fn presume_for_hazards(&mut self, question: &Question, traits: Traits) -> Option<Truth> {
        let Question { difference, yes, no, .. } = *question;
        if traits.is_data() {
            let split = (traits.is_own && !traits.is_shuffled).then_some(Split::Data);
            return Some(Truth {
                yes: side(yes, yes, Premises::DATA),
                no: side(no, no, Premises::DATA),
                split,
            });
        }
        if self.symbolic_traits(difference).spread != Spread::Block {
            return None;
        }
        let known = self.known(difference);
        let Some(outcome) = self.outcome_when_large(difference).filter(|_| question.is_ordering) else {
            let [holds, fails] = [true, false].map(|outcome| Premises::mode(self.modes, outcome));
            self.modes += 1;
            let is_grid = |term: &Term| {
                matches!(self.symbol(term.symbol).definition, Definition::Builtin(Builtin::GridDim(_)))
            };
            return match known.spread {
                // The first block is presumed to be full, which the last one seldom is.
                Spread::Block if !question.is_ordering && self.terms(difference).iter().any(is_grid) => {
                    Some(Truth::new(unsure(yes), side(no, no, fails?)))
                }
                Spread::Block => Some(Truth::new(side(yes, yes, holds?), side(no, no, fails?))),
                _ if question.is_ordering => {
                    let first = Threads::passing(&known.values, |value| value == known.range.min);
                    Some(Truth::new(side(yes, yes & first, holds?), unsure(no)))
                }
                _ => None,
            };
        };
        // `tid < n` may hide a promise that n is small, so only the first threads surely pass it.
        let best = if outcome { known.range.min } else { known.range.max };
        let (pass, fail) = if outcome { (yes, no) } else { (no, yes) };
        let first = Threads::passing(&known.values, |value| value == best) | (pass - fail);
        let least_size = best.saturating_add(difference.constant);
        let is_trivial = if outcome { least_size <= 0 } else { least_size >= -1 };
        let premises = if is_trivial && !traits.is_index { Premises::NOT_EMPTY } else { Premises::LARGE };
        let passing = side(pass, if question.spans_blocks { pass } else { pass & first }, premises);
        let failing = side(fail, fail - pass, Premises::NONE);
        let truth = Truth {
            yes: passing,
            no: failing,
            split: (known.spread != Spread::Block).then_some(Split::Bound),
        };
        Some(if outcome { truth } else { truth.flipped() })
    }

    /// The outcome of `difference < 0` once every unknown size in it is large, if they all agree.
    fn outcome_when_large(&self, difference: Form) -> Option<bool> {
        let mut sizes = self.symbolic_terms(difference).filter(|term| {
            let symbol = self.symbol(term.symbol);
            let is_size =
                !symbol.traits.is_index && (symbol.traits.spread < Spread::Lane || symbol.traits.is_opaque);
            term.is_even() && is_size && symbol.range.max > 1
        });
        let is_subtracted = sizes.next()?.scale < 0;
        sizes.all(|term| (term.scale < 0) == is_subtracted).then_some(is_subtracted)
    }
}

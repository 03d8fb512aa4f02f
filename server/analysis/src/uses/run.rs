//! Runs the raw IR on ranges: through every branch, every loop to a fixed point, and every callee that matters.

use std::rc::Rc;

use ir::{FunctionId, Op, Scalar, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::frame::{Frame, Outline};
use super::state::{self, Content, Known, Slot, State};
use super::{Dimensions, Question, Range, Touch, Uses};

/// Instructions run and slots copied, for one kernel.
const MOST_STEPS: u64 = 4_000_000;
/// A loop of so many trips is run trip by trip, while the kernel has taken fewer than so many steps.
const MOST_SINGLE_TRIPS: u32 = 33;
const STEPS_FOR_SINGLE_TRIPS: u64 = 30_000;
const DEEPEST_CALL: usize = 64;

pub struct Run<'a> {
    pub question: Question<'a>,
    pub dimensions: Option<Dimensions>,
    outlines: FxHashMap<FunctionId, Rc<Outline>>,
    /// Whether each function, or one that it calls, names the variable.
    names_it: FxHashMap<FunctionId, bool>,
    calls: Vec<FunctionId>,
    pub steps: u64,
    pub touches: FxHashSet<Touch>,
    pub uses: Uses,
}

pub fn run(question: Question) -> Uses {
    let mut run = Run {
        question,
        dimensions: Dimensions::of(question.program, question.variable),
        outlines: FxHashMap::default(),
        names_it: FxHashMap::default(),
        calls: Vec::new(),
        steps: 0,
        touches: FxHashSet::default(),
        uses: Uses::default(),
    };
    let thread = |axis: u8| {
        let known = Known::Integer(Range::between(0, question.block[usize::from(axis)].max - 1));
        (Slot::Thread(axis), Content { known, since: 0 })
    };
    let home = question.program.functions[question.kernel].span;
    let result = run.call(question.kernel, Vec::new(), &(0..3).map(thread).collect(), home);
    run.escape(&result, home);
    let mut touches = Vec::from_iter(run.touches);
    touches.sort_by_key(|touch| touch.span);
    Uses { touches, ..run.uses }
}

impl Run<'_> {
    fn outline(&mut self, id: FunctionId) -> Rc<Outline> {
        Rc::clone(self.outlines.entry(id).or_insert_with(|| Rc::new(Outline::of(&self.question, id))))
    }

    fn names_it(&mut self, id: FunctionId) -> bool {
        let Question { program, variable, .. } = self.question;
        *self.names_it.entry(id).or_insert_with(|| {
            let functions = program.reachable(id).into_iter().map(|id| &program.functions[id]);
            functions
                .flat_map(|function| function.insts.values())
                .any(|inst| inst.op == Op::Address(variable))
        })
    }

    /// A callee cannot reach its caller's plain variables, so it takes only the bounds on the thread's index.
    fn call(&mut self, callee: FunctionId, arguments: Vec<Known>, state: &State, site: Span) -> Known {
        let function = &self.question.program.functions[callee];
        let mut frame = Frame::new(callee, function, self.outline(callee), arguments, site);
        let threads = (0..3).map(Slot::Thread).filter_map(|slot| Some((slot, state.get(&slot)?.clone())));
        self.calls.push(callee);
        self.block(&mut frame, &function.body, threads.collect());
        self.calls.pop();
        frame.result.unwrap_or(Known::Nothing)
    }

    /// None if no path reaches its end.
    fn block(&mut self, frame: &mut Frame, block: &[Value], mut state: State) -> Option<State> {
        let function = frame.function;
        self.steps += state.len() as u64 / 4;
        for &value in block {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                self.uses.is_partial = true;
                return None;
            }
            match &function[value].op {
                Op::If { condition, then, otherwise } => {
                    let mut after = None;
                    self.escape(frame.known(*condition), function[value].span.or(frame.site));
                    for (arm, holds) in [(then, true), (otherwise, false)] {
                        // An arm that seems dead is still judged once.
                        if !frame.arms.insert((value, holds))
                            && self.has_layout()
                            && frame.rules_out(*condition, holds)
                        {
                            continue;
                        }
                        let entry = frame.assuming(state.clone(), *condition, holds);
                        let end = self.block(frame, arm, entry);
                        state::arrive(&mut after, end, self.steps);
                    }
                    state = after?;
                }
                Op::Scope(body) => {
                    let mut after = self.block(frame, body, state);
                    state::arrive(&mut after, frame.exits.remove(&value).flatten(), self.steps);
                    state = after?;
                }
                Op::Loop { body, .. } => state = self.repeat(frame, value, body, state)?,
                Op::Break(target) => {
                    state::arrive(frame.exits.entry(*target).or_default(), Some(state), self.steps);
                    return None;
                }
                Op::Return(result) => {
                    let new = result.map_or(&Known::Nothing, |result| frame.known(result));
                    frame.result = Some(frame.result.as_ref().unwrap_or(new).join(new, Range::join));
                    return None;
                }
                _ => {
                    let known = self.step(frame, value, &mut state);
                    frame.values[opt::index(value)] = match known {
                        Known::Integer(_) if !frame.is_settled(value) => Known::Nothing,
                        Known::Split(split) if !frame.is_settled(value) => {
                            Known::Split(Box::new(split.unbounded(Range::of_type(function[value].ty))))
                        }
                        known => known,
                    };
                }
            }
        }
        Some(state)
    }

    /// Only of a shared variable is it asked which elements are reached, and what another build may change.
    fn has_layout(&self) -> bool {
        self.question.program.variables[self.question.variable].space == Space::Shared
    }

    /// Runs a loop's first trips each on its own, for as long as no path leaves it. With the counter exact, `x <= m`
    /// shows that `x - m` is small, which their ranges over all trips do not. None if the loop has ended.
    fn single_trips(
        &mut self,
        frame: &mut Frame,
        label: Value,
        body: &[Value],
        mut head: State,
    ) -> Option<State> {
        for trip in 0..MOST_SINGLE_TRIPS {
            if !self.has_layout() || self.steps > STEPS_FOR_SINGLE_TRIPS {
                break;
            }
            let earlier = frame.exits.remove(&label).flatten();
            let end = self.block(frame, body, head);
            let has_left = frame.exits.contains_key(&label);
            state::arrive(frame.exits.entry(label).or_default(), earlier, self.steps);
            head = end?;
            if has_left && trip > 0 {
                break;
            }
        }
        Some(head)
    }

    /// Runs a loop's body until what holds at its head holds again at its end. A bound that moves jumps to the
    /// end of a row and then to the end of its type, and the loop's own test takes it back from there.
    fn repeat(&mut self, frame: &mut Frame, label: Value, body: &[Value], head: State) -> Option<State> {
        let Some(mut head) = self.single_trips(frame, label, body, head) else {
            return frame.exits.remove(&label).flatten();
        };
        let program = self.question.program;
        let columns = self.dimensions.as_ref().map_or(1, Dimensions::columns);
        let columns = self.question.pitch.map_or(columns, |pitch| pitch.elements);
        let row = Range::between(0, i128::from(columns.max(1)) - 1);
        let widen = |slot: Slot, old: Range, new: Range| {
            let ty = if let Slot::Variable(id) = slot { program.type_of(id).scalar() } else { None };
            let all = Range::of_type(ty.filter(|ty| ty.is_integer()).unwrap_or(Scalar::I64));
            old.join(new).widened(old, [row.within(all).unwrap_or(all), all])
        };
        while let Some(end) = self.block(frame, body, head.clone())
            && state::join(&mut head, &end, self.steps, widen)
        {}
        frame.exits.remove(&label).flatten()
    }

    /// Runs a callee, if it matters.
    pub fn follow(
        &mut self,
        callee: FunctionId,
        arguments: Vec<Known>,
        ty: Scalar,
        state: &State,
        at: Span,
    ) -> Known {
        let program = self.question.program;
        let parameters = program.functions[callee].parameters.iter().zip(&arguments);
        let mut handed = parameters.filter(|(_, argument)| matches!(argument, Known::Address(_))).peekable();
        let counts_rows = self.question.pitch.and_then(|pitch| pitch.edit).is_some_and(|edit| {
            let changed =
                || program.reachable(callee).into_iter().any(|id| edit.rows.keys().any(|it| it.0 == id));
            arguments.iter().any(Known::is_followed) || changed()
        });
        let uses_it = handed.peek().is_some() || self.names_it(callee) || counts_rows;
        // An aggregate is passed as its address, only to be copied.
        let is_lent = handed.any(|(parameter, _)| program.types[parameter.ty].scalar().is_some());
        if is_lent && !self.uses.borrowers.contains(&callee) {
            self.uses.borrowers.push(callee);
        }
        if super::takes_tile(&program.functions[callee]) {
            let rows =
                |argument: &Known| if let Known::Address(at) = argument { Some(at.row_zeros) } else { None };
            self.uses.tile_row_zeros.extend(arguments.iter().filter_map(rows));
        }
        let parameter_count = program.functions[callee].parameters.len();
        arguments.iter().skip(parameter_count).for_each(|variadic| self.escape(variadic, at));
        if self.calls.contains(&callee) || self.calls.len() > DEEPEST_CALL {
            self.uses.is_partial |= uses_it;
            return Known::Nothing;
        }
        if uses_it || ty.is_integer() {
            return self.call(callee, arguments, state, at);
        }
        arguments.iter().for_each(|argument| self.escape(argument, at));
        Known::Nothing
    }
}

//! Branches, and the scopes that a `Break` leaves.

use ir::{Block, Op, Value};

use super::state::State;
use super::{Expander, Flow, Frame};
use crate::index;

/// A scope, a loop or an inlined call in progress.
pub(super) struct Target {
    /// The raw instruction; None for a call.
    pub label: Option<Value>,
    /// The depth of the block that it starts in, and its position there.
    depth: u32,
    position: usize,
    /// Each `Break` to it so far: an instruction that holds its place, and the state there.
    pub exits: Vec<(Value, State)>,
    /// The state of a `Break` that nothing follows, which needs no instruction.
    pub direct: Option<State>,
}

impl Expander<'_> {
    pub fn branch(&mut self, frame: &mut Frame, raw: Value, condition: Value, arms: [&Block; 2]) -> Flow {
        let known = self.code.known(condition).map(|bits| bits != 0);
        if let Some(holds) = known.or_else(|| self.paths.outcome(self.state.path, condition)) {
            let flow = self.block(frame, arms[usize::from(!holds)]);
            self.end_lives(frame, raw);
            return flow;
        }
        let span = self.code.span;
        let before = self.state.clone();
        let (then, after_then) = self.arm(frame, raw, (condition, true), arms[0]);
        self.state = before;
        let Some(after_then) = after_then else {
            self.code.span = span;
            self.code.effect(Op::If { condition, then, otherwise: Block::new() });
            self.assume(condition, false);
            let flow = self.block(frame, arms[1]);
            self.end_lives(frame, raw);
            return flow;
        };
        let (otherwise, after_otherwise) = self.arm(frame, raw, (condition, false), arms[1]);
        self.code.span = span;
        match after_otherwise {
            None => {
                self.code.effect(Op::If { condition, then: Block::new(), otherwise });
                self.code.current.extend(then);
                self.state = after_then;
            }
            Some(after) if self.code.can_speculate(&then) && self.code.can_speculate(&otherwise) => {
                let mut arms = [Block::new(), Block::new()];
                self.code.speculate(then);
                self.code.speculate(otherwise);
                self.merge_arms(condition, &mut arms, vec![after_then, after]);
            }
            Some(after) => self.merge_arms(condition, &mut [then, otherwise], vec![after_then, after]),
        }
        Flow::Continues
    }

    fn arm(
        &mut self,
        frame: &mut Frame,
        raw: Value,
        fact: (Value, bool),
        block: &Block,
    ) -> (Block, Option<State>) {
        self.assume(fact.0, fact.1);
        let outer = self.code.open();
        let flow = self.block(frame, block);
        self.end_lives(frame, raw);
        (self.code.close(outer), (flow == Flow::Continues).then(|| std::mem::take(&mut self.state)))
    }

    fn assume(&mut self, condition: Value, holds: bool) {
        self.state.path = self.paths.assume(&self.code, self.state.path, condition, holds);
    }

    fn merge_arms(&mut self, condition: Value, arms: &mut [Block; 2], states: Vec<State>) {
        let position = self.code.current.len();
        let branch = self.code.effect(Op::Undefined);
        arms.iter_mut().zip(self.join(states, false)).for_each(|(arm, ending)| arm.extend(ending));
        match std::mem::take(arms) {
            [then, otherwise] if then.is_empty() && otherwise.is_empty() => {
                _ = self.code.current.remove(position)
            }
            [then, otherwise] => self.code[branch].op = Op::If { condition, then, otherwise },
        }
    }

    /// Forgets the variables that a loop or a branch declares.
    pub fn end_lives(&mut self, frame: &Frame, raw: Value) {
        clear_scoped(&mut self.state, frame, raw);
    }

    pub fn enter(&mut self, label: Option<Value>) {
        let (depth, position) = (self.code.depth, self.code.current.len());
        self.targets.push(Target { label, depth, position, exits: Vec::new(), direct: None });
    }

    /// Goes to the end of the innermost target with this label.
    pub fn jump(&mut self, label: Option<Value>) -> Flow {
        let Some(at) = self.targets.iter().rposition(|target| target.label == label) else {
            return Flow::Ends;
        };
        let state = std::mem::take(&mut self.state);
        let is_last = self.targets[at + 1..].iter().all(|inner| inner.exits.is_empty());
        if is_last && self.targets[at].depth == self.code.depth {
            self.targets[at].direct = Some(state);
        } else {
            let placeholder = self.code.effect(Op::Scope(Block::new()));
            self.targets[at].exits.push((placeholder, state));
        }
        Flow::Ends
    }

    /// Ends the innermost target as a scope. `tidy` forgets what ends with it.
    pub fn leave(&mut self, flow: Flow, tidy: impl Fn(&mut State)) -> Flow {
        let Some(target) = self.targets.pop() else { return flow };
        let last =
            if flow == Flow::Continues { Some(std::mem::take(&mut self.state)) } else { target.direct };
        let Some(&(first_exit, _)) = target.exits.first() else {
            let Some(state) = last else { return Flow::Ends };
            self.state = state;
            tidy(&mut self.state);
            return Flow::Continues;
        };
        self.code.pass(index(first_exit));
        let mut body = self.code.current.split_off(target.position);
        let label = self.code.effect(Op::Undefined);
        body.extend(self.arrive(label, target.exits, last, tidy));
        self.code[label].op = Op::Scope(body);
        Flow::Continues
    }

    /// Joins the exits of `label`, and the `last` path that runs off its end, whose ending it gives.
    pub fn arrive(
        &mut self,
        label: Value,
        exits: Vec<(Value, State)>,
        last: Option<State>,
        tidy: impl Fn(&mut State),
    ) -> Block {
        let (placeholders, mut states): (Vec<_>, Vec<_>) = exits.into_iter().unzip();
        states.extend(last);
        states.iter_mut().for_each(tidy);
        let follows_loop = placeholders.iter().any(|&exit| self.code.is_looped(exit));
        let mut endings = self.join(states, follows_loop).into_iter();
        for (placeholder, mut ending) in placeholders.into_iter().zip(&mut endings) {
            let exit = self.code.effect(Op::Break(label));
            self.code[exit].span = self.code[placeholder].span;
            ending.extend(self.code.current.pop());
            self.code[placeholder].op = Op::Scope(ending);
        }
        endings.next().unwrap_or_default()
    }
}

pub(super) fn clear_scoped(state: &mut State, frame: &Frame, raw: Value) {
    for &slot in frame.outline.scoped.get(&raw).into_iter().flatten() {
        let slot = frame.base + slot as usize;
        state.slots.clear(slot..slot + 1);
    }
}

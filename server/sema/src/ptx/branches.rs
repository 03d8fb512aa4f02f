//! Labels and branches, as the IR's scopes and loops.
//!
//! A label that is reached from above ends a scope, and one that is reached from below heads a loop. In
//! straight code a PTX register is simply the value that last wrote it. Paths join at a label, so here each
//! register that is written also has a cell, an IR register, from which it is read again after each join.

use std::ops::Range;

use ir::{Op, Register, Scalar, UnknownKind, Unroll, Value};
use rustc_hash::FxHashMap;

use super::Asm;
use super::parse::{Instruction, Statement};

/// Each costs a level of nesting.
const MAX_LABELS: usize = 32;

/// The name that [`simplify`] gives to a test of an mbarrier that is repeated until it passes.
pub const SPIN: &str = "mbarrier until";

fn instruction<'s, 'a>(statement: &'s Statement<'a>) -> Option<&'s Instruction<'a>> {
    if let Statement::Instruction(instruction) = statement { Some(instruction) } else { None }
}

/// The guard and the label of a branch.
fn branch<'a>(statement: &Statement<'a>) -> Option<(Option<&'a str>, &'a str)> {
    let instruction = instruction(statement).filter(|instruction| instruction.name == "bra")?;
    Some((instruction.guard, *instruction.operands.first()?))
}

fn label<'a>(statement: &Statement<'a>) -> Option<&'a str> {
    if let Statement::Label(name) = statement { Some(name) } else { None }
}

/// Turns each loop that only spins on an mbarrier into one instruction, and drops the branches and the
/// labels that then do nothing.
pub fn simplify(statements: &mut Vec<Statement>) {
    if statements.iter().filter_map(label).count() > MAX_LABELS {
        return;
    }
    statements.retain(|statement| instruction(statement).is_none_or(|own| own.name != "nanosleep"));
    for at in (0..statements.len()).rev() {
        fold_spin(statements, at);
    }
    for at in (0..statements.len()).rev() {
        let mut next = statements[at + 1..].iter().map_while(label);
        if branch(&statements[at]).is_some_and(|(_, target)| next.any(|name| name == target)) {
            statements.remove(at);
        }
    }
    let targets: Vec<&str> = statements.iter().filter_map(branch).map(|(_, target)| target).collect();
    statements.retain(|statement| label(statement).is_none_or(|name| targets.contains(&name)));
}

/// `again: test p; @!p bra again`, or `again: test p; @p bra done; bra again`.
fn fold_spin(statements: &mut Vec<Statement>, at: usize) -> Option<()> {
    let again = label(&statements[at])?;
    let test = instruction(statements.get(at + 1)?)?;
    if test.name != "mbarrier" || test.guard.is_some() || !(test.has("try_wait") || test.has("test_wait")) {
        return None;
    }
    let passed = *test.operands.first()?;
    let is_retry = |(guard, target): (Option<&str>, &str)| {
        target == again && guard.is_none_or(|guard| guard.strip_prefix('!') == Some(passed))
    };
    let first = branch(statements.get(at + 2)?)?;
    let second = statements.get(at + 3).and_then(branch);
    let retry = match first {
        (Some(_), _) if is_retry(first) => at + 2,
        (Some(guard), _) if guard == passed && second.is_some_and(is_retry) => at + 3,
        _ => return None,
    };
    statements[at + 1] = Statement::Instruction(Instruction { name: SPIN, ..test.clone() });
    statements.remove(retry);
    Some(())
}

struct Flow<'s, 'a> {
    statements: &'s [Statement<'a>],
    cells: Vec<(&'a str, Register, Scalar)>,
    /// For each label that can be reached from here, the scope that a branch to it leaves.
    exits: FxHashMap<&'a str, Value>,
}

impl<'a> Flow<'_, 'a> {
    /// Where the loop ends that the statement heads, if it does. It holds all the loops that start in it.
    fn loop_end(&self, head: usize) -> Option<usize> {
        let past_last_branch = |at: usize| {
            let name = label(&self.statements[at])?;
            let goes_there = |statement| branch(statement).is_some_and(|(_, target)| target == name);
            Some(at + 1 + self.statements[at..].iter().rposition(goes_there)?)
        };
        let (mut at, mut end) = (head, past_last_branch(head)?);
        while at < end {
            end = end.max(past_last_branch(at).unwrap_or(0));
            at += 1;
        }
        Some(end)
    }

    /// The labels of a range that no loop inside it holds.
    fn outer_labels(&self, range: Range<usize>) -> Vec<&'a str> {
        let (mut at, mut labels) = (range.start, Vec::new());
        while at < range.end {
            labels.extend(label(&self.statements[at]));
            at = self.loop_end(at).unwrap_or(at + 1);
        }
        labels
    }
}

impl Asm<'_> {
    pub(super) fn statements(&mut self, statements: &[Statement<'_>]) {
        let mut flow = Flow { statements, cells: Vec::new(), exits: FxHashMap::default() };
        match statements.iter().filter_map(label).count() {
            1..=MAX_LABELS => flow.cells = self.cells(statements),
            0 => {}
            _ => return self.not_followed("this inline PTX has too many labels"),
        }
        self.region(&mut flow, 0..statements.len());
    }

    fn cells<'a>(&mut self, statements: &[Statement<'a>]) -> Vec<(&'a str, Register, Scalar)> {
        let writers = statements.iter().filter_map(instruction).filter(|own| own.name != "bra");
        let mut names: Vec<&str> = writers.flat_map(Instruction::targets).collect();
        names.sort_unstable();
        names.dedup();
        let cell = |name: &'a str| {
            let ty = *self.types.get(name)?;
            let register = self.builder.function.registers.alloc(ty);
            let first = self.read(name, ty).unwrap_or_else(|| self.builder.push(Op::Undefined, ty));
            self.builder.effect(Op::Set(register, first));
            Some((name, register, ty))
        };
        names.into_iter().filter_map(cell).collect()
    }

    fn region(&mut self, flow: &mut Flow<'_, '_>, range: Range<usize>) {
        for name in flow.outer_labels(range.clone()).into_iter().rev() {
            flow.exits.insert(name, self.builder.label());
            self.builder.open();
        }
        let mut at = range.start;
        while at < range.end {
            let (statement, end) = (&flow.statements[at], flow.loop_end(at));
            if let Some(name) = label(statement) {
                if let Some(scope) = flow.exits.remove(name) {
                    self.builder.function[scope].op = Op::Scope(self.builder.close());
                }
                if let Some(end) = end {
                    self.repeat(flow, name, at + 1..end);
                }
                self.reload(flow);
            } else if let Some((guard, target)) = branch(statement) {
                match flow.exits.get(target) {
                    Some(&exit) => self.jump(guard, exit),
                    None => {
                        self.not_followed("this inline PTX branches into a loop, or out of its statement")
                    }
                }
            } else if let Some(instruction) = instruction(statement) {
                self.guarded(instruction);
                self.save(flow, instruction);
            }
            at = end.unwrap_or(at + 1);
        }
    }

    fn repeat<'a>(&mut self, flow: &mut Flow<'_, 'a>, head: &'a str, body: Range<usize>) {
        let repeat = self.builder.label();
        self.builder.open();
        let trip = self.builder.label();
        self.builder.open();
        self.reload(flow);
        flow.exits.insert(head, trip);
        self.region(flow, body);
        flow.exits.remove(head);
        self.builder.effect(Op::Break(repeat));
        self.builder.function[trip].op = Op::Scope(self.builder.close());
        // The optimiser that unrolls loops does not look inside an `asm` statement.
        self.builder.function[repeat].op = Op::Loop { body: self.builder.close(), unroll: Unroll::By(1) };
    }

    fn jump(&mut self, guard: Option<&str>, exit: Value) {
        let condition = guard.map(|guard| self.predicate(guard));
        self.builder.open();
        self.builder.effect(Op::Break(exit));
        let then = self.builder.close();
        match condition {
            Some(condition) => _ = self.builder.effect(Op::If { condition, then, otherwise: Vec::new() }),
            None => self.builder.splice(then),
        }
    }

    fn save(&mut self, flow: &Flow, instruction: &Instruction) {
        for &(name, register, ty) in &flow.cells {
            if instruction.targets().contains(&name)
                && let Some(value) = self.read(name, ty)
            {
                self.builder.effect(Op::Set(register, value));
            }
        }
    }

    fn reload(&mut self, flow: &Flow) {
        for &(name, register, ty) in &flow.cells {
            self.registers.insert(name.to_owned(), self.builder.push(Op::Get(register), ty));
        }
    }

    fn not_followed(&mut self, reason: &str) {
        let inputs = self.registers.values().copied().collect();
        let all = self.push_unknown(UnknownKind::Opaque, reason.to_owned(), inputs, Scalar::Void);
        for ((name, &ty), part) in self.types.iter().zip(0..) {
            self.registers.insert(name.clone(), self.builder.push(Op::Part(all, part), ty));
        }
    }
}

//! Shows that an operation never runs, whatever the sizes are.
//!
//! Templates leave such code behind: a second loop that goes on from where the first has stopped, with the
//! same end. No trial reaches it, and yet nothing is left unchecked. Here the code around the operation is
//! run on symbols, along each path, and a path ends where it would need one test to go both ways.

use ir::{Binary, Compare, Function, Op, Register, Scalar, Unary, Value, eval};
use rustc_hash::FxHashMap;

const MOST_STEPS: u32 = 50_000;
const MOST_PATHS: usize = 32;
/// How far a condition is taken apart.
const DEEPEST: u32 = 4;

/// An index into [`Prover::nodes`]. Equal terms have equal values.
type Term = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Number(u64),
    /// Any value, told from the others by its number.
    Symbol(usize),
    Test(Compare, Term, Term),
    Both(Term, Term),
    Not(Term),
}

#[derive(Clone, Default)]
struct Path {
    values: FxHashMap<Value, Term>,
    registers: FxHashMap<Register, Term>,
    truths: FxHashMap<Term, bool>,
}

struct Prover<'a> {
    function: &'a Function,
    /// The operation, and the branches, scopes and loops around it.
    around: &'a [Value],
    nodes: Vec<Node>,
    terms: FxHashMap<Node, Term>,
    /// The paths that have left each open scope or loop.
    exits: FxHashMap<Value, Vec<Path>>,
    steps: u32,
}

/// `around` is the operation and then all that holds it, innermost first.
pub fn never_runs(function: &Function, around: &[Value]) -> bool {
    around.windows(2).any(|pair| {
        let block = function[pair[1]].op.blocks().find(|block| block.contains(&pair[0]));
        block.is_some_and(|block| is_missed_by(function, around, block))
    }) || is_missed_by(function, around, &function.body)
}

/// Whether no path from the start of a block leads to the operation, whatever is held there.
fn is_missed_by(function: &Function, around: &[Value], block: &[Value]) -> bool {
    let (nodes, terms, exits) = Default::default();
    let mut prover = Prover { function, around, nodes, terms, exits, steps: 0 };
    let end = block.iter().position(|value| around.contains(value)).map_or(0, |at| at + 1);
    prover.block(&block[..end], vec![Path::default()]).is_some()
}

impl Prover<'_> {
    /// The paths that get to its end. None if one comes to the operation, or there are too many.
    fn block(&mut self, block: &[Value], mut paths: Vec<Path>) -> Option<Vec<Path>> {
        for &value in block {
            if paths.is_empty() {
                break;
            }
            self.steps += paths.len() as u32;
            (value != self.around[0] && self.steps < MOST_STEPS && paths.len() <= MOST_PATHS).then_some(())?;
            match self.function[value].op {
                Op::Break(label) => self.exits.entry(label).or_default().append(&mut paths),
                Op::If { .. } | Op::Loop { .. } if !self.matters(value) => self.forget(value, &mut paths),
                Op::If { condition, ref then, ref otherwise } => {
                    let [first, second] = [true, false].map(|way| self.taking(&paths, condition, way));
                    paths = self.block(then, first)?;
                    paths.extend(self.block(otherwise, second)?);
                }
                Op::Scope(ref body) => {
                    paths = self.block(body, paths)?;
                    paths.extend(self.exits.remove(&value).into_iter().flatten());
                }
                Op::Loop { ref body, .. } => {
                    // The first round, and then one that stands for all the others.
                    paths = self.block(body, paths)?;
                    self.forget(value, &mut paths);
                    self.block(body, paths)?;
                    paths = self.exits.remove(&value).unwrap_or_default();
                }
                _ => paths.iter_mut().for_each(|path| self.step(value, path)),
            }
        }
        Some(paths)
    }

    /// Whether a branch or a loop must be run path by path: it leads to the operation, or is left by a jump.
    fn matters(&mut self, head: Value) -> bool {
        let (mut inside, mut jumps_out) = (Vec::new(), false);
        self.function.walk(&[head], &mut |value, inst| {
            self.steps += 1;
            match inst.op {
                Op::Scope(_) | Op::Loop { .. } if value != head => inside.push(value),
                Op::Break(label) => jumps_out |= !inside.contains(&label),
                _ => {}
            }
        });
        jumps_out || self.around.contains(&head)
    }

    fn forget(&mut self, head: Value, paths: &mut [Path]) {
        self.function.walk(&[head], &mut |value, inst| {
            self.steps += 1;
            for path in &mut *paths {
                path.values.remove(&value);
                if let Op::Set(register, _) = inst.op {
                    path.registers.remove(&register);
                }
            }
        });
    }

    fn term(&mut self, node: Node) -> Term {
        *self.terms.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    fn symbol(&mut self) -> Term {
        self.term(Node::Symbol(self.nodes.len()))
    }

    fn held(&mut self, value: Value, path: &mut Path) -> Term {
        match self.function.constant(value) {
            Some(bits) => self.term(Node::Number(bits)),
            None => *path.values.entry(value).or_insert_with(|| self.symbol()),
        }
    }

    fn step(&mut self, value: Value, path: &mut Path) {
        let (function, is_truth) = (self.function, self.function[value].ty == Scalar::Bool);
        let node = match function[value].op {
            Op::Get(register) => {
                let held = *path.registers.entry(register).or_insert_with(|| self.symbol());
                self.nodes[held]
            }
            Op::Set(register, stored) => {
                let held = self.held(stored, path);
                path.registers.insert(register, held);
                return;
            }
            Op::Compare(op, a, b) => {
                let [x, y] = [a, b].map(|operand| self.held(operand, path));
                match (self.nodes[x], self.nodes[y]) {
                    (Node::Number(x), Node::Number(y)) => {
                        Node::Number(eval::compare(op, function[a].ty, x, y).into())
                    }
                    _ => Node::Test(op, x, y),
                }
            }
            Op::Binary(Binary::And, a, b) if is_truth => Node::Both(self.held(a, path), self.held(b, path)),
            Op::Unary(Unary::Not, a) if is_truth => Node::Not(self.held(a, path)),
            _ => Node::Symbol(self.nodes.len()),
        };
        path.values.insert(value, self.term(node));
    }

    /// Those of the paths that may take one way of a branch, with what they then know.
    fn taking(&mut self, paths: &[Path], condition: Value, way: bool) -> Vec<Path> {
        let take = |mut path: Path| {
            self.steps += path.values.len() as u32 / 16;
            let term = self.held(condition, &mut path);
            (self.truth(term, &path, DEEPEST) != Some(!way)).then_some(())?;
            self.assume(term, way, &mut path);
            Some(path)
        };
        paths.iter().cloned().filter_map(take).collect()
    }

    fn truth(&self, term: Term, path: &Path, depth: u32) -> Option<bool> {
        let truth = |inner| self.truth(inner, path, depth.checked_sub(1)?);
        path.truths.get(&term).copied().or_else(|| match self.nodes[term] {
            Node::Number(bits) => Some(bits != 0),
            Node::Not(a) => truth(a).map(|is_true| !is_true),
            Node::Both(a, b) => match (truth(a), truth(b)) {
                (Some(false), _) | (_, Some(false)) => Some(false),
                (a, b) => a.and(b),
            },
            Node::Symbol(_) | Node::Test(..) => None,
        })
    }

    fn assume(&self, term: Term, is_true: bool, path: &mut Path) {
        let mut pending = vec![(term, is_true)];
        while let Some((term, is_true)) = pending.pop() {
            match self.nodes[term] {
                _ if path.truths.insert(term, is_true).is_some() => {}
                Node::Not(a) => pending.push((a, !is_true)),
                Node::Both(a, b) if is_true => pending.extend([(a, true), (b, true)]),
                _ => {}
            }
        }
    }
}

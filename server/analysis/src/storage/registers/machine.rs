//! A function as ptxas sees it when it hands out registers: steps that read and write cells.

use ir::{Scalar, Space, Value};
use smallvec::SmallVec;

use super::model::{Expansion, LONGEST_PREDICATED};

/// Something that takes registers while it is live. It is an index into [`Machine::cells`].
pub type Cell = u32;
pub type Cells = SmallVec<[Cell; 4]>;

pub struct Machine {
    pub body: Vec<Node>,
    pub cells: Vec<Content>,
    pub has_loop: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Content {
    /// In 16-bit units. A predicate has none.
    pub halves: u32,
    pub class: Class,
    /// It is computed before a loop that the source has it in.
    pub is_hoisted: bool,
    pub is_global_address: bool,
    /// How many loops are around the place where it is computed.
    pub depth: usize,
}

/// How readily ptxas does without a register for a value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Plain,
    /// Integer arithmetic, which is cheap to put off or to do again.
    Integer,
    /// The same, or an address, that was moved out of a loop and can be moved back.
    HoistedInteger,
    /// Integer arithmetic on arguments and block indexes alone, which a uniform register can hold.
    UniformInteger,
    /// The same for the whole block too, but beyond what the uniform registers can compute.
    Uniform,
}

impl Class {
    pub fn is_uniform(self) -> bool {
        matches!(self, Class::UniformInteger | Class::Uniform)
    }
}

pub enum Node {
    /// Steps with no jump among them, which ptxas may reorder.
    Run(Vec<Step>),
    If {
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Scope {
        label: Value,
        body: Vec<Node>,
    },
    Loop(Loop),
    Break(Value),
    Return,
}

pub struct Loop {
    pub label: Value,
    pub body: Vec<Node>,
    pub is_unrolled: bool,
    /// The global addresses, in all its copies, that move by the same distance on each trip.
    pub moving_addresses: u32,
    /// The pointer arguments that its own steps subscript with 32 bits.
    pub subscripted_arguments: u32,
    /// Whether a loop directly inside it is unrolled.
    pub holds_unrolled: bool,
    /// The cells that it moves values into.
    pub assigned: Vec<Cell>,
}

pub struct Step {
    pub value: Value,
    pub kind: Kind,
    pub results: Cells,
    pub operands: Cells,
    pub expansion: Expansion,
    /// The words that it needs only while it runs.
    pub scratch: u32,
    pub is_predicated: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Computes,
    /// It sets a variable that is carried out of a branch or around a loop.
    Moves,
    /// The same, and a move under the opposite predicate follows, so the old value is dead.
    Replaces,
    Reads(Memory),
    /// From a texture.
    Fetches,
    Writes(Memory),
    /// No access is moved across it.
    Orders,
    Other,
}

impl Kind {
    pub fn is_move(self) -> bool {
        matches!(self, Kind::Moves | Kind::Replaces)
    }
}

/// Accesses to different ones may change places.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Global,
    Shared,
    Local,
    /// No store is known to reach it: constants, and what is behind a `__restrict__` pointer.
    Apart,
}

impl Memory {
    pub fn of(space: Option<Space>) -> Memory {
        match space {
            Some(Space::Shared) => Memory::Shared,
            Some(Space::Local) => Memory::Local,
            Some(Space::Param | Space::Constant) => Memory::Apart,
            _ => Memory::Global,
        }
    }
}

/// Two 16-bit floats often share a register. Anything else takes whole ones.
pub fn halves(ty: Scalar) -> u32 {
    match ty {
        Scalar::Void | Scalar::Bool => 0,
        Scalar::F16 | Scalar::Bf16 => 1,
        _ => ty.size().div_ceil(4) * 2,
    }
}

pub fn add_step(nodes: &mut Vec<Node>, step: Step) {
    match nodes.last_mut() {
        Some(Node::Run(steps)) => steps.push(step),
        _ => nodes.push(Node::Run(vec![step])),
    }
}

/// Short branches need no jump: their steps join the run around them, under the test's predicate.
pub fn add_branch(nodes: &mut Vec<Node>, test: Step, then: Vec<Node>, otherwise: Vec<Node>) {
    if !is_short(&then) || !is_short(&otherwise) {
        add_step(nodes, test);
        return nodes.push(Node::If { then, otherwise });
    }
    let steps = |branch: Vec<Node>| match branch.into_iter().next() {
        Some(Node::Run(steps)) => steps,
        _ => Vec::new(),
    };
    let (then, otherwise) = (steps(then), steps(otherwise));
    let moves = otherwise.iter().filter(|step| step.kind.is_move());
    let mut set_otherwise: Vec<Cell> = moves.flat_map(|step| step.results.iter().copied()).collect();
    set_otherwise.sort_unstable();
    let first_of_otherwise = then.len();
    for (at, mut step) in then.into_iter().chain(otherwise).enumerate() {
        // A move that may not happen keeps the old value alive, unless the other branch's move follows.
        let is_completed = |cell: &Cell| at < first_of_otherwise && set_otherwise.binary_search(cell).is_ok();
        match step.kind {
            Kind::Moves if step.results.iter().all(is_completed) => step.kind = Kind::Replaces,
            Kind::Moves => step.operands.extend_from_slice(&step.results),
            _ => {}
        }
        step.is_predicated = true;
        if step.kind != Kind::Computes {
            step.operands.extend_from_slice(&test.operands);
        }
        add_step(nodes, step);
    }
}

fn is_short(branch: &[Node]) -> bool {
    match branch {
        [] => true,
        [Node::Run(steps)] => {
            let can_take_predicate = |step: &Step| match step.kind {
                Kind::Reads(_) | Kind::Fetches | Kind::Writes(_) if step.is_predicated => false,
                kind => kind != Kind::Orders && step.expansion == Expansion::Simple,
            };
            steps.iter().filter(|step| !step.kind.is_move()).count() <= LONGEST_PREDICATED
                && steps.iter().all(can_take_predicate)
        }
        _ => false,
    }
}

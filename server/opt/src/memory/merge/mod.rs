//! Merges neighbouring accesses into one of 4, 8 or 16 bytes, where alignment can be proved. From
//! sm_100 on, two of 16 bytes to global memory become one too.
//!
//! It happens twice. NVVM knows the alignment that types and declarations promise, and which objects
//! are distinct. ptxas then knows where each shared variable really is, but not which accesses overlap.

mod runs;

use ir::{Access, Block, Function, Op, Register, Scalar, Space, Value, VariableId};
use rustc_hash::FxHashMap;

use super::Merged;
use super::address::{MOST_ZEROS, Terms, low_zeros};
use super::edit::{self, append};
use super::effects::{Memory, Plain};
use super::narrow::parts_of_loads;
use crate::Target;
use runs::Run;

enum Stage {
    Nvvm {
        widest_global: u32,
    },
    /// `counters` are those of the loops that were unrolled four times.
    Ptxas {
        offsets: FxHashMap<VariableId, u64>,
        counters: Vec<Register>,
        fast_math: bool,
    },
}

impl Stage {
    fn is_ptxas(&self) -> bool {
        matches!(self, Stage::Ptxas { .. })
    }

    fn has_slow_paths(&self) -> bool {
        matches!(self, Stage::Ptxas { fast_math: false, .. })
    }

    fn takes(&self, memory: &Memory, access: Plain) -> bool {
        let is_extended =
            access.ty.size() < 4 && access.ty.is_integer() && !(access.is_store && access.ty.size() == 2);
        match self {
            Stage::Nvvm { widest_global: 32 } if access.bytes() == 16 => {
                memory.space(access.address) == Some(Space::Global)
            }
            _ if access.bytes() >= 16 => false,
            Stage::Nvvm { .. } => memory.is_counted(access.address),
            Stage::Ptxas { .. } => memory.space(access.address) == Some(Space::Shared) && !is_extended,
        }
    }

    /// Where an unrolled loop starts at a run-time offset, NVVM keeps a pointer to the third of each
    /// four elements, and ptxas can prove only that pairs are aligned.
    fn walks_from_the_middle(&self, function: &Function, terms: &Terms) -> bool {
        let Stage::Ptxas { counters, .. } = self else { return false };
        let is_counter =
            |&(term, _): &(Value, i64)| matches!(function[term].op, Op::Get(it) if counters.contains(&it));
        terms.len() > 2 && terms.iter().any(is_counter)
    }

    /// How many low bits of a variable's address are surely zero.
    fn low_zeros(&self, memory: &Memory, variable: VariableId) -> u32 {
        match self {
            Stage::Ptxas { offsets, .. } if offsets.contains_key(&variable) => {
                offsets[&variable].trailing_zeros()
            }
            _ => memory.program.variables[variable].align.trailing_zeros(),
        }
    }
}

/// Accesses of one run that become one.
struct Group {
    /// In their order in the block, each with its offset from the start of the whole.
    members: Vec<(Plain, u32)>,
    bytes: u32,
}

pub fn run(
    memory: &mut Memory,
    function: &mut Function,
    target: &Target,
    counters: Vec<Register>,
    merged: &mut Vec<Merged>,
) {
    if merge_all(memory, function, &Stage::Nvvm { widest_global: target.arch.widest_global_access }, merged) {
        *memory = Memory::new(memory.program, function);
    }
    let offsets = FxHashMap::from_iter(crate::shared_layout(memory.program, function).offsets);
    if !offsets.is_empty() {
        merge_all(memory, function, &Stage::Ptxas { offsets, counters, fast_math: target.fast_math }, merged);
    }
}

fn merge_all(memory: &mut Memory, function: &mut Function, stage: &Stage, merged: &mut Vec<Merged>) -> bool {
    let mut found = runs::find(memory, function, &function.body, stage);
    function.walk(&function.body, &mut |_, inst| {
        inst.op.blocks().for_each(|block| found.extend(runs::find(memory, function, block, stage)));
    });
    if found.is_empty() {
        return false;
    }
    let zeros = low_zeros(function, |variable| stage.low_zeros(memory, variable));
    let groups: Vec<Group> =
        found.iter().flat_map(|run| groups(run, alignment(memory, function, run, stage, &zeros))).collect();
    let parts = parts_of_loads(function);
    let mut replacements = FxHashMap::default();
    for group in &groups {
        let span = function[group.members[0].0.value].span;
        let others = group
            .members
            .iter()
            .map(|(member, _)| function[member.value].span)
            .filter(|&other| other != span);
        merged.extend(others.map(|other| (other, span)));
        if group.members[0].0.is_store {
            merge_stores(function, group, &mut replacements);
        } else {
            merge_loads(function, group, &parts, &mut replacements);
        }
    }
    edit::substitute(function, replacements);
    !groups.is_empty()
}

/// What is known of a run's base: its remainder, modulo 2 to some power.
fn alignment(memory: &Memory, function: &Function, run: &Run, stage: &Stage, zeros: &[u32]) -> (i64, u32) {
    let terms = memory.sums.terms(run[0].1);
    let of_term = |&(term, factor): &(Value, i64)| zeros[crate::index(term)] + factor.trailing_zeros();
    let mut proved = (0, terms.iter().map(of_term).fold(MOST_ZEROS, u32::min));
    if stage.walks_from_the_middle(function, terms) {
        proved.1 = proved.1.min(run[0].0.bytes().ilog2() + 1);
    }
    let promised = run
        .iter()
        .map(|(access, sum)| (sum.offset.wrapping_neg(), access.align.trailing_zeros().min(MOST_ZEROS)));
    promised.chain([proved]).max_by_key(|&(_, zeros)| zeros).unwrap_or(proved)
}

/// Takes the widest groups first. Stores must fill theirs; loads may leave a quarter unused.
fn groups(run: &Run, (remainder, zeros): (i64, u32)) -> Vec<Group> {
    let (size, is_store) = (run[0].0.ty.size(), run[0].0.is_store);
    let has_vectors = run.iter().any(|(access, _)| access.bytes() == 16);
    let widest = if has_vectors {
        32
    } else if size == 2 {
        8
    } else {
        16
    }
    .min(1 << zeros);
    let mut left: Vec<(Plain, i64)> =
        run.iter().map(|&(access, sum)| (access, sum.offset.wrapping_add(remainder))).collect();
    let mut groups = Vec::new();
    for bytes in [32, 16, 8, 4, 2].into_iter().filter(|&bytes| bytes <= widest && bytes > size) {
        // The sort is stable, so each chunk stays in the order of the block.
        let chunk_of = |&(_, at): &(Plain, i64)| at.div_euclid(bytes.into());
        left.sort_by_key(chunk_of);
        for chunk in std::mem::take(&mut left).chunk_by(|a, b| chunk_of(a) == chunk_of(b)) {
            let members: Vec<(Plain, u32)> =
                chunk.iter().map(|&(access, at)| (access, at.rem_euclid(bytes.into()) as u32)).collect();
            let fits = members.iter().all(|(access, at)| at % size == 0 && at + access.bytes() <= bytes);
            let covered = members
                .iter()
                .fold(0u32, |all, (access, at)| all | ((1 << access.bytes()) - 1) << at)
                .count_ones();
            if fits && members.len() > 1 && 4 * covered >= bytes * if is_store { 4 } else { 3 } {
                groups.push(Group { members, bytes });
            } else {
                left.extend(chunk);
            }
        }
    }
    groups
}

fn merge_loads(
    function: &mut Function,
    group: &Group,
    parts: &FxHashMap<Value, Vec<(Value, u32)>>,
    replacements: &mut FxHashMap<Value, Block>,
) {
    let (first, at) = group.members[0];
    let (span, size) = (function[first.value].span, first.ty.size());
    let mut block = Block::new();
    let address = edit::offset(function, &mut block, first.address, -i64::from(at), span);
    let op = Op::Load { address, count: group.bytes / size, access: Access::aligned(group.bytes) };
    let whole = append(function, &mut block, op, first.ty, span);
    for &(member, at) in &group.members {
        let scalar = [(member.value, 0)];
        let results =
            if member.count == 1 { &scalar } else { parts.get(&member.value).map_or(&[][..], Vec::as_slice) };
        for &(result, n) in results {
            let part = Op::Part(whole, at / size + n);
            let is_alike = function[result].ty == first.ty;
            function[result].op =
                if is_alike { part } else { Op::Bitcast(append(function, &mut block, part, first.ty, span)) };
        }
        block.extend((member.count == 1).then_some(member.value));
        replacements.insert(member.value, std::mem::take(&mut block));
    }
}

fn merge_stores(function: &mut Function, group: &Group, replacements: &mut FxHashMap<Value, Block>) {
    let (first, at) = group.members[0];
    let (span, size) = (function[first.value].span, first.ty.size());
    let mut values: ir::Operands = std::iter::repeat_n(first.value, (group.bytes / size) as usize).collect();
    let mut last = first.value;
    for &(member, at) in &group.members {
        if let Op::Store { values: stored, .. } = &function[member.value].op {
            values[(at / size) as usize..][..stored.len()].copy_from_slice(stored);
        }
        replacements.insert(member.value, Block::new());
        last = member.value;
    }
    let mut block = Block::new();
    let address = edit::offset(function, &mut block, first.address, -i64::from(at), span);
    append(
        function,
        &mut block,
        Op::Store { address, values, access: Access::aligned(group.bytes) },
        Scalar::Void,
        span,
    );
    replacements.insert(last, block);
}

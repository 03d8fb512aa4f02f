//! The numbers that stand for addresses.
//!
//! A shared address is what the GPU uses: an offset in the block's memory, with the block's rank in
//! its cluster from bit 24 up. A pointer adds a tag for its space, and outside shared memory the
//! number of its object.

use ir::fault::Place;
use ir::{Function, Inst, Op, Space, VariableId};

use crate::Subject;
use crate::storage::Storage;

pub const RANK_SHIFT: u32 = 24;
/// The system keeps the bytes before this.
const FIRST_SHARED: u64 = 0x400;
/// Blackwell's tensor memory is given the offsets from here on, one for each column.
pub const TENSOR_MEMORY: u64 = 1 << 23;
const TAG_SHIFT: u32 = 56;
const OBJECT_SHIFT: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Shared = 1,
    /// The object is a variable, in these two.
    Local,
    Static,
    /// The object is a parameter.
    Parameter,
    Global,
}

pub fn pointer(region: Region, object: usize, offset: u64) -> u64 {
    ((region as u64) << TAG_SHIFT | (object as u64 & 0xff_ffff) << OBJECT_SHIFT).wrapping_add(offset)
}

/// The region, the object and the offset.
pub fn parts(pointer: u64) -> Option<(Region, usize, u64)> {
    use Region::*;
    let region =
        [Shared, Local, Static, Parameter, Global].into_iter().find(|&r| r as u64 == pointer >> TAG_SHIFT)?;
    Some((region, (pointer >> OBJECT_SHIFT) as usize & 0xff_ffff, pointer & 0xffff_ffff))
}

/// Of a shared address or a pointer to it.
pub fn rank(address: u64) -> usize {
    (address as u32 >> RANK_SHIFT) as usize
}

pub fn offset(address: u64) -> u64 {
    address & ((1 << RANK_SHIFT) - 1)
}

pub fn in_block(address: u64, rank: u64) -> u64 {
    address & !(0xff << RANK_SHIFT) | (rank & 0xff) << RANK_SHIFT
}

/// The offset at which the matrix of a `wgmma` or `tcgen05` descriptor starts.
pub fn described(descriptor: u64) -> u64 {
    (descriptor & 0x3fff) << 4
}

/// Where each shared variable lies.
pub struct Layout {
    /// By rising address, each with its start and, unless it is dynamic, its end.
    variables: Vec<(VariableId, u64, Option<u64>)>,
    /// Whether all are where ptxas puts them. It drops and shrinks some, which here need room.
    pub is_exact: bool,
    /// Where the arrays start that the kernel cuts from one variable, as in `float *b = pool + 256`.
    cuts: Vec<u64>,
}

impl Layout {
    pub fn new(subject: &Subject, storage: &Storage) -> Layout {
        let program = subject.program;
        let mut used: Vec<(VariableId, Option<u64>)> = storage
            .shared
            .offsets
            .iter()
            .map(|&(id, offset)| (id, Some(FIRST_SHARED.saturating_add(offset))))
            .collect();
        for inst in subject.compiled.expanded.insts.values() {
            if let Op::Address(id) = inst.op
                && program.variables[id].space == Space::Shared
                && used.iter().all(|&(other, _)| other != id)
            {
                used.push((id, None));
            }
        }
        used.sort_by_key(|&(id, _)| program.variables[id].is_dynamic);
        let mut layout = Layout { variables: Vec::new(), is_exact: true, cuts: Vec::new() };
        let mut end = FIRST_SHARED;
        for (id, given) in used {
            let variable = &program.variables[id];
            let align = u64::from(variable.align).max(if variable.is_dynamic { 16 } else { 1 });
            let start = end.next_multiple_of(align).max(given.unwrap_or(0)).min(1 << RANK_SHIFT);
            layout.is_exact &= given.is_none_or(|given| given == start);
            if !variable.is_dynamic {
                end = start + program.type_of(id).size.unwrap_or(0).min(1 << RANK_SHIFT);
            }
            layout.variables.push((id, start, (!variable.is_dynamic).then_some(end)));
        }
        layout.cuts = layout.find_cuts(&program.functions[subject.function]);
        layout
    }

    /// Takes the kernel as it is written, since folding mixes an array's start with the indices into it.
    fn find_cuts(&self, kernel: &Function) -> Vec<u64> {
        let cut = |inst: &Inst| {
            let Op::Store { ref values, .. } = inst.op else { return None };
            let Op::Element { base, index, stride } = kernel[*values.first()?].op else { return None };
            let Op::Address(variable) = kernel[base].op else { return None };
            self.extent(variable, 0)?.0.checked_add(kernel.constant(index)?.checked_mul(stride as u64)?)
        };
        kernel.insts.values().filter_map(cut).collect()
    }

    /// Whether `last` is past the end of the array that is cut out around `first`.
    pub fn has_cut_between(&self, first: u64, last: u64) -> bool {
        self.cuts.iter().any(|&cut| offset(first) < cut && cut <= offset(last))
    }

    /// A variable's start and end, where there are this many bytes of dynamic shared memory.
    pub fn extent(&self, variable: VariableId, dynamic: u64) -> Option<(u64, u64)> {
        let &(_, start, end) = self.variables.iter().find(|&&(id, ..)| id == variable)?;
        Some((start, end.unwrap_or(start.saturating_add(dynamic))))
    }

    pub fn place(&self, address: u64) -> Place {
        let at = offset(address);
        let holds =
            |&&(_, start, end): &&(_, u64, Option<u64>)| start <= at && end.is_none_or(|end| at < end);
        match self.variables.iter().find(holds) {
            Some(&(id, start, _)) => Place { variable: Some(id), offset: (at - start) as i64 },
            None => Place { variable: None, offset: at as i64 - FIRST_SHARED as i64 },
        }
    }
}

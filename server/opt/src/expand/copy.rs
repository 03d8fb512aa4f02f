//! Turns copies and fills into the loads and stores that the machine would make.

use ir::{Access, Op, Operands, Scalar, TypeId, Value};
use smallvec::smallvec;
use source::Span;

use super::Expander;
use super::memory::Place;
use super::state::{Rest, Slot, pieces};

/// Above this many bytes nvcc copies in a loop, unless one side is a variable that it can split.
const MAX_UNROLLED: u64 = 128;
const MAX_SPLIT: u64 = 4096;
const WIDEST: u32 = 16;

/// One access: `count` neighbours of one type.
#[derive(Clone, Copy)]
struct Chunk {
    offset: u32,
    ty: Scalar,
    count: u32,
}

impl Chunk {
    /// It keeps a promise of more alignment than it needs, by which two may become one of 32 bytes.
    fn access(self, whole_align: u32) -> Access {
        let starts_pair = whole_align > WIDEST && self.offset.is_multiple_of(2 * WIDEST);
        Access::aligned(if starts_pair { 2 * WIDEST } else { self.ty.size() * self.count })
    }
}

impl Expander<'_> {
    /// Gives false if it has to stay a `Copy`.
    pub fn copy(
        &mut self,
        to: Value,
        (from, from_span): (Value, Span),
        bytes: u64,
        ty: Option<TypeId>,
        align: u32,
    ) -> bool {
        let (target, source) = (self.place(to, bytes), self.place(from, bytes));
        if let Some(target) = target {
            let is_whole = self.is_whole(target, bytes);
            if is_whole && self.is_read_only(from) {
                self.reset(target, to, Rest::CopyOf(from));
                return true;
            }
            if let Some(source) = source
                && self.copy_cells(target, to, source, bytes)
            {
                return true;
            }
        }
        if bytes > if target.or(source).is_some() { MAX_SPLIT } else { MAX_UNROLLED } {
            return false;
        }
        let chunks = self.chunks(bytes as u32, ty, align);
        let span = std::mem::replace(&mut self.code.span, from_span);
        let loaded: Vec<Operands> = (chunks.iter())
            .map(|chunk| {
                let address = self.code.offset(from, chunk.offset.into());
                self.load(address, chunk.ty, chunk.count, chunk.access(align))
            })
            .collect();
        self.code.span = span;
        for (chunk, values) in chunks.iter().zip(loaded) {
            let address = self.code.offset(to, chunk.offset.into());
            self.store(address, values, chunk.access(align));
        }
        true
    }

    /// Gives false if it has to stay a `Fill`.
    pub fn fill(&mut self, to: Value, byte: u8, bytes: u64, ty: Option<TypeId>, align: u32) -> bool {
        let target = self.place(to, bytes);
        if let Some(target) = target.filter(|&target| byte == 0 && self.is_whole(target, bytes)) {
            self.reset(target, to, Rest::Zero);
            return true;
        }
        if bytes > if target.is_some() { MAX_SPLIT } else { MAX_UNROLLED } {
            return false;
        }
        for chunk in self.chunks(bytes as u32, ty, align) {
            let address = self.code.offset(to, chunk.offset.into());
            let value = self.code.constant(chunk.ty, u64::from_le_bytes([byte; 8]));
            self.store(address, smallvec![value; chunk.count as usize], chunk.access(align));
        }
        true
    }

    fn is_whole(&self, place: Place, bytes: u64) -> bool {
        self.size_of(place.variable) == Some(bytes)
    }

    /// An aggregate argument, or a `const` table.
    fn is_read_only(&self, pointer: Value) -> bool {
        match self.code[self.code.peel(pointer).0].op {
            Op::Argument(n) => {
                let parameter = self.root.parameters.get(n as usize);
                parameter.is_some_and(|p| p.variable.is_some() && self.program.types[p.ty].scalar().is_none())
            }
            Op::Address(id) => self.variable(id).is_const && self.variable(id).initial.is_some(),
            _ => false,
        }
    }

    /// Sets all of a variable at once.
    fn reset(&mut self, place: Place, to: Value, rest: Rest) {
        let variable = self.variable(place.variable);
        let (ty, layout) = (Some(variable.ty), &self.program.types[variable.ty]);
        let bytes = self.code.constant(Scalar::U64, layout.size.unwrap_or(0));
        match rest {
            Rest::CopyOf(from) => _ = self.code.effect(Op::Copy { to, from, bytes, ty, align: 1 }),
            Rest::Zero => {
                let byte = self.code.constant(Scalar::U8, 0);
                self.code.effect(Op::Fill { to, byte, bytes, ty, align: layout.align });
            }
            Rest::Undefined | Rest::Unknown => {}
        }
        self.touch(place.slot, None);
        self.state.slots[place.slot] = Slot::of(rest);
    }

    /// Copies between local variables in the shapes that were stored, so that pointers stay whole.
    fn copy_cells(&mut self, target: Place, to: Value, source: Place, bytes: u64) -> bool {
        let known = self.state.slots[source.slot].clone();
        let is_whole = self.is_whole(target, bytes) && self.is_whole(source, bytes);
        let (start, end) = (source.offset, source.offset + bytes as u32);
        let cells = known.cells_in(start, bytes as u32);
        let is_inside = cells.iter().all(|cell| start <= cell.offset && cell.end() <= end);
        let covered: u64 = cells.iter().map(|cell| u64::from(cell.ty.size())).sum();
        match known.rest() {
            _ if !is_inside => return false,
            _ if covered == bytes => {}
            Rest::Unknown => return false,
            rest if is_whole => self.reset(target, to, rest),
            Rest::Undefined => {}
            Rest::Zero | Rest::CopyOf(_) => return false,
        }
        self.read.insert(source.variable);
        for cell in cells {
            self.touch(source.slot, Some(cell.offset));
            let address = self.code.offset(to, (cell.offset - start).into());
            self.store(address, smallvec![cell.value], Access::aligned(1));
        }
        true
    }

    fn chunks(&self, bytes: u32, ty: Option<TypeId>, align: u32) -> Vec<Chunk> {
        let leaves = ty.and_then(|ty| self.program.leaves(ty, bytes as usize)).unwrap_or_default();
        let width = 1 << align.max(1).trailing_zeros().min(WIDEST.ilog2());
        let mut chunks = Vec::new();
        let whole = bytes - bytes % width;
        (0..whole).step_by(width as usize).for_each(|at| cover(&leaves, at, width, &mut chunks));
        pieces(whole, bytes).for_each(|(at, ty)| cover(&leaves, at, ty.size(), &mut chunks));
        chunks
    }
}

/// Covers `width` aligned bytes with as few accesses as keep each pointer a pointer.
fn cover(leaves: &[(u64, Scalar)], offset: u32, width: u32, chunks: &mut Vec<Chunk>) {
    let first = leaves.partition_point(|&(at, _)| at < offset.into());
    let length = leaves[first..].partition_point(|&(at, _)| at < (offset + width).into());
    let inside = &leaves[first..first + length];
    let has_pointer = inside.iter().any(|&(_, ty)| ty == Scalar::Ptr);
    let is_like = |ty: Scalar, other: Scalar| ty == other || !has_pointer && ty.size() == other.size();
    let ty = match inside.first() {
        Some(&(_, ty))
            if ty != Scalar::Bool
                && ty.size() * length as u32 == width
                && inside.iter().all(|&(_, other)| is_like(ty, other)) =>
        {
            ty
        }
        _ if has_pointer && width > 8 => {
            cover(leaves, offset, width / 2, chunks);
            return cover(leaves, offset + width / 2, width / 2, chunks);
        }
        _ => Scalar::unsigned(width).filter(|_| width < 4).unwrap_or(Scalar::U32),
    };
    chunks.push(Chunk { offset, ty, count: width / ty.size() });
}

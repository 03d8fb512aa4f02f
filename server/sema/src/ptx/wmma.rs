//! `wmma`, as the loads, stores and `mma` instructions that ptxas makes of it on sm_90.
//!
//! Every fragment is a list of tiles of 8 lines. Four neighbouring lanes share a line, and each holds a
//! quarter of it. A line of A or B runs along `k` and has 16 bytes, or four doubles. A line of an accumulator
//! has 8 elements of a row. The shape 8 by 32 is computed as its transpose, so there A and B trade their
//! orders of tiles, and an accumulator's lines are columns.

use ir::{
    Access, Binary, Builder, Builtin, Element, Intrinsic, Manner, Op, Operands, Product, Scalar, Space, Value,
};

use super::parse::Instruction;
use super::{Asm, Flags, products};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    A,
    B,
    Accumulator,
}

#[derive(Clone, Copy)]
struct Fragment {
    role: Role,
    shape: [u32; 3],
    element: Element,
}

/// A matrix in memory.
#[derive(Clone, Copy)]
struct Matrix {
    start: Value,
    /// In bytes.
    pitch: Value,
    /// Whether the elements of a tile's line are neighbours.
    is_along_lines: bool,
}

/// The first line of a tile, and its first element along the lines.
type Corner = [u32; 2];

impl Fragment {
    fn new(role: Role, shape: [u32; 3], element: Element) -> Option<Fragment> {
        use Element::*;
        let is_known = match (shape, role == Role::Accumulator) {
            ([16, 16, 16] | [32, 8, 16] | [8, 32, 16], false) => matches!(element, F16 | Bf16 | I8 | U8),
            ([16, 16, 16] | [32, 8, 16] | [8, 32, 16], true) => matches!(element, F16 | F32 | I32),
            ([16, 16, 8], is_accumulator) => element == if is_accumulator { F32 } else { Tf32 },
            ([8, 8, 4], _) => element == F64,
            ([8, 8, 32], false) => matches!(element, I4 | U4),
            ([8, 8, 32 | 128], true) => element == I32,
            _ => false,
        };
        is_known.then_some(Fragment { role, shape, element })
    }

    fn is_transposed(self) -> bool {
        self.shape[1] == 32
    }

    /// The elements in a line of a tile.
    fn width(self) -> u32 {
        if self.role == Role::Accumulator { 8 } else { (128 / self.element.bits()).max(4) }
    }

    fn corners(self) -> Vec<Corner> {
        let [m, n, k] = self.shape;
        let [lines, length] = match self.role {
            Role::A => [m, k],
            Role::B => [n, k],
            Role::Accumulator if self.is_transposed() => [n, m],
            Role::Accumulator => [m, n],
        };
        // The right factor of an `mma` has 8 lines, and its other operands 16.
        let is_right = self.role == if self.is_transposed() { Role::A } else { Role::B };
        let block = if is_right { 8 } else { lines.min(16) };
        let mut corners = Vec::new();
        for first in (0..lines).step_by(block as usize) {
            for along in (0..length).step_by(self.width() as usize) {
                corners.extend((first..first + block).step_by(8).map(|line| [line, along]));
            }
        }
        corners
    }

    fn register_type(self) -> Scalar {
        if self.role == Role::Accumulator { self.element.register_type() } else { self.element.factor_type() }
    }

    fn registers_per_tile(self) -> u32 {
        self.element.registers(self.width(), 4)
    }

    /// Without the repeats that a fragment of `half` ends in.
    fn registers(self) -> usize {
        self.corners().len() * self.registers_per_tile() as usize
    }

    /// How many tiles one `ldmatrix` loads from shared memory, for the types that ptxas uses it for.
    fn tiles_at_once(self, matrix: Matrix) -> Option<usize> {
        match self.element {
            _ if self.role == Role::Accumulator => None,
            Element::F16 => Some(4),
            Element::I8 | Element::U8 | Element::I4 | Element::U4 if matrix.is_along_lines => Some(2),
            _ => None,
        }
    }
}

/// One access of each lane: where it is, and how many values of which type it moves.
type Piece = (Value, Scalar, u32);

fn access(ty: Scalar, count: u32) -> Access {
    Access { align: ty.size() * count, manner: Manner::Verbatim }
}

impl Asm<'_> {
    fn matrix(&mut self, fragment: Fragment, start: Value, stride: Value, is_row_major: bool) -> Matrix {
        let (stride, bits) = (self.builder.convert(stride, Scalar::U32), u64::from(fragment.element.bits()));
        let pitch = match bits {
            8.. => self.with_constant(Binary::Multiply, stride, bits / 8),
            _ => self.with_constant(Binary::Divide, stride, 8 / bits),
        };
        let has_rows =
            fragment.role == Role::A || fragment.role == Role::Accumulator && !fragment.is_transposed();
        Matrix { start, pitch, is_along_lines: has_rows == is_row_major }
    }

    /// The address that is `rows` pitches and `columns` steps of `step` bytes past `base`.
    fn advance(&mut self, matrix: Matrix, base: Value, rows: Value, columns: Value, step: u32) -> Value {
        let index = self.builder.binary(Binary::Multiply, rows, matrix.pitch);
        let base = self.builder.push(Op::Element { base, index, stride: 1 }, Scalar::Ptr);
        self.builder.push(Op::Element { base, index: columns, stride: step.into() }, Scalar::Ptr)
    }

    fn past_corner(
        &mut self,
        fragment: Fragment,
        matrix: Matrix,
        base: Value,
        [line, along]: Corner,
    ) -> Value {
        let [row, column] = if matrix.is_along_lines { [line, along] } else { [along, line] };
        let (row, bytes) =
            (self.number(row.into()), self.number((column * fragment.element.bits() / 8).into()));
        self.advance(matrix, base, row, bytes, 1)
    }

    /// The accesses for all the tiles. Elements of 16 bits are always moved in pairs, and then transposed.
    fn pieces(&mut self, fragment: Fragment, matrix: Matrix) -> Vec<Piece> {
        let lane = self.builtin(Builtin::LaneId);
        let (line, quarter) =
            (self.with_constant(Binary::ShiftRight, lane, 2), self.with_constant(Binary::And, lane, 3));
        let (mut ty, mut count) = (fragment.register_type(), fragment.registers_per_tile());
        let (own, apart) = if matrix.is_along_lines || fragment.element.bits() == 16 {
            (self.advance(matrix, matrix.start, line, quarter, ty.size() * count), 1)
        } else {
            (ty, count) = (if fragment.element.bits() == 8 { Scalar::U8 } else { ty }, 1);
            let share = fragment.width() / 4;
            let first = self.with_constant(Binary::Multiply, quarter, share.into());
            (self.advance(matrix, matrix.start, first, line, ty.size()), share)
        };
        let corners = fragment.corners().into_iter();
        let firsts = corners.flat_map(|[line, along]| (along..along + apart).map(move |along| [line, along]));
        firsts.map(|first| (self.past_corner(fragment, matrix, own, first), ty, count)).collect()
    }

    fn transpose_pair(&mut self, fragment: Fragment, matrix: Matrix, pair: Value) -> Value {
        if matrix.is_along_lines || fragment.element.bits() != 16 {
            return pair;
        }
        self.intrinsic(Intrinsic::TransposeMatrix, &[pair], Scalar::U32)
    }

    fn load_by_lanes(&mut self, fragment: Fragment, matrix: Matrix) -> Vec<Value> {
        let mut values = Vec::new();
        for (address, ty, count) in self.pieces(fragment, matrix) {
            let all = self.builder.push(Op::Load { address, count, access: access(ty, count) }, ty);
            match count {
                1 => values.push(self.transpose_pair(fragment, matrix, all)),
                _ => values.extend((0..count).map(|part| self.builder.push(Op::Part(all, part), ty))),
            }
        }
        if values.iter().all(|&value| self.builder.ty(value) != Scalar::U8) {
            return values;
        }
        let pack = |bytes: &[Value]| {
            bytes.iter().rfold(self.number(0), |word, &byte| {
                let (word, byte) =
                    (self.with_constant(Binary::ShiftLeft, word, 8), self.builder.convert(byte, Scalar::U32));
                self.builder.binary(Binary::Or, word, byte)
            })
        };
        values.chunks(4).map(pack).collect()
    }

    /// Each run of 8 lanes gives the rows of one tile. A bit of a tile's number always adds the same offset.
    fn load_by_tiles(&mut self, fragment: Fragment, matrix: Matrix, at_once: usize) -> Vec<Value> {
        let (lane, zero, corners) = (self.builtin(Builtin::LaneId), self.number(0), fragment.corners());
        let row = self.with_constant(Binary::And, lane, 7);
        let mut own = self.advance(matrix, matrix.start, row, zero, 1);
        for bit in (0..2).filter(|bit| 1 << bit < at_once.min(corners.len())) {
            let is_set = self.with_constant(Binary::ShiftRight, lane, 3 + bit);
            let (is_set, [line, along]) = (self.with_constant(Binary::And, is_set, 1), corners[1 << bit]);
            let [rows, columns] = if matrix.is_along_lines { [line, along] } else { [along, line] };
            let rows = self.with_constant(Binary::Multiply, is_set, rows.into());
            own = self.advance(matrix, own, rows, is_set, columns * fragment.element.bits() / 8);
        }
        let mut values = Vec::new();
        for tiles in corners.chunks(at_once) {
            let load =
                Intrinsic::LoadMatrix { matrices: tiles.len() as u8, transpose: !matrix.is_along_lines };
            let address = self.past_corner(fragment, matrix, own, tiles[0]);
            let all = self.intrinsic(load, &[address], Scalar::U32);
            values.extend(
                (0..tiles.len() as u32).map(|part| self.builder.push(Op::Part(all, part), Scalar::U32)),
            );
        }
        values
    }

    fn load_fragment(&mut self, fragment: Fragment, matrix: Matrix) -> Vec<Value> {
        let Some(at_once) = fragment.tiles_at_once(matrix) else {
            return self.load_by_lanes(fragment, matrix);
        };
        let registers = Vec::from_iter(
            (0..fragment.registers()).map(|_| self.builder.function.registers.alloc(Scalar::U32)),
        );
        let [then, otherwise] = [true, false].map(|is_shared| {
            self.builder.open();
            let values = if is_shared {
                self.load_by_tiles(fragment, matrix, at_once)
            } else {
                self.load_by_lanes(fragment, matrix)
            };
            registers
                .iter()
                .zip(values)
                .for_each(|(&register, value)| _ = self.builder.effect(Op::Set(register, value)));
            self.builder.close()
        });
        let condition = self.intrinsic(Intrinsic::IsIn(Space::Shared), &[matrix.start], Scalar::Bool);
        self.builder.effect(Op::If { condition, then, otherwise });
        let values: Vec<Value> =
            registers.iter().map(|&register| self.builder.push(Op::Get(register), Scalar::U32)).collect();
        // Such a fragment always has the 16 halves that it needs on sm_70, and repeats itself to fill them.
        if fragment.element == Element::F16 { values.repeat(8 / values.len().max(1)) } else { values }
    }

    fn store_fragment(&mut self, fragment: Fragment, matrix: Matrix, values: &[Value]) {
        let mut values = values.iter();
        for (address, ty, count) in self.pieces(fragment, matrix) {
            let taken = values.by_ref().take(count as usize);
            let values = taken.map(|&value| self.transpose_pair(fragment, matrix, value)).collect();
            self.builder.effect(Op::Store { address, values, access: access(ty, count) });
        }
    }

    /// `values` has the registers of A, B and C.
    fn multiply(
        &mut self,
        [a, b, c]: [Fragment; 3],
        mut values: [&[Value]; 3],
        saturates: bool,
    ) -> Option<Vec<Value>> {
        let ([m, n, k], mut factors) = (c.shape, [a, b]);
        for (values, fragment) in values.iter_mut().zip([a, b, c]) {
            *values = values.get(..fragment.registers())?;
        }
        if c.is_transposed() {
            factors.swap(0, 1);
            values.swap(0, 1);
        }
        let [a, b] = factors.map(|factor| factor.element);
        // ptxas goes through the depth of `tf32` in two halves, which rounds twice.
        let halves = if a == Element::Tf32 { 2 } else { 1 };
        let (m, k) = (m.max(n).min(16) as u8, (k / halves) as u8);
        let product = Product {
            m,
            n: 8,
            k,
            a,
            b,
            accumulator: c.element,
            saturates,
            is_sparse: false,
            is_from_wmma: true,
        };
        let counts = [product.left_registers(32), product.right_registers()];
        let mut results = Vec::new();
        for (step, sums) in
            (0..).zip(values[2].chunks(product.is_possible().then(|| product.accumulators(32))? as usize))
        {
            let mut sums = sums.to_vec();
            for half in 0..halves {
                // A factor that has registers for one step only is used in both.
                let share = |at: usize| {
                    values[at].chunks(counts[at] as usize).cycle().nth((step * halves + half) as usize)
                };
                let operands = [share(0)?, share(1)?, &sums].concat();
                let all = self.intrinsic(Intrinsic::Mma(product), &operands, c.register_type());
                sums = (0..sums.len() as u32)
                    .map(|part| self.builder.push(Op::Part(all, part), c.register_type()))
                    .collect();
            }
            results.extend(sums);
        }
        Some(results)
    }

    /// `wmma.load.a`, `wmma.store.d` and `wmma.mma`.
    pub(super) fn wmma(&mut self, instruction: &Instruction) -> Option<()> {
        let (shape, elements) = (products::shape(instruction)?, products::elements(instruction));
        let results = if instruction.has("mma") {
            let (a, b, c) = match elements[..] {
                [d, c] if d == c => (Element::F16, Element::F16, c),
                [d, a, b, c] if d == c => (a, b, c),
                _ => return None,
            };
            let fragments = fragments(shape, [a, b, c])?;
            let [a, b, c] = [0, 1, 2]
                .map(|at| self.vector(instruction.operands.get(at + 1)?, fragments[at].register_type()));
            self.multiply(fragments, [&a?, &b?, &c?], instruction.has("satfinite"))?
        } else {
            let role = instruction.choose(&[("a", Role::A), ("b", Role::B)]).unwrap_or(Role::Accumulator);
            let (fragment, is_load) =
                (Fragment::new(role, shape, *elements.first()?)?, instruction.has("load"));
            let ([m, n, k], is_row_major) = (shape, instruction.has("row"));
            let [rows, columns] = [[m, k], [k, n], [m, n]][role as usize];
            let stride = match instruction.operands.get(2) {
                Some(operand) => self.read(operand, Scalar::U32)?,
                None => self.number(if is_row_major { columns } else { rows }.into()),
            };
            let start = self.place(instruction, is_load.into(), instruction.has("shared"))?;
            let matrix = self.matrix(fragment, start, stride, is_row_major);
            if !is_load {
                let values = self.vector(instruction.operands.get(1)?, fragment.register_type())?;
                return (values.len() == fragment.registers())
                    .then(|| self.store_fragment(fragment, matrix, &values));
            }
            self.load_fragment(fragment, matrix)
        };
        self.registers.extend(instruction.targets().into_iter().map(str::to_owned).zip(results));
        Some(())
    }

    fn read_object(&mut self, object: Value, fragment: Fragment) -> Operands {
        let ty = fragment.register_type();
        let load = |at| {
            let address = self.builder.offset(object, at as i64 * i64::from(ty.size()));
            self.builder.load(address, ty, Access::aligned(ty.size()))
        };
        (0..fragment.registers()).map(load).collect()
    }

    fn write_object(&mut self, object: Value, values: &[Value]) {
        for (&value, at) in values.iter().zip(0..) {
            let size = self.builder.ty(value).size();
            let address = self.builder.offset(object, at * i64::from(size));
            self.builder.store(address, value, Access::aligned(size));
        }
    }
}

fn fragments(shape: [u32; 3], [a, b, c]: [Element; 3]) -> Option<[Fragment; 3]> {
    Some([
        Fragment::new(Role::A, shape, a)?,
        Fragment::new(Role::B, shape, b)?,
        Fragment::new(Role::Accumulator, shape, c)?,
    ])
}

/// The prelude's number for an element is its place here.
const ELEMENTS: [&str; 10] = ["f16", "bf16", "tf32", "f32", "f64", "s32", "s8", "u8", "s4", "u4"];

/// The prelude's intrinsics, which work on fragments in memory. Each starts with the constants `m, n, k`:
/// - `load` and `store` go on with `role, element, is_row_major, fragment, pointer, stride`;
/// - `mma` goes on with the elements of A, B and C, then `saturates, d, a, b, c`.
pub fn intrinsic(builder: &mut Builder, name: &str, arguments: &[Value]) -> Option<Value> {
    let (count, mut flags) = (if name == "mma" { 7 } else { 6 }, Flags::default());
    let (constants, operands) = arguments.split_at_checked(count)?;
    let constants: Vec<u32> = constants
        .iter()
        .map(|&value| Some(builder.function.constant(value)? as u32))
        .collect::<Option<_>>()?;
    let element = |at: usize| products::element(ELEMENTS.get(constants[at] as usize)?);
    let shape = [constants[0], constants[1], constants[2]];
    let mut asm =
        Asm { builder, flags: &mut flags, registers: Default::default(), types: Default::default() };
    match *operands {
        [d, a, b, c] if name == "mma" => {
            let fragments = fragments(shape, [element(3)?, element(4)?, element(5)?])?;
            let [a, b, c] = [0, 1, 2].map(|at| asm.read_object([a, b, c][at], fragments[at]));
            let results = asm.multiply(fragments, [&a, &b, &c], constants[6] != 0)?;
            asm.write_object(d, &results);
        }
        [object, start, stride] => {
            let role = *[Role::A, Role::B, Role::Accumulator].get(constants[3] as usize)?;
            let fragment = Fragment::new(role, shape, element(4)?)?;
            let matrix = asm.matrix(fragment, start, stride, constants[5] != 0);
            if name == "load" {
                let values = asm.load_fragment(fragment, matrix);
                asm.write_object(object, &values);
            } else {
                let values = asm.read_object(object, fragment);
                asm.store_fragment(fragment, matrix, &values);
            }
        }
        _ => return None,
    }
    Some(asm.number(0))
}

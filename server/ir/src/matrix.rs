//! The products that tensor cores compute: `D = A * B + C`, with A of m by k and B of k by n.

use crate::Scalar;

/// The type of a matrix's elements. Narrow ones are packed into 32-bit registers, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    F64,
    F32,
    Tf32,
    F16,
    Bf16,
    E4m3,
    E5m2,
    I32,
    I8,
    U8,
    I4,
    U4,
}

impl Element {
    pub fn bits(self) -> u32 {
        use Element::*;
        match self {
            F64 => 64,
            F32 | Tf32 | I32 => 32,
            F16 | Bf16 => 16,
            E4m3 | E5m2 | I8 | U8 => 8,
            I4 | U4 => 4,
        }
    }

    /// The type of a register of an accumulator.
    pub fn register_type(self) -> Scalar {
        match self {
            Element::F32 => Scalar::F32,
            Element::I32 => Scalar::I32,
            _ => self.factor_type(),
        }
    }

    /// The type of a register of A or B.
    pub fn factor_type(self) -> Scalar {
        if self == Element::F64 { Scalar::F64 } else { Scalar::U32 }
    }

    /// How many registers each of `threads` needs for its share of `elements`.
    pub fn registers(self, elements: u32, threads: u32) -> u32 {
        elements / threads * self.bits() / self.bits().max(32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub m: u8,
    pub n: u16,
    pub k: u8,
    pub a: Element,
    pub b: Element,
    /// The type of both C and D.
    pub accumulator: Element,
    /// Whether a sum of integers stops at the limits of its type.
    pub saturates: bool,
    /// Whether A stores only half of its elements. Two more operands then follow all others: the metadata
    /// that says which half, and the selector of the lanes that supply it.
    pub is_sparse: bool,
    /// Whether it is a step of a `wmma`, and not an instruction of inline PTX.
    pub is_from_wmma: bool,
}

impl Product {
    /// Whether an instruction has this shape and these types.
    pub fn is_possible(self) -> bool {
        use Element::*;
        let has_types = match self.accumulator {
            F64 => [self.a, self.b] == [F64; 2],
            I32 => [self.a, self.b].iter().all(|factor| matches!(factor, I8 | U8 | I4 | U4)),
            F32 | F16 => {
                [self.a, self.b].iter().all(|factor| matches!(factor, Tf32 | F16 | Bf16 | E4m3 | E5m2))
            }
            _ => false,
        };
        let [bytes, _] = self.depth_bytes();
        let has_shape = match (self.m, self.n) {
            (8 | 16, 8) if self.a == F64 => [32, 64, 128].contains(&bytes),
            (8, 8) => bytes == 16 && !self.is_sparse,
            (16, 8) => bytes == 16 || bytes == 32,
            (64, 8..=256) => bytes == 32 && self.n.is_multiple_of(8) && (8..=32).contains(&self.a.bits()),
            _ => false,
        };
        has_types && has_shape && self.a.bits() == self.b.bits() && self.k.is_power_of_two()
    }

    /// The bytes that a row of A stores, and those of a column of B.
    pub fn depth_bytes(self) -> [u64; 2] {
        let bytes = u64::from(self.k) * u64::from(self.a.bits()) / 8;
        [bytes >> u8::from(self.is_sparse), bytes]
    }

    /// The registers of A in each of the `threads` that compute the product together.
    pub fn left_registers(self, threads: u32) -> u32 {
        self.a.registers(u32::from(self.m) * u32::from(self.k >> u8::from(self.is_sparse)), threads)
    }

    /// The registers of B in each lane of a warp.
    pub fn right_registers(self) -> u32 {
        self.b.registers(u32::from(self.n) * u32::from(self.k), 32)
    }

    /// The registers of D in each of the `threads` that compute it together.
    pub fn accumulators(self, threads: u32) -> u32 {
        self.accumulator.registers(u32::from(self.m) * u32::from(self.n), threads)
    }
}

/// A product that the four warps of a warpgroup start together, and that joins their `Queue::Wgmma`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wgmma {
    pub product: Product,
    pub has_a_in_registers: bool,
    /// For A and for B: whether `m` or `n` is contiguous in shared memory, and not `k`.
    pub is_transposed: [bool; 2],
    pub is_negated: bool,
}

/// Blackwell's `tcgen05`, whose tensor cores keep their sums in a memory of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TensorMemory {
    /// `(address in tensor memory, descriptors...)`: one thread starts a product, a copy or a shift. It reads
    /// the shared memory that each descriptor names, whose lowest 14 bits are a start in units of 16 bytes.
    Start,
    /// `(barrier, blocks)`: arrives once, when all that the thread has started is over. A mask other than 0
    /// makes it arrive in each of those blocks of the cluster.
    Commit,
    /// `(address)`: a `Part` for each of this many registers, which may be used after a `Wait`.
    Load(u8),
    /// `(address, values...)`
    Store,
    /// `()`: for the thread's loads or stores.
    Wait,
    /// `()`: extends the barrier before or after it to tensor memory.
    Fence,
}

//! The products that tensor cores compute: `D = A * B + C`, with A of m by k and B of k by n.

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
}

impl Product {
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

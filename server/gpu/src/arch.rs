//! The limits of each compute capability, from NVIDIA's CUDA C++ Programming Guide and occupancy
//! calculator.

use std::fmt;

use crate::banks::Banks;

const KIB: u32 = 1024;

/// The `__constant__` bytes that one file may declare, on every architecture.
pub const CONSTANT_BYTES: u64 = 65_536;

/// How far an architecture's rules were checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Evidence {
    Documented,
    /// Storage rules were measured with nvcc for this target; the rest is documented.
    Compiler,
    /// Storage rules were measured with nvcc, and bank and sector rules on a GPU.
    Hardware,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arch {
    /// 90 for `sm_90`.
    pub version: u32,
    pub max_threads_per_block: u32,
    pub max_warps_per_sm: u32,
    pub max_blocks_per_sm: u32,
    pub registers_per_sm: u32,
    pub max_registers_per_thread: u32,
    /// Registers are given out in multiples of this: to a warp, or on 1.x to a block.
    pub register_unit: u32,
    /// Warps get their registers in multiples of this.
    pub warp_unit: u32,
    pub shared_per_sm: u32,
    /// The limit of static shared memory, and of all of it without the opt-in.
    pub shared_per_block: u32,
    /// The limit after `cudaFuncSetAttribute`; the same where there is no opt-in.
    pub shared_opt_in: u32,
    pub shared_unit: u32,
    /// What the system takes from each block.
    pub shared_reserved: u32,
    pub local_per_thread: u32,
    pub param_bytes: u32,
    pub banks: Banks,
}

const SM_10: Arch = Arch {
    version: 10,
    max_threads_per_block: 512,
    max_warps_per_sm: 24,
    max_blocks_per_sm: 8,
    registers_per_sm: 8 * KIB,
    max_registers_per_thread: 124,
    register_unit: 256,
    warp_unit: 2,
    shared_per_sm: 16 * KIB,
    shared_per_block: 16 * KIB,
    shared_opt_in: 16 * KIB,
    shared_unit: 512,
    shared_reserved: 0,
    local_per_thread: 16 * KIB,
    param_bytes: 256,
    banks: Banks::Tesla,
};

const SM_12: Arch =
    Arch { version: 12, max_warps_per_sm: 32, registers_per_sm: 16 * KIB, register_unit: 512, ..SM_10 };

const SM_20: Arch = Arch {
    version: 20,
    max_threads_per_block: 1024,
    max_warps_per_sm: 48,
    registers_per_sm: 32 * KIB,
    max_registers_per_thread: 63,
    register_unit: 64,
    shared_per_sm: 48 * KIB,
    shared_per_block: 48 * KIB,
    shared_opt_in: 48 * KIB,
    shared_unit: 128,
    local_per_thread: 512 * KIB,
    param_bytes: 4 * KIB,
    banks: Banks::Fermi,
    ..SM_10
};

const SM_35: Arch = Arch {
    version: 35,
    max_warps_per_sm: 64,
    max_blocks_per_sm: 16,
    registers_per_sm: 64 * KIB,
    max_registers_per_thread: 255,
    register_unit: 256,
    warp_unit: 4,
    shared_unit: 256,
    banks: Banks::Kepler4,
    ..SM_20
};

const SM_50: Arch =
    Arch { version: 50, max_blocks_per_sm: 32, shared_per_sm: 64 * KIB, banks: Banks::Modern, ..SM_35 };

/// From 7.0 on, architectures differ only in these figures.
const fn recent(version: u32, max_warps_per_sm: u32, max_blocks_per_sm: u32, shared_kib: u32) -> Arch {
    let (shared_reserved, shared_unit) = if version >= 80 { (KIB, 128) } else { (0, 256) };
    Arch {
        version,
        max_warps_per_sm,
        max_blocks_per_sm,
        shared_per_sm: shared_kib * KIB,
        shared_opt_in: shared_kib * KIB - shared_reserved,
        shared_unit,
        shared_reserved,
        param_bytes: 32_764,
        ..SM_50
    }
}

const SM_90: Arch = recent(90, 64, 32, 228);

pub static ARCHITECTURES: &[Arch] = &[
    SM_10,
    Arch { version: 11, ..SM_10 },
    SM_12,
    Arch { version: 13, ..SM_12 },
    SM_20,
    Arch { version: 21, ..SM_20 },
    Arch { version: 30, max_registers_per_thread: 63, ..SM_35 },
    Arch { version: 32, ..SM_35 },
    SM_35,
    Arch { version: 37, registers_per_sm: 128 * KIB, shared_per_sm: 112 * KIB, ..SM_35 },
    SM_50,
    Arch { version: 52, shared_per_sm: 96 * KIB, ..SM_50 },
    Arch { version: 53, ..SM_50 },
    Arch { version: 60, warp_unit: 2, ..SM_50 },
    Arch { version: 61, shared_per_sm: 96 * KIB, ..SM_50 },
    Arch { version: 62, ..SM_50 },
    recent(70, 64, 32, 96),
    recent(72, 64, 32, 96),
    recent(75, 32, 16, 64),
    recent(80, 64, 32, 164),
    recent(86, 48, 16, 100),
    recent(87, 48, 16, 164),
    recent(89, 48, 24, 100),
    SM_90,
    recent(100, 64, 32, 228),
    recent(103, 64, 32, 228),
    recent(110, 48, 24, 228),
    recent(120, 48, 24, 100),
    recent(121, 48, 24, 100),
];

impl Arch {
    pub const DEFAULT: &'static Arch = &SM_90;

    /// Reads `sm_90`, `sm_90a`, `compute_90`, `90` or `9.0`. The error lists the valid names.
    pub fn parse(name: &str) -> Result<&'static Arch, String> {
        let digits =
            name.trim_start_matches("sm_").trim_start_matches("compute_").trim_end_matches(['a', 'f']);
        let version = digits.replace('.', "").parse().ok();
        ARCHITECTURES.iter().find(|arch| Some(arch.version) == version).ok_or_else(|| {
            let known: Vec<String> = ARCHITECTURES.iter().map(Arch::to_string).collect();
            format!("unknown architecture `{name}`; the known ones are {}", known.join(", "))
        })
    }

    pub fn evidence(&self) -> Evidence {
        match self.version {
            90 => Evidence::Hardware,
            75 | 80 | 120 => Evidence::Compiler,
            _ => Evidence::Documented,
        }
    }

    /// A well-known GPU of this architecture, with its number of multiprocessors.
    pub fn typical_device(&self) -> Option<(&'static str, u32)> {
        Some(match self.version {
            10 => ("a GeForce 8800 GTX", 16),
            13 => ("a Tesla C1060", 30),
            20 => ("a Tesla M2090", 16),
            35 => ("a Tesla K40", 15),
            52 => ("a Tesla M40", 24),
            60 => ("a P100", 56),
            61 => ("a GTX 1080 Ti", 28),
            70 => ("a V100", 80),
            75 => ("a T4", 40),
            80 => ("an A100", 108),
            86 => ("an RTX 3090", 82),
            89 => ("an RTX 4090", 128),
            90 => ("an H100 SXM", 132),
            100 => ("a B200", 148),
            120 => ("an RTX 5090", 170),
            _ => return None,
        })
    }

    /// Compute capability 1.x: half-warps, no generic addresses, and no cache before global memory.
    pub fn is_first_generation(&self) -> bool {
        self.version < 20
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sm_{}", self.version)
    }
}

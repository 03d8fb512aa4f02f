//! Every fitted figure of the register estimate. `docs/storage.md` says how they were fitted.

use ir::{Binary, Inst, Intrinsic, Op};

use super::machine::Class;
use crate::storage::survey::{Survey, is_call_of_the_runtime};

/// A kernel spills when its live words come this close to the cap. The stack pointer and two
/// registers that the hardware keeps are among them.
pub const OVERHEAD: u32 = 5;

/// What a kernel takes that does nothing, and the least that any other takes.
pub const IDLE: u32 = 4;
const FEWEST: f64 = 8.0;

/// What ptxas takes beyond the words that are needed, and beyond those that are wanted, as pairs and
/// vectors must be aligned.
const ABOVE_NEEDED: f64 = 8.2;
const ABOVE_WANTED: f64 = 5.3;

/// With up to 32 registers every warp fits on a multiprocessor, so ptxas spends those freely. Kernels
/// that could use more land at about this figure.
const FREE: f64 = 30.0;

/// The registers that ptxas takes for a kernel that needs `needed` live words, and would use `wanted`
/// to start everything as early as it can. Past what is free, it gives up little occupancy for speed,
/// unless `__launch_bounds__` has said how many blocks are enough.
pub fn taken(needed: f64, wanted: f64, has_block_target: bool) -> u32 {
    // The second is the share, in logarithms, of the way from the thrifty figure to the generous one.
    let (spare, boldness) = if has_block_target { (6.0, 0.33) } else { (0.0, 0.06) };
    let (thrifty, generous) = (FREE.max(needed + ABOVE_NEEDED) + spare, wanted + ABOVE_WANTED);
    let registers = generous.min(thrifty * (generous / thrifty).powf(boldness)).max(FEWEST);
    // Occupancy falls at every eighth register from 32 on, and ptxas fills the step that it is on.
    let step = if registers > 29.0 { 8.0 } else { 2.0 };
    ((registers / step).round() * step) as u32
}

/// What things count for on average, in hundredths. The first four are shares of a value's size, by its
/// [`Class`], and the others are words.
#[derive(Clone, Copy)]
pub struct Weights {
    integer: u32,
    hoisted_integer: u32,
    uniform_integer: u32,
    uniform: u32,
    /// A global address that moves with a loop may become a pointer that the loop carries.
    pub unrolled_address: u32,
    pub rolled_address: u32,
    /// A pointer argument that a loop subscripts with 32 bits may be loaded once, before the loop.
    pub subscripted_argument: u32,
    /// The counts of trips of an unrolled loop are worked out before the loop around it.
    pub around_unrolled: u32,
    /// The coordinates of a fetch are copied into neighbouring registers.
    pub fetch: u32,
    /// The address of a global load stays in its registers until the load has left.
    pub load: u32,
}

impl Weights {
    pub const NEEDED: Weights = Weights {
        integer: 75,
        hoisted_integer: 45,
        uniform_integer: 0,
        uniform: 85,
        unrolled_address: 25,
        rolled_address: 20,
        subscripted_argument: 0,
        around_unrolled: 420,
        fetch: 80,
        load: 0,
    };
    pub const WANTED: Weights = Weights {
        integer: 100,
        hoisted_integer: 75,
        uniform_integer: 60,
        uniform: 55,
        unrolled_address: 75,
        rolled_address: 35,
        subscripted_argument: 140,
        around_unrolled: 380,
        fetch: 0,
        load: 35,
    };
    /// Under a tight cap, ptxas spends nothing on speed.
    pub const LEAST: Weights = Weights {
        integer: 100,
        hoisted_integer: 50,
        uniform_integer: 25,
        uniform: 25,
        unrolled_address: 0,
        rolled_address: 0,
        subscripted_argument: 0,
        around_unrolled: 0,
        fetch: 0,
        load: 0,
    };

    pub fn share(&self, class: Class) -> u32 {
        match class {
            Class::Plain => 100,
            Class::Integer => self.integer,
            Class::HoistedInteger => self.hoisted_integer,
            Class::UniformInteger => self.uniform_integer,
            Class::Uniform => self.uniform,
        }
    }
}

/// The most fetches, and the most loads, of one run that count.
pub const MOST_IN_FLIGHT: usize = 6;

/// The most instructions in a branch that ptxas runs under a predicate, with no jump.
pub const LONGEST_PREDICATED: usize = 10;

// Sizes of loops, in the units of `opt::thresholds::cost`.
/// The most that NVVM lets a loop grow to when it unrolls it in part.
pub const PARTLY_UNROLLED: u64 = 200;
/// The largest trip that NVVM makes two copies of, and that ptxas unrolls if NVVM has not.
pub const LARGEST_COPIED_TRIP: u64 = 90;
/// The largest trip that both unroll.
pub const LARGEST_TWICE_UNROLLED: u64 = 28;

/// ptxas makes this many copies of the loop that NVVM hands it.
pub const COPIES_BY_PTXAS: u32 = 4;

/// More copies than these by NVVM hardly change the estimate.
pub const MOST_COPIES: u32 = 16;

/// A block with more stores than this may hold the copy of an object that is too large to hold at once.
pub const STREAMED_STORES: usize = 16;

// The times of the early schedule, where a multiplication takes 1.
pub const GLOBAL_LOAD_TIME: u32 = 6;
pub const SHARED_LOAD_TIME: u32 = 5;
pub const FETCH_TIME: u32 = 10;
/// A store reads its registers long after it starts, and they cannot be used again until then.
pub const GLOBAL_STORE_TIME: u32 = 20;
/// The same for a fetch, a shuffle or a tensor core's product.
pub const SHARED_UNIT_TIME: u32 = 2;
pub const INLINE_ROUTINE_TIME: u32 = 2;
/// Arithmetic has no wait to hide, so it runs at most this long before its result is used.
pub const ARITHMETIC_LEAD: u32 = 4;

/// What one of our instructions is on the machine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expansion {
    /// One instruction, or a few.
    Simple,
    /// A long sequence with no jump, which can overlap with others.
    Inline,
    /// A sequence with a slow path or a call, which nothing is moved across.
    Branching,
}

/// With the registers that it needs while it runs, beside its operands.
pub fn expansion(survey: &Survey, inst: &Inst) -> (Expansion, u32) {
    use Expansion::*;
    use ir::Math as M;
    let function = survey.function;
    let by_width = |narrow, wide| if inst.ty.size() == 8 { wide } else { narrow };
    let root = by_width((Branching, 5), (Branching, 9));
    match inst.op {
        Op::Binary(Binary::Divide, ..)
        | Op::Math(M::Sqrt | M::Sin | M::Cos | M::Tan | M::Pow | M::Log | M::Log2 | M::Log10, _)
            if survey.is_approximate(inst) =>
        {
            (Inline, 1)
        }
        Op::Binary(Binary::Divide | Binary::Remainder, from, by) => {
            let is_one = |bits| inst.ty.is_float() && ir::eval::to_f64(inst.ty, bits) == 1.0;
            match function.constant(by) {
                _ if inst.ty.is_float() && inst.ty.size() == 2 => (Inline, 1),
                None if !inst.ty.is_float() => by_width((Inline, 2), (Branching, 8)),
                _ if !survey.has_slow_path(inst) => (Simple, 0),
                _ if function.constant(from).is_some_and(is_one) => root,
                _ => by_width((Branching, 7), (Branching, 13)),
            }
        }
        Op::Math(math, _) => match math {
            M::Sqrt => root,
            M::Sin | M::Cos | M::Tan | M::J0 | M::J1 | M::Y0 | M::Y1 => {
                by_width((Branching, 11), (Branching, 18))
            }
            M::Pow | M::Atan2 | M::Gamma | M::LogGamma | M::Erfc | M::SinPi | M::CosPi => {
                by_width((Branching, 8), (Branching, 21))
            }
            M::Exp | M::Exp2 | M::Exp10 | M::Rsqrt | M::FastExp | M::FastLog => {
                by_width((Inline, 1), (Branching, 3))
            }
            M::Log
            | M::Log2
            | M::Log10
            | M::Log1p
            | M::Expm1
            | M::Erf
            | M::Cbrt
            | M::Hypot
            | M::Remainder
            | M::Asin
            | M::Acos
            | M::Atan
            | M::Sinh
            | M::Cosh
            | M::Tanh
            | M::Asinh
            | M::Acosh
            | M::Atanh => by_width((Inline, 3), (Branching, 6)),
            _ => (Simple, 0),
        },
        // A real call passes its arguments in fixed registers.
        Op::Intrinsic(Intrinsic::Trap, ref message) if !message.is_empty() => (Branching, 17),
        Op::Call { .. } | Op::CallIndirect { .. } | Op::Intrinsic(Intrinsic::LibraryRead, _) => {
            (Branching, 14)
        }
        ref op if is_call_of_the_runtime(function, op) => (Branching, 14),
        Op::Intrinsic(Intrinsic::Shuffle(_), _) => (Simple, 3),
        Op::Intrinsic(Intrinsic::Texture { .. }, _) => (Simple, 1),
        Op::Atomic { .. } => (Simple, 2),
        Op::Copy { bytes, .. } => {
            (Simple, function.constant(bytes).map_or(4, |bytes| (bytes / 4).min(16) as u32))
        }
        _ => (Simple, 0),
    }
}

/// ptxas adds up a warp's integer atomics on one fixed address, and lets one lane do them.
pub const WARP_ATOMIC_SCRATCH: u32 = 6;

//! The `__cudalint_*` calls through which the prelude reaches the IR.

use ir::{
    Access, Atomic, Binary, Builder, Builtin, Fence, Intrinsic, Manner, Math, Op, Operands, Queue, Scalar,
    Shuffle, Space, Unknown, UnknownKind, Value, Vote,
};

use super::{asynchronous, ordering};
use crate::ptx::wmma;

pub const PREFIX: &str = "__cudalint_";

/// Lowers a call of `PREFIX` + `name`. None if there is no such intrinsic for these arguments.
pub fn lower(builder: &mut Builder, name: &str, arguments: &[Value], arch: u32) -> Option<Value> {
    if let Some(name) = name.strip_prefix("wmma_") {
        return wmma::intrinsic(builder, name, arguments);
    }
    if let Some(value) = asynchronous::lower(builder, name, arguments) {
        return Some(value);
    }
    let ty = |at: usize| arguments.get(at).map(|&value| builder.ty(value));
    let (op, ty) = match (name, arguments) {
        ("min", &[a, b]) => (Op::Binary(Binary::Min, a, b), ty(0)?),
        ("max", &[a, b]) => (Op::Binary(Binary::Max, a, b), ty(0)?),
        ("fmod", &[a, b]) => (Op::Binary(Binary::Remainder, a, b), ty(0)?),
        ("bitcast", &[_, value]) => (Op::Bitcast(value), ty(0)?),
        ("copy", &[to, from, bytes]) => (Op::Copy { to, from, bytes, ty: None, align: 1 }, Scalar::Void),
        ("fill", &[to, byte, bytes]) => (Op::Fill { to, byte, bytes, ty: None, align: 1 }, Scalar::Void),
        ("aligned", [_, _]) => (Op::Intrinsic(Intrinsic::Aligned, arguments.into()), Scalar::Ptr),
        ("arch", []) => (Op::Const(arch.into()), Scalar::I32),
        ("lane_id", []) => (Op::Builtin(Builtin::LaneId), Scalar::U32),
        ("computation", [_, rest @ ..]) => (unknown(builder, UnknownKind::Computation, rest), ty(0)?),
        ("opaque", [_, rest @ ..]) => (unknown(builder, UnknownKind::Opaque, rest), ty(0)?),
        ("printf", _) => {
            let promoted = arguments.iter().map(|&value| promote(builder, value)).collect();
            (Op::Intrinsic(Intrinsic::Printf, promoted), Scalar::I32)
        }
        (_, &[words, like, channels, ref operands @ ..]) if name.starts_with("texture_") => {
            let (channel, channels) = (builder.ty(like), builder.function.constant(channels)? as u8);
            let fetch =
                Intrinsic::Texture { lookup: lookup(name.strip_prefix("texture_")?)?, channel, channels };
            let texel = builder.push(Op::Intrinsic(fetch, operands.into()), Scalar::U32);
            for part in 0..4 {
                let (word, place) = (
                    builder.push(Op::Part(texel, part), Scalar::U32),
                    builder.offset(words, 4 * i64::from(part)),
                );
                builder.store(place, word, Access::aligned(4));
            }
            return Some(texel);
        }
        ("fence", given) => {
            let fence = |ordering| Op::Intrinsic(Intrinsic::Fence(Fence::Memory(ordering)), Operands::new());
            return ordering::push(builder, given, Scalar::Void, fence);
        }
        (_, &[first, second, ref rest @ ..]) if name.starts_with("atomic_") => {
            return atomic_access(builder, name.strip_prefix("atomic_")?, [first, second], rest);
        }
        _ => match Math::from_name(name) {
            Some(math) => (Op::Math(math, arguments.into()), math.result(ty(0)?)),
            None => {
                let (intrinsic, result) = gpu_operation(name)?;
                (Op::Intrinsic(intrinsic, arguments.into()), result.or(ty(1))?)
            }
        },
    };
    Some(builder.push(op, ty))
}

fn atomic_access(
    builder: &mut Builder,
    name: &str,
    [address, value]: [Value; 2],
    rest: &[Value],
) -> Option<Value> {
    let ty = builder.ty(value);
    let access = |ordering| Access { align: ty.size().max(1), manner: Manner::Atomic(ordering) };
    match name {
        "load" => ordering::push(builder, rest, ty, |ordering| Op::Load {
            address,
            count: 1,
            access: access(ordering),
        }),
        "store" => ordering::push(builder, rest, Scalar::Void, |ordering| Op::Store {
            address,
            values: [value].into_iter().collect(),
            access: access(ordering),
        }),
        _ => {
            let op = atomic(name)?;
            let (expected, rest) = rest.split_at_checked(usize::from(op == Atomic::CompareAndSwap))?;
            let expected = expected.first().copied();
            ordering::push(builder, rest, ty, |ordering| Op::Atomic {
                op,
                address,
                value,
                expected,
                ordering,
            })
        }
    }
}

fn lookup(name: &str) -> Option<ir::Lookup> {
    use ir::Lookup::*;
    let all = [
        ("element", Element),
        ("1d", Image(1)),
        ("2d", Image(2)),
        ("3d", Image(3)),
        ("cube", Cube),
        ("gather", Gather),
    ];
    all.into_iter().find(|lookup| lookup.0 == name).map(|lookup| lookup.1)
}

fn unknown(builder: &Builder, kind: UnknownKind, operands: &[Value]) -> Op {
    let reason = format!("what `{}` computes is not modelled", builder.function.name);
    Op::Unknown(
        Box::new(Unknown { kind, category: "library function", reason, cause: None }),
        operands.into(),
    )
}

/// The default promotions of a variadic argument.
fn promote(builder: &mut Builder, value: Value) -> Value {
    match builder.ty(value) {
        Scalar::F32 => builder.convert(value, Scalar::F64),
        ty if ty.is_integer() && ty.size() < 4 => builder.convert(value, Scalar::I32),
        _ => value,
    }
}

/// By the name that PTX has for it too.
pub fn atomic(name: &str) -> Option<Atomic> {
    let sums = |of, word| Atomic::Vector { op: Binary::Add, of, word };
    Some(match name {
        "add" => Atomic::Add,
        "sub" => Atomic::Subtract,
        "exch" => Atomic::Exchange,
        "min" => Atomic::Min,
        "max" => Atomic::Max,
        "inc" => Atomic::Increment,
        "dec" => Atomic::Decrement,
        "and" => Atomic::And,
        "or" => Atomic::Or,
        "xor" => Atomic::Xor,
        "cas" => Atomic::CompareAndSwap,
        "add_f16" => sums(Scalar::F16, ir::Word::Only),
        "add_bf16" => sums(Scalar::Bf16, ir::Word::Only),
        "add_f32" => sums(Scalar::F32, ir::Word::Only),
        "add_f32_low" => sums(Scalar::F32, ir::Word::Low),
        "add_f32_high" => sums(Scalar::F32, ir::Word::High),
        _ => return None,
    })
}

/// With the type of its result; None for the type of the value that follows the mask.
fn gpu_operation(name: &str) -> Option<(Intrinsic, Option<Scalar>)> {
    use Intrinsic::*;
    use Scalar::{Bool, I32, Ptr, U32, U64, Void};
    Some(match name {
        "barrier" => (Barrier { is_aligned: true }, Some(Void)),
        "unaligned_barrier" => (Barrier { is_aligned: false }, Some(Void)),
        "barrier_and" => (BarrierVote(Vote::All), Some(I32)),
        "barrier_or" => (BarrierVote(Vote::Any), Some(I32)),
        "barrier_count" => (BarrierVote(Vote::Count), Some(I32)),
        "warp_barrier" => (WarpBarrier, Some(Void)),
        "shuffle" => (Shuffle(self::Shuffle::Index), None),
        "shuffle_up" => (Shuffle(self::Shuffle::Up), None),
        "shuffle_down" => (Shuffle(self::Shuffle::Down), None),
        "shuffle_xor" => (Shuffle(self::Shuffle::Xor), None),
        "vote_all" => (WarpVote(Vote::All), Some(I32)),
        "vote_any" => (WarpVote(Vote::Any), Some(I32)),
        "vote_ballot" => (WarpVote(Vote::Ballot), Some(U32)),
        "match_any" => (MatchAny, Some(U32)),
        "reduce_add" => (WarpReduce(Binary::Add), None),
        "reduce_min" => (WarpReduce(Binary::Min), None),
        "reduce_max" => (WarpReduce(Binary::Max), None),
        "reduce_and" => (WarpReduce(Binary::And), None),
        "reduce_or" => (WarpReduce(Binary::Or), None),
        "reduce_xor" => (WarpReduce(Binary::Xor), None),
        "active_mask" => (ActiveMask, Some(U32)),
        "hide" => (Hide, Some(Ptr)),
        "to_shared" => (ToShared, Some(U64)),
        "from_shared" => (FromShared, Some(Ptr)),
        "is_local" => (IsIn(Space::Local), Some(Bool)),
        "is_shared" => (IsIn(Space::Shared), Some(Bool)),
        "is_global" => (IsIn(Space::Global), Some(Bool)),
        "is_constant" => (IsIn(Space::Constant), Some(Bool)),
        "copy_async_4" => (CopyAsync { bytes: 4 }, Some(Void)),
        "copy_async_8" => (CopyAsync { bytes: 8 }, Some(Void)),
        "copy_async_16" => (CopyAsync { bytes: 16 }, Some(Void)),
        "commit_copies" => (Commit(Queue::Copies), Some(Void)),
        "wait_copies" => (WaitGroups { queue: Queue::Copies, reads_only: false }, Some(Void)),
        "library_read" => (LibraryRead, Some(U32)),
        "library_write" => (LibraryWrite, Some(Void)),
        "trap" => (Trap, Some(Void)),
        "allocate" => (Allocate, Some(Ptr)),
        "free" => (Free, Some(Void)),
        "alloca" => (Alloca, Some(Ptr)),
        "clock" => (Clock, Some(U64)),
        _ => return None,
    })
}

//! The intrinsics for barriers, mbarriers and the copy engine. Their operands are those of [`Intrinsic`].

use ir::{Atomic, Builder, Bulk, Intrinsic, Mbarrier, Named, Op, Party, Reduction, Scalar, Value, Vote};

/// By the numbers of `cuda::ptx::dot_op`.
const REDUCTIONS: [Atomic; 8] = {
    use Atomic::*;
    [Add, Decrement, Increment, Max, Min, And, Or, Xor]
};

pub fn lower(builder: &mut Builder, name: &str, arguments: &[Value]) -> Option<Value> {
    let (name, reduction, operands) = match (name.strip_prefix("reducing_"), arguments) {
        (Some(name), &[op, like, ref operands @ ..]) => {
            let op = *REDUCTIONS.get(builder.function.constant(op)? as usize)?;
            (name, Some(Reduction { op, ty: builder.ty(like) }), operands)
        }
        _ => (name, None, arguments),
    };
    let arrive = |drops| (Intrinsic::Mbarrier(Mbarrier::Arrive { drops, releases: true }), Scalar::U64);
    let (intrinsic, ty) = match name {
        "in_block" => (Intrinsic::InBlock, Scalar::Ptr),
        "named_any" => (Intrinsic::Named(Named::Vote(Vote::Any)), Scalar::I32),
        "named_shuffle" => (Intrinsic::Named(Named::Shuffle), Scalar::U32),
        "mbarrier_arrive" => arrive(false),
        "mbarrier_drop" => arrive(true),
        "mbarrier_test" => (Intrinsic::Mbarrier(Mbarrier::Test), Scalar::Bool),
        _ => (effect(name, reduction)?, Scalar::Void),
    };
    Some(builder.push(Op::Intrinsic(intrinsic, operands.into()), ty))
}

/// Those that give no value.
fn effect(name: &str, reduction: Option<Reduction>) -> Option<Intrinsic> {
    Some(match name {
        "named_barrier" => Intrinsic::Named(Named::Sync),
        "cluster_arrive" => Intrinsic::Arrive { party: Party::Cluster, releases: true },
        "cluster_wait" => Intrinsic::Wait(Party::Cluster),
        "grid_arrive" => Intrinsic::Arrive { party: Party::Grid, releases: true },
        "grid_wait" => Intrinsic::Wait(Party::Grid),
        "mbarrier_init" => Intrinsic::Mbarrier(Mbarrier::Init),
        "mbarrier_invalidate" => Intrinsic::Mbarrier(Mbarrier::Invalidate),
        "mbarrier_expect" => Intrinsic::Mbarrier(Mbarrier::Expect),
        "mbarrier_wait" => Intrinsic::Mbarrier(Mbarrier::Wait),
        "arrive_after_copies" => Intrinsic::Mbarrier(Mbarrier::ArriveAfterCopies { is_counted: false }),
        "bulk_load" => Intrinsic::Bulk(Bulk::Load(reduction)),
        "bulk_store" => Intrinsic::Bulk(Bulk::Store(reduction)),
        "tensor_load" => Intrinsic::Bulk(Bulk::TensorLoad),
        "tensor_store" => Intrinsic::Bulk(Bulk::TensorStore(reduction.map(|reduction| reduction.op))),
        "send" => Intrinsic::Bulk(Bulk::Values(reduction)),
        _ => return None,
    })
}

//! The order and scope of an atomic access or a fence, from the numbers that the prelude passes.

use ir::{Builder, Compare, Op, Order, Ordering, Scalar, Scope, Value};

/// By the numbers of `std::memory_order`. The last of each list stands for any other number.
const ORDERS: [(u64, Order); 5] = [
    (0, Order::Relaxed),
    (1, Order::Acquire),
    (2, Order::Acquire),
    (3, Order::Release),
    (4, Order::AcquireRelease),
];
/// By the numbers of `__NV_THREAD_SCOPE_*`. The hardware has nothing narrower than a block.
const SCOPES: [(u64, Scope); 5] =
    [(0, Scope::Block), (1, Scope::Block), (2, Scope::Cluster), (3, Scope::Device), (4, Scope::System)];

/// Pushes the operation that `make` gives for `(order, scope)`, or with neither for `atomicAdd`'s.
pub fn push(
    builder: &mut Builder,
    given: &[Value],
    ty: Scalar,
    make: impl Fn(Ordering) -> Op,
) -> Option<Value> {
    match *given {
        [] => Some(builder.push(make(Ordering::RELAXED), ty)),
        [order, scope] => choose(builder, order, &ORDERS, ty, &|builder, order| {
            choose(builder, scope, &SCOPES, ty, &|builder, scope| {
                Some(builder.push(make(Ordering { order, scope }), ty))
            })
        }),
        _ => None,
    }
}

/// The number is often a parameter. It then gets a branch for each case, which inlining folds away.
fn choose<T: Copy>(
    builder: &mut Builder,
    number: Value,
    cases: &[(u64, T)],
    ty: Scalar,
    push: &dyn Fn(&mut Builder, T) -> Option<Value>,
) -> Option<Value> {
    let (&(key, case), rest) = cases.split_first()?;
    match builder.function.constant(number) {
        Some(known) if known != key && !rest.is_empty() => return choose(builder, number, rest, ty, push),
        None if !rest.is_empty() => {}
        _ => return push(builder, case),
    }
    let key = builder.constant(builder.ty(number), key);
    let condition = builder.compare(Compare::Equal, number, key);
    let result = (ty != Scalar::Void).then(|| builder.function.registers.alloc(ty));
    let [then, otherwise] = [&cases[..1], rest].map(|cases| {
        builder.open();
        if let Some((result, value)) = result.zip(choose(builder, number, cases, ty, push)) {
            builder.effect(Op::Set(result, value));
        }
        builder.close()
    });
    let branch = builder.effect(Op::If { condition, then, otherwise });
    Some(result.map_or(branch, |result| builder.push(Op::Get(result), ty)))
}

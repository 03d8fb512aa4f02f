//! Holds each transfer function against concrete values.

use ir::{Binary, Compare, Scalar, Unary, eval};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::symbol::{Interval, Traits};
use super::{Algebra, Choice, Definition, Form, Purpose, Sampler, Spread};

const THREADS: usize = 40;

#[derive(Clone, Debug)]
enum Expression {
    Thread,
    Number(i64),
    /// An unknown that the whole block shares, with this many low zero bits.
    Unknown(u32),
    Not(Box<Expression>),
    Binary(Binary, Box<[Expression; 2]>),
    Compare(Compare, Box<[Expression; 2]>),
    Select(Box<[Expression; 3]>),
    /// To this type and back.
    Through(Scalar, Box<Expression>),
}

fn expressions(has_unknowns: bool) -> impl Strategy<Value = Expression> {
    use Binary::*;
    let number =
        prop_oneof![(0..7_u32).prop_map(|n| 1 << n), (1..7_u32).prop_map(|n| (1 << n) - 1), -40..40_i64];
    let unknown = (0..3_u32)
        .prop_map(move |n| if has_unknowns { Expression::Unknown(n * 3) } else { Expression::Thread });
    let leaf = prop_oneof![Just(Expression::Thread), number.prop_map(Expression::Number), unknown];
    leaf.prop_recursive(4, 16, 3, |inner| {
        let ops = vec![Add, Add, Subtract, Multiply, Multiply, Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight, Min, Max];
        let comparisons = vec![Compare::Equal, Compare::NotEqual, Compare::Less, Compare::LessOrEqual, Compare::Greater, Compare::GreaterOrEqual];
        let pair = || [inner.clone(), inner.clone()].prop_map(Box::new);
        prop_oneof![
            8 => (prop::sample::select(ops), pair()).prop_map(|(op, pair)| Expression::Binary(op, pair)),
            2 => (prop::sample::select(comparisons), pair()).prop_map(|(op, pair)| Expression::Compare(op, pair)),
            1 => [inner.clone(), inner.clone(), inner.clone()].prop_map(|three| Expression::Select(Box::new(three))),
            1 => inner.clone().prop_map(|a| Expression::Not(Box::new(a))),
            1 => (prop::sample::select(vec![Scalar::U8, Scalar::I16, Scalar::I64]), inner.clone())
                .prop_map(|(ty, a)| Expression::Through(ty, Box::new(a))),
        ]
    })
}

fn unknown(algebra: &mut Algebra, zeros: u32) -> Form {
    algebra.introduce(
        Definition::Argument(zeros),
        Traits::default(),
        Interval { min: 0, max: 31 << zeros },
        zeros,
        None,
    )
}

fn symbolic(algebra: &mut Algebra, ty: Scalar, expression: &Expression) -> Form {
    let mut of = |inner| symbolic(algebra, ty, inner);
    match expression {
        Expression::Thread => algebra.tabulate((0..THREADS as i64).collect()),
        Expression::Number(number) => Form::number(eval::normalize(ty, *number as u64) as i64),
        Expression::Unknown(zeros) => unknown(algebra, *zeros),
        Expression::Not(a) => {
            let a = of(a);
            algebra.unary(Unary::Not, ty, a)
        }
        Expression::Binary(op, pair) => {
            let [a, b] = pair.each_ref().map(of);
            let b =
                if matches!(op, Binary::ShiftLeft | Binary::ShiftRight) { algebra.settle(b, ty) } else { b };
            algebra.binary(*op, ty, a, b)
        }
        Expression::Compare(op, pair) => {
            let [a, b] = pair.each_ref().map(of);
            algebra.compare(*op, ty, a, b, false)
        }
        Expression::Select(three) => {
            let [condition, then, otherwise] = three.each_ref().map(of);
            let condition = algebra.convert(ty, Scalar::Bool, condition);
            algebra.select(ty, condition, then, otherwise)
        }
        Expression::Through(other, a) => {
            let a = of(a);
            let there = algebra.convert(ty, *other, a);
            algebra.convert(*other, ty, there)
        }
    }
}

/// None after a division by zero, and after an overflow unless `may_wrap`.
fn concrete(
    ty: Scalar,
    expression: &Expression,
    thread: u64,
    unknowns: &[i64],
    may_wrap: bool,
) -> Option<u64> {
    let of = |inner| concrete(ty, inner, thread, unknowns, may_wrap);
    let bits = match expression {
        Expression::Thread => thread,
        Expression::Number(number) => *number as u64,
        Expression::Unknown(zeros) => unknowns[*zeros as usize / 3] as u64,
        Expression::Not(a) => !of(a)?,
        Expression::Binary(op, pair) if may_wrap => eval::binary(*op, ty, of(&pair[0])?, of(&pair[1])?)?,
        Expression::Binary(Binary::ShiftLeft, pair) => {
            of(&pair[0])? << of(&pair[1]).filter(|&count| count < 31)?
        }
        Expression::Binary(op, pair) => eval::binary(*op, Scalar::I64, of(&pair[0])?, of(&pair[1])?)?,
        Expression::Compare(op, pair) => eval::compare(*op, ty, of(&pair[0])?, of(&pair[1])?).into(),
        Expression::Select(three) => [of(&three[2])?, of(&three[1])?][usize::from(of(&three[0])? != 0)],
        Expression::Through(other, a) => eval::normalize(*other, of(a)?),
    };
    let fits = bits == eval::normalize(ty, bits) && (bits as i64).unsigned_abs() < 1 << 31;
    let fits = fits && (ty.is_signed() || bits as i64 >= 0);
    (may_wrap || fits).then_some(eval::normalize(ty, bits))
}

fn check(ty: Scalar, expression: &Expression, round: u32, may_wrap: bool) -> Result<(), TestCaseError> {
    let mut algebra = Algebra::new(THREADS, Purpose::Hazards);
    let unknowns = [0, 3, 6].map(|zeros| unknown(&mut algebra, zeros));
    let form = symbolic(&mut algebra, ty, expression);
    let form = algebra.settle(form, ty);
    let truth = algebra.convert(ty, Scalar::Bool, form);
    let truth = algebra.truth(truth);
    let choice = Choice { round, has_large_sizes: false };
    let unknowns = unknowns.map(|unknown| Sampler::new(&algebra, choice, 0).lanes(unknown)[0]);
    let expected: Option<Vec<u64>> =
        (0..THREADS as u64).map(|thread| concrete(ty, expression, thread, &unknowns, may_wrap)).collect();
    let Some(expected) = expected else { return Ok(()) };
    let sampled = [0, 1].map(|warp| Sampler::new(&algebra, choice, warp).lanes(form));
    for (thread, &bits) in expected.iter().enumerate() {
        prop_assert_eq!(sampled[thread / 32][thread % 32], bits as i64, "thread {}", thread);
        prop_assert!(algebra.range(form).contains(Interval::point(bits as i64)));
        prop_assert!(bits.trailing_zeros() >= algebra.zeros(form).min(32));
        let side = if bits != 0 { truth.yes } else { truth.no };
        prop_assert!(side.may.contains(thread));
        let peer = match algebra.traits(form).spread {
            Spread::Block => 0,
            Spread::Warp => thread & !31,
            Spread::Lane => thread,
        };
        prop_assert_eq!(bits, expected[peer]);
    }
    Ok(())
}

fn types() -> impl Strategy<Value = Scalar> {
    prop::sample::select(vec![Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn known_values_are_exact_even_when_they_wrap(ty in types(), expression in expressions(false)) {
        check(ty, &expression, 0, true)?;
    }

    #[test]
    fn a_form_with_symbols_holds_for_each_of_their_values(ty in types(), expression in expressions(true), round in 0..33_u32) {
        check(ty, &expression, round, false)?;
    }
}

#[test]
fn a_quotient_and_its_remainder_make_the_whole_again() {
    let mut algebra = Algebra::new(THREADS, Purpose::Costs);
    let (thread, width) = (algebra.tabulate((0..THREADS as i64).collect()), unknown(&mut algebra, 0));
    let row = algebra.binary(Binary::Divide, Scalar::I32, thread, width);
    let column = algebra.binary(Binary::Remainder, Scalar::I32, thread, width);
    let row_start = algebra.binary(Binary::Multiply, Scalar::I32, row, width);
    assert_eq!(algebra.binary(Binary::Add, Scalar::I32, row_start, column), thread);
}

#[test]
fn a_lane_number_is_known_in_any_block() {
    let mut algebra = Algebra::new(THREADS, Purpose::Costs);
    let (thread, first) = (algebra.tabulate((0..THREADS as i64).collect()), unknown(&mut algebra, 6));
    let index = algebra.add(first, thread);
    let lane = algebra.binary(Binary::Remainder, Scalar::U32, index, Form::number(32));
    assert_eq!(lane, algebra.tabulate((0..THREADS as i64).map(|thread| thread % 32).collect()));
}

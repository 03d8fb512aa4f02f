use super::{Arithmetic, Format, Operation, Rounding};
use crate::Scalar;

/// Bits that often differ in few places, and often make a very small or a very large number.
fn operands(seed: u64) -> [f64; 3] {
    let mixed =
        |x: u64| (x.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ x >> 31).wrapping_mul(0xd6e8_feb8_6659_fd93);
    [1, 2, 3].map(|n| f64::from_bits(mixed(seed) ^ mixed(seed << 2 | n) >> (mixed(seed + n) >> 58) ^ n << 63))
}

#[test]
fn rounding_to_nearest_is_the_processor_s_and_lies_between_down_and_up() {
    for seed in 0..20_000 {
        let [a, b, c] = operands(seed);
        for (arithmetic, given, expected) in [
            (Arithmetic::Add, &[a, b][..], a + b),
            (Arithmetic::Multiply, &[a, b], a * b),
            (Arithmetic::Divide, &[a, b], a / b),
            (Arithmetic::Sqrt, &[a], a.sqrt()),
            (Arithmetic::Fma, &[a, b, c], a.mul_add(b, c)),
            (Arithmetic::Fma, &[a, b, -(a * b)], a.mul_add(b, -(a * b))),
        ] {
            let bits: Vec<u64> = given.iter().map(|number| number.to_bits()).collect();
            let [down, nearest, up] = [Rounding::Down, Rounding::Nearest, Rounding::Up].map(|rounding| {
                f64::from_bits(
                    Operation::Rounded(arithmetic, rounding).eval(Scalar::F64, Scalar::F64, &bits).unwrap(),
                )
            });
            if !expected.is_nan() {
                assert_eq!(nearest.to_bits(), expected.to_bits(), "{arithmetic:?} {given:?}");
                assert!([down, up].contains(&nearest) && (up == down || up == down.next_up()), "{given:?}");
            }
        }
    }
}

#[test]
fn every_number_of_a_small_format_comes_back_as_it_was() {
    use Format::*;
    for (format, bits) in
        [(E2m1, 4), (E2m3, 6), (E3m2, 6), (E4m3, 8), (E5m2, 8), (E8m0, 8), (F16, 16), (Bf16, 16)]
    {
        for value in (0..1 << bits).filter(|&value| !format.decode(value).is_nan()) {
            assert_eq!(format.encode(format.decode(value), Rounding::Zero, false), value, "{format:?}");
        }
    }
}

//! Floats as the GPU has them and Rust does not: rounding towards zero, up or down, and formats of
//! 4 to 19 bits.
//!
//! Each operation works out its result in integers, to more digits than any format has, and then rounds
//! once. Every operand fits an `f64`, or is an integer.

mod exact;
mod format;
#[cfg(test)]
mod tests;

pub use format::Format;

use crate::Scalar;
use crate::eval::to_f64;
use exact::Exact;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// A tie goes to the even neighbour.
    Nearest,
    /// A tie goes away from zero.
    NearestAway,
    Zero,
    Up,
    Down,
}

impl Rounding {
    /// By the name that CUDA or PTX has for it.
    pub fn from_name(name: &str) -> Option<Rounding> {
        Some(match name {
            "rn" => Rounding::Nearest,
            "rna" => Rounding::NearestAway,
            "rz" => Rounding::Zero,
            "ru" | "rp" => Rounding::Up,
            "rd" | "rm" => Rounding::Down,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Multiply,
    Divide,
    Sqrt,
    Fma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// On floats of one type.
    Rounded(Arithmetic, Rounding),
    /// From any number to the bits of a format. If it saturates, what is too large gives the largest
    /// finite value, even an infinity.
    Encode { format: Format, rounding: Rounding, saturates: bool },
    /// From the bits of a format to a float.
    Decode(Format),
    /// Makes a subnormal float a zero of the same sign.
    Flush,
}

impl Operation {
    /// Reads `add_rz`, `to_f32_ru`, `to_e4m3_rn_sat` and `from_e4m3`.
    pub fn from_name(name: &str) -> Option<Operation> {
        let words: Vec<&str> = name.split('_').collect();
        Some(match words[..] {
            ["from", format] => Operation::Decode(Format::from_name(format)?),
            ["to", format, rounding] | ["to", format, rounding, "sat"] => Operation::Encode {
                format: Format::from_name(format)?,
                rounding: Rounding::from_name(rounding)?,
                saturates: words.len() == 4,
            },
            [arithmetic, rounding] => {
                let arithmetic = match arithmetic {
                    "add" => Arithmetic::Add,
                    "mul" => Arithmetic::Multiply,
                    "div" => Arithmetic::Divide,
                    "sqrt" => Arithmetic::Sqrt,
                    "fma" => Arithmetic::Fma,
                    _ => return None,
                };
                Operation::Rounded(arithmetic, Rounding::from_name(rounding)?)
            }
            _ => return None,
        })
    }

    /// The type of what it gives for an operand of this type.
    pub fn result(self, operand: Scalar) -> Scalar {
        match self {
            Operation::Rounded(..) | Operation::Flush => operand,
            Operation::Encode { format, .. } => format.holder(),
            Operation::Decode(_) => Scalar::F32,
        }
    }

    /// None if the operands do not fit the operation.
    pub fn eval(self, from: Scalar, to: Scalar, operands: &[u64]) -> Option<u64> {
        match (self, operands) {
            (Operation::Rounded(arithmetic, rounding), _) => {
                let numbers: smallvec::SmallVec<[f64; 3]> =
                    operands.iter().map(|&bits| to_f64(from, bits)).collect();
                rounded(arithmetic, &numbers, Format::of(to)?, rounding)
            }
            (Operation::Encode { format, rounding, saturates }, &[bits]) => {
                Some(match Exact::of_integer(from, bits) {
                    Some(number) => format.round(number, rounding, saturates),
                    None => format.encode(to_f64(from, bits), rounding, saturates),
                })
            }
            (Operation::Decode(format), &[bits]) => {
                Some(Format::of(to)?.encode(format.decode(bits), Rounding::Nearest, false))
            }
            (Operation::Flush, &[bits]) => Some(Format::of(from)?.flush(bits)),
            _ => None,
        }
    }
}

fn rounded(arithmetic: Arithmetic, operands: &[f64], format: Format, rounding: Rounding) -> Option<u64> {
    let exact = |number| Exact::of(number);
    // Where there is no exact result, an operand is a zero, an infinity or a NaN, and `f64` has the answer.
    let (result, plain) = match (arithmetic, operands) {
        (Arithmetic::Add, &[a, b]) => return rounded(Arithmetic::Fma, &[a, 1.0, b], format, rounding),
        (Arithmetic::Multiply, &[a, b]) => (exact(a).zip(exact(b)).map(|(a, b)| a.times(b)), a * b),
        (Arithmetic::Divide, &[a, b]) => (exact(a).zip(exact(b)).map(|(a, b)| a.over(b)), a / b),
        (Arithmetic::Sqrt, &[a]) => (exact(a).filter(|_| a > 0.0).map(Exact::sqrt), a.sqrt()),
        (Arithmetic::Fma, &[a, b, c]) => {
            let product = exact(a).zip(exact(b)).map(|(a, b)| a.times(b)).filter(|_| c.is_finite());
            let sum = product.and_then(|product| exact(c).map_or(Some(product), |c| product.plus(c)));
            // Terms that cancel give -0 when rounding down, and +0 otherwise.
            (sum, if rounding == Rounding::Down { -(-a).mul_add(b, -c) } else { a.mul_add(b, c) })
        }
        _ => return None,
    };
    Some(match result {
        Some(number) => format.round(number, rounding, false),
        None => format.encode(plain, rounding, false),
    })
}

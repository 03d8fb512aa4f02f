//! The pure library functions, and what each computes.

use crate::eval::{from_f64, normalize, to_f64};
use crate::float::{Arithmetic, Rounding};
use crate::{Scalar, float};

macro_rules! functions {
    ($($variant:ident $name:literal,)*) => {
        /// Float functions work on every float type. `Fast*` are the hardware's approximations, such
        /// as `__sinf`: they cost less and need no frame, and are evaluated as the exact ones are.
        /// `Low24` extends the low 24 bits of a factor of `__mul24`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Math { $($variant,)* Float(float::Operation) }

        impl Math {
            pub fn from_name(name: &str) -> Option<Math> {
                match name { $($name => Some(Math::$variant),)* _ => float::Operation::from_name(name).map(Math::Float) }
            }

            pub fn name(self) -> &'static str {
                match self { $(Math::$variant => $name,)* Math::Float(_) => "round" }
            }
        }
    };
}

functions! {
    Abs "abs", Fma "fma", CopySign "copysign", Floor "floor", Ceil "ceil", Trunc "trunc", Round "round",
    Rint "rint", Sqrt "sqrt", Rsqrt "rsqrt", Cbrt "cbrt", Hypot "hypot", Remainder "remainder",
    Exp "exp", Exp2 "exp2", Exp10 "exp10", Expm1 "expm1", Log "log", Log2 "log2", Log10 "log10",
    Log1p "log1p", Pow "pow", Sin "sin", Cos "cos", Tan "tan", SinPi "sinpi", CosPi "cospi",
    Asin "asin", Acos "acos", Atan "atan", Atan2 "atan2", Sinh "sinh", Cosh "cosh", Tanh "tanh",
    Asinh "asinh", Acosh "acosh", Atanh "atanh", Erf "erf", Erfc "erfc", Gamma "tgamma",
    LogGamma "lgamma", J0 "j0", J1 "j1", Y0 "y0", Y1 "y1",
    FastExp "fast_exp", FastExp2 "fast_exp2", FastLog "fast_log", FastLog2 "fast_log2", FastPow "fast_pow",
    FastSin "fast_sin", FastCos "fast_cos", FastTan "fast_tan", FastTanh "fast_tanh",
    PopCount "popc", LeadingZeros "clz", FirstSet "ffs", ReverseBits "brev", MultiplyHigh "mulhi",
    BytePermute "byte_perm", Low24 "low24",
}

impl Math {
    /// The type of what it gives for a first operand of this type.
    pub fn result(self, operand: Scalar) -> Scalar {
        if let Math::Float(operation) = self { operation.result(operand) } else { operand }
    }

    /// `from` is the type of the first operand. None if the operands do not fit the function.
    pub fn eval(self, from: Scalar, to: Scalar, operands: &[u64]) -> Option<u64> {
        if let Math::Float(operation) = self {
            return operation.eval(from, to, operands);
        } else if (self, from) == (Math::Fma, Scalar::Bf16) {
            // Its sum can have more digits than an `f64`, and would be rounded twice.
            return float::Operation::Rounded(Arithmetic::Fma, Rounding::Nearest).eval(from, to, operands);
        } else if !from.is_float() {
            return self.of_integers(from, operands).map(|bits| normalize(to, bits));
        }
        let float = |bits| to_f64(from, bits);
        let value = match *operands {
            [a] => self.of_one(float(a))?,
            [a, b] => self.of_two(float(a), float(b))?,
            [a, b, c] if self == Math::Fma && from == Scalar::F32 => {
                (float(a) as f32).mul_add(float(b) as f32, float(c) as f32).into()
            }
            [a, b, c] if self == Math::Fma => float(a).mul_add(float(b), float(c)),
            _ => return None,
        };
        Some(from_f64(to, value))
    }

    fn of_one(self, x: f64) -> Option<f64> {
        use Math::*;
        Some(match self {
            Abs => x.abs(),
            Floor => x.floor(),
            Ceil => x.ceil(),
            Trunc => x.trunc(),
            Round => x.round(),
            Rint => x.round_ties_even(),
            Sqrt => x.sqrt(),
            Rsqrt => x.sqrt().recip(),
            Cbrt => libm::cbrt(x),
            Exp | FastExp => libm::exp(x),
            Exp2 | FastExp2 => libm::exp2(x),
            Exp10 => libm::exp10(x),
            Expm1 => libm::expm1(x),
            Log | FastLog => libm::log(x),
            Log2 | FastLog2 => libm::log2(x),
            Log10 => libm::log10(x),
            Log1p => libm::log1p(x),
            Sin | FastSin => libm::sin(x),
            Cos | FastCos => libm::cos(x),
            Tan | FastTan => libm::tan(x),
            SinPi => sin_pi(x),
            CosPi => sin_pi(x % 2.0 + 0.5),
            Asin => libm::asin(x),
            Acos => libm::acos(x),
            Atan => libm::atan(x),
            Sinh => libm::sinh(x),
            Cosh => libm::cosh(x),
            Tanh | FastTanh => libm::tanh(x),
            Asinh => libm::asinh(x),
            Acosh => libm::acosh(x),
            Atanh => libm::atanh(x),
            Erf => libm::erf(x),
            Erfc => libm::erfc(x),
            Gamma => libm::tgamma(x),
            LogGamma => libm::lgamma(x),
            J0 => libm::j0(x),
            J1 => libm::j1(x),
            Y0 => libm::y0(x),
            Y1 => libm::y1(x),
            _ => return None,
        })
    }

    fn of_two(self, x: f64, y: f64) -> Option<f64> {
        Some(match self {
            Math::CopySign => x.copysign(y),
            Math::Hypot => libm::hypot(x, y),
            Math::Remainder => libm::remainder(x, y),
            Math::Pow | Math::FastPow => libm::pow(x, y),
            Math::Atan2 => libm::atan2(x, y),
            _ => return None,
        })
    }

    fn of_integers(self, ty: Scalar, operands: &[u64]) -> Option<u64> {
        let width = ty.size() * 8;
        let top = |bits: u64| bits.unbounded_shl(64 - width);
        Some(match (self, operands) {
            (Math::Abs, &[a]) if ty.is_signed() => (a as i64).unsigned_abs(),
            (Math::Abs, &[a]) => a,
            (Math::Low24, &[a]) if ty.is_signed() => ((a << 40) as i64 >> 40) as u64,
            (Math::Low24, &[a]) => a & 0xff_ffff,
            (Math::PopCount, &[a]) => top(a).count_ones().into(),
            (Math::LeadingZeros, &[a]) => top(a).leading_zeros().min(width).into(),
            (Math::FirstSet, &[0]) => 0,
            (Math::FirstSet, &[a]) => u64::from(a.trailing_zeros()) + 1,
            (Math::ReverseBits, &[a]) => top(a).reverse_bits(),
            (Math::MultiplyHigh, &[a, b]) if ty.is_signed() => {
                ((i128::from(a as i64) * i128::from(b as i64)) >> width) as u64
            }
            (Math::MultiplyHigh, &[a, b]) => ((u128::from(a) * u128::from(b)) >> width) as u64,
            (Math::BytePermute, &[low, high, selector]) => {
                let bytes = (high << 32 | low & 0xffff_ffff).to_le_bytes();
                (0..4).map(|i| u64::from(bytes[(selector >> (4 * i)) as usize & 7]) << (8 * i)).sum()
            }
            _ => return None,
        })
    }
}

/// Exactly 0 at whole numbers, which `sin(PI * x)` is not.
fn sin_pi(x: f64) -> f64 {
    if x.fract() == 0.0 { 0.0f64.copysign(x) } else { libm::sin(x % 2.0 * std::f64::consts::PI) }
}

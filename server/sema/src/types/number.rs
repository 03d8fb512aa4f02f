//! The arithmetic types, and C++'s rules for mixing them.

use ir::Scalar;

/// In rising order of rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Number {
    Bool,
    Char,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    Unsigned,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Half,
    Bfloat16,
    Float,
    Double,
    LongDouble,
}

use Number::*;

impl Number {
    /// In the order of their declaration, each with its name and how it is held.
    pub const ALL: [(Number, &'static str, Scalar); 17] = [
        (Bool, "bool", Scalar::Bool),
        (Char, "char", Scalar::I8),
        (SignedChar, "signed char", Scalar::I8),
        (UnsignedChar, "unsigned char", Scalar::U8),
        (Short, "short", Scalar::I16),
        (UnsignedShort, "unsigned short", Scalar::U16),
        (Int, "int", Scalar::I32),
        (Unsigned, "unsigned int", Scalar::U32),
        (Long, "long", Scalar::I64),
        (UnsignedLong, "unsigned long", Scalar::U64),
        (LongLong, "long long", Scalar::I64),
        (UnsignedLongLong, "unsigned long long", Scalar::U64),
        (Half, "__half", Scalar::F16),
        (Bfloat16, "__nv_bfloat16", Scalar::Bf16),
        (Float, "float", Scalar::F32),
        (Double, "double", Scalar::F64),
        (LongDouble, "long double", Scalar::F64),
    ];

    pub fn name(self) -> &'static str {
        Number::ALL[self as usize].1
    }

    pub fn scalar(self) -> Scalar {
        Number::ALL[self as usize].2
    }

    pub fn from_scalar(scalar: Scalar) -> Option<Number> {
        Number::ALL.iter().find(|entry| entry.2 == scalar).map(|entry| entry.0)
    }

    pub fn is_integer(self) -> bool {
        self < Half
    }

    /// CUDA's headers make these two classes, so that converting one ranks as a user's conversion.
    pub fn is_16_bit_float(self) -> bool {
        matches!(self, Half | Bfloat16)
    }

    pub fn promoted(self) -> Number {
        self.max(Int)
    }

    /// The usual arithmetic conversions.
    pub fn common(self, other: Number) -> Number {
        match (self.promoted().min(other.promoted()), self.promoted().max(other.promoted())) {
            (UnsignedLong, LongLong) => UnsignedLongLong,
            (Half, Bfloat16) => Float,
            (_, higher) => higher,
        }
    }
}

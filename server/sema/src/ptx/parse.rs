//! Cuts PTX text into instructions.

use ir::Scalar;

pub struct Instruction<'a> {
    /// The predicate register of `@p`, with its `!` if it has one.
    pub guard: Option<&'a str>,
    /// `ld`
    pub name: &'a str,
    /// `global`, `v4`, `f32`
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<&'a str>,
}

impl Instruction<'_> {
    /// `shared` also stands for `shared::cta`.
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|own| own.split("::").next() == Some(modifier))
    }

    pub fn types(&self) -> impl DoubleEndedIterator<Item = Scalar> {
        self.modifiers.iter().filter_map(|name| scalar(name))
    }

    pub fn ty(&self) -> Option<Scalar> {
        self.types().next_back()
    }
}

pub fn without_comments(template: &str) -> String {
    let lines: Vec<&str> = template.lines().filter_map(|line| line.split("//").next()).collect();
    lines.join("\n").replace("%%", "%")
}

/// Declarations and the braces of scopes are dropped. None if there is a label or a branch.
pub fn instructions(text: &str) -> Option<Vec<Instruction<'_>>> {
    let statements = text.split(';').map(|statement| {
        statement.trim_start_matches(|c: char| c.is_whitespace() || c == '{' || c == '}').trim_end()
    });
    statements
        .filter(|statement| !statement.is_empty() && !statement.starts_with('.'))
        .map(instruction)
        .collect()
}

fn instruction(statement: &str) -> Option<Instruction<'_>> {
    let (guard, rest) = match statement.strip_prefix('@').map(first_word) {
        Some((guard, rest)) => (Some(guard), rest),
        None => (None, statement),
    };
    let (opcode, operands) = first_word(rest);
    let mut parts = opcode.split('.');
    let name = parts.next().filter(|name| !name.contains(':') && !["bra", "brx", "call"].contains(name))?;
    Some(Instruction { guard, name, modifiers: parts.collect(), operands: split_operands(operands) })
}

fn first_word(text: &str) -> (&str, &str) {
    let end = text.char_indices().skip(1).find(|&(_, c)| c.is_whitespace() || c == '{' || c == '[');
    let (word, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    (word, rest.trim_start())
}

fn split_operands(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let separates = |c: char| {
        depth += i32::from(c == '{' || c == '[') - i32::from(c == '}' || c == ']');
        c == ',' && depth == 0
    };
    text.split(separates).map(str::trim).filter(|operand| !operand.is_empty()).collect()
}

/// The registers of `{a, b}` or `a|p`; else the operand alone.
pub fn elements(operand: &str) -> Vec<&str> {
    operand.trim_matches(['{', '}']).split([',', '|']).map(str::trim).collect()
}

/// Its bits, and the type that its spelling gives it.
pub fn literal(text: &str) -> Option<(Scalar, u64)> {
    let digits = text.trim_start_matches('-').trim_end_matches('U');
    let hexadecimal = || u64::from_str_radix(&digits[2..], 16).ok();
    let magnitude = match digits.get(..2) {
        Some("0f" | "0F") => return Some((Scalar::F32, hexadecimal()?)),
        Some("0d" | "0D") => return Some((Scalar::F64, hexadecimal()?)),
        Some("0x" | "0X") => hexadecimal()?,
        Some("0b" | "0B") => u64::from_str_radix(&digits[2..], 2).ok()?,
        _ if digits.contains('.') => return Some((Scalar::F64, text.parse::<f64>().ok()?.to_bits())),
        _ => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }).ok()?,
    };
    Some((Scalar::I64, if text.starts_with('-') { magnitude.wrapping_neg() } else { magnitude }))
}

fn scalar(name: &str) -> Option<Scalar> {
    Some(match name {
        "pred" => Scalar::Bool,
        "b8" | "u8" => Scalar::U8,
        "b16" | "u16" => Scalar::U16,
        "b32" | "u32" => Scalar::U32,
        "b64" | "u64" => Scalar::U64,
        "s8" => Scalar::I8,
        "s16" => Scalar::I16,
        "s32" => Scalar::I32,
        "s64" => Scalar::I64,
        "f16" => Scalar::F16,
        "bf16" => Scalar::Bf16,
        "f32" => Scalar::F32,
        "f64" => Scalar::F64,
        _ => return None,
    })
}

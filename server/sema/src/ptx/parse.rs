//! Cuts PTX text into labels, declarations and instructions.

use ir::Scalar;
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub enum Statement<'a> {
    Label(&'a str),
    /// `.reg .pred p, q`: a name may end in `<4>`, for four that are numbered.
    Registers(Scalar, Vec<&'a str>),
    Instruction(Instruction<'a>),
}

#[derive(Clone)]
pub struct Instruction<'a> {
    /// The predicate register of `@p`, with its `!` if it has one.
    pub guard: Option<&'a str>,
    /// `ld`
    pub name: &'a str,
    /// `global`, `v4`, `f32`
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<&'a str>,
}

impl<'a> Instruction<'a> {
    /// `shared` also stands for `shared::cta`.
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|own| *own == modifier || own.split("::").next() == Some(modifier))
    }

    /// What the first row gives whose modifier it has.
    pub fn choose<T: Copy>(&self, rows: &[(&str, T)]) -> Option<T> {
        rows.iter().find(|(modifier, _)| self.has(modifier)).map(|&(_, chosen)| chosen)
    }

    pub fn types(&self) -> impl DoubleEndedIterator<Item = Scalar> {
        self.modifiers.iter().filter_map(|name| scalar(name))
    }

    pub fn ty(&self) -> Option<Scalar> {
        self.types().next_back()
    }

    /// The registers of its first operand, which it writes if it writes any.
    pub fn targets(&self) -> Vec<&'a str> {
        self.operands
            .first()
            .filter(|first| !first.starts_with('['))
            .map_or(Vec::new(), |first| elements(first))
    }
}

/// The text of one statement.
pub struct Piece {
    pub text: String,
    /// Whether its scope is still open where the template ends.
    pub outlives_statement: bool,
}

/// The statements of a template, without comments or the braces of scopes. A label or a register that
/// several scopes declare gets a name of its own in each.
pub fn flatten(template: &str) -> Vec<Piece> {
    let text = without_comments(template);
    let (mut open, mut scopes) = (vec![0], 0);
    let mut pieces = Vec::new();
    for mut rest in text.split(';').map(str::trim) {
        while !rest.is_empty() {
            let length = match rest.as_bytes()[0] {
                b'{' => {
                    scopes += 1;
                    open.push(scopes);
                    1
                }
                b'}' => {
                    open.pop();
                    1
                }
                _ => {
                    let length = label_length(rest).unwrap_or(rest.len());
                    pieces.push((&rest[..length], open[open.len().saturating_sub(MAX_DEPTH)..].to_vec()));
                    length
                }
            };
            rest = rest[length..].trim_start();
        }
    }
    let outlives = pieces.iter().map(|(_, around)| around.last().is_none_or(|scope| open.contains(scope)));
    let renamed = rename_repeated(&pieces).into_iter().zip(outlives);
    renamed.map(|(text, outlives_statement)| Piece { text, outlives_statement }).collect()
}

/// How many scopes around a statement are searched for a name.
const MAX_DEPTH: usize = 16;

/// As many as a thread has.
pub const MAX_REGISTERS: usize = 256;

/// The registers that a name in a declaration stands for: `r<2>` is `r0` and `r1`.
pub fn numbered(name: &str) -> Vec<String> {
    let count = name.strip_suffix('>').and_then(|name| name.split_once('<'));
    match count.and_then(|(stem, count)| Some((stem, count.parse::<usize>().ok()?))) {
        Some((stem, count)) => {
            (0..count.min(MAX_REGISTERS)).map(|number| format!("{stem}{number}")).collect()
        }
        None => vec![name.to_owned()],
    }
}

fn without_comments(template: &str) -> String {
    let lines: Vec<&str> = template.lines().filter_map(|line| line.split("//").next()).collect();
    // `%=` is a number that differs for each copy of the statement.
    let text = lines.join("\n").replace("%=", "").replace("%%", "%");
    let mut parts = text.split("/*");
    let first = parts.next();
    first.into_iter().chain(parts.filter_map(|part| Some(part.split_once("*/")?.1))).collect()
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$%".contains(c)
}

/// With its colon.
fn label_length(text: &str) -> Option<usize> {
    let rest = text.trim_start_matches(is_in_name).trim_start();
    (rest.starts_with(':') && !rest.starts_with("::")).then(|| text.len() - rest.len() + 1)
}

/// Each piece comes with the scopes around it, the innermost last.
fn rename_repeated(pieces: &[(&str, Vec<usize>)]) -> Vec<String> {
    let mut homes: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (text, open) in pieces.iter().filter(|(text, _)| text.starts_with('.') || text.ends_with(':')) {
        let names = match statement(text) {
            Some(Statement::Label(name)) => vec![name],
            Some(Statement::Registers(_, names)) => names,
            _ => Vec::new(),
        };
        names.into_iter().for_each(|name| homes.entry(name).or_default().extend(open.last()));
    }
    homes.retain(|_, scopes| scopes.len() > 1);
    let rename = |(text, open): &(&str, Vec<usize>)| {
        let mut renamed = String::new();
        for word in text.split_inclusive(|c| !is_in_name(c)) {
            let name = word.trim_end_matches(|c| !is_in_name(c));
            let scopes = homes.get(name).filter(|_| !renamed.ends_with('.'));
            match scopes.and_then(|scopes| open.iter().rfind(|scope| scopes.contains(scope))) {
                Some(scope) => renamed += &format!("{name}${scope}{}", &word[name.len()..]),
                None => renamed += word,
            }
        }
        renamed
    };
    pieces.iter().map(|piece| if homes.is_empty() { piece.0.to_owned() } else { rename(piece) }).collect()
}

/// None for a directive that declares no register.
pub fn statement(text: &str) -> Option<Statement<'_>> {
    if let Some(label) = text.strip_suffix(':') {
        return Some(Statement::Label(label.trim_end()));
    }
    if text.starts_with('.') {
        let (ty, names) = first_word(text.strip_prefix(".reg")?.trim_start());
        let ty = scalar(ty.trim_start_matches('.')).unwrap_or(Scalar::U32);
        return Some(Statement::Registers(ty, split_operands(names)));
    }
    let (guard, rest) = match text.strip_prefix('@').map(|rest| first_word(rest.trim_start())) {
        Some((guard, rest)) => (Some(guard), rest),
        None => (None, text),
    };
    let (opcode, operands) = first_word(rest);
    let mut parts = opcode.split('.');
    let (name, modifiers) = (parts.next()?, parts.collect());
    Some(Statement::Instruction(Instruction { guard, name, modifiers, operands: split_operands(operands) }))
}

fn first_word(text: &str) -> (&str, &str) {
    let end = text.char_indices().skip(1).find(|&(_, c)| c.is_whitespace() || c == '{' || c == '[');
    let (word, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    (word, rest.trim_start())
}

pub fn split_operands(text: &str) -> Vec<&str> {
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

pub fn scalar(name: &str) -> Option<Scalar> {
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

//! A product of numbers, named constants and variables, which keeps the words that the source has for them.

use std::ops::Range;

use ir::VariableId;
use syntax::Name;

use super::code::Code;

/// Two are equal only if they are so in every instance and build.
#[derive(Clone, PartialEq, Eq)]
pub struct Product {
    /// That of the numbers which are written out.
    pub literal: u64,
    /// The macros, constants and template parameters, in order.
    pub names: Vec<String>,
    /// What those two come to in this instance.
    pub number: u64,
    /// Those that never change, in order.
    pub variables: Vec<VariableId>,
}

impl Product {
    pub const ONE: Product = Product { literal: 1, names: Vec::new(), number: 1, variables: Vec::new() };

    /// Of a constant's text. What is no plain product counts as one factor.
    pub fn of_constant(code: Code, text: Range<usize>, number: u64) -> Product {
        let mut words = Vec::from_iter(code.written.words(text.clone()).map(|word| word.name));
        if !words.iter().any(|word| word.is_identifier()) {
            return Product { literal: number, number, ..Product::ONE };
        }
        words.retain(|word| *word != "(" && *word != ")");
        // `#define W 32 + 32` is no factor of `W * H`.
        let is_one_operand = |name: Name| {
            code.texts.defines(name).all(|(_, define)| match &define.body[..] {
                [first, .., last] => *first == "(" && *last == ")",
                _ => true,
            })
        };
        let factor = |word: &Name| match word.as_str().parse() {
            Ok(literal) => Some(Product { literal, ..Product::ONE }),
            Err(_) => (word.is_identifier()
                && code.texts.expansion(*word).iter().chain([word]).all(|&it| is_one_operand(it)))
            .then(|| Product { names: vec![word.to_string()], ..Product::ONE }),
        };
        let product = words.split(|word| *word == "*").try_fold(Product::ONE, |product, part| match part {
            [word] => product.times(factor(word)?),
            _ => None,
        });
        Product { number, ..product.unwrap_or(Product { names: vec![code.operand(text)], ..Product::ONE }) }
    }

    pub fn times(mut self, other: Product) -> Option<Product> {
        self.variables.extend(other.variables);
        self.variables.sort_unstable();
        self.names.extend(other.names);
        self.names.sort_unstable();
        let (literal, number) =
            (self.literal.checked_mul(other.literal)?, self.number.checked_mul(other.number)?);
        Some(Product { literal, number, ..self })
    }

    pub fn over(mut self, other: &Product) -> Option<Product> {
        for variable in &other.variables {
            self.variables.remove(self.variables.iter().position(|it| it == variable)?);
        }
        for name in &other.names {
            self.names.remove(self.names.iter().position(|it| it == name)?);
        }
        let exactly = |a: u64, b: u64| (a.checked_rem(b)? == 0).then(|| a / b);
        let (literal, number) = (exactly(self.literal, other.literal)?, exactly(self.number, other.number)?);
        Some(Product { literal, number, ..self })
    }
}

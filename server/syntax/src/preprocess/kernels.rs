//! What is done to the head of a kernel as it is written out.

use super::Preprocessor;
use crate::lexer::tokenize;
use crate::token::{Kind, Token};

impl Preprocessor<'_> {
    pub(super) fn write(&mut self, token: Token) {
        match token.text() {
            "void" | "__launch_bounds__" => self.stream.resolve_kernel_macro(),
            "{" if !self.options.instances.is_empty() => self.instantiate_as_told(),
            _ => {}
        }
        self.stream.make_room(|| self.input.lexer.tokens_left());
        self.stream.push(token);
    }

    /// An instance in the options acts as an `instantiate` comment on each template of its name.
    fn instantiate_as_told(&mut self) {
        let head = self.stream.head().to_vec();
        if !["__global__", "template"].iter().all(|word| head.iter().any(|token| token.text() == *word)) {
            return;
        }
        for instance in &self.options.instances {
            let Some((name, args)) = instance.split_once('<') else { continue };
            let name = name.rsplit("::").next().unwrap_or(name).trim();
            let Some(pair) = head.windows(2).find(|pair| pair[0].text() == name && pair[1].text() == "(")
            else {
                continue;
            };
            let span = pair[0].span;
            let args =
                self.expand_all(&tokenize(args.trim_end().strip_suffix('>').unwrap_or(args), span), span);
            let [open, close] = ["<", ">"].map(|text| Token::new(Kind::Punct, text, span));
            self.stream.add_directive([&[open], &args[..], &[close]].concat());
        }
    }
}

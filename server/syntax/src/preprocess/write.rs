//! Writes tokens out, and mends the head of a kernel on the way.

use super::Preprocessor;
use super::expand::{Repeats, is_builtin};
use crate::lexer::tokenize;
use crate::limits;
use crate::token::{Kind, Token};

impl Preprocessor<'_> {
    /// Copies the input for as long as no token of it needs anything done, which holds for nearly all of a header.
    pub(super) fn write_plain_tokens(&mut self) {
        if self.is_stopped || !self.pending.is_empty() {
            return;
        }
        let Preprocessor { input, macros, stream, .. } = self;
        let room = stream.make_room(|so_far| input.lexer.tokens_left(so_far));
        let most = room.min(limits::UNIT_TOKENS.saturating_sub(self.tokens_spent));
        let (mut count, has_instances) = (0, !self.options.instances.is_empty());
        input.lexer.take_while(|token| {
            let is_plain = match (token.kind, token.text()) {
                _ if count == most => false,
                (Kind::Punct, "#") | (Kind::Word, "void" | "__launch_bounds__") => false,
                (Kind::Punct, "{") => !has_instances,
                (Kind::Word, text) => !is_builtin(text) && macros.get(token.name).is_none(),
                _ => true,
            };
            if is_plain {
                stream.push(token);
                count += 1;
            }
            is_plain
        });
        self.tokens_spent += count;
        (self.outermost_use.1, self.repeats) = (self.tokens_spent, Repeats::Written);
    }

    pub(super) fn write(&mut self, token: Token) {
        match token.text() {
            "void" | "__launch_bounds__" => self.stream.resolve_kernel_macro(),
            "{" if !self.options.instances.is_empty() => self.instantiate_as_told(),
            _ => {}
        }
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

//! Rewrites CUDA as the plain C++ that tree-sitter knows, with every byte at its own offset.

use std::ops::Range;

use super::Written;
use crate::token::{Token, Word};

/// Directives and CUDA's own words become blanks, and `k<<<grid, block>>>(a)` becomes `k(  grid, block)  (a)`.
pub fn rewrite(written: &Written) -> Vec<u8> {
    let mut text = written.file.text.clone().into_bytes();
    let mut replace = |range: Range<usize>, first: u8| {
        let Some(bytes) = text.get_mut(range).filter(|bytes| !bytes.is_empty()) else { return };
        bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        bytes[0] = first;
    };
    written.directives.iter().for_each(|directive| replace(directive.extent.clone(), b' '));
    let tokens = written.tokens_in(0..written.file.text.len());
    let (mut at, mut is_in_launch) = (0, false);
    while let Some(token) = tokens.get(at) {
        let pair = (token.text(), tokens.get(at + 1).map_or("", Token::text));
        let is_cuda = token.text().starts_with("__");
        let (count, first) = match (token.name.word(), pair) {
            (_, ("<<", "<") | ("<", "<<")) => (2, b'('),
            (_, (">>", ">") | (">", ">>")) if is_in_launch => (2, b')'),
            (Word::Specifier, _) if is_cuda => (1, b' '),
            (Word::Attribute, (_, "(")) | (_, ("_Pragma", "(")) => {
                (1 + group_length(&tokens[at + 1..]), b' ')
            }
            _ => {
                is_in_launch &= token.text() != ";";
                at += 1;
                continue;
            }
        };
        is_in_launch = first == b'(' || is_in_launch && first != b')';
        replace(token.span.to(tokens[at + count - 1].span).range(), first);
        at += count;
    }
    text
}

/// The tokens of the parentheses that `tokens` starts with. One if they are not closed soon.
pub fn group_length(tokens: &[Token]) -> usize {
    const LONGEST: usize = 4096;
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += i32::from(token.text() == "(") - i32::from(token.text() == ")");
        depth == 0
    };
    tokens.iter().take(LONGEST).position(closes).map_or(1, |last| last + 1)
}

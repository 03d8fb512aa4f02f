//! Text to tokens.

use std::sync::Arc;

use source::{File, FileId, Span};

use crate::Name;
use crate::token::{Kind, Spacing, Token};

const COMMENT_MARK: &str = "cudalint:";

#[derive(Clone)]
pub struct Lexer {
    pub file: Arc<File>,
    /// For text taken out of another file: the bytes there, from and to, that each byte stands for.
    origins: Option<Arc<[(u32, u32)]>>,
    at: usize,
    /// Of the next token, as far as the blanks skipped so far tell.
    spacing: Spacing,
}

/// The tokens of a short text, all with one span.
pub fn tokenize(text: &str, span: Span) -> Vec<Token> {
    let mut lexer = Lexer::of_text(text);
    let tokens = std::iter::from_fn(|| lexer.next_token()).filter(|token| token.kind != Kind::Comment);
    tokens.map(|token| Token { span, spacing: token.spacing.min(Spacing::Space), ..token }).collect()
}

impl Lexer {
    pub fn new(file: Arc<File>, origins: Option<Arc<[(u32, u32)]>>) -> Lexer {
        let at = if file.text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        Lexer { file, origins, at, spacing: Spacing::FirstColumn }
    }

    pub fn of_text(text: &str) -> Lexer {
        Lexer::new(Arc::new(File::new(FileId::BUILTIN, Default::default(), text.to_owned())), None)
    }

    pub fn next_token(&mut self) -> Option<Token> {
        self.skip_blanks(true).or_else(|| self.take_token())
    }

    /// Gives tokens to `take`, up to a comment for cudalint or one that it refuses, which is left unread.
    #[inline]
    pub fn take_while(&mut self, mut take: impl FnMut(Token) -> bool) {
        loop {
            let before = (self.at, self.spacing);
            let is_joined = matches!(self.rest().first(), Some(b'!'..=b'.' | b'0'..=b'[' | b'a'..));
            let is_at_comment = !is_joined && self.skip_blanks(true).is_some();
            if !is_at_comment
                && let Some(token) = self.take_token()
                && take(token)
            {
                continue;
            }
            (self.at, self.spacing) = before;
            return;
        }
    }

    /// The next token, unless it is on another line.
    pub fn next_on_line(&mut self) -> Option<Token> {
        self.skip_blanks(false).or_else(|| self.take_token())
    }

    /// Whether the next token starts with this byte. Comments for cudalint count as tokens.
    pub fn is_before(&mut self, byte: u8) -> bool {
        let (at, spacing) = (self.at, self.spacing);
        let found = self.skip_blanks(true).is_none() && self.rest().first() == Some(&byte);
        (self.at, self.spacing) = (at, spacing);
        found
    }

    /// Moves past the next `#` that starts a line, making no tokens. False at the end of the text.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            while self.skip_blanks(true).is_some() {}
            let Some(&first) = self.rest().first() else { return false };
            let starts_line = std::mem::replace(&mut self.spacing, Spacing::Joined) >= Spacing::IndentedLine;
            self.at += scan(self.rest()).1;
            if starts_line && first == b'#' {
                return true;
            }
            // Only these bytes can begin something that hides a line's end, or a `#` after it.
            let plain = self.rest().iter().take_while(|b| !matches!(b, b'\n' | b'/' | b'"' | b'\'' | b'\\'));
            let run = &self.rest()[..plain.count()];
            self.at += run.len() - run.iter().rev().take_while(|&&byte| is_word_byte(byte)).count();
        }
    }

    /// The line on which the last token ends, as far as that token's end.
    pub fn line_so_far(&self) -> Span {
        let before = &self.file.text.as_bytes()[..self.at];
        self.span(before.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1), self.at)
    }

    /// How many bytes of the text have been read.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// About how many tokens are still to come, if those so far are `so_far`.
    pub fn tokens_left(&self, so_far: usize) -> usize {
        let left = self.rest().len();
        (so_far.saturating_mul(left) / self.at.max(1)).min(left)
    }

    pub fn whole(&self) -> Span {
        self.span(0, self.file.text.len())
    }

    fn rest(&self) -> &[u8] {
        &self.file.text.as_bytes()[self.at..]
    }

    #[inline]
    fn span(&self, start: usize, end: usize) -> Span {
        match &self.origins {
            _ if self.file.id == FileId::BUILTIN => Span::default(),
            Some(origins) => original_span(self.file.id, origins, start, end),
            None => Span { file: self.file.id, start: start as u32, end: end as u32 },
        }
    }

    /// Stops early at a comment that is meant for cudalint, and gives it.
    fn skip_blanks(&mut self, across_lines: bool) -> Option<Token> {
        loop {
            let rest = self.rest();
            let (length, is_comment) = match rest {
                [b'\n', ..] | [b'\r', ..] if across_lines => {
                    self.at += 1;
                    self.spacing = Spacing::FirstColumn;
                    continue;
                }
                [b' ', ..] => (rest.iter().position(|&byte| byte != b' ').unwrap_or(rest.len()), false),
                [b'\t' | 0x0b | 0x0c | 0x1a, ..] => (1, false),
                [b'/', b'/', ..] => (line_comment_length(rest), true),
                [b'/', b'*', ..] => (block_comment_length(rest), true),
                [b'\\', ..] if splice_length(rest) > 0 => {
                    self.at += splice_length(rest);
                    continue;
                }
                _ => return None,
            };
            let start = self.at;
            self.at += length;
            self.spacing =
                if self.spacing <= Spacing::Space { Spacing::Space } else { Spacing::IndentedLine };
            if is_comment && let Some(token) = self.comment(start) {
                return Some(token);
            }
        }
    }

    fn comment(&self, start: usize) -> Option<Token> {
        let comment = &self.file.text[start..self.at];
        let inner =
            &comment[comment.bytes().position(|byte| !matches!(byte, b'/' | b'*' | b' ' | b'\t'))?..];
        let text = inner.strip_prefix(COMMENT_MARK)?.trim_end_matches("*/").trim();
        Some(Token { spacing: self.spacing, ..Token::new(Kind::Comment, text, self.span(start, self.at)) })
    }

    // A token that comes back through memory stalls the processor, for an eighth of the time of a large header.
    #[inline(always)]
    fn take_token(&mut self) -> Option<Token> {
        let rest = self.rest();
        if matches!(rest.first()?, b'\n' | b'\r') {
            return None;
        }
        let start = self.at;
        let (kind, length) = scan(rest);
        let is_spliced = rest.get(length) == Some(&b'\\') && !matches!(kind, Kind::String | Kind::Char);
        let (kind, name, length) = match is_spliced {
            true => scan_spliced(&self.file.text[start..]),
            false => (kind, Name::new(&self.file.text[start..start + length]), length),
        };
        self.at += length;
        let spacing = std::mem::replace(&mut self.spacing, Spacing::Joined);
        Some(Token { name, span: self.span(start, self.at), kind, spacing, is_painted: false })
    }
}

fn original_span(file: FileId, origins: &[(u32, u32)], start: usize, end: usize) -> Span {
    let place = |at: usize| {
        let (start, end) = origins.get(at).or(origins.last()).copied().unwrap_or_default();
        Span::new(file, start, end)
    };
    place(start).to(place(end.saturating_sub(1).max(start)))
}

/// The length of the backslash and line end that `text` starts with, or 0.
pub fn splice_length(text: &[u8]) -> usize {
    let [b'\\', rest @ ..] = text else { return 0 };
    let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    match rest[blanks..] {
        [b'\r', b'\n', ..] => blanks + 3,
        [b'\n' | b'\r', ..] => blanks + 2,
        _ => 0,
    }
}

fn line_comment_length(text: &[u8]) -> usize {
    let mut at = 0;
    while let Some(found) = memchr::memchr3(b'\n', b'\r', b'\\', &text[at..]) {
        at += found;
        if text[at] != b'\\' {
            return at;
        }
        at += splice_length(&text[at..]).max(1);
    }
    text.len()
}

fn block_comment_length(text: &[u8]) -> usize {
    let mut slashes = memchr::memchr_iter(b'/', text);
    slashes.find(|&at| at > 2 && text[at - 1] == b'*').map_or(text.len(), |at| at + 1)
}

/// Reads a token that may go on after a line splice.
fn scan_spliced(text: &str) -> (Kind, Name, usize) {
    let (mut joined, mut ends, mut at) = (String::new(), Vec::new(), 0);
    while let Some(next) = text[at..].chars().next() {
        let splice = splice_length(&text.as_bytes()[at..]);
        if splice > 0 && at > 0 {
            at += splice;
            continue;
        }
        if at > 0 && (next.is_ascii_whitespace() || joined.len() > 255) {
            break;
        }
        at += next.len_utf8();
        joined.push(next);
        ends.resize(joined.len(), at);
    }
    let (kind, length) = scan(joined.as_bytes());
    (kind, Name::new(&joined[..length]), ends[length - 1])
}

fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut at) = ([true; 256], 0u8);
        while at < 0x80 {
            table[at as usize] = at.is_ascii_alphanumeric() || at == b'_' || at == b'$';
            at += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// The kind and length of the token that `text`, which is not empty, starts with.
fn scan(text: &[u8]) -> (Kind, usize) {
    match text {
        [b'(' | b')' | b',' | b';', ..] => (Kind::Punct, 1),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(text)),
        [b'"' | b'\'', ..] => quoted(text, 0),
        [first, ..] if is_word_byte(*first) => {
            let length = text.iter().position(|&byte| !is_word_byte(byte)).unwrap_or(text.len());
            let literal = match (text.get(length), &text[..length]) {
                (Some(b'"' | b'\''), b"L" | b"u" | b"U" | b"u8") => Some(quoted(text, length)),
                (Some(b'"'), b"R" | b"LR" | b"uR" | b"UR" | b"u8R") => raw_string(text, length),
                _ => None,
            };
            literal.unwrap_or((Kind::Word, length))
        }
        [b'<', b'=', b'>', ..] => (Kind::Punct, 3),
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] | [b'.', b'.', b'.', ..] | [b'-', b'>', b'*', ..] => {
            (Kind::Punct, 3)
        }
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!', b'=', ..]
        | [b'-', b'>', ..]
        | [b'.', b'*', ..] => (Kind::Punct, 2),
        [first @ (b'+' | b'-' | b'&' | b'|' | b'<' | b'>' | b':' | b'#'), second, ..] if first == second => {
            (Kind::Punct, 2)
        }
        _ => (Kind::Punct, 1),
    }
}

fn number_length(text: &[u8]) -> usize {
    let continues = |at: usize| match text[at] {
        b'+' | b'-' => matches!(text[at - 1], b'e' | b'E' | b'p' | b'P'),
        b'\'' => text.get(at + 1).is_some_and(u8::is_ascii_alphanumeric),
        byte => byte == b'.' || is_word_byte(byte),
    };
    (1..text.len()).find(|&at| !continues(at)).unwrap_or(text.len())
}

/// One that is not closed on its line is a stray token that takes the rest of that line.
fn quoted(text: &[u8], open: usize) -> (Kind, usize) {
    let mut at = open + 1;
    loop {
        match text.get(at) {
            None | Some(b'\n' | b'\r') => return (Kind::Punct, at.min(text.len())),
            Some(b'\\') => at += splice_length(&text[at..]).max(2),
            Some(b'"') if text[open] == b'"' => return (Kind::String, at + 1),
            Some(b'\'') if text[open] == b'\'' => return (Kind::Char, at + 1),
            _ => at += 1,
        }
    }
}

/// One that is never closed takes the rest of the text.
fn raw_string(text: &[u8], open: usize) -> Option<(Kind, usize)> {
    let rest = &text[open + 1..];
    let delimiter = &rest[..rest.iter().take(17).position(|&byte| byte == b'(')?];
    let closer = [b")", delimiter, b"\""].concat();
    let found = rest.windows(closer.len()).position(|window| window == closer);
    Some((Kind::String, found.map_or(text.len(), |at| open + 1 + at + closer.len())))
}

//! Splits PTX text into tokens.

use super::{Error, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Identifier,
    /// A dot and a word, such as `.reg`, `.2d` or `.shared::cluster`.
    Directive,
    Number,
    String,
    Punctuation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

/// The tokens of `text`, the last being [`Kind::End`].
pub(super) fn tokenize(text: &str) -> Result<Vec<Token<'_>>, Error> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::new();
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    while start < bytes.len() {
        let unclosed = |what| Error::new(Span { start, end: start + 1 }, format!("this {what} is never closed"));
        let (kind, end) = match &bytes[start..] {
            [b' ' | b'\t'..=b'\r' | 0, ..] => (None, start + 1),
            [b'/', b'/', ..]
            | [b'@', b'@', ..]
            | [b'#', b'l', b'i', b'n', b'e', ..]
            | [b'#', b' ', b'0'..=b'9', ..] => {
                (None, text[start..].find('\n').map_or(text.len(), |length| start + length))
            }
            [b'/', b'*', ..] => (None, start + 4 + text[start + 2..].find("*/").ok_or_else(|| unclosed("comment"))?),
            [b'"', ..] => (Some(Kind::String), string_end(bytes, start).ok_or_else(|| unclosed("string"))?),
            [b'0'..=b'9', ..] => (Some(Kind::Number), number_end(bytes, start)),
            [b'.', next, ..] if is_word(*next) => (Some(Kind::Directive), directive_end(bytes, start)),
            [b'%', next, ..] if is_word(*next) => (Some(Kind::Identifier), word_end(bytes, start + 1)),
            [first, ..] if is_word(*first) => (Some(Kind::Identifier), word_end(bytes, start)),
            [b'<', b'<' | b'=', ..] | [b'>', b'>' | b'=', ..] | [b'=' | b'!', b'=', ..] => {
                (Some(Kind::Punctuation), start + 2)
            }
            [b'&', b'&', ..] | [b'|', b'|', ..] => (Some(Kind::Punctuation), start + 2),
            [first, ..] if b"{}[]()<>,;:@!=+-*/%&|^~?".contains(first) => (Some(Kind::Punctuation), start + 1),
            _ => {
                let span = Span { start, end: text.ceil_char_boundary(start + 1) };
                return Err(Error::new(span, format!("PTX has no character `{}`", &text[start..span.end])));
            }
        };
        if let Some(kind) = kind {
            tokens.push(Token { kind, text: &text[start..end], span: Span { start, end } });
        }
        start = end;
    }
    let end = tokens.last().map_or(Span::default(), |last| last.span);
    tokens.push(Token { kind: Kind::End, text: "", span: end });
    Ok(tokens)
}

/// The text of a string token, without its quotes and escapes.
pub(super) fn unquote(token: &str) -> String {
    let mut rest = &token.as_bytes()[1..token.len() - 1];
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, 4)
            }
            [b'\\', escaped @ (b'\\' | b'"'), ..] => (escaped, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

fn is_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$')
}

fn word_end(bytes: &[u8], mut end: usize) -> usize {
    while end < bytes.len() && is_word(bytes[end]) {
        end += 1;
    }
    end
}

fn directive_end(bytes: &[u8], start: usize) -> usize {
    let mut end = word_end(bytes, start + 1);
    while bytes[end..].starts_with(b"::") {
        end = word_end(bytes, end + 2);
    }
    end
}

fn number_end(bytes: &[u8], start: usize) -> usize {
    let mut end = word_end(bytes, start);
    if matches!(bytes[start..], [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D', ..]) {
        return end;
    }
    if bytes.get(end) == Some(&b'.') {
        end = word_end(bytes, end + 1);
    }
    if matches!(bytes[end - 1..], [b'e' | b'E', b'+' | b'-', ..]) { word_end(bytes, end + 1) } else { end }
}

fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut end = start + 1;
    loop {
        match bytes.get(end)? {
            b'"' => return Some(end + 1),
            b'\\' => end += 2,
            _ => end += 1,
        }
    }
}

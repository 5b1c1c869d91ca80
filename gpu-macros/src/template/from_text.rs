//! PTX and CUDA C from a string or a file.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use syn::{Error, LitStr, Result};

use super::body::{Lexeme, Origin, keyword};
use super::from_tokens::is_helper;
use crate::ascii;

/// Reads a file as `include_str!` would find it, and adds it to `files`.
pub fn read(path: &LitStr, files: &mut Vec<String>) -> Result<Vec<(Lexeme, Origin)>> {
    let name = path.value();
    // This crate's own tests run outside rustc, where a span has no file.
    let own = if cfg!(test) { Some("../tests/templates/main.rs".into()) } else { path.span().unwrap().local_file() };
    let beside = own.unwrap_or_default().with_file_name(&name);
    let unreadable = |cause| Error::new(path.span(), format!("cannot read `{name}` beside this file: {cause}"));
    let text = std::fs::read_to_string(&beside).map_err(unreadable)?;
    files.push(std::path::absolute(beside).map_err(unreadable)?.display().to_string());
    lex(&text, &name, path.span())
}

pub fn lex(text: &str, name: &str, span: Span) -> Result<Vec<(Lexeme, Origin)>> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let name: Rc<str> = name.into();
    let (mut lexemes, mut space) = (Vec::new(), String::from("\n"));
    let (mut rest, mut line, mut column) = (text.as_str(), 1, 1);
    while let Some(first) = rest.chars().next() {
        let origin = Origin { span, place: Some((name.clone(), line, column)) };
        let word = &rest[..rest.find(|character| !is_word(character)).unwrap_or(rest.len())];
        let length = match rest.as_bytes() {
            [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => 4 + rest[2..].find("*/").ok_or_else(|| origin.error("this comment is never closed"))?,
            [b'@', b'(', ..] => parenthesized(rest).ok_or_else(|| origin.error("this `@(` is never closed"))?,
            _ if is_helper(word) && rest[word.len()..].starts_with('(') => {
                parenthesized(rest).ok_or_else(|| origin.error("the `(` after this is never closed"))?
            }
            _ => quoted(rest).unwrap_or(word.len().max(first.len_utf8())),
        };
        let (taken, later) = rest.split_at(length);
        let lexeme = match first {
            // The driver refuses what is not ASCII, even in a comment.
            '/' if length > 1 => {
                space.extend(std::iter::once(" ").chain(taken.matches('\n')));
                None
            }
            _ if first.is_ascii_whitespace() => {
                space.push(first);
                None
            }
            '{' => Some(Lexeme::Open(std::mem::take(&mut space))),
            '}' => Some(Lexeme::Close(std::mem::take(&mut space))),
            _ if taken.len() > 1 && taken.ends_with(')') => {
                let inner = taken.strip_prefix("@(").map_or(taken, |inner| &inner[..inner.len() - 1]);
                let tokens: TokenStream =
                    inner.parse().map_err(|_| origin.error("this splice is not made of Rust's tokens"))?;
                crate::nesting::check(tokens.clone()).map_err(|error| origin.error(error))?;
                if keyword(&tokens) != "else" && !space.is_empty() {
                    lexemes.push((Lexeme::Text(std::mem::take(&mut space)), origin.clone()));
                }
                Some(Lexeme::Hole(tokens))
            }
            _ if is_word(first) => Some(Lexeme::Text(std::mem::take(&mut space) + &ascii::spelled(taken))),
            _ => Some(Lexeme::Text(std::mem::take(&mut space) + taken)),
        };
        lexemes.extend(lexeme.map(|lexeme| (lexeme, origin)));
        line += taken.matches('\n').count();
        column = taken.rsplit_once('\n').map_or(column + taken.chars().count(), |(_, last)| 1 + last.chars().count());
        rest = later;
    }
    Ok(lexemes)
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$' | '%')
}

/// The length of the string or character literal at the start of `text`.
fn quoted(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'\'', b'\\', _, b'\'', ..] => Some(4),
        [b'\'', _, b'\'', ..] => Some(3),
        [b'"', rest @ ..] => {
            let mut is_escaped = false;
            let is_end = |&byte: &u8| {
                !std::mem::replace(&mut is_escaped, false) && {
                    is_escaped = byte == b'\\';
                    byte == b'"'
                }
            };
            rest.iter().position(is_end).map(|length| length + 2)
        }
        _ => None,
    }
}

/// The length of `text` up to the `)` that closes its first `(`.
fn parenthesized(text: &str) -> Option<usize> {
    let (mut length, mut depth) = (0, 0usize);
    loop {
        let next = text[length..].chars().next()?;
        length += quoted(&text[length..]).unwrap_or(next.len_utf8());
        depth = depth + usize::from(next == '(') - usize::from(next == ')');
        if next == ')' && depth == 0 {
            return Some(length);
        }
    }
}

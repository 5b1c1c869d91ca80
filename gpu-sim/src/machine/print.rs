//! The system calls behind C's `printf` and `assert`.

use gpu_compiler::syntax::{Class, Type};

use super::Outcome;
use super::thread::Running;
use crate::ErrorKind;
use crate::program::{Call, extend};

/// Bounds the text that one conversion can ask for.
const MAX_FIELD: usize = 1024;

impl Running<'_, '_> {
    /// `vprintf(format, values)`, which prints at once and returns the number of values.
    pub fn print(&mut self, call: &Call) -> Outcome<()> {
        let format = self.string(self.argument(call, 0))?;
        let (mut cursor, mut count) = (self.argument(call, 1), 0);
        let (mut text, mut rest) = (String::new(), format.as_str());
        while let Some((literal, tail)) = rest.split_once('%') {
            text.push_str(literal);
            let Some(end) = tail.find(|character| !"-+ #.0123456789hlzjt".contains(character)) else { break };
            let (field, letter) = (Field::parse(&tail[..end]), tail.as_bytes()[end]);
            rest = &tail[tail.ceil_char_boundary(end + 1)..];
            if letter == b'%' {
                text.push('%');
                continue;
            }
            let size = if field.is_long || !b"diuoxXc".contains(&letter) { 8 } else { 4 };
            cursor = cursor.next_multiple_of(size);
            let value = self.read_generic(cursor, size as usize)?;
            (cursor, count) = (cursor + size, count + 1);
            let converted = match letter {
                b's' => Some(self.string(value)?.chars().take(field.precision.unwrap_or(usize::MAX)).collect()),
                _ => field.convert(letter, value, size as u8 * 8),
            };
            let lacking = || format!("the simulator's `printf` lacks `%{}`", &tail[..tail.len() - rest.len()]);
            text.push_str(&field.pad(converted.ok_or_else(|| self.thread.fault(ErrorKind::Unsupported, lacking()))?));
        }
        print!("{text}{rest}");
        if let Some(&result) = call.results.first() {
            self.thread.write(self.thread.frame, result, count);
        }
        self.thread.step += 1;
        Ok(())
    }

    /// `__assertfail(condition, file, line, ..)`.
    pub fn fail_assertion(&mut self, call: &Call) -> Outcome<()> {
        let (condition, file) = (self.string(self.argument(call, 0))?, self.string(self.argument(call, 1))?);
        let line = self.argument(call, 2) as u32;
        Err(self.thread.fault(ErrorKind::Trap, format!("the assertion `{condition}` failed at {file}:{line}")))
    }

    fn argument(&self, call: &Call, index: usize) -> u64 {
        call.arguments.get(index).map_or(0, |&place| self.thread.read(self.thread.frame, place))
    }

    fn string(&mut self, address: u64) -> Outcome<String> {
        let mut bytes = Vec::new();
        while let byte @ 1.. = self.read_generic(address + bytes.len() as u64, 1)? as u8 {
            bytes.push(byte);
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// What stands between a `%` and its letter.
struct Field<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    is_long: bool,
}

impl<'a> Field<'a> {
    fn parse(text: &'a str) -> Self {
        let numbers = text.trim_start_matches(['-', '+', ' ', '#', '0']);
        let mut parts = numbers.trim_end_matches(char::is_alphabetic).split('.');
        let mut number = || parts.next().map(|digits| digits.parse().unwrap_or(0).min(MAX_FIELD));
        let flags = &text[..text.len() - numbers.len()];
        Self { flags, width: number().unwrap_or(0), precision: number(), is_long: text.contains(['l', 'z', 'j', 't']) }
    }

    fn convert(&self, letter: u8, value: u64, bits: u8) -> Option<String> {
        let (float, digits, least) = (f64::from_bits(value), self.precision.unwrap_or(6), self.precision.unwrap_or(0));
        let text = match letter.to_ascii_lowercase() {
            b'd' | b'i' => format!("{:0least$}", extend(Type::new(Class::Signed, bits), value) as i64),
            b'u' => format!("{value:0least$}"),
            b'o' => format!("{value:0least$o}"),
            b'x' if self.flags.contains('#') => format!("0x{value:0least$x}"),
            b'x' => format!("{value:0least$x}"),
            b'p' => format!("{value:#x}"),
            b'c' => char::from(value as u8).to_string(),
            b'f' | b'e' | b'g' if !float.is_finite() => float.to_string().to_lowercase(),
            b'f' => format!("{float:.digits$}"),
            b'e' => scientific(float, digits).map(|(mantissa, power)| format!("{mantissa}e{power:+03}"))?,
            b'g' => {
                let digits = digits.max(1) - 1;
                let (mantissa, power) = scientific(float, digits)?;
                match usize::try_from(digits as i32 - power) {
                    Ok(decimals) if power >= -4 => without_trailing_zeros(&format!("{float:.decimals$}")).to_owned(),
                    _ => format!("{}e{power:+03}", without_trailing_zeros(&mantissa)),
                }
            }
            _ => return None,
        };
        let is_signed = b"difeg".contains(&letter.to_ascii_lowercase()) && !text.starts_with('-');
        let sign = ["+", " "].into_iter().find(|&sign| is_signed && self.flags.contains(sign)).unwrap_or("");
        Some(sign.to_owned() + &if letter.is_ascii_uppercase() { text.to_uppercase() } else { text })
    }

    fn pad(&self, text: String) -> String {
        let width = self.width;
        if self.flags.contains('-') {
            format!("{text:<width$}")
        } else if self.flags.contains('0') {
            let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+', ' '])));
            format!("{sign}{digits:0>0$}", width.saturating_sub(sign.len()))
        } else {
            format!("{text:>width$}")
        }
    }
}

fn scientific(value: f64, digits: usize) -> Option<(String, i32)> {
    let text = format!("{value:.digits$e}");
    let (mantissa, power) = text.split_once('e')?;
    Some((mantissa.to_owned(), power.parse().ok()?))
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}

#[cfg(test)]
mod tests {
    use super::Field;

    #[test]
    fn conversions_print_as_in_c() {
        let cases = [
            ("05", b'd', u64::from(-42i32 as u32), "-0042"),
            ("-6", b'X', 0xbeef, "BEEF  "),
            ("+.2", b'f', 2.5f64.to_bits(), "+2.50"),
            ("", b'e', 1234.5f64.to_bits(), "1.234500e+03"),
            ("", b'g', 100f64.to_bits(), "100"),
            ("8", b'g', 0.00001f64.to_bits(), "   1e-05"),
        ];
        for (field, letter, value, expected) in cases {
            let field = Field::parse(field);
            assert_eq!(field.pad(field.convert(letter, value, 32).unwrap()), expected);
        }
    }
}

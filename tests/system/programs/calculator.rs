// Parses and evaluates some sums, the same way each time.
use std::collections::BTreeMap;
use std::hint::black_box;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token<'a> {
    Number(i64),
    Name(&'a str),
    Sign(u8),
}

#[derive(Debug)]
enum Fault {
    Stray { byte: u8, column: usize },
    Unknown(String),
    Overflow,
    Short,
}

#[inline(never)]
fn run_length(text: &str, start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    let mut end = start;
    while end < text.len() && belongs(text.as_bytes()[end]) {
        end += 1;
    }
    let length = end - start;
    black_box(length)
}

#[inline(never)]
fn number_of(digits: &str, base: u32) -> Result<i64, Fault> {
    let mut total: i64 = 0;
    for digit in digits.chars() {
        let worth = digit.to_digit(base).unwrap_or(0) as i64;
        let shifted = total.checked_mul(base as i64).ok_or(Fault::Overflow)?;
        total = black_box(shifted + worth);
    }
    Ok(total)
}

#[inline(never)]
fn tokens_of(text: &str) -> Result<Vec<Token<'_>>, Fault> {
    let mut tokens = Vec::new();
    let mut column = 0;
    while let Some(&byte) = text.as_bytes().get(column) {
        let length = run_length(text, column, |next| next.is_ascii_alphanumeric()).max(1);
        let word = &text[column..column + length];
        match byte {
            b'0'..=b'9' => tokens.push(Token::Number(number_of(word, 10)?)),
            b'a'..=b'z' => tokens.push(Token::Name(word)),
            b'+' | b'-' | b'*' => tokens.push(Token::Sign(byte)),
            b' ' => {}
            _ => return Err(Fault::Stray { byte, column }),
        }
        column += length;
    }
    Ok(tokens)
}

struct Machine {
    names: BTreeMap<String, i64>,
    steps: u32,
}

impl Machine {
    #[inline(never)]
    fn operand(&mut self, token: Option<Token>, is_negated: bool) -> Result<i64, Fault> {
        self.steps += 1;
        let value = match token {
            Some(Token::Number(number)) => number,
            Some(Token::Name(name)) => *self.names.get(name).ok_or_else(|| Fault::Unknown(name.to_owned()))?,
            _ => return Err(Fault::Short),
        };
        let signed = if is_negated { -value } else { value };
        Ok(black_box(signed))
    }

    #[inline(never)]
    fn evaluate(&mut self, owned: String, scale: i16) -> Result<i64, Fault> {
        let mut rest = tokens_of(&owned)?.into_iter();
        let mut sum = 0;
        let mut product = self.operand(rest.next(), false)?;
        while let Some(Token::Sign(sign)) = rest.next() {
            let next = self.operand(rest.next(), sign == b'-')?;
            if sign == b'*' {
                product *= next;
            } else {
                sum += product;
                product = next;
            }
            black_box(sign);
        }
        let answer = (sum + product) * scale as i64;
        Ok(black_box(answer))
    }
}

fn main() {
    let mut machine = Machine { names: BTreeMap::from([("width".to_owned(), 80)]), steps: 0 };
    let sums = ["12 + 3 * width - 7", "4 * 5 * 6", "height", "1 ? 2", "99999999999999999999", "8 -"];
    for (index, text) in sums.into_iter().enumerate() {
        let scale = black_box(index as i16 - 2);
        println!("{text}: {:?}", machine.evaluate(text.to_owned(), scale));
    }
}

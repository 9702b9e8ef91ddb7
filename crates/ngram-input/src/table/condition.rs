//! Comparing a cell with the value that `where` asks for.

use std::borrow::Cow;

/// A value in a table, as it is spelled. Null is empty.
#[derive(Clone, Default)]
pub(super) struct Cell<'a> {
    pub text: Cow<'a, str>,
    /// Whether the file says that it is a string, and so not a number. CSV does not say.
    pub is_string: bool,
}

impl<'a> Cell<'a> {
    pub fn string(text: impl Into<Cow<'a, str>>) -> Self {
        Self { text: text.into(), is_string: true }
    }

    pub fn untyped(text: impl Into<Cow<'a, str>>) -> Self {
        Self { text: text.into(), is_string: false }
    }
}

pub(super) struct Condition {
    value: String,
    is_boolean: bool,
}

impl Condition {
    pub fn new(value: &str) -> Self {
        let value = with_ascii_digits(value.trim()).into_owned();
        let is_boolean = ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(&value));
        Self { value, is_boolean }
    }

    pub fn holds(&self, cell: &Cell) -> bool {
        let text = &*with_ascii_digits(cell.text.trim());
        if text == self.value || self.is_boolean && text.eq_ignore_ascii_case(&self.value) {
            return true;
        }
        !cell.is_string
            && Decimal::parse(&self.value).is_some_and(|value| {
                Decimal::parse(text).is_some_and(|number| number.equals(&value))
            })
    }
}

/// East Asian keyboards type full-width digits.
fn with_ascii_digits(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let narrowed = |c| match c {
        '０'..='９' => char::from(b'0' + (u32::from(c) - u32::from('０')) as u8),
        _ => c,
    };
    text.chars().map(narrowed).collect()
}

/// A number with all its digits: a float would make ids of over 53 bits equal.
struct Decimal<'a> {
    is_negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: i32,
}

impl<'a> Decimal<'a> {
    /// Takes JSON's numbers. Digits that start with a zero, as postal codes do, are no number.
    fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, "0"));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        let is_number =
            is_digits(whole) && is_digits(fraction) && (whole == "0" || !whole.starts_with('0'));
        let is_negative = unsigned.len() < text.len();
        is_number.then_some(Self { is_negative, whole, fraction, exponent: exponent.parse().ok()? })
    }

    /// The digits from the first that is not zero, and the power of ten of that one.
    fn significant(&self) -> Option<(impl Iterator<Item = u8>, i64)> {
        let digits = self.whole.bytes().chain(self.fraction.bytes());
        let zeros = digits.clone().position(|digit| digit != b'0')?;
        Some((
            digits.skip(zeros),
            i64::from(self.exponent) + self.whole.len() as i64 - zeros as i64,
        ))
    }

    fn equals(&self, other: &Self) -> bool {
        let (Some((mut ours, our_power)), Some((mut theirs, their_power))) =
            (self.significant(), other.significant())
        else {
            return self.significant().is_none() && other.significant().is_none();
        };
        if self.is_negative != other.is_negative || our_power != their_power {
            return false;
        }
        loop {
            match (ours.next(), theirs.next()) {
                (None, None) => return true,
                (a, b) if a.unwrap_or(b'0') != b.unwrap_or(b'0') => return false,
                _ => {}
            }
        }
    }
}

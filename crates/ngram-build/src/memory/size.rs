//! Sizes as people write them.

/// A text that [`parse_size`] does not understand.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a size: write it as 512M or 8G")]
pub struct ParseSizeError(String);

/// Parses a size such as `512M`, `1.5G` or `2GiB`. Units are powers of 1024.
///
/// ```
/// assert_eq!(ngram_build::parse_size("1.5g"), Ok(3 << 29));
/// ```
pub fn parse_size(text: &str) -> Result<u64, ParseSizeError> {
    let upper = text.trim().to_ascii_uppercase();
    let number = upper.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = upper[number.len()..].trim_end_matches("IB").trim_end_matches('B');
    let power = ["", "K", "M", "G", "T"].iter().position(|&name| name == unit);
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => {
            Ok((number * 1024f64.powi(power as i32)) as u64)
        }
        _ => Err(ParseSizeError(text.into())),
    }
}

//! Numbers with a decimal point or a decimal comma.

use crate::text::quote_text;

/// Evidence of a table's decimal separator, which disambiguates cells such as `1,234`.
#[derive(Default)]
pub(super) struct Notation {
    /// Spreadsheets separate by semicolons where the comma is the decimal mark.
    is_semicolon_delimited: bool,
    has_decimal_point: bool,
    has_decimal_comma: bool,
}

impl Notation {
    pub(super) fn new(separator: Option<u8>) -> Self {
        Self { is_semicolon_delimited: separator == Some(b';'), ..Self::default() }
    }

    pub(super) fn observe_cell(&mut self, cell: &str) {
        match parse_both_notations(cell) {
            (Some(_), None) => self.has_decimal_point = true,
            (None, Some(_)) => self.has_decimal_comma = true,
            _ => {}
        }
    }

    pub(super) fn parse(&self, cell: &str) -> Result<f64, String> {
        let comma_is_decimal = match (self.has_decimal_point, self.has_decimal_comma) {
            (false, false) => Some(self.is_semicolon_delimited),
            (true, true) => None,
            (_, has_decimal_comma) => Some(has_decimal_comma),
        };
        // An ambiguous separator is never parsed as a thousands separator, because it is more likely a typing error.
        match (parse_both_notations(cell), comma_is_decimal) {
            ((Some(value), None) | (None, Some(value)), _) => Ok(value),
            ((Some(point), Some(comma)), _) if point == comma => Ok(point),
            ((Some(value), _), Some(false)) if cell.contains('.') => Ok(value),
            ((_, Some(value)), Some(true)) if cell.contains(',') => Ok(value),
            ((Some(point), Some(comma)), _) => {
                let (fraction, integer_part) = if cell.contains('.') { (point, comma) } else { (comma, point) };
                Err(format!(
                    "{} may be {fraction} or {integer_part}; write {fraction:.4} or {integer_part}",
                    quote_text(cell)
                ))
            }
            ((None, None), _) => Err(format!("{} is not a finite number; write one such as 12.5", quote_text(cell))),
        }
    }
}

/// The value with a decimal point, and the value with a decimal comma.
fn parse_both_notations(cell: &str) -> (Option<f64>, Option<f64>) {
    (parse_with_separators(cell, '.', ','), parse_with_separators(cell, ',', '.'))
}

fn parse_with_separators(cell: &str, decimal: char, thousands: char) -> Option<f64> {
    let cell = cell.replace('\u{2212}', "-");
    let (integer_part, fraction) =
        cell.split_once(decimal).map_or((&*cell, None), |(integer_part, digits)| (integer_part, Some(digits)));
    let groups: Vec<&str> = integer_part.split([thousands, ' ', '\u{A0}', '\u{202F}', '\'', '\u{2019}']).collect();
    if let [first, trailing_groups @ ..] = &groups[..]
        && !trailing_groups.is_empty()
    {
        let first = first.trim_start_matches(['+', '-']);
        let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        let is_valid_leading_group = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
        if !is_valid_leading_group || !trailing_groups.iter().all(|group| group.len() == 3 && is_digits(group)) {
            return None;
        }
    }
    let normalised = groups.concat() + &fraction.map(|digits| format!(".{digits}")).unwrap_or_default();
    normalised.parse().ok().filter(|value: &f64| value.is_finite())
}

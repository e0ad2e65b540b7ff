//! Reads numbers as spreadsheets write them, in any locale.

use crate::base::diagnostic::{Code, Error, Result};

/// Rewrites the number at the start of a cell in the form that goals use, with a decimal point and no grouping.
///
/// In `1,024` and `1.024`, the mark may be a decimal mark or a thousands separator. If `is_count`, it separates
/// thousands, since a count has no fraction. Otherwise, if the file's `separator` is a comma, a point is decimal and a
/// comma separates thousands. In any other case the cell is refused as ambiguous.
pub fn normalise(cell: &str, is_count: bool, separator: u8) -> Result<String> {
    let is_numeric = |c: char| c.is_ascii_digit() || ".,'’".contains(c) || c.is_whitespace();
    let (number, unit) = cell.split_at(cell.len() - cell.trim_start_matches(is_numeric).len());
    let number: String = number.chars().filter(|c| c.is_ascii_digit() || ".,".contains(*c)).collect();
    let Some(last) = number.rfind(['.', ',']) else { return Ok(format!("{number}{unit}")) };
    let whole = &number[..last];
    let mark = &number[last..=last];
    let tail = &number[last + 1..];
    let could_group =
        tail.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') && !whole.contains(['.', ',']);
    let is_grouping = if whole.contains(mark) {
        true
    } else if !could_group {
        false
    } else if is_count {
        true
    } else if separator == b',' {
        mark == ","
    } else {
        let error = Error::new(Code::Ambiguous, format!("`{cell}` could have a decimal mark or a thousands separator"));
        let help = format!("write {whole}{tail} for the whole number, or give the fraction a fourth digit");
        return Err(error.with_help(help));
    };
    let groups: Vec<_> = if is_grouping { &number } else { whole }.split(['.', ',']).collect();
    if groups.iter().skip(1).any(|group| group.len() != 3) {
        return Err(Error::new(Code::BadValue, format!("`{cell}` is not a number")));
    }
    Ok(if is_grouping { format!("{}{unit}", groups.concat()) } else { format!("{}.{tail}{unit}", groups.concat()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_read_by_what_they_can_mean() {
        for (cell, separator, expected) in [
            ("2,4 GHz", b';', "2.4GHz"),
            ("1,024 GB", b',', "1024GB"),
            ("2.450", b',', "2.450"),
            ("1.048.576", b';', "1048576"),
            ("1.234,5", b';', "1234.5"),
            ("1\u{a0}024", b'\t', "1024"),
            ("0,125", b';', "0.125"),
        ] {
            assert_eq!(normalise(cell, false, separator).unwrap(), expected);
        }
        assert_eq!(normalise("1.024", true, b';').unwrap(), "1024");
        assert_eq!(normalise("1.024", false, b';').unwrap_err().code(), Code::Ambiguous);
        assert_eq!(normalise("10.0.0.1", false, b',').unwrap_err().code(), Code::BadValue);
    }
}

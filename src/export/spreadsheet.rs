//! Makes CSV safe to open in a spreadsheet program.

use crate::base::diagnostic::{Code, Error, Result};

/// Returns the CSV `table` with a `'` before each cell that a spreadsheet would take for a formula.
pub fn spreadsheet(table: &str) -> Result<String> {
    let starts_with_sign = |text: &str| text.trim_start().starts_with(['=', '+', '-', '@']);
    // Every cell starts after one of these characters. So most tables are seen to be safe without being parsed.
    if !table.split([',', '"', '\r', '\n', '\u{feff}']).any(starts_with_sign) {
        return Ok(table.to_owned());
    }
    let is_formula = |cell: &str| starts_with_sign(cell) && cell.parse::<f64>().is_err();
    let rows = || csv::ReaderBuilder::new().has_headers(false).from_reader(table.as_bytes()).into_records();
    if rows().all(|row| row.is_ok_and(|row| !row.iter().any(is_formula))) {
        return Ok(table.to_owned());
    }
    let rewrite = || -> Result<String, Box<dyn std::error::Error>> {
        let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
        for row in rows() {
            writer
                .write_record(row?.iter().map(|cell| format!("{}{cell}", if is_formula(cell) { "'" } else { "" })))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    };
    rewrite().map_err(|cause| Error::new(Code::Internal, cause.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_formula_that_starts_like_a_number_is_marked_as_text() {
        for cell in ["+1,A1", "-1\n+A1", "+1\"\"A1"] {
            assert_eq!(spreadsheet(&format!("x\r\n\"{cell}\"\r\n")).unwrap(), format!("x\r\n\"'{cell}\"\r\n"));
        }
    }
}

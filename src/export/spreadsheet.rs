//! Makes CSV safe to open in a spreadsheet program.

use crate::base::diagnostic::{Code, Error, Result};

/// Returns the CSV `table` with a `'` before each cell that a spreadsheet would take for a formula.
pub fn spreadsheet(table: &str) -> Result<String> {
    let is_formula = |cell: &str| cell.trim_start().starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
    if !table.split([',', '"', '\n']).any(is_formula) {
        return Ok(table.to_owned());
    }
    let rewrite = || -> Result<String, Box<dyn std::error::Error>> {
        let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
        for row in csv::ReaderBuilder::new().has_headers(false).from_reader(table.as_bytes()).records() {
            writer
                .write_record(row?.iter().map(|cell| format!("{}{cell}", if is_formula(cell) { "'" } else { "" })))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    };
    rewrite().map_err(|cause| Error::new(Code::Internal, cause.to_string()))
}

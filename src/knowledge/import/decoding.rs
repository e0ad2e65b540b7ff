//! Turns the bytes of a file into text.

use super::{Format, workbook};
use crate::base::diagnostic::{Code, Error, Result};

const SAVING: &str = "save it as text with the encoding UTF-8, which a spreadsheet calls \"CSV UTF-8\"";

/// The path and the text of a file of an inventory, or those of each sheet of a workbook.
pub fn texts_in(name: &str, bytes: &[u8], format: &Format) -> Result<Vec<(String, String)>> {
    if format.name == "csv" && workbook::is_workbook(bytes) {
        return Ok(workbook::sheets(name, bytes)?.into_iter().map(|sheet| (sheet.path, sheet.text)).collect());
    }
    Ok(vec![(name.to_owned(), decode(name, bytes)?)])
}

/// Decodes `bytes` as UTF-8, or as their byte order mark says.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        // Excel for the Mac ends its lines with a carriage return alone.
        (text, _, false) if !text.contains('\n') => Ok(text.replace('\r', "\n")),
        (text, _, false) => Ok(text.into_owned()),
        _ if workbook::is_workbook(bytes) => {
            Err(Error::new(Code::BadValue, format!("{name}: this is a workbook or a zip archive, not text"))
                .with_command_help("`gridmatch import csv` reads workbooks"))
        }
        (text, _, true) => {
            let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
            Err(Error::new(Code::BadValue, format!("{name}: line {line} is not UTF-8")).with_help(SAVING))
        }
    }
}

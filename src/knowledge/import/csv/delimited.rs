//! Reads a table whose cells are separated by commas, semicolons, tabs or bars.

use csv::{ReaderBuilder, Trim};

use super::table::{Headings, MAX_ROWS_ABOVE, Record, Table, cut_short};
use crate::base::diagnostic::Result;
use crate::knowledge::import::File;

/// Reads the file's table, with the separator that gives the best headings. Returns `None` if no row has a heading for
/// the machines' names.
pub fn table(file: File<'_>) -> Result<Option<Table<'_>>> {
    let candidates = b",;\t|".iter().filter_map(|&separator| {
        let first_rows: Vec<_> = records(file.text, separator).take(MAX_ROWS_ABOVE).collect();
        Some((separator, Headings::find(&first_rows)?))
    });
    let Some((separator, headings)) = candidates.min_by_key(|(_, headings)| headings.rank()) else { return Ok(None) };
    let records = records(file.text, separator).skip(headings.end).collect();
    let table = Table { file, columns: headings.columns, records, separator };
    if let Some(last) = table.records.last()
        && ends_in_quotes(file.text, separator)
    {
        return Err(cut_short(file, "a quote is not closed", last.line));
    }
    if !file.text.trim_end_matches([' ', '\t']).ends_with(['\n', '\r']) {
        table.check_last_row()?;
    }
    Ok(Some(table))
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = Record<'_>> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());
    // `flatten` drops errors, but there are none: the text is already UTF-8, and rows may have any length.
    reader.into_records().flatten().map(|record| {
        // The CSV reader's position for a record is at the start of any blank lines before it, so those are skipped.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let rest = text[start..].trim_start_matches(['\r', '\n']);
        Record {
            cells: record.iter().map(str::to_owned).collect(),
            line: rest.split(['\r', '\n']).next().unwrap_or(rest),
        }
    })
}

/// Whether the text ends inside a quoted cell. The CSV reader accepts that, but a further line then joins the cell
/// instead of starting a row.
fn ends_in_quotes(text: &str, separator: u8) -> bool {
    text.contains('"') && records(&format!("{text}\nmore"), separator).last().is_some_and(|row| row.line != "more")
}

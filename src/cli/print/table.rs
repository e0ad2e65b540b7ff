//! Lays text out in columns.

use comfy_table::{CellAlignment, Table, presets};

/// Escapes control characters, so that the text cannot send commands to a terminal.
pub fn escape_controls(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Formats a table. Columns that are empty in every row are left out, and columns of numbers are aligned to the right.
pub fn table(header: &[impl AsRef<str>], rows: &[Vec<String>]) -> String {
    let cells = |column: usize| rows.iter().map(move |row| &row[column]).filter(|cell| !cell.is_empty());
    let columns: Vec<_> =
        (0..header.len()).filter(|column| rows.is_empty() || cells(*column).next().is_some()).collect();
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(columns.iter().map(|column| header[*column].as_ref()));
    table.add_rows(
        rows.iter().map(|row| columns.iter().map(|column| escape_controls(&row[*column])).collect::<Vec<_>>()),
    );
    for (column, at) in table.column_iter_mut().zip(columns) {
        let is_number = |cell: &String| crate::base::values::Quantity::parse(cell, None).is_ok();
        column.set_padding((0, 1));
        column.set_cell_alignment(if cells(at).all(is_number) { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.trim_fmt()
}

/// A value, or an empty cell.
pub fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

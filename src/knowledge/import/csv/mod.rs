//! Imports a table of machines, as a spreadsheet program saves it.

mod columns;
mod numbers;
mod row;

use std::collections::HashMap;

use csv::{ReaderBuilder, StringRecord, Trim};

use self::columns::{Column, Meaning};
use self::row::Row;
use super::{File, Format, Inventory, Machine, hostlist};
use crate::base::diagnostic::{Code, Error, Location, Result};

pub const FORMAT: Format =
    Format { name: "csv", wants: |path| [".csv", ".tsv"].iter().any(|it| path.to_lowercase().ends_with(it)), read };

/// How many rows are searched for the headings, since titles and notes may stand above them.
const MAX_ROWS_ABOVE: usize = 50;
const USUAL_HEADINGS: &str =
    "the usual headings are `name`, `cpus`, `memory (GiB)`, `gpus`, `gpu model`, `gpu memory (GiB)` and `os`";
/// Cells that count as empty, in lower case.
const EMPTY_CELLS: [&str; 12] = ["", "-", "–", "—", "?", "n/a", "na", "#n/a", "none", "null", "unknown", "tbd"];

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    files.iter().try_for_each(|file| read_sheet(*file, &mut inventory))?;
    Ok(inventory)
}

fn records(file: File<'_>, separator: u8) -> impl Iterator<Item = StringRecord> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(file.text.as_bytes());
    // `flatten` drops errors, but there are none: the text is already UTF-8, and rows may have any length.
    reader.into_records().flatten()
}

/// Finds the row of headings, by trying each separator on each of the first rows. The winner has the most recognised
/// headings, one of which must be for the machines' names. Returns the separator, the row's index and its columns.
fn find_headings(file: File<'_>) -> Result<(u8, usize, Vec<Column>)> {
    let candidates = b",;\t|".iter().flat_map(|&separator| {
        records(file, separator)
            .take(MAX_ROWS_ABOVE)
            .enumerate()
            .map(move |(at, row)| (separator, at, row.iter().map(Column::from_heading).collect::<Vec<_>>()))
    });
    let named = candidates.filter(|(.., columns)| columns.iter().any(|column| column.meaning == Meaning::Name));
    let known = |columns: &[Column]| columns.iter().filter(|column| column.meaning != Meaning::Other).count();
    named.min_by_key(|(_, at, columns)| (std::cmp::Reverse(known(columns)), *at)).ok_or_else(|| {
        Error::new(Code::BadValue, format!("{}: no row has a heading for the machines' names", file.path))
            .with_help(USUAL_HEADINGS)
    })
}

fn read_sheet(file: File<'_>, inventory: &mut Inventory) -> Result<()> {
    let (separator, headings_at, mut columns) = find_headings(file)?;
    let place = |record: &StringRecord| {
        // The CSV reader's position for a record is at the start of any blank lines before it, so those are skipped.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let rest = file.text[start..].trim_start_matches(['\r', '\n']);
        Location::of_span(
            file.path,
            file.text,
            crate::base::diagnostic::Span::of(rest.split(['\r', '\n']).next().unwrap_or(rest), file.text),
        )
    };
    // Refuse two columns with the same meaning, except where a machine can have several values. Of two GPU columns, the
    // second is taken for the model.
    for at in 1..columns.len() {
        let earlier = &columns[..at];
        let column = &columns[at];
        match earlier.iter().find(|other| {
            other.meaning == column.meaning && (other.name == column.name || column.meaning != Meaning::Other)
        }) {
            _ if column.name.is_empty()
                || matches!(column.meaning, Meaning::Network | Meaning::Storage | Meaning::Texts(_)) => {}
            Some(_) if column.meaning == Meaning::Gpu => columns[at].meaning = Meaning::GpuModel,
            Some(other) => {
                let message =
                    format!("{}: the columns `{}` and `{}` mean the same", file.path, other.heading, column.heading);
                return Err(Error::new(Code::Ambiguous, message).with_help("rename or remove one"));
            }
            None => {}
        }
    }
    for column in columns.iter().filter(|column| column.is_doubtful()) {
        let message = format!(
            "{}: the column `{}` is kept as `{}`, and is not read as hardware",
            file.path, column.heading, column.name
        );
        inventory.warnings.push(Error::new(Code::UnknownName, message).with_help(USUAL_HEADINGS));
    }
    let is_decimal = |it: &&Column| {
        matches!(it.meaning, Meaning::Number("memory", _))
            && it.unit.as_ref().is_some_and(|unit| ["GB", "TB"].iter().any(|it| unit.eq_ignore_ascii_case(it)))
    };
    if let Some(column) = columns.iter().find(is_decimal) {
        let message =
            format!("{}: `{}` is read in powers of ten, so 512 there falls short of 512GiB", file.path, column.heading);
        let help = "memory is sold in powers of two; if that is meant, write GiB or TiB";
        inventory.warnings.push(Error::new(Code::Ambiguous, message).with_help(help));
    }
    let mut seen = HashMap::new();
    for record in records(file, separator).skip(headings_at + 1) {
        let filled = record.iter().enumerate().filter(|(_, cell)| !EMPTY_CELLS.contains(&&*cell.to_lowercase()));
        let cells = filled.map(|(at, cell)| {
            let column = columns.get(at).filter(|column| !column.heading.is_empty());
            let stray = || {
                Error::new(Code::BadValue, format!("`{cell}` is under no heading"))
                    .with_help("add one, or put quotes around a cell that holds the separator")
            };
            column.map(|column| (column, cell)).ok_or_else(|| stray().located(place(&record)))
        });
        let mut row = Row { cells: cells.collect::<Result<_>>()?, separator };
        row.cells.retain(|(column, _)| !column.name.is_empty());
        // Skip a row that is empty, or that repeats the headings.
        if row.cells.iter().all(|(column, cell)| column.heading.eq_ignore_ascii_case(cell)) {
            continue;
        }
        if is_footer(&row, columns.len()) {
            inventory
                .warnings
                .push(Error::new(Code::BadValue, "this row is not a machine, and was skipped").located(place(&record)));
            continue;
        }
        for machine in machines(&row).map_err(|error| error.located(place(&record)))? {
            if let Some(first) = seen.insert((machine.site.clone(), machine.name.clone()), record.clone()) {
                let message = format!("`{}` is also on line {}", machine.name, place(&first).line);
                return Err(Error::new(Code::Conflict, message).located(place(&record)));
            }
            inventory.machines.push(machine);
        }
    }
    Ok(())
}

/// Whether the row holds totals or a note, and not a machine.
fn is_footer(row: &Row<'_>, columns: usize) -> bool {
    let first = row.cells[0].1.trim_end_matches(':').to_lowercase();
    ["total", "totals", "sum", "grand total", "subtotal"].contains(&&*first)
        || first.starts_with('#')
        || (row.cells.len() == 1 && columns > 1 && (first.contains(' ') || !first.contains(char::is_alphanumeric)))
}

/// Makes a machine for each name in the row. The name may be a host list, so `gpu[01-04]` gives four.
fn machines(row: &Row<'_>) -> Result<Vec<Machine>> {
    let name = row.text(Meaning::Name).ok_or_else(|| Error::new(Code::BadValue, "this machine has no name"))?;
    if name.contains(char::is_control) {
        return Err(Error::new(
            Code::BadValue,
            format!("the name {name:?} has a line break or another control character in it"),
        ));
    }
    let names = if name.contains('[') { hostlist::expand(name)? } else { vec![name.to_owned()] };
    let machine = row.machine()?;
    Ok(names.into_iter().map(|name| Machine { name, ..machine.clone() }).collect())
}

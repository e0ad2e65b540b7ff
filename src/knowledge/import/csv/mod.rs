//! Imports tables of machines: CSV files, the tables of Markdown documents, and the sheets of workbooks once they are text.

mod columns;
mod delimited;
mod gpu_list;
mod gpus;
mod layout;
mod machines;
mod markdown;
mod names;
mod numbers;
mod row;
mod table;

use self::columns::{Column, Meaning};
use self::machines::Machines;
use self::table::Table;
use super::{File, Format, Inventory, workbook};
use crate::base::diagnostic::{Code, Error, Result};

pub const FORMAT: Format = Format { name: "csv", wants, read };

const USUAL_HEADINGS: &str =
    "the usual headings are `name`, `cpus`, `memory (GiB)`, `gpus`, `gpu model`, `gpu memory (GiB)` and `os`";

fn wants(path: &str) -> bool {
    let endings = [".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"];
    // Excel keeps a lock file, `~$NAME.xlsx`, beside a workbook that is open.
    !path.contains("~$")
        && (markdown::has_extension(path) || endings.iter().any(|it| path.to_lowercase().ends_with(it)))
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut machines = Machines::default();
    let tables = tables_of_machines(files, &mut machines.inventory.warnings)?;
    for table in &tables {
        for warning in warnings_about_headings(table) {
            let warnings = &mut machines.inventory.warnings;
            if !warnings.iter().any(|earlier| earlier.message() == warning.message()) {
                warnings.push(warning);
            }
        }
        for column in table.columns.iter().filter(|column| !column.heading.is_empty()) {
            let reading = (column.heading.clone(), column.meaning_in_words());
            if !machines.inventory.columns.contains(&reading) {
                machines.inventory.columns.push(reading);
            }
        }
        machines.add_table(table)?;
    }
    Ok(machines.finish())
}

/// Finds the tables to import. A CSV file must be one. A document or a workbook may also have tables about other things,
/// which are named in `warnings`.
fn tables_of_machines<'a>(files: &[File<'a>], warnings: &mut Vec<Error>) -> Result<Vec<Table<'a>>> {
    let no_names = |path: &str| {
        let message = format!("{path}: no row has a heading for the machines' names");
        Error::new(Code::BadValue, message).with_help(USUAL_HEADINGS)
    };
    let mut candidates = Vec::new();
    for &file in files {
        if markdown::is_markdown(file) {
            let found = markdown::tables(file)?;
            let message = "this table has no heading for the machines' names, and was skipped";
            warnings.extend(found.others.iter().map(|line| file.error(Code::BadValue, message, line)));
            candidates.extend(found.named.into_iter().map(|table| (with_names_on_one_line(table), true)));
        } else if let Some(table) = delimited::table(file)? {
            candidates.push((table, workbook::is_sheet(file.path)));
        } else if workbook::is_sheet(file.path) {
            warnings.push(
                Error::new(Code::BadValue, format!("{}: this sheet was skipped", file.path))
                    .with_help("a sheet is read if it is not hidden, and has a heading for the machines' names"),
            );
        } else {
            return Err(no_names(file.path));
        }
    }
    let is_alone = candidates.len() == 1;
    let mut tables = Vec::new();
    for (mut table, is_optional) in candidates {
        let has_hardware = is_alone || table.describes_hardware();
        if has_hardware || !is_optional {
            layout::settle(&mut table)?;
        }
        let has_names = table.columns.iter().any(|column| column.meaning == Meaning::Name);
        if has_names && (has_hardware || !is_optional) {
            tables.push(table);
        } else if is_optional {
            let headings: Vec<_> = table.columns.iter().map(|column| column.heading.as_str()).collect();
            let message =
                format!("{}: the table `{}` lists no machines, and was skipped", table.file.path, headings.join(" | "));
            warnings.push(Error::new(Code::BadValue, message));
        } else {
            return Err(no_names(table.file.path));
        }
    }
    match files.first() {
        Some(file) if tables.is_empty() => {
            Err(no_names(file.path).with_notes(warnings.iter().map(ToString::to_string)))
        }
        _ => Ok(tables),
    }
}

/// Puts commas between names that a Markdown cell has on several lines.
fn with_names_on_one_line(mut table: Table<'_>) -> Table<'_> {
    for record in &mut table.records {
        let cells = table.columns.iter().zip(&mut record.cells);
        for (_, cell) in cells.filter(|(column, _)| column.meaning == Meaning::Name) {
            *cell = cell.replace("\n(", " (").replace('\n', ",");
        }
    }
    table
}

fn warnings_about_headings(table: &Table<'_>) -> Vec<Error> {
    let path = table.file.path;
    let mut warnings = Vec::new();
    for column in table.columns.iter().filter(|column| column.is_doubtful()) {
        let message = format!(
            "{path}: the column `{}` is kept as `{}`, and is not read as hardware",
            column.heading, column.name
        );
        warnings.push(Error::new(Code::UnknownName, message).with_help(USUAL_HEADINGS));
    }
    let is_decimal = |it: &&Column| {
        matches!(it.meaning, Meaning::Number("memory", _))
            && it.unit.as_ref().is_some_and(|unit| ["GB", "TB"].iter().any(|it| unit.eq_ignore_ascii_case(it)))
    };
    if let Some(column) = table.columns.iter().find(is_decimal) {
        let message =
            format!("{path}: `{}` is read in powers of ten, so 512 there falls short of 512GiB", column.heading);
        let help = "memory is sold in powers of two; if that is meant, write GiB or TiB";
        warnings.push(Error::new(Code::Ambiguous, message).with_help(help));
    }
    warnings
}

//! Turns the rows of tables into machines. A machine that several tables describe gets the facts of all of them.

use std::collections::HashMap;

use super::columns::Meaning;
use super::row::Row;
use super::table::{Record, Table};
use super::{gpus, names};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::notices::Notices;
use crate::knowledge::import::{GpuList, Inventory, Machine, Part, Properties};

/// Cells that count as empty, in lower case.
const EMPTY_CELLS: [&str; 9] = ["", "-", "--", "–", "—", "n/a", "na", "none", "null"];
/// Cells that say that the value is not known, in lower case.
const UNKNOWN_CELLS: [&str; 4] = ["?", "#n/a", "unknown", "tbd"];

/// A machine's site and name.
type Key = (Option<String>, String);

#[derive(Default)]
pub struct Machines {
    pub inventory: Inventory,
    /// Each machine's position in the inventory.
    positions: HashMap<Key, usize>,
    notices: Notices,
}

impl Machines {
    pub fn add_table(&mut self, table: &Table<'_>) -> Result<()> {
        let mut seen = HashMap::<Key, &Record<'_>>::new();
        for record in &table.records {
            let located = |error: Error| error.located(record.place(table.file));
            let row = row(table, record).map_err(located)?;
            // Skip a row that is empty, or that repeats the headings.
            if row.cells.iter().all(|(column, cell)| column.heading.eq_ignore_ascii_case(cell)) {
                continue;
            }
            if is_footer(&row, table.columns.len()) {
                let warning = Error::new(Code::BadValue, "this row is not a machine, and was skipped");
                self.inventory.warnings.push(located(warning));
                continue;
            }
            let nameless = || Error::new(Code::BadValue, "this machine has no name");
            let names = row.text(Meaning::Name).ok_or_else(nameless).and_then(names::expand).map_err(located)?;
            let mut messages = Vec::new();
            let mut template = row.machine(&mut messages).map_err(located)?;
            gpus::add(&mut template, &row, &mut messages).map_err(located)?;
            if row.text(Meaning::Name).is_some_and(names::looks_like_range) {
                messages.push("the name is read as one machine; a range is written as in `node[02-06]`".into());
            }
            for name in names {
                if let Some(first) = seen.insert((template.site.clone(), name.clone()), record) {
                    let message = format!("`{name}` is also on line {}", first.place(table.file).line);
                    return Err(located(Error::new(Code::Conflict, message)));
                }
                self.notices.add(&name, messages.clone());
                self.add(Machine { name, ..template.clone() }).map_err(located)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, machine: Machine) -> Result<()> {
        let machines = &mut self.inventory.machines;
        let position = *self.positions.entry((machine.site.clone(), machine.name.clone())).or_insert(machines.len());
        match machines.get_mut(position) {
            Some(earlier) => merge(earlier, machine)?,
            None => machines.push(machine),
        }
        Ok(())
    }

    pub fn finish(mut self) -> Inventory {
        self.inventory.warnings.extend(self.notices.into_warnings());
        self.inventory
    }
}

/// Pairs the record's cells that are not empty with their columns.
fn row<'a>(table: &'a Table<'_>, record: &'a Record<'_>) -> Result<Row<'a>> {
    let mut row = Row { cells: Vec::new(), unknown: Vec::new(), separator: table.separator };
    for (at, cell) in record.cells.iter().enumerate() {
        let lower = cell.to_lowercase();
        let column = table.columns.get(at).filter(|column| !column.heading.is_empty());
        match column {
            _ if EMPTY_CELLS.contains(&&*lower) => {}
            _ if UNKNOWN_CELLS.contains(&&*lower) => row.unknown.extend(column),
            Some(column) if column.name.is_empty() && column.meaning == Meaning::Other => {}
            Some(column) => row.cells.push((column, cell)),
            None => {
                return Err(Error::new(Code::BadValue, format!("`{cell}` is under no heading"))
                    .with_help("add one, or put quotes around a cell that holds the separator"));
            }
        }
    }
    Ok(row)
}

/// Whether the row holds totals or a note, and not a machine.
fn is_footer(row: &Row<'_>, columns: usize) -> bool {
    let first = row.cells[0].1.trim_end_matches(':').to_lowercase();
    ["total", "totals", "sum", "grand total", "subtotal"].contains(&&*first)
        || first.starts_with('#')
        || (row.cells.len() == 1 && columns > 1 && (first.contains(' ') || !first.contains(char::is_alphanumeric)))
}

/// Adds what `later` says to `machine`. Refuses a number or a kind of part on which the two disagree.
fn merge(machine: &mut Machine, later: Machine) -> Result<()> {
    let conflict = || Error::new(Code::Conflict, format!("an earlier table describes `{}` differently", later.name));
    for (property, number) in later.properties.numbers {
        match machine.properties.numbers.iter().find(|(own, _)| *own == property) {
            Some((_, own)) if *own != number => return Err(conflict()),
            Some(_) => {}
            None => machine.properties.numbers.push((property, number)),
        }
    }
    let (shared, new): (Vec<_>, Vec<_>) =
        later.parts.into_iter().partition(|part| machine.parts.iter().any(|own| own.role == part.role));
    let mut roles: Vec<_> = shared.iter().map(|part| part.role).collect();
    roles.dedup();
    if roles.into_iter().any(|role| !facts(&machine.parts, role).eq(facts(&shared, role))) {
        return Err(conflict());
    }
    machine.parts.extend(new);
    machine.properties.texts.extend(later.properties.texts);
    machine.extras.extend(later.extras);
    if later.gpu_list == GpuList::Incomplete {
        machine.gpu_list = GpuList::Incomplete;
    }
    Ok(())
}

/// What is stated about each part that has `role`, in a form that can be compared.
fn facts<'a>(parts: &'a [Part], role: &'a str) -> impl Iterator<Item = impl PartialEq + 'a> {
    parts.iter().filter(move |part| part.role == role).map(|part| {
        let Properties { numbers, texts } = &part.properties;
        (numbers, texts)
    })
}

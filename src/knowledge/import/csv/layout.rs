//! Settles what a table's columns mean together, where a heading alone leaves it open.

use super::columns::{Certainty, Column, Meaning};
use super::names;
use super::table::{Record, Table};
use crate::base::diagnostic::{Code, Error, Result};

/// Gives each column its final meaning, and refuses two that mean the same.
pub fn settle(table: &mut Table<'_>) -> Result<()> {
    for at in 0..table.columns.len() {
        if is_count_of_nodes(table, at) {
            table.columns[at].meaning = Meaning::Other;
        } else if is_memory_of_gpus(&table.columns, at) {
            table.columns[at].meaning = Meaning::GpuMemory;
            table.columns[at].certainty = Certainty::Likely;
        } else if is_bare_count_of_gpus(&table.columns, at) {
            table.columns[at].meaning = Meaning::GpuCount;
            table.columns[at].certainty = Certainty::MaybeTotal;
        }
    }
    for at in 0..table.columns.len() {
        if is_outranked(&table.columns, at) || may_cover_several_nodes(table, at) {
            table.columns[at].meaning = Meaning::Other;
        }
    }
    for (at, column) in table.columns.iter().enumerate() {
        // A machine can have several of these. Which of two GPU columns is the count shows in their cells.
        let may_repeat =
            matches!(column.meaning, Meaning::Network | Meaning::Storage | Meaning::Texts(_) | Meaning::Gpu);
        let is_same = |other: &&Column| {
            other.meaning == column.meaning && (other.name == column.name || column.meaning != Meaning::Other)
        };
        if let Some(other) = table.columns[..at].iter().find(is_same).filter(|_| !may_repeat && !column.name.is_empty())
        {
            let message =
                format!("{}: the columns `{}` and `{}` mean the same", table.file.path, other.heading, column.heading);
            return Err(Error::new(Code::Ambiguous, message).with_help("rename or remove one"));
        }
    }
    Ok(())
}

/// Whether a heading such as `Nodes` stands above counts, and not names.
fn is_count_of_nodes(table: &Table<'_>, at: usize) -> bool {
    let column = &table.columns[at];
    let mut cells = table.records.iter().map(|record| record.cell(at));
    column.meaning == Meaning::Name
        && column.certainty != Certainty::Plain
        && cells.all(|cell| !cell.starts_with(char::is_alphabetic))
}

/// Whether a heading such as `Mem` follows a GPU column, while another column has the machine's memory.
fn is_memory_of_gpus(columns: &[Column], at: usize) -> bool {
    let is_memory = |column: &&Column| matches!(column.meaning, Meaning::Number("memory", _));
    let follows_gpus = columns[..at].last().is_some_and(|it| matches!(it.meaning, Meaning::Gpu | Meaning::GpuModel));
    let rivals = columns.iter().filter(is_memory).filter(|column| column.certainty == Certainty::Plain).count();
    follows_gpus && is_memory(&&columns[at]) && rivals > 1
}

/// Whether a heading such as `Count` belongs to a GPU column beside it, and to nothing else.
fn is_bare_count_of_gpus(columns: &[Column], at: usize) -> bool {
    let names_gpus = |column: &Column| matches!(column.meaning, Meaning::Gpu | Meaning::GpuModel | Meaning::GpuMemory);
    let before = columns[..at].last();
    let is_countable = |column: &Column| matches!(column.meaning, Meaning::Name | Meaning::Cpu | Meaning::Processor);
    let is_beside = before.is_some_and(names_gpus)
        || (columns.get(at + 1).is_some_and(names_gpus) && !before.is_some_and(is_countable));
    columns[at].is_bare_count() && is_beside && !columns.iter().any(|column| column.meaning == Meaning::GpuCount)
}

/// Whether the column's meaning is a guess, and another column has a better claim to it.
fn is_outranked(columns: &[Column], at: usize) -> bool {
    let column = &columns[at];
    let is_repeatable = column.meaning == Meaning::Gpu && column.certainty == Certainty::Likely;
    let mut rivals = columns.iter().enumerate().filter(|(_, other)| other.meaning == column.meaning);
    column.certainty != Certainty::Plain
        && !is_repeatable
        && rivals.any(|(other_at, other)| (other.certainty, other_at) < (column.certainty, at))
}

/// Whether the column may count over all the machines of a row, because each range of names divides its number.
fn may_cover_several_nodes(table: &Table<'_>, at: usize) -> bool {
    let Some(names_at) = table.columns.iter().position(|column| column.meaning == Meaning::Name) else { return false };
    if table.columns[at].certainty != Certainty::MaybeTotal {
        return false;
    }
    let remainder = |record: &Record<'_>| {
        let machines = names::expand(record.cell(names_at)).ok()?.len();
        let count = record.cell(at).parse::<usize>().ok()?;
        (machines > 1 && count > 0).then(|| count % machines)
    };
    table.records.iter().filter_map(remainder).max() == Some(0)
}

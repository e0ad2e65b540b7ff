//! Works out a row's GPUs from all the cells that speak of them.

use super::columns::{Column, Meaning};
use super::gpu_list::{self, Kind};
use super::row::Row;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Dimension;
use crate::knowledge::import::notices::Notice;
use crate::knowledge::import::{GpuList, Machine, Properties, parts};

const YES: [&str; 7] = ["yes", "y", "true", "x", "✓", "✔", "✅"];
const NO: [&str; 10] = ["no", "n", "false", "no gpu", "no gpus", "cpu only", "cpu-only", "(null)", "✗", "❌"];

/// What the cells of a row say about its GPUs.
#[derive(Default)]
struct Statements {
    /// The number of cards, or one number for each model, as in `2 + 1`.
    counts: Option<Vec<f64>>,
    /// The cards under a heading such as `GPUs`.
    described: Vec<Kind>,
    /// The cards under a heading such as `GPU model`.
    models: Vec<Kind>,
    /// Whether a cell says only that there are GPUs.
    is_affirmed: bool,
    /// Whether a cell that may hold the number of cards is not understood.
    is_count_unread: bool,
    is_model_unread: bool,
}

/// Adds the row's GPUs to `machine`, and what is not understood to `messages`.
pub fn add(machine: &mut Machine, row: &Row<'_>, messages: &mut Vec<Notice>) -> Result<()> {
    let statements = Statements::of(row, messages)?;
    let is_unknown =
        row.unknown.iter().any(|it| matches!(it.meaning, Meaning::Gpu | Meaning::GpuCount | Meaning::GpuModel));
    let has_other_cells = row.cells.iter().any(|&(column, cell)| {
        let is_about_gpus =
            column.is_about_accelerators() || matches!(column.meaning, Meaning::GpuMemory | Meaning::Capability);
        is_about_gpus && cell != "0" && !NO.contains(&&*cell.to_lowercase())
    });
    let has_bare_count = row.cells.iter().any(|(column, _)| column.is_bare_count());
    let mut kinds = statements.kinds(messages)?;
    let is_assumed = kinds.iter().any(|kind| kind.count.is_none());
    let mut is_incomplete = statements.is_count_unread || (statements.is_model_unread && kinds.is_empty());
    if is_assumed && statements.is_count_unread {
        kinds.clear();
    } else if is_assumed {
        messages.push("no number of GPUs is given, so 1 was assumed; write it as `4 x A100`, or under `gpus`".into());
        is_incomplete |= is_unknown || has_other_cells || has_bare_count || statements.is_affirmed;
    } else if kinds.is_empty() && !is_incomplete && (is_unknown || has_other_cells || statements.is_affirmed) {
        messages.push("the number of its GPUs is not known".into());
        is_incomplete = true;
    }
    if is_incomplete {
        machine.gpu_list = GpuList::Incomplete;
    }
    let memories = memories(row, kinds.len(), messages)?;
    let capabilities = for_each_kind(row, Meaning::Capability, kinds.len(), messages);
    for (at, kind) in kinds.iter().enumerate() {
        let capability = capabilities.get(at).map(|version| version.replace(',', "."));
        let properties = Properties::default().text("computeCapability", capability);
        let memory = memories.get(at).copied().flatten();
        machine.parts.extend(parts::gpus(kind.count.unwrap_or(1.0), kind.model.as_deref(), memory, properties, &[])?);
    }
    identify(machine, row, messages);
    Ok(())
}

impl Statements {
    fn of(row: &Row<'_>, messages: &mut Vec<Notice>) -> Result<Self> {
        let mut statements = Self::default();
        for &(column, cell) in &row.cells {
            if !matches!(column.meaning, Meaning::Gpu | Meaning::GpuCount | Meaning::GpuModel) {
                continue;
            }
            let is_model = column.meaning == Meaning::GpuModel;
            let lower = cell.to_lowercase();
            let counts = if NO.contains(&&*lower) { Some(vec![0.0]) } else { counts(cell) };
            if let Some(counts) = counts.filter(|counts| !is_model || *counts == [0.0]) {
                statements.add_counts(counts, is_model)?;
            } else if YES.contains(&&*lower) {
                statements.is_affirmed = true;
            } else if let Some(kinds) = gpu_list::parse(cell).filter(|kinds| fit(column, kinds)) {
                if is_model { &mut statements.models } else { &mut statements.described }.extend(kinds);
            } else {
                let text = format!("under `{}` is not understood, so its GPUs are not all known", column.heading);
                messages.push(Notice { value: Some(cell.to_owned()), text });
                statements.is_model_unread |= is_model;
                statements.is_count_unread |= !is_model || parts::mentions_accelerator(cell);
            }
        }
        Ok(statements)
    }

    fn add_counts(&mut self, counts: Vec<f64>, is_model: bool) -> Result<()> {
        match &self.counts {
            Some(_) if is_model => {}
            Some(earlier) if *earlier != counts => {
                return Err(Error::new(Code::Ambiguous, "two columns give different numbers of GPUs"));
            }
            _ => self.counts = Some(counts),
        }
        Ok(())
    }

    /// Puts the counts and the models together. A kind has no count if the row gives none for it.
    fn kinds(&self, messages: &mut Vec<Notice>) -> Result<Vec<Kind>> {
        if self.is_count_unread && self.is_model_unread {
            return Ok(Vec::new());
        }
        let mut kinds = if self.models.is_empty() { &self.described } else { &self.models }.clone();
        let described_counts: Option<Vec<_>> = self.described.iter().map(|kind| kind.count).collect();
        let described_counts = described_counts.filter(|counts| !counts.is_empty() && !self.models.is_empty());
        let Some(counts) = self.counts.clone().or(described_counts) else { return Ok(kinds) };
        let total: f64 = counts.iter().sum();
        let listed: f64 = kinds.iter().map(|kind| kind.count.unwrap_or(1.0)).sum();
        let is_uncounted = kinds.iter().all(|kind| kind.count.is_none());
        if is_uncounted && kinds.len() == counts.len() {
            kinds.iter_mut().zip(counts).for_each(|(kind, count)| kind.count = Some(count));
        } else if is_uncounted && kinds.len() <= 1 {
            kinds = vec![Kind { count: Some(total), ..kinds.pop().unwrap_or_default() }];
        } else if listed == total {
            kinds.iter_mut().for_each(|kind| kind.count = kind.count.or(Some(1.0)));
        } else if is_uncounted && listed < total {
            messages.push("it is not said how many of its GPUs have each model, so their models are unknown".into());
            kinds = vec![Kind { count: Some(total), model: None }];
        } else {
            let models: Vec<_> = kinds.iter().filter_map(|kind| kind.model.as_deref()).collect();
            let message = format!("the cards of `{}` do not add up to {total} GPUs", models.join(", "));
            return Err(Error::new(Code::Ambiguous, message).with_help("write it as `2 x A100 + 1 x T4`"));
        }
        Ok(kinds)
    }
}

/// Whether `kinds` can stand in `column`. A column of counts cannot hold a word alone, such as `many`.
fn fit(column: &Column, kinds: &[Kind]) -> bool {
    let is_card = |kind: &Kind| {
        kind.count.is_some() || kind.model.as_ref().is_some_and(|it| it.contains(|c: char| c.is_ascii_digit()))
    };
    column.meaning != Meaning::GpuCount || kinds.iter().all(is_card)
}

/// Reads a count, or a list of them. A number of four digits is a model, such as `3090`.
fn counts(cell: &str) -> Option<Vec<f64>> {
    let cell = cell.strip_suffix(",0").or(cell.strip_suffix(",00")).unwrap_or(cell);
    let count = |item: &str| {
        let number = item.trim().parse::<f64>().ok()?;
        (number.fract() == 0.0 && (0.0..1000.0).contains(&number)).then_some(number)
    };
    // Without spaces, `3/4` may be a fraction or three of four, and `1,5` a decimal number.
    cell.replace(" / ", "+").replace(", ", "+").split(['+', ';', '\n']).map(count).collect()
}

/// Splits a cell into one text for each of `kinds` kinds of card. A single text holds for all of them. The result is empty
/// if there is no such cell, or if it has another number of texts.
fn for_each_kind<'a>(row: &Row<'a>, meaning: Meaning, kinds: usize, messages: &mut Vec<Notice>) -> Vec<&'a str> {
    let Some((column, cell)) = row.cell(meaning).filter(|_| kinds > 0) else { return Vec::new() };
    let items = cell.split(['/', '+', ';', '\n']).flat_map(|item| item.split(", ")).map(str::trim);
    // In `80GB/GPU`, the slash means "per".
    let items: Vec<_> = items.filter(|item| item.contains(|c: char| c.is_ascii_digit())).collect();
    match items[..] {
        [item] => vec![item; kinds],
        _ if items.len() == kinds => items,
        _ => {
            messages.push(Row::not_understood(column, cell));
            Vec::new()
        }
    }
}

/// The memory of one card of each kind.
fn memories(row: &Row<'_>, kinds: usize, messages: &mut Vec<Notice>) -> Result<Vec<Option<f64>>> {
    let Some((column, _)) = row.cell(Meaning::GpuMemory) else { return Ok(Vec::new()) };
    let sizes = for_each_kind(row, Meaning::GpuMemory, kinds, messages);
    let is_numeric = |c: char| c.is_ascii_digit() || ". ".contains(c);
    // In `11 / 24 GB`, the last unit is that of both sizes.
    let unit = sizes.last().map_or("", |last| last.trim_start_matches(is_numeric));
    let memory = |size: &&str| {
        // In `4 x 80GB`, the first number counts the cards.
        let each =
            size.split_once(['x', '×']).filter(|(count, _)| count.chars().all(is_numeric)).map_or(*size, |it| it.1);
        let each = each.trim().trim_end_matches(" each").trim_end_matches(" per GPU").trim_end_matches(" per card");
        let unit = if each.chars().all(is_numeric) { unit } else { "" };
        row.amount(column, &format!("{each}{unit}"), Dimension::Size, messages)
    };
    sizes.iter().map(memory).collect()
}

/// Gives the cards the UUIDs that the row lists, in their order.
fn identify(machine: &mut Machine, row: &Row<'_>, messages: &mut Vec<Notice>) {
    let Some((column, cell)) = row.cell(Meaning::GpuUuid) else { return };
    let uuids: Vec<_> = cell.split([',', ';', ' ', '\n']).filter(|uuid| !uuid.is_empty()).collect();
    let cards: Vec<_> =
        machine.parts.iter_mut().filter(|part| ["hasGpu", "hasMigSlice"].contains(&part.role)).collect();
    if cards.len() != uuids.len() {
        messages.push(format!("`{}` does not list one UUID for each card, and is not used", column.heading).into());
        return;
    }
    for (card, uuid) in cards.into_iter().zip(uuids) {
        card.properties.texts.push(("uuid", uuid.to_owned()));
    }
}

//! Converts one row of a spreadsheet into a machine.

use std::sync::LazyLock;

use regex::Regex;

use super::columns::{Column, Meaning};
use super::numbers;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Dimension, Quantity, is_up};
use crate::knowledge::import::{Extra, Machine, Part, Properties, parts};

/// Matches a count with a model, as in `4 x A100`, `4 A100` or `A100 x4`.
static COUNTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(\d{1,2})\s*(?:[xX×*]\s*|\s)(\S.*)|(.*\S)\s+\(?[xX×*]\s*(\d+)\)?)$").expect("a valid pattern")
});

pub struct Row<'a> {
    /// The cells that are not empty, each with its column.
    pub cells: Vec<(&'a Column, &'a str)>,
    pub separator: u8,
}

impl Row<'_> {
    pub fn text(&self, meaning: Meaning) -> Option<&str> {
        self.cell(meaning).map(|(_, cell)| cell)
    }

    /// Builds the machine that the row describes. The caller fills in its name.
    pub fn machine(&self) -> Result<Machine> {
        let mut machine = Machine { site: self.text(Meaning::Site).map(str::to_owned), ..Machine::default() };
        let mut properties = Properties::default();
        for &(column, cell) in &self.cells {
            let items = || cell.split([',', ';', '|', '\n']).map(str::trim).filter(|item| !item.is_empty());
            match column.meaning {
                Meaning::Number(property, dimension) => {
                    properties = properties.number(property, self.number(column, cell, dimension)?)
                }
                Meaning::Texts(property) => properties = properties.text(property, items()),
                Meaning::State => {
                    properties = properties.text("state", [if is_up(cell) { "up".into() } else { cell.to_lowercase() }])
                }
                Meaning::Network => machine.parts.extend(items().map(parts::network)),
                Meaning::Storage => machine.parts.push(self.storage(column, cell)?),
                Meaning::Cuda => machine.parts.push(parts::software("CUDA", Some(&cell.replace(',', ".")))),
                Meaning::Other => machine.extras.push((column.name.clone(), self.extra(column, cell)?)),
                _ => {}
            }
        }
        let cpu_count =
            self.cell(Meaning::Cpu).and_then(|(column, cell)| self.number(column, cell, Dimension::Pure).ok());
        let stated = |property| properties.numbers.iter().find(|(own, _)| *own == property).map(|(_, number)| *number);
        let implied = cpu_count.or(stated("cores")).or(stated("threads")).filter(|_| stated("totalCPUs").is_none());
        machine.properties = properties.number("totalCPUs", implied);

        let model = self.text(Meaning::Processor).or(self.text(Meaning::Cpu).filter(|_| cpu_count.is_none()));
        let architecture = self.text(Meaning::Architecture);
        let clock = self.measure(Meaning::Clock, Dimension::Frequency)?;
        if model.is_some() || architecture.is_some() || clock.is_some() {
            machine.parts.push(parts::processor(architecture, None, model, clock));
        }
        let system = Properties::default()
            .text("version", self.version(Meaning::SystemVersion))
            .text("kernel", self.text(Meaning::Kernel));
        if self.text(Meaning::System).is_some() || !system.texts.is_empty() {
            let name = self.text(Meaning::System).unwrap_or_default();
            machine.parts.push(parts::system(name, system).with_hints(name.split_whitespace()));
        }
        machine.parts.extend(self.gpus()?);
        Ok(machine)
    }

    /// Reads the row's GPUs from a count, a model, or a list such as `2 x A100 + 1 x T4`. If the row has both a list
    /// and a count, they must agree.
    fn gpus(&self) -> Result<Vec<Part>> {
        let count = self.cell(Meaning::Gpu).and_then(|(column, cell)| self.number(column, cell, Dimension::Pure).ok());
        let described = self.text(Meaning::GpuModel).or(self.text(Meaning::Gpu).filter(|_| count.is_none()));
        let kinds = described
            .into_iter()
            .flat_map(|text| text.split(['+', ',', ';', '\n']))
            .map(str::trim)
            .filter(|kind| !kind.is_empty());
        let mut kinds: Vec<_> = kinds
            .map(|kind| {
                match COUNTED.captures(kind).and_then(|it| it.get(1).or(it.get(4)).zip(it.get(2).or(it.get(3)))) {
                    Some((count, model)) => (count.as_str().parse().ok(), Some(model.as_str())),
                    None => (None, Some(kind)),
                }
            })
            .collect();
        let listed: f64 = kinds.iter().map(|(own, _)| own.unwrap_or(1.0)).sum();
        match (&mut kinds[..], count) {
            ([], _) => kinds.push((count.or(Some(0.0)), None)),
            ([(own @ None, _)], _) => *own = count,
            (_, Some(count)) if listed != count => {
                let message = format!("`{}` does not add up to {count} GPUs", described.unwrap_or_default());
                return Err(Error::new(Code::Ambiguous, message).with_help("write it as `2 x A100 + 1 x T4`"));
            }
            _ => {}
        }
        let memory = self.measure(Meaning::GpuMemory, Dimension::Size)?;
        let properties = Properties::default().text("computeCapability", self.version(Meaning::Capability));
        let each = kinds
            .into_iter()
            .map(|(count, model)| parts::gpus(count.unwrap_or(1.0), model, memory, properties.clone(), &[]));
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Reads a size that may be followed by the kind of disk, as in `1.92 TB NVMe`.
    fn storage(&self, column: &Column, cell: &str) -> Result<Part> {
        let whole = self.number(column, cell, Dimension::Size).map(parts::storage);
        let Some((size, kind)) = cell.rsplit_once(' ').filter(|_| whole.is_err()) else { return whole };
        Ok(parts::storage(self.number(column, size, Dimension::Size)?).with_hints([kind]))
    }

    /// Reads a cell under an unrecognised heading as a quantity if it is one, and otherwise as text. Digits with a
    /// leading zero, such as `007`, are taken as an identifier and stay text.
    fn extra(&self, column: &Column, cell: &str) -> Result<Extra> {
        let is_code = cell.starts_with('0') && cell.as_bytes().get(1).is_some_and(u8::is_ascii_digit);
        match numbers::normalise(cell, false, self.separator) {
            Err(error) if error.code() == Code::Ambiguous => Err(error.about(format!("in `{}`", column.heading))),
            Ok(plain) if !is_code && let Ok(quantity) = Quantity::parse(&with_unit(&plain, column), None) => {
                Ok(Extra::Quantity(quantity))
            }
            _ => Ok(Extra::Text(cell.to_owned())),
        }
    }

    fn cell(&self, meaning: Meaning) -> Option<(&Column, &str)> {
        self.cells.iter().find(|(column, _)| column.meaning == meaning).copied()
    }

    /// Reads a version. A spreadsheet takes 22.04 for a number and may save it with a decimal comma, so commas become
    /// points.
    fn version(&self, meaning: Meaning) -> Option<String> {
        self.text(meaning).map(|cell| cell.replace(',', "."))
    }

    fn measure(&self, meaning: Meaning, dimension: Dimension) -> Result<Option<f64>> {
        self.cell(meaning).map(|(column, cell)| self.number(column, cell, dimension)).transpose()
    }

    /// Parses a cell as an amount that is not negative. A size or a frequency needs a unit, in the cell or the heading.
    fn number(&self, column: &Column, cell: &str, dimension: Dimension) -> Result<f64> {
        let is_count = dimension == Dimension::Pure && !matches!(column.meaning, Meaning::Number("cost" | "load", _));
        let cell = cell.trim_matches(|c: char| "$€£".contains(c) || c.is_whitespace());
        let quantity = numbers::normalise(cell, is_count, self.separator).and_then(|plain| {
            match (dimension, plain.parse::<f64>(), &column.unit) {
                (Dimension::Size | Dimension::Frequency, Ok(number), None) if number != 0.0 => {
                    let unit = if dimension == Dimension::Size { "GiB" } else { "GHz" };
                    let help = format!("put it in the cell, or in the heading: `{} ({unit})`", column.heading);
                    Err(Error::new(Code::Ambiguous, format!("`{cell}` has no unit")).with_help(help))
                }
                (Dimension::Pure, ..) => Quantity::parse(&plain, Some(dimension)),
                _ => Quantity::parse(&with_unit(&plain, column), Some(dimension)),
            }
        });
        let checked = quantity.and_then(|it| match it.value {
            value if value < 0.0 || (is_count && value.fract() != 0.0) => {
                Err(Error::new(Code::BadValue, format!("`{cell}` is not an amount")))
            }
            value => Ok(value),
        });
        checked.map_err(|error| error.about(format!("in `{}`", column.heading)))
    }
}

/// Appends the column's unit to a number that has none.
fn with_unit(plain: &str, column: &Column) -> String {
    match &column.unit {
        Some(unit) if plain.parse::<f64>().is_ok() => format!("{plain}{unit}"),
        _ => plain.to_owned(),
    }
}

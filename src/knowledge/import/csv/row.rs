//! Converts one row of a spreadsheet into a machine.

use std::sync::LazyLock;

use regex::Regex;

use super::columns::{Certainty, Column, Meaning};
use super::numbers;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Dimension, Quantity, Version, is_up};
use crate::knowledge::import::notices::Notice;
use crate::knowledge::import::{Extra, Machine, Part, Properties, parts};

/// Matches an amount among other words, as in `2 x 1.92 TB NVMe` or `256 GB (16x16)`.
static WORDY_AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let amount = r"(?<amount>\d[\d.,]*(?:\s*(?:[kmgtp]i?b?|[mg]hz))?)";
    let remarks = r"(?<words>(?:\s+[a-z][\w.-]*|\s+\d+ ?m(?:hz|t/s))*)\s*(?:\([^()]*\))?";
    Regex::new(&format!(r"(?i)^(?:(?<times>\d{{1,2}})\s*[x×*]\s*)?{amount}{remarks}$")).expect("a valid pattern")
});
/// Matches a count of cores with that of their threads, as in `64C / 128T`.
static CORES_AND_THREADS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)^(\d+)\s*c(?:ores)?\s*[/,]?\s*(\d+)\s*t(?:hreads)?$").expect("a valid pattern"));

/// Words that may follow a count of CPUs.
const COUNTED_THINGS: [&str; 9] = ["core", "cores", "cpu", "cpus", "vcpu", "vcpus", "threads", "sockets", "physical"];
/// Words after which a size is not simply the machine's.
const QUALIFIERS: [&str; 7] = ["per", "each", "or", "to", "and", "total", "shared"];
/// The most processors that are taken for sockets, where the row also counts cores.
const MAX_SOCKETS: f64 = 8.0;

pub struct Row<'a> {
    /// The cells that are not empty, each with its column.
    pub cells: Vec<(&'a Column, &'a str)>,
    /// The columns whose cells say that the value is not known.
    pub unknown: Vec<&'a Column>,
    pub separator: u8,
}

impl<'a> Row<'a> {
    pub fn text(&self, meaning: Meaning) -> Option<&str> {
        self.cell(meaning).map(|(_, cell)| cell)
    }

    /// Builds the machine that the row describes. The caller adds its name and its GPUs. Whatever is not understood is
    /// added to `messages`.
    pub fn machine(&self, messages: &mut Vec<Notice>) -> Result<Machine> {
        let mut machine = Machine { site: self.text(Meaning::Site).map(str::to_owned), ..Machine::default() };
        let mut properties = Properties::default();
        for &(column, cell) in &self.cells {
            let items = || cell.split([',', ';', '|', '\n']).map(str::trim).filter(|item| !item.is_empty());
            match column.meaning {
                Meaning::Cpu | Meaning::Number("totalCPUs" | "cores", _)
                    if let Some(found) = CORES_AND_THREADS.captures(cell) =>
                {
                    let count = |group: usize| found[group].parse::<f64>().ok();
                    properties = properties.number("cores", count(1)).number("threads", count(2))
                }
                Meaning::Number(property, dimension) => {
                    properties = properties.number(property, self.amount(column, cell, dimension, messages)?)
                }
                Meaning::Texts(property) => properties = properties.text(property, items()),
                Meaning::State => {
                    properties = properties.text("state", [if is_up(cell) { "up".into() } else { cell.to_lowercase() }])
                }
                Meaning::Network => machine.parts.extend(items().map(parts::network)),
                Meaning::Storage => machine.parts.extend(self.storage(column, cell, messages)?),
                Meaning::Cuda => machine.parts.push(parts::software("CUDA", Some(&cell.replace(',', ".")))),
                Meaning::Driver => {
                    let version = cell.replace(',', ".");
                    machine
                        .parts
                        .extend(is_nvidias(&version).then(|| parts::software("NVIDIA driver", Some(&version))));
                    let extra = self.extra(column, cell).unwrap_or_else(|_| Extra::Text(cell.to_owned()));
                    machine.extras.push((column.name.clone(), extra));
                }
                Meaning::Other => machine.extras.push((column.name.clone(), self.extra(column, cell)?)),
                _ => {}
            }
        }
        let cpu = self.cell(Meaning::Cpu).filter(|(_, cell)| !CORES_AND_THREADS.is_match(cell));
        let cpu_count = cpu.and_then(|(column, cell)| self.wordy_number(column, cell, Dimension::Pure).ok());
        machine.properties = with_cpus(properties, cpu_count);

        let described = cpu.filter(|_| cpu_count.is_none());
        if let Some((column, cell)) = described.filter(|(_, cell)| !cell.contains(char::is_alphabetic)) {
            messages.push(Self::not_understood(column, cell));
        }
        let model = self.text(Meaning::Processor).or(described.map(|(_, cell)| cell)).map(|it| it.replace('\n', " "));
        let architecture = self.text(Meaning::Architecture);
        let clock =
            self.cell(Meaning::Clock).map(|(column, cell)| self.amount(column, cell, Dimension::Frequency, messages));
        let clock = clock.transpose()?.flatten();
        if model.is_some() || architecture.is_some() || clock.is_some() {
            machine.parts.push(parts::processor(architecture, None, model.as_deref(), clock));
        }
        let system = Properties::default()
            .text("version", self.version(Meaning::SystemVersion))
            .text("kernel", self.text(Meaning::Kernel));
        if self.text(Meaning::System).is_some() || !system.texts.is_empty() {
            let name = self.text(Meaning::System).unwrap_or_default();
            machine.parts.push(parts::system(name, system).with_hints(name.split_whitespace()));
        }

        Ok(machine)
    }

    /// Reads sizes that may each be followed by the kind of disk, as in `480 GB SSD + 1.92 TB NVMe`.
    fn storage(&self, column: &Column, cell: &str, messages: &mut Vec<Notice>) -> Result<Vec<Part>> {
        let mut disks = Vec::new();
        for disk in cell.split(['+', '\n']).map(str::trim) {
            let kind = disk.rsplit([' ', '(']).next().map(|word| word.trim_end_matches(')'));
            let kind = kind.filter(|_| self.number(column, disk, Dimension::Size).is_err());
            let size = self.amount(column, disk, Dimension::Size, messages)?;
            disks.extend(size.map(|size| parts::storage(size).with_hints(kind)));
        }
        Ok(disks)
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

    pub fn cell(&self, meaning: Meaning) -> Option<(&'a Column, &'a str)> {
        self.cells.iter().find(|(column, _)| column.meaning == meaning).copied()
    }

    /// Reads a version. A spreadsheet takes 22.04 for a number and may save it with a decimal comma, so commas become
    /// points.
    fn version(&self, meaning: Meaning) -> Option<String> {
        self.text(meaning).map(|cell| cell.replace(',', "."))
    }

    pub fn not_understood(column: &Column, cell: &str) -> Notice {
        let text = format!("under `{}` is not understood, so that amount is unknown", column.heading);
        Notice { value: Some(cell.to_owned()), text }
    }

    /// Reads an amount. One that is not understood is `None`, and is added to `messages`. One that could be read in two
    /// ways is refused, unless the column's meaning is only a guess.
    pub fn amount(
        &self,
        column: &Column,
        cell: &str,
        dimension: Dimension,
        messages: &mut Vec<Notice>,
    ) -> Result<Option<f64>> {
        match self.wordy_number(column, cell, dimension) {
            Err(error) if error.code() != Code::Ambiguous || column.certainty != Certainty::Plain => {
                messages.push(Self::not_understood(column, cell));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Parses a cell as an amount, which may be a product and may have remarks after it.
    fn wordy_number(&self, column: &Column, cell: &str, dimension: Dimension) -> Result<f64> {
        let plain = self.number(column, cell, dimension);
        let Some(found) = WORDY_AMOUNT.captures(cell).filter(|_| plain.is_err()) else { return plain };
        let words = found["words"].to_lowercase();
        let mut words = words.split_whitespace();
        let times = found.name("times").and_then(|times| times.as_str().parse::<f64>().ok());
        let is_understood = match dimension {
            // In `2 x 7543`, the second number is a processor's model.
            Dimension::Pure => words.all(|it| COUNTED_THINGS.contains(&it)) && found["amount"].len() <= 3,
            Dimension::Size => !words.any(|word| QUALIFIERS.contains(&word)),
            _ => times.is_none(),
        };
        match self.number(column, &found["amount"], dimension) {
            Ok(number) if is_understood => Ok(number * times.unwrap_or(1.0)),
            _ => plain,
        }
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

/// Adds the number of CPUs, if the row has no column for it, from a count under a heading such as `Processors`, or else from
/// the cores or the threads.
fn with_cpus(properties: Properties, processors: Option<f64>) -> Properties {
    let stated = |property| properties.numbers.iter().find(|(own, _)| *own == property).map(|(_, number)| *number);
    let cores = stated("cores");
    // A few processors that have many more cores are sockets.
    let sockets = processors.filter(|count| *count <= MAX_SOCKETS && cores.is_some_and(|cores| cores > *count));
    let cpus = processors.filter(|_| sockets.is_none()).or(cores).or(stated("threads"));
    let implied_cpus = cpus.filter(|_| stated("totalCPUs").is_none());
    let implied_sockets = sockets.filter(|_| stated("sockets").is_none());
    properties.number("totalCPUs", implied_cpus).number("sockets", implied_sockets)
}

/// Whether a driver's version is one of NVIDIA's, whose first number has three digits. Other makers' have one or two.
fn is_nvidias(version: &str) -> bool {
    Version::parse(version).is_some_and(|it| (100..1_000).contains(&it.components()[0]))
}

/// Appends the column's unit to a number that has none.
fn with_unit(plain: &str, column: &Column) -> String {
    match &column.unit {
        Some(unit) if plain.parse::<f64>().is_ok() => format!("{plain}{unit}"),
        _ => plain.to_owned(),
    }
}

//! Numbers with units. Each is kept in its base unit: bytes, hertz, bits a second, FLOPS, seconds.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Code, Error, Result};

/// What a quantity measures, which decides the units that it can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dimension {
    Size,
    Frequency,
    BitRate,
    Flops,
    Time,
    /// A count or a ratio, which takes no unit.
    Pure,
}

const PREFIXES: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];

const TIME_UNITS: [(&[&str], f64); 8] = [
    (&["ns"], 1e-9),
    (&["us", "µs"], 1e-6),
    (&["ms"], 1e-3),
    (&["s", "sec", "second", "seconds"], 1.0),
    (&["min", "m", "minute", "minutes"], 60.0),
    (&["h", "hour", "hours"], 3_600.0),
    (&["d", "day", "days"], 86_400.0),
    (&["w", "week", "weeks"], 604_800.0),
];

impl Dimension {
    const WITH_UNITS: [Self; 5] = [Self::Size, Self::Frequency, Self::BitRate, Self::Flops, Self::Time];

    /// The dimension's local name in the ontology.
    pub fn name(self) -> &'static str {
        match self {
            Self::Size => "Size",
            Self::Frequency => "Frequency",
            Self::BitRate => "BitRate",
            Self::Flops => "Flops",
            Self::Time => "Time",
            Self::Pure => "Number",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::WITH_UNITS.into_iter().chain([Self::Pure]).find(|dimension| dimension.name() == name)
    }

    /// Returns the number of base units in one `unit`, or `None` if this dimension has no such unit. Case is ignored,
    /// since within one dimension it does not tell units apart.
    fn factor(self, unit: &str) -> Option<f64> {
        let unit = unit.to_lowercase();
        let (decimal, binary): (&[&str], &[&str]) = match self {
            Self::Size => (&["b", "byte", "bytes"], &["ib", "i", ""]),
            Self::Frequency => (&["hz"], &[]),
            Self::BitRate => (&["bps", "bit/s", "b/s", "bit", ""], &[]),
            Self::Flops => (&["flops", "flop/s", ""], &[]),
            Self::Time => return TIME_UNITS.iter().find(|(names, _)| names.contains(&&*unit)).map(|unit| unit.1),
            Self::Pure => return None,
        };
        let after = |prefix: &str| {
            let (start, rest) = unit.split_at_checked(prefix.len())?;
            start.eq_ignore_ascii_case(prefix).then_some(rest)
        };
        PREFIXES.iter().zip(0..).find_map(|(prefix, power)| match after(prefix)? {
            suffix if decimal.contains(&suffix) => Some(1000_f64.powi(power)),
            suffix if binary.contains(&suffix) && power > 0 => Some(1024_f64.powi(power)),
            _ => None,
        })
    }

    /// How an error message describes a value of this dimension.
    fn description(self) -> &'static str {
        match self {
            Self::Size => "a size, such as 40GB or 128GiB",
            Self::Frequency => "a clock rate, such as 2.4GHz",
            Self::BitRate => "a data rate, such as 100Gbps",
            Self::Flops => "a speed, such as 10TFLOPS",
            Self::Time => "a time, such as 5ms or 2h",
            Self::Pure => "a plain number",
        }
    }

    /// The units that values are shown in, largest first, each with its factor.
    fn display_units(self) -> &'static [(String, f64)] {
        static UNITS: LazyLock<[Vec<(String, f64)>; 5]> = LazyLock::new(|| {
            Dimension::WITH_UNITS.map(|it| {
                it.unit_names().into_iter().filter_map(|unit| it.factor(&unit).map(|factor| (unit, factor))).collect()
            })
        });
        Self::WITH_UNITS.iter().position(|it| *it == self).map_or(&[], |at| &UNITS[at])
    }

    fn unit_names(self) -> Vec<String> {
        let prefixed = |suffix: &'static str| PREFIXES.iter().rev().map(move |prefix| format!("{prefix}{suffix}"));
        match self {
            Self::Size => prefixed("iB").zip(prefixed("B")).flat_map(|(a, b)| [a.replace('k', "K"), b]).collect(),
            Self::Frequency => prefixed("Hz").collect(),
            Self::BitRate => prefixed("bps").collect(),
            Self::Flops => prefixed("FLOPS").collect(),
            Self::Time => TIME_UNITS.iter().rev().map(|(names, _)| names[0].to_owned()).collect(),
            Self::Pure => Vec::new(),
        }
    }

    /// Writes `value` with a unit, in the shortest form that parses back to exactly the same value.
    pub fn exact(self, value: f64) -> String {
        self.shortest_spelling(value, |_| true).unwrap_or_else(|| value.to_string())
    }

    /// Returns the shortest spelling that parses back to `value`, among those whose number `is_allowed`.
    fn shortest_spelling(self, value: f64, is_allowed: fn(f64) -> bool) -> Option<String> {
        let units = self.display_units().iter().filter(|(_, factor)| value.abs() >= *factor || *factor == 1.0);
        let units = units.filter(|(_, factor)| is_allowed(value / factor));
        let mut spellings: Vec<_> = units.map(|(unit, factor)| format!("{}{unit}", value / factor)).collect();
        spellings.sort_by_key(String::len);
        let reads_back = |text: &String| Quantity::parse(text, Some(self)).is_ok_and(|read| read.value == value);
        spellings.into_iter().find(reads_back)
    }

    /// Returns the value itself if it has a short spelling, and otherwise rounds it to three significant digits.
    /// `round` is `f64::floor` or `f64::ceil`.
    pub fn tidy(self, value: f64, round: fn(f64) -> f64) -> f64 {
        if self.exact(value).chars().filter(char::is_ascii_digit).count() <= 5 {
            return value;
        }
        let step = 10_f64.powi(value.abs().log10().floor() as i32 - 2);
        let tidied = format!("{:.2e}", round(value / step) * step).parse().unwrap_or(value);
        // Floating-point error may have put the result on the wrong side of the value. `round(0.5)` is 1 when rounding
        // up, and 0 when rounding down.
        if round(0.5) == f64::from(tidied > value) { tidied } else { value }
    }

    /// Writes `value` with a unit for a table. It is exact if that takes at most four digits, and otherwise is usually
    /// rounded to one decimal place of the largest unit that fits.
    pub fn rounded(self, value: f64) -> String {
        let has_four_digits = |number: f64| {
            [1.0, 1e1, 1e2, 1e3]
                .iter()
                .any(|scale| (number * scale).abs() < 1e4 && (number * scale).round() / scale == number)
        };
        if let Some(exact) = self.shortest_spelling(value, has_four_digits) {
            return exact;
        }
        match self.display_units().iter().find(|(_, factor)| value.abs() >= *factor) {
            Some((unit, factor)) => format!("{}{unit}", (value / factor * 10.0).round() / 10.0),
            None if value.abs() >= 1.0 => ((value * 1e3).round() / 1e3).to_string(),
            None => self.exact(value),
        }
    }
}

/// Whether `word` is a unit of any dimension.
pub fn is_unit(word: &str) -> bool {
    !word.is_empty() && Dimension::WITH_UNITS.iter().any(|dimension| dimension.factor(word).is_some())
}

/// A number in the base unit of its dimension.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantity {
    pub value: f64,
    pub dimension: Dimension,
}

impl Quantity {
    /// Parses a number and its unit. If no dimension is `expected`, the unit decides the dimension.
    pub fn parse(text: &str, expected: Option<Dimension>) -> Result<Self> {
        let wrong = |cause: &str| {
            let wanted = expected.map_or("a number", Dimension::description);
            Error::new(Code::BadValue, format!("`{text}` {cause}: expected {wanted}"))
        };
        let (unit, digits) =
            nom::number::complete::recognize_float::<_, ()>(text.trim()).map_err(|_| wrong("is not a number"))?;
        let number: f64 = digits.parse().map_err(|_| wrong("is not a number"))?;
        let (dimension, factor) = match (unit.trim_start(), expected) {
            ("", Some(Dimension::Size | Dimension::Frequency)) if number != 0.0 => return Err(wrong("needs a unit")),
            ("", _) => (expected.unwrap_or(Dimension::Pure), 1.0),
            (unit, _) if unit.starts_with(',') => {
                return Err(wrong("has a comma").with_help("write a decimal point, and no thousands separator"));
            }
            (unit, Some(Dimension::BitRate)) if unit.ends_with("B/s") || unit.ends_with("Bps") => {
                (Dimension::BitRate, 8.0 * Dimension::BitRate.factor(unit).ok_or_else(|| wrong("has the wrong unit"))?)
            }
            (unit, Some(dimension)) => (dimension, dimension.factor(unit).ok_or_else(|| wrong("has the wrong unit"))?),
            (unit, None) => (Dimension::WITH_UNITS.into_iter())
                .find_map(|dimension| Some((dimension, dimension.factor(unit)?)))
                .ok_or_else(|| wrong("has an unknown unit"))?,
        };
        // Values other than times and plain numbers are rounded to whole base units, because multiplying two doubles
        // can be slightly off: 2.1GHz must be exactly 2 100 000 000 Hz.
        let whole_units = !matches!(dimension, Dimension::Time | Dimension::Pure);
        let value = if whole_units { (number * factor).round() } else { number * factor };
        if value.is_finite() { Ok(Self { value, dimension }) } else { Err(wrong("is too large")) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Dimension::*;
    use super::*;
    use crate::base::property_tests::seeded;

    fn value(text: &str, dimension: Dimension) -> f64 {
        Quantity::parse(text, Some(dimension)).unwrap().value
    }

    #[test]
    fn gb_is_decimal_while_gib_and_a_bare_g_are_binary() {
        assert_eq!(value("40GB", Size), 40e9);
        assert_eq!(value("40 gb", Size), 40e9);
        for binary in ["40GiB", "40G", "40Gi", "40960MiB"] {
            assert_eq!(value(binary, Size), 42_949_672_960.0);
        }
        assert_eq!(value("2.1GHz", Frequency), 2_100_000_000.0);
        assert_eq!(value("100G", BitRate), 100e9);
        assert_eq!(value("1GB/s", BitRate), 8e9);
        assert_eq!(value("1e12", Flops), 1e12);
    }

    #[test]
    fn a_bare_m_is_minutes_only_where_a_time_is_expected() {
        assert_eq!((value("20m", Time), value("20m", Size)), (1_200.0, 20_971_520.0));
        assert_eq!(Quantity::parse("20M", None).unwrap().dimension, Size);
    }

    #[test]
    fn sizes_and_clocks_need_a_fitting_unit() {
        for (text, dimension) in [("40", Size), ("2.4", Frequency), ("3GHz", Size), ("8GB", Pure), ("1,5GB", Size)] {
            assert_eq!(Quantity::parse(text, Some(dimension)).unwrap_err().code(), Code::BadValue, "{text}");
        }
    }

    #[test]
    fn exact_spellings_are_short_and_read_back() {
        assert_eq!(Size.exact(40e9), "40GB");
        assert_eq!(Size.exact(value("1548MiB", Size)), "1548MiB");
        assert_eq!(Size.rounded(value("46068MiB", Size)), "45GiB");
        proptest!(seeded(200), |(bytes in 1..1_u64 << 45)| {
            let bytes = bytes as f64;
            prop_assert_eq!(value(&Size.exact(bytes), Size), bytes);
        });
    }
}

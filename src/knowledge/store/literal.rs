//! Reads the values of literals, so that they can be compared however they are spelt.

use std::cmp::Ordering;

use oxigraph::model::vocab::xsd;
use oxigraph::model::{Literal, LiteralRef};
use oxsdatatypes::{Date, DateTime};

use crate::base::vocab::XSD;

/// The integer datatypes, with their bounds.
const INTEGERS: [(&str, i128, i128); 13] = [
    ("integer", i128::MIN, i128::MAX),
    ("int", i32::MIN as i128, i32::MAX as i128),
    ("long", i64::MIN as i128, i64::MAX as i128),
    ("short", i16::MIN as i128, i16::MAX as i128),
    ("byte", i8::MIN as i128, i8::MAX as i128),
    ("nonNegativeInteger", 0, i128::MAX),
    ("positiveInteger", 1, i128::MAX),
    ("nonPositiveInteger", i128::MIN, 0),
    ("negativeInteger", i128::MIN, -1),
    ("unsignedLong", 0, u64::MAX as i128),
    ("unsignedInt", 0, u32::MAX as i128),
    ("unsignedShort", 0, u16::MAX as i128),
    ("unsignedByte", 0, u8::MAX as i128),
];
/// The datatypes whose values are read as text.
const STRINGS: [&str; 7] = ["string", "normalizedString", "token", "language", "Name", "NCName", "NMTOKEN"];
/// The known datatypes that are neither integers nor text.
const OTHERS: [&str; 7] = ["decimal", "double", "float", "boolean", "dateTime", "dateTimeStamp", "date"];

/// The value of a literal.
#[derive(Clone, Copy, Debug)]
pub enum Datum<'a> {
    Integer(i128),
    Decimal(f64),
    /// An `xsd:double` or `xsd:float`.
    Double(f64),
    Boolean(bool),
    Text(&'a str),
    Instant(DateTime),
    Date(Date),
    /// The literal's text is not valid for its datatype, as in `"abc"^^xsd:integer`.
    IllFormed,
    /// A language-tagged string, or a datatype whose values we do not know.
    Opaque,
}

impl<'a> Datum<'a> {
    pub fn of(literal: LiteralRef<'a>) -> Self {
        let Some(datatype) = literal.datatype().as_str().strip_prefix(XSD) else { return Self::Opaque };
        let text = literal.value().trim();
        let is_spelt_with = |allowed: &str| text.chars().all(|c| c.is_ascii_digit() || allowed.contains(c));
        let parsed = match datatype {
            _ if STRINGS.contains(&datatype) => Some(Self::Text(literal.value())),
            "decimal" => text.parse().ok().filter(|_| is_spelt_with("+-.")).map(Self::Decimal),
            "double" | "float" => text.parse().ok().filter(|_| is_spelt_with("+-.eEINFa")).map(Self::Double),
            "boolean" => text.parse::<oxsdatatypes::Boolean>().ok().map(|value| Self::Boolean(value.into())),
            "dateTime" | "dateTimeStamp" => text.parse().ok().map(Self::Instant),
            "date" => text.parse().ok().map(Self::Date),
            _ => match INTEGERS.iter().find(|(name, ..)| *name == datatype) {
                Some((_, min, max)) => {
                    text.parse().ok().filter(|value| (*min..=*max).contains(value)).map(Self::Integer)
                }
                None => Some(Self::Opaque),
            },
        };
        parsed.unwrap_or(Self::IllFormed)
    }

    pub fn number(self) -> Option<f64> {
        match self {
            Self::Integer(value) => Some(value as f64),
            Self::Decimal(value) | Self::Double(value) => Some(value),
            _ => None,
        }
    }

    /// Compares two values. Returns `None` if they have no order, as with a number and a text.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(&b)),
            (Self::Boolean(a), Self::Boolean(b)) => Some(a.cmp(&b)),
            (Self::Text(a), Self::Text(b)) => Some(a.cmp(b)),
            (Self::Instant(a), Self::Instant(b)) => a.partial_cmp(&b),
            (Self::Date(a), Self::Date(b)) => a.partial_cmp(&b),
            _ => self.number()?.partial_cmp(&other.number()?),
        }
    }

    /// Whether this value is in the value space of `datatype`, or `None` if the value or the datatype is unknown. A
    /// number belongs to any numeric datatype that has its value, as in SPARQL; OWL would keep doubles apart.
    pub fn belongs_to(self, datatype: &str) -> Option<bool> {
        let name = datatype.strip_prefix(XSD).filter(|_| is_known_datatype(datatype))?;
        let bounds = INTEGERS.iter().find(|(integer, ..)| *integer == name);
        Some(match (self, bounds) {
            (Self::Opaque | Self::IllFormed, _) => return None,
            (Self::Integer(value), Some((_, min, max))) => (*min..=*max).contains(&value),
            (Self::Decimal(value) | Self::Double(value), Some((_, min, max))) => {
                value.fract() == 0.0 && (*min..=*max).contains(&(value as i128))
            }
            (Self::Integer(_) | Self::Decimal(_) | Self::Double(_), None) => {
                matches!(name, "decimal" | "double" | "float")
            }
            (Self::Boolean(_), _) => name == "boolean",
            (Self::Text(_), _) => STRINGS.contains(&name),
            (Self::Instant(_), _) => name.starts_with("dateTime"),
            (Self::Date(_), _) => name == "date",
        })
    }
}

pub fn is_known_datatype(iri: &str) -> bool {
    let mut names = INTEGERS.iter().map(|(name, ..)| name).chain(&STRINGS).chain(&OTHERS);
    iri.strip_prefix(XSD).is_some_and(|local| names.any(|name| *name == local))
}

/// Makes an `xsd:integer` if `value` is whole, and otherwise an `xsd:decimal`. A value with too many digits for the
/// SPARQL evaluator's integers and decimals becomes an `xsd:double`.
pub fn number_literal(value: f64) -> Literal {
    let text = value.to_string();
    match text.split_once('.') {
        _ if value.abs() >= 9e18 || text.len() > 19 => Literal::new_typed_literal(format!("{value:e}"), xsd::DOUBLE),
        Some(_) => Literal::new_typed_literal(text, xsd::DECIMAL),
        None => Literal::new_typed_literal(text, xsd::INTEGER),
    }
}

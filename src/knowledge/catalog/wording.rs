//! Prints a goal in the short form, which parses back to the same goal. `{:#}` writes full IRIs.

use std::fmt::{self, Display, Formatter};

use super::goal::Operator;
use super::goal::{Compatibility, Reach};
use super::{Bound, Comparison, Condition, Flex, Goal, MeasureComparison, Part, Subject, Term};
use crate::base::values::Dimension;
use crate::base::vocab::gm;

impl Display for Goal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some((text, _)) = &self.query {
            return f.write_str(text.trim());
        }
        let subject = match self.subject {
            Subject::Activity => Some("Activity"),
            Subject::Node => self.conditions.is_empty().then_some("Node"),
        };
        f.write_str(subject.unwrap_or_default())?;
        let clauses =
            self.conditions.iter().map(|it| ("", it)).chain(self.preferences.iter().map(|it| ("prefer ", it)));
        for (at, (keyword, condition)) in clauses.enumerate() {
            write!(f, "{}{keyword}", if at > 0 || subject.is_some() { ", " } else { "" })?;
            condition.fmt(f)?;
        }
        Ok(())
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if f.alternate() { write!(f, "<{}>", self.iri) } else { f.write_str(&self.name) }
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(as_written) = self.as_versioned_tool() {
            return as_written.fmt(f);
        }
        match self {
            Self::Is(class, flex) => {
                class.fmt(f)?;
                write_flex(f, *flex, Dimension::Pure)
            }
            Self::Compare(comparison) => write_comparison(f, comparison, comparison.operator.symbol()),
            Self::Member(class) => class.fmt(f),
            Self::Measure(MeasureComparison { measure, operator, bound, flex }) => {
                f.write_str(if f.alternate() { &measure.full_text } else { &measure.text })?;
                write_test(f, operator.symbol(), bound, *flex)
            }
            Self::Compatible(compatibility) => write_compatibility(f, compatibility, "="),
            Self::Has(part) => part.fmt(f),
            Self::Not(inner) => match &**inner {
                Self::Compare(comparison) if comparison.operator == Operator::Equal => {
                    write_comparison(f, comparison, "!=")
                }
                Self::Compatible(compatibility) => write_compatibility(f, compatibility, "!="),
                Self::Any(_) => write_list(f, "not (", [&**inner], "", ")"),
                _ => write_list(f, "not ", [&**inner], "", ""),
            },
            Self::All(inner) if inner.is_empty() => {
                f.write_str(if f.alternate() { "<http://www.w3.org/2002/07/owl#Thing>" } else { "owl:Thing" })
            }
            Self::All(inner) => write_list(f, "(", inner, ", ", ")"),
            Self::Any(inner) => write_list(f, "", inner, " or ", ""),
        }
    }
}

impl Display for Part {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.reach {
            Reach::Count => {
                write!(f, "gpus >= {}", self.count)?;
                return write_flex(f, self.flex, Dimension::Pure);
            }
            Reach::EachCard if self.is_linked && self.conditions.is_empty() => return f.write_str("linked"),
            Reach::EachCard => f.write_str("each ")?,
            Reach::Own if self.count > 1 => write!(f, "{} ", self.count)?,
            Reach::Own => {}
        }
        if self.is_linked && self.reach == Reach::Own {
            f.write_str("linked ")?;
        }
        self.role.term.fmt(f)?;
        let (has_class, rest) = match self.conditions.split_first() {
            Some((Condition::Is(class, None), rest)) => {
                f.write_str(": ")?;
                class.fmt(f)?;
                (true, rest)
            }
            _ => (false, &self.conditions[..]),
        };
        match rest {
            [] if has_class => {}
            [] => f.write_str(" {}")?,
            _ => write_list(f, " { ", rest, ", ", " }")?,
        }
        write_flex(f, self.flex, Dimension::Pure)
    }
}

impl Display for Bound {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(value, dimension) => f.write_str(&dimension.exact(*value)),
            Self::Version(_, text) if text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c)) => {
                f.write_str(text)
            }
            Self::Version(_, text) | Self::Text(text) => {
                write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
            }
            Self::Resource(term) => term.fmt(f),
            Self::Among(targets) => write!(f, "one of {} targets", targets.len()),
        }
    }
}

fn write_comparison(f: &mut Formatter<'_>, comparison: &Comparison, symbol: &str) -> fmt::Result {
    comparison.property.fmt(f)?;
    write_test(f, symbol, &comparison.bound, comparison.flex)
}

fn write_compatibility(f: &mut Formatter<'_>, compatibility: &Compatibility, symbol: &str) -> fmt::Result {
    let Compatibility { property, value, flex, .. } = compatibility;
    property.fmt(f)?;
    write!(f, " {symbol} ")?;
    // A target's name says more than its IRI, as in `sm_90a`, and cannot come to mean another.
    if property.id == gm::RUNS_CODE_FOR {
        f.write_str(&value.name)?
    } else {
        value.fmt(f)?
    }
    write_flex(f, *flex, Dimension::Pure)
}

/// Writes what follows the left side of a comparison.
fn write_test(f: &mut Formatter<'_>, symbol: &str, bound: &Bound, flex: Option<Flex>) -> fmt::Result {
    write!(f, " {symbol} ")?;
    bound.fmt(f)?;
    let dimension = if let Bound::Number(_, dimension) = bound { *dimension } else { Dimension::Pure };
    write_flex(f, flex, dimension)
}

fn write_flex(f: &mut Formatter<'_>, flex: Option<Flex>, dimension: Dimension) -> fmt::Result {
    let Some(Flex { level, per }) = flex else { return Ok(()) };
    write!(f, " flex {level}")?;
    per.map_or(Ok(()), |per| write!(f, " per {}", dimension.exact(per)))
}

fn write_list<'a>(
    f: &mut Formatter<'_>,
    open: &str,
    conditions: impl IntoIterator<Item = &'a Condition>,
    separator: &str,
    close: &str,
) -> fmt::Result {
    f.write_str(open)?;
    for (at, condition) in conditions.into_iter().enumerate() {
        f.write_str(if at > 0 { separator } else { "" })?;
        condition.fmt(f)?;
    }
    f.write_str(close)
}

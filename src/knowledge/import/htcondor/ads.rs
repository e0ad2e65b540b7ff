//! Parses ClassAds in the three forms that `condor_status` writes: `-long`, `-xml` and `-json`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::truncation::{self, Lines};
use crate::base::diagnostic::{Code, Result};
use crate::knowledge::import::{File, hostlist, json_error, xml};

/// One ClassAd. Both maps are keyed by the attribute's name in lower case, and the attributes of a nested ad are named
/// `outer.inner`.
#[derive(Default)]
pub struct Ad {
    /// The strings, numbers and booleans, each with its name as written.
    pub values: BTreeMap<String, (String, Value)>,
    /// The text of the expressions and lists, which are not evaluated.
    expressions: BTreeMap<String, String>,
}

impl Ad {
    fn value(&self, name: &str) -> Option<&Value> {
        self.values.get(&name.to_lowercase()).map(|(_, value)| value)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.value(name)?.as_str()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.value(name)?.as_f64()
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.value(name).is_some_and(|value| *value == true)
    }

    pub fn expression(&self, name: &str) -> Option<&str> {
        self.expressions.get(&name.to_lowercase()).map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some() || self.expression(name).is_some()
    }

    /// Whether the slot offers the resources of the primary slots a second time, for jobs that can be evicted.
    pub fn is_backfill(&self) -> bool {
        self.is_true("BackfillSlot")
    }

    /// Whether the slot was split off from a partitionable one.
    pub fn is_dynamic(&self) -> bool {
        self.is_true("DynamicSlot") || self.text("SlotType") == Some("Dynamic")
    }

    /// The ids of GPUs in a string such as `"CUDA0, CUDA1"`, or in a list such as `{ GPUs_GPU_1a2b3c4d }`. The list
    /// refers to nested ads, whose names are the ids with underscores for hyphens.
    pub fn ids(&self, name: &str) -> Vec<String> {
        if let Some(ids) = self.text(name) {
            // `condor_gpu_discovery` writes 0 where it finds none.
            return ids.split([',', ' ']).filter(|id| !id.is_empty() && ids != "0").map(str::to_owned).collect();
        }
        let list = self.expression(name).and_then(|it| it.strip_prefix('{')?.strip_suffix('}'));
        let id = |element: &str| {
            let stated =
                self.text(&format!("{element}.Id")).or(element.strip_prefix('"').and_then(|it| it.strip_suffix('"')));
            stated.map(str::to_owned).or_else(|| Some(element.strip_prefix("GPUs_")?.replace('_', "-")))
        };
        hostlist::split(list.unwrap_or_default()).filter_map(id).collect()
    }

    fn set(&mut self, name: &str, value: Value) {
        match value {
            Value::Object(inner) => {
                for (key, value) in inner {
                    self.set(&format!("{name}.{key}"), value);
                }
            }
            Value::Array(elements) => {
                let written = |it: &Value| expression_text(it).map_or_else(|| it.to_string(), str::to_owned);
                let elements: Vec<_> = elements.iter().map(written).collect();
                self.expressions.insert(name.to_lowercase(), format!("{{{}}}", elements.join(",")));
            }
            _ if let Some(text) = expression_text(&value) => {
                self.expressions.insert(name.to_lowercase(), text.to_owned());
            }
            Value::Null => {}
            _ => {
                // Every number is stored as a float, so that `1` and `1.0` compare as equal.
                let value = value.as_f64().map_or(value, Value::from);
                self.values.insert(name.to_lowercase(), (name.to_owned(), value));
            }
        }
    }
}

/// Wraps an expression in a string, as the `-json` form does.
fn expression(text: &str) -> Value {
    format!("/Expr({text})/").into()
}

fn expression_text(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix("/Expr(")?.strip_suffix(")/")
}

pub fn read(file: File<'_>) -> Result<Vec<Ad>> {
    let records = match file.text.trim_start().chars().next() {
        Some('<') => xml::parse(file)?
            .descendants()
            .filter(|it| xml::name(*it) == "classads")
            .flat_map(xml::elements)
            .map(from_xml)
            .collect(),
        Some('[' | '{') => {
            let values = serde_json::Deserializer::from_str(file.text).into_iter().collect::<Result<Vec<Value>, _>>();
            let values = values.map_err(|cause| json_error(file, &cause))?.into_iter();
            values.flat_map(|value| if let Value::Array(ads) = value { ads } else { vec![value] }).collect()
        }
        _ => from_long(file)?,
    };
    let ads = records.into_iter().filter_map(|record| {
        let Value::Object(attributes) = record else { return None };
        let mut ad = Ad::default();
        for (name, value) in attributes {
            ad.set(&name, value);
        }
        Some(ad)
    });
    Ok(ads.collect())
}

/// Converts an element of the `-xml` form to JSON. `c` is an ad, `l` a list, `e` an expression, `s` a string, `i` and `r`
/// are numbers, and `b` is a boolean. Anything else becomes null.
fn from_xml(element: roxmltree::Node<'_, '_>) -> Value {
    match xml::name(element) {
        "c" => xml::elements(element)
            .filter_map(|it| Some((it.attribute("n")?, from_xml(xml::elements(it).next()?))))
            .collect(),
        "l" => xml::elements(element).map(from_xml).collect(),
        "e" => expression(xml::text(element)),
        "s" => xml::text(element).into(),
        "i" | "r" => xml::text(element).parse::<f64>().ok().into(),
        "b" => (element.attribute("v") == Some("t")).into(),
        _ => Value::Null,
    }
}

/// Parses the `-long` form, which has `Name = value` lines and a blank line between ads.
fn from_long(file: File<'_>) -> Result<Vec<Value>> {
    let mut ads = Vec::new();
    let mut open_ad = Lines::new();
    for line in file.text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        match line.split_once('=') {
            Some((name, value)) => open_ad.push((name.trim(), value.trim())),
            None if line.is_empty() || line.starts_with("***") => ads.push(std::mem::take(&mut open_ad)),
            None => {
                return Err(file
                    .error(Code::Syntax, "expected `Name = value`", line)
                    .with_help("use `condor_status -long`, `-xml` or `-json`"));
            }
        }
    }
    let is_closed = open_ad.is_empty();
    ads.push(open_ad);
    ads.retain(|ad| !ad.is_empty());
    truncation::check(file, &ads, is_closed)?;
    Ok(ads.into_iter().map(|ad| ad.into_iter().map(|(name, value)| (name, literal(value, true))).collect()).collect())
}

/// Parses a string, a boolean, a number or, if `may_nest`, a nested ad. `undefined` becomes null, and anything else
/// is an expression.
fn literal(text: &str, may_nest: bool) -> Value {
    let text = text.trim();
    if text.eq_ignore_ascii_case("undefined") {
        return Value::Null;
    }
    let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    if let Some(attributes) = inside('[', ']').filter(|_| may_nest) {
        return attributes
            .split(';')
            .filter_map(|it| it.split_once('='))
            .map(|(name, value)| (name.trim(), literal(value, false)))
            .collect();
    }
    let string =
        inside('"', '"').filter(|it| !it.replace("\\\"", "").contains('"')).map(|it| it.replace("\\\"", "\"").into());
    let truth = text.to_lowercase().parse::<bool>().ok().map(Value::from);
    string.or(truth).or(text.parse::<f64>().ok().map(Value::from)).unwrap_or_else(|| expression(text))
}

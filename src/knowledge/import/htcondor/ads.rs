//! Parses ClassAds in the three forms that `condor_status` writes: `-long`, `-xml` and `-json`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::base::diagnostic::{Code, Result};
use crate::knowledge::import::{File, hostlist, json_error, xml};

/// One ClassAd. It maps each attribute's name in lower case to the name as written and the value. Expressions are left
/// out, and the attributes of a nested ad are named `outer.inner`.
#[derive(Default)]
pub struct Ad(pub BTreeMap<String, (String, Value)>);

impl Ad {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(&name.to_lowercase())?.1.as_str()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.0.get(&name.to_lowercase())?.1.as_f64()
    }

    fn set(&mut self, name: &str, value: Value) {
        match value {
            Value::Object(inner) => {
                for (key, value) in inner {
                    self.set(&format!("{name}.{key}"), value);
                }
            }
            Value::String(text) if text.starts_with("/Expr(") => {}
            Value::Null | Value::Array(_) => {}
            _ => {
                // Every number is stored as a float, so that `1` and `1.0` compare as equal.
                let value = value.as_f64().map_or(value, Value::from);
                self.0.insert(name.to_lowercase(), (name.to_owned(), value));
            }
        }
    }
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

/// Converts an element of the `-xml` form to JSON. `c` is an ad, `s` a string, `i` and `r` are numbers, and `b` is a
/// boolean. Anything else becomes null.
fn from_xml(element: roxmltree::Node<'_, '_>) -> Value {
    match xml::name(element) {
        "c" => xml::elements(element)
            .filter_map(|it| Some((it.attribute("n")?, from_xml(xml::elements(it).next()?))))
            .collect(),
        "s" => xml::text(element).into(),
        "i" | "r" => xml::text(element).parse::<f64>().ok().into(),
        "b" => (element.attribute("v") == Some("t")).into(),
        _ => Value::Null,
    }
}

/// Parses the `-long` form, which has `Name = value` lines and a blank line between ads.
fn from_long(file: File<'_>) -> Result<Vec<Value>> {
    let mut ads = vec![serde_json::Map::new()];
    for line in file.text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        match line.split_once('=') {
            Some((name, value)) => {
                if let Some(ad) = ads.last_mut() {
                    ad.insert(name.trim().to_owned(), literal(value, true));
                }
            }
            None if line.is_empty() || line.starts_with("***") => ads.push(serde_json::Map::new()),
            None => {
                return Err(file
                    .error(Code::Syntax, "expected `Name = value`", line)
                    .with_help("use `condor_status -long`, `-xml` or `-json`"));
            }
        }
    }
    Ok(ads.into_iter().map(Value::Object).collect())
}

/// Parses a string, a boolean, a number or, if `may_nest`, a nested ad. An expression becomes null.
fn literal(text: &str, may_nest: bool) -> Value {
    let text = text.trim();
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
    string.or(truth).or(text.parse::<f64>().ok().map(Value::from)).unwrap_or_default()
}

/// The ids in a list such as `"CUDA0, CUDA1"`.
pub fn ids(list: Option<&str>) -> impl Iterator<Item = &str> {
    hostlist::split(list.unwrap_or_default())
}

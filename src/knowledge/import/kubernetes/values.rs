//! Reads the scalars and lists of Kubernetes objects.

use serde_json::Value;

use crate::base::diagnostic::{Code, Error, Result};

/// The elements of a list. Anything that is not a list has none.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Reads a scalar as text. Kubernetes writes only strings, but hand-written YAML has numbers and booleans too.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Parses a Kubernetes quantity, such as `4`, `3920m`, `15399364Ki`, `16G` or `1e9`. Unlike in a goal, a bare `G` is
/// decimal.
pub fn quantity(value: &Value) -> Result<Option<f64>> {
    let Some(text) = text(value) else { return Ok(None) };
    let (digits, suffix) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
    let power =
        |prefixes: &str, prefix: &str| prefixes.find(prefix).filter(|_| prefix.len() == 1).map(|at| at as i32 + 1);
    let factor = match suffix {
        "" => Some(1.0),
        "m" => Some(1e-3),
        _ if let Some(prefix) = suffix.strip_suffix('i') => power("KMGTPE", prefix).map(|power| 1024_f64.powi(power)),
        _ => power("kMGTPE", suffix).map(|power| 1000_f64.powi(power)),
    };
    let amount = digits.parse::<f64>().ok().zip(factor).map(|(number, factor)| Some(number * factor));
    amount.ok_or_else(|| Error::new(Code::BadValue, format!("`{text}` is not a quantity")))
}

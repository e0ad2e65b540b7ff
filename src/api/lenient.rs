//! Deserialisers for fields that JSON may give in more than one way.

use serde::{Deserialize, Deserializer};

use super::Workflow;

/// An amount as a text with its unit, or as a bare number.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text with a unit, or a whole number")]
enum Measure {
    Text(String),
    Number(u64),
}

impl Measure {
    fn in_unit(self, unit: &str) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => format!("{number}{unit}"),
        }
    }
}

/// Reads a length of time. A bare number is taken as seconds.
pub(super) fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    Ok(Measure::deserialize(input)?.in_unit("s"))
}

/// Reads an optional size. A bare number is taken as bytes.
pub(super) fn bytes<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<Measure>::deserialize(input)?.map(|measure| measure.in_unit("B")))
}

/// Reads a workflow, or a whole reply of `compose`, of which it takes the first workflow.
pub(super) fn first_workflow<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Workflow>, D::Error> {
    let Some(value) = Option::<serde_json::Value>::deserialize(input)? else { return Ok(None) };
    if value["suggested"] == true {
        return Err(serde::de::Error::custom(
            "this reply of `compose` only suggests last steps; give it what you have",
        ));
    }
    let first = value.get("workflows").map_or(Some(&value), |all| all.get(0));
    let first = first.ok_or_else(|| serde::de::Error::custom("this reply of `compose` has no workflow"))?;
    Workflow::deserialize(first).map(Some).map_err(serde::de::Error::custom)
}

/// Reads a text or a list of texts as a list.
pub(super) fn one_or_many<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a text or a list of texts")]
    enum Texts {
        One(Option<String>),
        Many(Vec<String>),
    }
    Ok(match Texts::deserialize(input)? {
        Texts::One(text) => Vec::from_iter(text),
        Texts::Many(texts) => texts,
    })
}

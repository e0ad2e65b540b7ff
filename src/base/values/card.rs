//! The identity of a card, which outlasts its position in any list.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What tells one card, slice or other device from the rest of its node's. Bookings and drains store this as JSON, so a
/// new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CardIdentity {
    /// The IRI of the property that links the node to the device.
    pub role: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bus_address: Option<String>,
    /// The letters and digits of the model's name, in lower case. For a slice it is the profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The model's name for people, as a source spelt it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The IRI of the model's class, if the ontology knows the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// The memory in bytes, which tells apart the sizes of one model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<f64>,
    /// The device's position among those of its model and size.
    pub order: usize,
}

impl CardIdentity {
    /// Whether the device is a GPU or a slice of one.
    pub fn is_gpu(&self) -> bool {
        self.role.ends_with("hasGpu") || self.is_slice()
    }

    pub fn is_slice(&self) -> bool {
        self.role.ends_with("hasMigSlice")
    }

    /// The model's name for people.
    pub fn model_name(&self) -> Option<&str> {
        self.label.as_deref().or(self.class_name())
    }

    /// The name under which cards of one model are counted together, however their sources spell it.
    pub fn model_group(&self) -> &str {
        self.class_name().or(self.label.as_deref()).unwrap_or("unknown")
    }

    fn class_name(&self) -> Option<&str> {
        self.class.as_deref()?.rsplit(['#', '/', ':']).next()
    }

    /// Returns what is now known of this card. Its UUID and address are kept while no source gives them.
    pub fn updated_to(&self, present: &Self) -> Self {
        let uuid = present.uuid.clone().or_else(|| self.uuid.clone());
        let bus_address = present.bus_address.clone().or_else(|| self.bus_address.clone());
        Self { uuid, bus_address, ..present.clone() }
    }
    /// Whether both are of one model and size, as far as can be told.
    pub fn is_alike(&self, other: &Self) -> bool {
        let is_same_model = match (&self.class, &other.class) {
            (Some(own), Some(theirs)) if own == theirs => true,
            (None, None) => self.model == other.model,
            _ => self.model.is_some() && self.model == other.model,
        };
        self.role == other.role && is_same_model && is_similar_size(self.memory, other.memory)
    }
}

/// The length of a UUID as HTCondor shortens it, such as `GPU-1a2b3c4d`.
const SHORT_UUID: usize = 12;

/// Whether two UUIDs are those of one card. One of them may be shortened.
pub fn is_same_uuid(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let is_shortened = short.len() == SHORT_UUID && long.as_bytes().get(SHORT_UUID) == Some(&b'-');
    short.eq_ignore_ascii_case(if is_shortened { &long[..SHORT_UUID] } else { long })
}

/// Whether two amounts of memory could be one card's. Sources differ by up to a seventh, because they mix up GB and GiB
/// and may leave out what error correction takes. An unknown amount could be any.
pub fn is_similar_size(a: Option<f64>, b: Option<f64>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a.min(b) >= 0.86 * a.max(b))
}

/// Returns the MIG profile in a slice's name, spelt as in `1g.10gb`.
pub fn slice_profile(name: &str) -> Option<String> {
    static PROFILE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)([0-9])g[._ -]([0-9]+)gb").expect("a valid pattern"));
    PROFILE.captures(name).map(|found| format!("{}g.{}gb", &found[1], &found[2]))
}

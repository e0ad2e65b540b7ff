//! A version in a clause on tools, as in `runs: samtools { version >= 1.20 }`. It is met by the version that is deployed
//! on the node, or by one that the tool states of itself.

use super::{Condition, Part, Schema};
use crate::base::vocab::gm;

impl Condition {
    /// Whether the clause compares `version`, and nothing else.
    pub fn is_about_version(&self) -> bool {
        match self {
            Self::Compare(comparison) => comparison.property.id == gm::VERSION,
            Self::Not(inner) => inner.is_about_version(),
            Self::All(inner) | Self::Any(inner) => !inner.is_empty() && inner.iter().all(Self::is_about_version),
            _ => false,
        }
    }

    /// If [`with_deployed_version`] has made this condition, the clause as it was written.
    pub fn as_versioned_tool(&self) -> Option<&Part> {
        let Self::Any(alternatives) = self else { return None };
        let [Self::Has(deployment), Self::Has(tool)] = &alternatives[..] else { return None };
        let names_tool =
            matches!(deployment.conditions.first(), Some(Self::Has(it)) if it.role.term.id == gm::DEPLOYMENT_OF);
        (names_tool && tool.role.term.id == gm::RUNS).then_some(tool)
    }
}

/// The condition for a clause on parts. If it asks for a tool of some version, a deployment of that version meets it too.
pub(super) fn with_deployed_version(schema: &Schema<'_>, part: Part) -> Condition {
    let (versions, of_tool): (Vec<_>, Vec<_>) = part.conditions.iter().cloned().partition(Condition::is_about_version);
    if part.role.term.id != gm::RUNS || part.count != 1 || versions.is_empty() {
        return Condition::Has(part);
    }
    let tool = Condition::Has(Part::new(1, schema.role(gm::DEPLOYMENT_OF), of_tool));
    let deployment = Part::new(1, schema.role(gm::HAS_DEPLOYMENT), [vec![tool], versions].concat());
    Condition::Any(vec![Condition::Has(deployment), Condition::Has(part)])
}

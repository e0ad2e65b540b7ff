//! What the store's facts mean for matching: names, classes, and a columnar view of nodes and activities.
//!
//! Some words recur. A *role* is a property that links an individual to a *part* of it, as `gm:hasGpu` links a node to
//! a GPU. A *shape* says which facts a clause needs, a *profile* holds those facts for one individual, and a *column*
//! holds the profiles of all nodes, or of all activities. "Our" terms are those in the `gm:` namespace.

mod builds;
mod cache;
mod column;
mod compatibility;
mod definition;
mod describe;
mod devices;
mod each_card;
mod expressions;
mod former_keys;
mod formula;
mod goal;
mod goal_size;
mod inventory;
mod measure;
mod model_values;
mod names;
mod order;
mod owl_definition;
mod owner;
mod population;
mod profile;

mod resolve;
mod review;
mod same_tool;
mod schema;
mod shared_devices;
mod short_forms;
mod taxonomy;
mod tool_version;
mod toolbox;
mod wording;
mod written_out;

pub use builds::{build_name, nearest_builds};
pub use cache::{Catalog, SavedColumns, Table};
pub use column::Column;
pub use compatibility::{can_run, targets_where};
pub use definition::{Definition, Language, candidates_for_definition};
pub use describe::{define_classes, describe};
pub use devices::{
    Device, Identified, bad_state, devices_and_sliced_cards, devices_of, linked_sets_among, model_class, model_name,
    nodes_with_card, out_of_service, state_reason,
};
pub use former_keys::{FormerKeys, iri_of_key};
pub use formula::{Aggregate, End, Formula, Path, Total};
pub use goal::{
    Bound, Comparison, Compatibility, Condition, Flex, Goal, MeasureComparison, Part, Role, Subject, Term, alternatives,
};
pub use inventory::describe_inventory;
pub use measure::{Interval, Measure};
pub use model_values::{is_about_models, model_facts, model_property};
pub use names::{NAMING_PROPERTIES, Recogniser, names_behind, update_named_parts};
pub use population::{Population, Row, key_of, sharers};
pub use profile::{Profile, Reading, Scalar, Shape};
pub use review::{new_contradictions, review};
pub use schema::{Schema, ValueKind};
pub use taxonomy::Taxonomy;
pub use written_out::{StatedMembers, resolve_goal, why_no_longer_resolved, write_out};

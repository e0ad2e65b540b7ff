//! The types that every importer produces. Properties and roles are named by their local names in our namespace.

use crate::base::diagnostic::Error;
use crate::base::values::Quantity;

/// Everything that an importer read from its files.
#[derive(Default)]
pub struct Inventory {
    pub machines: Vec<Machine>,
    pub tools: Vec<Tool>,
    /// RDF documents that define the classes to which the tools refer.
    pub taxonomies: Vec<crate::knowledge::store::Document>,
    pub prefixes: Vec<(String, String)>,
    /// The heading of each column of a table, with what it was taken to mean.
    pub columns: Vec<(String, String)>,
    pub warnings: Vec<Error>,
}

#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub name: String,
    pub site: Option<String>,
    pub properties: Properties,
    pub parts: Vec<Part>,
    pub gpu_list: GpuList,
    /// Site-specific properties, named by their local names in the user's namespace.
    pub extras: Vec<(String, Extra)>,
}

/// Whether the GPUs and slices among a machine's parts are all that it has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum GpuList {
    /// The inventory does not say. If it lists some, those are taken to be all.
    #[default]
    Unstated,
    /// The machine has no others. With an empty list, this says that it has none.
    Complete,
    /// Something about the machine's accelerators could not be read, so it may have others.
    Incomplete,
}

/// The value of a site-specific property.
#[derive(Clone, Debug)]
pub enum Extra {
    Quantity(Quantity),
    Text(String),
}

/// A hardware or software component of a machine, such as a GPU or the operating system.
#[derive(Clone, Debug)]
pub struct Part {
    /// The property that links the machine to this part, such as `hasGpu`.
    pub role: &'static str,
    pub properties: Properties,
    /// Less specific names for the part, such as its maker or generation. They are used to classify a model that the
    /// ontology does not know, and are ignored where they contradict a model that it does know.
    pub hints: Vec<String>,
    /// Links to other parts of the same machine, each as a property and a position in [`Machine::parts`].
    pub links: Vec<(&'static str, usize)>,
}

/// A class's IRI, or its local name in a taxonomy that is already loaded or is imported with the tool.
pub type ClassName = String;

/// The type of a tool's input or output. It has a list of classes for each dimension, such as data type or format. An
/// input accepts any one class of each list, and the tool can produce an output in any class of the list.
pub type Signature = Vec<Vec<ClassName>>;

/// An input or an output of a tool.
#[derive(Default)]
pub struct ToolArgument {
    pub signature: Signature,
    pub name: Option<String>,
    pub properties: Properties,
    pub is_optional: bool,
    pub is_collection: bool,
    /// For an output, the name of the input whose format it has.
    pub same_format_as: Option<String>,
}

impl From<Signature> for ToolArgument {
    fn from(signature: Signature) -> Self {
        Self { signature, ..Self::default() }
    }
}

/// One activity, as a registry describes it.
#[derive(Default)]
pub struct Tool {
    pub name: String,
    pub operations: Vec<ClassName>,
    pub topics: Vec<ClassName>,
    pub inputs: Vec<ToolArgument>,
    pub outputs: Vec<ToolArgument>,
    pub properties: Properties,
    /// Whether the registry leaves out the tool's inputs or its outputs.
    pub is_incomplete: bool,
}

/// The property values of a machine, a part or a tool. A property may occur more than once.
#[derive(Clone, Debug, Default)]
pub struct Properties {
    pub numbers: Vec<(&'static str, f64)>,
    pub texts: Vec<(&'static str, String)>,
}

impl Machine {
    /// Whether the machine lists a card, or a slice of one.
    pub fn lists_gpus(&self) -> bool {
        self.parts.iter().any(|part| ["hasGpu", "hasSlicedGpu", "hasMigSlice"].contains(&part.role))
    }
}

impl Properties {
    /// Adds `value`, unless it is `None`.
    pub fn number(mut self, property: &'static str, value: impl Into<Option<f64>>) -> Self {
        self.numbers.extend(value.into().map(|value| (property, value)));
        self
    }

    /// Adds each of `values` that is not blank.
    pub fn text(mut self, property: &'static str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let values = values.into_iter().map(|value| value.as_ref().trim().to_owned());
        self.texts.extend(values.filter(|value| !value.is_empty()).map(|value| (property, value)));
        self
    }
}

impl Part {
    pub fn new(role: &'static str, properties: Properties) -> Self {
        Self { role, properties, hints: Vec::new(), links: Vec::new() }
    }

    pub fn with_hints(mut self, hints: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.hints.extend(hints.into_iter().map(Into::into));
        self
    }
}

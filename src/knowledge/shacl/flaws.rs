//! The parts of shapes that are not used, because they are ill-formed or lie outside SHACL Core.

use super::data::Data;
use crate::base::diagnostic::{Code, Error};
use crate::base::values::TermId;
use crate::knowledge::store::{Prefixes, Store, Triple};

/// The properties of SHACL's extensions, each with the name of its feature.
const EXTENSIONS: [(&str, &str); 14] = [
    ("sparql", "SPARQL constraints"),
    ("rule", "SHACL rules"),
    ("values", "SHACL rules"),
    ("target", "custom targets"),
    ("expression", "expression constraints"),
    ("js", "JavaScript constraints"),
    ("jsLibrary", "JavaScript libraries"),
    ("validator", "custom constraint components"),
    ("nodeValidator", "custom constraint components"),
    ("propertyValidator", "custom constraint components"),
    ("parameter", "custom constraint components and functions"),
    ("returnType", "SHACL functions"),
    ("entailment", "other entailment regimes than the broker's own"),
    ("shapesGraph", "links to shapes graphs"),
];

/// A statement about a shape that has no effect.
pub struct Flaw {
    pub statement: Triple,
    /// `BadValue` if the shape is ill-formed, and `Unsupported` if it is valid.
    pub code: Code,
    /// What is wrong, as the end of a sentence whose subject is the statement's property.
    pub cause: String,
}

impl Flaw {
    pub fn warning(&self, store: &Store, prefixes: &Prefixes) -> Error {
        let [shape, property, _] = self.statement;
        let shape = shape_name(&Data::of(store), prefixes, shape);
        Error::new(self.code, format!("{} of {shape} {}", prefixes.show_id(store, property), self.cause))
    }
}

/// Names a shape for a message: by its IRI, or else by the property that it is about.
pub fn shape_name(data: &Data<'_>, prefixes: &Prefixes, shape: TermId) -> String {
    if shape.is_iri() {
        return prefixes.show_id(data.store, shape);
    }
    match data.parameter(shape, "path").first().filter(|path| path.is_iri()) {
        Some(property) => format!("the shape for {}", prefixes.show_id(data.store, *property)),
        None => "an unnamed shape".to_owned(),
    }
}

/// Returns a flaw for each use of an extension of SHACL.
pub fn extensions(data: &Data<'_>) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    for (local, feature) in EXTENSIONS {
        let Some(property) = data.sh(local) else { continue };
        for statement in data.store.facts.matching([None, Some(property), None]) {
            let cause = format!("is ignored: {feature} are not supported");
            flaws.push(Flaw { statement, code: Code::Unsupported, cause });
        }
    }
    flaws
}

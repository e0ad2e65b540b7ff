//! Makes the IRIs of parts. Concept files and inventories number parts alike, so that both can describe the same part.

use std::collections::HashMap;

use oxigraph::model::{Literal, NamedNode, NamedNodeRef};

use crate::base::vocab::{self, segment};
use crate::knowledge::store::DocumentBuilder;

/// An individual that is being given parts.
pub struct Owner {
    pub iri: NamedNode,
    /// How many parts the individual has so far, by the short name of their role, such as `gpu`.
    counts: HashMap<String, u32>,
}

impl Owner {
    pub fn new(iri: NamedNode) -> Self {
        Self { iri, counts: HashMap::new() }
    }

    /// Links a new part under `role` and returns its IRI, such as `…/gpu0`. If `is_named`, the part also gets the last
    /// segment of that IRI as its `gm:name`.
    pub fn add_part(
        &mut self,
        document: &mut DocumentBuilder,
        role: NamedNodeRef<'_>,
        short_name: &str,
        is_named: bool,
    ) -> NamedNode {
        let count = self.counts.entry(short_name.to_owned()).or_default();
        let name = format!("{short_name}{count}");
        *count += 1;
        let part = NamedNode::new_unchecked(format!("{}/{}", self.iri.as_str().replace('#', "/"), segment(&name)));
        document.add(&self.iri, role, &part);
        if is_named {
            document.add(&part, &vocab::ours("name"), &Literal::from(name));
        }
        part
    }
}

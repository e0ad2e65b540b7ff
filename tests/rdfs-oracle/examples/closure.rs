//! Reads N-Triples, and writes their RDFS closure as sophia's reasoner draws it.

use sophia_api::graph::CollectibleGraph;
use sophia_api::serializer::TripleSerializer;
use sophia_reasoner::{ReasonableGraph, d_entailment::Nothing, ruleset::Rdfs};
use sophia_turtle::{parser::nt, serializer::nt::NTriplesSerializer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let graph = ReasonableGraph::<Nothing, Rdfs>::from_triple_source(nt::parse_bufread(std::io::stdin().lock()))?;
    NTriplesSerializer::new(std::io::stdout()).serialize_graph(&graph)?;
    Ok(())
}

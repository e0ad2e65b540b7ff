//! The ontologies and rules that are compiled in.

use crate::api::{Inference, Options};
use crate::base::diagnostic::Result;
use crate::base::vocab::GM;
use crate::base::{embed, parallel};
use crate::knowledge::reason::{Program, builtins, compile};
use crate::knowledge::store::{
    Action, BUILT_IN, Dictionary, Document, Edit, RdfFormat, SourceInfo, SourceKind, Store, parse_rdf,
};
use crate::snapshot::Snapshot;

/// A file's name and text.
type Embedded = (&'static str, &'static str);

const ONTOLOGIES: &[Embedded] = &embed!("ontologies":
    "core.ttl" "nodes.ttl" "systems.ttl" "processors.ttl" "accelerators.ttl" "nvidia.ttl" "amd.ttl" "intel.ttl"
    "cuda.ttl" "pytorch.ttl" "activities.ttl" "agreements.ttl");
const RULES: [Embedded; 6] = embed!("rules": "rdfs-axioms.rules" "rdfs.rules" "owl.rules" "gridmatch.rules" "compatibility.rules" "synthesis.rules");

/// The text of the built-in source of this name.
pub fn built_in_text(source: &str) -> Option<&'static str> {
    let file = source.strip_prefix(BUILT_IN)?;
    ONTOLOGIES.iter().chain(&RULES).find(|(name, _)| *name == file).map(|(_, text)| *text)
}

/// The foundation ontology as one Turtle file, which keeps the comments and the order of the files that it is made of.
pub fn foundation_turtle() -> String {
    ONTOLOGIES.iter().map(|(_, text)| *text).collect::<Vec<_>>().join("\n")
}

/// A store that holds only the foundation ontology, whatever the broker itself reasons with.
pub fn foundation_store() -> Result<Store> {
    Ok(unmaterialised(&Options { inference: Inference::Full, ..Options::default() })?.store)
}

/// A snapshot of the built-in sources, whose consequences are not yet materialised.
pub fn unmaterialised(options: &Options) -> Result<Snapshot> {
    let (ontologies, rules) = files_for(options.inference);
    let mut store = Store::default();
    let edit =
        |source, document| Edit { source, action: Action::Replace(SourceInfo::of_kind(SourceKind::BuiltIn), document) };
    let parse = |(name, text): &Embedded| {
        let source = format!("{BUILT_IN}{name}");
        let (document, _) = parse_rdf(&source, name, RdfFormat::Turtle, GM, text, &|_| {})?;
        Ok(edit(source, document))
    };
    let parsed: Vec<Result<Edit>> = parallel::map(ontologies.iter().collect(), parse);
    for ontology in parsed {
        store.apply(&ontology?);
    }
    let program = built_in_program(options.inference, &mut store.terms)?;
    for (name, _) in rules {
        store.apply(&edit(format!("{BUILT_IN}{name}"), Document::default()));
    }
    Ok(Snapshot { store, program, compound_budget: options.compound_budget, ..Snapshot::default() })
}

/// Compiles the built-in rules.
pub fn built_in_program(inference: Inference, terms: &mut Dictionary) -> Result<Program> {
    let offered: Vec<_> = builtins::with_owl().into_iter().chain(crate::synthesis::BUILTINS).collect();
    let mut program = Program::default();
    for (name, text) in files_for(inference).1 {
        let source = format!("{BUILT_IN}{name}");
        program.set(&source, compile(&source, text, &offered, terms)?.rules);
    }
    Ok(program)
}

/// The ontologies and the files of rules that a kind of inference uses.
fn files_for(inference: Inference) -> (&'static [Embedded], &'static [Embedded]) {
    match inference {
        Inference::Full => (ONTOLOGIES, &RULES[1..]),
        Inference::Owl => (&[], &RULES[1..3]),
        Inference::Rdfs => (&[], &RULES[..2]),
        Inference::None => (&[], &[]),
    }
}

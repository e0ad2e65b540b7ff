//! Lets the members of a class inherit the values that are stated of the class, as in `class BigNode { cpus = 64 }`.
//!
//! Each such class and property gets a rule. The value is a default: it gives way to the member's own, and to that of a
//! subclass. Under an additive property, such as `feature`, all the values count.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdf};
use crate::knowledge::catalog::{Schema, ValueKind};
use crate::knowledge::reason::{Program, compile};
use crate::knowledge::store::{BUILT_IN, SourceKind, Statement, Store};

/// The name under which the program holds the rules, and which proofs give as their file.
const SOURCE: &str = "gridmatch/class-values";

/// Takes the rules for the values of classes out of the program.
pub fn remove_rules(_: &mut Store, program: &mut Program) -> Result<()> {
    program.set(SOURCE, Vec::new());
    Ok(())
}

/// Replaces the program's rules for the values of classes.
pub fn update_rules(store: &mut Store, program: &mut Program) -> Result<()> {
    let text = rule_text(store);
    if !text.is_empty() || program.count_in(SOURCE) > 0 {
        program.set(SOURCE, compile(SOURCE, &text, &[], &mut store.terms)?.rules);
    }
    Ok(())
}

fn rule_text(store: &Store) -> String {
    let schema = Schema::of(store);
    let classes = store.facts.subjects(rdf::TYPE, owl::CLASS).filter(|class| class.is_iri());
    let statements = classes.flat_map(|class| store.sources.stated_about(class)).filter(|it| is_inherited(&schema, it));
    let given: BTreeSet<_> = statements.map(|it| (it.fact[0], it.fact[1])).collect();
    let taxonomy = schema.taxonomy();
    let term = |id: TermId| store.terms.term(id).to_string();
    let mut text = String::new();
    for &(class, property) in &given {
        let member = format!("(?x {} {})", term(rdf::TYPE), term(class));
        let mut guards = String::new();
        if !store.is_a(property, gm::ADDITIVE_PROPERTY) {
            guards = format!("noOtherValue(?x, {})", term(property));
            let is_below = |other: &TermId| !taxonomy.is_under(class, *other) && given.contains(&(*other, property));
            let mark = format!(
                "{} '{:x}'",
                term(gm::OVERRIDES),
                xxhash_rust::xxh3::xxh3_64([class, property].map(term).concat().as_bytes())
            );
            let overriding: Vec<_> = taxonomy.descendants(class).filter(is_below).collect();
            for below in &overriding {
                let _ = writeln!(
                    text,
                    "[override: (?x {} {1}) ({1} {2} ?value) -> (?x {mark})]",
                    term(rdf::TYPE),
                    term(*below),
                    term(property)
                );
            }
            if !overriding.is_empty() {
                guards += &format!(" noOtherValue(?x, {mark})");
            }
        }
        let _ = writeln!(
            text,
            "[class-value: {member} ({} {1} ?value) {guards} -> (?x {1} ?value)]",
            term(class),
            term(property)
        );
    }
    text
}

/// Whether a statement about a class is one for its members. In RDF, that is only a value under one of our properties,
/// since other ontologies say all kinds of things of their classes.
fn is_inherited(schema: &Schema<'_>, Statement { fact: [_, property, _], graph }: &Statement<'_>) -> bool {
    let store = schema.store;
    if graph.source.starts_with(BUILT_IN) {
        return false;
    }
    let is_from_concept_file = *store.sources.kind_of(graph) == SourceKind::Concepts;
    let has_values = match schema.value_kind(*property) {
        ValueKind::Resource => is_from_concept_file && *property != gm::INCOMPATIBLE_WITH,
        ValueKind::Part => false,
        _ => store.is_a(*property, owl::DATATYPE_PROPERTY),
    };
    // The values of an activity's classes all count, which a rule of the foundation sees to.
    has_values
        && (is_from_concept_file || store.terms.text(*property).starts_with(crate::base::vocab::GM))
        && !store.is_a(*property, gm::HERITABLE_PROPERTY)
        && store.facts.objects(*property, gm::IDENTIFIES).len() == 0
}

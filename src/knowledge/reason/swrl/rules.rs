//! Compiles all the SWRL rules of a source. A rule that cannot be run is left out, and gets a warning.

use super::statements::{SWRL, Statements};
use super::translate::{Translation, translate};
use crate::base::diagnostic::{Error, Location, Result};
use crate::base::values::TermId;
use crate::base::vocab::{RDFS, local_name};
use crate::knowledge::reason::builtins::standard;
use crate::knowledge::reason::compile::compile;
use crate::knowledge::reason::rule::{Premise, Rule};
use crate::knowledge::reason::slot::Slot;
use crate::knowledge::store::{Dictionary, Store};

/// The namespace of the annotation with which Protégé switches a rule off.
const SWRLA: &str = "http://swrl.stanford.edu/ontologies/3.3/swrla.owl#";

pub fn has_swrl(store: &Store, source: &str) -> bool {
    !Statements::of(store, source).rules().is_empty()
}

/// Compiles those of the source's SWRL rules that can be run. It never fails, so a stored source can always be applied.
pub fn compile_swrl(store: &mut Store, source: &str) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (name, translation) in translations(store, source) {
        let compiled = translation.and_then(|it| compile_translation(source, &name, &it, &mut store.terms));
        rules.extend(compiled.unwrap_or_default());
    }
    rules
}

/// Returns a warning for each SWRL rule of the source that cannot be run, with the reason.
pub fn swrl_warnings(store: &Store, source: &str) -> Vec<Error> {
    let mut terms = store.terms.clone();
    let warning = |(name, translation): (String, Result<Translation>)| {
        let cause = translation.and_then(|it| compile_translation(source, &name, &it, &mut terms)).err()?;
        let message = format!("the SWRL rule `{name}` is not run: {}", cause.message());
        Some(Error::new(cause.code(), message).about(source).with_notes(cause.notes().to_vec()))
    };
    translations(store, source).into_iter().filter_map(warning).collect()
}

/// Translates each rule that is not switched off. The rules are sorted by name, since ids differ between processes.
fn translations(store: &Store, source: &str) -> Vec<(String, Result<Translation>)> {
    // Every edit comes through here, and most stores have no SWRL at all.
    if store.terms.find_iri(&format!("{SWRL}Imp")).is_none() {
        return Vec::new();
    }
    let statements = Statements::of(store, source);
    let is_on = |rule: &TermId| !matches!(statements.annotation(*rule, SWRLA, "isRuleEnabled"), Some("false" | "0"));
    let rules = statements.rules().into_iter().filter(is_on);
    let mut all: Vec<_> = rules.map(|rule| (name_of(&statements, rule), translate(&statements, rule))).collect();
    all.sort_by(|(a, _), (b, _)| a.cmp(b));
    all
}

/// A rule is called by its label or its IRI. One that has neither is called after the first thing that it concludes.
fn name_of(statements: &Statements<'_>, rule: TermId) -> String {
    if let Some(label) = statements.annotation(rule, RDFS, "label").filter(|label| !label.is_empty()) {
        return label.to_owned();
    }
    if rule.is_iri() {
        return local_name(statements.text(rule)).to_owned();
    }
    let head = statements.required(rule, "head").and_then(|head| statements.list(head)).unwrap_or_default();
    let predicate_of = |atom: TermId| {
        ["classPredicate", "propertyPredicate", "builtin"].iter().find_map(|it| statements.required(atom, it).ok())
    };
    match head.into_iter().filter_map(predicate_of).find(|predicate| predicate.is_iri()) {
        Some(predicate) => format!("swrl-{}", local_name(statements.text(predicate))),
        None => "swrl".to_owned(),
    }
}

fn compile_translation(
    source: &str,
    name: &str,
    translation: &Translation,
    terms: &mut Dictionary,
) -> Result<Vec<Rule>> {
    let word = name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
    let lines = translation.bodies.iter().map(|body| format!("[{word}: {body} -> {}]\n", translation.head));
    let text: String = lines.collect();
    let mut rules = compile(source, &text, &standard(), terms)?.rules;
    let stand_ins: Vec<_> =
        translation.stand_ins.iter().filter_map(|(iri, node)| Some((terms.find_iri(iri)?, *node))).collect();
    for rule in &mut rules {
        rule.name = name.into();
        rule.location = Location::without_line(source, text.lines().next().unwrap_or_default());
        for slot in slots_of(rule) {
            if let Some((_, node)) = stand_ins.iter().find(|(stand_in, _)| slot.constant() == Some(*stand_in)) {
                *slot = Slot::Constant(*node);
            }
        }
    }
    Ok(rules)
}

/// The slots of the rule's patterns and calls, which are the only premises that SWRL has.
fn slots_of(rule: &mut Rule) -> impl Iterator<Item = &mut Slot> {
    let in_body = rule.body.iter_mut().filter_map(|premise| match premise {
        Premise::Holds(atom) => Some(atom.as_mut_slice()),
        Premise::Call(_, arguments) => Some(arguments.as_mut_slice()),
        _ => None,
    });
    in_body.flatten().chain(rule.head.iter_mut().flatten())
}

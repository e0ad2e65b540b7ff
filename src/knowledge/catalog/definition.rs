//! Reads what defines a class: a goal under `gm:definition`, or OWL class expressions.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::owl_definition::{self, OwlReader};
use super::resolve::{Purpose, Resolver};
use super::{Condition, Schema, Term};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdfs};
use crate::knowledge::concept::parse_goal;
use crate::knowledge::store::{BUILT_IN, Store};

/// The condition under which an individual is a member of a class. Other defined classes in it stay as they were named.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    pub class: Term,
    pub condition: Condition,
    pub language: Language,
}

/// How a definition was given, which settles how it is read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Language {
    /// As a goal. Two of its clauses need two devices, and the class has no other members.
    Goal,
    /// As an equivalent OWL expression. One device may meet several restrictions, and a stated member is a member.
    OwlEquivalent,
    /// As an OWL expression that is a subclass of the class, and so is only one way into it.
    OwlSubclass,
}

/// Lists the named classes that may have a definition. The foundation's own classes have none.
pub fn candidates_for_definition(store: &Store) -> BTreeSet<TermId> {
    let with =
        |predicate| store.facts.matching([None, Some(predicate), None]).filter(|fact| store.sources.asserts(*fact));
    let mut classes: BTreeSet<_> = with(gm::DEFINITION).map(|fact| fact[0]).collect();
    classes.extend(with(owl::EQUIVALENT_CLASS).flat_map(|[a, _, b]| [a, b]));
    for constructor in owl_definition::constructors(store) {
        for [expression, ..] in with(constructor) {
            let above = store.sources.objects(expression, rdfs::SUB_CLASS_OF).filter(|_| expression.is_blank());
            classes.extend(above.chain([expression]));
        }
    }
    let is_built_in = |class: TermId| store.sources.graphs_about(class).any(|graph| graph.source.starts_with(BUILT_IN));
    classes.retain(|class| class.is_iri() && !is_built_in(*class) && ![owl::THING, owl::NOTHING].contains(class));
    classes
}

impl Definition {
    /// Returns `None` if the class has no definition, or only one that is left to the rules of OWL 2 RL.
    pub fn read(schema: &Schema<'_>, class: TermId) -> Result<Option<Self>> {
        if let Some(own) = Self::read_own(schema, class)? {
            return Ok(Some(own));
        }
        // A class that is declared equivalent to a defined class is another name for that one.
        let store = schema.store;
        let synonyms = stated_equivalents(store, class).filter(|other| other.is_iri() && !schema.is_ours(*other));
        for other in synonyms {
            if let Ok(Some(Self { class: other, language, .. })) = Self::read_own(schema, other) {
                let language = if language == Language::Goal { Language::OwlEquivalent } else { language };
                return Ok(Some(Self { class: schema.term(class), condition: Condition::Is(other, None), language }));
            }
        }
        Ok(None)
    }

    fn read_own(schema: &Schema<'_>, class: TermId) -> Result<Option<Self>> {
        let store = schema.store;
        let mut texts: Vec<_> = store.sources.objects(class, gm::DEFINITION).map(|id| store.terms.text(id)).collect();
        texts.sort_unstable();
        texts.dedup();
        match texts[..] {
            [] => {}
            [text] => {
                let condition = read_goal(schema, text).map_err(|error| error.within("its gm:definition", text))?;
                return Ok(Some(Self { class: schema.term(class), condition, language: Language::Goal }));
            }
            _ => {
                let sources: BTreeSet<_> =
                    store.sources.graphs_stating(class, gm::DEFINITION).map(|it| format!("`{}`", it.source)).collect();
                let message = format!("it has more than one definition, in {}", Vec::from_iter(sources).join(" and "));
                return Err(Error::new(Code::Conflict, message)
                    .with_command_help("to replace a source with another file, load that with `--source`"));
            }
        }

        let is_expression = |id: &TermId| id.is_blank();
        let own = Some(class).filter(|class| owl_definition::is_expression(store, *class));
        let equivalents: Vec<_> = stated_equivalents(store, class).filter(is_expression).chain(own).collect();
        let below = store.facts.subjects(rdfs::SUB_CLASS_OF, class).filter(is_expression);
        let subclasses = below.filter(|below| store.sources.asserts([*below, rdfs::SUB_CLASS_OF, class]));
        let expressions: Vec<_> = equivalents.iter().copied().chain(subclasses).collect();
        let Some(mut ways) = OwlReader::new(schema).read_all(&expressions) else { return Ok(None) };
        let mut compared = ways.iter().flat_map(Condition::walk).flat_map(Condition::compared);
        match compared.find(|property| store.is_a(*property, gm::LIVE_PROPERTY)) {
            Some(_) if equivalents.is_empty() => return Ok(None),
            Some(live) => {
                let message =
                    format!("a definition cannot have `{}`, which is a live value", schema.property_term(live));
                return Err(Error::new(Code::BadRequest, message).with_help("keep it in the goals that use the class"));
            }
            None => {}
        }
        // The order of blank nodes is arbitrary, and the order of alternatives decides what is booked.
        ways.sort_by_cached_key(|way| format!("{way:#}"));
        let language = if equivalents.is_empty() { Language::OwlSubclass } else { Language::OwlEquivalent };
        Ok(Some(Self { class: schema.term(class), condition: Condition::any(ways), language }))
    }
}

fn stated_equivalents(store: &Store, class: TermId) -> impl Iterator<Item = TermId> {
    let is_stated = move |a, b| store.sources.asserts([a, owl::EQUIVALENT_CLASS, b]);
    let all = store.facts.objects(class, owl::EQUIVALENT_CLASS);
    all.filter(move |other| *other != class && (is_stated(class, *other) || is_stated(*other, class)))
}

fn read_goal(schema: &Schema<'_>, text: &str) -> Result<Condition> {
    let parsed = parse_goal(text, &|prefix| schema.prefixes.contains(prefix))?;
    let resolver = Resolver { schema, text, purpose: Purpose::AnyDefinition, defines_cards: false };
    let conditions = resolver.definition(&parsed.clauses)?;
    let names_no_class = !conditions.iter().any(|it| it.walk().iter().any(|it| matches!(it, Condition::Is(..))));
    if names_no_class || resolver.is_plainly_about_nodes(&conditions) {
        return Resolver { purpose: Purpose::Definition, ..resolver }.definition(&parsed.clauses).map(Condition::all);
    }
    Ok(Condition::all(conditions))
}

//! Finds classes that can have no members, axioms that the rules do not fully reason with, and missing imports.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Review;
use crate::base::diagnostic::{Code, counted};
use crate::base::values::TermId;
use crate::base::vocab::{OWL, owl, rdf, rdfs};
use crate::knowledge::reason::builtins::read_list;
use crate::knowledge::store::Datum;

/// Where a class expression stands in a subclass axiom. OWL 2 RL allows different ones on each side.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Subclass,
    Superclass,
}

/// The local names of the OWL properties that build class expressions.
const CONSTRUCTORS: [&str; 13] = [
    "unionOf",
    "oneOf",
    "someValuesFrom",
    "allValuesFrom",
    "complementOf",
    "hasSelf",
    "minCardinality",
    "cardinality",
    "minQualifiedCardinality",
    "qualifiedCardinality",
    "maxCardinality",
    "maxQualifiedCardinality",
    "intersectionOf",
];

impl Review<'_> {
    /// Returns the id of a term in the OWL namespace, if the store has it.
    fn owl(&self, local: &str) -> Option<TermId> {
        self.store.terms.find_iri(&format!("{OWL}{local}"))
    }

    /// Reports the classes that this source's axioms touch and that lie under two disjoint classes, or `owl:Nothing`.
    pub(super) fn unsatisfiable_classes(&mut self) {
        let facts = &self.store.facts;
        let taxonomy = self.schema.taxonomy();
        let axioms = [rdfs::SUB_CLASS_OF, owl::EQUIVALENT_CLASS, owl::DISJOINT_WITH, owl::INTERSECTION_OF];
        let mut touched: BTreeSet<_> =
            axioms.iter().flat_map(|axiom| self.statements_with(*axiom)).map(|fact| fact[0]).collect();
        let lists = self.statements_with(owl::MEMBERS).filter_map(|fact| read_list(&self.store.sources, fact[2]));
        touched.extend(lists.flatten().map(|(_, member)| member));
        let below: FxHashSet<_> = touched.into_iter().flat_map(|class| taxonomy.descendants(class)).collect();
        let classes: BTreeSet<_> = below.into_iter().filter(|class| class.is_iri()).collect();
        let mut disjoint = FxHashMap::<_, Vec<_>>::default();
        for axiom in [owl::DISJOINT_WITH].into_iter().chain(self.owl("complementOf")).filter(|_| !classes.is_empty()) {
            facts.matching([None, Some(axiom), None]).for_each(|[a, _, b]| disjoint.entry(a).or_default().push(b));
        }
        let clashes = classes.into_iter().filter(|class| *class != owl::NOTHING).filter_map(|class| {
            let above = facts.objects(class, rdfs::SUB_CLASS_OF).chain([class]);
            let mut pairs = above.flat_map(|a| disjoint.get(&a).into_iter().flatten().map(move |b| [a, *b]));
            let clash = pairs.find(|[_, b]| taxonomy.is_under(class, *b));
            (clash.is_some() || taxonomy.is_under(class, owl::NOTHING)).then_some((class, clash))
        });
        self.report(clashes.collect(), |review, (class, clash)| {
            let cause = clash.map(|pair| pair.map(|id| review.show(id)));
            let cause =
                cause.map_or("owl:Nothing".to_owned(), |[a, b]| format!("both {a} and {b}, which are disjoint"));
            review
                .finding(Code::Inconsistent, format!("{} can have no members: it is under {cause}", review.show(class)))
        });
    }

    /// Reports the source's axioms that lie outside the OWL 2 RL profile, grouped by the construct at fault.
    pub(super) fn unsupported_axioms(&mut self) {
        let mut outside = BTreeMap::<String, BTreeSet<TermId>>::new();
        let named = |a: TermId, b: TermId| if a.is_iri() || !b.is_iri() { a } else { b };
        // Each entry is the class to name in the warning, a class expression, and the side on which it stands.
        let mut axioms = Vec::new();
        for [below, _, above] in self.statements_with(rdfs::SUB_CLASS_OF) {
            axioms
                .extend([(named(below, above), below, Side::Subclass), (named(below, above), above, Side::Superclass)]);
        }
        for [a, _, b] in self.statements_with(owl::EQUIVALENT_CLASS) {
            // An equivalence is there to find members, so it need add no facts about them.
            axioms.extend([a, b].map(|it| (named(a, b), it, Side::Subclass)));
        }
        axioms.retain(|(_, expression, _)| expression.is_blank());
        // A named class with a constructor of its own is equivalent to that expression.
        let defined = CONSTRUCTORS
            .iter()
            .filter_map(|local| self.owl(local))
            .flat_map(|constructor| self.statements_with(constructor));
        axioms.extend(defined.filter(|it| it[0].is_iri()).map(|[class, ..]| (class, class, Side::Subclass)));
        // A definition that is in force is reasoned with in full, whatever its profile.
        axioms.retain(|(owner, _, side)| *side == Side::Superclass || !self.schema.taxonomy().is_defined(*owner));
        for (owner, expression, side) in axioms {
            if let Some(constructor) = self.outside_the_profile(expression, side, &mut BTreeSet::new()) {
                let effect = match side {
                    Side::Subclass => "as a way into a class finds no members",
                    Side::Superclass => "as something that follows from a class adds no facts about its members",
                };
                outside.entry(format!("owl:{constructor} {effect}")).or_default().insert(owner);
            }
        }
        let reflexive = self
            .owl("ReflexiveProperty")
            .into_iter()
            .flat_map(|it| self.statements_with(rdf::TYPE).filter(move |fact| fact[2] == it));
        for fact in reflexive {
            outside.entry("owl:ReflexiveProperty is not reasoned with".into()).or_default().insert(fact[0]);
        }
        for fact in self.owl("disjointUnionOf").into_iter().flat_map(|it| self.statements_with(it)) {
            outside.entry("owl:disjointUnionOf is not reasoned with".into()).or_default().insert(fact[0]);
        }
        self.report(outside.into_iter().collect(), |review, (what, owners)| {
            let examples: Vec<_> = owners.iter().take(5).map(|id| review.show(*id)).collect();
            let message = format!("{what}: it lies outside OWL 2 RL ({})", counted(owners.len(), "axiom"));
            review.finding(Code::Unsupported, message).with_notes([format!("as for {}", examples.join(", "))])
        });
    }

    /// Returns the first constructor in the expression that OWL 2 RL does not allow on that side.
    fn outside_the_profile(&self, expression: TermId, side: Side, seen: &mut BTreeSet<TermId>) -> Option<&'static str> {
        let store = self.store;
        if !seen.insert(expression) || seen.len() > 1_000 {
            return None;
        }
        CONSTRUCTORS.into_iter().find_map(|constructor| {
            let argument = store.sources.objects(expression, self.owl(constructor)?).next()?;
            let at_most_one =
                || store.terms.literal(argument).and_then(|it| Datum::of(it).number()).is_some_and(|n| n <= 1.0);
            let inner = match (constructor, side) {
                ("intersectionOf", _) | ("unionOf", Side::Subclass) => {
                    read_list(&store.sources, argument)?.iter().map(|it| it.1).collect()
                }
                ("someValuesFrom", Side::Subclass) | ("allValuesFrom", Side::Superclass) => vec![argument],
                ("oneOf", Side::Subclass) | ("complementOf", Side::Superclass) => return None,
                ("maxCardinality" | "maxQualifiedCardinality", Side::Superclass) if at_most_one() => return None,
                _ => return Some(constructor),
            };
            inner.into_iter().filter(|it| it.is_blank()).find_map(|inner| self.outside_the_profile(inner, side, seen))
        })
    }

    /// Reports each `owl:imports` of an ontology that no loaded source declares. Imports are never fetched.
    pub(super) fn missing_imports(&mut self) {
        let store = self.store;
        let ontology = self.owl("Ontology");
        let version = self.owl("versionIRI");
        let bare = |id: TermId| store.terms.text(id).trim_end_matches(['#', '/']);
        let declared = ontology.into_iter().flat_map(|class| store.facts.subjects(rdf::TYPE, class));
        let loaded: BTreeSet<_> =
            declared.chain(version.into_iter().flat_map(|it| store.facts.values_of(it))).map(bare).collect();
        let imports =
            self.owl("imports").into_iter().flat_map(|imports| self.statements_with(imports)).map(|fact| fact[2]);
        let missing = imports.filter(|id| !loaded.contains(bare(*id)) && bare(*id) != crate::base::vocab::GM).collect();
        self.report(missing, |review, id| {
            let message = format!("it imports {}, which no loaded source declares", review.show(id));
            review
                .finding(Code::NotFound, message)
                .with_help("imports are never fetched: load that ontology's file too")
        });
    }
}

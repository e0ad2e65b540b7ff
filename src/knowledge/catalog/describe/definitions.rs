//! The definitions of a concept file, written `class X = GOAL`. They may use the file's own classes and properties, so
//! they are resolved once the rest of the file is in the store.

use std::collections::BTreeMap;

use oxigraph::model::Literal;

use crate::base::diagnostic::{Code, Error, Result, Span};
use crate::base::values::TermId;
use crate::base::vocab::{self, gm};
use crate::knowledge::catalog::resolve::{Purpose, Resolver};
use crate::knowledge::catalog::{Condition, Schema, ValueKind};
use crate::knowledge::concept::ast::Class;
use crate::knowledge::concept::parse_descriptions;
use crate::knowledge::store::{Document, DocumentBuilder, Store};

/// Returns `document` with a `gm:definition` for each class that the file defines. `document` and `defined` are what
/// [`super::describe`] made of the file, and `store` must have that document.
pub fn define_classes(
    store: &Store,
    file: &str,
    text: &str,
    document: &Document,
    defined: &[String],
) -> Result<Document> {
    let mut schema = Schema::of(store);
    let parsed = parse_descriptions(text, &|prefix| schema.prefixes.contains(prefix))?;
    parsed.prefixes.iter().for_each(|(prefix, namespace)| schema.prefixes.declare(prefix, namespace));
    let statements = parsed.classes.iter().filter(|statement| !statement.definition.is_empty());
    let classes = defined.iter().filter_map(|iri| store.terms.find_iri(iri));
    let statements: Vec<_> = classes.zip(statements).collect();
    let mut completed = DocumentBuilder::default();
    completed.append(document);
    for (class, goal) in goals(&schema, text, &statements).map_err(|error| error.within(file, text))? {
        completed.add(store.terms.term(class), &vocab::ours("definition"), &Literal::from(goal));
    }
    Ok(completed.finish())
}

/// Returns the goal to store for each class. It has full IRIs, and a class of nodes or of activities says that it is one.
fn goals(schema: &Schema<'_>, text: &str, statements: &[(TermId, &Class<'_>)]) -> Result<Vec<(TermId, String)>> {
    let resolver = Resolver { schema, text, purpose: Purpose::AnyDefinition, defines_cards: false };
    let mut definitions = BTreeMap::new();
    for (class, statement) in statements {
        let refusal = |code, cause: &str| {
            Error::new(code, format!("`{}` {cause}", statement.name.text)).at(Span::of(statement.name.text, text))
        };
        if schema.is_ours(*class) {
            let error = refusal(Code::Conflict, "is a class of the foundation, which cannot be defined anew");
            return Err(error.with_help("choose another name, or give yours a prefix"));
        }
        let conditions = conditions_of(&resolver, statement)?;
        if definitions.insert(*class, Condition::All(conditions)).is_some() {
            return Err(refusal(Code::Conflict, "is defined twice"));
        }
    }
    let mut kinds = Kinds { resolver: &resolver, definitions: &definitions, known: BTreeMap::new() };
    let mut goals = Vec::new();
    for (class, statement) in statements {
        let mut conditions = definitions[class].clone().into_clauses();
        if let Kind::Subject(root) = kinds.of_class(*class) {
            conditions = conditions_of(&Resolver { purpose: Purpose::Definition, ..resolver }, statement)?;
            conditions.retain(|it| !matches!(it, Condition::Is(class, _) if class.id == root));
            conditions.insert(0, Condition::Is(schema.term(root), None));
        }
        goals.push((*class, conditions.iter().map(|it| format!("{it:#}")).collect::<Vec<_>>().join(", ")));
    }
    Ok(goals)
}

/// Resolves the bases and the definition of a class.
fn conditions_of(resolver: &Resolver<'_, '_>, statement: &Class<'_>) -> Result<Vec<Condition>> {
    let schema = resolver.schema;
    let bases = statement.bases.iter().map(|base| schema.class(*base)).collect::<Result<Vec<_>>>()?;
    let defines_cards = bases.iter().any(|base| schema.taxonomy().is_under(*base, gm::GPU));
    let defined = Resolver { defines_cards, ..*resolver }.definition(&statement.definition)?;
    Ok(bases.into_iter().map(|base| Condition::Is(schema.term(base), None)).chain(defined).collect())
}

/// What the members of a class are.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// The members of this class, which is `gm:Node` or `gm:Activity`.
    Subject(TermId),
    Parts,
}

const NODES: Kind = Kind::Subject(gm::NODE);

/// Tells what each definition is about. Like a goal, it is about nodes unless one of its clauses says otherwise.
struct Kinds<'a, 's> {
    resolver: &'a Resolver<'a, 's>,
    definitions: &'a BTreeMap<TermId, Condition>,
    known: BTreeMap<TermId, Kind>,
}

impl Kinds<'_, '_> {
    fn of_class(&mut self, class: TermId) -> Kind {
        if let Some(kind) = self.known.get(&class) {
            return *kind;
        }
        let schema = self.resolver.schema;
        let is_under = |root| schema.taxonomy().is_under(class, root);
        let links_to_parts = |role| schema.value_kind(role) == ValueKind::Part && !schema.role(role).is_inherited;
        let has_role = || {
            let mut ranges = schema.taxonomy().ancestors(class);
            ranges.any(|range| schema.store.facts.subjects(vocab::rdfs::RANGE, range).any(links_to_parts))
        };
        let kind = match self.definitions.get(&class) {
            Some(definition) => {
                // This entry ends the recursion for a class that names itself.
                self.known.insert(class, NODES);
                self.of_condition(definition)
            }
            None if is_under(gm::ACTIVITY) => Kind::Subject(gm::ACTIVITY),
            None if !is_under(gm::NODE) && has_role() => Kind::Parts,
            None => NODES,
        };
        self.known.insert(class, kind);
        kind
    }

    fn of_condition(&mut self, condition: &Condition) -> Kind {
        match condition {
            Condition::Is(class, _) => self.of_class(class.id),
            Condition::All(inner)
                if self.resolver.is_plainly_about_nodes(inner)
                    && !inner.iter().any(|it| self.resolver.is_about_activities(it)) =>
            {
                NODES
            }
            Condition::All(inner) => {
                inner.iter().map(|it| self.of_condition(it)).find(|kind| *kind != NODES).unwrap_or(NODES)
            }
            Condition::Any(inner) => {
                let kinds: Vec<_> = inner.iter().map(|it| self.of_condition(it)).collect();
                kinds.first().copied().filter(|first| kinds.iter().all(|kind| kind == first)).unwrap_or(NODES)
            }
            _ if self.resolver.is_about_activities(condition) => Kind::Subject(gm::ACTIVITY),
            _ => NODES,
        }
    }
}

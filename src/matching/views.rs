//! Applies views. A view shows only the nodes that meet its filter, and may override some of their values.
//!
//! A view is stored as a source with no triples, so it reaches other processes as any change does.

use std::sync::Arc;

use jiff::Timestamp;
use oxigraph::model::{Literal, Term};
use serde::{Deserialize, Serialize};

use super::request::GoalText;
use super::service::MatchService;
use super::viewed::AppliedView;
use crate::api::{Caller, Degree};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{Bound, Catalog, Comparison, Condition, FormerKeys, resolve_goal};
use crate::knowledge::concept::ast::Operator;
use crate::knowledge::store::{
    Action, BUILT_IN, Document, DocumentBuilder, Edit, SourceInfo, SourceKind, Store, number_literal,
};
use crate::snapshot::Snapshot;

pub const VIEW_PREFIX: &str = "view/";

/// The definition of a view. It is stored as JSON, so a new field needs a default. The filter and each override are
/// kept as two texts: the form that is shown to users, and then the form with full IRIs.
#[derive(Serialize, Deserialize)]
pub struct Definition {
    pub filter: Option<[String; 2]>,
    /// Each override, with the name of the node that it is for, or `None` if it is for all nodes in the view.
    pub overrides: Vec<(Option<String>, [String; 2])>,
    pub expires: Option<Timestamp>,
}

impl MatchService {
    /// Returns the snapshot as the named view shows it, from the cache if possible. It fails if the view has expired.
    pub fn viewed(&self, caller: &Caller, real: &Arc<Snapshot>, name: &str) -> Result<Arc<AppliedView>> {
        let definition = definition(&real.store, name)?;
        if let Some(expiry) = definition.expires.filter(|time| *time <= self.clock.now().timestamp()) {
            return Err(
                Error::new(Code::NotFound, format!("the view `{name}` expired at {expiry}")).with_times([expiry])
            );
        }
        let is_current = |view: &Arc<AppliedView>| std::ptr::eq(view.of.as_ptr(), Arc::as_ptr(real));
        if let Some(ready) = self.views.get(name).filter(is_current) {
            return Ok(ready);
        }
        let view = Arc::new(
            self.apply_view(caller, real, name, &definition)
                .map_err(|error| error.about(format!("the view `{name}`")))?,
        );
        self.views.retain(|_, view| is_current(view));
        self.views.insert(name.to_owned(), view.clone());
        Ok(view)
    }

    /// Builds the snapshot that a view shows. The filter is judged on the real values, and a node that is named in an
    /// override is in the view regardless.
    fn apply_view(
        &self,
        caller: &Caller,
        real: &Arc<Snapshot>,
        _name: &str,
        definition: &Definition,
    ) -> Result<AppliedView> {
        let store = &real.store;
        let resolved = self.resolve(
            caller,
            real.clone(),
            GoalText { goal: definition.filter.as_ref().map_or("Node", |[_, stored]| stored), ..GoalText::default() },
        )?;
        let ranking = resolved.matcher().rank(&resolved.goal, &[], Degree::Exact, usize::MAX);
        let population = &ranking.population;
        let named = |name: &str| population.find(store, name).ok().map(|row| population.id(row));
        let mut nodes: Vec<_> = ranking.candidates.iter().map(|candidate| population.id(candidate.row)).collect();
        nodes.extend(definition.overrides.iter().filter_map(|(node, _)| named(node.as_deref()?)));

        // An override for one node wins over an override for all nodes, so it is applied last.
        let (for_all, for_one): (Vec<_>, Vec<_>) = definition.overrides.iter().partition(|(node, _)| node.is_none());
        let mut values = std::collections::BTreeMap::new();
        for (node, [_, setting]) in for_all.into_iter().chain(for_one) {
            let Comparison { property, bound, .. } = assignment(store, setting)?;
            let value: Term = match bound {
                Bound::Number(number, _) => number_literal(number).into(),
                Bound::Version(_, text) | Bound::Text(text) => Literal::from(text).into(),
                Bound::Resource(term) => store.terms.term(term.id).into_owned(),
                Bound::Among(_) => {
                    return Err(Error::new(Code::BadValue, format!("`{setting}` does not give one value")));
                }
            };
            let subjects = node.as_deref().map_or_else(|| nodes.clone(), |name| Vec::from_iter(named(name)));
            values.extend(subjects.into_iter().map(|subject| ((subject, property.id), value.clone())));
        }
        let snapshot = real.revised(&overriding(store, &values))?;
        Ok(AppliedView {
            of: Arc::downgrade(real),
            snapshot,
            catalog: Catalog::default(),
            nodes: definition.filter.as_ref().map(|_| nodes),
        })
    }
}

pub fn view_names(store: &Store) -> impl Iterator<Item = &str> {
    store
        .sources
        .iter()
        .filter(|(_, info)| matches!(info.kind, SourceKind::View(_)))
        .filter_map(|(source, _)| source.strip_prefix(VIEW_PREFIX))
}

pub fn definition(store: &Store, name: &str) -> Result<Definition> {
    let Some(SourceInfo { kind: SourceKind::View(text), .. }) = store.sources.info(&format!("{VIEW_PREFIX}{name}"))
    else {
        return Err(
            Error::new(Code::NotFound, format!("there is no view `{name}`")).suggesting(name, view_names(store))
        );
    };
    serde_json::from_str(text)
        .map_err(|cause| Error::new(Code::Storage, format!("the view `{name}` cannot be read: {cause}")))
}

/// Parses an override such as `cpus = 35`, in the syntax of a goal.
pub fn assignment(store: &Store, text: &str) -> Result<Comparison> {
    match &resolve_goal(store, "set", text)?.0.conditions[..] {
        [Condition::Compare(it)]
            if it.operator == Operator::Equal && ![gm::NAME, gm::SITE].contains(&it.property.id) =>
        {
            Ok(it.clone())
        }
        _ => Err(Error::new(Code::BadValue, format!("`{text}` is not an override"))
            .with_help("write `cpus = 35`, or `n1: cpus = 35` for one node; a name or a site cannot be overridden")),
    }
}

/// Returns the edits that give each node and property in `values` its new value. They remove the old values, including
/// those that the node inherits from a part such as its host.
fn overriding(store: &Store, values: &std::collections::BTreeMap<(TermId, TermId), Term>) -> Vec<Edit> {
    let holders = |node: TermId| {
        store
            .facts
            .subjects(rdf::TYPE, gm::INHERITING_PROPERTY)
            .flat_map(move |role| store.facts.objects(node, role))
            .chain([node])
            .chain(FormerKeys::of(store).of_node(node))
    };
    let removals = store.sources.graphs().filter(|graph| !graph.source.starts_with(BUILT_IN)).map(|graph| {
        let mut removed = DocumentBuilder::default();
        let name = Some(store.terms.term(graph.name));
        let patterns = values
            .keys()
            .flat_map(|(node, property)| holders(*node).map(|holder| [Some(holder), Some(*property), None]));
        patterns
            .flat_map(|pattern| graph.triples.matching(pattern))
            .for_each(|fact| removed.add_to(name, store.decode(fact)));
        Edit {
            source: graph.source.to_string(),
            action: Action::Patch { removed: removed.finish(), added: Document::default() },
        }
    });
    let mut added = DocumentBuilder::default();
    for ((node, property), value) in values {
        let stating =
            holders(*node).filter(|holder| holder == node || store.facts.objects(*holder, *property).len() > 0);
        stating.for_each(|holder| added.add(store.terms.term(holder), store.terms.term(*property), value));
    }
    removals
        .chain([Edit {
            source: "the view".to_owned(),
            action: Action::Patch { removed: Document::default(), added: added.finish() },
        }])
        .collect()
}

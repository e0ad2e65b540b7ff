//! Views: the nodes that meet a filter, some of whose values are shown as other than they are.
//!
//! A view is stored as a source with no triples, so it reaches other processes as any change does.

use std::sync::{Arc, Weak};

use jiff::Timestamp;
use oxigraph::model::{Literal, Term};
use serde::{Deserialize, Serialize};

use super::commit::Proposal;
use super::knowledge::Knowledge;
use super::wish::Wording;
use super::{Broker, lock};
use crate::api::{View, ViewRequest, Views};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Seconds, TermId};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{Bound, Catalog, Comparison, Condition, Operator, Subject, resolve_goal};
use crate::knowledge::store::{
    Action, BUILT_IN, Document, DocumentBuilder, Edit, SourceInfo, SourceKind, Store, number_literal,
};
use crate::matching::Degree;

pub const PREFIX: &str = "view/";
/// Views whose facts are kept ready.
const MAX_READY: usize = 8;

/// Stored as JSON, so a new field needs a default. Each text is there as shown, and with full IRIs.
#[derive(Serialize, Deserialize)]
struct Definition {
    filter: Option<[String; 2]>,
    /// For the node of that name, or for all in the view.
    overrides: Vec<(Option<String>, [String; 2])>,
    expires: Option<Timestamp>,
}

/// One snapshot as a view shows it.
pub struct Viewed {
    pub name: String,
    of: Weak<Knowledge>,
    pub knowledge: Knowledge,
    pub catalog: Catalog,
    /// `None` for all.
    pub nodes: Option<Vec<TermId>>,
}

impl Broker {
    /// Creates a view, or replaces the one of that name.
    pub fn define_view(&self, request: &ViewRequest) -> Result<View> {
        if request.name.is_empty() || !request.name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err(Error::new(Code::BadValue, "a view's name is made of letters, digits, `-`, `_` and `.`"));
        }
        let expires = match (&request.until, &request.duration) {
            (Some(_), Some(_)) => {
                return Err(Error::new(Code::BadRequest, "a view expires at a time or after a duration, not both"));
            }
            (Some(time), _) => self.instant(Some(time))?,
            (_, duration) => duration.as_deref().map(Seconds::parse).transpose()?.map(|length| self.now() + length),
        };
        let real = self.knowledge()?;
        let filter = request
            .goal
            .as_deref()
            .map(|goal| self.wish(real.clone(), Wording { goal, ..Wording::default() }))
            .transpose()?;
        let overrides = request.set.iter().map(|text| {
            let (node, setting) = text
                .split_once(": ")
                .filter(|(node, _)| !node.contains('='))
                .map_or((None, &**text), |(node, rest)| (Some(node.trim()), rest));
            node.map(|name| self.catalog.table(&real.store, Subject::Node, &[]).population.find(&real.store, name))
                .transpose()?;
            let setting = Condition::Compare(assignment(&real.store, setting)?);
            Ok((node.map(str::to_owned), [setting.to_string(), format!("{setting:#}")]))
        });
        let filter = filter.map(|wish| [wish.goal.to_string(), format!("{:#}", wish.goal)]);
        let definition = Definition {
            filter,
            overrides: overrides.collect::<Result<_>>()?,
            expires: expires.map(Instant::timestamp),
        };
        let text = serde_json::to_string(&definition).map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        self.edit_view(
            &request.name,
            Action::Replace(SourceInfo::of_kind(SourceKind::View(text)), Document::default()),
        )?;
        Ok(self.shown(&request.name, definition))
    }

    /// All views, the expired ones too.
    pub fn views(&self) -> Result<Views> {
        let store = &self.knowledge()?.store;
        let views = names(store).map(|name| Ok(self.shown(name, definition(store, name)?)));
        Ok(Views { views: views.collect::<Result<_>>()? })
    }

    /// Removes a view. Bookings that were made through it stay.
    pub fn remove_view(&self, name: &str) -> Result<View> {
        let view = self.shown(name, definition(&self.knowledge()?.store, name)?);
        let refused = |peer| {
            Error::new(Code::Conflict, format!("the peer `{peer}` had this view, and is now refused"))
                .with_help(format!("give it another with `gridmatch peer add {peer} --view NAME`"))
        };
        let warnings = self.peers_with_view(name)?.into_iter().map(refused).collect();
        self.edit_view(name, Action::Remove).map(|()| View { warnings, ..view })
    }

    pub(super) fn viewed(&self, real: &Arc<Knowledge>, name: &str) -> Result<Arc<Viewed>> {
        let definition = definition(&real.store, name)?;
        if let Some(expiry) = definition.expires.filter(|time| *time <= self.now().timestamp()) {
            return Err(Error::new(Code::NotFound, format!("the view `{name}` expired at {expiry}")));
        }
        let is_current = |view: &Arc<Viewed>| std::ptr::eq(view.of.as_ptr(), Arc::as_ptr(real));
        if let Some(ready) = lock(&self.shared.views).iter().find(|view| view.name == name && is_current(view)) {
            return Ok(ready.clone());
        }
        let view = Arc::new(
            self.apply_view(real, name, &definition).map_err(|error| error.about(format!("the view `{name}`")))?,
        );
        let mut ready = lock(&self.shared.views);
        ready.retain(is_current);
        ready.insert(0, view.clone());
        ready.truncate(MAX_READY);
        Ok(view)
    }

    /// The filter is judged on the real values. A node that is named in an override is in the view regardless.
    fn apply_view(&self, real: &Arc<Knowledge>, name: &str, definition: &Definition) -> Result<Viewed> {
        let store = &real.store;
        let wish = self.wish(
            real.clone(),
            Wording { goal: definition.filter.as_ref().map_or("Node", |[_, stored]| stored), ..Wording::default() },
        )?;
        let ranking = wish.matcher().rank(&wish.goal, &[], Degree::Exact, usize::MAX);
        let population = &ranking.population;
        let named = |name: &str| population.find(store, name).ok().map(|row| population.id(row));
        let mut nodes: Vec<_> = ranking.candidates.iter().map(|candidate| population.id(candidate.row)).collect();
        nodes.extend(definition.overrides.iter().filter_map(|(node, _)| named(node.as_deref()?)));

        // What is set for one node wins over what is set for all.
        let (for_all, for_one): (Vec<_>, Vec<_>) = definition.overrides.iter().partition(|(node, _)| node.is_none());
        let mut values = std::collections::BTreeMap::new();
        for (node, [_, setting]) in for_all.into_iter().chain(for_one) {
            let Comparison { property, bound, .. } = assignment(store, setting)?;
            let value: Term = match bound {
                Bound::Number(number, _) => number_literal(number).into(),
                Bound::Version(_, text) | Bound::Text(text) => Literal::from(text).into(),
                Bound::Resource(term) => store.terms.term(term.id).into_owned(),
            };
            let subjects = node.as_deref().map_or_else(|| nodes.clone(), |name| Vec::from_iter(named(name)));
            values.extend(subjects.into_iter().map(|subject| ((subject, property.id), value.clone())));
        }
        let knowledge = real.revised(&overriding(store, &values))?;
        Ok(Viewed {
            name: name.to_owned(),
            of: Arc::downgrade(real),
            knowledge,
            catalog: Catalog::default(),
            nodes: definition.filter.as_ref().map(|_| nodes),
        })
    }

    fn edit_view(&self, name: &str, action: Action) -> Result<()> {
        let edits = vec![Edit { source: format!("{PREFIX}{name}"), action }];
        self.change(|base| Ok(Proposal { next: base.revised(&edits)?, edits: edits.clone(), reply: () }))
    }

    fn shown(&self, name: &str, definition: Definition) -> View {
        let setting = |(node, [shown, _]): (Option<String>, [String; 2])| {
            node.map_or(shown.clone(), |node| format!("{node}: {shown}"))
        };
        View {
            name: name.to_owned(),
            goal: definition.filter.map(|[shown, _]| shown),
            set: definition.overrides.into_iter().map(setting).collect(),
            expires: definition.expires,
            expired: definition.expires.is_some_and(|time| time <= self.now().timestamp()),
            warnings: Vec::new(),
        }
    }
}

fn names(store: &Store) -> impl Iterator<Item = &str> {
    store
        .sources
        .iter()
        .filter(|(_, info)| matches!(info.kind, SourceKind::View(_)))
        .filter_map(|(source, _)| source.strip_prefix(PREFIX))
}

fn definition(store: &Store, name: &str) -> Result<Definition> {
    let Some(SourceInfo { kind: SourceKind::View(text), .. }) = store.sources.info(&format!("{PREFIX}{name}")) else {
        return Err(Error::new(Code::NotFound, format!("there is no view `{name}`")).suggesting(name, names(store)));
    };
    serde_json::from_str(text)
        .map_err(|cause| Error::new(Code::Storage, format!("the view `{name}` cannot be read: {cause}")))
}

/// `cpus = 35`, read as a goal reads it.
fn assignment(store: &Store, text: &str) -> Result<Comparison> {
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

/// Edits that take out each property's values, also those that a node inherits, and put in the new one.
fn overriding(store: &Store, values: &std::collections::BTreeMap<(TermId, TermId), Term>) -> Vec<Edit> {
    let holders = |node: TermId| {
        store
            .facts
            .subjects(rdf::TYPE, gm::INHERITING_PROPERTY)
            .flat_map(move |role| store.facts.objects(node, role))
            .chain([node])
    };
    let removals = store.sources.graphs().filter(|graph| !graph.source.starts_with(BUILT_IN)).map(|graph| {
        let (mut removed, name) = (DocumentBuilder::default(), Some(store.terms.term(graph.name)));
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

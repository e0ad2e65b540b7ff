//! Decides who may change each source. A source that a provider creates is theirs until it is removed. Only admins may
//! change a source that no provider owns.

use oxigraph::model::TermRef;

use super::owners::stored_owners;
use super::service::SourceService;
use crate::api::{Caller, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::vocab::{BOOKINGS_GRAPH, SOURCE};
use crate::knowledge::store::{
    AGENT_SOURCES, Action, DEFAULT_SOURCE, Edit, LIVE_SOURCE, OWN_SOURCES, Store, source_graph,
};
use crate::matching::VIEW_PREFIX;
use crate::snapshot::Owners;

impl SourceService {
    pub fn owners(&self) -> Result<Owners> {
        self.database.read_one(stored_owners)
    }

    /// Returns a function that tells whether the caller may change or create a source.
    pub fn may_write<'a>(&'a self, caller: &'a Caller, store: &'a Store) -> Result<impl Fn(&str) -> bool + 'a> {
        let owners = (caller.role() != Role::Admin)
            .then(|| caller.require(Role::Provider, "change sources").and_then(|()| self.owners()));
        let owners = owners.transpose()?;
        Ok(move |source: &str| match owners.as_ref().map(|owners| owners.get(source)) {
            None => true,
            Some(Some(owner)) => owner == caller.name(),
            Some(None) => {
                ![DEFAULT_SOURCE, LIVE_SOURCE].contains(&source)
                    && !source.starts_with(AGENT_SOURCES)
                    && !source.starts_with(OWN_SOURCES)
                    && source.strip_prefix("graphs/").is_none_or(|provider| provider == caller.name())
                    && store.sources.info(source).is_none()
            }
        })
    }

    pub fn check_ownership<'a>(
        &self,
        caller: &Caller,
        store: &Store,
        sources: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        let may_write = self.may_write(caller, store)?;
        sources.into_iter().find(|source| !may_write(source)).map_or(Ok(()), |source| {
            let (what, help) = match source.strip_prefix(VIEW_PREFIX) {
                Some(view) => (format!("view `{view}`"), "give a view of your own another name"),
                None => (
                    format!("source `{source}`"),
                    "name one of your own, or a new one: `--source NAME`, or `GRAPH <urn:gridmatch:source:NAME>`",
                ),
            };
            Err(Error::new(Code::Forbidden, format!("the {what} is not one of {}'s", caller.name()))
                .with_command_help(help))
        })
    }

    /// Fails if a dataset file names a reserved graph, or a graph of a source that the caller may not change.
    pub fn check_graph_names(&self, caller: &Caller, store: &Store, Edit { source, action }: &Edit) -> Result<()> {
        let Action::Replace(_, document) = action else { return Ok(()) };
        let may_write = self.may_write(caller, store)?;
        let own = source_graph(source);
        let is_refused = |name: &TermRef<'_>| {
            let is_reserved = matches!(name, TermRef::NamedNode(iri)
                if *iri != own && (iri.as_str() == BOOKINGS_GRAPH || iri.as_str().starts_with(SOURCE)));
            let mut holders = store.terms.find(*name).into_iter().flat_map(|name| store.sources.graphs_named(name));
            is_reserved || holders.any(|graph| !may_write(&graph.source))
        };
        document.graph_names().find(is_refused).map_or(Ok(()), |name| {
            let error = Error::new(Code::Forbidden, format!("the graph {name} is reserved, or is another's"));
            Err(error.about(source).with_help("give it another name in the file"))
        })
    }

    /// Returns the source in which a graph is created when one of the caller's updates names a graph that does not
    /// exist.
    pub fn home_source(&self, caller: &Caller) -> String {
        match caller.role() {
            Role::Admin => DEFAULT_SOURCE.to_owned(),
            _ => format!("graphs/{}", caller.name()),
        }
    }

    /// Returns who will own each source once the caller has made the edits.
    pub fn owners_after(&self, caller: &Caller, before: &Owners, edits: &[Edit]) -> Owners {
        let mut owners = before.clone();
        for Edit { source, action } in edits {
            if *action == Action::Remove {
                owners.remove(source);
            } else if caller.role() == Role::Provider {
                owners.insert(source.clone(), caller.name().to_owned());
            }
        }
        owners
    }
}

//! Whose each source is. One that a provider creates is theirs until it is removed; all others are the admins' alone.

use std::collections::BTreeMap;

use super::Broker;
use crate::api::Role;
use crate::diagnostic::{Code, Error, Result};
use crate::storage::Tables;
use crate::store::{Action, DEFAULT_SOURCE, Edit, Store};

/// It changes only together with the log, so a check that is made on one position holds for a commit on that position.
const SETTING: &str = "owners";

/// By source.
pub type Owners = BTreeMap<String, String>;

impl Broker {
    pub(super) fn owners(&self) -> Result<Owners> {
        self.database.glance(|tables| Ok(tables.setting(SETTING)?.unwrap_or_default()))
    }

    /// Tells whether the caller may change a source, or create it.
    pub(super) fn may_write<'a>(&'a self, store: &'a Store) -> Result<impl Fn(&str) -> bool + 'a> {
        let owners = (self.caller.role != Role::Admin)
            .then(|| self.require(Role::Provider, "change sources").and_then(|()| self.owners()));
        let owners = owners.transpose()?;
        Ok(move |source: &str| match owners.as_ref().map(|owners| owners.get(source)) {
            None => true,
            Some(Some(owner)) => owner == self.caller(),
            Some(None) => source != DEFAULT_SOURCE && store.sources.info(source).is_none(),
        })
    }

    pub(super) fn check_ownership<'a>(&self, store: &Store, sources: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let may_write = self.may_write(store)?;
        sources.into_iter().find(|source| !may_write(source)).map_or(Ok(()), |source| {
            let error = Error::new(Code::Forbidden, format!("the source `{source}` is not one of {}'s", self.caller()));
            Err(error.with_help(
                "name one of your own, or a new one: `--source NAME`, or `GRAPH <urn:gridmatch:source:NAME>`",
            ))
        })
    }

    pub(super) fn record_owners(&self, tables: Tables<'_>, edits: &[Edit]) -> Result<()> {
        let before: Owners = tables.setting(SETTING)?.unwrap_or_default();
        let mut owners = before.clone();
        for Edit { source, action } in edits {
            if *action == Action::Remove {
                owners.remove(source);
            } else if self.caller.role == Role::Provider {
                owners.insert(source.clone(), self.caller().to_owned());
            }
        }
        if owners == before { Ok(()) } else { tables.set(SETTING, &owners) }
    }
}

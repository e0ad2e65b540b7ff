//! Imports inventories as sources.

use super::commit::{Changed, Revision};
use super::names::{guard_against_accident, source_name};
use super::service::SourceService;
use crate::api::{Caller, ImportRequest, Loaded, Progress};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::catalog::describe_inventory;
use crate::knowledge::import::{self, Inventory};
use crate::knowledge::store::{Action, Edit, SourceInfo, SourceKind};

/// An inventory that has been read.
pub struct Import {
    pub source: String,
    pub inventory: Inventory,
    info: SourceInfo,
}

impl Import {
    pub fn read(request: &ImportRequest) -> Result<Self> {
        let format = import::format(&request.format)?;
        let files: Vec<_> = request
            .files
            .iter()
            .map(|file| import::File {
                path: &file.path,
                origin: file.origin.as_ref().unwrap_or(&file.path),
                text: &file.text,
            })
            .collect();
        let mut inventory = (format.read)(&files)?;
        if inventory.machines.is_empty() && inventory.tools.is_empty() {
            let place = request.path.as_deref().unwrap_or("the input");
            let error = Error::new(
                Code::BadValue,
                format!("{place} holds no nodes or tools in the format `{}`; nothing was changed", format.name),
            );
            return Err(error.with_notes(inventory.warnings.iter().map(ToString::to_string)));
        }
        let site = request.site.as_deref().map(str::trim).filter(|site| !site.is_empty());
        if let Some(site) = site {
            for machine in &mut inventory.machines {
                machine.site = Some(site.to_owned());
            }
        }
        let mut source = source_name(request.source.as_deref(), request.path.as_deref().unwrap_or(format.name))?;
        if let Some(site) = site.filter(|_| request.source.is_none()) {
            source = format!("{source}@{site}");
        }
        let info = SourceInfo {
            origin: request.path.clone(),
            prefixes: inventory.prefixes.clone(),
            ..SourceInfo::of_kind(SourceKind::Import(format.name.to_owned()))
        };
        Ok(Self { source, inventory, info })
    }
}

impl SourceService {
    /// Adds an inventory as a source, or replaces the source that an earlier import of it made.
    pub fn import(&self, caller: &Caller, request: &ImportRequest) -> Result<Changed<Loaded>> {
        self.add_import(caller, &Import::read(request)?, request)
    }

    /// Makes a source of an inventory that has already been parsed.
    pub fn add_import(
        &self,
        caller: &Caller,
        Import { source, inventory, info }: &Import,
        request: &ImportRequest,
    ) -> Result<Changed<Loaded>> {
        self.change(caller, |base| {
            if !request.dry_run {
                self.check_ownership(caller, &base.store, [&**source])?;
            }
            if request.source.is_none() {
                guard_against_accident(&base.store, source, info.origin.as_deref())?;
            }
            self.options.report(Progress::Reasoning);
            let (document, warning) = describe_inventory(&base.store, source, inventory)?;
            let edits = vec![Edit { source: source.clone(), action: Action::Replace(info.clone(), document.finish()) }];
            let reply =
                Loaded { warnings: inventory.warnings.iter().cloned().chain(warning).collect(), ..Loaded::default() };
            Ok(self.concluded(base, Revision { next: base.revised(&edits)?, edits, reply }, request.dry_run))
        })
    }
}

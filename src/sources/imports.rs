//! Imports inventories as sources.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::agent_scope::parse_agent_name;
use super::commit::{Changed, Revision};
use super::names::{guard_against_accident, source_name};
use super::reading::reading_of;
use super::service::SourceService;
use super::versions::check_version;
use crate::api::{Caller, File, ImportRequest, Loaded, Progress, Upload};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::NodeKey;
use crate::knowledge::catalog::describe_inventory;
use crate::knowledge::import::{self, GpuList, Inventory, Machine};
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
        let uploaded = texts_of(&request.uploads, format)?;
        let files: Vec<_> = request
            .files
            .iter()
            .chain(&uploaded)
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
        let node = name_the_node(&mut inventory, format.name, request.node.as_deref())?;
        if import::is_scheduler(format.name) {
            complete_gpu_lists(&mut inventory);
        }
        let site = request.site.as_deref().map(str::trim).filter(|site| !site.is_empty());
        if let Some(site) = site {
            for machine in &mut inventory.machines {
                machine.site = Some(site.to_owned());
            }
        }
        let mut source = source_name(request.source.as_deref(), request.path.as_deref().unwrap_or(format.name))?;
        // A driver's report replaces the last one for its node, whichever file that came in.
        if let Some(node) = node.filter(|_| request.source.is_none()) {
            source = source_name(Some(&format!("{}/{node}", format.name)), "")?;
        }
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

/// Decodes uploaded files. Of several, and of those in a tar archive, it takes those that the format wants.
fn texts_of(uploads: &[Upload], format: &import::Format) -> Result<Vec<File>> {
    let mut files = Vec::new();
    let mut add = |path: &str, bytes: &[u8]| -> Result<()> {
        files.extend(import::texts_in(path, bytes, format)?.into_iter().map(|(path, text)| File::new(path, text)));
        Ok(())
    };
    let is_wanted = |path: &Path| !import::is_hidden(path) && (format.wants)(&path.to_string_lossy());
    for Upload { path, base64 } in uploads {
        let not_base64 = |cause: base64::DecodeError| Error::new(Code::BadValue, cause.to_string()).about(path);
        let bytes = BASE64_STANDARD.decode(base64).map_err(not_base64)?;
        if path.to_lowercase().ends_with(".tar") {
            import::visit_archive(Path::new(path), &*bytes, |inner, _, content| {
                if !is_wanted(inner) {
                    return Ok(());
                }
                let mut bytes = Vec::new();
                content.read_to_end(&mut bytes).map_err(|cause| Error::io(path, &cause))?;
                add(&format!("{path}/{}", inner.display()), &bytes)
            })?;
        } else if uploads.len() == 1 || is_wanted(Path::new(path)) {
            add(path, &bytes)?;
        }
    }
    Ok(files)
}

/// Gives the machine of a driver's report the name that the request has for it, `NAME` or `NAME@SITE`, and returns that.
fn name_the_node<'a>(inventory: &mut Inventory, format: &str, node: Option<&'a str>) -> Result<Option<&'a str>> {
    let unnamed = inventory.machines.first_mut().filter(|machine| machine.name.is_empty());
    match (unnamed, node.map(str::trim)) {
        (None, None) => Ok(None),
        (Some(machine), Some(node)) => {
            let NodeKey { name, site } = parse_agent_name(node)?;
            machine.name = name.to_string();
            machine.site = site.as_deref().map(str::to_owned);
            Ok(Some(node))
        }
        (Some(_), None) => {
            Err(Error::new(Code::BadRequest, format!("the output of `{format}` does not name its machine"))
                .with_command_help("add `--node NAME`"))
        }
        (None, Some(_)) => Err(Error::new(
            Code::BadRequest,
            format!("`node` is for a driver's report, and `{format}` names its own nodes"),
        )),
    }
}

/// A scheduler that hands out GPUs on some node has none on the nodes where it lists none. One that lists none at all
/// may just not manage them, and says nothing either way.
fn complete_gpu_lists(inventory: &mut Inventory) {
    if inventory.machines.iter().any(Machine::lists_gpus) {
        for machine in inventory.machines.iter_mut().filter(|machine| machine.gpu_list == GpuList::Unstated) {
            machine.gpu_list = GpuList::Complete;
        }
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
            self.check_ownership(caller, &base.store, [&**source])?;
            if let Some(expected) = &request.if_version {
                check_version(base, source, expected)?;
            } else if request.source.is_none() && request.node.is_none() {
                guard_against_accident(&base.store, source, info.origin.as_deref())?;
            }
            self.options.report(Progress::Reasoning);
            let (document, warning) = describe_inventory(&base.store, source, inventory)?;
            let edits = vec![Edit { source: source.clone(), action: Action::Replace(info.clone(), document.finish()) }];
            let reply =
                Loaded { warnings: inventory.warnings.iter().cloned().chain(warning).collect(), ..Loaded::default() };
            let mut proposal = Revision::new(base.revised(&edits)?, edits, reply);
            if request.dry_run {
                self.check_admission(caller, base, &proposal)?;
            }
            proposal = self.concluded(caller, base, proposal, request.dry_run)?;
            proposal.reply.reading = request.dry_run.then(|| reading_of(&proposal.next.store, source, inventory));
            Ok(proposal)
        })
    }
}

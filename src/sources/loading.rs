//! Loads RDF, concept and rule files as sources, and unloads sources.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::changes::source_change;
use super::commit::ChangeReply;
use super::commit::{Changed, Revision};
use super::consequences::consequences;
use super::disagreements::NewDisagreements;
use super::findings::findings_in_files;
use super::identity::Identities;
use super::lookalikes::new_lookalikes;
use super::names::{find_source, format_name, guard_against_accident, source_name};
use super::service::SourceService;
use super::status::totals;
use super::versions::check_version;
use super::views::orphaned_views;
use crate::api::{Caller, File, LoadRequest, Loaded, Progress, UnloadRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::parallel;
use crate::knowledge::catalog::{define_classes, describe, review};
use crate::knowledge::ontology::{Syntax, parse_ontology};
use crate::knowledge::reason::compile;
use crate::knowledge::reason::swrl::swrl_warnings;
use crate::knowledge::shacl::new_violations;
use crate::knowledge::store::{
    Action, BUILT_IN, Dictionary, Document, Edit, LIVE_SOURCE, SourceInfo, SourceKind, SourceVersion, file_iri,
};
use crate::snapshot::{Snapshot, offered_builtins};

#[derive(Clone, Copy)]
enum Format {
    Rdf(Syntax),
    Concepts,
    Rules,
}

impl SourceService {
    /// Adds each file as a source, or replaces the source that an earlier load of the file made.
    pub fn load(&self, caller: &Caller, request: &LoadRequest) -> Result<Changed<Loaded>> {
        self.load_with(caller, request, true, request.dry_run, |_| {})
    }

    /// Loads the files, and replaces any sources of the same names, even those that were loaded from other files.
    pub fn load_over(&self, caller: &Caller, request: &LoadRequest) -> Result<Changed<Loaded>> {
        self.load_with(caller, request, false, false, |_| {})
    }

    /// Loads the files. If `is_guarded` is set, a file may not replace a source of its name that came from elsewhere,
    /// unless the request names that source or its version.
    /// `inspect` is shown the snapshot that has the files.
    pub(super) fn load_with(
        &self,
        caller: &Caller,
        request: &LoadRequest,
        is_guarded: bool,
        is_dry_run: bool,
        inspect: impl Fn(&Snapshot),
    ) -> Result<Changed<Loaded>> {
        request.refuse_what_only_a_check_takes()?;
        // Anyone may check files, whoever could load them.
        let is_check = is_dry_run && !is_guarded;
        let names_its_source = request.source.is_some() || request.if_version.is_some();
        if request.files.is_empty() || (names_its_source && request.files.len() > 1) {
            return Err(Error::new(
                Code::BadRequest,
                "a load takes one or more files, and only a single one with `source` or `if_version`",
            ));
        }
        let mut unparsed = Vec::new();
        let mut descriptions = Vec::new();
        let mut names = Vec::new();
        // The request's `source`, `format` and `base` do not apply to the files that are imported.
        let no_options = LoadRequest::default();
        let imports = request.imports.iter().map(|file| (file, &no_options));
        for (file, options) in request.files.iter().map(|file| (file, request)).chain(imports) {
            let source = source_name(options.source.as_deref(), &file.path)?;
            if names.iter().any(|(earlier, _)| *earlier == source) {
                return Err(Error::new(Code::Conflict, format!("two of the files are called `{source}`"))
                    .with_command_help("load one of them on its own, with `--source`"));
            }
            names.push((source.clone(), file));
            match format_of(file, options.format.as_deref())? {
                Format::Concepts => descriptions.push((source, file)),
                format => unparsed.push((source, file, format, options.base.as_deref())),
            }
        }
        let parse = |(source, file, format, base): (String, _, _, _)| self.parse(&source, file, format, base);
        let (versions, parsed) = parallel::beside(&[&names], |it| versions_of(it), || parallel::map(unparsed, parse));
        let parsed = parsed.into_iter().collect::<Result<Vec<_>>>()?;
        let versions = versions.into_iter().flatten().collect::<Result<Vec<_>>>()?;
        self.change(caller, |base| {
            if !is_check {
                self.check_ownership(caller, &base.store, names.iter().map(|(source, _)| &**source))?;
                parsed.iter().try_for_each(|edit| self.check_graph_names(caller, &base.store, edit))?;
            }
            if let Some(expected) = &request.if_version {
                check_version(base, &names[0].0, expected)?;
            }
            for (source, file) in names.iter().skip(usize::from(names_its_source)).filter(|_| is_guarded) {
                guard_against_accident(&base.store, source, Some(&origin(file)))?;
            }
            self.options.report(Progress::Reasoning);
            let mut proposal = Revision::new(base.revised(&parsed)?, parsed.clone(), Loaded::default());
            describe_all(&mut proposal, descriptions.clone())?;
            proposal.next.versions.extend(versions.iter().cloned());
            if is_dry_run && !is_check {
                self.check_admission(caller, base, &proposal)?;
            }
            let loaded = proposal.next.clone();
            let earlier_warnings = proposal.reply.warnings.len();
            let (revision, findings) = parallel::both(
                is_large_change(base, &loaded),
                || self.concluded(caller, base, proposal, is_dry_run),
                || findings_in_files(&loaded, &names),
            );
            let mut revision = revision?;
            revision.reply.warnings.splice(earlier_warnings..earlier_warnings, findings);
            inspect(&revision.next);
            Ok(revision)
        })
    }

    /// Removes a source, and all that followed from it alone.
    pub fn unload(&self, caller: &Caller, name: &str, request: &UnloadRequest) -> Result<Changed<Loaded>> {
        self.change(caller, |base| {
            let source = find_source(&base.store, name)?;
            if source.starts_with(BUILT_IN) {
                return Err(Error::new(Code::BadRequest, format!("`{source}` is built in, and cannot be unloaded")));
            }
            if source == LIVE_SOURCE {
                return Err(Error::new(Code::BadRequest, "live values cannot be unloaded; they expire"));
            }
            self.check_ownership(caller, &base.store, [&*source])?;
            if let Some(expected) = &request.if_version {
                check_version(base, &source, expected)?;
            }
            let edits = vec![Edit { source, action: Action::Remove }];
            let proposal = Revision::new(base.revised(&edits)?, edits, Loaded::default());
            self.concluded(caller, base, proposal, request.dry_run)
        })
    }

    /// Adds the changes, totals and warnings to the reply. Drops the edits that change nothing, or in a dry run all
    /// edits.
    pub fn concluded(
        &self,
        caller: &Caller,
        base: &Snapshot,
        proposal: Revision<Loaded>,
        is_dry_run: bool,
    ) -> Result<Revision<Loaded>> {
        let Revision { mut next, mut edits, mut reply, .. } = proposal;
        next.defined.refuse_new_faults(&base.defined)?;
        next.owners = self.owners_after(caller, &base.owners, &edits).into();
        // The reply tells of the nodes as they will be once the commit has joined them.
        let identities = Identities::after(base, &next, &edits)?;
        let Identities { snapshot: joined, edits: own_edits, .. } = &identities;
        let names: Vec<_> = edits.iter().map(|edit| edit.source.as_str()).collect();
        let changes = || names.iter().map(|name| source_change(base, joined, name)).collect();
        let mistakes;
        ((reply.sources, reply.totals), mistakes) = parallel::both(
            is_large_change(base, joined),
            || (changes(), totals(&joined.store, Some(&names))),
            || review(&base.store, &joined.store, &joined.program, &names),
        );
        reply.warnings.extend(joined.defined.findings(&joined.store, (&base.defined, &base.store)));
        reply.warnings.extend(orphaned_views(&base.store, &joined.store));
        reply.warnings.extend(mistakes);
        reply.warnings.extend(names.iter().flat_map(|name| swrl_warnings(&joined.store, name)));
        if reply.sources.iter().any(|source| !source.nodes_added.is_empty()) {
            reply.warnings.extend(new_lookalikes(&base.store, &joined.store));
        }
        let deadline = caller.deadline.within(self.options.query_time, "validation");
        reply.warnings.extend(new_violations(&base.store, &joined.store, &deadline));
        if is_dry_run {
            reply.note_identities(&identities);
            reply.consequences = Some(consequences(base, joined, &names));
            reply.warn(NewDisagreements::between(&base.store, &joined.store).warnings());
            next = joined.clone();
        }
        let mut changes = reply.sources.iter();
        edits.retain(|_| (changes.next().is_some_and(|source| source.changed) || !own_edits.is_empty()) && !is_dry_run);
        Ok(Revision { next, edits, reply, keeps_identities: own_edits.is_empty() })
    }

    fn parse(&self, source: &str, file: &File, format: Format, base: Option<&str>) -> Result<Edit> {
        let done = AtomicUsize::new(0);
        let total = file.text.len();
        let progress = |more| {
            let done = total.min(done.fetch_add(more, Ordering::Relaxed) + more);
            self.options.report(Progress::Parsing { file: &file.path, done, total });
        };
        let (kind, (document, prefixes)) = if let Format::Rdf(syntax) = format {
            let base = base.map_or_else(|| file_iri(&origin(file)), str::to_owned);
            (SourceKind::Rdf, parse_ontology(source, &file.path, syntax, &base, &file.text, &progress)?)
        } else {
            let compiled = compile(&file.path, &file.text, &offered_builtins(), &mut Dictionary::default())?;
            (SourceKind::Rules(file.text.clone()), (Document::default(), compiled.prefixes))
        };
        let info = SourceInfo { kind, origin: Some(origin(file)), prefixes };
        Ok(Edit { source: source.to_owned(), action: Action::Replace(info, document) })
    }
}

/// Whether it pays to check a change on two cores.
fn is_large_change(base: &Snapshot, next: &Snapshot) -> bool {
    next.store.sources.len() > base.store.sources.len() + 10_000
}

/// Adds the concept files. A file that fails is tried again after the others, which may declare a name that it uses.
fn describe_all(proposal: &mut Revision<Loaded>, mut pending: Vec<(String, &File)>) -> Result<()> {
    while !pending.is_empty() {
        let waiting = pending.len();
        let mut first_error = None;
        for (source, file) in std::mem::take(&mut pending) {
            match with_concept_file(&proposal.next, &source, file) {
                Ok((next, edit, warnings)) => {
                    proposal.next = next;
                    proposal.edits.push(edit);
                    proposal.reply.warnings.extend(warnings);
                }
                Err(error) => {
                    first_error.get_or_insert(error);
                    pending.push((source, file));
                }
            }
        }
        if let Some(error) = first_error.filter(|_| pending.len() == waiting) {
            return Err(error);
        }
    }
    Ok(())
}

/// Returns the snapshot with the concept file as the source `source`, the edit that does this, and any warnings.
fn with_concept_file(base: &Snapshot, source: &str, file: &File) -> Result<(Snapshot, Edit, Vec<Error>)> {
    let description = describe(&base.store, source, &file.path, &file.text)?;
    let info = SourceInfo { kind: SourceKind::Concepts, origin: Some(origin(file)), prefixes: description.prefixes };
    let replacement = |document| Edit { source: source.to_owned(), action: Action::Replace(info.clone(), document) };
    let mut edit = replacement(description.document);
    let mut next = base.revised(std::slice::from_ref(&edit))?;
    if let Action::Replace(_, document) = &edit.action
        && !description.defined.is_empty()
    {
        edit = replacement(define_classes(&next.store, &file.path, &file.text, document, &description.defined)?);
        next = next.revised(std::slice::from_ref(&edit))?;
    }
    Ok((next, edit, description.warnings))
}

/// Gives each source the version that holds its file's text.
fn versions_of(files: &[(String, &File)]) -> Vec<Result<(String, Arc<SourceVersion>)>> {
    let version_of = |(source, file): &(String, &File)| {
        let version = SourceVersion::of_text(&file.text).map_err(|cause| Error::io(&file.path, &cause))?;
        Ok((source.clone(), Arc::new(version)))
    };
    files.iter().map(version_of).collect()
}

fn origin(file: &File) -> String {
    file.origin.clone().unwrap_or_else(|| file.path.clone())
}

fn format_of(file: &File, given: Option<&str>) -> Result<Format> {
    let name = format_name(&file.path, given);
    match &*name {
        "concepts" | "concept" => Ok(Format::Concepts),
        "rules" | "rule" | "jena" => Ok(Format::Rules),
        _ => Syntax::named(&name, &file.text).map(Format::Rdf).ok_or_else(|| {
            let cause = given.map_or("its extension names no format that can be loaded".into(), |it| format!("`{it}` is not a format"));
            Error::new(Code::Unsupported, cause).about(&file.path).with_command_help(
                "`--format` takes ttl, nt, trig, nq, rdf, n3, jsonld, owl, owx, ofn, omn, concepts or rules; inventories are for `gridmatch import`",
            )
        }),
    }
}

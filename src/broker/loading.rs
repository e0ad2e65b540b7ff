//! Files to sources.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Broker;
use super::changes::source_change;
use super::commit::Proposal;
use super::knowledge::{Knowledge, offered_builtins};
use crate::api::{File, LoadRequest, Loaded, Progress};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::parallel;
use crate::knowledge::catalog::{describe, review};
use crate::knowledge::reason::compile;
use crate::knowledge::store::{
    Action, BUILT_IN, Dictionary, Document, Edit, LIVE_SOURCE, RdfFormat, SourceInfo, SourceKind, Store, file_iri,
    parse_rdf, rdf_format,
};

#[derive(Clone, Copy)]
enum Format {
    Rdf(RdfFormat),
    Concepts,
    Rules,
}

impl Broker {
    /// Adds the files as sources, or replaces the sources that they were before.
    pub fn load(&self, request: &LoadRequest) -> Result<Loaded> {
        self.load_with(request, request.source.is_none(), request.dry_run)
    }

    /// What loading the files would warn of. Nothing is changed.
    pub fn check(&self, request: &LoadRequest) -> Result<Loaded> {
        self.load_with(request, false, true)
    }

    /// Loads the files in place of any sources of their names, wherever those came from.
    pub(crate) fn load_over(&self, request: &LoadRequest) -> Result<Loaded> {
        self.load_with(request, false, false)
    }

    fn load_with(&self, request: &LoadRequest, is_guarded: bool, is_dry_run: bool) -> Result<Loaded> {
        if request.files.is_empty() || (request.source.is_some() && request.files.len() > 1) {
            return Err(Error::new(
                Code::BadRequest,
                "a load takes one or more files, and `source` names a single one",
            ));
        }
        let (mut unparsed, mut descriptions, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for file in &request.files {
            let source = source_name(request.source.as_deref(), &file.path)?;
            if names.iter().any(|(earlier, _)| *earlier == source) {
                return Err(Error::new(Code::Conflict, format!("two of the files are called `{source}`"))
                    .with_help("load one of them on its own, with `--source`"));
            }
            names.push((source.clone(), file));
            match format_of(file, request.format.as_deref())? {
                Format::Concepts => descriptions.push((source, file)),
                format => unparsed.push((source, file, format)),
            }
        }
        let parse = |(source, file, format): (String, _, _)| self.parse(&source, file, format, request.base.as_deref());
        let parsed = parallel::map(unparsed, parse).into_iter().collect::<Result<Vec<_>>>()?;
        self.change(|base| {
            if !is_dry_run {
                self.check_ownership(&base.store, names.iter().map(|(source, _)| &**source))?;
                parsed.iter().try_for_each(|edit| self.check_graph_names(&base.store, edit))?;
            }
            for (source, file) in names.iter().filter(|_| is_guarded) {
                guard_against_accident(&base.store, source, Some(&origin(file)))?;
            }
            self.report(Progress::Reasoning);
            let mut proposal =
                Proposal { next: base.revised(&parsed)?, edits: parsed.clone(), reply: Loaded::default() };
            describe_all(&mut proposal, descriptions.clone())?;
            Ok(self.concluded(base, proposal, is_dry_run))
        })
    }

    /// Removes a source, and all that followed from it alone.
    pub fn unload(&self, name: &str) -> Result<Loaded> {
        let reply = self.change(|base| {
            let source = find_source(&base.store, name)?;
            if source.starts_with(BUILT_IN) {
                return Err(Error::new(Code::BadRequest, format!("`{source}` is built in, and cannot be unloaded")));
            }
            if source == LIVE_SOURCE {
                return Err(Error::new(Code::BadRequest, "live values cannot be unloaded; they expire"));
            }
            let edits = vec![Edit { source, action: Action::Remove }];
            Ok(self.concluded(base, Proposal { next: base.revised(&edits)?, edits, reply: Loaded::default() }, false))
        })?;
        reply.sources.iter().try_for_each(|it| self.forget_reserved(&it.source.name)).map(|()| reply)
    }

    /// Completes the reply, and drops the edits that change nothing.
    pub(super) fn concluded(&self, base: &Knowledge, proposal: Proposal<Loaded>, is_dry_run: bool) -> Proposal<Loaded> {
        let Proposal { next, mut edits, mut reply } = proposal;
        let names: Vec<_> = edits.iter().map(|edit| edit.source.as_str()).collect();
        reply.sources = names.iter().map(|name| source_change(base, &next, name)).collect();
        reply.totals = super::status::totals(&next.store, Some(&names));
        reply.warnings.extend(review(&base.store, &next.store, &next.program, &names));
        let mut changes = reply.sources.iter();
        edits.retain(|_| changes.next().is_some_and(|source| source.changed) && !is_dry_run);
        Proposal { next, edits, reply }
    }

    fn parse(&self, source: &str, file: &File, format: Format, base: Option<&str>) -> Result<Edit> {
        let (done, total) = (AtomicUsize::new(0), file.text.len());
        let progress = |more| {
            let done = total.min(done.fetch_add(more, Ordering::Relaxed) + more);
            self.report(Progress::Parsing { file: &file.path, done, total });
        };
        let (kind, (document, prefixes)) = if let Format::Rdf(format) = format {
            let base = base.map_or_else(|| file_iri(&origin(file)), str::to_owned);
            (SourceKind::Rdf, parse_rdf(source, &file.path, format, &base, &file.text, &progress)?)
        } else {
            let compiled = compile(&file.path, &file.text, &offered_builtins(), &mut Dictionary::default())?;
            (SourceKind::Rules(file.text.clone()), (Document::default(), compiled.prefixes))
        };
        let info = SourceInfo { kind, origin: Some(origin(file)), prefixes };
        Ok(Edit { source: source.to_owned(), action: Action::Replace(info, document) })
    }
}

/// Adds the concept files. One that lacks a name is tried again after the others, which may declare it.
fn describe_all(proposal: &mut Proposal<Loaded>, mut pending: Vec<(String, &File)>) -> Result<()> {
    while !pending.is_empty() {
        let (waiting, mut first_error) = (pending.len(), None);
        for (source, file) in std::mem::take(&mut pending) {
            match describe(&proposal.next.store, &source, &file.path, &file.text) {
                Ok(description) => {
                    let info = SourceInfo {
                        kind: SourceKind::Concepts,
                        origin: Some(origin(file)),
                        prefixes: description.prefixes,
                    };
                    let edit = Edit { source, action: Action::Replace(info, description.document) };
                    proposal.next = proposal.next.revised(std::slice::from_ref(&edit))?;
                    proposal.edits.push(edit);
                    proposal.reply.warnings.extend(description.warnings);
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

fn origin(file: &File) -> String {
    file.origin.clone().unwrap_or_else(|| file.path.clone())
}

/// The name that was asked for, or else the last part of the path.
pub(super) fn source_name(given: Option<&str>, path: &str) -> Result<String> {
    let file_name = path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or(path);
    match given.unwrap_or(file_name.strip_suffix(".gz").unwrap_or(file_name)).trim() {
        name if name.is_empty()
            || name.starts_with(BUILT_IN)
            || name == LIVE_SOURCE
            || name.starts_with(super::views::PREFIX)
            || name.chars().any(char::is_control) =>
        {
            Err(Error::new(Code::BadValue, format!("{name:?} cannot be a source's name"))
                .with_help("give one with `--source`"))
        }
        name => Ok(name.to_owned()),
    }
}

/// Two files that happen to share a name must not replace one another.
pub(super) fn guard_against_accident(store: &Store, source: &str, origin: Option<&str>) -> Result<()> {
    let Some(info) = store.sources.info(source).filter(|info| info.origin.as_deref() != origin) else { return Ok(()) };
    let message =
        format!("there is already a source `{source}`, from {}", info.origin.as_deref().unwrap_or(info.kind.label()));
    Err(Error::new(Code::Conflict, message)
        .with_help(format!("to replace it add `--source {source}`; to keep both, give another name")))
}

/// The source of that name; or the only one that has it as its stem or its kind, or came from that path.
pub(super) fn find_source(store: &Store, name: &str) -> Result<String> {
    let is_meant = |(source, info): &(&str, &SourceInfo)| {
        let stem = source.split('.').next().unwrap_or(source);
        stem == name
            || matches!(&info.kind, SourceKind::Import(format) if format == name)
            || source_name(None, name).is_ok_and(|it| it == *source)
    };
    let meant: Vec<_> = store.sources.iter().filter(is_meant).map(|(source, _)| source).collect();
    match meant[..] {
        _ if store.sources.info(name).is_some() => Ok(name.to_owned()),
        [source] => Ok(source.to_owned()),
        [] => Err(Error::new(Code::NotFound, format!("there is no source `{name}`"))
            .suggesting(name, store.sources.iter().map(|(source, _)| source))
            .with_help("`gridmatch status` lists them")),
        _ => Err(Error::new(Code::Ambiguous, format!("`{name}` could be {}", meant.join(" or ")))),
    }
}

fn format_of(file: &File, given: Option<&str>) -> Result<Format> {
    let path = file.path.to_lowercase();
    let name = given.map_or_else(
        || path.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default().to_owned(),
        str::to_lowercase,
    );
    match &*name {
        "concepts" | "concept" => Ok(Format::Concepts),
        "rules" | "rule" | "jena" => Ok(Format::Rules),
        _ => rdf_format(&name).map(Format::Rdf).ok_or_else(|| {
            let cause = given.map_or("its extension names no format that can be loaded".into(), |it| format!("`{it}` is not a format"));
            Error::new(Code::Unsupported, cause).about(&file.path).with_help(
                "`--format` takes ttl, nt, trig, nq, rdf, n3, jsonld, concepts or rules; inventories are for `gridmatch import`",
            )
        }),
    }
}

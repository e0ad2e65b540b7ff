//! Writes out sources: as triples, or as the texts that they were loaded from.

use std::io::Write;

use flate2::read::GzDecoder;

use super::foundation::{built_in_text, foundation_store, foundation_turtle};
use super::names::find_source;
use super::service::SourceService;
use super::status::syntax_named;
use crate::api::ExportRequest;
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::store::{Original, RdfFormat, Selection, SourceKind, Store, write_triples};
use crate::snapshot::Snapshot;

impl SourceService {
    /// Writes what the request asks for to `out`, and returns its media type.
    pub fn export(&self, request: &ExportRequest, out: &mut dyn Write) -> Result<&'static str> {
        check_request(request)?;
        if request.foundation {
            return export_foundation(request, out);
        }
        let snapshot = self.snapshot()?;
        let store = &snapshot.store;
        let Some(name) = &request.source else {
            let selection = if request.inferred { Selection::Closure } else { Selection::Asserted };
            return export_triples(store, selection, request, out);
        };
        let source = find_source(store, name)?;
        let kind = store.sources.info(&source).map(|info| &info.kind);
        let rules = match kind {
            Some(SourceKind::Rules(text)) => Some(text.as_str()),
            _ => built_in_text(&source).filter(|_| source.ends_with(".rules")),
        };
        if rules.is_none() && !request.original {
            return export_triples(store, Selection::Source(&source), request, out);
        }
        if request.format.is_some() {
            let message = format!("`{source}` holds rules, which are not triples");
            return Err(Error::new(Code::BadRequest, message).with_help("with no format, its text is written"));
        }
        let written = match rules.or_else(|| built_in_text(&source)) {
            Some(text) => out.write_all(text.as_bytes()),
            None => {
                let gzipped = self.gzipped_original(&snapshot, &source)?.ok_or_else(|| no_original(&source, kind))?;
                std::io::copy(&mut GzDecoder::new(gzipped.as_slice()), out).map(drop)
            }
        };
        written.map_err(|cause| Error::io("the export", &cause))?;
        Ok("text/plain")
    }

    fn gzipped_original(&self, snapshot: &Snapshot, source: &str) -> Result<Option<Vec<u8>>> {
        match snapshot.versions.get(source).map(|version| &version.original) {
            Some(Original::InMemory(gzipped)) => Ok(Some(gzipped.clone())),
            Some(Original::Stored) if self.database.is_shared() => self.database.read(|tables| tables.original(source)),
            Some(Original::Stored) => {
                let message = format!("the text of `{source}` is in the database, and this is a copy in memory");
                Err(Error::new(Code::BadRequest, message).with_command_help("leave out `--load`"))
            }
            Some(Original::None) | None => Ok(None),
        }
    }
}

/// Refuses options that contradict each other.
fn check_request(request: &ExportRequest) -> Result<()> {
    let has_source = request.source.is_some();
    let fault = if request.foundation && (has_source || request.inferred || request.original) {
        "`foundation` takes no option but `format`"
    } else if request.original && !has_source {
        "`original` needs the name of a source"
    } else if request.original && request.format.is_some() {
        "an original is written as it was loaded, so it takes no format"
    } else if request.inferred && has_source {
        "derived triples belong to no one source"
    } else {
        return Ok(());
    };
    Err(Error::new(Code::BadRequest, fault))
}

fn export_foundation(request: &ExportRequest, out: &mut dyn Write) -> Result<&'static str> {
    if syntax_named(request.format.as_deref())? != RdfFormat::Turtle {
        return export_triples(&foundation_store()?, Selection::Foundation, request, out);
    }
    // Our Turtle writer declares prefixes with `PREFIX`, which the Turtle parser of the OWL API does not read.
    out.write_all(foundation_turtle().as_bytes()).map_err(|cause| Error::io("the export", &cause))?;
    Ok(RdfFormat::Turtle.media_type())
}

fn export_triples(
    store: &Store,
    selection: Selection<'_>,
    request: &ExportRequest,
    out: &mut dyn Write,
) -> Result<&'static str> {
    let format = syntax_named(request.format.as_deref())?;
    write_triples(store, selection, format, out).map_err(|cause| Error::io("the export", &cause))?;
    Ok(format.media_type())
}

/// Says why no text is kept for a source of this kind.
fn no_original(source: &str, kind: Option<&SourceKind>) -> Error {
    let reason = match kind {
        Some(SourceKind::Rdf | SourceKind::Concepts) => {
            "an update has changed it since it was loaded, or it was loaded by a release that kept no texts"
        }
        Some(SourceKind::Import(_)) => "it was imported, and only `load` keeps texts",
        _ => "it was not loaded from a file",
    };
    Error::new(Code::NotFound, format!("`{source}` has no original text: {reason}"))
        .with_command_help(format!("`gridmatch export {source}` writes its triples"))
}

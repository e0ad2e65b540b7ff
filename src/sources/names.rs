//! The names of sources, and of their formats.

use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::store::{BUILT_IN, LIVE_SOURCE, OWN_SOURCES, SourceInfo, SourceKind, Store};
use crate::matching::VIEW_PREFIX;

/// Returns the name for a new source: `given` if there is one, and otherwise the file name in `path`, without `.gz`.
pub fn source_name(given: Option<&str>, path: &str) -> Result<String> {
    let file_name = path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or(path);
    match given.unwrap_or(file_name.strip_suffix(".gz").unwrap_or(file_name)).trim() {
        name if name.is_empty()
            || name.starts_with(BUILT_IN)
            || name.starts_with(OWN_SOURCES)
            || name == LIVE_SOURCE
            || name.starts_with(VIEW_PREFIX)
            || name.chars().any(char::is_control) =>
        {
            Err(Error::new(Code::BadValue, format!("{name:?} cannot be a source's name"))
                .with_command_help("give one with `--source`"))
        }
        name => Ok(name.to_owned()),
    }
}

/// Returns the name of a file's format in lower case: `given` if there is one, and otherwise the extension of `path`.
pub fn format_name(path: &str, given: Option<&str>) -> String {
    let path = path.to_lowercase();
    let extension = path.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default();
    given.unwrap_or(extension).to_lowercase()
}

/// Fails if the source exists and has another origin, so that two files which happen to share a name do not replace one
/// another.
pub fn guard_against_accident(store: &Store, source: &str, origin: Option<&str>) -> Result<()> {
    let Some(info) = store.sources.info(source).filter(|info| info.origin.as_deref() != origin) else { return Ok(()) };
    let message =
        format!("there is already a source `{source}`, from {}", info.origin.as_deref().unwrap_or(info.kind.label()));
    Err(Error::new(Code::Conflict, message)
        .with_command_help(format!("to replace it add `--source {source}`; to keep both, give another name"))
        .with_alternative("See what replacing it would do", serde_json::json!({ "source": source })))
}

/// Finds the source called `name`. Failing that, it finds the only source for which `name` is the part before the first
/// dot, the import format, or the path of a file that would give the source its name.
pub fn find_source(store: &Store, name: &str) -> Result<String> {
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
            .with_command_help("`gridmatch status` lists them")),
        _ => Err(Error::new(Code::Ambiguous, format!("`{name}` could be {}", meant.join(" or ")))),
    }
}

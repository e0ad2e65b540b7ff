//! Parses a CWL file, and puts in what it takes from other files by `$import` and `$include`.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_norway::Value;

use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::File;

/// The most files that one tool takes in, each counted as often as it is named. Real tools take a few.
const MAX_INCLUSIONS: usize = 100;
/// The kinds of file that a tool may take in. So a tool cannot have any other of its user's files read.
const INCLUDABLE: [&str; 7] = [".cwl", ".yml", ".yaml", ".txt", ".js", ".py", ".sh"];

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\$(?:import|include)["']?\s*:\s*["']?([^\s"'},#]+)"#).expect("a valid pattern"));

pub fn is_includable(path: &str) -> bool {
    INCLUDABLE.iter().any(|ending| path.to_lowercase().ends_with(ending))
}

/// The path of the file that `reference` names in the file at `path`, with no `.` or `..` in it.
fn beside(path: &str, reference: &str) -> PathBuf {
    let mut found = PathBuf::new();
    for part in Path::new(path).with_file_name(reference).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if matches!(found.components().next_back(), Some(Component::Normal(_))) => {
                _ = found.pop()
            }
            part => found.push(part),
        }
    }
    found
}

/// The paths of the files that the text of the file at `path` takes in.
pub fn referenced_files(path: &str, text: &str) -> Vec<PathBuf> {
    let references = REFERENCE.captures_iter(text).filter_map(|found| found.get(1)).map(|found| found.as_str());
    let relative = references.filter(|it| is_includable(it) && !it.starts_with('/') && !it.contains("://"));
    relative.map(|reference| beside(path, reference)).collect()
}

/// The files of one import, by their paths.
pub struct Documents<'a>(HashMap<PathBuf, File<'a>>);

impl<'a> Documents<'a> {
    pub fn of(files: &[File<'a>]) -> Self {
        Self(files.iter().map(|file| (beside("", file.path), *file)).collect())
    }

    pub fn resolved(&self, file: File<'_>) -> Result<Value> {
        let mut imported = Vec::new();
        let mut document = self.parsed(file, &mut imported)?;
        make_local(&mut document, &imported);
        Ok(document)
    }

    /// Parses a file. `imported` gets each reference that is followed.
    fn parsed(&self, file: File<'_>, imported: &mut Vec<String>) -> Result<Value> {
        let mut document: Value = file.yaml()?;
        document.apply_merge().map_err(|cause| Error::new(Code::Syntax, format!("not valid YAML: {cause}")))?;
        self.fill_in(&mut document, file, imported)?;
        Ok(document)
    }

    fn fill_in(&self, value: &mut Value, file: File<'_>, imported: &mut Vec<String>) -> Result<()> {
        let directives = ["$import", "$include"].into_iter();
        let Some((directive, reference)) = directives.filter_map(|it| Some((it, value.get(it)?.as_str()?))).next()
        else {
            return children(value).try_for_each(|child| self.fill_in(child, file, imported));
        };
        if imported.len() == MAX_INCLUSIONS {
            let message = format!("it takes in more than {MAX_INCLUSIONS} files, or files that take in each other");
            return Err(Error::new(Code::TooLarge, message));
        }
        imported.push(reference.to_owned());
        let missing = || Error::new(Code::NotFound, format!("it takes in `{reference}`, which is not beside it"));
        let other = *self.0.get(&beside(file.path, reference)).ok_or_else(missing)?;
        *value = if directive == "$include" { other.text.into() } else { self.parsed(other, imported)? };
        Ok(())
    }
}

fn children(value: &mut Value) -> Box<dyn Iterator<Item = &mut Value> + '_> {
    match value {
        Value::Sequence(items) => Box::new(items.iter_mut()),
        Value::Mapping(fields) => Box::new(fields.values_mut()),
        _ => Box::new(std::iter::empty()),
    }
}

/// Turns a reference such as `types.yml#Sample` into `Sample`, since what that file held is now a part of the document.
fn make_local(value: &mut Value, imported: &[String]) {
    if let Value::String(text) = value
        && let Some((file, name)) = text.split_once('#')
        && imported.iter().any(|reference| reference == file)
    {
        *text = name.to_owned();
    }
    children(value).for_each(|child| make_local(child, imported));
}

/// The entries of a field that CWL lets be a list or a map, each with its name. In a list, the name is under `key`.
pub fn entries<'v>(field: &'v Value, key: &str) -> Vec<(Option<&'v str>, &'v Value)> {
    match field {
        Value::Mapping(fields) => fields.iter().map(|(name, entry)| (name.as_str(), entry)).collect(),
        // An imported list is spliced into the list around it.
        Value::Sequence(items) => (items.iter())
            .flat_map(|item| if item.is_sequence() { entries(item, key) } else { vec![(item[key].as_str(), item)] })
            .collect(),
        _ => Vec::new(),
    }
}

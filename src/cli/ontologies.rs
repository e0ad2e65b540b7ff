//! Gathers the files of a load: those that were named, those in folders, and those that they import. Imports are looked
//! up in catalogs on this machine, and never fetched.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::files;
use crate::api::{File, LoadRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::vocab::GM;
use crate::knowledge::ontology::{CATALOG_FILE, Header, Syntax, catalog_entries, parse_ontology};
use crate::knowledge::store::file_iri;
use crate::sources::format_name;

/// The extensions of the files that are loaded from a folder.
const EXTENSIONS: [&str; 14] =
    ["ttl", "nt", "trig", "nq", "rdf", "rdfs", "n3", "jsonld", "owl", "owx", "ofn", "omn", "concepts", "rules"];

/// Reads the paths into a request. `format` is that of the files, if their extensions do not give it. Also returns
/// warnings about files that were left out.
pub fn gather(paths: &[PathBuf], format: Option<&str>) -> Result<(LoadRequest, Vec<Error>)> {
    let mut gatherer = Gatherer::default();
    for path in paths {
        if path.is_dir() {
            gatherer.add_folder(path)?;
        } else {
            gatherer.files.push(files::read(path)?);
        }
    }
    let imports = gatherer.imports(format)?;
    let request = LoadRequest { imports, format: format.map(str::to_owned), ..LoadRequest::new(gatherer.files) };
    Ok((request, gatherer.warnings))
}

#[derive(Default)]
struct Gatherer {
    files: Vec<File>,
    warnings: Vec<Error>,
}

impl Gatherer {
    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let before = self.files.len();
        let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|it| it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".")) {
            let entry = entry.map_err(|cause| Error::new(Code::Io, cause.to_string()))?;
            let extension = format_name(&entry.file_name().to_string_lossy(), None);
            if !entry.file_type().is_file() || !EXTENSIONS.contains(&&*extension) {
                continue;
            }
            let file = files::read(entry.path())?;
            if header_of(&file, None).declared.iter().any(|ontology| ontology == GM) {
                let message = "this is a copy of the foundation, which is built in, so it is left out";
                self.warnings.push(Error::new(Code::Unsupported, message).about(&file.path));
            } else {
                self.files.push(file);
            }
        }
        if self.files.len() == before {
            return Err(Error::new(Code::NotFound, format!("{} holds nothing to load", folder.display()))
                .with_help(format!("the files that are loaded from a folder end in {}", EXTENSIONS.join(", "))));
        }
        Ok(())
    }

    /// Reads the files that the gathered ones import, directly or through each other.
    fn imports(&mut self, format: Option<&str>) -> Result<Vec<File>> {
        let mut catalogs = Catalogs::default();
        self.files.iter().try_for_each(|file| catalogs.read_beside(file))?;
        if catalogs.paths.is_empty() {
            return Ok(Vec::new());
        }
        let headers: Vec<_> = self.files.iter().map(|file| header_of(file, format)).collect();
        let mut met: BTreeSet<_> = headers.iter().flat_map(|header| header.declared.clone()).collect();
        met.insert(GM.to_owned());
        let mut wanted: Vec<_> = headers.into_iter().flat_map(|header| header.imported).collect();
        let mut origins: BTreeSet<_> = self.files.iter().map(|file| file.origin.clone()).collect();
        let mut imports = Vec::new();
        while let Some(ontology) = wanted.pop() {
            let Some(path) = catalogs.paths.get(&ontology).filter(|_| met.insert(ontology.clone())) else { continue };
            if !Path::new(path).is_file() {
                let message = format!("{CATALOG_FILE} says that <{ontology}> is in {path}, but there is no such file");
                self.warnings.push(Error::new(Code::NotFound, message));
                continue;
            }
            let file = files::read(Path::new(path))?;
            if origins.insert(file.origin.clone()) {
                catalogs.read_beside(&file)?;
                wanted.extend(header_of(&file, None).imported);
                imports.push(file);
            }
        }
        Ok(imports)
    }
}

/// What the catalogs that have been read so far say.
#[derive(Default)]
struct Catalogs {
    read: BTreeSet<PathBuf>,
    /// The path of each ontology's file, keyed by the ontology's IRI. The first catalog that names an ontology wins.
    paths: BTreeMap<String, String>,
}

impl Catalogs {
    fn read_beside(&mut self, file: &File) -> Result<()> {
        let Some(origin) = &file.origin else { return Ok(()) };
        let path = Path::new(origin).with_file_name(CATALOG_FILE);
        if path.is_file() && self.read.insert(path.clone()) {
            let catalog = files::read(&path)?;
            for (ontology, path) in catalog_entries(&catalog.path, &catalog.text)? {
                self.paths.entry(ontology).or_insert(path);
            }
        }
        Ok(())
    }
}

/// What the file declares and imports. A file that does not parse has an empty header, and the load reports its fault.
fn header_of(file: &File, format: Option<&str>) -> Header {
    let may_have_one = file.text.contains("Ontology") || file.text.contains("imports");
    let syntax = Syntax::named(&format_name(&file.path, format), &file.text).filter(|_| may_have_one);
    let base = file_iri(file.origin.as_ref().unwrap_or(&file.path));
    let parsed = syntax.and_then(|it| parse_ontology(&file.path, &file.path, it, &base, &file.text, &|_| {}).ok());
    parsed.map_or_else(Header::default, |(document, _)| Header::of(&document))
}

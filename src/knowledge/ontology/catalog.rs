//! Reads an XML catalog, which says which file holds each ontology that may be imported.

use oxiri::Iri;

use crate::base::diagnostic::Result;
use crate::knowledge::import::{File, xml};
use crate::knowledge::store::file_iri;

/// The name of the catalog that Protégé keeps beside an ontology.
pub const CATALOG_FILE: &str = "catalog-v001.xml";

/// Lists each ontology's IRI with the absolute path of its file. Entries that point anywhere but at a local file are
/// left out. `path` is the catalog's own absolute path.
pub fn catalog_entries(path: &str, text: &str) -> Result<Vec<(String, String)>> {
    let document = xml::parse(File { path, origin: path, text })?;
    let entry = |element: roxmltree::Node<'_, '_>| {
        let bases = element.ancestors().filter_map(|it| it.attribute((roxmltree::NS_XML_URI, "base")));
        let mut references = vec![element.attribute("uri")?];
        references.extend(bases);
        let mut target = Iri::parse(file_iri(path)).ok()?;
        for reference in references.into_iter().rev() {
            target = target.resolve(&reference.replace(' ', "%20")).ok()?;
        }
        let is_local = target.scheme() == "file" && target.authority().is_none_or(str::is_empty);
        let file = percent_encoding::percent_decode_str(target.path()).decode_utf8().ok().filter(|_| is_local)?;
        Some((element.attribute("name")?.to_owned(), file.into_owned()))
    };
    Ok(document.descendants().filter(|element| xml::name(*element) == "uri").filter_map(entry).collect())
}

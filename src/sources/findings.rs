//! Finds the slips in a file that has been added to a snapshot, and points at their lines.

use crate::api::File;
use crate::base::diagnostic::{Error, Location, Span};
use crate::base::vocab::SH;
use crate::knowledge::shacl::{Flaw, read_shapes};
use crate::knowledge::spelling::{Slip, places_of, undeclared_terms, unknown_terms};
use crate::knowledge::store::{Prefixes, SourceKind, Store};
use crate::snapshot::Snapshot;

/// How many findings of one kind are reported in full for one file. The rest are only counted.
const MAX_OF_A_KIND: usize = 50;

/// Returns warnings of the unknown terms in the files, and of the parts of their shapes that are not used. Each file
/// comes with the name of its source.
pub fn findings_in_files(snapshot: &Snapshot, files: &[(String, &File)]) -> Vec<Error> {
    let store = &snapshot.store;
    let shapes = read_shapes(store);
    let mut findings = Vec::new();
    for (source, file) in files {
        let text = SourceText { store, source, file };
        findings.extend(text.slips(unknown_terms(store, &snapshot.program, source)));
        findings.extend(text.flaws(&shapes.flaws));
    }
    findings
}

/// Returns warnings of the author's own terms that the file uses once, and that nothing declares.
pub fn undeclared_in_file(snapshot: &Snapshot, source: &str, file: &File) -> Vec<Error> {
    let store = &snapshot.store;
    // The reader of a concept file looks its names up itself.
    if store.sources.info(source).is_some_and(|info| info.kind == SourceKind::Concepts) {
        return Vec::new();
    }
    SourceText { store, source, file }.slips(undeclared_terms(store, &snapshot.program, source))
}

/// A source with the file that it was read from.
struct SourceText<'a> {
    store: &'a Store,
    source: &'a str,
    file: &'a File,
}

impl SourceText<'_> {
    fn slips(&self, slips: Vec<Slip<'_>>) -> Vec<Error> {
        self.report(slips, |slip| (slip.finding, self.places_of(slip.iri).first().copied()))
    }

    /// Reports those of the flaws that this source has stated.
    fn flaws(&self, flaws: &[Flaw]) -> Vec<Error> {
        let is_stated_here = |flaw: &&Flaw| {
            let [shape, property, _] = flaw.statement;
            self.store.sources.graphs_stating(shape, property).any(|graph| *graph.source == *self.source)
        };
        self.report(flaws.iter().filter(is_stated_here).collect(), |flaw| {
            let mut prefixes = Prefixes::of(self.store);
            prefixes.declare("sh", SH);
            (flaw.warning(self.store, &prefixes), self.place_of_flaw(flaw))
        })
    }

    /// Finds the place of a flaw's property. Of several, it takes the first that the flaw's value follows.
    fn place_of_flaw(&self, flaw: &Flaw) -> Option<Span> {
        let [_, property, value] = flaw.statement;
        let places = self.places_of(self.store.terms.text(property));
        if let [only] = places[..] {
            return Some(only);
        }
        let written = Prefixes::of(self.store).show_id(self.store, value).replace('\'', "\"");
        places.into_iter().find(|place| {
            let next_word = self.file.text[place.end..].split_whitespace().next().unwrap_or_default();
            next_word.trim_end_matches([';', ',', '.', ']']).replace('\'', "\"") == written
        })
    }

    fn places_of(&self, iri: &str) -> Vec<Span> {
        let prefixes = self.store.sources.info(self.source).map_or(&[][..], |info| &info.prefixes[..]);
        places_of(iri, &self.file.text, prefixes)
    }

    /// Makes a finding for each of the first few culprits, in the order of their lines, and one that counts the rest.
    fn report<T>(&self, culprits: Vec<T>, describe: impl Fn(T) -> (Error, Option<Span>)) -> Vec<Error> {
        let others = culprits.len().saturating_sub(MAX_OF_A_KIND);
        let mut described: Vec<_> = culprits.into_iter().take(MAX_OF_A_KIND).map(describe).collect();
        described.sort_by_key(|(_, place)| place.map_or(usize::MAX, |span| span.start));
        let locate = |(finding, place): (Error, Option<Span>)| match place {
            Some(span) => finding.located(Location::of_span(&self.file.path, &self.file.text, span)),
            None => finding.about(self.source),
        };
        let mut findings: Vec<_> = described.into_iter().map(locate).collect();
        if let Some(code) = findings.last().map(Error::code).filter(|_| others > 0) {
            findings.push(Error::new(code, format!("and {others} more of that kind")).about(self.source));
        }
        findings
    }
}

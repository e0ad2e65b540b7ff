//! The manifests of the W3C's SPARQL 1.1 suite, and the comparison of results.

use std::collections::HashMap;

use oxigraph::io::{RdfFormat, RdfParser};
use oxigraph::model::{GraphName, NamedNode, Quad, Term};
use oxigraph::sparql::results::{QueryResultsFormat, QueryResultsParser, SliceQueryResultsParserOutput as Parsed};
use sophia_api::term::{BnodeId, IriRef, SimpleTerm};

use super::{text, unpacked};

/// Every manifest as one graph, with properties by their local names.
pub struct Manifests {
    _folder: tempfile::TempDir,
    graph: Graph,
    entries: Vec<Term>,
}

type Graph = HashMap<(Term, String), Vec<Term>>;

#[derive(Clone, Copy)]
pub struct Item<'a>(&'a Graph, &'a Term);

/// Subject, predicate, object and graph.
pub type Statement = [String; 4];

fn local(iri: &str) -> &str {
    iri.rsplit(['#', '/']).next().unwrap()
}

fn add(graph: &mut Graph, quads: Vec<Quad>) {
    quads.into_iter().for_each(|it| {
        graph.entry((it.subject.into(), local(it.predicate.as_str()).into())).or_default().push(it.object)
    });
}

impl Manifests {
    pub fn read() -> Self {
        let folder = unpacked("data/reasoning/w3c-sparql11.tar.gz");
        let (mut graph, mut entries) = (Graph::new(), Vec::new());
        let mut pending = vec![format!("file://{}/sparql11/manifest-all.ttl", folder.path().display())];
        while let Some(iri) = pending.pop() {
            let quads = read_graph(&iri, None);
            let manifests: Vec<Term> = quads
                .iter()
                .filter(|it| it.object.to_string().ends_with("#Manifest>"))
                .map(|it| it.subject.clone().into())
                .collect();
            add(&mut graph, quads);
            for manifest in manifests.iter().map(|term| Item(&graph, term)) {
                pending.extend(manifest.list("include").iter().map(|it| it.value().to_owned()));
                entries.extend(manifest.list("entries").iter().map(|it| it.1.clone()));
            }
        }
        Self { _folder: folder, graph, entries }
    }

    pub fn entries(&self) -> impl Iterator<Item = Item<'_>> {
        self.entries.iter().map(|term| Item(&self.graph, term))
    }
}

impl<'a> Item<'a> {
    pub fn all(self, property: &str) -> Vec<Self> {
        self.0
            .get(&(self.1.clone(), property.to_owned()))
            .into_iter()
            .flatten()
            .map(|term| Self(self.0, term))
            .collect()
    }

    pub fn get(self, property: &str) -> Option<Self> {
        self.all(property).pop()
    }

    /// The members of a list, or the one value that stands in for a list.
    pub fn list(self, property: &str) -> Vec<Self> {
        let cells =
            std::iter::successors(self.get(property), |cell| cell.get("rest")).filter(|cell| cell.local() != "nil");
        cells.map(|cell| cell.get("first").unwrap_or(cell)).collect()
    }

    pub fn value(self) -> &'a str {
        match self.1 {
            Term::NamedNode(iri) => iri.as_str(),
            Term::Literal(literal) => literal.value(),
            Term::BlankNode(node) => node.as_str(),
        }
    }

    pub fn local(self) -> &'a str {
        local(self.value())
    }

    pub fn kind(self) -> &'a str {
        self.get("type").unwrap().local()
    }

    /// Such as `aggregates/agg01`.
    pub fn name(self) -> String {
        format!("{}/{}", self.value().rsplit('/').nth(1).unwrap(), self.local())
    }

    pub fn text(self) -> String {
        text(self.value().trim_start_matches("file://"))
    }

    /// The `data` and `graphData` of an action, a result or a test.
    pub fn dataset(self) -> Vec<Quad> {
        let named = self.all("graphData").into_iter().flat_map(|it| {
            read_graph(it.get("graph").unwrap_or(it).value(), Some(it.get("label").unwrap_or(it).value()))
        });
        self.all("data").into_iter().flat_map(|it| read_graph(it.value(), None)).chain(named).collect()
    }
}

pub fn read_graph(iri: &str, name: Option<&str>) -> Vec<Quad> {
    let parser = RdfParser::from_format(RdfFormat::from_extension(iri.rsplit('.').next().unwrap()).unwrap())
        .with_base_iri(iri)
        .unwrap();
    let parser = parser
        .rename_blank_nodes()
        .with_default_graph(name.map_or(GraphName::DefaultGraph, |it| NamedNode::new(it).unwrap().into()));
    parser.for_slice(&text(iri.trim_start_matches("file://"))).map(Result::unwrap).collect()
}

pub fn parse_graph(format: RdfFormat, text: &str) -> Vec<Quad> {
    RdfParser::from_format(format).for_slice(text).map(Result::unwrap).collect()
}

/// Computed numbers have no one spelling, so they are compared by datatype and value.
fn spelling(term: &Term) -> String {
    match term {
        Term::Literal(it)
            if ["#decimal", "#double", "#float"].iter().any(|kind| it.datatype().as_str().ends_with(kind)) =>
        {
            it.value().parse::<f64>().map_or_else(|_| term.to_string(), |number| format!("{number}^^{}", it.datatype()))
        }
        _ => term.to_string(),
    }
}

pub fn statements(quads: &[Quad]) -> Vec<Statement> {
    quads
        .iter()
        .map(|it| [it.subject.to_string(), it.predicate.to_string(), spelling(&it.object), it.graph_name.to_string()])
        .collect()
}

/// Rows as a graph, in which each row is a blank node.
pub fn result_rows(format: QueryResultsFormat, text: &str, is_ordered: bool) -> Vec<Statement> {
    let rows = match QueryResultsParser::from_format(format).for_slice(text).unwrap() {
        Parsed::Boolean(truth) => return vec![[truth.to_string(), String::new(), String::new(), String::new()]],
        Parsed::Solutions(rows) => {
            rows.map(|row| row.unwrap().iter().map(|(name, term)| (name.as_str().to_owned(), term.clone())).collect())
        }
    };
    rows_as_graph(rows, is_ordered)
}

/// Rows that a test gives in the result-set vocabulary.
pub fn described_rows(quads: Vec<Quad>) -> Vec<Statement> {
    let mut graph = Graph::new();
    let solutions: Vec<_> =
        quads.iter().filter(|it| it.predicate.as_str().ends_with("#solution")).map(|it| it.object.clone()).collect();
    add(&mut graph, quads);
    let binding = |it: Item<'_>| (it.get("variable").unwrap().value().to_owned(), it.get("value").unwrap().1.clone());
    rows_as_graph(
        solutions.iter().map(|solution| Item(&graph, solution).all("binding").into_iter().map(binding).collect()),
        false,
    )
}

fn rows_as_graph(rows: impl Iterator<Item = Vec<(String, Term)>>, is_ordered: bool) -> Vec<Statement> {
    let cells = rows.enumerate().flat_map(|(at, row)| {
        let place = (String::new(), if is_ordered { at.to_string() } else { String::new() });
        row.into_iter()
            .map(|(name, term)| (name, spelling(&term)))
            .chain([place])
            .map(move |(name, value)| [format!("_:row{at}"), name, value, String::new()])
    });
    cells.collect()
}

/// Equal up to the names of blank nodes.
pub fn compare(found: &[Statement], expected: &[Statement]) -> Result<(), String> {
    let term = |text: &String| match text.strip_prefix("_:") {
        Some(label) => SimpleTerm::BlankNode(BnodeId::new_unchecked(label.to_owned().into())),
        None => SimpleTerm::Iri(IriRef::new_unchecked(
            format!("x:{}", text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>()).into(),
        )),
    };
    let [a, b] = [found, expected].map(|it| {
        it.iter().map(|[s, p, o, g]| ([s, p, o].map(term), Some(term(g)))).collect::<std::collections::HashSet<_>>()
    });
    if sophia_isomorphism::isomorphic_datasets(&a, &b).unwrap() {
        Ok(())
    } else {
        Err(format!("found {found:?}, expected {expected:?}"))
    }
}

//! SPARQL on our indexes, against oxigraph's own store in memory. That gets the same closure, and writes the same CSV.

use std::time::Duration;

use gridmatch::{Broker, ExportRequest};
use oxigraph::io::RdfFormat;
use oxigraph::sparql::results::{QueryResultsFormat, QueryResultsSerializer};
use oxigraph::sparql::{QueryResults, SparqlEvaluator};
use oxigraph::store::Store;

use crate::{classads, closure, files_in, median, ratio, reasoning, rows, unpacked};

const PREFIXES: &str = "PREFIX gm: <urn:gridmatch:> PREFIX owl: <http://www.w3.org/2002/07/owl#> PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>\n";

pub fn run() {
    let queries = files_in(unpacked("reasoning/lubm1.tar.gz").path(), ".rq");
    compare("LUBM(1)", &reasoning::loaded(closure::lubm()), queries);
    compare(
        "saved queries on Grid'5000",
        &classads::grid5000(),
        files_in(concat!(env!("CARGO_MANIFEST_DIR"), "/queries").as_ref(), ".rq"),
    );
}

fn compare(what: &str, broker: &Broker, queries: Vec<gridmatch::File>) {
    let (store, mut request, mut closure) = (Store::new().unwrap(), ExportRequest::default(), Vec::new());
    (request.inferred, request.format) = (true, Some("nt".into()));
    broker.export(&request, &mut closure).unwrap();
    store.load_from_slice(RdfFormat::NTriples, &closure).unwrap();
    let their_rows = |query: &str| {
        let results = SparqlEvaluator::new().parse_query(query).unwrap().on_store(&store).execute().unwrap();
        let QueryResults::Solutions(solutions) = results else { panic!("{query} gives no rows") };
        let serializer = QueryResultsSerializer::from_format(QueryResultsFormat::Csv);
        let mut writer = serializer.serialize_solutions_to_writer(Vec::new(), solutions.variables().to_vec()).unwrap();
        solutions.for_each(|solution| writer.serialize(&solution.unwrap()).unwrap());
        String::from_utf8(writer.finish().unwrap()).unwrap()
    };
    let mut sums = (Duration::ZERO, Duration::ZERO);
    for file in queries {
        let query = &format!("{PREFIXES}{}", file.text);
        let answers = [their_rows(query), rows(broker, query)];
        let [theirs, ours] = answers.each_ref().map(|it| std::collections::BTreeSet::from_iter(it.lines()));
        assert!(theirs == ours, "{} gets another answer", file.path);
        let times = (median(9, || their_rows(query)), median(9, || rows(broker, query)));
        println!(
            "  {}, {} rows: {:.2?} / {:.2?}",
            file.path.rsplit('/').next().unwrap(),
            ours.len() - 1,
            times.0,
            times.1
        );
        sums = (sums.0 + times.0, sums.1 + times.1);
    }
    ratio(&format!("{what}, all together: oxigraph's store / gridmatch"), sums, "at least 2");
}

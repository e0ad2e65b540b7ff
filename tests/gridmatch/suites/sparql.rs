//! The W3C's SPARQL 1.1 query, update, syntax and RDFS entailment tests, on a store with nothing built in.

use gridmatch::*;
use oxigraph::io::RdfFormat;
use oxigraph::model::Quad;
use oxigraph::sparql::results::QueryResultsFormat;

use super::assert_only_excluded;
use super::manifest::*;
use crate::fixture::*;

const NO_SERVICE: &str = "SERVICE never reaches the network";
const ABSENT_TERM: &str = "oxigraph's evaluator matches a path of length zero only to terms that are in the graph";
const GRAPH_SCOPE: &str =
    "oxigraph's evaluator pushes `GRAPH ?g` into its triple patterns, and not around the whole group";
const LANGUAGE: &str = "oxigraph's GROUP_CONCAT keeps a language tag that all the values share";

const EXCLUDED: &[(&str, &str)] = &[
    ("service/service1", NO_SERVICE),
    ("service/service2", NO_SERVICE),
    ("service/service3", NO_SERVICE),
    ("service/service4a", NO_SERVICE),
    ("service/service5", NO_SERVICE),
    ("service/service6", NO_SERVICE),
    ("property-path/zero_or_more_set_start", ABSENT_TERM),
    ("property-path/zero_or_more_set_end", ABSENT_TERM),
    ("property-path/zero_or_one_set_start", ABSENT_TERM),
    ("property-path/zero_or_one_set_end", ABSENT_TERM),
    ("negation/graph-minus", GRAPH_SCOPE),
    ("bindings/graph", GRAPH_SCOPE),
    ("aggregates/agg-empty-group-count-graph", GRAPH_SCOPE),
    ("aggregates/agg-groupconcat-04", LANGUAGE),
    ("aggregates/agg-groupconcat-06", LANGUAGE),
    ("functions/bnode01", "oxigraph's BNODE(text) gives one text the same node in every row"),
];

type Verdict = std::result::Result<(), String>;

fn holding(inference: Inference, quads: &[Quad]) -> Broker {
    let mut request =
        LoadRequest::new([File::new("data.nq", quads.iter().map(|quad| format!("{quad} .\n")).collect::<String>())]);
    request.source = Some("default".into());
    let broker = reasoner(inference);
    broker.load(&request).unwrap();
    broker
}

fn query(broker: &Broker, file: Item<'_>, format: &str) -> Result<QueryReply> {
    let mut request = QueryRequest::new(file.text());
    (request.base, request.format, request.graph_format) =
        (Some(file.value().into()), Some(format.into()), Some("nt".into()));
    broker.query(&request)
}

fn run_update(broker: &Broker, file: Item<'_>) -> Result<UpdateReply> {
    let mut request = UpdateRequest::new(file.text());
    request.base = Some(file.value().into());
    broker.update(&request)
}

fn evaluation(test: Item<'_>, inference: Inference) -> Verdict {
    let (action, result) = (test.get("action").unwrap(), test.get("result").unwrap());
    let (file, extension) = (action.get("query").unwrap(), result.value().rsplit('.').next().unwrap());
    let format = QueryResultsFormat::from_extension(extension);
    let reply = query(&holding(inference, &action.dataset()), file, format.map_or("json", |it| it.file_extension()))
        .map_err(|it| it.to_string())?;
    let is_ordered = file.text().rsplit('}').next().unwrap().to_uppercase().contains("ORDER BY");
    match format {
        Some(QueryResultsFormat::Csv) => {
            let lines = |text: &str| {
                text.lines().map(|line| line.split("_:").next().unwrap().to_lowercase()).collect::<Vec<_>>()
            };
            (lines(&reply.body) == lines(&result.text())).then_some(()).ok_or(reply.body)
        }
        Some(format) => {
            compare(&result_rows(format, &reply.body, is_ordered), &result_rows(format, &result.text(), is_ordered))
        }
        None if reply.media_type.contains("json") => compare(
            &result_rows(QueryResultsFormat::Json, &reply.body, false),
            &described_rows(read_graph(result.value(), None)),
        ),
        None => compare(
            &statements(&parse_graph(RdfFormat::NTriples, &reply.body)),
            &statements(&read_graph(result.value(), None)),
        ),
    }
}

fn update_evaluation(test: Item<'_>) -> Verdict {
    let action = test.get("action").unwrap();
    let broker = holding(Inference::None, &action.dataset());
    run_update(&broker, action.get("request").unwrap()).map_err(|error| error.to_string())?;
    let (mut request, mut text) = (ExportRequest::default(), Vec::new());
    request.format = Some("nq".into());
    broker.export(&request, &mut text).unwrap();
    compare(
        &statements(&parse_graph(RdfFormat::NQuads, &String::from_utf8(text).unwrap())),
        &statements(&test.get("result").unwrap().dataset()),
    )
}

fn syntax(test: Item<'_>) -> Verdict {
    let (broker, file) = (reasoner(Inference::None), test.get("action").unwrap());
    let error = if file.value().ends_with(".ru") {
        run_update(&broker, file).err()
    } else {
        query(&broker, file, "json").err()
    };
    let is_refused = error.as_ref().is_some_and(|error| error.code() == Code::Syntax);
    (is_refused == test.kind().starts_with("Negative")).then_some(()).ok_or(format!("{error:?}"))
}

#[test]
#[ignore = "needs ../shared"]
fn the_w3c_suite_passes_but_for_the_listed_exclusions() {
    let (manifests, mut failures, mut ran) =
        (Manifests::read(), Vec::new(), std::collections::BTreeMap::<_, usize>::new());
    for test in manifests.entries() {
        let regimes = test.get("action").map(|action| action.list("entailmentRegime")).unwrap_or_default();
        let (group, verdict) = match test.kind() {
            "QueryEvaluationTest" | "CSVResultFormatTest" if regimes.is_empty() => {
                ("query", evaluation(test, Inference::None))
            }
            "QueryEvaluationTest" if regimes.iter().any(|it| it.local() == "RDFS") => {
                ("rdfs", evaluation(test, Inference::Rdfs))
            }
            "UpdateEvaluationTest" => ("update", update_evaluation(test)),
            kind if kind.contains("Syntax") => ("syntax", syntax(test)),
            _ => continue,
        };
        *ran.entry(group).or_default() += 1;
        failures.extend(verdict.err().map(|cause| (test.name(), cause)));
    }
    assert_only_excluded(&failures, EXCLUDED);
    assert_eq!(Vec::from_iter(ran), [("query", 242), ("rdfs", 36), ("syntax", 169), ("update", 94)]);
}

//! LUBM, Brick, and other people's Jena rules.

use gridmatch::*;

use super::{file, shared, text, unpacked};
use crate::fixture::*;

#[test]
#[ignore = "needs ../shared"]
fn lubm_gives_the_reference_rows_for_all_14_queries() {
    let folder = unpacked("data/reasoning/lubm1.tar.gz");
    let (root, broker) = (folder.path().join("lubm1"), broker(""));
    let data = std::fs::read_dir(root.join("data")).unwrap().map(|entry| file(entry.unwrap().path()));
    broker.load(&LoadRequest::new(data.chain([file(root.join("univ-bench.owl"))]))).unwrap();
    for number in 1..=14 {
        let answers = text(root.join(format!("answers/answers_query{number}.csv")));
        let mut expected: Vec<_> = answers
            .lines()
            .skip(1)
            .filter(|line| !line.trim().is_empty())
            .map(|line| line.trim().replace(',', " "))
            .collect();
        expected.sort();
        assert!(rows(&broker, &text(root.join(format!("queries/q{number}.rq")))) == expected, "query {number}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn brick_classifies_soda_hall() {
    let (folder, broker) = (unpacked("data/reasoning/brick.tar.gz"), broker(""));
    broker
        .load(&LoadRequest::new(["Brick.n3", "soda_hall.n3"].map(|name| file(folder.path().join("brick").join(name)))))
        .unwrap();
    let count = |class| {
        rows(&broker, &format!("SELECT ?x {{ ?x a <https://brickschema.org/schema/1.1/Brick#{class}> }}")).len()
    };
    assert_eq!(["Point", "Sensor", "Equipment", "Location"].map(count), [928, 257, 258, 494]);
}

/// The count is that of a separate closure of the class graph, with scm-svf1 and scm-svf2 applied to every copy.
#[test]
#[ignore = "needs ../shared"]
fn galen_loads_with_all_its_subsumptions_between_named_classes() {
    let packed = std::fs::File::open(shared("data/reasoning/galen-el.nt.gz")).unwrap();
    let galen = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap();
    let broker = broker("");
    broker.load(&LoadRequest::new([File::new("galen.nt", galen)])).unwrap();
    let query = "SELECT (COUNT(*) AS ?n) {
        GRAPH <urn:gridmatch:source:galen.nt> { ?a a owl:Class FILTER(isIRI(?a)) }
        ?a rdfs:subClassOf ?b FILTER(isIRI(?b) && ?b != owl:Thing)
    }";
    assert_eq!(rows(&broker, query), ["277293"]);
}

#[test]
#[ignore = "needs ../shared"]
fn jena_rule_files_load_unless_their_negation_is_a_cycle() {
    let files: Vec<_> = std::fs::read_dir(shared("data/reasoning/jena-rules"))
        .unwrap()
        .map(|entry| file(entry.unwrap().path()))
        .collect();
    assert_eq!(files.len(), 7);
    for file in files {
        match broker("concept n : Node { concept A100 }").load(&LoadRequest::new([file.clone()])) {
            Ok(loaded) => {
                assert!(loaded.sources[0].source.rules > 0 && !file.path.contains("parajudica"), "{}", file.path)
            }
            Err(error) => assert!(file.path.contains("parajudica") && error.code() == Code::NegationCycle, "{error}"),
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn check_finds_no_misspelt_terms_in_published_ontologies() {
    let brick = unpacked("data/reasoning/brick.tar.gz");
    let lubm = unpacked("data/reasoning/lubm1.tar.gz");
    let edam = flate2::read::GzDecoder::new(std::fs::File::open(shared("data/synthesis/EDAM_1.25.owl.gz")).unwrap());
    let department = std::fs::read_dir(lubm.path().join("lubm1/data")).unwrap().next().unwrap().unwrap().path();
    for files in [
        vec![file(brick.path().join("brick/Brick.n3"))],
        vec![file(lubm.path().join("lubm1/univ-bench.owl")), file(&department)],
        vec![file(&department)],
        vec![File::new("edam.owl", std::io::read_to_string(edam).unwrap())],
    ] {
        let mut warnings = broker("").check(&LoadRequest::new(files)).unwrap().warnings;
        warnings.retain(|warning| warning.code() == Code::UnknownName);
        assert_eq!(messages(&warnings), "");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn check_finds_the_brick_properties_that_soda_hall_puts_in_the_rdf_namespace() {
    let brick = unpacked("data/reasoning/brick.tar.gz");
    let reply = broker("").check(&LoadRequest::new([file(brick.path().join("brick/soda_hall.n3"))])).unwrap();
    let found: Vec<_> = reply.warnings.iter().map(Error::message).collect();
    assert_eq!(found, ["hasTag", "hasPoint", "hasPart"].map(|name| format!("rdf:{name} is not a term of RDF")));
}

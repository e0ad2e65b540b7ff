//! Loading registries, and composing over them. The public ones are read from ../shared.

use gridmatch::*;

use crate::{challenge, heap, median, ratio, shared, unpacked};

pub fn run() {
    registry();
    let folder = unpacked("synthesis/wsc08-sets-01-05.tar.gz");
    for number in 1..=5 {
        let read =
            |name| std::fs::read_to_string(folder.path().join(format!("wsc08/Set0{number}/{name}.xml"))).unwrap();
        set(&format!("WSC set {number}"), ["taxonomy", "services", "problem"].map(read));
    }
    (1..=3).for_each(|seed| set("8,000 generated services", challenge::generated(8_000, seed)));
}

/// A broker that has read the foundation ontology, which is no part of loading a registry.
fn empty(compound_budget: usize) -> Broker {
    let mut options = Options::default();
    options.compound_budget = compound_budget;
    Broker::open(options).unwrap().scratch().unwrap()
}

fn registry() {
    let [edam, tools] = ["EDAM_1.25.owl.gz", "biotools.jsonl.gz"]
        .map(|it| std::io::read_to_string(shared(&format!("synthesis/{it}"))).unwrap());
    let parsing = median(9, || {
        let parser = oxigraph::io::RdfParser::from_format(oxigraph::io::RdfFormat::RdfXml);
        let records = tools.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        (parser.for_slice(&edam).map(Result::unwrap).collect::<Vec<_>>(), records.collect::<Vec<_>>())
    });
    let load = |empty: &Broker| {
        let broker = empty.scratch().unwrap();
        broker.load(&LoadRequest::new([File::new("edam.owl", &*edam)])).unwrap();
        broker.import(&ImportRequest::new("biotools", [File::new("tools.jsonl", &*tools)])).unwrap();
        broker
    };
    let without = empty(0);
    let loading = median(5, || load(&without));
    ratio("EDAM and bio.tools, no compounds: load / parse", (loading, parsing), "at most 5");
    constrained(&load(&without), loading);

    heap::start_counting();
    let broker = load(&empty(Options::default().compound_budget));
    let film = File::new("film.concepts", include_str!("../../examples/rendering.concepts"));
    broker.load(&LoadRequest::new([film])).unwrap();
    let found = broker.matches(&MatchRequest::new("Activity, input: SceneDescriptionFile, output: MPEGFile")).unwrap();
    assert!(found.matches.iter().any(|it| it.name == "povray·png2yuv·ffmpeg"));
    println!("with the default budget: a peak of {} MB (target: under 500)", heap::peak() / 1_000_000);
    heap::stop_counting();
}

/// Searches all of bio.tools for ways from paired reads and a reference to variants, under ever more constraints.
fn constrained(broker: &Broker, loading: std::time::Duration) {
    let have = ["DNA sequence+FASTQ", "DNA sequence+FASTQ", "DNA sequence+FASTA"];
    let mut request = ComposeRequest::new(have, ["Sequence variations+VCF"]);
    let mut measure = |name: &str, add: fn(&mut ComposeRequest)| {
        add(&mut request);
        let found = broker.compose(&request).unwrap();
        assert!(found.minimal && found.workflows[0].unused.is_empty());
        let searching = median(5, || broker.compose(&request).unwrap());
        let steps = found.workflows[0].steps.len();
        ratio(&format!("bio.tools, {name}, {steps} steps: load / search"), (loading, searching), "above 1");
    };
    measure("two uses", |it| it.uses = vec!["Read mapping".into(), "Variant calling".into()]);
    measure("and a topic avoided", |it| it.avoid.push("Virology".into()));
    measure("and an order", |it| it.order.push("Sequence trimming < Read mapping < Variant calling".into()));
    measure("and a fourth use", |it| it.uses.push("Sequencing quality control".into()));
}

fn set(name: &str, [taxonomy, services, problem]: [String; 3]) {
    let request = ImportRequest::new("wsc", [File::new("taxonomy.xml", taxonomy), File::new("services.xml", services)]);
    let empty = empty(Options::default().compound_budget);
    let load = || {
        let broker = empty.scratch().unwrap();
        broker.import(&request).unwrap();
        broker
    };
    let (loading, broker, problem) = (median(3, load), load(), roxmltree::Document::parse(&problem).unwrap());
    let [have, want] = ["provided", "wanted"].map(|side| {
        let side = problem.descendants().find(|it| it.has_tag_name(side)).unwrap();
        side.children().filter_map(|it| it.attribute("name")).collect::<Vec<_>>()
    });
    let mut request = ComposeRequest::new(have, want);
    request.may_use = std::mem::take(&mut request.have);
    request.limit = Some(1);
    let found = broker.compose(&request).unwrap();
    let steps = found.workflows[0].steps.len();
    assert!(found.minimal && (name.starts_with("WSC") || steps <= challenge::ROUTES[0]));
    let searching = median(5, || broker.compose(&request).unwrap());
    ratio(&format!("{name}, {steps} steps: load / search"), (loading, searching), "above 1");
}

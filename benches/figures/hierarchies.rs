//! Loading deep hierarchies of classes.

use gridmatch::{Broker, File, Inference, LoadRequest, Options};

use crate::{median, ratio, rows, shared};

const CLASSES: usize = 1_000;

/// Opens a broker and loads one file, as a command does.
fn loaded(inference: Inference, name: &str, text: &str) -> Broker {
    let mut options = Options::default();
    options.inference = inference;
    let broker = Broker::open(options).unwrap();
    broker.load(&LoadRequest::new([File::new(name, text)])).unwrap();
    broker
}

/// Compares a chain of classes with as many under one root. `line` puts one class under another.
fn chain(name: &str, start: &str, line: fn(usize, usize) -> String) {
    let text =
        |parent: fn(usize) -> usize| (1..CLASSES).fold(start.to_owned(), |text, it| text + &line(it, parent(it)));
    let [chain, flat] = [text(|class| class - 1), text(|_| 0)];
    let ancestors = format!("SELECT ?c {{ :C{} rdfs:subClassOf ?c FILTER(REGEX(STR(?c), 'user:C')) }}", CLASSES - 1);
    assert!(rows(&loaded(Inference::Full, name, &chain), &ancestors).lines().count() >= CLASSES);
    let [chain, flat] = [chain, flat].map(|text| median(5, || loaded(Inference::Full, name, &text)));
    ratio(&format!("{name}: a chain of 1,000 / a flat 1,000"), (chain, flat), "at most 20");
}

pub fn run() {
    chain("classes.concepts", "class C0\n", |class, parent| format!("class C{class} : C{parent}\n"));
    let prefixes = "@prefix : <urn:gridmatch:user:> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n";
    chain("classes.ttl", prefixes, |class, parent| format!(":C{class} rdfs:subClassOf :C{parent} .\n"));

    let galen = std::io::read_to_string(shared("reasoning/galen-el.nt.gz")).unwrap();
    let [full, rdfs] = [Inference::Full, Inference::Rdfs].map(|it| median(3, || loaded(it, "galen.nt", &galen)));
    ratio("GALEN: by default / under RDFS", (full, rdfs), "at most 3");
}

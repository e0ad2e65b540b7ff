//! Reasoning, against Nemo, reasonable and Jena.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use gridmatch::UpdateRequest;
use oxigraph::io::{RdfFormat, RdfParser, RdfSerializer};

use crate::reasoning::{loaded, machines};
use crate::{files_in, median, peer, ratio, report_of, rows, unpacked};

const TRAINER: &str = "urn:lab:Trainer";
const ADDED: usize = 5_001;
const REMOVED: usize = 2_001;

/// The ontology and its data as one Turtle text, which all the peers read.
pub fn lubm() -> String {
    let (folder, mut writer) =
        (unpacked("reasoning/lubm1.tar.gz"), RdfSerializer::from_format(RdfFormat::Turtle).for_writer(Vec::new()));
    for file in files_in(folder.path(), ".owl") {
        let parser = RdfParser::from_format(RdfFormat::RdfXml).with_base_iri("http://lubm.example/").unwrap();
        parser.for_slice(&file.text).for_each(|quad| writer.serialize_quad(&quad.unwrap()).unwrap());
    }
    String::from_utf8(writer.finish().unwrap()).unwrap()
}

pub fn from_scratch() {
    let text = lubm();
    let student = text.split(['<', '>']).find(|it| it.ends_with("#Student")).unwrap().to_owned();
    compare("LUBM(1)", &text, &student, 5);
    compare("10,000 machines", &machines(10_000), TRAINER, 5);
    compare("100,000 machines", &machines(100_000), TRAINER, 1);
}

/// Each in a process of its own. The best of so many runs counts.
fn compare(what: &str, text: &str, class: &str, runs: usize) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data.ttl");
    std::fs::write(&path, text).unwrap();
    let best = |name: &str| {
        let mut command = Command::new(peer("python/bin/python"));
        command
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/peers/reasoners.py"))
            .arg(name)
            .arg(&path)
            .arg(class);
        let reports = (0..runs).map(|_| report_of(command.env("GRIDMATCH", env!("CARGO_BIN_EXE_gridmatch"))));
        reports
            .map(|(time, words)| (time, words[0].parse::<f64>().unwrap() / 1e6, words[1].clone()))
            .min_by_key(|it| it.0)
            .unwrap()
    };
    let (ours, our_peak, our_answer) = best("gridmatch");
    for (name, target, most) in [("nemo", "at least 8", 2.0), ("reasonable", "at least 5", 0.5)] {
        let (theirs, peak, answer) = best(name);
        assert_eq!(answer, our_answer, "{name} gives another answer");
        ratio(&format!("{what}: {name} / gridmatch"), (theirs, ours), target);
        println!(
            "  peak memory, gridmatch / {name}: {our_peak:.0} / {peak:.0} MB = {:.2} (target at 100,000: at most {most})",
            our_peak / peak
        );
    }
    let parsing =
        median(runs, || RdfParser::from_format(RdfFormat::Turtle).for_slice(text).map(Result::unwrap).count());
    ratio(&format!("{what}: gridmatch / parsing alone, on one core"), (ours, parsing), "at most 1.5");
}

pub fn one_change() {
    let (text, file) = (machines(10_000), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, &text).unwrap();
    let jars = [
        "jena-core",
        "jena-base",
        "jena-iri",
        "slf4j-api",
        "slf4j-nop",
        "commons-lang3",
        "commons-codec",
        "commons-io",
        "guava",
    ];
    let path =
        jars.iter().fold(peer("jena").display().to_string(), |path, jar| format!("{path}:/usr/share/java/{jar}.jar"));
    let mut java = Command::new("java");
    let (adding, words) =
        report_of(java.args(["-cp", &path, "Rete"]).arg(file.path()).args([ADDED, REMOVED].map(|it| it.to_string())));
    let [after_adding, removing, after_removing, afresh, after_afresh] = words.try_into().unwrap();
    let (removing, broker) = (Duration::from_secs_f64(removing.parse().unwrap()), loaded(text));
    // On a removal, Jena's RETE also drops what still follows from other facts. So the check is against its fresh closure.
    println!(
        "Jena's trainers after the removals: {after_removing}, and {after_afresh} once it reasons afresh in {afresh} s"
    );
    for (verb, count, theirs, answer) in
        [("INSERT", ADDED, adding, after_adding), ("DELETE", REMOVED, removing, after_afresh)]
    {
        let mut changes = (0..).map(|at| format!("{verb} DATA {{ <urn:lab:gpu{at}a> a <urn:lab:Card1> }}"));
        let ours = median(count, || broker.update(&UpdateRequest::new(changes.next().unwrap())).unwrap());
        assert_eq!(
            rows(&broker, &format!("SELECT ?m {{ ?m a <{TRAINER}> }}")).lines().skip(1).count().to_string(),
            answer
        );
        ratio(&format!("{verb} one fact among 10,000 machines: Jena's RETE / gridmatch"), (theirs, ours), "at least 2");
    }
}

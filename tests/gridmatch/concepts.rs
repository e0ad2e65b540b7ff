//! Concept files, and the book's goals restated in our vocabulary.

use gridmatch::*;

use crate::fixture::*;

const GRID: &str = "
    concept alpha : Node {
      concept Host { concept Redhat }
      concept ComputingElement { totalCPUs = 8, freeCPUs = 3, concept SGE }
    }
    concept busy : Node { cpus = 8, freeCPUs = 1, concept Redhat }
    concept flat : Node { cpus = 4, freeCPUs = 2, concept Redhat }
    concept sun : Node { concept Solaris { concept Bit64 } }
    concept oldsun : Node { concept Solaris { concept Bit32 } }
    concept itanium : Node { concept Debian, concept IA64, concept Memory { freeMemory = 2.4GB } }
    concept big : Node { cpus = 64, concept ScientificLinux, concept Memory { freeMemory = 3.4GB }, concept ComputingElement { freeCPUs = 20 } }
    concept huge : Node { cpus = 128, freeCPUs = 20, freeMemory = 8GB, concept ScientificLinux }";

const TOOLS: &str = "
    concepts tools : Application {
      concept dvipdf : PosixActivity { concept DVIFile : DocumentArgument as input, concept PDFFile : DocumentArgument as output, reliability = 0.9 }
      concept flaky : PosixActivity { concept DVIFile as input, concept PDFFile as output, concept Reliability { value = 0.4 } }
      concept pdfdvi : PosixActivity { concept PDFFile as input, concept DVIFile as output, reliability = 0.9 }
    }";

#[test]
fn the_long_form_finds_nodes_whether_or_not_they_state_a_host() {
    let goal = "concepts wish : Goal {
        meta select = node totalCPUs
        concept node : Node {
          concept host : Host { constraint hasOperatingSystem { bounds range=Redhat } }
          concept ce : ComputingElement { constraint and { constraint totalCPUs { bounds min=4 } constraint freeCPUs { bounds min=2 } } }
        } }";
    let found = matches(&broker(GRID), goal);
    assert_eq!(found.goal, "host: Host { os: Redhat }, ce: ComputingElement { cpus >= 4, freeCPUs >= 2 }");
    let selected: Vec<_> = found
        .matches
        .iter()
        .take(found.counts.exact)
        .map(|it| format!("{} {}", it.name, it.values["cpus"][0]))
        .collect();
    assert_eq!(selected, ["alpha 8", "flat 4"]);
}

#[test]
fn examples_25_27_and_28_work_in_the_short_form_and_in_sparql() {
    let broker = broker(GRID);
    for (short, pattern, name) in [
        ("os: Solaris { arch: Bit64 }", "?node gm:hasOperatingSystem [ a gm:Solaris ; gm:hasArchitecture [ a gm:Bit64 ] ]", "sun"),
        ("os: Linux, arch: IA64", "?node gm:hasOperatingSystem [ a gm:Linux ] ; gm:hasArchitecture [ a gm:IA64 ] ; gm:hasMemory/gm:freeMemory 2400000000", "itanium"),
        (
            "os: ScientificLinux, freeMemory >= 3GB, cpus <= 64, freeCPUs >= 16",
            "?node gm:hasOperatingSystem [ a gm:ScientificLinux ] ; gm:freeMemory ?m ; gm:totalCPUs ?t ; gm:hasComputingElement/gm:freeCPUs ?f
             FILTER(?t <= 64 && ?f > 15 && ?m > 3000000000)",
            "big",
        ),
    ] {
        assert_eq!(exact(&broker, short), [name]);
        assert_eq!(exact(&broker, &format!("SELECT ?node {{ {pattern} }}")), [name]);
    }
}

#[test]
fn example_26_finds_the_reliable_converter() {
    let broker = broker(TOOLS);
    assert_eq!(exact(&broker, "Activity, input: DVIFile, output: PDFFile, reliability > 0.5"), ["dvipdf"]);
    let query = "SELECT ?activity { ?activity gm:input [ a :DVIFile ] ; gm:output [ a :PDFFile ] ; gm:reliability ?r FILTER(?r > 0.5) }";
    assert_eq!(exact(&broker, query), ["dvipdf"]);
    assert_eq!(exact(&broker, "PosixActivity, reliability < 0.5"), ["flaky"]);
}

#[test]
fn classes_may_be_declared_in_any_order_and_in_another_file() {
    let broker = broker("");
    let files = [
        File::new("lab.concepts", "concept n : Node { concept OmniOS }"),
        File::new("os.concepts", "class OmniOS : Illumos\nclass Illumos : Solaris"),
    ];
    broker.load(&LoadRequest::new(files)).unwrap();
    assert_eq!(exact(&broker, "os: Solaris"), ["n"]);
}

#[test]
fn a_file_means_the_same_when_it_is_loaded_again() {
    let text = "concept n : Node { scratch = 2TB, rack = 7, concept Mint : Linux, concept Probe : Software as sensor }";
    let broker = broker(text);
    assert!(!load(&broker, "site.concepts", text).sources[0].changed);
    assert_eq!(exact(&broker, "scratch >= 1500GB, rack = 7, os: Mint, sensor: Probe"), ["n"]);
    let error = try_load(&broker, "site.concepts", "concept n : Node { concept Mint }").unwrap_err();
    assert_eq!(error.code(), Code::UnknownName, "only its own earlier version declared Mint");
}

#[test]
fn what_a_block_states_beside_its_one_node_belongs_to_it() {
    let broker = broker(
        "concepts a : Node { site = Linz\n concept n : Node { cpus = 2 }\n concept Debian }\n concepts m : Node { cpus = 3 }",
    );
    assert_eq!(exact(&broker, "site = Linz, os: Debian"), ["n"]);
    assert_eq!(exact(&broker, "cpus = 3"), ["m"]);
}

#[test]
fn a_mistake_names_its_line_and_changes_nothing() {
    let broker = broker("concept kept : Node { }");
    for (text, expected) in [
        (
            "concept n : Node {\n  concept Ubunto\n}",
            "site.concepts:2:11: `Ubunto` is not a known class; did you mean `Ubuntu`?",
        ),
        (
            "concept n : Node {\n  memroy = 4GB\n}",
            "site.concepts:2:3: `memroy` is not a known property; did you mean `memory`?",
        ),
        (
            "concept n : Node { memory = 512 }",
            "site.concepts:1:29: `512` needs a unit: expected a size, such as 40GB or 128GiB",
        ),
        ("concept n : Node { }\nconcept n : Node { }", "site.concepts:2:9: `n` is described twice"),
        (
            "concept a : Activity { concept FileArgument }",
            "site.concepts:1:32: more than one property could link to `FileArgument`",
        ),
        (
            "concept a : Node\nconcept b : Node\nconcept Debian",
            "site.concepts:3:9: `Debian` stands beside several nodes or activities",
        ),
        (
            "concept a : Node { 9999 concept Host { 9999 concept T4 } }",
            "site.concepts:1:9: a file describes at most 3000000 individuals",
        ),
    ] {
        assert_eq!(try_load(&broker, "site.concepts", text).unwrap_err().to_string(), expected);
    }
    assert_eq!(exact(&broker, "Node"), ["kept"]);
}

#[test]
fn a_provider_is_recorded_and_its_value_stays_unknown() {
    let broker = broker("concept n : Node { freeCPUs = ce.freeCPUs() }");
    assert_eq!(matches(&broker, "freeCPUs >= 1").counts.possible, 1);
    assert_eq!(
        rows(&broker, "SELECT ?p ?e { :n gm:provider [ gm:provides ?p ; gm:expression ?e ] }"),
        ["freeCPUs ce.freeCPUs()"]
    );
}

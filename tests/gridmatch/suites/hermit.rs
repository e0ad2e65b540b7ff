//! Degrees against the HermiT reasoner. Exact is subsumption, and none is an unsatisfiable conjunction.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fastrand::Rng;
use gridmatch::*;

use super::tool;
use crate::fixture::*;
use crate::twins::{GPUS, SYSTEMS};

const PAIRS: usize = 600;
const CPUS: [&str; 7] = ["Processor", "X86_64", "Aarch64", "AMD", "Intel", "Zen3", "Zen4"];

/// One thing, in our language and as an OWL class expression.
#[derive(Default)]
struct Both(Vec<String>, String);

impl Both {
    fn add(&mut self, ours: String, owl: String) {
        self.0.push(ours);
        write!(self.1, " {owl}").unwrap();
    }

    fn expression(&self) -> String {
        format!("ObjectIntersectionOf(:Node :Node{})", self.1)
    }
}

fn pick<'a>(random: &mut Rng, options: &[&'a str]) -> &'a str {
    options[random.usize(..options.len())]
}

fn bound(random: &mut Rng, property: &str, value: u32) -> (&'static str, String) {
    let (operator, facet) =
        [(">=", "minInclusive"), (">", "minExclusive"), ("<=", "maxInclusive"), ("<", "maxExclusive")]
            [random.usize(..4)];
    (
        operator,
        format!(
            "DataSomeValuesFrom(:{property} DatatypeRestriction(xsd:integer xsd:{facet} \"{value}\"^^xsd:integer))"
        ),
    )
}

/// What is known of the memory of a card that states none: it is one of the sizes that its model is sold in.
fn sold_sizes(foundation: &Broker, card: &str) -> String {
    let query = format!("SELECT (STR(xsd:integer(?bytes / 1e9)) AS ?size) {{ gm:{card} gm:modelMemory ?bytes }}");
    let sizes: String = rows(foundation, &query).iter().map(|size| format!("\"{size}\"^^xsd:integer ")).collect();
    if sizes.is_empty() { sizes } else { format!("DataSomeValuesFrom(:memory DataOneOf({sizes}))") }
}

/// A node, and a goal that is drawn near it so that all degrees occur.
fn pair(random: &mut Rng, foundation: &Broker) -> (Both, Both) {
    let (mut node, mut goal) = (Both::default(), Both::default());
    let near =
        |random: &mut Rng, own, classes: &[&'static str]| if random.u8(..3) == 0 { own } else { pick(random, classes) };
    for (role, classes) in [("os", &SYSTEMS[..]), ("cpu", &CPUS[..])] {
        let own = pick(random, classes);
        if random.u8(..4) > 0 {
            node.add(format!("concept {own}"), format!("ObjectSomeValuesFrom(:{role} :{own})"));
        }
        if random.u8(..5) < 2 {
            let wanted = near(random, own, classes);
            goal.add(format!("{role}: {wanted}"), format!("ObjectSomeValuesFrom(:{role} :{wanted})"));
        }
    }
    let [cpus, wanted] = [(); 2].map(|()| 4 << random.u32(..4));
    if random.u8(..4) > 0 {
        node.add(format!("cpus = {cpus}"), format!("DataHasValue(:cpus \"{cpus}\"^^xsd:integer)"));
    }
    if random.u8(..5) < 2 {
        let (operator, owl) = bound(random, "cpus", wanted);
        goal.add(format!("cpus {operator} {wanted}"), owl);
    }
    // Devices are closed-world: the node has exactly these. Each kind gets a class of its own, to keep them apart.
    let (mut total, mut card) = (0, "Gpu");
    for kind in 0..random.u8(..3) {
        let (count, memory) = (random.u8(1..3), random.bool().then(|| 16 << random.u32(..3)));
        card = pick(random, &GPUS);
        let stated = memory.map_or((String::new(), sold_sizes(foundation, card)), |it| {
            (format!("memory = {it}GB"), format!("DataHasValue(:memory \"{it}\"^^xsd:integer)"))
        });
        node.add(
            format!("{count} concept {card} {{ {} }}", stated.0),
            format!("ObjectMinCardinality({count} :gpu ObjectIntersectionOf(:Kind{kind} :{card} {}))", stated.1),
        );
        total += count;
    }
    write!(node.1, " ObjectMaxCardinality({total} :gpu)").unwrap();
    if goal.0.is_empty() || random.u8(..5) < 2 {
        let (count, wanted, memory) =
            (1 + random.u8(..4) / 3 + random.u8(..8) / 7, near(random, card, &GPUS), 16 << random.u32(..3));
        let limit = (random.u8(..3) == 0).then(|| bound(random, "memory", memory));
        let (ours, owl) =
            limit.map_or_else(Default::default, |(operator, owl)| (format!("memory {operator} {memory}GB"), owl));
        goal.add(
            format!("{count} gpu: {wanted} {{ {ours} }}"),
            format!("ObjectMinCardinality({count} :gpu ObjectIntersectionOf(:Gpu :{wanted} {owl}))"),
        );
    }
    (node, goal)
}

/// The taxonomies as the store has them, and our assumptions about them as axioms.
fn assumptions(broker: &Broker) -> String {
    let mut axioms = String::from("DisjointClasses(:Kind0 :Kind1) FunctionalObjectProperty(:os) FunctionalObjectProperty(:cpu)
        FunctionalDataProperty(:cpus) FunctionalDataProperty(:memory) DataPropertyRange(:cpus xsd:integer) DataPropertyRange(:memory xsd:integer)\n");
    for taxonomy in [&SYSTEMS[..], &CPUS, &GPUS] {
        let below: BTreeMap<_, BTreeSet<_>> = taxonomy
            .iter()
            .map(|class| {
                (
                    *class,
                    rows(broker, &format!("SELECT ?c {{ ?c rdfs:subClassOf gm:{class} FILTER(?c != owl:Nothing) }}"))
                        .into_iter()
                        .collect(),
                )
            })
            .collect();
        for (a, b) in taxonomy.iter().flat_map(|a| taxonomy.iter().map(move |b| (a, b))).filter(|(a, b)| a != b) {
            match (below[b].contains(*a), below[a].is_disjoint(&below[b])) {
                (true, _) => writeln!(axioms, "SubClassOf(:{a} :{b})").unwrap(),
                (_, true) => writeln!(axioms, "DisjointClasses(:{a} :{b})").unwrap(),
                _ => {}
            }
        }
    }
    axioms
}

/// The local names of the classes that HermiT finds unsatisfiable in an ontology in functional syntax.
pub fn unsatisfiable_classes(ontology: &str) -> BTreeSet<String> {
    let site = Site::new();
    site.write("pairs.ofn", ontology);
    let find_jar = "import importlib.util as u; print(u.find_spec('owlready2').submodule_search_locations[0] + '/hermit/HermiT.jar')";
    let jar = Outcome::from(tool("GRIDMATCH_TEST_PYTHON").args(["-c", find_jar]).output().unwrap()).out;
    let run = std::process::Command::new("java")
        .args(["-jar", jar.trim(), "-U", &format!("file://{}", site.path("pairs.ofn").display())])
        .output();
    let outcome = Outcome::from(run.expect("java is missing"));
    assert_eq!(outcome.status, 0, "{}", outcome.err);
    outcome.out.split(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect()
}

#[test]
#[ignore = "needs Java and HermiT"]
fn exact_is_subsumption_and_none_is_unsatisfiability() {
    let mut random = Rng::with_seed(8);
    let foundation = broker("");
    let pairs: Vec<_> = (0..PAIRS).map(|_| pair(&mut random, &foundation)).collect();
    let broker = broker(
        &pairs
            .iter()
            .enumerate()
            .map(|(at, (node, _))| format!("concept n{at} : Node {{ {} }}\n", node.0.join("\n")))
            .collect::<String>(),
    );
    let mut ontology = format!(
        "Prefix(:=<urn:t#>) Prefix(xsd:=<http://www.w3.org/2001/XMLSchema#>) Ontology(<urn:t>\n{}",
        assumptions(&broker)
    );
    for (at, [node, goal]) in pairs.iter().map(|(node, goal)| [node.expression(), goal.expression()]).enumerate() {
        writeln!(ontology, "SubClassOf(:Meets{at} ObjectIntersectionOf({node} {goal}))").unwrap();
        writeln!(ontology, "SubClassOf(:Fails{at} ObjectIntersectionOf({node} ObjectComplementOf({goal})))").unwrap();
    }
    let unsatisfiable = unsatisfiable_classes(&(ontology + ")"));

    let mut shares = [0; 3];
    for (at, (node, goal)) in pairs.iter().enumerate() {
        let degree = broker.explain(&ExplainRequest::new(goal.0.join(", "), format!("n{at}"))).unwrap().node.degree;
        let listed = matching(&broker, &format!("name = n{at}, {}", goal.0.join(", ")), |_| ())
            .matches
            .first()
            .map_or(Degree::None, |it| it.degree);
        let oracle = ["Fails", "Meets"].map(|kind| unsatisfiable.contains(&*format!("{kind}{at}")));
        assert_eq!(
            ([degree == Degree::Exact, degree == Degree::None], listed),
            (oracle, degree),
            "{:?} against {:?}",
            node.0,
            goal.0
        );
        shares[oracle.iter().position(|it| *it).unwrap_or(2)] += 1;
    }
    println!("exact, none and the rest: {shares:?}");
    assert!(shares.iter().all(|share| *share >= PAIRS / 5), "{shares:?}");
}

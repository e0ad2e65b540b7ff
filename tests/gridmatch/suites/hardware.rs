//! The foundation's cards against the names that NVIDIA's driver reports, and against a public table of specifications.

use super::{shared, text};
use crate::fixture::*;
use crate::hardware::classes_by_name;

fn table(name: &str) -> Vec<csv::StringRecord> {
    let text = text(shared(&format!("data/hardware/{name}")));
    csv::Reader::from_reader(text.as_bytes()).records().map(Result::unwrap).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn every_name_from_the_driver_and_from_lspci_gets_its_generation() {
    let table = table("nvidia-names.csv");
    assert_eq!(table.len(), 222);
    for column in [0, 2] {
        let named: Vec<_> = table.iter().filter(|row| !row[column].is_empty()).collect();
        let classes = classes_by_name("hasGpu", &Vec::from_iter(named.iter().map(|row| &row[column])));
        let missed = named.iter().zip(classes).filter(|(row, own)| !own.iter().any(|class| *class == row[3]));
        assert_eq!(Vec::from_iter(missed.map(|(row, _)| &row[column])), [""; 0]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn nearly_every_listed_card_gets_a_model_and_each_model_has_the_listed_target() {
    let table = table("gpu-specs.csv");
    let targets = rows(&broker(""), "SELECT ?model ?target { ?model gm:modelCapability|gm:modelTarget ?target }");
    let classes = classes_by_name("hasGpu", &Vec::from_iter(table.iter().map(|row| &row[1])));
    let mut without_model = Vec::new();
    let mut disagreeing = Vec::new();
    for (row, own) in table.iter().zip(classes) {
        let mut targets = targets.iter().filter_map(|it| it.split_once(' '));
        match targets.find(|(model, _)| own.iter().any(|class| class == model)) {
            None => without_model.push(&row[1]),
            Some((_, target)) if target != &row[3] => disagreeing.push(format!("{}: {target}", &row[1])),
            Some(_) => {}
        }
    }
    assert!(without_model.len() * 20 <= table.len(), "{without_model:?}");
    // The table gives the B300 the capability of the B200. NVIDIA's own list of capabilities says 10.3.
    assert_eq!(disagreeing, ["B300: 10.3"]);
}

//! The ways in which Kubernetes and HTCondor share, partition, withhold and rename GPUs.

mod htcondor;
mod kubernetes;
mod resource_slices;

use gridmatch::*;

use crate::fixture::*;

/// The text of a file in tests/inventories.
fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/inventories/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Counts each node's devices that are alike, in rows such as `n1 3 hasGpu Tesla-T4 down`.
fn devices(broker: &Broker) -> Vec<String> {
    rows(
        broker,
        r#"SELECT ?node (COUNT(DISTINCT ?device) AS ?count) ?role ?model ?state {
            VALUES ?role { gm:hasGpu gm:hasMigSlice } ?machine a gm:Node ; gm:name ?node ; ?role ?device
            OPTIONAL { ?device gm:model ?model } OPTIONAL { ?device gm:state ?stated }
            BIND (COALESCE(?stated, "up") AS ?state)
        } GROUP BY ?node ?role ?model ?state"#,
    )
}

/// Each device that has `property`, as its name and the value.
fn values(broker: &Broker, property: &str) -> Vec<String> {
    let query = "SELECT DISTINCT ?name ?value { ?machine gm:hasGpu|gm:hasMigSlice ?device . ?device gm:name ?name ;";
    rows(broker, &format!("{query} gm:{property} ?value }}"))
}

/// The importer's warnings.
fn warnings(format: &str, text: &str) -> Vec<String> {
    let loaded = try_import(&broker(""), format, text).unwrap();
    loaded.warnings.iter().filter(|it| it.code() == Code::Unsupported).map(|it| it.message().to_owned()).collect()
}

fn refusal(format: &str, text: &str) -> String {
    try_import(&broker(""), format, text).map(drop).expect_err(text).to_string()
}

//! Chameleon's node files, GLUE's accelerators, and large numbers in traces.

use gridmatch::*;
use serde_json::{Value, json};

use crate::fixture::*;

fn chameleon(key: &str, value: Value) -> String {
    let node = json!({
        "type": "node", "uid": "0b1c", "node_name": "nc01", "node_type": "gpu_rtx_6000",
        "architecture": { "platform_type": "x86_64", "smp_size": 2, "smt_size": 48 },
        "network_adapters": [{ "interface": "InfiniBand", "enabled": "false" }],
        key: value,
    });
    node.to_string()
}

fn warnings(format: &str, text: &str) -> String {
    messages(&try_import(&broker(""), format, text).unwrap().warnings)
}

#[test]
fn a_chameleon_node_has_its_threads_and_its_gpus() {
    let gpu = json!({ "gpu": true, "gpu_count": 4, "gpu_model": "GA100 [A100 PCIe 80GB]", "gpu_vendor": "NVIDIA" });
    let broker = imported("grid5000", &chameleon("gpu", gpu));
    assert_eq!(exact(&broker, "cpus = 48, sockets = 2, 4 gpu: A100 { memory = 80GB }"), ["nc01"]);
}

#[test]
fn a_chameleon_node_has_its_fpga() {
    let broker = imported("grid5000", &chameleon("fpga", json!({ "board_model": "Alveo U280" })));
    assert_eq!(exact(&broker, "fpga { model = \"Alveo U280\" }"), ["nc01"]);
}

#[test]
fn chameleon_gpus_with_no_count_are_named() {
    assert!(warnings("grid5000", &chameleon("gpu", json!({ "gpu": true }))).contains("nc01: `gpu` is not understood"));
}

fn glue(kind: &str) -> String {
    let document = json!({
        "ExecutionEnvironment": [{ "ID": "e1", "Name": "fast", "TotalInstances": 2 }, { "ID": "e2", "Name": "slow" }],
        "AcceleratorEnvironment": [{
            "Type": kind, "PhysicalAccelerators": 2, "LogicalAccelerators": 8, "Model": "Tesla T4",
            "Associations": { "ExecutionEnvironmentID": ["e1"] },
        }],
    });
    document.to_string()
}

#[test]
fn glue_accelerators_go_to_their_own_environment() {
    let xml = "<Domains><ExecutionEnvironment><ID>e1</ID><Name>fast</Name><TotalInstances>2</TotalInstances>
        <AcceleratorEnvironment><Type>GPU</Type><PhysicalAccelerators>2</PhysicalAccelerators><Model>Tesla T4</Model>
        </AcceleratorEnvironment></ExecutionEnvironment>
        <ExecutionEnvironment><ID>e2</ID><Name>slow</Name></ExecutionEnvironment></Domains>";
    for text in [&glue("GPU"), xml] {
        let broker = imported("glue", text);
        assert_eq!(exact(&broker, "2 gpu: T4"), ["fast-1", "fast-2"]);
        assert_eq!(broker.status().unwrap().totals.gpus, 4);
    }
}

#[test]
fn a_glue_accelerator_of_another_type_is_named() {
    assert!(
        warnings("glue", &glue("MIC")).contains("fast-1 and 1 other node: an AcceleratorEnvironment of the type `MIC`")
    );
}

#[test]
fn only_the_fields_of_a_trace_that_are_used_are_bounded() {
    let simulate = |run_time: u64, memory: u64| {
        let trace = format!("; MaxProcs: 16\n1 0 5 {run_time} 4 -1 {memory} 4 200 {memory} 1 1 1 -1 1 -1 -1 -1\n");
        let request = serde_json::from_value(json!({ "trace": File::new("t.swf", trace) })).unwrap();
        broker("").simulate(&request).map(drop).map_err(|error| error.code())
    };
    assert_eq!(simulate(100, 161_061_273_600), Ok(()));
    assert_eq!(simulate(161_061_273_600, 100), Err(Code::BadValue));
}

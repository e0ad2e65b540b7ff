//! What Slurm keeps back from jobs, its states, and its ways of naming and sharing GPUs.

use gridmatch::*;
use serde_json::json;

use crate::fixture::*;

fn listed(fields: &str) -> Broker {
    imported("slurm", &format!("NodeName=n CPUTot=32 {fields} State=IDLE"))
}

fn warnings(text: &str) -> String {
    messages(&try_import(&broker(""), "slurm", text).unwrap().warnings)
}

fn cards_and_slices(broker: &Broker) -> [usize; 2] {
    ["hasGpu", "hasMigSlice"].map(|role| rows(broker, &format!("SELECT ?p {{ ?n gm:{role} ?p }}")).len())
}

#[test]
fn memory_that_is_reserved_for_the_system_is_not_offered() {
    let json = json!({ "nodes": [{ "name": "n", "real_memory": 131072, "specialized_memory": 16384 }] });
    for text in [
        "NodeName=n CPUTot=32\n   RealMemory=131072\n   MemSpecLimit=16384\n   State=IDLE\n   CfgTRES=cpu=32,mem=128G\n",
        "NodeName=n RealMemory=131072 MemSpecLimit=16384",
        &json.to_string(),
    ] {
        assert_eq!(exact(&imported("slurm", text), "memory = 112GiB"), ["n"], "{text}");
    }
}

#[test]
fn reserved_cores_are_subtracted_once() {
    let json = json!([{ "name": "n", "cpus": 64, "sockets": 2, "cores": 16, "threads": 2, "specialized_cores": 2 }]);
    for (text, cpus) in [
        ("NodeName=n Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 CoreSpecCount=4", 28),
        ("NodeName=n Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 CoreSpecCount=4", 56),
        ("NodeName=n CPUs=32 Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 CoreSpecCount=4", 28),
        ("NodeName=n Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 CpuSpecList=0-2,8", 58),
        ("NodeName=n CPUEfctv=28 CPUTot=32 CoreSpecCount=4 CPUSpecList=28-31 State=IDLE CfgTRES=cpu=28", 28),
        ("NodeName=n CPUTot=32 CoreSpecCount=4 CPUSpecList=28-31 State=IDLE CfgTRES=cpu=28", 28),
        ("NodeName=n CPUTot=32 CoreSpecCount=4 CPUSpecList=28-31 State=IDLE CfgTRES=cpu=32", 28),
        (&json.to_string(), 60),
    ] {
        assert_eq!(imported("slurm", text).status().unwrap().totals.cpus, cpus, "{text}");
    }
}

#[test]
fn a_node_is_up_if_slurm_would_start_a_job_on_it() {
    for (states, expected) in [
        ("MIXED+CLOUD+NOT_RESPONDING+POWERING_UP IDLE+CLOUD+POWERED_DOWN IDLE+POWERING_DOWN+NOT_RESPONDING", "up"),
        (
            "IDLE~ ALLOCATED# IDLE*+POWER MIXED- MIXED+PLANNED IDLE+RESERVED MIXED+REBOOT_REQUESTED IDLE+DYNAMIC_FUTURE",
            "up",
        ),
        (
            "IDLE+NOT_RESPONDING DOWN+CLOUD+POWERED_DOWN IDLE+DRAIN+INVALID_REG FUTURE DOWN+REBOOT_ISSUED REBOOT^",
            "down",
        ),
        ("IDLE+DRAIN+POWERED_DOWN MIXED+DRAIN+REBOOT_REQUESTED IDLE+DRAIN+MAINTENANCE ALLOCATED+FAIL", "drained"),
        ("IDLE+MAINTENANCE+RESERVED MAINT MIXED$", "maintenance"),
        ("ASLEEP", "not understood"),
    ] {
        let text: String =
            states.split(' ').map(|state| format!("NodeName={state} CPUTot=4 State={state}\n")).collect();
        let found =
            rows(&imported("slurm", &text), &format!("SELECT ?name {{ ?n gm:name ?name ; gm:state '{expected}' }}"));
        assert_eq!(found.len(), states.split(' ').count(), "only {found:?} are {expected}");
    }
}

#[test]
fn only_a_node_that_is_not_up_has_a_reason() {
    let json = json!([{ "name": "a", "state": ["DOWN"], "reason": "fan #2" }, { "name": "b", "state": "idle", "reason": "x" }]);
    for text in [
        "NodeName=a CPUTot=4 State=DOWN Reason=fan #2 [root@2027-01-01T00:00:00] Comment=x\nNodeName=b CPUTot=4 State=IDLE Reason=x",
        "NodeName=a,b CPUs=4\nDownNodes=a Reason=\"fan #2\"",
        &json.to_string(),
    ] {
        assert_eq!(rows(&imported("slurm", text), "SELECT ?n ?r { ?n gm:stateReason ?r }"), ["a fan #2"], "{text}");
    }
}

#[test]
fn a_mig_profile_is_a_slice_in_every_spelling() {
    for (model, gigabytes) in [
        ("a100_3g_20gb", 20),
        ("3g.20gb", 20),
        ("nvidia_a100_80gb_pcie_1g.10gb", 10),
        ("1g.10gb+me", 10),
        ("2c.3g.40gb", 40),
        ("a100-2g-10gb", 10),
        ("h100_1g10gb", 10),
    ] {
        let broker = listed(&format!("Gres=gpu:{model}:2(S:0)"));
        assert_eq!(cards_and_slices(&broker), [0, 2], "{model}");
        assert_eq!(exact(&broker, &format!("2 mig {{ memory = {gigabytes}GB }}")), ["n"], "{model}");
    }
}

#[test]
fn shares_of_cards_are_no_cards() {
    assert_eq!(cards_and_slices(&listed("Gres=gpu:a100:2(S:0-1),shard:a100:1K(S:0-1),mps:200")), [2, 0]);
}

#[test]
fn no_consume_is_neither_a_model_nor_a_count() {
    assert_eq!(exact(&listed("Gres=gpu:t4:no_consume:2"), "2 gpu: T4"), ["n"]);
}

#[test]
fn a_count_may_have_a_suffix() {
    assert_eq!(cards_and_slices(&listed("Gres=gpu:1K")), [1024, 0]);
}

#[test]
fn tracked_gpus_count_where_no_resource_is_listed() {
    let broker = listed("CfgTRES=cpu=32,gres/gpu=3,gres/gpu:t4=2");
    assert_eq!(exact(&broker, "2 gpu: T4"), ["n"]);
    assert_eq!(cards_and_slices(&broker), [3, 0]);
}

#[test]
fn a_drained_card_is_down() {
    let broker = listed("Gres=gpu:t4:1,gpu:a100:3 GresDrain=gpu:a100:1(IDX:2)");
    assert_eq!(rows(&broker, "SELECT ?name { ?n gm:hasGpu [ gm:name ?name ; gm:state 'down' ] }"), ["gpu2"]);
}

#[test]
fn an_accelerator_that_is_not_understood_is_named_once_for_all_nodes() {
    let said = warnings("NodeName=n[1-3] CPUs=4 Gres=npu:910b:8,bandwidth:4G\n");
    assert_eq!(said.matches("n1 and 2 other nodes: the resource `npu:910b:8` is not understood").count(), 1, "{said}");
    assert!(!said.contains("bandwidth"), "{said}");
}

#[test]
fn a_key_that_slurm_does_not_define_is_named() {
    assert!(warnings("NodeName=n CPUs=4 GPUs=2\n").contains("`gpus` is not understood"));
}

#[test]
fn a_value_may_go_on_in_a_continuation_line() {
    assert_eq!(cards_and_slices(&imported("slurm", "NodeName=n Gres=gpu:t4:1,\\\ngpu:a100:2 CPUs=4\n")), [3, 0]);
}

#[test]
fn sockets_are_counted_for_each_board() {
    assert_eq!(exact(&imported("slurm", "NodeName=n Boards=2 Sockets=2 CoresPerSocket=4"), "cpus = 16"), ["n"]);
}

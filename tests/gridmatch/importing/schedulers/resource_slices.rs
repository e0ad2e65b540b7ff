//! Nodes whose GPUs are published as ResourceSlices.

use super::*;

const NODE: &str = "kind: Node\nmetadata: {name: n}\nstatus: {capacity: {cpu: 8, memory: 16Gi}}\n";
const WHOLE_POOL: &str = "generation: 1, resourceSliceCount: 1";

fn slice(driver: &str, pool: &str, devices: &[String]) -> String {
    format!(
        "---\nkind: ResourceSlice\nmetadata: {{}}\nspec: {{driver: {driver}, nodeName: n, pool: {{name: n, {pool}}}, devices: [{}]}}\n",
        devices.join(", ")
    )
}

/// A device whose attributes are all strings. `rest` holds its other fields.
fn device(name: &str, attributes: &[(&str, &str)], rest: &str) -> String {
    let attributes: Vec<_> = attributes.iter().map(|(key, value)| format!("{key}: {{string: '{value}'}}")).collect();
    format!("{{name: {name}, attributes: {{{}}}, {rest}}}", attributes.join(", "))
}

fn card(index: u32, rest: &str) -> String {
    device(
        &format!("gpu-{index}"),
        &[("type", "gpu"), ("productName", "A100"), ("uuid", &format!("GPU-{index}"))],
        rest,
    )
}

fn nvidia(devices: &[String]) -> String {
    slice("gpu.nvidia.com", WHOLE_POOL, devices)
}

fn with_node(slices: &str) -> Broker {
    imported("kubernetes", &format!("{NODE}{slices}"))
}

#[test]
fn a_slice_gives_its_node_a_card() {
    let broker = imported("kubernetes", &sample("k8s-dra.yaml"));
    assert_eq!(exact(&broker, "cpus = 32, gpu: L4 { memory = 23034MiB }, not 2 gpu: Gpu"), ["dra1"]);
}

#[test]
fn slices_are_read_without_their_nodes() {
    assert_eq!(devices(&imported("kubernetes", &nvidia(&[card(0, "")]))), ["n 1 hasGpu A100 up"]);
}

#[test]
fn the_first_beta_has_its_fields_under_basic() {
    let device = "{name: gpu-0, basic: {attributes: {productName: {string: L4}}}}".to_owned();
    assert_eq!(devices(&with_node(&nvidia(&[device]))), ["n 1 hasGpu L4 up"]);
}

#[test]
fn cards_are_listed_in_bus_order() {
    let at = |name, address| device(name, &[("resource.kubernetes.io/pciBusID", address)], "");
    let broker = with_node(&nvidia(&[at("gpu-0", "0000:AF:00.0"), at("gpu-1", "00000000:3B:00.0")]));
    assert_eq!(values(&broker, "busAddress"), ["gpu0 0000:3b:00.0", "gpu1 0000:af:00.0"]);
}

#[test]
fn only_the_newest_generation_counts() {
    let newer = slice("gpu.nvidia.com", "generation: 2, resourceSliceCount: 1", &[card(1, "")]);
    assert_eq!(values(&with_node(&(newer + &nvidia(&[card(0, ""), card(1, "")]))), "uuid"), ["gpu0 GPU-1"]);
}

#[test]
fn a_pool_that_lacks_a_slice_is_refused() {
    let half = slice("gpu.nvidia.com", "generation: 1, resourceSliceCount: 2", &[card(0, "")]);
    assert!(refusal("kubernetes", &format!("{NODE}{half}")).contains("has 1 of its 2 ResourceSlices"));
}

#[test]
fn a_tainted_card_is_down() {
    let cards = [
        card(0, "taints: [{key: xid, effect: NoSchedule}]"),
        card(1, "taints: [{key: warm, effect: None}]"),
        card(2, ""),
    ];
    let rule = "---\nkind: DeviceTaintRule\nmetadata: {}\nspec: {deviceSelector: {device: gpu-2}, taint: {key: fan, effect: NoExecute}}";
    let broker = with_node(&(nvidia(&cards) + rule));
    assert_eq!(values(&broker, "stateReason"), ["gpu0 it has the taint `xid`", "gpu2 it has the taint `fan`"]);
}

#[test]
fn mig_slices_replace_their_card() {
    let attributes = [("type", "mig"), ("productName", "A100"), ("profile", "1g.5gb"), ("parentUUID", "GPU-0")];
    let broker = with_node(&nvidia(&[card(0, ""), device("gpu-0-mig", &attributes, ""), card(1, "")]));
    assert_eq!(devices(&broker), ["n 1 hasGpu A100 up", "n 1 hasMigSlice A100 MIG 1g.5gb up"]);
}

#[test]
fn mig_slices_that_do_not_exist_yet_are_left_out() {
    let attributes = [("type", "mig"), ("profile", "1g.5gb"), ("parentUUID", "GPU-0")];
    let possible = device("gpu-0-mig", &attributes, "consumesCounters: [{counterSet: gpu-0}]");
    assert_eq!(devices(&with_node(&nvidia(&[card(0, ""), possible]))), ["n 1 hasGpu A100 up"]);
}

#[test]
fn a_card_that_is_offered_in_several_ways_counts_once() {
    let node = NODE.replace("cpu: 8", "cpu: 8, nvidia.com/gpu: 2");
    let passed_through = device("gpu-vfio-0", &[("type", "vfio"), ("uuid", "GPU-0")], "");
    let broker = imported("kubernetes", &(node + &nvidia(&[card(0, ""), card(1, ""), passed_through])));
    assert_eq!(devices(&broker), ["n 2 hasGpu A100 up"]);
}

#[test]
fn amd_partitions_make_one_card() {
    let attributes = [("type", "amdgpu-partition"), ("productName", "MI300X"), ("pciAddr", "0000:19:00.0")];
    let halves = ["gpu-1-129", "gpu-2-130"].map(|name| device(name, &attributes, "capacity: {memory: {value: 96Gi}}"));
    let broker = with_node(&slice("gpu.amd.com", WHOLE_POOL, &halves));
    assert_eq!(exact(&broker, "gpu: MI300X { memory = 192GiB }, not 2 gpu: Gpu"), ["n"]);
}

#[test]
fn an_unknown_driver_is_named() {
    let text = NODE.to_owned() + &slice("tpu.example.com", WHOLE_POOL, &[device("a", &[], "")]);
    assert_eq!(
        warnings("kubernetes", &text),
        [
            "n: devices of the driver `tpu.example.com` are not understood, so there may be accelerators that are not listed"
        ]
    );
}

//! Nodes whose GPUs are described by extended resources and labels.

use super::*;

/// A Node in YAML. The arguments are the insides of flow mappings.
fn node(labels: &str, capacity: &str, allocatable: &str) -> String {
    annotated_node("", labels, capacity, allocatable)
}

fn annotated_node(annotations: &str, labels: &str, capacity: &str, allocatable: &str) -> String {
    format!(
        "kind: Node\nmetadata: {{name: n, annotations: {{{annotations}}}, labels: {{{labels}}}}}
status: {{capacity: {{cpu: 8, memory: 16Gi, {capacity}}}, allocatable: {{{allocatable}}}}}\n"
    )
}

fn read(text: &str) -> Vec<String> {
    devices(&imported("kubernetes", text))
}

const TWO_T4: &str = "nvidia.com/gpu.product: T4, nvidia.com/gpu.count: 2";

#[test]
fn cards_that_are_not_allocatable_are_down() {
    let broker = imported("kubernetes", &sample("k8s-unhealthy.json"));
    assert_eq!(
        devices(&broker),
        ["sick 3 hasGpu NVIDIA-H100-80GB-HBM3 down", "sick 5 hasGpu NVIDIA-H100-80GB-HBM3 up"]
    );
    assert_eq!(values(&broker, "state"), ["gpu5 down", "gpu6 down", "gpu7 down"]);
}

#[test]
fn cards_that_only_a_label_counts_are_down() {
    assert_eq!(read(&sample("k8s-stale-label.json")), ["gone 4 hasGpu NVIDIA-L40S down"]);
    assert_eq!(read(&node(TWO_T4, "nvidia.com/gpu: 1", "")), ["n 1 hasGpu T4 down", "n 1 hasGpu T4 up"]);
    assert_eq!(read(&node(TWO_T4, "", "")), ["n 2 hasGpu T4 down"]);
}

#[test]
fn providers_labels_give_the_model_and_undo_sharing() {
    assert_eq!(
        read(&sample("k8s-provider-labels.json")),
        [
            "amd 8 hasGpu AMD_Instinct_MI300X_OAM up",
            "cw 8 hasGpu H100_NVLINK_80GB up",
            "cwgke 8 hasGpu H100_NVLINK_80GB up",
            "eks 1 hasGpu a10g up",
            "gkemig 7 hasMigSlice nvidia-tesla-a100 MIG 1g.5gb up",
            "gkeshare 1 hasGpu nvidia-tesla-t4 up",
        ]
    );
}

#[test]
fn providers_labels_give_the_memory() {
    let broker = imported("kubernetes", &sample("k8s-provider-labels.json"));
    assert_eq!(exact(&broker, "8 gpu: MI300X { memory = 192GiB }"), ["amd"]);
    assert_eq!(exact(&broker, "8 gpu { memory = 81GB }"), ["cw"]);
    assert_eq!(exact(&broker, "gpu: A10G { memory = 24GiB }"), ["eks"]);
    assert_eq!(exact(&broker, "7 mig { memory = 5GB }"), ["gkemig"]);
}

#[test]
fn units_beyond_the_providers_count_are_shares() {
    let labels = "karpenter.k8s.aws/instance-gpu-name: l4, karpenter.k8s.aws/instance-gpu-count: 1";
    assert_eq!(read(&node(labels, "nvidia.com/gpu: 10", "")), ["n 1 hasGpu l4 up"]);
}

#[test]
fn renamed_shares_are_counted_back_into_devices() {
    assert_eq!(read(&sample("k8s-mixed-renamed.json")), ["renamed 4 hasGpu NVIDIA-A100-SXM4-40GB up"]);
    let slices = node("nvidia.com/mig-1g.5gb.replicas: 2", "nvidia.com/mig-1g.5gb.shared: 14", "");
    assert_eq!(read(&slices), ["n 7 hasMigSlice mig-1g.5gb up"]);
}

#[test]
fn a_card_with_an_unhealthy_share_is_down() {
    let text = node(&format!("{TWO_T4}, nvidia.com/gpu.replicas: 4"), "nvidia.com/gpu: 8", "nvidia.com/gpu: 7");
    assert_eq!(read(&text), ["n 1 hasGpu T4 down", "n 1 hasGpu T4 up"]);
}

#[test]
fn shares_of_an_unknown_number_of_cards_promise_only_one() {
    let text = node("", "nvidia.com/gpu.shared: 16", "");
    assert_eq!(read(&text), ["n 1 hasGpu - up"]);
    assert!(warnings("kubernetes", &text)[0].contains("do not say among how many"));
}

#[test]
fn cards_that_are_cut_into_slices_are_not_listed() {
    let labels = "nvidia.com/mig.strategy: mixed, nvidia.com/gpu.product: A100, nvidia.com/gpu.count: 4";
    let text = node(labels, "nvidia.com/gpu: 3, nvidia.com/mig-3g.20gb: 2, nvidia.com/mig-1g.5gb: 0", "");
    assert_eq!(read(&text), ["n 2 hasMigSlice mig-3g.20gb up", "n 3 hasGpu A100 up"]);
}

#[test]
fn cards_beyond_the_labelled_count_have_no_model() {
    assert_eq!(
        read(&sample("k8s-two-models.json")),
        [
            "pair 1 hasGpu NVIDIA-GeForce-RTX-4090 up",
            "pair 2 hasGpu - up",
            "station 1 hasGpu NVIDIA-T400-4GB up",
            "station 4 hasGpu - up",
        ]
    );
}

#[test]
fn amd_partitions_are_counted_back_into_cards() {
    let broker = imported("kubernetes", &sample("k8s-amd-cpx.json"));
    let cards = ["cpx-single", "spx-mixed"].map(|name| format!("{name} 8 hasGpu AMD_Instinct_MI300X_OAM up"));
    assert_eq!(devices(&broker), cards);
    assert_eq!(exact(&broker, "8 gpu { memory = 192GiB }"), ["cpx-single"]);
    assert_eq!(read(&node("", "amd.com/dpx_nps2: 4, amd.com/cpx_nps4: 8", "")), ["n 3 hasGpu - up"]);
    assert_eq!(read(&node("beta.amd.com/gpu.device-id.74a0: 4", "amd.com/cpx_nps1: 24", "")), ["n 4 hasGpu - up"]);
}

#[test]
fn amd_cards_of_several_models_keep_their_names() {
    let labels = "amd.com/gpu.product-name.MI100: 1, amd.com/gpu.product-name.MI210: 2";
    assert_eq!(read(&node(labels, "amd.com/gpu: 3", "")), ["n 1 hasGpu MI100 up", "n 2 hasGpu MI210 up"]);
}

#[test]
fn intel_shares_are_counted_back_into_cards() {
    let labels = "gpu.intel.com/product: Max_1550, gpu.intel.com/device.count: 2";
    let text = node(labels, "gpu.intel.com/i915: 20, gpu.intel.com/i915_monitoring: 1", "");
    assert_eq!(read(&text), ["n 2 hasGpu Max_1550 up"]);
}

#[test]
fn a_sharing_schedulers_register_lists_the_cards() {
    let plain = "GPU-aa,10,15360,100,T4,0,false:GPU-bb,10,23034,100,L4,0,true:";
    let json =
        r#"[{"id":"GPU-bb","index":1,"count":10,"type":"L4","health":true},{"id":"GPU-aa","count":10,"type":"T4"}]"#;
    for register in [plain, json] {
        let text = annotated_node(&format!("hami.io/node-nvidia-register: '{register}'"), "", "nvidia.com/gpu: 20", "");
        let broker = imported("kubernetes", &text);
        assert_eq!(devices(&broker), ["n 1 hasGpu L4 up", "n 1 hasGpu T4 down"]);
        assert_eq!(values(&broker, "uuid"), ["gpu0 GPU-aa", "gpu1 GPU-bb"]);
    }
}

#[test]
fn fractions_of_cards_are_not_cards() {
    assert_eq!(read(&node("", "aliyun.com/gpu-count: 2, aliyun.com/gpu-mem: 30", "")), ["n 2 hasGpu - up"]);
    assert_eq!(read(&node(TWO_T4, "volcano.sh/vgpu-number: 20", "")), ["n 2 hasGpu T4 up"]);
    assert_eq!(read(&node("", "nvidia.com/gpu: 2, koordinator.sh/gpu: 200", "")), ["n 2 hasGpu - up"]);
}

#[test]
fn an_unknown_resource_is_named_once_for_all_nodes() {
    let one = node("", "example.com/gpu-count: 2, rdma/hca: 1, hugepages-2Mi: 1Gi, example.com/gone: 0", "");
    assert_eq!(
        warnings("kubernetes", &format!("{one}---\n{}", one.replace("name: n", "name: o"))),
        [
            "n and 1 other node: the resource `example.com/gpu-count` is not understood, so there may be accelerators that are not listed",
            "n and 1 other node: the resource `rdma/hca` is not understood, and was left out",
        ]
    );
}

#[test]
fn a_label_that_is_no_amount_is_named() {
    let text = node("nvidia.com/gpu.memory: plenty", "nvidia.com/gpu: 1", "");
    let expected = "n: the label `nvidia.com/gpu.memory` was not read, because it is not a whole number";
    assert_eq!(warnings("kubernetes", &text), [expected]);
}

#[test]
fn gpus_that_nothing_offers_are_warned_of() {
    let text = node("nvidia.com/gpu.present: 'true'", "", "");
    assert!(warnings("kubernetes", &text)[0].contains("the labels tell of GPUs"));
}

#[test]
fn the_items_of_a_list_of_pods_are_not_nodes() {
    let text = format!("kind: PodList\nitems: [{{metadata: {{name: pod}}}}]\n---\n{}", node("", "", ""));
    assert_eq!(exact(&imported("kubernetes", &text), "lrm: Kubernetes"), ["n"]);
}

#[test]
fn one_page_of_a_list_is_refused() {
    assert!(refusal("kubernetes", &sample("k8s-paged.json")).contains("one page of a list"));
}

/// A Node with its keys in the order that kubectl writes them.
const FROM_SERVER: &str = "apiVersion: v1
kind: Node
metadata:
  creationTimestamp: \"2026-01-01T00:00:00Z\"
  name: n
status:
  capacity:
    cpu: \"8\"
    memory: 16Gi
    nvidia.com/gpu: \"2\"
  nodeInfo:
    osImage: Ubuntu 24.04
    systemUUID: a
";

#[test]
fn yaml_from_kubectl_is_refused_wherever_it_is_cut() {
    let list = format!("apiVersion: v1\nitems:\n- {}\nkind: List\n", FROM_SERVER.trim_end().replace('\n', "\n  "));
    let empty = broker("");
    for whole in [FROM_SERVER, &list] {
        for length in 0..whole.trim_end().len() {
            assert!(try_import(&empty, "kubernetes", &whole[..length]).is_err(), "{}", &whole[..length]);
        }
        assert_eq!(read(whole.trim_end()), ["n 2 hasGpu - up"]);
    }
}

#[test]
fn a_trimmed_node_is_read_if_it_marks_its_end() {
    let (trimmed, _) = FROM_SERVER.split_once("  nodeInfo").unwrap();
    assert_eq!(read(&format!("{trimmed}...\n")), ["n 2 hasGpu - up"]);
}

//! Reading what `nvidia-smi` and `rocm-smi` print.

use super::*;

/// An A100 that is cut into two slices and a T4, with the lines that `nvidia-smi -L` has for them.
pub fn sliced_and_whole() -> (String, String) {
    let slice = |index, size| {
        format!(
            "<mig_device><index>{index}</index><fb_memory_usage><total>{size} MiB</total></fb_memory_usage></mig_device>"
        )
    };
    let sliced = format!(
        "<mig_mode><current_mig>Enabled</current_mig></mig_mode><mig_devices>{}{}</mig_devices>",
        slice(0, 19968),
        slice(1, 4864)
    );
    let list = format!(
        "GPU 0: NVIDIA A100 (UUID: {})\n  MIG 3g.20gb     Device  0: (UUID: MIG-aaaa)\n  MIG 1g.5gb      Device  1: (UUID: MIG-bbbb)\n\
         GPU 1: Tesla T4 (UUID: {})\n",
        uuid(1),
        uuid(2)
    );
    (nvidia_log(&(nvidia_card(1, "A100", &sliced) + &nvidia_card(2, "T4", ""))), list)
}

#[test]
fn a_card_with_mig_on_is_booked_by_the_slice_whatever_a_sheet_says() {
    let broker = broker("");
    sheet(&broker, "name,gpus\nn1,1 x A100 + 1 x T4\n");
    let (xml, list) = sliced_and_whole();
    try_probe(&broker, "n1", &(xml + &list)).unwrap();
    assert_eq!(card_states(&broker), ["gpu1 up", "mig0 up", "mig1 up", "gpu0 sliced"]);
    assert_eq!((refusal(book(&broker, "gpu: A100")), disagreements(&broker)), (Code::NoMatch, String::new()));
    assert_eq!(held(&broker, &book(&broker, "mig { memory >= 19GiB, sliceOf: A100 }").unwrap()), "n1 mig0");
    assert_eq!(rows(&broker, "SELECT ?uuid { [] gm:hasMigSlice/gm:uuid ?uuid }"), ["MIG-aaaa", "MIG-bbbb"]);
}

#[test]
fn draining_a_sliced_card_drains_its_slices() {
    let broker = broker("");
    try_probe(&broker, "n1", &sliced_and_whole().0).unwrap();
    broker.drain(request!("node": "n1", "gpu": "gpu0")).unwrap();
    assert_eq!(refusal(book(&broker, "mig: MigSlice")), Code::Unavailable);
}

#[test]
fn the_driver_its_cuda_and_the_links_are_read() {
    let topology = "\t\x1b[4mGPU0\tGPU1\tGPU2\tNIC0\tCPU Affinity\x1b[0m\nGPU0\t X \tNV12\tSYS\tPXB\t0-15\n\
                    GPU1\tNV12\t X \tSYS\tPXB\t0-15\nGPU2\tSYS\tSYS\t X \tSYS\t16-31\n\nLegend:\n  NV#  = bonded\n";
    let broker = broker("");
    try_probe(
        &broker,
        "n1",
        &format!("{}{topology}{}, 8.7\n", nvidia_xml(&[(1, "A100"), (2, "A100"), (59, "Z900")]), uuid(59)),
    )
    .unwrap();
    assert_eq!(rows(&broker, "SELECT ?a ?b { [ gm:name ?a ] gm:linkedTo [ gm:name ?b ] }"), ["gpu0 gpu1", "gpu1 gpu0"]);
    let goal = "software: NvidiaDriver { version >= 550 }, software: Cuda { version = 12.4 }, \
                gpu: NvidiaGpu { computeCapability = 8.7, busAddress = '0000:3b:00.0' }";
    assert_eq!(exact(&broker, goal), ["n1"]);
}

#[test]
fn a_card_that_its_driver_calls_faulty_is_down() {
    let signs = [
        "<gpu_recovery_action>Reset</gpu_recovery_action>",
        "<utilization><gpu_util>GPU requires reset</gpu_util></utilization>",
        "<product_name>Unknown Error</product_name>",
        "<remapped_rows><remapped_row_failure>Yes</remapped_row_failure></remapped_rows>",
        "<gpu_recovery_action>None</gpu_recovery_action><fan_speed>Unknown Error</fan_speed>",
    ];
    let cards: String = signs.iter().enumerate().map(|(serial, sign)| nvidia_card(serial, "T4", sign)).collect();
    let broker = broker("");
    try_probe(&broker, "n1", &nvidia_log(&cards)).unwrap();
    assert_eq!(card_states(&broker), ["gpu0 down", "gpu1 down", "gpu2 down", "gpu3 down", "gpu4 up"]);
}

#[test]
fn output_that_was_cut_short_or_is_an_error_message_is_refused() {
    let broker = broker("");
    let xml = nvidia_xml(&[(1, "T4"), (2, "T4")]);
    for length in (0..xml.trim_end().len()).step_by(7) {
        assert_eq!(refusal(try_probe(&broker, "n1", &xml[..length])), Code::Syntax, "{length}");
    }
    let error = try_probe(&broker, "n1", "Failed to initialize NVML: Driver/library version mismatch\n").unwrap_err();
    assert!(error.message().ends_with("it starts with `Failed to initialize NVML: Driver/library version mismatch`"));
}

#[test]
fn each_node_has_a_source_of_its_own_whatever_the_file_is_called() {
    let site = Site::new();
    for (serial, node) in [(1, "n1"), (2, "n2")] {
        site.write("out.xml", nvidia_xml(&[(serial, "T4")]));
        site.json(&["import", "nvidia-smi", "out.xml", "--node", node]);
    }
    assert_eq!(exact(&site.open(), "gpu: T4"), ["n1", "n2"]);
    assert!(site.run(&["import", "nvidia-smi", "out.xml"]).err.contains("--node NAME"));
}

/// Built-in graphics, and two linked cards of which the second is cut into partitions.
pub fn rocm_json() -> String {
    let card = |series: &str, id: &str, bus: &str, gibibytes: u64| {
        serde_json::json!({ "Card Series": series, "Unique ID": id, "PCI Bus": bus, "GPU use (%)": "0",
            "VRAM Total Memory (B)": (gibibytes << 30).to_string() })
    };
    serde_json::json!({
        "card0": card("Raphael", "N/A", "0000:01:00.0", 2),
        "card1": card("Arcturus GL-XL [Instinct MI100]", "0xa1", "0000:23:00.0", 32),
        "card2": card("AMD Instinct MI300X", "N/A", "0000:43:00.0", 192),
        "card3": card("AMD Instinct MI300X", "N/A", "0000:43:00.1", 192),
        "system": { "Driver version": "6.8.5", "(Topology) Link type between DRM devices 1 and 2": "XGMI" },
    })
    .to_string()
}

#[test]
fn amds_built_in_graphics_and_partitions_are_no_cards() {
    let broker = broker("");
    let mut request = ImportRequest::new("rocm-smi", [File::new("gpus.json", rocm_json())]);
    request.node = Some("n1".into());
    assert_eq!(broker.import(&request).unwrap().totals.gpus, 2);
    assert!(ask(&broker, "[ a gm:MI100 ; gm:uuid 'GPU-00000000000000a1' ] gm:linkedTo [ a gm:MI300X ]"));
}

#[test]
fn the_share_of_a_node_that_slices_take_is_that_of_their_card() {
    let broker = broker("");
    slurm(&broker, "gpu:a100:3,gpu:1g.10gb:7");
    let booked = broker.book(&booking("7 mig: MigSlice", "1h", |_| {})).unwrap();
    assert_eq!((booked.allocations[0].gpus.len(), booked.allocations[0].cpus), (7, 8));
}

#[test]
fn a_booking_that_leaves_cards_with_no_cpus_comes_with_a_warning() {
    let broker = broker("concept n1 : Node { cpus = 32, memory = 128GB, 4 concept A100 }");
    let booked = broker.book(&booking("gpu: Gpu, cpus >= 32", "1h", |_| {})).unwrap();
    assert!(matches!(&booked.warnings[..], [only] if only.contains("3 cards") && only.contains("`--cpus`")));
    assert!(broker.book(&booking("gpu: Gpu", "1h", |_| {})).unwrap().warnings.is_empty());
}

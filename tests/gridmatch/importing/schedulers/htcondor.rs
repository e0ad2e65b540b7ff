//! Machines whose slots name their GPUs.

use super::*;

/// An ad of the machine `m`. The lines of `attributes` are separated by ` | `.
fn slot(name: &str, attributes: &str) -> String {
    format!("Machine = \"m\"\nName = \"{name}@m\"\n{}\n\n", attributes.replace(" | ", "\n"))
}

fn read(text: &str) -> Vec<String> {
    devices(&imported("htcondor", text))
}

#[test]
fn an_offline_card_is_down() {
    assert_eq!(
        read(&sample("condor-offline.txt")),
        ["ep2 1 hasGpu NVIDIA A100-PCIE-40GB down", "ep2 1 hasGpu Tesla T4 up"]
    );
}

#[test]
fn an_offline_card_is_down_even_while_it_is_assigned() {
    let broker = imported("htcondor", &sample("condor-offline-assigned.txt"));
    assert_eq!(values(&broker, "uuid"), ["gpu0 GPU-aaaa0000", "gpu1 GPU-bbbb1111"]);
    assert_eq!(values(&broker, "stateReason"), ["gpu1 HTCondor lists it in OfflineGPUs"]);
}

#[test]
fn a_detected_card_that_no_slot_has_is_down() {
    let text = slot("slot1", r#"DetectedGPUs = "CUDA0, CUDA1" | AssignedGPUs = "CUDA1" | TotalGPUs = 1"#);
    assert_eq!(values(&imported("htcondor", &text), "state"), ["gpu0 down"]);
}

#[test]
fn the_card_of_a_broken_slot_is_down() {
    let text = slot("slot1", r#"AssignedGPUs = "CUDA0" | SlotBrokenReason = "hung job""#);
    assert_eq!(values(&imported("htcondor", &text), "stateReason"), ["gpu0 its slot is broken: hung job"]);
}

#[test]
fn backfill_slots_add_nothing_to_what_is_free() {
    let broker = imported("htcondor", &sample("condor-backfill.txt").replacen("\nCpus = 16", "\nCpus = 4", 1));
    assert_eq!(exact(&broker, "cpus = 16, freeCPUs = 4, freeMemory = 64000MiB"), ["ep1"]);
}

#[test]
fn the_level_of_the_instruction_set_is_read() {
    let broker = imported("htcondor", &sample("condor-offline-assigned.txt"));
    assert_eq!(exact(&broker, "cpu { runsCodeFor = X86_64_v3 }").len(), 1);
}

#[test]
fn a_divided_card_is_one_card_with_all_its_memory() {
    let ids = r#"AssignedGPUs = "GPU-aa,GPU-aa,GPU-bb,GPU-bb" | TotalGPUs = 4"#;
    let text = slot("slot1", &format!("{ids} | GPUs_GlobalMemoryMb = 8000 | GPUs_DeviceMemoryMb = 16000"));
    let broker = imported("htcondor", &text);
    assert_eq!(devices(&broker), ["m 2 hasGpu - up"]);
    assert_eq!(exact(&broker, "2 gpu { memory = 16000MiB }"), ["m"]);
}

#[test]
fn common_properties_hold_only_for_the_slots_own_cards() {
    let first = slot("slot1", r#"AssignedGPUs = "GPU-aa" | GPUs_DeviceName = "T4""#);
    let second = slot("slot2", r#"AssignedGPUs = "GPU-bb" | GPUs_DeviceName = "L4""#);
    assert_eq!(values(&imported("htcondor", &(first + &second)), "model"), ["gpu0 T4", "gpu1 L4"]);
}

#[test]
fn nested_ads_identify_and_order_the_cards_in_every_form() {
    let long = slot(
        "slot1",
        r#"AvailableGPUs = { GPUs_GPU_aa,GPUs_GPU_bb }
        GPUs_GPU_aa = [ Id = "GPU-aa"; DeviceUuid = "aa-11"; DevicePciBusId = "0000:D8:00.0" ]
        GPUs_GPU_bb = [ DevicePciBusId = "0000:3B:00.0" ]"#,
    );
    let json = r#"[{"Machine": "m", "AvailableGPUs": ["\/Expr(GPUs_GPU_aa)\/", "\/Expr(GPUs_GPU_bb)\/"],
        "GPUs_GPU_aa": {"DeviceUuid": "GPU-aa-11", "DevicePciBusId": "0000:D8:00.0"},
        "GPUs_GPU_bb": {"DevicePciBusId": "0000:3B:00.0"}}]"#;
    let xml = r#"<classads><c><a n="Machine"><s>m</s></a>
        <a n="AvailableGPUs"><l><e>GPUs_GPU_aa</e><e>GPUs_GPU_bb</e></l></a>
        <a n="GPUs_GPU_aa"><c><a n="DeviceUuid"><s>aa-11</s></a><a n="DevicePciBusId"><s>0000:D8:00.0</s></a></c></a>
        <a n="GPUs_GPU_bb"><c><a n="DevicePciBusId"><s>0000:3B:00.0</s></a></c></a></c></classads>"#;
    for text in [&long, json, xml] {
        let broker = imported("htcondor", text);
        assert_eq!(values(&broker, "uuid"), ["gpu0 GPU-bb", "gpu1 GPU-aa-11"], "{text}");
        assert_eq!(values(&broker, "busAddress"), ["gpu0 0000:3b:00.0", "gpu1 0000:d8:00.0"], "{text}");
    }
}

#[test]
fn mig_slices_replace_their_card() {
    let text = slot(
        "slot1",
        r#"DetectedGPUs = "GPU-aa, MIG-11, MIG-22, GPU-bb" | GPU_aaDeviceName = "A100 MIG 3g.20gb" | GPU_bbDeviceName = "A100""#,
    );
    assert_eq!(read(&text), ["m 1 hasGpu A100 up", "m 2 hasMigSlice - up"]);
}

#[test]
fn cards_of_slots_that_were_not_listed_have_no_model() {
    let text = slot("slot1", r#"AssignedGPUs = "GPU-aa" | GPUs_DeviceName = "T4" | TotalGPUs = 3"#);
    assert_eq!(read(&text), ["m 1 hasGpu T4 up", "m 2 hasGpu - up"]);
}

#[test]
fn what_is_not_understood_is_named() {
    let text = slot("slot1", r#"MachineResources = "Cpus Memory GPUs TPUs Licences" | TotalGPUs = size(Cards)"#);
    assert_eq!(
        warnings("htcondor", &text),
        [
            "m: `TotalGPUs` is not a number, so there may be accelerators that are not listed",
            "m: the resource `Licences` is not understood, and was left out",
            "m: the resource `TPUs` is not understood, so there may be accelerators that are not listed",
        ]
    );
}

/// An ad with its attributes in the order that `condor_status -long` writes them.
const FROM_DAEMON: &str = r#"Activity = "Idle"
AssignedGPUs = "GPU-aa"
AvailableGPUs = { GPUs_GPU_aa }
ClockMin = 600
Cpus = 16
DaemonStartTime = 1767225600
Machine = "m"
Memory = 64000
MyType = "Machine"
Name = "slot1@m"
State = "Unclaimed"
TotalCpus = 16.0
TotalMemory = 64000
VirtualMemory = 0
"#;

#[test]
fn long_output_is_refused_wherever_an_ad_is_cut() {
    let first = format!("{}\n", FROM_DAEMON.replace("\"m\"", "\"first\""));
    let empty = broker("");
    for length in 1..FROM_DAEMON.trim_end().len() {
        let text = format!("{first}{}", &FROM_DAEMON[..length]);
        assert!(try_import(&empty, "htcondor", &text).is_err(), "{text}");
    }
}

#[test]
fn a_short_ad_that_stops_before_its_amounts_is_refused() {
    let whole = sample("condor-backfill.txt");
    assert!(refusal("htcondor", &whole[..whole.rfind("State").unwrap()]).contains("stops before `State`"));
    assert!(refusal("htcondor", &whole[..whole.rfind("000").unwrap()]).contains("in the value of `TotalMemory`"));
}

#[test]
fn json_and_xml_that_are_cut_are_refused() {
    assert!(refusal("htcondor", r#"[{"Machine": "m"},"#).contains("EOF"));
    assert!(refusal("htcondor", r#"<classads><c><a n="Machine"><s>m</s></a></c>"#).contains("not valid XML"));
}

#[test]
fn whole_ads_need_no_final_newline() {
    assert_eq!(read(FROM_DAEMON.trim_end()), ["m 1 hasGpu - up"]);
    assert_eq!(exact(&imported("htcondor", sample("condor-backfill.txt").trim_end()), "cpus = 16"), ["ep1"]);
}

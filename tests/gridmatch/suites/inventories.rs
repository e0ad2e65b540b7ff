//! Real sites' inventories.

use serde_json::json;

use super::{shared, unpacked};
use crate::fixture::*;

#[test]
#[ignore = "needs ../shared"]
fn grid5000_imports_whole_matches_and_imports_again_without_a_change() {
    const ARCHIVE: &str = "data/inventory/grid5000/grid5000-reference.tar.gz";
    let (site, folder) = (Site::new(), unpacked(ARCHIVE));
    let import = ["import", "grid5000", folder.path().to_str().unwrap()];
    let imported = site.json(&import);
    assert_eq!(
        [&imported["nodes"], &imported["cpus"], &imported["gpus"], &imported["warnings"]],
        [&json!(673), &json!(24_018), &json!(494), &json!([])]
    );
    let broker = site.open();
    for (goal, count) in [
        ("4 gpu: NvidiaGpu { memory >= 40GB, computeCapability >= 8.0 }, os: Linux", 12),
        ("cpus >= 32, memory >= 256GiB", 210),
        ("gpu: AmdGpu", 10),
        ("cpu: Aarch64", 10),
    ] {
        assert_eq!(matches(&broker, goal).counts.exact, count, "{goal}");
    }
    assert_eq!(site.json(&import)["sources"][0]["changed"], false);
    let source = imported["sources"][0]["name"].as_str().unwrap();
    let from_archive = site.json(&["import", "grid5000", shared(ARCHIVE).to_str().unwrap(), "--source", source]);
    assert_eq!([&from_archive["sources"][0]["added"], &from_archive["sources"][0]["removed"]], [0, 0]);
    let booking = site.json(&["book", "4 gpu: Ampere", "--for", "6h", "--before", "2027-03-05"]);
    assert_eq!(booking["allocations"][0]["gpus"], json!(["gpu0", "gpu1", "gpu2", "gpu3"]));
}

/// Nodes, CPUs, cores, GPUs and MIG slices, as the files' notes count them. A blank is not given there.
const COUNTS: &str = "
    slurm/scontrol/mila-20.11.txt,2,160,80,16,0
    slurm/scontrol/donders-22.05.txt,2,126,128,8,0
    slurm/scontrol/oneline-25.11-drained-reserved.txt,7,224,112,0,0
    slurm/scontrol/oneline-26.05.txt,20,640,320,40,0
    slurm/json/ex3-21.08-v0.0.37.json,57,5410,,36,0
    slurm/json/lcrownover-v0.0.40.json,12,498,,16,63
    slurm/json/slurmweb-24.05-v0.0.41.json,100,6400,,0,0
    slurm/json/slurmweb-25.11-v0.0.44.json,8,384,,16,0
    slurm/json/mila-sinfo.json,2,4,,1,0
    slurm/conf/ubccr-medium.slurm.conf,217,7968,7968,20,0
    slurm/conf/pal-gpu-mps.slurm.conf,4,212,118,13,0
    slurm/conf/taltech.slurm.conf,31,2480,1240,0,0
    kubernetes/troubleshoot-gpu-nfd.json,7,24,0,1,0
    kubernetes/openshift.json,6,24,0,0,0
    kubernetes/k9s-single-node.json,1,4,0,0,0
    kubernetes/gke-single-node.yaml,1,4,0,0,0
    htcondor/static-4slot.ads,1,4,,0,0
    htcondor/partitionable-8core.ads,1,8,,0,0
    htcondor/pool-8slot.ads,1,8,,0,0
    htcondor/unl-2008.xml,56,200,,0,0
    glue/teragrid-public.xml,668,5344,,0,0
    glue/ogf-compute.json,6424,103040,,0,0
    glue/nordugrid-domain.xml,32,96,,0,0
    glue/ogf-sample-doc1.xml,1,0,,0,0";

fn import(path: &str) -> gridmatch::Broker {
    imported(path.split('/').next().unwrap(), &super::text(shared(&format!("data/inventory/{path}"))))
}

#[test]
#[ignore = "needs ../shared"]
fn every_inventory_imports_with_its_published_counts() {
    for line in COUNTS.trim().lines() {
        let (path, expected) = line.trim().split_once(',').unwrap();
        let broker = import(path);
        let (status, one) = (broker.status().unwrap(), |query| rows(&broker, query).remove(0));
        let (cores, slices) =
            (one("SELECT (SUM(?c) AS ?n) { ?x gm:cores ?c }"), one("SELECT (COUNT(*) AS ?n) { ?x gm:hasMigSlice ?s }"));
        let cores = if expected.contains(",,") { "" } else { &cores };
        let found = format!("{},{},{cores},{},{slices}", status.totals.nodes, status.totals.cpus, status.totals.gpus);
        assert_eq!((&*found, status.contradictions), (expected, 0), "{path}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn imported_hardware_is_classified_and_states_come_through() {
    for (path, goal, count) in [
        ("slurm/json/ex3-21.08-v0.0.37.json", "cpu: Aarch64", 8),
        ("slurm/json/ex3-21.08-v0.0.37.json", "memory > 0", 0),
        ("slurm/json/mila-sinfo.json", "state = down", 2),
        ("slurm/json/lcrownover-v0.0.40.json", "4 gpu: H100 { memory >= 80GB }, cpu: SapphireRapids", 2),
        ("slurm/scontrol/oneline-25.11-drained-reserved.txt", "state = drained", 2),
        ("slurm/scontrol/oneline-26.05.txt", "2 gpu { model = model_a }, 2 gpu { model = model_b }", 2),
        ("slurm/conf/ubccr-medium.slurm.conf", "2 gpu: V100, feature = IB, queue = general-compute", 8),
        (
            "kubernetes/troubleshoot-gpu-nfd.json",
            "gpu: T4 { memory = 15GiB }, os: Ubuntu { version = 22.04 }, software: Cuda { version = 12.4 }",
            1,
        ),
        ("kubernetes/openshift.json", "os: CoreOS, feature = \"taint:node-role.kubernetes.io/master:NoSchedule\"", 3),
        ("htcondor/pool-8slot.ads", "os: Fedora { version = 33 }, cpu: X86_64, feature = HasSingularity", 1),
        (
            "glue/nordugrid-domain.xml",
            "cpu: Opteron, network: InfiniBand, os: CentOS, lrm: Torque, memory = 4096MB",
            16,
        ),
    ] {
        assert_eq!(matches(&import(path), goal).counts.exact, count, "{path}: {goal}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn chameleon_imports_with_its_gpus_and_fpgas() {
    let site = Site::new();
    let archive = shared("data/inventory/grid5000/chameleon-uc.tar.gz");
    let imported = site.json(&["import", "grid5000", archive.to_str().unwrap()]);
    assert_eq!([&imported["nodes"], &imported["cpus"], &imported["gpus"]], [132, 11_184, 80]);
    let broker = site.open();
    for (goal, count) in
        [("4 gpu: A100 { memory >= 80GB }", 5), ("4 gpu: V100", 4), ("gpu: Turing", 37), ("fpga: Fpga", 3)]
    {
        assert_eq!(matches(&broker, &format!("site = uc, {goal}")).counts.exact, count, "{goal}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_drivers_reports_give_their_cards_slices_memory_and_driver() {
    let reports = [
        ("nvidia-smi/h100-8x.xml", [8, 0], "8 gpu: H100 { memory = 81559MiB }", "570.86.15"),
        ("nvidia-smi/a100-sxm4-v12.xml", [0, 4], "4 mig { memory = 19968MiB, sliceOf: A100 }", "535.54.03"),
        ("nvidia-smi/a10g.xml", [1, 0], "gpu: A10G { memory = 23028MiB }", "515.105.01"),
        ("nvidia-smi/tesla-t4.xml", [1, 0], "gpu: T4 { memory = 15360MiB }", "515.105.01"),
        ("nvidia-smi/rtx-3090-v12.xml", [1, 0], "gpu: RTX3090 { memory = 24576MiB }", "525.147.05"),
        ("nvidia-smi/gtx-1660-ti.xml", [1, 0], "gpu: NvidiaGpu { memory = 5912MiB }", "418.43"),
        ("rocm-smi/mi100_rocm602.json", [4, 0], "4 gpu: MI100 { memory = 32752MiB }", "6.3.6"),
        ("rocm-smi/rx6700xt_rocm612.json", [1, 0], "gpu: AmdGpu { memory = 12272MiB }", "6.3.6"),
    ];
    let site = Site::new();
    for (file, counts, goal, driver) in reports {
        let path = shared(&format!("data/hardware/{file}"));
        let format = file.split_once('/').unwrap().0;
        site.json(&["import", format, path.to_str().unwrap(), "--node", "n1", "--source", "report"]);
        let broker = site.open();
        let count = |role| rows(&broker, &format!("SELECT ?card {{ :n1 gm:{role} ?card }}")).len();
        assert_eq!(["hasGpu", "hasMigSlice"].map(count), counts, "{file}");
        assert!(ask(&broker, &format!(":n1 gm:hasSoftware/gm:version '{driver}'")), "{file}");
        let booked = broker.book(&booking(goal, "1h", |_| {})).unwrap_or_else(|error| panic!("{file}: {error}"));
        broker.cancel(&booked.id).unwrap();
    }
}

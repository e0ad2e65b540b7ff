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

//! Tables as people write them: their headings, their ways of listing GPUs, and Markdown.

use gridmatch::*;

use crate::fixture::*;

/// Imports `text`, and returns the broker with the warnings.
fn sheet(text: &str) -> (Broker, String) {
    let broker = broker("");
    let loaded = try_import(&broker, "csv", text).unwrap_or_else(|error| panic!("{text}: {error}"));
    (broker, messages(&loaded.warnings))
}

fn cards(broker: &Broker) -> usize {
    rows(broker, "SELECT ?gpu { ?n gm:hasGpu ?gpu }").len()
}

#[test]
fn gpus_are_counted_under_any_likely_heading() {
    for heading in
        ["Count", "Qty", "#", "# GPUs", "No. of GPUs", "GPUs/node", "GPU(s)", "gpu_num", "Cards", "Total GPUs"]
    {
        let (broker, warnings) = sheet(&format!("name,cpus,gpu model,{heading}\na,64,A100,8\n"));
        assert_eq!((cards(&broker), &*warnings), (8, ""), "{heading}");
    }
}

#[test]
fn a_model_with_no_count_is_one_card_with_a_warning() {
    let (broker, warnings) = sheet("name,gpu model,Anzahl\na,A100,8\nb,T4,2\n");
    assert_eq!(cards(&broker), 2);
    assert_eq!(warnings.matches("1 was assumed").count(), 1, "{warnings}");
}

#[test]
fn a_count_that_may_be_of_the_rows_machines_is_not_taken_for_gpus() {
    let (broker, warnings) = sheet("name,gpu model,Count\nn[1-4],A100,4\n");
    assert_eq!(cards(&broker), 4);
    assert!(warnings.contains("1 was assumed"), "{warnings}");
}

#[test]
fn short_headings_after_a_gpu_model_are_about_the_gpus() {
    let (broker, _) = sheet("Name,GPU Model,Mem,#,Memory\na[1-2],A100,40GB,4,1TiB\nb[1-3],A100,80GB,4,1TiB\n");
    assert_eq!(exact(&broker, "memory = 1TiB, 4 gpu: A100 { memory = 40GB }"), ["a1", "a2"]);
}

#[test]
fn a_hyphen_that_does_not_break_is_a_hyphen() {
    assert_eq!(exact(&sheet("name,cpus\nn\u{2011}[1\u{2011}2],4\n").0, "cpus = 4"), ["n-1", "n-2"]);
}

#[test]
fn a_count_and_a_model_are_read_in_any_usual_form() {
    for cells in [
        "4× NVIDIA A100 80GB (SXM),",
        "A100x4,",
        "A100 ×4 (80GB each),",
        "A100 (4),",
        "gpu:a100:4,",
        "4 (A100),",
        "\"4 x A100, 80GB\",",
        "4 x A100 GPUs,",
        "A100,4",
        "4,A100",
    ] {
        let (broker, _) = sheet(&format!("name,GPU,GPUs\na,{cells}\n"));
        assert_eq!((exact(&broker, "4 gpu: A100").len(), cards(&broker)), (1, 4), "{cells}");
    }
}

#[test]
fn each_model_gets_its_own_memory() {
    for cells in [
        "2 x RTX 2080 Ti + 1 x RTX 3090,,11GB / 24GB",
        "2 / 1,RTX 2080 Ti / RTX 3090,11/24 GB",
        "3,2x RTX 2080 Ti; 1x RTX 3090,2x11GB + 1x24GB",
    ] {
        let (broker, _) = sheet(&format!("name,gpus,gpu model,gpu memory\na,{cells}\n"));
        let sizes = rows(&broker, "SELECT ?name ?size { ?n gm:hasGpu [ gm:name ?name ; gm:memory ?size ] }");
        assert_eq!(sizes, ["gpu0 11000000000", "gpu1 11000000000", "gpu2 24000000000"], "{cells}");
    }
}

#[test]
fn cards_whose_models_cannot_be_shared_out_have_no_model() {
    let (broker, warnings) = sheet("name,gpus,gpu model\na,4,A100 / T4\n");
    assert_eq!((cards(&broker), exact(&broker, "gpu: A100").len()), (4, 0));
    assert!(warnings.contains("their models are unknown"), "{warnings}");
}

#[test]
fn gpus_that_are_not_understood_are_named_and_not_invented() {
    for cell in ["2-4", "up to 4 A100", "MIG mode", "2 x Alveo FPGA", "4 x A100 (1 broken)"] {
        let (broker, warnings) = sheet(&format!("name,gpus\na,{cell}\n"));
        assert_eq!(cards(&broker), 0, "{cell}");
        assert!(warnings.contains(&format!("`{cell}` under `gpus` is not understood")), "{warnings}");
    }
}

#[test]
fn an_amount_that_is_not_understood_is_unknown() {
    let (broker, warnings) = sheet("name,cpus,memory\na,8,256-512 GB\n");
    assert_eq!(matches(&broker, "cpus = 8, memory > 0").counts.possible, 1);
    assert!(warnings.contains("`256-512 GB` under `memory` is not understood"), "{warnings}");
}

#[test]
fn the_strange_cells_of_a_column_make_one_warning() {
    let (_, warnings) = sheet("name,cpus\na,lots\nb,few\n");
    assert!(warnings.contains("a and 1 other node: `few` or `lots` under `cpus` is not understood"), "{warnings}");
}

#[test]
fn amounts_are_read_among_remarks() {
    for cells in ["64C / 128T,256 GiB DDR4-3200", "2 x 32 cores,16 x 16GiB", "64 (128 threads),256G (8x32)"] {
        let (broker, _) = sheet(&format!("name,Cores/node,RAM\na,{cells}\n"));
        assert_eq!(exact(&broker, "cpus = 64, memory = 256GiB"), ["a"], "{cells}");
    }
}

#[test]
fn processors_beside_cores_are_sockets() {
    assert_eq!(exact(&sheet("name,Processors,Cores\na,2,64\n").0, "cpus = 64, sockets = 2"), ["a"]);
}

#[test]
fn cards_get_the_uuids_of_their_row() {
    let (broker, _) = sheet("name,gpus,GPU UUIDs\na,2 x T4,GPU-1a GPU-2b\n");
    assert_eq!(rows(&broker, "SELECT ?name ?id { ?gpu gm:name ?name ; gm:uuid ?id }"), ["gpu0 GPU-1a", "gpu1 GPU-2b"]);
}

#[test]
fn a_markdown_table_is_read() {
    let (broker, warnings) = sheet("| Name | Processors | Memory |\n|---|---|---|\n| a | 64 | 256G |");
    assert_eq!(exact(&broker, "cpus = 64, memory = 256GiB"), ["a"]);
    assert_eq!(warnings, "");
}

const README: &str = r"# Our cluster

Ask for a node, or run `sinfo | less`.

| **Node** | Cores | GPUs | Features |
| :--- | :-: | ---: | --- |
| [`gpu[1-2]`](https://example.org/a_(b)) | *32* | **2&times; A100**<br>1*T4[^1] | `ib`<br>a\|b |
<!-- | old1 | 8 | | | -->
| ~~old2~~ | 8 | | |
| big\_1<br>big_2 | __64__ | - | |

```
| Name | CPUs |
|---|---|
| example | 1 |
```

Name | Purpose
--- | ---
sinfo | Lists nodes

Host | RAM
--- | ---
gpu1 | 1 TiB
";

#[test]
fn a_readme_gives_the_machines_of_its_tables_without_their_markup() {
    let (broker, _) = sheet(README);
    assert_eq!(rows(&broker, "SELECT ?n ?c { ?n gm:totalCPUs ?c }"), ["big_1 64", "big_2 64", "gpu1 32", "gpu2 32"]);
    assert_eq!(exact(&broker, "2 gpu: A100, gpu: T4, feature = ib"), ["gpu1", "gpu2"]);
}

#[test]
fn a_table_about_something_else_is_named_and_skipped() {
    let (broker, warnings) = sheet(README);
    assert_eq!(broker.status().unwrap().totals.nodes, 4);
    assert!(warnings.contains("`Name | Purpose` lists no machines"), "{warnings}");
}

#[test]
fn two_tables_add_up_for_one_machine() {
    assert_eq!(exact(&sheet(README).0, "cpus = 32, memory = 1TiB"), ["gpu1"]);
}

#[test]
fn two_tables_that_disagree_are_refused() {
    let text = "Name | GPUs\n-|-\na | 2 x T4\n\nName | GPUs\n-|-\na | 4 x T4\n";
    assert_eq!(refusal(try_import(&broker(""), "csv", text)), Code::Conflict);
}

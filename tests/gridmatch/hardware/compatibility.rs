//! Which cards run which code, and why.

use gridmatch::*;

use super::{book, degree, found, lab, reason};
use crate::fixture::*;

const TORCH: &str = r#"canRun = "torch 2.8+cu128""#;

#[test]
fn a_build_runs_where_it_has_code_for_the_card_and_the_driver_is_new_enough() {
    assert_eq!(found(&lab(), TORCH), "a100 h100 rtx t4 v100");
}

#[test]
fn each_node_that_cannot_run_a_build_is_told_why_and_what_would_run() {
    let broker = lab();
    for (node, expected) in [
        ("p100", "this build has no code for sm_60; torch 2.8+cu126 would run here"),
        ("mi210", "this build has no code for gfx90a"),
        ("old", "needs CUDA 12 or later, and the node has 11.4; torch 2.7+cu118 would run here"),
    ] {
        let given = reason(&broker, TORCH, node);
        assert!(given.contains(expected), "{node}: {given}");
        assert_eq!(degree(&broker, TORCH, node), Degree::None);
    }
}

#[test]
fn a_build_is_found_however_its_name_is_written() {
    let broker = lab();
    for name in ["torch==2.8.0+cu128", "PyTorch 2.8 cu128", "torch-2.8.1+cu128", "pytorch 2.8 CUDA 12.8"] {
        assert_eq!(found(&broker, &format!("canRun = {name:?}")), found(&broker, TORCH), "{name}");
    }
}

#[test]
fn an_unknown_build_gets_the_nearest_known_ones() {
    let error = lab().matches(&MatchRequest::new(r#"canRun = "torch 2.8+cu124""#)).unwrap_err();
    assert!(error.message().contains(r#""torch 2.8+cu128", "torch 2.8+cu126""#), "{error}");
}

#[test]
fn a_users_build_takes_one_line() {
    let broker = lab();
    let builds = r#"concept "solver 1.2" : GpuBuild { cuda = 12.4; targets = "6.0;8.6" }
        concept hip : GpuBuild { targets = "gfx90a, gfx942" }
        concept everywhere : GpuBuild { cuda = 11.8; targets = all }"#;
    load(&broker, "builds.concepts", builds);
    assert_eq!(found(&broker, r#"canRun = "solver 1.2""#), "p100 rtx");
    assert_eq!(found(&broker, "canRun = hip"), "mi210");
    assert_eq!(found(&broker, "canRun = everywhere"), "a100 h100 old p100 rtx t4 v100");
}

#[test]
fn ptx_runs_on_later_cards_but_needs_the_full_version_of_cuda() {
    let broker = lab();
    load(&broker, "builds.concepts", r#"concept jit : GpuBuild { cuda = 12.8; targets = "7.5+PTX" }"#);
    // The T4 has a binary, so its CUDA 12.6 will do. The A100's CUDA 12.4 cannot compile the PTX.
    assert_eq!(found(&broker, "canRun = jit"), "h100 rtx t4");
    assert!(reason(&broker, "canRun = jit", "a100").contains("only PTX for sm_80, but needs CUDA 12.8"));
}

#[test]
fn a_binary_runs_within_its_major_capability_from_its_minor_on() {
    let broker = lab();
    for (target, nodes) in [("sm_80", "a100 old rtx"), ("sm_86", "rtx"), ("sm_70", "t4 v100"), ("gfx90a", "mi210")] {
        assert_eq!(found(&broker, &format!("gpu {{ runsCodeFor = {target} }}")), nodes, "{target}");
    }
}

#[test]
fn formats_are_those_that_a_card_computes_in_natively() {
    let broker = lab();
    assert_eq!(found(&broker, "gpu { supports = Bf16 }"), "a100 h100 mi210 old rtx");
    assert_eq!(found(&broker, "supports = Fp8"), "h100 rtx");
    assert_eq!(found(&broker, "supports = Fp4"), "");
}

#[test]
fn a_node_has_the_highest_cuda_that_its_driver_supports() {
    let broker = lab();
    assert_eq!(found(&broker, "cuda >= 12.4, cuda < 12.8"), "a100 t4");
    assert_eq!(degree(&broker, "software: Cuda { version >= 12.4 }", "t4"), Degree::Exact);
    assert_eq!(found(&broker, "cuda >= 13"), "h100");
}

#[test]
fn a_node_that_states_no_cuda_can_only_possibly_run_a_build() {
    let broker = imported("csv", "name,gpus,gpu model\nnew,1,A100\nold,1,P100\n");
    assert_eq!(["new", "old"].map(|node| degree(&broker, TORCH, node)), [Degree::Possible, Degree::None]);
}

#[test]
fn a_stated_cuda_that_the_driver_cannot_run_is_reported() {
    let broker = imported("csv", "name,gpus,cuda,driver\nodd,1 x A40,12.4,470.82.01\nfine,1 x A40,12.4,535.54\n");
    let expected = "odd it states CUDA 12.4, but its driver supports only 11.4";
    assert_eq!(rows(&broker, "SELECT * { ?node gm:disagreement ?text }"), [expected]);
}

#[test]
fn pytorchs_wheels_do_not_run_beside_a_power_processor() {
    let broker = imported("csv", "name,cpu model,gpus,cuda\np9,POWER9,4 x V100,12.4\nx86,EPYC 7302,4 x V100,12.4\n");
    assert_eq!(found(&broker, TORCH), "x86");
    assert_eq!(reason(&broker, TORCH, "p9"), "gpu: this build is not for a card beside a POWER processor");
    assert!(crate::twins::check_against_sparql(&broker, TORCH));
}

#[test]
fn a_node_with_mixed_cards_does_not_meet_both_a_clause_and_its_negation() {
    let broker = imported("csv", "name,cpus,gpus,cuda\nmixed,16,2 x P100 + 2 x A100,12.8\n");
    assert_eq!([found(&broker, TORCH), found(&broker, &format!("not {TORCH}"))], ["mixed", ""]);
    assert!(reason(&broker, &format!("4 gpu, {TORCH}"), "mixed").contains("no code for sm_60"));
}

#[test]
fn a_booking_takes_only_cards_that_can_run_the_build() {
    let broker = imported("csv", "name,cpus,gpus,cuda\nmixed,16,2 x P100 + 2 x A100,12.8\n");
    assert_eq!(book(&broker, TORCH), "mixed gpu2");
    let three = broker.book(&booking(TORCH, "1h", |it| it.gpus = Some(3)));
    assert!(three.is_err(), "{three:?}");
    assert_eq!(book(&broker, &format!("gpus >= 1, {TORCH}")), "mixed gpu3");
    assert!(book_at(&broker, TORCH, "09:00", "1h").is_err());
}

#[test]
fn a_refused_booking_says_why_the_build_does_not_run() {
    let broker = imported("csv", "name,cpus,gpus,cuda\nn,16,2 x P100,12.8\n");
    let said = messages(&[book_at(&broker, TORCH, "09:00", "1h").unwrap_err()]);
    assert!(said.contains("this build has no code for sm_60; torch 2.8+cu126 would run here"), "{said}");
}

#[test]
fn explain_gives_reasons_in_plain_words_and_the_proof_on_request() {
    let site = Site::new();
    site.write("lab.csv", super::LAB);
    site.json(&["import", "csv", "lab.csv"]);
    let plain = site.run(&["explain", "Ampere", "old"]).out;
    assert!(plain.contains(r#"is A100 by its name "NVIDIA A100-SXM4-40GB", which is a kind of Ampere"#), "{plain}");
    assert!(plain.lines().count() <= 6, "{plain}");
    let proved = site.run(&["explain", "--proof", TORCH, "rtx"]).out;
    assert!(proved.contains("gm:sm_89 gm:runsCodeFor gm:sm_8"), "{proved}");
}

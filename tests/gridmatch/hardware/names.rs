//! The classes that cards and processors get from their names.

use gridmatch::*;

use super::{degree, found};
use crate::fixture::*;

/// Gives each name to a part under `role`, and returns all the classes of each part.
pub fn classes_by_name(role: &str, names: &[&str]) -> Vec<Vec<String>> {
    let broker = broker("");
    let node = |(at, name)| format!(":n{at} a gm:Node ; gm:{role} :p{at} . :p{at} gm:model {name:?} .\n");
    load(&broker, "parts.ttl", &names.iter().enumerate().map(node).collect::<String>());
    let mut classes = vec![Vec::new(); names.len()];
    for row in rows(&broker, &format!("SELECT ?part ?class {{ ?node gm:{role} ?part . ?part a ?class }}")) {
        let (part, class) = row.split_once(' ').unwrap();
        classes[part[1..].parse::<usize>().unwrap()].push(class.to_owned());
    }
    classes
}

/// Checks that each of the names, which bars separate, gets the class and no class below it.
fn assert_cards(cases: &[(&str, &str)]) {
    let cases: Vec<_> = cases.iter().flat_map(|(class, names)| names.split('|').map(move |it| (*class, it))).collect();
    let classes = classes_by_name("hasGpu", &Vec::from_iter(cases.iter().map(|(_, name)| *name)));
    let foundation = broker("");
    let mut wrong = Vec::new();
    for ((expected, name), own) in cases.iter().zip(classes) {
        let mut allowed = rows(&foundation, &format!("SELECT ?above {{ gm:{expected} rdfs:subClassOf ?above }}"));
        allowed.push((*expected).to_owned());
        if !own.iter().any(|class| class == expected) || own.iter().any(|class| !allowed.contains(class)) {
            wrong.push(format!("{name} is not just {expected}: {own:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_model_is_recognised_as_drivers_schedulers_clouds_and_people_write_it() {
    assert_cards(&[
        ("A100", "NVIDIA A100-SXM4-80GB|a100_80|a100-pcie-40gb|nvidia-tesla-a100|nvidia_a100_80gb_pcie|A100 80G"),
        ("A100", "GA100 [A100 SXM4 40GB]|NVIDIA Corporation GA100 [A100 PCIe 80GB] (rev a1)|Ampere A100"),
        ("V100", "Tesla V100-SXM2-32GB|TeslaV100|V100's|v100-32|volta v100"),
        ("H100", "NVIDIA H100 80GB HBM3|nvidia-h100-mega-80gb|H100 NVL"),
        ("RTX4070TiSuper", "RTX 4070 Ti SUPER|NVIDIA GeForce RTX 4070 Ti SUPER|4070 ti super|rtx_4070_ti_super"),
        ("RTX2080Ti", "2080ti|geforce_rtx_2080_ti|TU102 [GeForce RTX 2080 Ti Rev. A]"),
        ("RTX6000Ada", "NVIDIA RTX 6000 Ada Generation|rtx6000ada|Ada 6000|RTX 6000 48GB"),
        ("K80", "Tesla K80|nvidia-tesla-k80|GK210GL [Tesla K80]"),
        ("MI210", "AMD Instinct MI210|mi210"),
        ("Max1100", "GPU Max 1100|Intel(R) Data Center GPU Max 1100"),
    ]);
}

#[test]
fn a_model_is_never_taken_for_one_whose_name_starts_alike() {
    assert_cards(&[
        ("L4", "NVIDIA L4|nvidia-l4"),
        ("L40", "NVIDIA L40"),
        ("L40S", "l40s|NVIDIA L40S"),
        ("A10", "NVIDIA A10"),
        ("RTX3090", "RTX 3090"),
        ("RTX3090Ti", "RTX 3090 Ti"),
        ("RTX4090Mobile", "NVIDIA GeForce RTX 4090 Laptop GPU"),
    ]);
}

#[test]
fn an_ambiguous_name_gets_the_common_superclass() {
    assert_cards(&[
        ("NvidiaGpu", "RTX 6000|TITAN X|V100 A100|V100/A100|V100 or A100"),
        ("Turing", "TU102GL [Quadro RTX 6000/8000]"),
        ("Ampere", "A100/A40|GRID A100-4C"),
        ("Gpu", "A100/MI250|MI250 or A100|M4"),
    ]);
}

#[test]
fn an_unknown_model_gets_the_maker_and_the_generation_that_its_name_tells() {
    assert_cards(&[
        ("Gpu", "GPU-X9|GPU|integrated"),
        ("AmdGpu", "AMD GPU|GPU Radeon Z|MI999X"),
        ("IntelGpu", "Intel GPU"),
        ("NvidiaGpu", "NVIDIA Z9000|GeForce RTX 9090"),
        ("Hopper", "GH100 [Unheard Of]"),
        ("AdaLovelace", "AD104GL [Prototype]"),
    ]);
}

#[test]
fn a_reported_capability_gives_an_unknown_model_its_generation_and_formats() {
    let broker = broker(r#"concept n : Node { concept Gpu { model = "Prototype"; computeCapability = 8.9 } }"#);
    assert_eq!(found(&broker, "gpu: AdaLovelace { supports = Fp8, runsCodeFor = sm_86 }"), "n");
}

#[test]
fn a_known_model_is_no_match_at_all_for_another() {
    let broker = imported("csv", "name,gpus,gpu model\nn,1,RTX 4070 Ti SUPER\n");
    assert_eq!(degree(&broker, "gpu: 3090", "n"), Degree::None);
}

#[test]
fn a_site_can_say_which_card_an_ambiguous_name_stands_for() {
    let broker = imported("slurm", "NodeName=n CPUs=8 Gres=gpu:rtx6000:2\n");
    assert_eq!(degree(&broker, "Turing", "n"), Degree::General);
    load(&broker, "cards.concepts", r#"class SiteCard : RTX6000 { spelling = "rtx6000" }"#);
    assert_eq!(found(&broker, "2 Turing, vram >= 24GB"), "n");
}

#[test]
fn a_model_that_is_added_in_one_line_classifies_cards_that_were_imported_before() {
    let broker = imported("csv", "name,gpus,gpu model\nn,1,NVIDIA Z900 PCIe\n");
    load(&broker, "cards.concepts", "class Z900 : Hopper { modelCapability = 9.0; modelMemory = 96GB }");
    assert_eq!(found(&broker, "Z900, vram >= 96GB, supports = Fp8"), "n");
}

#[test]
fn the_system_memory_in_a_name_is_not_the_cards() {
    let broker = imported("csv", "name,cpus,gpus,gpu model\ngh1,72,1,NVIDIA GH200 480GB\n");
    assert_eq!(found(&broker, "gpu { memory >= 96GB, memory < 200GB }"), "gh1");
    assert_eq!(found(&broker, "GH200 480GB"), "gh1");
}

#[test]
fn the_memory_of_a_board_or_a_machine_in_a_name_is_not_the_cards() {
    let sheet = "name,gpus,gpu model\nboard,2,Tesla K80 24GB\npair,2,H100 NVL 188GB\nmachine,8,DGX A100 640GB
either,1,A100 PCIe 40/80GB\nmodified,1,RTX 4090 48GB\n";
    let query = "SELECT DISTINCT ?name ?size { ?node gm:name ?name ; gm:hasGpu/gm:memory ?size }";
    assert_eq!(rows(&imported("csv", sheet), query), ["board 12000000000", "modified 48000000000", "pair 94000000000"]);
}

#[test]
fn a_sheet_may_name_a_card_as_lspci_does() {
    let sheet = "name,gpus,gpu model\na,1,NVIDIA Corporation GA107GL [A2 / A16]
b,1,\"Advanced Micro Devices, Inc. [AMD/ATI] Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]\"\n";
    let broker = imported("csv", sheet);
    assert_eq!([found(&broker, "Ampere"), found(&broker, "Rdna2")], ["a", "b"]);
}

#[test]
fn the_line_that_an_import_suggests_for_an_ambiguous_name_settles_it() {
    let broker = broker("");
    let warning = try_import(&broker, "csv", "name,gpus,gpu model\nn,1,RTX 6000\n").unwrap().warnings.remove(0);
    assert!(warning.message().contains("it may be RTX6000 or RTX6000Ada"), "{warning}");
    load(&broker, "cards.concepts", warning.help().unwrap().rsplit('`').nth(1).unwrap());
    assert_eq!(found(&broker, "RTX6000"), "n");
}

#[test]
fn a_size_with_a_bare_g_in_a_name_is_in_gigabytes() {
    let broker = imported("csv", "name,cpus,gpus\na,8,4x RTX 3090 24G\n");
    assert_eq!(rows(&broker, "SELECT DISTINCT ?size { ?card a gm:RTX3090 ; gm:memory ?size }"), ["24000000000"]);
}

#[test]
fn processors_get_their_architecture_and_their_design() {
    let cases = [
        ("Intel(R) Xeon(R) CPU E5-2670 v3 @ 2.30GHz", "Haswell X86_64"),
        ("Intel(R) Xeon(R) Gold 6248R CPU @ 3.00GHz", "CascadeLake X86_64"),
        ("Xeon 8468H", "SapphireRapids X86_64"),
        ("Intel Xeon Silver 4510", "SapphireRapids"),
        ("Intel Xeon Processor (Skylake, IBRS)", "SkylakeServer"),
        ("Xeon 6767P", "GraniteRapids X86_64"),
        ("AMD EPYC 4545P 16-Core Processor", "Zen5 X86_64"),
        ("EPYC 75F3", "Zen3 X86_64"),
        ("AMD Ryzen Threadripper PRO 5995WX 64-Cores", "Zen3 X86_64"),
        ("AMD Ryzen 9 7950X 16-Core Processor", "Zen4 X86_64"),
        ("13th Gen Intel(R) Core(TM) i9-13900K", "RaptorLake X86_64"),
        ("Intel Xeon Unheard Of", "X86_64"),
        ("Ampere Altra Max M128-30", "Aarch64"),
        ("NVIDIA Grace", "Aarch64"),
        ("AWS Graviton3", "Aarch64"),
    ];
    let classes = classes_by_name("hasProcessor", &cases.map(|(name, _)| name));
    for ((name, expected), own) in cases.iter().zip(classes) {
        assert!(expected.split(' ').all(|class| own.iter().any(|it| it == class)), "{name}: {own:?}");
    }
}

#[test]
fn a_sheet_that_names_a_processor_by_its_model_gets_its_design() {
    let sheet = "name,cpus,cpu model\na,24,Intel(R) Xeon(R) CPU E5-2670 v3 @ 2.30GHz\nb,32,AMD EPYC 4545P\n";
    let broker = imported("csv", sheet);
    assert_eq!([found(&broker, "cpu: Haswell"), found(&broker, "cpu: Zen5")], ["a", "b"]);
}

//! What a machine or its scheduler sees caps what is described.

use super::*;

const FOUR_CARDS: &str = "name,cpus,gpus,rack\nn1,32,4 x A100,7\n";
const THREE_SEEN: [(usize, &str); 3] = [(1, "A100"), (2, "A100"), (3, "A100")];

#[test]
fn no_kind_of_description_adds_a_card_that_the_machine_lacks() {
    let four = "[ a gm:A100 ], [ a gm:A100 ], [ a gm:A100 ], ex:card . ex:card a gm:A100 ; gm:name 'gpu0' .";
    let descriptions = [
        ("lab.csv", FOUR_CARDS.to_owned()),
        ("lab.concepts", "concept n1 : Node { rack = 7, 4 concept A100 }".to_owned()),
        ("lab.ttl", format!("ex:box a gm:Node ; gm:name 'n1' ; :rack 7 ; gm:hasGpu {four}")),
        ("mapped.ttl", format!("ex:has rdfs:subPropertyOf gm:hasGpu . :n1 :rack 7 ; ex:has {four}")),
    ];
    for (name, text) in descriptions {
        let site = Site::new();
        let broker = site.open();
        _ = if name.ends_with(".csv") { sheet(&broker, &text) } else { load(&broker, name, &text) };
        probe(&broker, "n1", &THREE_SEEN);
        // A broker that starts afresh must come to the same.
        for broker in [broker, site.open()] {
            assert_eq!(exact(&broker, "3 gpu: A100, rack = 7"), ["n1"], "{name}");
            assert_eq!(refusal(book(&broker, "4 gpu: A100")), Code::NoMatch, "{name}");
            assert!(
                disagreements(&broker).contains(&format!("`{name}` lists 4 × A100, but `nvidia-smi/n1` sees 3 ×")),
                "{name}"
            );
        }
    }
}

#[test]
fn a_disagreement_is_an_event_and_shows_in_nodes_and_status_until_it_is_resolved() {
    let site = Site::new();
    let broker = site.open();
    sheet(&broker, FOUR_CARDS);
    slurm(&broker, "gpu:a100:3");
    for command in ["nodes", "status"] {
        assert!(site.run(&[command]).out.contains("n1: `lab.csv` lists 4 × A100, but `slurm.conf` sees 3 × a100"));
    }
    slurm(&broker, "gpu:a100:4");
    let events = broker.events(request!()).unwrap().events.into_iter().filter(|event| event.topic == Topic::Monitor);
    assert_eq!(Vec::from_iter(events.flat_map(|event| event.state)), ["disagreement", "resolved"]);
    assert_eq!(disagreements(&broker), "");
}

#[test]
fn what_a_sheet_says_of_a_card_goes_to_the_card_of_that_model() {
    let broker = broker("concept n1 : Node { concept RTX4090 { owner = vision } \n concept T4 { owner = audio } }");
    probe(&broker, "n1", &[(1, "T4"), (2, "GeForce RTX 4090")]);
    assert_eq!(
        rows(&broker, "SELECT ?name ?owner { ?card gm:name ?name ; :owner ?owner }"),
        ["gpu0 audio", "gpu1 vision"]
    );
    assert_eq!(held(&broker, &book(&broker, "gpu: RTX4090").unwrap()), "n1 gpu1");
    assert_eq!(disagreements(&broker), "");
}

#[test]
fn the_model_is_the_one_that_is_observed() {
    let broker = broker("");
    sheet(&broker, FOUR_CARDS);
    slurm(&broker, "gpu:t4:4");
    assert_eq!((exact(&broker, "gpu: A100").len(), exact(&broker, "4 gpu: T4").len()), (0, 1));
}

#[test]
fn a_description_names_the_model_of_a_card_that_a_scheduler_only_counts() {
    let broker = broker("");
    slurm(&broker, "gpu:4");
    sheet(&broker, FOUR_CARDS);
    assert_eq!((exact(&broker, "4 gpu: A100").len(), disagreements(&broker)), (1, String::new()));
}

#[test]
fn a_vague_description_does_not_hide_the_model() {
    let broker = broker("concept n1 : Node { 3 concept NvidiaGpu }");
    probe(&broker, "n1", &THREE_SEEN);
    assert_eq!(exact(&broker, "3 gpu: A100"), ["n1"]);
}

#[test]
fn a_card_has_no_more_memory_than_its_driver_reports() {
    let broker = broker("concept n1 : Node { concept A100 { memory = 80GB } }");
    probe(&broker, "n1", &[(1, "A100")]);
    assert_eq!(rows(&broker, "SELECT ?size { [] gm:hasGpu/gm:memory ?size }"), [(24_u64 << 30).to_string()]);
    assert!(disagreements(&broker).contains("1 × A100 (80GB)"));
}

#[test]
fn a_scheduler_or_a_sheet_that_lists_fewer_cards_withholds_the_rest() {
    for is_scheduler in [false, true] {
        let broker = broker("");
        probe(&broker, "n1", &[(1, "T4"), (2, "A100"), (3, "A100")]);
        _ = if is_scheduler { slurm(&broker, "gpu:a100:2") } else { sheet(&broker, "name,gpus\nn1,2 x A100\n") };
        assert_eq!(card_states(&broker), ["gpu1 up", "gpu2 up"]);
        assert!(disagreements(&broker).contains("1 of those is not offered"));
    }
}

#[test]
fn a_scheduler_says_that_a_node_has_no_cards_only_if_it_hands_out_cards_elsewhere() {
    for (elsewhere, count) in [("", 1), ("gpu:t4:1", 0)] {
        let broker = broker("");
        sheet(&broker, FOUR_CARDS);
        import_file(&broker, "slurm", "slurm.conf", None, &(scontrol("n1", "") + &scontrol("n2", elsewhere)));
        assert_eq!(exact(&broker, "gpu: A100").len(), count);
    }
}

#[test]
fn the_description_counts_again_once_the_observer_is_gone() {
    let broker = broker("");
    sheet(&broker, FOUR_CARDS);
    probe(&broker, "n1", &[(1, "T4")]);
    broker.unload("nvidia-smi/n1").unwrap();
    assert_eq!((exact(&broker, "4 gpu: A100").len(), exact(&broker, "gpu: T4").len()), (1, 0));
}

#[test]
fn only_the_cards_that_a_scheduler_calls_healthy_are_booked_whatever_a_sheet_says() {
    let cases = [
        ("kubernetes", "k8s-unhealthy.json", 5),
        ("kubernetes", "k8s-stale-label.json", 0),
        ("htcondor", "condor-offline.txt", 1),
    ];
    for (format, file, healthy) in cases {
        let broker =
            imported(format, &std::fs::read_to_string(repository().join("tests/inventories").join(file)).unwrap());
        sheet(&broker, &format!("name,gpus\n{},8\n", node_keys(&broker)[0]));
        assert_eq!((0..8).filter(|_| book(&broker, "gpu: Gpu").is_ok()).count(), healthy, "{file}");
    }
}

#[test]
fn a_schedulers_count_of_healthy_cards_holds_even_if_it_has_the_wrong_model() {
    let text = std::fs::read_to_string(repository().join("tests/inventories/k8s-unhealthy.json")).unwrap();
    let broker = imported("kubernetes", &text);
    probe(&broker, "sick", &Vec::from_iter((0..8).map(|serial| (serial, "A100"))));
    assert_eq!((0..8).filter(|_| book(&broker, "gpu: Gpu").is_ok()).count(), 5);
}

#[test]
fn a_resource_that_a_scheduler_has_and_we_cannot_read_leaves_the_sheets_cards_standing() {
    let node = r#"{"kind": "Node", "metadata": {"name": "n1"}, "status": {"capacity": {"cpu": "32", "example.com/gpu-count": "4"}}}"#;
    let broker = imported("kubernetes", node);
    assert_eq!(matches(&broker, "gpu: A100").counts.possible, 1);
    sheet(&broker, FOUR_CARDS);
    assert_eq!((exact(&broker, "4 gpu: A100").len(), matches(&broker, "5 gpu: A100").matches.len()), (1, 0));
}

#[test]
fn cards_that_could_not_be_read_are_unknown_and_not_absent() {
    let broker = broker("");
    load(&broker, "lab.ttl", ":n1 a gm:Node ; gm:name 'n1' ; gm:mayHave gm:hasGpu . :n2 a gm:Node ; gm:name 'n2' .");
    for goal in ["gpu: A100", "gpu: A100, gpu: T4"] {
        assert_eq!(
            Vec::from_iter(matches(&broker, goal).matches.iter().map(|it| (&*it.name, it.degree))),
            [("n1", Degree::Possible)]
        );
    }
    assert_eq!(exact(&broker, "not gpu: Gpu"), ["n2"]);
}

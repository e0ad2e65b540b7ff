//! Inventories in other systems' formats, and several that describe one machine.

mod cut_input;
mod schedulers;
mod sheets;
mod slurm;
mod testbeds;
mod workbooks;

use gridmatch::*;

use crate::fixture::*;

const SCONTROL: &str = "NodeName=g1 Arch=x86_64 CoresPerSocket=16
   CPUAlloc=8 CPUEfctv=62 CPUTot=64 CPULoad=1.50
   AvailableFeatures=milan,nvlink
   Gres=gpu:nvidia_a100-sxm4-80gb:2(S:0-1),gpu:1g.10gb:7(S:1),shard:16
   OS=Linux 5.15.0-91-generic #101-Ubuntu SMP Tue Nov 14 13:30:08 UTC 2023
   RealMemory=512000 AllocMem=12000 FreeMem=N/A Sockets=2 Boards=1
   State=MIXED ThreadsPerCore=2
   Partitions=main,long

NodeName=g2 CPUTot=4 RealMemory=1 Gres=(null) State=IDLE+DRAIN Reason=swap disk, then set State=DOWN [root@2027-01-01T00:00:00]
NodeName=g3 CPUTot=4 State=IDLE*
NodeName=g4 CPUTot=4 State=IDLE+POWERED_DOWN";

fn facts(broker: &Broker) -> Vec<String> {
    rows(broker, "SELECT ?s ?p ?o { GRAPH <urn:gridmatch:source:csv> { ?s ?p ?o } }")
}

#[test]
fn scontrol_gives_hardware_features_and_states() {
    let broker = imported("slurm", SCONTROL);
    let goal = "cpus = 62, cores = 32, freeCPUs = 54, memory = 500GiB, cpu: Zen3, os: Ubuntu { kernel >= 5.15 }, lrm: Slurm, queue = long,
        2 gpu: A100 { memory >= 80GB }, not 3 gpu: Gpu, 7 mig { memory = 10GB }, feature = nvlink, feature = \"shard:16\"";
    assert_eq!(exact(&broker, goal), ["g1"]);
    assert_eq!(rows(&broker, "SELECT ?n ?s { ?n gm:state ?s }"), ["g1 up", "g2 drained", "g3 down", "g4 up"]);
    assert_eq!(matches(&broker, "name = g2, memory > 0").counts.possible, 1, "1 MiB means that none was configured");
}

#[test]
fn slurm_conf_accumulates_defaults_and_expands_ranges() {
    let broker = imported(
        "slurm",
        "nodename=DEFAULT sockets=2 CoresPerSocket=4 # NodeName=ghost\nNodeName=DEFAULT RealMemory=2048\nNodeName=n[08-10] Feature=ib \\\n  Gres=gpu:2
         NodeName=x CPUs=3 State=DRAIN\nNodeSet=fast Feature=ib\nPartitionName=all Nodes=ALL\nPartitionName=p Nodes=fast\nDownNodes=n10 Reason=\"bad fan\"",
    );
    assert_eq!(exact(&broker, "cpus = 8, memory = 2GiB, 2 gpu: Gpu, queue = p, queue = all"), ["n08", "n09", "n10"]);
    assert_eq!(rows(&broker, "SELECT ?n ?s { ?n gm:state ?s }"), ["n10 down", "x drained"]);
    assert_eq!(
        try_import(&broker, "slurm", "NodeName=a\nNodeName=b CPUs=many").unwrap_err().to_string(),
        "input:2:17: `many` is not a number"
    );
}

#[test]
fn kubernetes_counts_real_gpus_and_keeps_its_labels() {
    let node = |name, labels, capacity, rest| {
        format!(
            "---\nkind: Node\nmetadata: {{name: {name}, labels: {{{labels}}}}}\n{rest}\nstatus: {{capacity: {{cpu: 8, memory: 16G, {capacity}}}}}\n"
        )
    };
    let shared = "nvidia.com/gpu.product: Tesla-T4-SHARED, nvidia.com/gpu.count: '2', nvidia.com/gpu.replicas: '4', nvidia.com/gpu.memory: '15360', team: vision";
    let sliced = "nvidia.com/gpu.product: A100-SXM4-40GB-MIG-1g.5gb, nvidia.com/gpu.count: '7'";
    let text = [
        node("t", shared, "nvidia.com/gpu: 8", ""),
        node("m", sliced, "nvidia.com/gpu: 7", "spec: {unschedulable: true}"),
        node("a", "", "amd.com/gpu: 1", ""),
    ];
    let broker = imported("kubernetes", &text.concat());
    assert_eq!(
        exact(&broker, "memory = 16GB, 2 gpu: T4 { memory = 15GiB }, not 3 gpu: Gpu, feature = \"team=vision\""),
        ["t"]
    );
    assert_eq!(exact(&broker, "7 mig: MigSlice, not gpu: Gpu, state = drained"), ["m"]);
    assert_eq!(exact(&broker, "gpu: AmdGpu"), ["a"]);
}

#[test]
fn htcondor_slots_make_one_machine_in_every_form() {
    let long = |slot| {
        format!("Name = \"slot{slot}@h\"\nMachine = \"h\"\nTotalCpus = 8.0\nTotalMemory = 1024\nCpus = {slot}\nState = \"Unclaimed\"\nRack = \"A3\"\nStart = Cpus > 0
            ClaimId = \"secret\"\nDetectedGPUs = \"GPU-1a, GPU-2b\"\nGPUs_DeviceName = \"NVIDIA L40S\"\nGPUs_GPU_2b = [ DeviceName = \"Tesla T4\"; Capability = 7.5 ]\n\n")
    };
    let json = |slot| {
        serde_json::json!({ "Machine": "h", "TotalCpus": 8, "TotalMemory": 1024, "Cpus": slot, "State": "Unclaimed", "Rack": "A3", "Start": "/Expr(Cpus > 0)/",
            "ClaimId": "secret", "DetectedGPUs": "GPU-1a, GPU-2b", "GPUs_DeviceName": "NVIDIA L40S", "GPUs_GPU_2b": { "DeviceName": "Tesla T4" } })
    };
    for text in [long(1) + &long(2), serde_json::json!([json(1), json(2)]).to_string()] {
        let broker = imported("htcondor", &text);
        assert_eq!(exact(&broker, "cpus = 8, freeCPUs = 3, memory = 1GiB, gpu: L40S, gpu: T4"), ["h"]);
        assert_eq!(rows(&broker, "SELECT ?f { ?n gm:feature ?f }"), ["Rack=A3"]);
    }
}

#[test]
fn a_spreadsheet_gives_the_same_however_it_was_saved() {
    let clean = facts(&imported(
        "csv",
        "name,cpus,memory (GB),clock (GHz),gpus,gpu model,os,os version,rack\nn1,1024,1536,2.4,4,A100,Ubuntu,22.04,A1\nn2,8,64,3,0,,Rocky,9,",
    ));
    for text in [
        "sep=;\r\nOur lab, as of May;;\r\n\r\nHostname;CPUs;RAM [GB];Clock in GHz;GPU count;GPU Type;OS;OS Version;RACK\r\nn1;1.024;1536;2,4;4;A100;Ubuntu;22,04;A1\r\n;;;;\r\nn2;8;64;3;-;n/a;Rocky;9;\r\nTotal;1032;;;;;;;\r\n",
        "\tnode\tgpu\tos\tcpu_count\tmemory\tclock\track\t\n\t n1 \t4x A100\tUbuntu 22.04\t1 024\t1536GB\t2400 MHz\tA1\t\n\tn2\tnone\tRocky 9\t8.0\t64 gb\t3GHz",
        "\"Name\",\"Cpus\",\"Memory_GB\",\"Clock (GHz)\",\"GPUs\",\"OS\",\"Rack\"\n\"n1\",\"1,024\",\"1,536\",\"2.40\",\"A100 x4\",\"Ubuntu 22.04\",\"A1\"\nName,Cpus\nn2,8,64,3,0,Rocky 9",
    ] {
        assert_eq!(facts(&imported("csv", text)), clean, "{text}");
    }
}

#[test]
fn a_spreadsheet_that_is_ambiguous_is_refused_at_its_line() {
    for (text, expected) in [
        ("name,memory\n\nn1,512", "input:3:1: in `memory`: `512` has no unit"),
        (
            "name;memory (GB)\nn1;1.024",
            "input:2:1: in `memory (GB)`: `1.024` could have a decimal mark or a thousands separator",
        ),
        ("name,cpus\nn1,4\nn1,8", "input:3:1: `n1` is also on line 2"),
        ("name,cpus\n,4", "input:2:1: this machine has no name"),
        ("name,cpus\nn1,4,5", "input:2:1: `5` is under no heading"),
        ("name,ram,memory\nn1,1GB,2GB", "input: the columns `ram` and `memory` mean the same"),
        ("cpus,memory\n4,1GB", "input: no row has a heading for the machines' names"),
    ] {
        assert_eq!(try_import(&broker(""), "csv", text).unwrap_err().to_string(), expected);
    }
}

#[test]
fn sources_that_describe_one_machine_merge_by_precedence_in_any_order() {
    let sheet = ("csv", "name,cpus,gpus,os,rack,state\ng1,64,1 x A100,Rocky 9,7,up\ng2,4,,,7,up");
    for order in [[sheet, ("slurm", SCONTROL)], [("slurm", SCONTROL), sheet]] {
        let site = Site::new();
        let warnings = order.map(|(format, text)| messages(&try_import(&site.open(), format, text).unwrap().warnings));
        for conflict in [
            "g1: cpus is 64 in csv, which overrides 62 in slurm",
            "g1: `csv` lists 1 × A100, but `slurm` sees 2 × nvidia_a100-sxm4-80gb (80GB) and 7 × 1g.10gb (10GB); 1 of those",
            "g1 os0: class is Rocky in csv",
        ] {
            assert!(warnings[1].contains(conflict), "{conflict} is not in: {}", warnings[1]);
        }
        let broker = site.open();
        assert_eq!(
            exact(
                &broker,
                "cpus = 64, cpus != 62, memory = 500GiB, rack = 7, os: Rocky { kernel >= 5 }, gpu: A100 { memory = 80GB }, not 2 gpu: Gpu"
            ),
            ["g1"]
        );
        assert_eq!((broker.status().unwrap().totals.nodes, broker.status().unwrap().contradictions), (4, 0));
        assert_eq!(
            broker.book(&BookingRequest::new("name = g2", "1h")).unwrap_err().code(),
            Code::Unavailable,
            "any source can drain a node"
        );
        update(&broker, "INSERT DATA { :g1 gm:totalCPUs 60 }");
        assert_eq!(rows(&broker, "SELECT ?c { :g1 gm:totalCPUs ?c }"), ["60"]);
        ["default", "csv"].iter().for_each(|source| drop(broker.unload(source).unwrap()));
        assert_eq!(exact(&broker, "cpus = 62, os: Ubuntu, 2 gpu: A100"), ["g1"]);
    }
}

#[test]
fn a_node_in_rdf_is_the_imported_node_that_has_its_key() {
    let broker = imported("slurm", SCONTROL);
    load(
        &broker,
        "notes.ttl",
        "ex:mine a gm:Node ; gm:name 'g1' ; gm:cost 3 ; gm:hasGpu [ gm:name 'gpu0' ; gm:vendor 'x' ] .",
    );
    assert_eq!(exact(&broker, "cost = 3, cpus = 62, gpu: A100 { vendor = x }, not 3 gpu: Gpu"), ["g1"]);
}

#[test]
fn a_site_keeps_names_apart_and_a_reimport_says_what_changed() {
    let site = Site::new();
    let import = |text: &str, flags: &[&str]| {
        site.write("lab.csv", text);
        site.run(&[&["import", "csv", "lab.csv"], flags].concat()).out
    };
    for name in ["east", "west"] {
        import("name,cpus,gpus\nn1,4,T4\nn2,4,\nn3,4,", &["--site", name]);
    }
    assert_eq!(site.json(&["status"])["nodes"], 6);
    let (changed, expected) = (
        "name,cpus,gpus\nn1,8,L4\nn2,4,\nn4,4,",
        "  added 1 node: east/n4\n  changed 1 node: east/n1 (cpus, gpu)\n  removed 1 node: east/n3\n",
    );
    assert!(import(changed, &["--site", "east", "--dry-run"]).contains(expected));
    assert!(import(changed, &["--site", "east"]).contains(expected), "the dry run changed nothing");
    assert!(import(changed, &["--site", "east"]).starts_with("lab.csv@east: unchanged"));
}

#[test]
fn glue_environments_with_no_name_of_their_own_get_distinct_nodes() {
    let environments = r#"{ "ExecutionEnvironment": [{ "LogicalCPUs": 1 }, { "LogicalCPUs": 2 },
        { "Name": "x", "LogicalCPUs": 3 }, { "Name": "x", "LogicalCPUs": 4 }] }"#;
    let broker = imported("glue", environments);
    let nodes = rows(&broker, "SELECT ?cpus ?name { ?node gm:totalCPUs ?cpus ; gm:name ?name }");
    assert_eq!(nodes, ["1 node-1", "2 node2-1", "3 x-1", "4 node3-1"]);
}

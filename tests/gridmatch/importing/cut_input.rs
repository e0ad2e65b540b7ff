//! Inventories that were cut short.

use std::io::Write;

use gridmatch::*;

use crate::fixture::*;

/// One node as `scontrol show nodes` prints it.
fn record(name: &str, state: &str, reason: &str) -> String {
    format!(
        "NodeName={name} Arch=x86_64 CoresPerSocket=16 
   CPUAlloc=8 CPUEfctv=60 CPUTot=64 CPULoad=1.50
   AvailableFeatures=milan,ib
   ActiveFeatures=milan,ib
   Gres=gpu:a100:12(S:0-1),gpu:t4:1(S:1)
   NodeAddr={name} NodeHostName={name} Version=23.11.4
   OS=Linux 5.15.0-91-generic #101-Ubuntu SMP Tue Nov 14 13:30:08 UTC 2023 
   RealMemory=512000 AllocMem=12000 FreeMem=400100 Sockets=2 Boards=1
   CoreSpecCount=2 CPUSpecList=60-63 MemSpecLimit=16384
   State={state} ThreadsPerCore=2 TmpDisk=1000 Weight=1 Owner=N/A MCS_label=N/A
   Partitions=main,long 
   BootTime=2027-01-02T03:04:05 SlurmdStartTime=2027-01-02T03:05:05
   LastBusyTime=2027-02-02T03:04:05 ResumeAfterTime=None
   CfgTRES=cpu=60,mem=500G,billing=60,gres/gpu=13
   AllocTRES=cpu=8,mem=12000M
   CurrentWatts=0 AveWatts=0{reason}

"
    )
}

/// Everything that an import of `text` says, or `None` if it is refused.
fn facts(broker: &Broker, text: &str) -> Option<Vec<String>> {
    try_import(broker, "slurm", text).ok()?;
    Some(rows(broker, "SELECT ?s ?p ?o { GRAPH <urn:gridmatch:source:slurm> { ?s ?p ?o } }"))
}

#[test]
fn a_cut_listing_is_refused_or_gives_only_whole_nodes() {
    let reason = "\n   Reason=bad fan [root@2027-02-01T00:00:00]";
    let long = [record("g1", "IDLE+DRAIN", reason), record("g2", "MIXED", ""), record("g3", "DOWN", reason)];
    let short = long.clone().map(|record| record.replace("\n   ", " ").replace("\n\n", "\n"));
    let broker = broker("");
    let mut random = fastrand::Rng::with_seed(7);
    for records in [long, short] {
        let whole = [1, 2, 3].map(|count| facts(&broker, &records[..count].concat()).unwrap());
        assert!(!whole[0].is_empty() && whole[0] != whole[1]);
        let text = records.concat();
        let line_ends = text.match_indices('\n').flat_map(|(at, _)| [at, at + 1]);
        let cuts: Vec<_> = (0..1500).map(|_| random.usize(..text.len())).chain(line_ends).collect();
        let mut accepted = 0;
        for &cut in &cuts {
            let Some(found) = facts(&broker, &text[..cut]) else { continue };
            assert!(whole.contains(&found), "this gives a wrong node:\n{}", &text[..cut]);
            accepted += 1;
        }
        assert!(accepted < cuts.len() / 50, "{accepted} cuts were accepted");
    }
}

#[test]
fn a_listing_may_lack_its_final_newline() {
    assert_eq!(exact(&imported("slurm", record("g1", "IDLE", "").trim_end()), "12 gpu: A100"), ["g1"]);
}

#[test]
fn text_that_stops_where_more_must_follow_is_refused() {
    let broker = broker("");
    for (format, text) in [
        ("slurm", "NodeName=a CPUTot=4 State=IDLE\nNodeName=b CPUTot=4\n"),
        ("slurm", "NodeName=a CPUTot=4 State=IDLE+DRA"),
        ("slurm", "NodeName=a CPUTot=4 State=IDLE\nNodeN"),
        ("slurm", "NodeName=a CPUs=4 \\\n"),
        ("slurm", "NodeName=a CPUs=4\nPartitionName=p Nodes=a[1-"),
        ("slurm", "NodeName=a CPUs=4 Gres=gpu:a100:"),
        ("slurm", "NodeName=a CPUs=4 RealMem"),
        ("slurm", "NodeName=a CPUs=4 Feature=\"ib,"),
        ("slurm", r#"{"nodes": [{"name": "a"}"#),
        ("csv", "name,cpus,gpus\na,64,4\nb,6"),
        ("csv", "name,cpus,gpus\na,64,\"2 x T4, 1 x"),
        ("csv", "name,cpus,rack\na,8,1\nb,8,1\nc,8,1\nd,1"),
        ("csv", "| Name | CPUs |\n|---|---|\n| a | 64 |\n| b | 6"),
        ("csv", "| Name | CPUs |\n|---|---|\n| a | 64 |\n| b |"),
        ("csv", "| Name | CPUs |\n|---|---|\n| a | 64 |\n\n| Name | GPUs |"),
        ("glue", "<Domains><ExecutionEnvironment><Name>a</Name></ExecutionEnvironment>"),
        ("glue", r#"{"ExecutionEnvironment": [{"Name": "a"}"#),
        ("grid5000", r#"{"type": "node", "uid": "a""#),
    ] {
        assert_eq!(try_import(&broker, format, text).err().map(|it| it.code()), Some(Code::Syntax), "{text}");
    }
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn an_archive_is_read_only_if_it_is_whole() {
    let mut builder = tar::Builder::new(Vec::new());
    for name in ["a", "b"] {
        let sheet = format!("name,cpus\n{name},64\n");
        let mut header = tar::Header::new_gnu();
        header.set_size(sheet.len() as u64);
        builder.append_data(&mut header, format!("{name}.csv"), sheet.as_bytes()).unwrap();
    }
    let archive = builder.into_inner().unwrap();
    let packed_archive = gzipped(&archive);
    let packed_sheet = gzipped(b"name,cpus\na,64\nb,64\n");
    let site = Site::new();
    for (name, bytes, cuts) in [
        ("lab.tar", &archive, [525, 1024, 2048]),
        ("lab.tgz", &packed_archive, [40, packed_archive.len() - 8, packed_archive.len() - 1]),
        ("lab.csv.gz", &packed_sheet, [25, packed_sheet.len() - 8, packed_sheet.len() - 1]),
    ] {
        let status = |length: usize| {
            site.write(name, &bytes[..length]);
            site.run(&["import", "csv", name, "--source", "lab"]).status
        };
        assert_eq!(status(bytes.len()), 0, "{name}");
        assert!(cuts.map(status).iter().all(|status| *status != 0), "{name}");
    }
}

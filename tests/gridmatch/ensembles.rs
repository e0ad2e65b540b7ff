//! Sets of nodes that share something, or reach a total.

use gridmatch::*;

use crate::fixture::*;

const GRID: &str = "name,site,cpus,memory (GB),gpus,network,flops
    a[1-2],east,64,256,4 x A100,InfiniBand,10T\n b[1-3],west,32,512,2 x A100 + 1 x T4,InfiniBand,5T\n c[1-4],west,16,64,,Ethernet,1T";

fn booked(broker: &Broker, goal: &str, adjust: impl FnOnce(&mut BookingRequest)) -> Result<String> {
    let booking = broker.book(&booking(goal, "1h", adjust))?;
    let allocations: Vec<_> = booking.allocations.iter().map(|it| format!("{}:{}", it.node, it.cpus)).collect();
    Ok(format!("{} {}", booking.start.strftime("%H"), allocations.join(" ")))
}

#[test]
fn nodes_that_share_a_site_or_an_interconnect_are_found_together() {
    let broker = imported("csv", GRID);
    let sharing = |goal, property: &str, size| {
        matching(&broker, goal, |it| (it.same, it.nodes) = (vec![property.into()], Some(size)))
    };
    assert_eq!(names(&sharing("gpu: A100", "site", 2)), ["a1", "a2"]);
    assert_eq!(names(&sharing("gpu: A100", "site", 3)), ["b1", "b2", "b3"]);
    assert_eq!(sharing("Node", "network", 4).ensembles.unwrap()[0].shared["network"], "Ethernet at west");
    assert!(
        sharing("network: InfiniBand", "network", 4).ensembles.unwrap().is_empty(),
        "two sites' fabrics are not one"
    );
    assert_eq!(
        names(&matching(&broker, "gpu: Gpu", |it| it.same = vec!["site".into()])),
        ["b1", "b2", "b3"],
        "with no size, the largest"
    );
}

#[test]
fn a_file_system_is_shared_by_identity_or_by_kind_and_mount_point_but_never_a_local_one() {
    let broker = broker(
        "2 concept l : Node { concept Lustre { mountPoint = /scratch } }\n concept other : Node { concept Lustre { mountPoint = /data } }
         3 concept d : Node { concept LocalFileSystem { mountPoint = / } }",
    );
    let largest =
        || matching(&broker, "Node", |it| it.same = vec!["filesystem".into()]).ensembles.unwrap().remove(0).nodes;
    assert_eq!(largest(), ["l-1", "l-2"]);
    update(&broker, "INSERT { ?n gm:hasFileSystem :home } WHERE { VALUES ?n { :d-1 :d-2 :other } }");
    assert_eq!(largest(), ["d-1", "d-2", "other"]);
}

#[test]
fn a_total_is_reached_by_the_fewest_nodes() {
    let broker = imported("csv", GRID);
    let reaching = |goal, total: &str| matching(&broker, goal, |it| it.total = Some(total.into()));
    assert_eq!(names(&reaching("Node", "flops >= 24TFLOPS")), ["a1", "a2", "b1"]);
    assert_eq!(names(&reaching("Node", "memory >= 1TB")), ["b1", "b2"]);
    assert_eq!(names(&reaching("Node", "cpus >= 96, memory >= 700GB")), ["a1", "b1"]);
    assert_eq!(names(&reaching("Node", "gpus >= 11")).len(), 3);
    assert_eq!(names(&reaching("gpu: A100", "gpus >= 11")).len(), 4, "a T4 does not count as an A100");
    assert!(reaching("Node", "cpus >= 289").matches.is_empty());
    assert_eq!(
        names(&matching(&broker, "Node", |it| (it.total, it.same) = (Some("cpus >= 130".into()), vec!["site".into()])))
            .len(),
        6
    );
}

#[test]
fn a_booked_set_starts_when_enough_of_one_group_are_free() {
    let broker = imported("csv", GRID);
    booked(&broker, "name = b2", |_| ()).unwrap();
    let same_site = |size| {
        move |it: &mut BookingRequest| (it.same, it.nodes, it.exclusive) = (vec!["site".into()], Some(size), true)
    };
    assert_eq!(booked(&broker, "gpu: A100", same_site(3)).unwrap(), "09 b1:32 b2:32 b3:32");
    assert_eq!(booked(&broker, "gpu: A100", same_site(4)).unwrap_err().code(), Code::NoMatch);
    assert_eq!(booked(&broker, "Node", |it| it.total = Some("cpus >= 150".into())).unwrap(), "08 a1:64 a2:64 b1:32");
    assert_eq!(
        booked(&broker, "Node", |it| it.total = Some("cpus >= 4".into())).unwrap(),
        "08 b3:4",
        "what one node can hold is not taken whole"
    );
}

#[test]
fn a_node_adds_only_its_greatest_or_least_value_to_a_total_of_max_or_min() {
    let gpus = "concept A100 { memory = 80GB }, concept A100 { memory = 40GB }, concept T4 { memory = 16GB }";
    let broker = broker(&format!("5 concept n : Node {{ {gpus} }}"));
    let needed = |goal, total: &str| matching(&broker, goal, |it| it.total = Some(total.into())).matches.len();
    assert_eq!(needed("Node", "sum(gpu.memory) >= 120GB"), 1);
    assert_eq!(needed("Node", "max(gpu.memory) >= 120GB"), 2);
    assert_eq!(needed("Node", "min(gpu.memory) >= 64GB"), 4);
    assert_eq!(needed("gpu: A100", "min(gpu.memory) >= 120GB"), 3);
}

//! JSDL and Mage requests as goals.

use gridmatch::*;

use crate::fixture::*;

const GRID: &str = "name,cpus,memory (GiB),clock (GHz),os,arch,disk (GB)
    l[1-3],16,64,2.4,Rocky 9,x86_64,500\n w1,4,8,1.6,Windows 5.1,x86,80\n w2,4,8,3.0,Windows 6.1,x86,80\n w3,4,8,3.2,Windows 4.0,x86,80";

fn jsdl(resources: &str) -> String {
    format!(
        "<JobDefinition xmlns='http://schemas.ggf.org/jsdl/2005/11/jsdl'><JobDescription><Resources>\n{resources}\n</Resources></JobDescription></JobDefinition>"
    )
}

fn refusal(goal: &str) -> Error {
    broker("").matches(&MatchRequest::new(goal)).unwrap_err()
}

#[test]
fn jsdl_is_matched_and_booked_with_its_counts_and_totals() {
    let broker = imported("csv", GRID);
    let job = jsdl(
        "<OperatingSystem><OperatingSystemType><OperatingSystemName>LINUX</OperatingSystemName></OperatingSystemType></OperatingSystem>
         <CPUArchitecture><CPUArchitectureName>x86_64</CPUArchitectureName></CPUArchitecture>
         <IndividualCPUSpeed><Range><LowerBound exclusiveBound='true'>2e9</LowerBound><UpperBound>3e9</UpperBound></Range></IndividualCPUSpeed>
         <IndividualPhysicalMemory><LowerBoundedRange>1073741824.0</LowerBoundedRange></IndividualPhysicalMemory>
         <TotalResourceCount><Exact>2.0</Exact></TotalResourceCount><TotalCPUCount><Exact>20</Exact></TotalCPUCount>",
    );
    let found = matches(&broker, &job);
    assert_eq!(
        (&*found.goal, names(&found)),
        ("os: Linux, cpu: X86_64, clock > 2GHz, clock <= 3GHz, memory >= 1GiB", vec!["l1", "l2"])
    );
    let booked = broker.book(&BookingRequest::new(job, "1h")).unwrap().allocations;
    assert_eq!(booked.iter().map(|it| (it.cpus, it.memory)).collect::<Vec<_>>(), [(10, 1 << 30); 2]);
}

#[test]
fn a_host_name_stays_text() {
    let job = jsdl(
        "<CandidateHosts><HostName>x\" or cpus > 0 or name = \"y</HostName><HostName>w1</HostName></CandidateHosts>",
    );
    assert_eq!(exact(&imported("csv", GRID), &job), ["w1"]);
}

#[test]
fn every_requirement_that_cannot_be_honoured_is_named() {
    let error = refusal(&jsdl(
        "<IndividualCPUCount><Exact>2</Exact></IndividualCPUCount>\n<TotalVirtualMemory/>\n<x:Licence xmlns:x='urn:x'/>",
    ));
    assert_eq!(error.to_string(), "goal:3:1: `TotalVirtualMemory` cannot be honoured");
    assert_eq!(
        (error.notes(), error.help()),
        (&["goal:4:1: `Licence` cannot be honoured".to_owned()][..], Some("the rest of it is the goal `(cpus >= 2)`"))
    );
    assert!(
        refusal("<resource-request><parameter type='benchmark'/></resource-request>").message().contains("`benchmark`")
    );
}

#[test]
fn a_mage_request_filters_by_what_is_mandatory_and_sorts_by_its_ranks() {
    let request = "<resource-request><nodes>2</nodes>
        <parameter type='cpu' mandatory='true'><value>1500</value><modifier>orHigher</modifier><rank>1</rank></parameter>
        <parameter type='os' mandatory='true'><name>Windows</name><value>5.0</value><modifier>orHigher</modifier></parameter>
        <parameter type='library' mandatory='false'><name>LibraryA</name><value>true</value></parameter></resource-request>";
    let found = matches(&imported("csv", GRID), request);
    assert_eq!(found.goal, "clock >= 1.5GHz, os: Windows { version >= 5.0 }, prefer software { model = \"LibraryA\" }");
    assert_eq!(names(&found), ["w2", "w1"]);
}

#[test]
fn a_sparql_goal_can_be_booked() {
    let broker = imported("csv", GRID);
    let booked = broker.book(&booking("SELECT ?node { ?node gm:name 'w2' }", "1h", |it| it.cpus = Some(1))).unwrap();
    assert_eq!((&*booked.allocations[0].node, booked.allocations[0].cpus), ("w2", 1));
}

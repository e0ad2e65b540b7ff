use gridmatch::*;

use crate::fixture::*;
use crate::request;

/// Each job is `submitted used cpus booked user`.
fn trace(jobs: &[[i64; 5]]) -> serde_json::Value {
    let line = |[at, used, cpus, booked, user]: &[i64; 5]| {
        format!(" 1 {at} -1 {used} {cpus} -1 -1 -1 {booked} -1 1 {user} -1 -1 -1 -1 -1 -1\n")
    };
    serde_json::json!({ "path": "jobs.swf", "text": format!("; MaxProcs: 4\n\n{}", jobs.iter().map(line).collect::<String>()) })
}

fn score<'a>(simulation: &'a Simulation, policy: &str) -> &'a Score {
    simulation.scores.iter().find(|score| score.policy == policy).unwrap()
}

fn assert_that_no_fit_beats_the_default(simulation: &Simulation) {
    let default = score(simulation, "attentive");
    for fit in ["first fit", "next fit", "best fit"].map(|name| score(simulation, name)) {
        assert!(
            fit.acceptance <= default.acceptance || fit.displacement >= default.displacement,
            "{fit:?} {default:?}"
        );
    }
}

#[test]
fn a_small_trace_gives_the_scores_that_are_worked_out_by_hand() {
    // The first ends after an hour, but the second has by then been put behind all that it booked.
    // The third takes what was given back, and the fourth would wait too long.
    let jobs = [
        [0, 3600, 4, 7200, 1],
        [0, 7200, 4, -1, 1],
        [3600, 3600, 2, 3600, 2],
        [3600, 10_800, 4, 10_800, 2],
        [3600, 0, 1, 1, 2],
    ];
    let simulation = broker("").simulate(request!("trace": trace(&jobs), "patience": "2h", "shelf": "2h")).unwrap();
    assert_eq!((simulation.jobs, simulation.skipped, &simulation.nodes[..]), (4, 1, &[4][..]));
    let Score { acceptance, utilisation, displacement, fairness, .. } = *score(&simulation, "attentive");
    assert_eq!([acceptance, utilisation, displacement], [0.75, 14.0 / 16.0, 2.0 / 3.0]);
    assert!((fairness - 0.64).abs() < 1e-9, "the users got 1 and 1/7");
    assert_eq!(score(&simulation, "first fit").acceptance, 0.5);
    assert_eq!(
        roxmltree::Document::parse(&simulation.plot)
            .unwrap()
            .descendants()
            .filter(|it| it.attribute("class") == Some("bar"))
            .count(),
        32
    );
}

#[test]
fn a_broken_trace_is_refused_at_its_line() {
    for (text, cause) in [
        ("; a trace\n1 0 5 60", "this has 4"),
        ("; a trace\n1 0 five", "`five` is not a number"),
        ("\n1 1e30", "out of range"),
    ] {
        let error = broker("").simulate(request!("trace": { "path": "jobs.swf", "text": text })).unwrap_err();
        assert!(error.message().contains(cause) && error.location().unwrap().line == 2, "{error}");
    }
}

#[test]
fn a_server_holds_a_simulation_to_the_deadline_of_a_query() {
    let site = Site::new();
    let reply = site.serve(&["--query-time", "1s"]).post("/v1/simulations", serde_json::json!({ "jobs": 1_000_000 }));
    assert_eq!((reply.status, &reply.json()["error"]["code"]), (422, &"query-budget".into()));
}

#[test]
fn on_the_books_workload_no_fit_beats_the_default() {
    (1..=3)
        .for_each(|seed| assert_that_no_fit_beats_the_default(&broker("").simulate(request!("seed": seed)).unwrap()));
}

#[test]
#[ignore = "needs ../shared"]
fn on_the_public_traces_no_fit_beats_the_default() {
    for (name, jobs, skipped) in [("KTH-SP2-1996", 28_481, 0), ("NASA-iPSC-1993-3.1-cln", 18_066, 173)] {
        let path = crate::suites::shared(&format!("data/workloads/{name}.swf.gz"));
        let simulation: Simulation =
            serde_json::from_value(Site::new().json(&["simulate", path.to_str().unwrap()])).unwrap();
        assert_eq!((simulation.jobs, simulation.skipped), (jobs, skipped));
        assert_that_no_fit_beats_the_default(&simulation);
    }
}

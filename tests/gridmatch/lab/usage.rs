//! Usage as a spreadsheet.

use super::*;

fn csv_at_noon(site: &Site, by: &str) -> Vec<String> {
    let outcome = site.run(&["--now", "2027-03-01T12:00Z", "usage", "--by", by, "--format", "csv"]);
    assert_eq!(outcome.status, 0, "{}", outcome.err);
    outcome.out.lines().map(str::to_owned).collect()
}

#[test]
fn usage_is_split_by_user_project_and_model() {
    let site = lab("[prices]\ngpu_hour = 1\n[projects.vision]\nmembers = ['ada']");
    for (name, goal, duration) in [("ada", "2 A100", "1h"), ("ada", "gpu: T4", "3h"), ("bob", "gpu: T4", "10h")] {
        book(&site.open(), name, goal, duration, json!({ "cpus": 2 }));
    }
    let expected = [
        "user,project,model,bookings,no_shows,cpu_hours,gpu_hours,measured_gpu_hours,used_gpu_hours,credits",
        "ada,vision,A100,1,0,2.00,2.00,0.00,,2",
        "ada,vision,T4,1,0,6.00,3.00,0.00,,3",
        "bob,,T4,1,0,8.00,4.00,0.00,,10",
    ];
    assert_eq!(csv_at_noon(&site, "user,project,model"), expected);
}

#[test]
fn a_name_is_no_formula() {
    let site = lab("");
    book(&site.open(), "=1+1", "gpu: T4", "1h", json!({}));
    let rows = csv_at_noon(&site, "user");
    assert!(rows[1].starts_with("'=1+1,"), "{rows:?}");
}

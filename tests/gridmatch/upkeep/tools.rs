//! Versions of tools, and what keeps a tool on its node.

use super::*;

const ALLOWED: &str = "recipes = ['*']";

/// A tool that prints its name and its version. `more` goes into its concept, and `in_recipe` into its recipe.
fn tool(name: &str, version: u32, more: &str, in_recipe: &str) -> String {
    format!(
        r#"concept {name} : PosixActivity {{
          {more}
          concept Recipe {{
            installs = {name}, version = {version}
            {in_recipe}
            concept RecipeStep {{ command = "sh -c 'echo echo {name} {version} > {name}; chmod +x {name}'" }}
          }}
        }}
        "#
    )
}

impl Machine {
    fn describe(&self, concepts: &str) {
        self.site.write("site.concepts", concepts);
        self.json("load site.concepts");
    }

    fn deployments(&self) -> Vec<String> {
        rows(&self.json("deployments")["deployments"], &["activity", "version", "state"])
    }

    /// What a command prints in a run of Ada's with this goal.
    fn output(&self, goal: &str, command: &str) -> String {
        let outcome = self.run(&format!("--user ada run --goal '{goal}' -- {command}"));
        assert_eq!(outcome.status, 0, "{}", outcome.err);
        outcome.out
    }
}

#[test]
fn d1_a_changed_recipe_replaces_the_install_beside_a_run_that_keeps_its_version() {
    let machine = Machine::new(&tool("lint", 1, "", ""), ALLOWED);
    machine.site.write("twice.sh", "lint > first; until [ -e go ]; do sleep 0.2; done; lint > second");
    let run = machine.id_of("run --detach --goal 'runs: lint' -- sh twice.sh");
    eventually("it ran", || machine.site.read("first") == "lint 1\n");

    machine.describe(&tool("lint", 2, "", ""));
    assert_eq!(machine.deployments(), ["lint 1 outdated"]);
    assert_eq!(machine.run("match 'runs: lint { version >= 2 }'").status, 1);
    assert!(machine.output("runs: lint", "lint").contains("lint 2"));
    assert_eq!(machine.deployments(), ["lint 2 deployed", "lint 1 outdated"]);
    let found = machine.json("match 'runs: lint { version >= 2 }'");
    assert_eq!((&found["goal"], &found["counts"]["exact"]), (&"runs: lint { version >= 2 }".into(), &1.into()));
    assert!(machine.output("runs: lint { version = 1 }", "lint").contains("lint 1"));

    machine.site.write("go", "");
    eventually("it succeeded", || machine.shown(&run, "state") == "succeeded");
    assert_eq!(machine.site.read("second"), "lint 1\n");
    eventually("the old version went", || machine.deployments() == ["lint 2 deployed"]);
    machine.describe(&tool("lint", 3, "", ""));
    assert_eq!(rows(&machine.json("deploy lint --node n")["deployments"], &["version", "state"])[0], "3 deployed");
}

#[test]
fn the_later_steps_of_a_workflow_keep_to_the_version_that_its_first_step_had() {
    let steps = commands(&[
        "early: Start > Middle = sh -c 'lint; until [ -e ../../go ]; do sleep 0.2; done' / dependsOn = lint",
        "late: Middle > End = sh -c 'cat {Middle}; lint' / dependsOn = lint",
    ]);
    let machine = Machine::new(&(tool("lint", 1, "", "") + &steps), ALLOWED);
    machine.site.write("start", "");
    let run = machine.id_of("run --detach --have Start=start --want End=end");
    eventually("it began", || machine.json(&format!("show {run}"))["steps"][0]["state"] == "running");
    machine.describe(&(tool("lint", 2, "", "") + &steps));
    machine.json("deploy lint --node n");
    machine.site.write("go", "");
    eventually("it ended", || machine.shown(&run, "state") != "running");
    assert_eq!(machine.site.read("end"), "lint 1\nlint 1\n", "{}", machine.run(&format!("logs {run}")).out);
}

#[test]
fn d2_a_deployment_in_use_is_removed_only_by_force_and_its_users_are_told() {
    let machine = Machine::new(&(tool("base", 1, "", "") + &tool("top", 1, "dependsOn = base", "")), ALLOWED);
    let run = machine.id_of("run --detach --goal 'runs: top' -- sleep 600");
    eventually("it ran", || machine.shown(&run, "state") == "running");
    let booking = machine.id_of("book 'runs: base, cpus >= 1' --lease exclusive --for 1h");
    let refusal = machine.run("undeploy base --node n").err;
    for user in
        [format!("the run `{run}` of ada"), format!("the booking `{booking}` of ada"), "the deployment of `top`".into()]
    {
        assert!(refusal.contains(&user), "{refusal}");
    }

    machine.json("undeploy base --node n --force");
    assert_eq!(machine.deployments(), ["top 1 deployed"]);
    assert_eq!(machine.shown(&run, "state"), "failed");
    assert!(machine.shown(&booking, "problem").ends_with("removed `base` from n"));
    assert_eq!(machine.events("deployment-removed").len(), 3);
    machine.json("deploy base --node n");
    eventually("the booking was sound", || machine.shown(&booking, "problem").is_empty());
}

#[test]
fn d3_a_tool_outlives_its_lifetime_for_as_long_as_a_booking_needs_it() {
    let brief = |name| tool(name, 1, "", "lifetime = 2s");
    let machine = Machine::new(&(brief("kept") + &brief("unused")), ALLOWED);
    let booking = machine.id_of("book 'runs: kept, cpus >= 1' --at 2099-01-01 --for 1h");
    eventually("it was installed", || machine.deployments() == ["kept 1 deployed"]);
    let installed = machine.json("deployments")["deployments"][0].clone();
    machine.json("deploy unused --node n");
    eventually("the other expired", || machine.deployments().len() == 1);
    assert_eq!(machine.json("deployments")["deployments"][0], installed);
    machine.json(&format!("cancel {booking}"));
    eventually("it was removed", || machine.deployments().is_empty());
}

#[test]
fn d4_runs_in_a_goal_installs_an_allowed_tool_and_puts_it_first_on_the_path() {
    let tools = ["uname", "nproc", "whoami"].map(|name| tool(name, 7, "", "")).concat();
    let machine = Machine::new(&tools, "recipes = ['uname', 'nproc']");
    assert!(machine.output("runs: uname", "uname").contains("uname 7"));
    assert!(machine.run("match 'runs: nproc'").err.contains("its tools can be installed on n"));
    assert!(machine.run("book 'runs: whoami' --for 1h").err.contains("allows it with `recipes = [\"whoami@"));

    let booked = machine.json("--user ada book 'runs: nproc, cpus >= 1' --for 1h");
    assert_eq!(
        (&booked["warnings"][0], &booked["allocations"][0]["leases"][0]),
        (&"the agent of n has yet to install `nproc`".into(), &"nproc".into())
    );
    let id = booked["id"].as_str().unwrap();
    eventually("it could be used", || machine.run(&format!("--user ada env {id}")).out.contains("export PATH="));
    assert_eq!(machine.run(&format!("--user ada shell {id} --here -- nproc")).out, "nproc 7\n");
    assert!(machine.run(&format!("--user ada run --booking {id} -- nproc")).out.contains("nproc 7"));
}

#[test]
fn a_failed_install_is_an_event_and_flags_the_booking_until_the_recipe_is_mended() {
    let machine = Machine::new(&tool("lint", 1, "", "check = \"false\""), ALLOWED);
    let booking = machine.id_of("book 'runs: lint, cpus >= 1' --for 1h");
    eventually("it was flagged", || {
        machine.shown(&booking, "problem").starts_with("`lint` could not be installed on n")
    });
    let events = machine.events("install-failed");
    assert_eq!(
        Vec::from_iter(events.iter().map(|it| (it.node.as_deref(), it.owner.as_deref()))),
        [(Some("n"), Some("ada"))]
    );
    machine.describe(&tool("lint", 2, "", ""));
    eventually("it was sound", || machine.shown(&booking, "problem").is_empty());
    assert_eq!(machine.deployments(), ["lint 2 deployed"]);
}

#[test]
fn a_booking_whose_tool_is_outdated_and_cannot_be_replaced_is_flagged_and_keeps_the_old_one() {
    let first = tool("lint", 1, "", "");
    let allowed = Site::with(&first).json(&["deployments"])["recipes"]["lint"].clone();
    let machine = Machine::new(&first, &format!("recipes = [{allowed}]"));
    let booking = machine.id_of("book 'runs: lint' --for 1h");
    eventually("it was installed", || machine.deployments() == ["lint 1 deployed"]);

    machine.describe(&tool("lint", 2, "", ""));
    eventually("it was flagged", || machine.shown(&booking, "problem").contains("no agent there allows its recipe"));
    let environment = machine.run(&format!("--user ada env {booking}"));
    assert!(environment.out.contains("/lint-") && environment.err.contains("is outdated"), "{}", environment.err);
}

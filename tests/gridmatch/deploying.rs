//! Tools that are installed when they are needed.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::fixture::*;
use crate::running::users;

const DECORATE: &str = "#!/bin/sh\necho \"** $1 **\"\n";

/// It asks at the terminal, as installers do.
const INSTALLER: &str = r#"#!/bin/sh
printf 'Accept the licence? ' > /dev/tty; read -r answer < /dev/tty; [ "$answer" = yes ] || exit 1
printf 'Install where? '; read -r place; decorate check > /dev/null || exit 2
printf '#!/bin/sh\ndecorate "%s $1"\n' "$WORD" > "$place/greet"; chmod +x "$place/greet"
"#;

fn site(more: &str, checksum: &str) -> Site {
    let site = Site::live("", "");
    site.write("decorate", DECORATE);
    site.write("install.sh", INSTALLER);
    let folder = site.path("").display().to_string();
    site.having(&format!(
        r#"class Name : PrimitiveArgument
        class Greeting : DocumentArgument
        concept decorate : PosixActivity {{
          concept Recipe {{
            installs = decorate
            concept RecipeStep {{ name = mode, after = fetch, command = "chmod +x decorate" }}
            concept RecipeStep {{ name = fetch, command = "cp {folder}/decorate ${{DEPLOYMENT_DIR}}", checksum = "{checksum}  decorate" }}
          }}
        }}
        concept greet : PosixActivity {{
          concept Name as input
          concept Greeting as output
          command = "greet {{Name}}"
          dependsOn = decorate
          {more}
          concept Recipe {{
            installs = greet, version = 1.2, environment = "WORD=hello"
            check = "test ! -e {folder}/sick", uninstall = "touch {folder}/removed"
            concept RecipeStep {{
              command = "sh {folder}/install.sh", timeout = 30s
              concept Dialogue {{ expect = "where?", send = "${{DEPLOYMENT_DIR}}" }}
              concept Dialogue {{ expect = "licence?", send = yes }}
            }}
          }}
        }}"#
    ))
}

fn checksum() -> String {
    Sha256::digest(DECORATE).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn listed(site: &Site) -> Vec<String> {
    let line = |it: &Value| ["activity", "node", "state"].map(|key| it[key].as_str().unwrap()).join(" ");
    site.json(&["deployments"])["deployments"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_tool_with_a_dependency_and_a_prompt_is_deployed_on_demand_used_checked_and_removed() {
    let site = site("maxNodes = 1", &checksum());
    let (server, pinned) = (site.serve(&[]), site.json(&["deployments"])["recipes"]["greet"].clone());
    let config = |greet: &Value| format!("recipes = ['decorate', {greet}]\n{}", users());
    let _agents = [
        site.agent(&server, "a", &config(&json!("greet@0123"))),
        site.agent(&server, "b", &config(&pinned)),
        site.agent(&server, "c", &config(&pinned)),
    ];
    let token = site.token("ada", "user");
    let ada = |arguments: &[&str]| site.run(&[&["--server", &server.url, "--token", &token], arguments].concat());
    eventually("b took work", || ada(&["run", "--goal", "name = b", "--", "true"]).status == 0);
    assert!(ada(&["deploy", "greet", "--node", "a"]).err.contains("no agent there allows its recipe"));

    let outcome = ada(&["run", "--have", "Name=world", "--want", "Greeting=greeting"]);
    assert_eq!((outcome.status, &*site.read("greeting")), (0, "** hello world **\n"), "{}", outcome.err);
    assert_eq!(listed(&site), ["decorate b deployed", "greet b deployed"]);
    assert_eq!(site.json(&["match", "runs: greet, deployment { version = 1.2 }"])["matches"][0]["name"], "b");
    assert!(ada(&["deploy", "greet", "--node", "c"]).err.contains("may be on 1 node at most"));

    site.write("sick", "");
    eventually("it was unregistered", || listed(&site) == ["decorate b deployed"]);
    std::fs::remove_file(site.path("sick")).unwrap();
    eventually("it was back", || listed(&site).len() == 2);

    site.json(&["update", "INSERT DATA { <urn:gridmatch:activity:decorate> gm:revoked true }"]);
    assert!(ada(&["run", "--have", "Name=x", "--want", "Greeting"]).err.contains("`decorate` is revoked"));
    assert_eq!((listed(&site)[0].as_str(), site.run(&["match", "runs: decorate"]).status), ("decorate b revoked", 1));

    assert_eq!(ada(&["undeploy", "greet", "--node", "b"]).status, 3);
    site.json(&["undeploy", "greet", "--node", "b"]);
    assert!(listed(&site).len() == 1 && site.path("removed").exists());
}

#[test]
fn a_failed_install_registers_nothing_and_none_runs_without_the_owners_leave() {
    let site = site("", &"0".repeat(64));
    let refused = site.run(&["run", "--have", "Name=x", "--want", "Greeting"]);
    assert!(
        refused.status == 1 && refused.err.contains("its owner would add `recipes = [\"decorate@"),
        "{}",
        refused.err
    );
    site.write("agent.toml", "recipes = ['*']\nstate = 'state'");
    let failed = site.run(&["deploy", "greet", "--config", "agent.toml"]);
    assert!(
        failed.status == 3
            && failed.err.contains(&format!("the step `fetch`: the SHA-256 of decorate is {}", checksum())),
        "{}",
        failed.err
    );
    let failed = site.run(&["run", "--have", "Name=x", "--want", "Greeting", "--config", "agent.toml"]);
    assert!(failed.status == 3 && failed.err.contains("`greet` failed: it could not be deployed"), "{}", failed.err);
    assert_eq!((listed(&site).len(), std::fs::read_dir(site.path("state/tools")).unwrap().count()), (0, 0));
}

#[test]
fn a_deployment_expires_and_a_prompt_that_nobody_answers_runs_into_the_time_out() {
    let site = Site::live(
        r#"concept brief : PosixActivity { concept Recipe { lifetime = 4s, concept RecipeStep { command = "true" } } }
           concept nosy : PosixActivity { concept Recipe { concept RecipeStep { command = "sh -c 'printf Name:; read x'", timeout = 1s } } }
           concept piped : PosixActivity { concept Recipe { concept RecipeStep { command = "cat x | sh" } } }"#,
        "",
    );
    let server = site.serve(&[]);
    let _agent = site.agent(&server, "n", "recipes = ['*']");
    eventually("it took work", || site.run(&["deploy", "brief", "--node", "n"]).status == 0);
    eventually("it expired", || listed(&site).is_empty());
    assert!(site.run(&["deploy", "nosy", "--node", "n"]).err.contains("`sh` was killed after 1s: Name:"));
    assert!(
        site.run(&["deploy", "piped", "--node", "n"])
            .err
            .contains("the recipe of `piped`: `cat x | sh`: `|` needs a shell")
    );
    assert_eq!(listed(&site), ["nosy n failed"]);
}

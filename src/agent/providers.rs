//! Evaluates the information providers that a node's description names. A description can only ask for a provider: the
//! owner's configuration decides which programs run.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::Config;
use super::process::Call;
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::local::Report;

static CALL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(\w+)((?:\.\w+)*)\((.*)\)$").expect("a valid pattern"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{(\w+)\}").expect("a valid pattern"));

/// Evaluates a provider call such as `os.name()`, or a text with `${NAME}` variables. `values` are the machine's live
/// values.
pub fn provide(expression: &str, config: &Config, machine: &Report, values: &BTreeMap<String, f64>) -> Result<String> {
    let Some((_, [provider, methods, arguments])) = CALL.captures(expression).map(|found| found.extract()) else {
        return substitute(expression, |name| match name {
            "HOSTNAME" => Ok(machine.name.clone()),
            _ if !config.variables.iter().any(|it| it == name) => {
                Err(not_allowed(&format!("the variable `{name}`"), "variables"))
            }
            _ => std::env::var(name).map_err(|cause| Error::new(Code::NotFound, format!("`{name}`: {cause}"))),
        });
    };
    let method = methods.trim_start_matches('.');
    let Some(command) = config.providers.get(provider) else {
        return probed(provider, method, machine, values)
            .ok_or_else(|| not_allowed(&format!("the provider `{provider}`"), "providers"));
    };
    let arguments = arguments.split(',').map(|it| it.trim().trim_matches(['"', '\''])).filter(|it| !it.is_empty());
    if arguments.clone().any(|it| it.starts_with('-')) {
        return Err(Error::new(Code::BadValue, "a provider's argument cannot be an option"));
    }
    let words = command.0.iter().map(String::as_str).chain(Some(method).filter(|it| !it.is_empty())).chain(arguments);
    result_of(Call::of(words))
}

/// Runs a program, and returns the last non-empty line that it prints.
pub fn result_of(call: Call) -> Result<String> {
    let line = call
        .output()?
        .lines()
        .map(str::trim)
        .rfind(|line| !line.is_empty())
        .map(|line| line.chars().take(2_000).collect());
    line.ok_or_else(|| Error::new(Code::BadValue, "it printed nothing"))
}

/// Puts a value in the place of each `${NAME}`.
pub fn substitute(text: &str, value_of: impl Fn(&str) -> Result<String>) -> Result<String> {
    let mut filled = String::new();
    let mut done = 0;
    for found in VARIABLE.captures_iter(text) {
        filled += &(text[done..found.get_match().start()].to_owned() + &value_of(&found[1])?);
        done = found.get_match().end();
    }
    Ok(filled + &text[done..])
}

/// The built-in providers, which answer from what the agent has already probed and run no program.
fn probed(provider: &str, method: &str, machine: &Report, values: &BTreeMap<String, f64>) -> Option<String> {
    match (provider, method) {
        ("os", "name") => Some(machine.distribution.clone()),
        ("os", "version") => machine.system_version.clone(),
        ("os", "release" | "kernel") => machine.kernel.clone(),
        ("cpu", "clockSpeed") => machine.clock.map(|it| it.to_string()),
        ("cpu", "model") => machine.cpu_model.clone(),
        ("cpu", "vendor") => machine.cpu_vendor.clone(),
        ("ce" | "host", "totalCPUs") => machine.cpus.map(|it| it.to_string()),
        ("ce" | "host", "memory") => machine.memory.map(|it| it.to_string()),
        ("ce" | "host", live) => values.get(live).map(f64::to_string),
        _ => None,
    }
}

fn not_allowed(what: &str, key: &str) -> Error {
    Error::new(Code::Forbidden, format!("{what} is not among the `{key}` in the agent's configuration"))
}

//! Writes an attempt at a step as a script for `sh`, which every node and batch system has. All access to the user's
//! files is in the script, so it happens with the user's rights. Every text is quoted.

use std::collections::BTreeMap;

use super::record::RunRecord;
use crate::base::diagnostic::Result;
use crate::base::shell::quoted;
use crate::knowledge::import::requests::Program;

/// The exit status of a script that could not even open its log.
pub const NO_FOLDER: u8 = 97;
/// The exit status of a script whose command must not run twice, and has been started before.
const STARTED_BEFORE: u8 = 96;

/// The environment that a step's script sets up on its node.
pub struct Surroundings {
    pub variables: BTreeMap<&'static str, String>,
    /// The folders of the executables that are deployed for the step. They are put first in `PATH`.
    pub path: Vec<String>,
}

impl RunRecord {
    /// Writes the script for the latest attempt at a step.
    pub fn script(&self, stage: usize, surroundings: &Surroundings) -> Result<String> {
        let place = self.place(stage);
        let log = quoted(&format!("{place}.log"));
        let folder = quoted(place.rsplit_once('/').map_or(".", |it| it.0));
        let mut lines = vec![
            "set -e".to_owned(),
            // The run's folder and its logs are private. The command itself keeps the user's umask.
            format!(
                "cd {} && (umask 077 && mkdir -p {folder} && touch {log}) || exit {NO_FOLDER}",
                quoted(&self.folder)
            ),
            format!("exec >>{log} 2>&1 </dev/null"),
        ];
        // All of a step's processes get the warning, but it is meant for the tool alone.
        lines.extend(self.warning.filter(|it| it.is_for_all).map(|it| format!("trap '' {}", it.signal)));
        // An agent can die after it has started the command, and before the broker has heard of that. So the script
        // leaves a marker folder, which stops a second start.
        if self.runs_once && self.worker.is_none() {
            let complaint = "echo 'gridmatch: the command was started before, and is not run twice'";
            lines.push(format!(
                "mkdir -m 700 {folder}/started 2>/dev/null || {{ {complaint}; exit {STARTED_BEFORE}; }}"
            ));
        }
        let own = self.program.iter().flat_map(|it| &it.environment).chain(&self.environment);
        let variables =
            own.map(|(name, value)| (&**name, value)).chain(surroundings.variables.iter().map(|(a, b)| (*a, b)));
        lines.extend(variables.map(|(name, value)| format!("export {name}={}", quoted(value))));
        lines.extend(surroundings.path.iter().map(|folder| format!("export PATH={}:\"$PATH\"", quoted(folder))));
        match &self.program {
            Some(program) => lines.extend(program_lines(program)),
            None => lines.extend(self.step_lines(stage)?),
        }
        Ok(lines.join("\n") + "\n")
    }
}

/// The lines that run a plain command, with its redirections and in its directory.
fn program_lines(Program { words, input, output, error, directory, .. }: &Program) -> Vec<String> {
    let redirections = [("<", input), (">", output), ("2>", error)].map(|(sign, path)| match path {
        Some(_) if sign == "2>" && error == output => Some("2>&1".to_owned()),
        path => Some(format!("{sign}{}", quoted(path.as_ref()?))),
    });
    let command: Vec<_> = words.iter().map(|word| quoted(word)).chain(redirections.into_iter().flatten()).collect();
    let directory = directory.iter().map(|it| format!("mkdir -p -- {0}; cd -- {0}", quoted(it)));
    directory.chain([format!("exec {}", command.join(" "))]).collect()
}

//! Writes an attempt at a step as a script for `sh`, which every node and batch system has. All access to the user's
//! files is in the script, so it happens with the user's rights. Every text is quoted.

use std::collections::BTreeMap;

use super::record::{RunRecord, file_name};
use crate::api::{Origin, Step};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::requests::Program;
use crate::synthesis::{CommandLine, Piece, Word};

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

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub fn check_variable(name: &str) -> Result<()> {
    let is_name =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some(()).ok_or_else(|| Error::new(Code::BadValue, format!("`{name}` cannot be a variable's name")))
}

/// The step's command, if it has one that can be run.
pub fn command_of(step: &Step) -> Result<CommandLine> {
    let unknown = || Error::new(Code::NoMatch, format!("no command is known for `{}`", step.name));
    let about = |error: Error| error.about(format!("the command of `{}`", step.name));
    let line = CommandLine::of(step, step.command.as_deref().ok_or_else(unknown)?).map_err(about)?;
    let is_many = |piece: &Piece| matches!(piece, Piece::Input(at) if step.inputs[*at].collection);
    if line.words.iter().filter(|word| word.len() > 1).chain(&line.input).flatten().any(is_many) {
        return Err(about(Error::new(Code::BadValue, "a collection has to be an argument of its own")));
    }
    Ok(line)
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

    /// The path of a step's output within its attempt's folder, or that folder itself if the output is many files.
    /// Returns `None` if the origin is a workflow's input.
    pub fn output_path(&self, Origin { step, position }: Origin) -> Option<String> {
        let place = self.place(step?);
        let step = &self.stages[step?].step;
        let is_many = step.for_each.is_some() || step.outputs[position].collection;
        Some(if is_many { place } else { format!("{place}/{}", output_name(step, position)) })
    }

    /// The folder for the outputs of the latest attempt at a step.
    fn place(&self, stage: usize) -> String {
        self.attempt_path(stage, self.stages[stage].attempts.len().saturating_sub(1))
    }

    /// The lines that run a workflow's step, check that it wrote its outputs, and copy the wanted ones to their
    /// targets.
    fn step_lines(&self, stage: usize) -> Result<Vec<String>> {
        let step = &self.stages[stage].step;
        let place = quoted(&self.place(stage));
        let line = command_of(step)?;
        let word = |word: &Word| {
            let pieces = word.iter().map(|piece| match *piece {
                Piece::Text(ref text) => quoted(text),
                Piece::Output(at) => quoted(&output_name(step, at)),
                Piece::Input(at) if step.for_each == Some(at) => "\"$member\"".to_owned(),
                Piece::Input(at) => match step.inputs[at].from {
                    Some(origin) => self.datum(origin),
                    None => quoted(step.inputs[at].default.as_deref().unwrap_or_default()),
                },
            });
            pieces.collect::<String>()
        };
        let redirections =
            [("<", &line.input), (">", &line.output)].map(|(sign, to)| Some(format!("{sign}{}", word(to.as_ref()?))));
        let command: Vec<_> = line.words.iter().map(word).chain(redirections.into_iter().flatten()).collect();
        let mut body = vec![format!("(exec {})", command.join(" "))];
        for (at, output) in step.outputs.iter().enumerate() {
            let name = quoted(&output_name(step, at));
            let many = if output.collection { "*" } else { "" };
            let complaint = quoted(&format!("the output `{}` was not written", output.name));
            body.push(format!("set -- {name}{many}; [ -e \"$1\" ] || {{ printf '%s\\n' {complaint}; exit 1; }}"));
        }
        // Every step first checks the paths to which the run's outputs will be copied, so that a mistyped path is found
        // before all the work is done.
        let targets =
            self.flow.outputs.iter().filter(|(output, _)| !output.collection).filter_map(|it| it.1.as_deref());
        let checks = targets.map(|target| {
            let folder = target.rsplit_once('/').map_or(".", |it| it.0);
            let complaint = format!("{target} is a folder, or in none");
            let [target, folder, complaint] = [target, &format!("{folder}/"), &complaint].map(quoted);
            format!("[ ! -d {target} ] && [ -d {folder} ] || {{ printf '%s\\n' {complaint}; exit 1; }}")
        });
        let mut lines: Vec<_> = checks.chain([format!("mkdir -p {place}; cd {place}")]).collect();
        match step.for_each.and_then(|at| step.inputs[at].from) {
            // Each member of the collection gets a numbered folder. All numbers have seven digits, so that the folders
            // sort in the members' order.
            Some(origin) => lines.push(format!(
                "number=1000000\nfor member in {}; do\nnumber=$((number + 1)); mkdir -p $number; cd $number\n{}\ncd ..\ndone",
                self.datum(origin),
                body.join("\n")
            )),
            None => lines.extend(body),
        }
        for (output, target) in &self.flow.outputs {
            let Some((origin, target)) = output.from.filter(|it| it.step == Some(stage)).zip(target.as_deref()) else {
                continue;
            };
            let files = self.datum(origin);
            let target = quoted(target);
            lines.push(if output.collection {
                format!(
                    "mkdir -p {target}; number=1000000\nfor member in {files}; do\nnumber=$((number + 1)); cp -R \"$member\" {target}/${{number#1}}\ndone"
                )
            } else {
                format!("cp -R {files} {target}")
            });
        }
        Ok(lines)
    }

    /// The shell words for the files or values of a workflow's input or a step's output.
    fn datum(&self, Origin { step, position }: Origin) -> String {
        let Some(stage) = step else {
            return self.flow.given[position].iter().map(|it| quoted(it)).collect::<Vec<_>>().join(" ");
        };
        let step = &self.stages[stage].step;
        let each = step.for_each.map_or("", |_| "*/");
        let many = if step.outputs[position].collection { "*" } else { "" };
        format!("{}/{each}{}{many}", quoted(&self.place(stage)), quoted(&output_name(step, position)))
    }
}

fn output_name(step: &Step, at: usize) -> String {
    format!("out{}_{}", at + 1, file_name(&step.outputs[at].name))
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

//! Writes the part of a script that runs one step of a workflow: it checks the inputs, runs the tool, checks the outputs
//! and copies the wanted ones. Every text is quoted.
//!
//! An output is a file in its step's folder. That of a CWL tool is a link to a file which keeps the tool's name for it.

use serde_json::json;

use super::record::{RunRecord, file_name};
use crate::api::agents::TaskState;
use crate::api::{Argument, CwlTool, Origin, Step};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::shell::quoted;
use crate::synthesis::{CommandLine, Piece, Word};

/// The exit status of a script one of whose own checks has failed. The last line of its log then says which.
const CHECK_FAILED: u8 = 95;
/// What that line starts with.
const COMPLAINT: &str = "gridmatch: ";
/// The program that hands a step to cwltool.
const CWL_STEP: &str = include_str!("cwl_step.py");

/// `stem FILE` prints a file's name without its folder and its ending. `beside FILE PATTERN` prints the path of a secondary
/// file, where each `^` of the pattern takes one ending off.
const FUNCTIONS: &str = r#"stem() (name=${1##*/}; name=${name%.gz}; case $name in ?*.*) name=${name%.*};; esac; printf %s "$name")
beside() (
file=$1 pattern=${2%\?}
while [ "${pattern#^}" != "$pattern" ]; do
pattern=${pattern#^}; case ${file##*/} in ?*.*) file=${file%.*};; esac
done
printf %s "$file$pattern"
)"#;

/// The cause, if a task ended because a check of its script failed.
pub fn failed_check<'a>(state: &TaskState, log: Option<&'a str>) -> Option<&'a str> {
    log.filter(|_| *state == TaskState::Exited(CHECK_FAILED))?.lines().next_back()?.strip_prefix(COMPLAINT)
}

/// Fails unless the step has a command that can be run.
pub fn check_command(step: &Step) -> Result<()> {
    if step.cwl.is_some() { Ok(()) } else { command_of(step).map(drop) }
}

fn command_of(step: &Step) -> Result<CommandLine> {
    let unknown = || Error::new(Code::NoMatch, format!("no command is known for `{}`", step.name));
    let about = |error: Error| error.about(format!("the command of `{}`", step.name));
    let line = CommandLine::of(step, step.command.as_deref().ok_or_else(unknown)?).map_err(about)?;
    let is_many = |piece: &Piece| matches!(piece, Piece::Input(at) if step.inputs[*at].collection);
    if line.words.iter().filter(|word| word.len() > 1).chain(&line.input).flatten().any(is_many) {
        return Err(about(Error::new(Code::BadValue, "a collection has to be an argument of its own")));
    }
    if step.outputs.iter().any(|output| output.collection && !output.secondary_files.is_empty()) {
        return Err(about(Error::new(Code::Unsupported, "an output that is a collection cannot have secondary files")));
    }
    Ok(line)
}

fn output_name(step: &Step, at: usize) -> String {
    let output = &step.outputs[at];
    let extension = if step.cwl.is_some() { String::new() } else { output.safe_extension() };
    format!("out{}_{}{extension}", at + 1, file_name(&output.name))
}

/// The line that ends the script unless `test` holds.
fn check(test: &str, complaint: &str) -> String {
    format!("{test} || fail {}", quoted(complaint))
}

/// The lines that check that the secondary files of `argument` lie beside `file`, which is a shell word.
fn check_secondary_files(argument: &Argument, file: &str, lack: &str) -> Vec<String> {
    let required = argument.secondary_files.iter().filter(|pattern| !pattern.ends_with('?'));
    let line = |pattern: &String| {
        let complaint = format!("the secondary file `{pattern}` of `{}` {lack}", argument.name);
        check(&format!("[ -e \"$(beside {file} {})\" ]", quoted(pattern)), &complaint)
    };
    required.map(line).collect()
}

impl RunRecord {
    /// The path of a step's output within its attempt's folder, or that folder itself if the output is many files.
    /// Returns `None` if the origin is a workflow's input.
    pub fn output_path(&self, Origin { step, position }: Origin) -> Option<String> {
        let place = self.place(step?);
        let step = &self.stages[step?].step;
        let is_many = step.for_each.is_some() || step.outputs[position].collection;
        Some(if is_many { place } else { format!("{place}/{}", output_name(step, position)) })
    }

    /// The folder for the outputs of the latest attempt at a step.
    pub(super) fn place(&self, stage: usize) -> String {
        self.attempt_path(stage, self.stages[stage].attempts.len().saturating_sub(1))
    }

    pub(super) fn step_lines(&self, stage: usize) -> Result<Vec<String>> {
        let step = &self.stages[stage].step;
        let place = quoted(&self.place(stage));
        let mut lines =
            vec![format!("fail() {{ printf '\\n{COMPLAINT}%s\\n' \"$1\"; exit {CHECK_FAILED}; }}\n{FUNCTIONS}")];
        lines.extend(self.target_checks());
        lines.push(format!("mkdir -p {place}; cd {place}"));
        let mut body = match &step.cwl {
            Some(tool) => self.cwl_lines(step, tool),
            None => self.command_lines(step)?,
        };
        body.extend(self.output_checks(stage));
        match step.for_each.and_then(|at| step.inputs[at].from) {
            // Each member of the collection gets a numbered folder, which also holds the member's name.
            Some(origin) => {
                let enter = "mkdir -p $number; cd $number; printf %s \"$name\" >.name";
                lines.push(self.for_each_member(origin, &format!("{enter}\n{}\ncd ..", body.join("\n"))));
            }
            None => lines.extend(body),
        }
        for (output, target) in &self.flow.outputs {
            if let Some((origin, target)) = output.from.filter(|it| it.step == Some(stage)).zip(target.as_deref()) {
                lines.push(self.copy_lines(origin, output.collection, &quoted(target)));
            }
        }
        Ok(lines)
    }

    /// Every step first checks the paths to which the run's outputs will be copied, so that a mistyped path is found before
    /// all the work is done.
    fn target_checks(&self) -> impl Iterator<Item = String> {
        self.flow.outputs.iter().filter(|(output, _)| !output.collection).filter_map(|(output, target)| {
            let target = target.as_deref()?;
            let folder = format!("{}/", target.trim_end_matches('/').rsplit_once('/').map_or(".", |it| it.0));
            // An earlier step may have put a wanted directory there already.
            let is_free = if output.directory { String::new() } else { format!("[ ! -d {} ] && ", quoted(target)) };
            Some(check(&format!("{is_free}[ -d {} ]", quoted(&folder)), &format!("{target} is a folder, or in none")))
        })
    }

    /// The shell words for the input at position `at` of a step.
    fn input_words(&self, step: &Step, at: usize) -> String {
        match step.inputs[at].from {
            Some(_) if step.for_each == Some(at) => "\"$member\"".to_owned(),
            Some(origin) => self.datum(origin),
            None => quoted(step.inputs[at].default.as_deref().unwrap_or_default()),
        }
    }

    fn command_lines(&self, step: &Step) -> Result<Vec<String>> {
        let line = command_of(step)?;
        let mut lines = Vec::new();
        for (at, input) in step.inputs.iter().enumerate().filter(|(_, input)| input.from.is_some()) {
            let checks = check_secondary_files(input, "\"$input\"", "is missing").join("\n");
            lines.extend(
                (!checks.is_empty())
                    .then(|| format!("for input in {}; do\n{checks}\ndone", self.input_words(step, at))),
            );
        }
        for (at, output) in step.outputs.iter().enumerate().filter(|(_, output)| !output.collection) {
            let name = quoted(&output_name(step, at));
            lines.extend(output.directory.then(|| format!("mkdir -p {name}")));
            lines.extend(output.prefix_only.then(|| format!(": >{name}")));
        }
        let word = |word: &Word| {
            let pieces = word.iter().map(|piece| match *piece {
                Piece::Text(ref text) => quoted(text),
                Piece::Output(at) => quoted(&output_name(step, at)),
                Piece::Input(at) => self.input_words(step, at),
            });
            pieces.collect::<String>()
        };
        let redirections =
            [("<", &line.input), (">", &line.output)].map(|(sign, to)| Some(format!("{sign}{}", word(to.as_ref()?))));
        let command: Vec<_> = line.words.iter().map(word).chain(redirections.into_iter().flatten()).collect();
        let hear_warning = self.warning.map(|it| format!("trap - {}; ", it.signal)).unwrap_or_default();
        lines.push(format!("({hear_warning}exec {})", command.join(" ")));
        Ok(lines)
    }

    /// The lines that hand a step to cwltool. `cwl_step.py` says what its arguments are.
    fn cwl_lines(&self, step: &Step, tool: &CwlTool) -> Vec<String> {
        let fed = || step.inputs.iter().enumerate().filter_map(|(at, input)| Some((at, input, input.from?)));
        let inputs = fed().map(|(_, input, from)| {
            let Argument { name, cwl_type, collection, format, .. } = input;
            json!({ "name": name, "type": cwl_type, "many": collection, "format": format, "made": from.step.is_some() })
        });
        let outputs = step.outputs.iter().enumerate().map(
            |(at, output)| json!({ "name": output.name, "link": output_name(step, at), "many": output.collection }),
        );
        let described = json!({ "tool": tool, "folder": self.folder, "inputs": Vec::from_iter(inputs), "outputs": Vec::from_iter(outputs) });
        let words: String = fed().map(|(at, ..)| format!(" '' {}", self.input_words(step, at))).collect();
        vec![
            check("command -v cwltool >/dev/null", "cwltool is not on the PATH"),
            check("command -v python3 >/dev/null", "python3, which cwltool needs, is not on the PATH"),
            format!("printf %s {} >step.json", quoted(&described.to_string())),
            format!("python3 -c {}{words}", quoted(CWL_STEP)),
        ]
    }

    /// The lines that check that the step has written each output that it must, or that is needed.
    fn output_checks(&self, stage: usize) -> Vec<String> {
        let step = &self.stages[stage].step;
        let takers = self.stages.iter().flat_map(|it| &it.step.inputs).chain(self.flow.outputs.iter().map(|it| &it.0));
        let is_needed = |position| takers.clone().any(|it| it.from == Some(Origin { step: Some(stage), position }));
        let mut lines = Vec::new();
        for (at, output) in step.outputs.iter().enumerate() {
            // cwltool has checked the outputs that its tool must give.
            if (output.optional || step.cwl.is_some()) && !is_needed(at) {
                continue;
            }
            let name = quoted(&output_name(step, at));
            let is_own = step.cwl.is_none() && !output.collection;
            let test = match output.collection {
                true => format!("set -- {name}*; [ -e \"$1\" ]"),
                false if output.directory && is_own => format!("[ -n \"$(ls -A {name})\" ]"),
                false => format!("[ -e {name} ]"),
            };
            lines.push(check(&test, &format!("it exited with 0, but did not write its output `{}`", output.name)));
            lines.extend(check_secondary_files(output, &name, "was not written").into_iter().filter(|_| is_own));
        }
        lines
    }

    /// The lines that copy a wanted output to `target`, which is a shell word. A collection goes into that folder, where
    /// each member is named after the input that it was made from.
    fn copy_lines(&self, origin: Origin, is_many: bool, target: &str) -> String {
        let Some(output) = origin.step.map(|stage| &self.stages[stage].step.outputs[origin.position]) else {
            return String::new();
        };
        let copy = |from: &str, to: &str| {
            let secondary = output.secondary_files.iter().map(|pattern| {
                let [from, to] = [from, to].map(|file| format!("\"$(beside {file} {})\"", quoted(pattern)));
                format!("\n[ ! -e {from} ] || cp -R {from} {to}")
            });
            let is_free = format!("[ ! -d {to} ] || fail {to}' is a folder'");
            format!("{is_free}\ncp -R {from} {to}{}", secondary.collect::<String>())
        };
        if !is_many {
            return copy(&self.datum(origin), target);
        }
        let ending = match &output.extension {
            Some(_) => quoted(&Argument { collection: false, ..output.clone() }.safe_extension()),
            None => "${base#\"$(stem \"$member\")\"}".to_owned(),
        };
        let given: Vec<_> = self.flow.given.iter().flatten().map(|path| quoted(path)).collect();
        let body = [
            "mkdir -p .names; mkdir \".names/$name\" 2>/dev/null || name=$name-${number#1}".to_owned(),
            format!("base=${{member##*/}}; copy={target}/$name{ending}"),
            format!("for given in {}; do", given.join(" ")),
            "[ ! \"$given\" -ef \"$copy\" ] || fail \"$copy would be written over an input\"\ndone".to_owned(),
            copy("\"$member\"", "\"$copy\""),
        ];
        format!("mkdir -p {target}; rm -rf .names\n{}", self.for_each_member(origin, &body.join("\n")))
    }

    /// The lines that run `body` for each member of a collection, with its path in `member` and its name in `name`. All
    /// values of `number` have seven digits, so that they sort in the members' order.
    fn for_each_member(&self, origin: Origin, body: &str) -> String {
        let maker = origin.step.map(|stage| &self.stages[stage].step);
        let follow = if maker.is_some_and(|step| step.cwl.is_some()) { "member=$(readlink \"$member\"); " } else { "" };
        let naming = match maker {
            Some(step) if step.for_each.is_some() => format!("name=$(cat \"${{member%/*}}/.name\"); {follow}"),
            Some(step) if step.cwl.is_none() => "name=${number#1}; ".to_owned(),
            _ => format!("{follow}name=$(stem \"$member\"); "),
        };
        let members = self.datum(origin);
        format!("number=1000000\nfor member in {members}; do\nnumber=$((number + 1)); {naming}\n{body}\ndone")
    }

    /// The shell words for the files or values of a workflow's input or a step's output.
    fn datum(&self, Origin { step, position }: Origin) -> String {
        let Some(stage) = step else {
            return self.flow.given[position].iter().map(|it| quoted(it)).collect::<Vec<_>>().join(" ");
        };
        let step = &self.stages[stage].step;
        let each = step.for_each.map_or("", |_| "*/");
        let many = if step.outputs[position].collection { "*" } else { "" };
        let path = format!("{}/{each}{}{many}", quoted(&self.place(stage)), quoted(&output_name(step, position)));
        if step.cwl.is_some() && each.is_empty() && many.is_empty() { format!("\"$(readlink {path})\"") } else { path }
    }
}

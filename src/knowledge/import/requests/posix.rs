//! Reads what a JSDL job runs, from its `POSIXApplication` or `HPCProfileApplication`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Code, Result};
use crate::base::values::Seconds;
use crate::knowledge::import::{File, xml};

/// A program with its arguments. Its paths are relative to the run's folder. It is stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Program {
    /// The executable, followed by its arguments.
    pub words: Vec<String>,
    pub input: Option<String>,
    pub output: Option<String>,
    pub error: Option<String>,
    pub directory: Option<String>,
    pub environment: BTreeMap<String, String>,
    pub wall_time: Option<Seconds>,
}

/// Reads the program of a JSDL job. No element is dropped silently: the job is refused if one cannot be honoured.
pub fn program(file: File<'_>) -> Result<Program> {
    let document = xml::parse(file)?;
    let find = |names: &[&str]| document.descendants().find(|it| it.is_element() && names.contains(&xml::name(*it)));
    if let Some(staging) = find(&["DataStaging"]) {
        let error = xml::error(file, staging, Code::Unsupported, "`DataStaging` cannot be honoured");
        return Err(error.with_help("put the files in the run's folder, and take the element out"));
    }
    let application = find(&["POSIXApplication", "HPCProfileApplication"]);
    let (application, executable) =
        application.and_then(|it| Some((it, xml::field(it, "Executable")?))).ok_or_else(|| {
            xml::error(
                file,
                document.root_element(),
                Code::BadValue,
                "this job has no POSIXApplication with an Executable",
            )
        })?;
    let mut program = Program { words: vec![executable.to_owned()], ..Program::default() };
    for element in xml::elements(application) {
        let text = xml::text(element).to_owned();
        let refusal = |what: &str| xml::error(file, element, Code::Unsupported, format!("{what} cannot be honoured"));
        match (xml::name(element), element.attribute("name")) {
            _ if element.has_attribute("filesystemName") => return Err(refusal("a path within a named file system")),
            ("Executable", _) => {}
            ("Argument", _) => program.words.push(text),
            ("Input", _) => program.input = Some(text),
            ("Output", _) => program.output = Some(text),
            ("Error", _) => program.error = Some(text),
            ("WorkingDirectory", _) => program.directory = Some(text),
            ("Environment", Some(name)) => {
                program.environment.insert(name.to_owned(), text);
            }
            ("WallTimeLimit", _) => {
                let length = Seconds::parse(&format!("{text}s"));
                program.wall_time = Some(length.map_err(|it| xml::error(file, element, it.code(), it.message()))?);
            }
            (other, _) => return Err(refusal(&format!("`{other}`"))),
        }
    }
    Ok(program)
}

//! Reads the configurations and the constraint files of APE, the Automated Pipeline Explorer, into a request.

use serde_json::{Map, Value};

use super::compose::Datum;
use super::method::{DataTest, Place, SequenceRule, Subject, ToolSet, WireTest};
use super::request::{MAX_CONSTRAINTS, Resolved};
use super::selection::Selector;
use crate::api::File;
use crate::base::diagnostic::{Code, Error, Result, bad, is_slip_of};
use crate::base::values::TermId;
use crate::knowledge::concept::ast::{Name, NameForm};
use crate::knowledge::import;

/// The key of a datum that holds its label, and not a class.
const LABEL: &str = "APE_label";
/// The keys of a file that change which workflows are found.
const KEYS: [&str; 8] = [
    "constraints",
    "constraints_path",
    "inputs",
    "outputs",
    "solution_length",
    "use_workflow_input",
    "use_all_generated_data",
    "tool_seq_repeat",
];
const SEQUENCE_TEMPLATES: [(&str, Place); 5] = [
    ("ite_m", Place::Later),
    ("itn_m", Place::NeverLater),
    ("depend_m", Place::Earlier),
    ("next_m", Place::Next),
    ("prev_m", Place::Previous),
];

/// Adds what the files say to `request`. A key of a later file replaces that of an earlier one, and constraints add up.
pub fn add_to(request: &mut Resolved, selector: Selector<'_, '_>, files: &[File]) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let mut settings = Map::new();
    let mut constraints = Vec::new();
    for file in files {
        // APE's own files have trailing commas, which YAML allows and JSON does not.
        let source = import::File { path: &file.path, origin: &file.path, text: &file.text };
        let Value::Object(mut own) = source.yaml()? else {
            return bad(format!("{} is neither a configuration nor a constraint file of APE", file.path));
        };
        check_keys(&own).map_err(|error| error.about(&file.path))?;
        let listed = own.remove("constraints").into_iter().flat_map(|it| entries(&it).to_vec());
        constraints.extend(listed.zip(1..).map(|(it, number)| (format!("{}: constraint {number}", file.path), it)));
        settings.extend(own);
    }
    if constraints.len() > MAX_CONSTRAINTS / 2 {
        return Err(Error::new(
            Code::TooLarge,
            format!("APE's files have at most {} constraints", MAX_CONSTRAINTS / 2),
        ));
    }
    if let (Some(path), 1) = (settings.get("constraints_path").and_then(Value::as_str), files.len()) {
        return bad(format!("the configuration takes its constraints from {path}, which was not given"));
    }

    let mut reader = Reader { selector, request, settings, labels: Vec::new() };
    reader.data()?;
    reader.rules()?;
    let mut unsupported = Vec::new();
    for (place, constraint) in &constraints {
        let template = constraint["constraintid"].as_str().unwrap_or_default();
        if !reader.constraint(template, entries(&constraint["parameters"])).map_err(|it| it.about(place))? {
            let formula = constraint["formula"].as_str().unwrap_or_default().trim();
            unsupported.push(format!("{place}: `{template}` {formula}").trim_end().to_owned());
        }
    }
    reader.add_implied_uses();
    if unsupported.is_empty() {
        return Ok(());
    }
    let error = Error::new(Code::Unsupported, "these constraints cannot be honoured").with_notes(unsupported);
    Err(error.with_help("take them out, or write them with APE's templates on operations"))
}

/// Fails on a key that is nearly one of [`KEYS`], and on a list that is none. APE has many other keys, which are passed over.
fn check_keys(file: &Map<String, Value>) -> Result<()> {
    for (key, value) in file {
        let is_near = |known: &&str| known != key && (known.eq_ignore_ascii_case(key) || is_slip_of(key, known));
        if let Some(meant) = KEYS.into_iter().find(is_near) {
            return bad(format!("`{key}` is not a key of APE; did you mean `{meant}`?"));
        }
        if ["constraints", "inputs", "outputs"].contains(&key.as_str()) && !value.is_array() && !value.is_null() {
            return bad(format!("`{key}` is not a list"));
        }
    }
    Ok(())
}

fn entries(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// All the texts in a value, at any depth.
fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

struct Reader<'r, 'a, 's> {
    selector: Selector<'a, 's>,
    request: &'r mut Resolved,
    settings: Map<String, Value>,
    /// Each label of a given datum, with that datum's position.
    labels: Vec<(String, usize)>,
}

impl Reader<'_, '_, '_> {
    /// A setting in lower case. APE's files write booleans and numbers with quotes and without.
    fn word(value: Option<&Value>) -> Option<String> {
        value.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_lowercase))
    }

    fn list(&self, key: &str) -> Vec<Value> {
        self.settings.get(key).map_or(Vec::new(), |list| entries(list).to_vec())
    }

    fn class(&self, name: &str) -> Result<TermId> {
        let schema = self.selector.schema;
        if name.contains("://") {
            return schema.class_called(name);
        }
        schema.foreign_class(Name { text: name, form: NameForm::Local(name) })
    }

    /// The classes that a datum's description lists, one list for each dimension.
    fn dimensions(&self, datum: &Value) -> Result<Vec<Vec<TermId>>> {
        let lists = match datum {
            Value::Object(fields) => fields.iter().filter(|(key, _)| *key != LABEL).map(|(_, it)| texts(it)).collect(),
            other => vec![texts(other)],
        };
        let lists = lists.into_iter().filter(|names| !names.is_empty());
        lists.map(|names| names.into_iter().map(|name| self.class(name)).collect()).collect()
    }

    fn datum(&self, described: &Value) -> Result<Datum> {
        let classes = self.dimensions(described)?.concat();
        if classes.is_empty() {
            return bad(format!("the datum {described} has no class"));
        }
        Ok(Datum { text: texts(described).join("+"), classes, is_collection: false, assumed: Vec::new() })
    }

    /// Adds the given and the wanted data.
    fn data(&mut self) -> Result<()> {
        let inputs = self.list("inputs");
        if !inputs.is_empty() && (!self.request.have.is_empty() || !self.request.may_use.is_empty()) {
            return bad("the configuration has `inputs`, so the request cannot have data of its own");
        }
        let taxonomy = self.selector.schema.taxonomy();
        let roots = self.list("dataDimensionsTaxonomyRoots");
        let mut given = Vec::new();
        for input in &inputs {
            let mut datum = self.datum(input)?;
            // APE lets a datum be of any class in a dimension that its description leaves out.
            for root in roots.iter().flat_map(texts).filter(|root| input.get(root).is_none()) {
                let root = self.class(root)?;
                if !datum.classes.iter().any(|class| taxonomy.is_under(*class, root)) {
                    datum.assumed.extend(taxonomy.descendants(root));
                }
            }
            self.labels.extend(texts(&input[LABEL]).into_iter().map(|label| (label.to_owned(), given.len())));
            given.push(datum);
        }
        match Self::word(self.settings.get("use_workflow_input")).as_deref() {
            None | Some("all") => self.request.have.extend(given),
            Some("none") => self.request.may_use.extend(given),
            Some("one") => {
                let any = DataTest { choices: Vec::new(), among_given: Some((0..given.len()).collect()) };
                self.request.method.require(Subject::Data(any));
                self.request.may_use.extend(given);
            }
            Some(other) => return bad(format!("`use_workflow_input` is all, one or none, and not `{other}`")),
        }
        for output in self.list("outputs") {
            if self.dimensions(&output)?.iter().any(|classes| classes.len() > 1) {
                return Err(Error::new(Code::Unsupported, format!("the output {output} has alternative classes")));
            }
            self.request.want.push(self.datum(&output)?);
        }
        Ok(())
    }

    /// Applies the settings that constrain every workflow.
    fn rules(&mut self) -> Result<()> {
        let setting = |key: &str| Self::word(self.settings.get(key));
        let length = |end: &str| {
            let text = Self::word(self.settings.get("solution_length").and_then(|it| it.get(end)));
            text.filter(|it| it != "null")
                .map(|it| {
                    it.trim_end_matches(".0").parse().or_else(|_| bad(format!("`{it}` is not a length of a solution")))
                })
                .transpose()
        };
        let method = &mut self.request.method;
        method.least_steps = length("min")?.unwrap_or(0);
        method.most_steps = length("max")?;
        method.uses_all_outputs = setting("use_all_generated_data").as_deref() == Some("all");
        if setting("tool_seq_repeat").as_deref() == Some("false") {
            method.never_self_fed = self.selector.tools_where(|_| true);
        }
        if setting("strict_tool_annotations").as_deref() == Some("false") {
            let message = "`strict_tool_annotations: false` is not honoured: an output is never taken for a subclass";
            self.request.warnings.push(Error::new(Code::Unsupported, message));
        }
        Ok(())
    }

    fn tools(&self, parameter: &Value) -> Result<ToolSet> {
        let mut tools = self.selector.tools_where(|_| false);
        for name in texts(parameter) {
            let iri = self.class(name).map(|class| format!("<{}>", self.selector.schema.store.terms.text(class)));
            let selections = [self.selector.named(name), iri.and_then(|iri| self.selector.named(&iri))];
            let found = selections.iter().flatten().filter_map(|selection| match &selection.subject {
                Subject::Tools(tools) => Some(tools),
                Subject::Data(_) => None,
            });
            if found.map(|found| tools.union_with(found)).count() == 0 {
                return Err(Error::new(Code::UnknownName, format!("`{name}` is not a known tool or operation")));
            }
        }
        Ok(tools)
    }

    fn data_test(&self, parameter: &Value) -> Result<DataTest> {
        let labels = texts(&parameter[LABEL]);
        if let Some(unknown) = labels.iter().find(|label| self.labels.iter().all(|(known, _)| known != *label)) {
            return Err(Error::new(Code::UnknownName, format!("no input has the label `{unknown}`")));
        }
        let labelled = self.labels.iter().filter(|(label, _)| labels.contains(&&**label)).map(|(_, at)| *at);
        let among_given = (!labels.is_empty()).then(|| labelled.collect());
        Ok(DataTest { choices: self.dimensions(parameter)?, among_given })
    }

    /// Adds one constraint. Returns false if its template is not supported.
    fn constraint(&mut self, template: &str, parameters: &[Value]) -> Result<bool> {
        let parameter =
            |at: usize| parameters.get(at).map_or_else(|| bad(format!("`{template}` lacks a parameter")), Ok);
        let tools = |at: usize| self.tools(parameter(at)?);
        let data = |at: usize| self.data_test(parameter(at)?);
        let mut method = self.request.method.clone();
        let mut wanted = WireTest::default();
        let mut used = Vec::new();
        match template {
            _ if let Some((_, place)) = SEQUENCE_TEMPLATES.iter().find(|(name, _)| *name == template) => {
                method.sequence.push(SequenceRule { each: tools(0)?, place: *place, other: tools(1)? });
            }
            "use_m" => used.push(Subject::Tools(tools(0)?)),
            "last_m" => {
                method.last.push(tools(0)?);
                used.push(Subject::Tools(tools(0)?));
            }
            "nuse_m" => {
                let avoided = tools(0)?;
                self.request.avoided.union_with(&avoided);
            }
            "use_t" => used.push(Subject::Data(data(0)?)),
            "nuse_t" => method.barred_wires.push(WireTest { data: Some(data(0)?), ..WireTest::default() }),
            "operation_input" | "operationInput" => (wanted.to, wanted.data) = (Some(tools(0)?), Some(data(1)?)),
            "operation_output" | "operationOutput" => (wanted.from, wanted.data) = (Some(tools(0)?), Some(data(1)?)),
            "connected_op" => (wanted.from, wanted.to) = (Some(tools(0)?), Some(tools(1)?)),
            "not_connected_op" => {
                method.barred_wires.push(WireTest { from: Some(tools(0)?), data: None, to: Some(tools(1)?) });
            }
            _ => return Ok(false),
        }
        let ends: Vec<_> = wanted.from.iter().chain(&wanted.to).cloned().map(Subject::Tools).collect();
        if !ends.is_empty() {
            method.wanted_wires.push(wanted);
        }
        for subject in used.into_iter().chain(ends) {
            method.require(subject);
        }
        self.request.method = method;
        Ok(true)
    }

    /// Requires the steps that the rules of sequence demand beside a required step. That only guides the search.
    fn add_implied_uses(&mut self) {
        let method = &mut self.request.method;
        let mut next = 0;
        while let Some(subject) = method.uses.get(next).cloned() {
            next += 1;
            let Subject::Tools(required) = subject else { continue };
            let applies = |rule: &&SequenceRule| rule.place != Place::NeverLater && required.is_subset(&rule.each);
            for other in Vec::from_iter(method.sequence.iter().filter(applies).map(|rule| rule.other.clone())) {
                method.require(Subject::Tools(other));
            }
        }
    }
}

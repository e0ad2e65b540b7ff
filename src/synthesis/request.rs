//! Parses the fields of a request for workflows.

use oxigraph::model::LiteralRef;

use super::compose::{Datum, Objective};
use super::export::{to_cwl, to_dot};
use super::method::{Method, Subject, ToolSet};
use super::selection::{Role, Selector};
use crate::api::{ComposeRequest, Workflow};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::base::values::TermId;
use crate::knowledge::catalog::Schema;

pub const MAX_DATA: usize = 256;
/// The most constraints on what a workflow has to use or on the order of its steps. Real methods have a few dozen.
pub const MAX_CONSTRAINTS: usize = 256;
/// The most names to avoid. Each is compared with every tool.
const MAX_AVOIDED: usize = 10_000;
const MAX_BUDGET: u64 = 100_000;

type Export = fn(&Workflow) -> Result<String>;

pub fn settings(request: &ComposeRequest) -> Result<(Objective, Option<Export>)> {
    let ordered = request.order.iter().flat_map(|order| order.matches('<')).count();
    if request.uses.len() + 2 * ordered > MAX_CONSTRAINTS || request.avoid.len() > MAX_AVOIDED {
        let message = format!("a request names at most {MAX_CONSTRAINTS} things to use, and {MAX_AVOIDED} to avoid");
        return Err(Error::new(Code::TooLarge, message));
    }
    check_amounts(request.have.len() + request.may_use.len(), request.want.len().max(request.ape.len().min(1)))?;
    if request.limit == Some(0) {
        return bad("the limit on workflows is at least 1");
    }
    if request.budget.is_some_and(|budget| budget > MAX_BUDGET) {
        return bad(format!("the budget is at most {MAX_BUDGET}"));
    }
    if request.min_reliability.is_some_and(|least| !(0.0..=1.0).contains(&least)) {
        return bad("a reliability is from 0 to 1".to_owned());
    }
    let objective = match request.minimize.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("steps") => Objective::Steps,
        Some("layers") => Objective::Layers,
        Some(other) => return bad(format!("what is minimized is `steps` or `layers`, not `{other}`")),
    };
    let format = request.format.as_deref().filter(|it| !["json", "text"].contains(&&*it.to_lowercase()));
    Ok((objective, format.map(exporter).transpose()?))
}

/// The function that writes a workflow in the format of this name.
pub fn exporter(format: &str) -> Result<Export> {
    match &*format.to_lowercase() {
        "dot" => Ok(|workflow| Ok(to_dot(workflow))),
        "cwl" => Ok(to_cwl),
        other => bad(format!("a workflow is exported as `dot` or `cwl`, not `{other}`")),
    }
}

pub fn check_amounts(given: usize, wanted: usize) -> Result<()> {
    if !(1..=MAX_DATA).contains(&wanted) || given > MAX_DATA {
        return bad(format!("a request wants from 1 to {MAX_DATA} things, and has at most as many"));
    }
    Ok(())
}

/// Parses the type of a datum: names of classes and patterns of secondary files, joined by `+`, with `[]` after a
/// collection. A class's label may itself contain a `+`, so the whole text is first tried as one name.
pub fn datum(schema: &Schema<'_>, written: &str) -> Result<Datum> {
    let written = written.trim();
    let (text, is_collection) = written.strip_suffix("[]").map_or((written, false), |text| (text, true));
    let part = |name: &str| match name.trim() {
        pattern if pattern.starts_with(['.', '^']) => secondary_file(schema, pattern),
        name => schema.data_class_called(name),
    };
    let classes = match schema.data_class_called(text) {
        Err(_) if text.contains('+') => text.split('+').map(part).collect::<Result<_>>()?,
        whole => vec![whole?],
    };
    Ok(Datum { text: written.to_owned(), classes, is_collection, assumed: Vec::new() })
}

fn secondary_file(schema: &Schema<'_>, pattern: &str) -> Result<TermId> {
    let unknown = || Error::new(Code::UnknownName, format!("no tool takes or gives a secondary file `{pattern}`"));
    schema.store.terms.find(LiteralRef::new_simple_literal(pattern)).ok_or_else(unknown)
}

/// A request with its names looked up.
#[derive(Default)]
pub struct Resolved {
    pub have: Vec<Datum>,
    pub may_use: Vec<Datum>,
    pub want: Vec<Datum>,
    pub method: Method,
    pub avoided: ToolSet,
    /// The tools that the request asks for by name.
    pub named: ToolSet,
    /// The tools that the request asks for by their tool type.
    pub typed: ToolSet,
    pub warnings: Vec<Error>,
}

impl Resolved {
    pub fn of(selector: Selector<'_, '_>, request: &ComposeRequest) -> Result<Self> {
        let data = |texts: &[String]| texts.iter().map(|text| typed_datum(selector, text)).collect::<Result<Vec<_>>>();
        let mut resolved = Self {
            have: data(&request.have)?,
            may_use: data(&request.may_use)?,
            want: data(&request.want)?,
            ..Self::default()
        };
        for name in &request.uses {
            resolved.require(selector, name)?;
        }
        for order in &request.order {
            resolved.order(selector, order)?;
        }
        for name in &request.avoid {
            resolved.avoid(selector, name)?;
        }
        Ok(resolved)
    }

    /// Makes the result depend on what `name` stands for, and returns its position among the method's uses.
    fn require(&mut self, selector: Selector<'_, '_>, name: &str) -> Result<usize> {
        let selection = selector.named(name)?;
        self.named.union_with(&selection.by_name);
        self.typed.union_with(&selection.by_type);
        Ok(self.method.require(selection.subject))
    }

    fn order(&mut self, selector: Selector<'_, '_>, text: &str) -> Result<()> {
        let names = ordered_names(text);
        if names.len() < 2 || names.contains(&"") {
            return bad(format!("`{text}` is not an order")).map_err(|it| it.with_help("write it as 'A < B'"));
        }
        let uses = names.iter().map(|name| self.require(selector, name)).collect::<Result<Vec<_>>>()?;
        if let Some(at) = (1..uses.len()).find(|at| uses[..*at].contains(&uses[*at])) {
            return bad(format!("in `{text}`, `{}` would have to come before itself", names[at]));
        }
        self.method.orders.extend(uses.windows(2).map(|pair| (pair[0], pair[1])));
        Ok(())
    }

    fn avoid(&mut self, selector: Selector<'_, '_>, name: &str) -> Result<()> {
        let subject = selector.named(name)?.subject;
        if let Subject::Data(test) = &subject {
            let is_avoided = |datum: &Datum| test.admits(&datum.all_classes(selector.schema.store), None);
            if let Some(datum) = self.have.iter().chain(&self.may_use).chain(&self.want).find(|it| is_avoided(it)) {
                return bad(format!("`{name}` cannot be avoided, since the request names `{}`", datum.text));
            }
        }
        self.avoided.union_with(&selector.tools_of(&subject));
        Ok(())
    }
}

/// Splits `A < B` into its names. The bracket that opens an `<IRI>` is no sign of order.
fn ordered_names(text: &str) -> Vec<&str> {
    let opens_iri = |at: usize| text[at + 1..].split(['<', ' ']).next().is_some_and(|word| word.ends_with('>'));
    let signs = text.match_indices('<').map(|(at, _)| at).filter(|at| !opens_iri(*at));
    let mut start = 0;
    let names = signs.chain([text.len()]).map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim());
    names.collect()
}

/// Parses the type of a datum, and refuses an operation or a topic in its place.
fn typed_datum(selector: Selector<'_, '_>, text: &str) -> Result<Datum> {
    let datum = datum(selector.schema, text)?;
    let roles = datum.classes.iter().filter(|class| class.is_iri()).filter_map(|class| selector.role_of(*class));
    let sort = match roles.min() {
        Some(Role::Operation) => "an operation",
        Some(Role::Topic) => "a topic",
        _ => return Ok(datum),
    };
    let error = Error::new(Code::BadValue, format!("`{text}` is {sort}, and not a type of data"));
    Err(error.with_command_help(format!("write `--use '{text}'`, and name the data that it gives with `--want`")))
}

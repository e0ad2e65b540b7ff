//! Turns the data that a request has and wants into a workflow that can be run.

use std::collections::HashSet;
use std::path::Path;

use super::record::{Flow, RunRecord};
use super::service::{RunDraft, RunService};
use super::step_script::check_command;
use super::workers::Workers;
use crate::api::{Argument, Caller, ComposeRequest, Origin, RunRequest, Workflow};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::base::vocab::gm;
use crate::knowledge::store::Store;
use crate::scheduler::{BookableNodes, MAX_TASKS};
use crate::synthesis::{Tool, has_program, is_true, set_program};

/// The most workflows that one search tries. Each new try avoids one more tool that has no node to run on.
const MAX_DETOURS: usize = 16;

/// One datum of a request, with the files or values that are given for it.
struct Binding {
    class: String,
    values: Vec<String>,
    must_be_used: bool,
}

/// Splits each `CLASS=VALUE` into its class and its value. All values of one collection class, `CLASS[]`, are grouped.
fn bindings(texts: &[String]) -> Vec<Binding> {
    let mut all = Vec::<Binding>::new();
    for text in texts {
        let (class, value) =
            text.split_once('=').map_or((text.trim(), None), |(class, value)| (class.trim(), Some(value.to_owned())));
        match all.iter_mut().find(|known| known.class == class && class.ends_with("[]")) {
            Some(known) => known.values.extend(value),
            None => all.push(Binding { class: class.to_owned(), values: Vec::from_iter(value), must_be_used: true }),
        }
    }
    all
}

/// Fails if there is any `unused` data. `is_chosen` says that the user gave the workflow.
fn check_all_used<'a>(unused: impl Iterator<Item = &'a Binding>, is_chosen: bool) -> Result<()> {
    let unused: Vec<_> = unused.map(|binding| format!("`{}={}`", binding.class, binding.values.join(" "))).collect();
    if unused.is_empty() {
        return Ok(());
    }
    let finding =
        if is_chosen { "the workflow leaves" } else { "no workflow uses all that you have: the shortest leaves" };
    Err(Error::new(Code::NoMatch, format!("{finding} {} unused", unused.join(" and ")))
        .with_command_help("want an output for each sample, or offer data that need not be used with `--may-use`"))
}

/// Fails if one file is given as two data of one class, which would pass for independent.
fn check_distinct(folder: &str, given: &[Binding], inputs: &[Argument]) -> Result<()> {
    let mut seen = HashSet::new();
    for (binding, _) in given.iter().zip(inputs).filter(|(binding, input)| binding.must_be_used && input.file) {
        let [path] = &binding.values[..] else { continue };
        if !seen.insert((&binding.class, Path::new(folder).join(path))) {
            return Err(Error::new(Code::BadValue, format!("`{}={path}` is given twice", binding.class))
                .with_command_help("if that is meant, write `--may-use` for one of them"));
        }
    }
    Ok(())
}

fn within(folder: &str, path: &str) -> String {
    Path::new(folder).join(path).display().to_string()
}

fn check_exists(class: &str, path: &str) -> Result<()> {
    let missing = |cause| Error::new(Code::NotFound, format!("`{class}` is given as {path}: {cause}"));
    std::fs::metadata(path).map(drop).map_err(missing)
}

impl RunService {
    /// Gives the run its steps, its data and its outputs.
    pub fn lay_out(
        &self,
        caller: &Caller,
        bookable: &BookableNodes,
        run: &mut RunRecord,
        request: &RunRequest,
    ) -> Result<()> {
        let [have, may_use, mut want] = [&request.have, &request.may_use, &request.want].map(|texts| bindings(texts));
        let classes = |all: &[Binding]| all.iter().map(|binding| binding.class.clone()).collect();
        run.flow = Flow {
            have: classes(&have),
            may_use: classes(&may_use),
            uses: request.uses.clone(),
            avoid: request.avoid.clone(),
            order: request.order.clone(),
            all_tools: request.all_tools,
            ..Flow::default()
        };
        let optional = may_use.into_iter().map(|binding| Binding { must_be_used: false, ..binding });
        let mut given: Vec<_> = have.into_iter().chain(optional).collect();
        if let Some(workflow) = &request.workflow {
            if [&request.uses, &request.avoid, &request.order].iter().any(|names| !names.is_empty()) {
                return Err(Error::new(Code::BadRequest, "`use`, `avoid` and `order` cannot change a given workflow")
                    .with_help("give them to the `compose` that makes it"));
            }
            given = matched(given, &workflow.inputs)?;
            want = matched(want, &workflow.outputs)?;
            // An alternative workflow has to take the data in the same order.
            let used = given.iter().take_while(|binding| binding.must_be_used).count();
            run.flow.have = classes(&given[..used]);
            run.flow.may_use = classes(&given[used..]);
        }
        run.flow.want = classes(&want);
        let workflow = match &request.workflow {
            Some(workflow) => validated(&bookable.snapshot.store, workflow.clone())?,
            None => self.runnable_workflow(caller, bookable, run)?,
        };
        let is_used = workflow.inputs_in_use();
        let unused = given.iter().zip(&is_used).filter(|(binding, is_used)| binding.must_be_used && !**is_used);
        check_all_used(unused.map(|(binding, _)| binding), request.workflow.is_some())?;
        check_distinct(&run.folder, &given, &workflow.inputs)?;
        for (position, (Binding { class, values, .. }, input)) in given.into_iter().zip(&workflow.inputs).enumerate() {
            let is_taken = workflow.takers(Origin { step: None, position }).next().is_some();
            if (values.is_empty() && is_taken) || values.iter().any(String::is_empty) {
                let what = if input.file { "FILE" } else { "VALUE" };
                return bad(format!("`{class}` is had, but not given"))
                    .map_err(|it| it.with_command_help(format!("write `--have {class}={what}`")));
            }
            let given =
                Vec::from_iter(values.iter().map(|it| if input.file { within(&run.folder, it) } else { it.clone() }));
            // Input files are checked only for a foreground run that starts now. An agent may see other files than this
            // process does, and a file may yet appear before a later start.
            if input.file && run.worker.is_some() && run.not_before == run.submitted {
                given.iter().try_for_each(|path| check_exists(&class, path))?;
            }
            run.flow.given.push(given);
        }
        for (Binding { class, values: targets, .. }, output) in want.into_iter().zip(&workflow.outputs) {
            if output.from.is_none_or(|from| from.step.is_none()) {
                return bad(format!("no step makes `{class}`: it is among what you have"));
            }
            let target = targets.first().filter(|it| !it.is_empty()).map(|path| within(&run.folder, path));
            if target.as_ref().is_some_and(|path| run.flow.given.iter().flatten().any(|it| it == path)) {
                return bad(format!("`{class}` would be written over an input"));
            }
            if target.is_some() && run.flow.outputs.iter().any(|(_, other)| *other == target) {
                return bad(format!("`{class}` would be written over another output"));
            }
            run.flow.outputs.push((output.clone(), target));
        }
        run.adopt(workflow);
        Ok(())
    }

    /// Finds the shortest workflow whose steps all have a command and a node to run on.
    pub fn runnable_workflow(&self, caller: &Caller, bookable: &BookableNodes, run: &RunRecord) -> Result<Workflow> {
        let Flow { have, may_use, want, uses, avoid, order, all_tools, .. } = run.flow.clone();
        let mut request = ComposeRequest { have, may_use, want, uses, avoid, order, all_tools, ..Default::default() };
        request.limit = Some(1);
        let mut first_unrunnable = None;
        let is_usable =
            |store: &Store, tool: &Tool| has_program(store, tool.id) && !is_true(store, tool.id, gm::REVOKED);
        for _ in 0..MAX_DETOURS {
            let found = self.matcher.compose_among(caller, bookable.snapshot.clone(), &request, None, is_usable)?;
            let Some(workflow) = found.workflows.into_iter().next().filter(|_| !found.suggested) else { break };
            // A workflow that can use all the data, on nodes that are there later, is better than one that cannot.
            if !workflow.unused.is_empty() && first_unrunnable.is_some() {
                break;
            }
            let workflow = validated(&bookable.snapshot.store, workflow)?;
            let draft = RunDraft { draft: &mut self.bookings.draft(caller)?, runs: self };
            let workers = Workers::for_run(&draft, bookable, run)?;
            let unrunnable = workflow
                .steps
                .iter()
                .find_map(|step| Some((step.clone(), workers.eligible_nodes(&draft, bookable, run, step).err()?)));
            let Some((step, error)) = unrunnable else { return Ok(workflow) };
            request.avoid.push(step.iri);
            first_unrunnable.get_or_insert((workflow, error.about(format!("the step `{}`", step.name))));
        }
        match first_unrunnable {
            // The step's nodes may become available later, so the run can wait for them.
            Some((workflow, error)) if error.code() == Code::Unavailable => Ok(workflow),
            Some((_, error)) => Err(error),
            None => {
                let found = self.matcher.compose(caller, bookable.snapshot.clone(), &request)?;
                let steps = found.workflows.iter().filter(|_| !found.suggested).flat_map(|it| &it.steps);
                let names: Vec<_> = steps.map(|it| format!("`{}`", it.name)).collect();
                let unusable =
                    format!("each workflow has a step that is revoked or has no command, as {} does", names.join(", "));
                let lack = found.reason.unwrap_or(if names.is_empty() {
                    "nothing is had to start from".to_owned()
                } else {
                    unusable
                });
                Err(Error::new(Code::NoMatch, format!("there is no workflow to run: {lack}")))
            }
        }
    }
}

/// Returns one binding for each of a workflow's inputs or outputs, in their order. Fails if a binding matches none.
fn matched(mut bindings: Vec<Binding>, arguments: &[Argument]) -> Result<Vec<Binding>> {
    let bound = arguments.iter().map(|it| {
        let is_meant =
            |binding: &Binding| [&it.name, &it.class].iter().any(|own| own.eq_ignore_ascii_case(&binding.class));
        let class = it.class.clone();
        match bindings.iter().position(is_meant) {
            Some(at) => Binding { class, ..bindings.remove(at) },
            None => Binding { class, values: Vec::new(), must_be_used: false },
        }
    });
    match (bound.collect(), bindings.first()) {
        (_, Some(Binding { class, .. })) if arguments.iter().any(|it| it.class.eq_ignore_ascii_case(class)) => {
            bad(format!("`{class}` is given more often than the workflow has it"))
        }
        (_, Some(Binding { class: name, .. })) => {
            Err(Error::new(Code::UnknownName, format!("the workflow has no input or output `{name}`"))
                .suggesting(name, arguments.iter().map(|it| &it.name)))
        }
        (bound, None) => Ok(bound),
    }
}

/// Checks a workflow's wiring, since a user may have written it. Each step's command is replaced by the one in its
/// activity's description, and its dependencies are completed from its inputs.
fn validated(store: &Store, workflow: Workflow) -> Result<Workflow> {
    let workflow = with_known_steps(store, workflow)?;
    workflow.steps.iter().try_for_each(check_command)?;
    Ok(workflow)
}

/// Checks the wiring of a workflow that a client has sent, and gives each step the program that the store has for it.
pub fn with_known_steps(store: &Store, mut workflow: Workflow) -> Result<Workflow> {
    if workflow.steps.len() > MAX_TASKS {
        return bad(format!("a workflow has at most {MAX_TASKS} steps"));
    }
    let sizes: Vec<_> = workflow.steps.iter().map(|step| step.outputs.len()).collect();
    let is_wired = |it: &Argument, steps: usize, inputs: usize| {
        it.from.is_none_or(|from| {
            from.position < from.step.map_or(inputs, |step| sizes[..steps].get(step).copied().unwrap_or(0))
        })
    };
    for (at, step) in workflow.steps.iter_mut().enumerate() {
        let unknown = || Error::new(Code::UnknownName, format!("`{}` is not a known activity", step.name));
        let id = store.terms.find_iri(&step.iri).filter(|id| store.is_a(*id, gm::ACTIVITY)).ok_or_else(unknown)?;
        set_program(store, id, step);
        let is_fed = step.for_each.is_none_or(|input| step.inputs.get(input).is_some_and(|it| it.from.is_some()));
        if !is_fed || !step.inputs.iter().all(|it| is_wired(it, at, workflow.inputs.len())) {
            return bad(format!("an input of `{}` comes from nothing that is there before it", step.name));
        }
        step.after.retain(|earlier| *earlier < at);
        step.after.extend(step.inputs.iter().filter_map(|it| it.from?.step));
        step.after.sort_unstable();
        step.after.dedup();
    }
    match workflow.outputs.iter().find(|it| !is_wired(it, sizes.len(), workflow.inputs.len())) {
        Some(output) => bad(format!("the output `{}` comes from no step", output.name)),
        None => Ok(workflow),
    }
}

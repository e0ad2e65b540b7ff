//! Explains why no workflow was found, and which change to the request would give one.

use std::collections::BTreeMap;

use super::compose::{Composer, Limits, Objective};
use super::left_out::Omissions;
use super::method::Method;
use crate::api::{ComposeRequest, MissingInput, Workflow, Workflows};
use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::base::vocab::rdfs;

/// A request that has no workflow.
pub struct Shortfall<'a, 's> {
    pub composer: Composer<'a, 's>,
    /// The same request, with the tools that were left out.
    pub with_omitted: Composer<'a, 's>,
    pub omissions: Omissions,
    pub request: &'a ComposeRequest,
    pub budget: u64,
}

impl<'a, 's> Shortfall<'a, 's> {
    /// Sets the reply's reason, and adds to its missing inputs.
    pub fn explain(&self, reply: &mut Workflows) -> Result<()> {
        reply.reason = Some(self.reason(reply)?);
        Ok(())
    }

    fn reason(&self, reply: &mut Workflows) -> Result<String> {
        if self.composer.registry.tools.is_empty() {
            return Ok("no activity is known yet".to_owned());
        }
        if !reply.complete {
            return Ok("the search reached its budget before it found a workflow".to_owned());
        }
        if let Some(reason) = self.omitted_step()? {
            return Ok(reason);
        }
        let mut unconstrained =
            Composer { method: Method::default(), least_reliability: None, ..self.composer.clone() };
        unconstrained.allowed.insert_range(..);
        self.omissions.remove_from(&mut unconstrained.allowed);
        let constraints = self.constraints();
        if !constraints.is_empty() && self.first(&unconstrained)?.is_some() {
            return Ok(format!("there are workflows, but none that {}", constraints.join(", and ")));
        }
        if let Some(lacking) = self.second_input(&unconstrained)? {
            let MissingInput { class, needed_by } = &lacking;
            let reason = format!("an input is missing: {needed_by} takes a further {class}, independent of the first");
            reply.missing.push(lacking);
            return Ok(reason);
        }
        let would_do = self.fuller_requests(unconstrained);
        let missing = reply.missing.iter().map(|input| format!("{} (for {})", input.class, input.needed_by));
        let wanted = Vec::from_iter(self.composer.want.iter().map(|datum| &*datum.text)).join(" and ");
        Ok(match () {
            () if !would_do.is_empty() => {
                format!("the tools ask for a type of data as well as a format. There are workflows for {would_do}")
            }
            () if !reply.missing.is_empty() => {
                format!("an input is missing: {}", missing.collect::<Vec<_>>().join(", and "))
            }
            () if !reply.left_out.is_empty() => format!("no activity that was considered gives {wanted} from that"),
            () => format!("no activity gives {wanted} from anything else"),
        })
    }

    fn first(&self, composer: &Composer<'_, '_>) -> Result<Option<Workflow>> {
        let limits = Limits { objective: Objective::Steps, count: Some(1), budget: self.budget / 20 };
        Ok(composer.compose(limits)?.workflows.into_iter().next())
    }

    /// The request's constraints, each as words that complete "a workflow that".
    fn constraints(&self) -> Vec<String> {
        let request = self.request;
        let listed =
            |verb: &str, names: &[String]| (!names.is_empty()).then(|| format!("{verb} {}", names.join(" and ")));
        let constraints = [
            listed("uses", &request.uses),
            listed("has", &request.order),
            listed("avoids", &request.avoid),
            (!request.ape.is_empty()).then(|| "meets the constraints of APE's files".to_owned()),
            request.min_reliability.map(|least| format!("is known to have a reliability of at least {least}")),
            request.deployed.then(|| "has only steps that some node can run".to_owned()),
        ];
        constraints.into_iter().flatten().collect()
    }

    /// Names a tool that was left out, if there would be a workflow with such tools.
    fn omitted_step(&self) -> Result<Option<String>> {
        if self.with_omitted.allowed == self.composer.allowed {
            return Ok(None);
        }
        let store = self.composer.schema.store;
        let steps = self.first(&self.with_omitted)?.into_iter().flat_map(|workflow| workflow.steps);
        let mut omitted = steps.filter_map(|step| {
            let tool = self.composer.registry.position(store.terms.find_iri(&step.iri)?)?;
            Some((step.name, self.omissions.reason_for(tool)?))
        });
        Ok(omitted.next().map(|(name, reason)| {
            format!(
                "each workflow has a step that was left out, such as {name}, which {reason}. \
                Ask for it with `--use '{name}'`, or add `--all-tools`"
            )
        }))
    }

    /// Finds a step that would be possible if two of its inputs could take the same datum.
    fn second_input(&self, composer: &Composer<'a, 's>) -> Result<Option<MissingInput>> {
        let Some(workflow) = self.first(&Composer { must_use: 0, ..composer.clone() })? else { return Ok(None) };
        let steps = workflow.steps.iter().map(|step| (&*step.name, &step.inputs));
        let mut takers = steps.chain([("the result", &workflow.outputs)]);
        Ok(takers.find_map(|(name, inputs)| {
            let fed: Vec<_> = inputs.iter().filter(|input| input.from.is_some()).map(|input| &input.class).collect();
            let twice = (1..fed.len()).find(|at| fed[..*at].contains(&fed[*at]))?;
            Some(MissingInput { class: fed[twice].clone(), needed_by: name.to_owned() })
        }))
    }

    /// Lists the flags that would give a workflow by adding a class to a datum.
    fn fuller_requests(&self, mut composer: Composer<'_, '_>) -> String {
        let schema = composer.schema;
        let limits = Limits { objective: Objective::Steps, count: Some(1), budget: self.budget / 100 };
        let would_do = fuller_data(&composer).into_iter().filter_map(|(at, class)| {
            composer.given[at].classes.push(class);
            let found = composer.compose(limits);
            composer.given[at].classes.pop();
            let name = schema.store.text_of(class, rdfs::LABEL).map_or_else(|| schema.term(class).name, str::to_owned);
            let flag = if at < composer.must_use { "--have" } else { "--may-use" };
            found.ok()?.workflows.first().map(|_| format!("{flag} '{name}+{}'", composer.given[at].text))
        });
        would_do.take(4).collect::<Vec<_>>().join(", ")
    }
}

/// Finds classes that could complete the given data which are described by only one class, such as a format. Returns
/// pairs of a position in `composer.given` and a class that tools' inputs ask for together with the datum's class. Only
/// the eight most frequent pairs are kept.
fn fuller_data(composer: &Composer<'_, '_>) -> Vec<(usize, TermId)> {
    let taxonomy = composer.schema.taxonomy();
    let registry = composer.registry;
    let mut counts = BTreeMap::<_, usize>::new();
    for input in composer.allowed.ones().flat_map(|tool| &registry.tools[tool].inputs) {
        let [first, second] = &registry.demands[input.demand].choices[..] else { continue };
        for (at, datum) in composer.given.iter().enumerate().filter(|(_, datum)| datum.classes.len() == 1) {
            let is_met = |choice: &Vec<TermId>| choice.iter().any(|class| taxonomy.is_under(datum.classes[0], *class));
            let lacking =
                [(first, second), (second, first)].into_iter().filter(|(own, other)| is_met(own) && !is_met(other));
            let classes = lacking.flat_map(|(_, other)| other).filter(|class| class.is_iri());
            classes.for_each(|class| *counts.entry((at, *class)).or_default() += 1);
        }
    }
    let mut all: Vec<_> = counts.into_iter().collect();
    all.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    all.into_iter().take(8).map(|(datum, _)| datum).collect()
}

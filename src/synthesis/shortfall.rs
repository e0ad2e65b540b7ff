//! Explains why no workflow was found, and which change to the request would give one.

use std::collections::BTreeMap;

use super::compose::{Composer, Objective};
use crate::api::{ComposeRequest, Workflows};
use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::base::vocab::rdfs;

/// Finds classes that could complete the available data which are described by only one class, such as a format.
/// Returns pairs of a position in `composer.have` and a class that tools' inputs ask for together with the datum's
/// class. Only the eight most frequent pairs are kept.
fn fuller_data(composer: &Composer<'_, '_>) -> Vec<(usize, TermId)> {
    let (taxonomy, registry, mut counts) = (composer.schema.taxonomy(), composer.registry, BTreeMap::<_, usize>::new());
    for input in registry.tools.iter().flat_map(|tool| &tool.inputs) {
        let [first, second] = &registry.demands[input.demand].choices[..] else { continue };
        for (at, datum) in composer.have.iter().enumerate().filter(|(_, datum)| datum.classes.len() == 1) {
            let is_met = |choice: &Vec<TermId>| choice.iter().any(|class| taxonomy.is_under(datum.classes[0], *class));
            let lacking =
                [(first, second), (second, first)].into_iter().filter(|(own, other)| is_met(own) && !is_met(other));
            lacking.flat_map(|(_, other)| other).for_each(|class| *counts.entry((at, *class)).or_default() += 1);
        }
    }
    let mut all: Vec<_> = counts.into_iter().collect();
    all.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    all.into_iter().take(8).map(|(datum, _)| datum).collect()
}

pub fn reason(composer: Composer<'_, '_>, request: &ComposeRequest, reply: &Workflows, budget: u64) -> Result<String> {
    let options = [
        (!request.uses.is_empty()).then(|| format!("uses {}", request.uses.join(" and "))),
        (!request.avoid.is_empty()).then(|| format!("avoids {}", request.avoid.join(" and "))),
        request.min_reliability.map(|least| format!("is known to have a reliability of at least {least}")),
        request.deployed.then(|| "has only steps that some node can run".to_owned()),
    ];
    let options: Vec<_> = options.into_iter().flatten().collect();
    let allowed = vec![true; composer.allowed.len()];
    let mut unconstrained = Composer { allowed, uses: Vec::new(), least_reliability: None, ..composer };
    let is_possible = !options.is_empty()
        && reply.complete
        && !unconstrained.compose(Objective::Steps, Some(1), budget)?.workflows.is_empty();
    let would_do =
        fuller_data(&unconstrained).into_iter().filter(|_| !is_possible && reply.complete).filter_map(|(at, class)| {
            unconstrained.have[at].classes.push(class);
            let found = unconstrained.compose(Objective::Steps, Some(1), budget / 100);
            unconstrained.have[at].classes.pop();
            let schema = unconstrained.schema;
            let name = schema.store.text_of(class, rdfs::LABEL).map_or_else(|| schema.term(class).name, str::to_owned);
            found.ok()?.workflows.first().map(|_| format!("--have '{name}+{}'", request.have[at]))
        });
    let would_do = would_do.take(4).collect::<Vec<_>>().join(", ");
    let missing = reply.missing.iter().map(|input| format!("{} (for {})", input.class, input.needed_by));
    Ok(match () {
        () if unconstrained.registry.tools.is_empty() => "no activity is known yet".to_owned(),
        () if !reply.complete => "the search reached its budget before it found a workflow".to_owned(),
        () if is_possible => format!("there are workflows, but none that {}", options.join(", and ")),
        () if !would_do.is_empty() => {
            format!("the tools ask for a type of data as well as a format. There are workflows for {would_do}")
        }
        () if !reply.missing.is_empty() => {
            format!("an input is missing: {}", missing.collect::<Vec<_>>().join(", and "))
        }
        () => format!("no activity gives {} from anything else", request.want.join(" and ")),
    })
}

//! Follows *mates*: the outputs of one type that a step makes from two inputs of one class, as a trimmer of paired reads
//! does. Each may stand for one of the inputs, or each may depend on both, and the types do not tell which.

use super::domain::Domain;
use super::draft::{Draft, RESULT, Source};

/// The other outputs that are mates of this datum.
pub fn mates_of(domain: &Domain<'_, '_, '_>, draft: &Draft, source: Source) -> Vec<Source> {
    let Source::Output(step, own) = source else { return Vec::new() };
    if draft.twins(domain, step).next().is_none() {
        return Vec::new();
    }
    let operator = draft.operator(domain, step);
    let outputs = &domain.problem.composer.registry.tools[operator.tools[0]].outputs;
    let kind = |at: usize| outputs[operator.products[at].position].kind;
    let mates = (0..operator.products.len()).filter(|at| *at != own && kind(*at) == kind(own));
    mates.map(|at| Source::Output(step, at)).collect()
}

/// Counts the inputs that take a datum which has mates, on a step that takes none of those.
pub fn count_parted(domain: &Domain<'_, '_, '_>, draft: &Draft) -> usize {
    let parted = draft.wires().filter(|(source, inlet)| {
        let mates = mates_of(domain, draft, *source);
        !mates.is_empty() && draft.steps[inlet.step].sources().all(|other| !mates.contains(&other))
    });
    parted.count()
}

/// The steps of whose mates only one is used.
pub fn steps_with_dropped_mates(domain: &Domain<'_, '_, '_>, draft: &Draft) -> Vec<usize> {
    let is_used_alone = |source: Source| {
        let mates = mates_of(domain, draft, source);
        draft.is_used(source) && !mates.is_empty() && !mates.iter().any(|mate| draft.is_used(*mate))
    };
    let drops = |step: &usize| {
        (0..draft.operator(domain, *step).products.len()).any(|at| is_used_alone(Source::Output(*step, at)))
    };
    (RESULT + 1..draft.steps.len()).filter(drops).collect()
}

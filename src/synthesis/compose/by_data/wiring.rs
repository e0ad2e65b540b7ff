//! Turns a finished draft into a wiring, with its steps and its data in the order in which the data was given.

use std::cmp::Reverse;

use super::domain::Domain;
use super::draft::{Draft, RESULT, Source};
use super::mates::steps_with_dropped_mates;
use super::sequence::sequence_of;
use crate::api::Origin;
use crate::synthesis::compose::problem::{WiredStep, Wiring};
use crate::synthesis::registry::ToolId;

/// For each given datum, whether `source` stems from it. The order of these puts first what stems from earlier data.
fn ancestry(domain: &Domain<'_, '_, '_>, draft: &Draft, source: Source) -> Reverse<Vec<bool>> {
    Reverse((0..domain.given.len()).map(|at| draft.stems_from(source, Source::Given(at))).collect())
}

/// The steps on which two inputs of one class stem from the same given data, by ways that share no step.
pub fn steps_with_copies(domain: &Domain<'_, '_, '_>, draft: &Draft) -> Vec<usize> {
    let are_copies = |(a, b)| {
        let own = ancestry(domain, draft, a);
        (draft.upstream(a) & draft.upstream(b)).is_empty() && own.0.contains(&true) && own == ancestry(domain, draft, b)
    };
    let steps = (RESULT + 1..draft.steps.len()).filter(|_| domain.rules.is_independent);
    steps.filter(|step| draft.twins(domain, *step).any(are_copies)).collect()
}

/// `tools` has each step's tool and then its stand-ins.
pub fn wiring(domain: &Domain<'_, '_, '_>, draft: &Draft, tools: &[Vec<ToolId>]) -> Wiring {
    let sequence = domain.problem.composer.method.has_sequence().then(|| sequence_of(domain, draft)).flatten();
    let layers = draft.layer_of_each();
    let order = sequence.clone().unwrap_or_else(|| {
        let mut order = draft.in_order();
        order.sort_by_cached_key(|step| {
            (layers[*step], ancestry(domain, draft, Source::Output(*step, 0)), tools[*step][0])
        });
        order
    });
    let mut positions = vec![0; draft.steps.len()];
    order.iter().enumerate().for_each(|(position, step)| positions[*step] = position);
    let origin = |source: Source| Origin {
        step: if let Source::Output(step, _) = source { Some(positions[step]) } else { None },
        position: draft.product(domain, source).position,
    };

    let inputs = |step: usize| {
        let slots = &draft.operator(domain, step).slots;
        let fed = slots.iter().zip(&draft.steps[step].feeds).filter_map(|(slot, feed)| Some((slot, feed.source()?)));
        let mut fed: Vec<_> = fed.collect();
        fed.sort_by_key(|(slot, _)| slot.fact);
        let mut inputs = vec![None; domain.problem.input_slots(tools[step].first().copied()).len()];
        for alike in fed.chunk_by(|(a, _), (b, _)| a.fact == b.fact) {
            let mut sources: Vec<_> = alike.iter().map(|(_, source)| *source).collect();
            sources.sort_by_cached_key(|source| (ancestry(domain, draft, *source), origin(*source)));
            alike.iter().zip(sources).for_each(|((slot, _), source)| inputs[slot.position] = Some(origin(source)));
        }
        inputs
    };
    let steps = order.iter().enumerate().map(|(position, &step)| WiredStep {
        tool: tools[step][0],
        layer: if sequence.is_some() { position + 1 } else { layers[step] },
        // A stand-in might need another place in the sequence.
        choices: if sequence.is_some() { Vec::new() } else { tools[step][1..].to_vec() },
        scattered: draft.operator(domain, step).scattered,
        inputs: inputs(step),
    });
    Wiring {
        steps: steps.collect(),
        outputs: inputs(RESULT),
        is_sequence: sequence.is_some(),
        with_copies: steps_with_copies(domain, draft).into_iter().map(|step| positions[step]).collect(),
        with_dropped_mates: steps_with_dropped_mates(domain, draft).into_iter().map(|step| positions[step]).collect(),
    }
}

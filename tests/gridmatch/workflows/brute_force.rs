//! `compose` against a search of every short workflow, and against a checker that shares no code with it.

use std::cell::Cell;

use gridmatch::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::fixture::*;

const TYPES: usize = 5;
/// The longest workflows that brute force tries.
const DEPTH: usize = 4;

/// The types of a tool's inputs and of its outputs.
type Signature = (Vec<usize>, Vec<usize>);

/// The last type is under the first.
fn fits(datum: usize, input: usize) -> bool {
    datum == input || (datum, input) == (TYPES - 1, 0)
}

#[derive(Clone, Copy)]
struct Datum {
    kind: usize,
    /// The datum itself and all that it is derived from, by position among all data. The given data come first.
    lineage: u64,
}

struct Case {
    tools: Vec<Signature>,
    have: Vec<usize>,
    want: Vec<usize>,
}

/// Whether these data may feed these inputs.
fn may_feed(data: &[Datum], inputs: &[usize], fed: &[usize]) -> bool {
    let is_independent = |a: usize, b: usize| data[a].lineage >> b & 1 == 0 && data[b].lineage >> a & 1 == 0;
    let is_allowed =
        |at: usize| (0..at).all(|other| inputs[other] != inputs[at] || is_independent(fed[other], fed[at]));
    (0..inputs.len()).all(|at| fits(data[fed[at]].kind, inputs[at]) && is_allowed(at))
}

fn feedings(data: &[Datum], inputs: &[usize]) -> Vec<Vec<usize>> {
    (1..=inputs.len()).fold(vec![Vec::new()], |shorter, length| {
        let longer = shorter.iter().flat_map(|fed| (0..data.len()).map(move |at| [&fed[..], &[at]].concat()));
        longer.filter(|fed| may_feed(data, &inputs[..length], fed)).collect()
    })
}

fn lineage(data: &[Datum], fed: &[usize]) -> u64 {
    fed.iter().fold(0, |all, at| all | data[*at].lineage)
}

impl Case {
    fn given(&self) -> Vec<Datum> {
        self.have.iter().enumerate().map(|(at, kind)| Datum { kind: *kind, lineage: 1 << at }).collect()
    }

    /// Applies a tool, unless it has been applied to the same data before.
    fn apply(
        &self,
        data: &mut Vec<Datum>,
        done: &mut Vec<(usize, Vec<usize>)>,
        tool: usize,
        mut fed: Vec<usize>,
    ) -> bool {
        let inherited = lineage(data, &fed);
        fed.sort_unstable();
        let is_new = !done.contains(&(tool, fed.clone()));
        done.push((tool, fed));
        for kind in &self.tools[tool].1 {
            data.push(Datum { kind: *kind, lineage: inherited | 1 << data.len() });
        }
        is_new
    }

    /// Whether `steps` more steps lead to the wanted data, which must be derived from the given data in `needed`.
    fn is_solvable(&self, data: &[Datum], done: &[(usize, Vec<usize>)], steps: usize, needed: u64) -> bool {
        if steps == 0 {
            return feedings(data, &self.want).iter().any(|fed| lineage(data, fed) & needed == needed);
        }
        (0..self.tools.len()).any(|tool| {
            feedings(data, &self.tools[tool].0).into_iter().any(|fed| {
                let mut data = data.to_vec();
                let mut done = done.to_vec();
                self.apply(&mut data, &mut done, tool, fed) && self.is_solvable(&data, &done, steps - 1, needed)
            })
        })
    }

    fn shortest(&self, needed: u64) -> Option<usize> {
        (0..=DEPTH).find(|steps| self.is_solvable(&self.given(), &[], *steps, needed))
    }

    /// Replays a workflow, and checks every rule.
    fn check(&self, workflow: &Workflow) {
        let mut data = self.given();
        let mut done = Vec::new();
        let mut firsts = Vec::new();
        let fed = |firsts: &[usize], inputs: &[Argument]| {
            let position = |origin: Origin| origin.step.map_or(0, |step| firsts[step]) + origin.position;
            Vec::from_iter(inputs.iter().map(|input| position(input.from.unwrap())))
        };
        let given = (1 << self.have.len()) - 1;
        let is_in_order = |data: &[Datum], inputs: &[usize], fed: &[usize]| {
            let key = |at: usize| (data[fed[at]].lineage & given).reverse_bits();
            (1..inputs.len()).all(|at| inputs[at - 1] != inputs[at] || key(at - 1) >= key(at))
        };
        for step in &workflow.steps {
            let tool: usize = step.name[1..].parse().unwrap();
            let fed = fed(&firsts, &step.inputs);
            assert!(may_feed(&data, &self.tools[tool].0, &fed) && is_in_order(&data, &self.tools[tool].0, &fed));
            firsts.push(data.len());
            assert!(self.apply(&mut data, &mut done, tool, fed));
        }
        let delivered = fed(&firsts, &workflow.outputs);
        assert!(may_feed(&data, &self.want, &delivered) && is_in_order(&data, &self.want, &delivered));
        let reached = lineage(&data, &delivered);
        let ignored =
            (0..self.have.len()).filter(|at| reached >> at & 1 == 0).map(|at| format!("Kind{}", self.have[at]));
        assert_eq!(workflow.unused, Vec::from_iter(ignored));
        for (step, first) in workflow.steps.iter().zip(firsts) {
            assert!(reached >> first & ((1 << step.outputs.len()) - 1) != 0, "{} leads nowhere", step.name);
        }
    }

    fn composed(&self) -> Workflows {
        let names = |types: &[usize]| types.iter().map(|it| format!("Kind{it} ")).collect::<String>();
        let listed =
            self.tools.iter().enumerate().map(|(at, (from, to))| format!("t{at}: {} > {}", names(from), names(to)));
        let classes: String = (0..TYPES).map(|it| format!("class Kind{it} : Argument\n")).collect();
        let broker = uncompounded(&format!(
            "{classes}class Kind{} : Kind0\n{}",
            TYPES - 1,
            tools(&Vec::from_iter(listed).join(";"))
        ));
        composing(&broker, &names(&self.have), &names(&self.want), |it| (it.limit, it.budget) = (Some(2), Some(2)))
    }
}

/// Generates one to `most` types, of which the last two are often the same.
fn types(most: usize) -> impl Strategy<Value = Vec<usize>> {
    (vec(0..TYPES, 1..=most), any::<bool>()).prop_map(|(mut types, has_twins)| {
        if let [.., before, last] = &mut types[..] {
            *last = if has_twins { *before } else { *last };
        }
        types
    })
}

#[test]
fn compose_agrees_with_brute_force_on_repeated_tools_independent_inputs_and_unused_data() {
    let [repeating, with_twins, with_unused] = [0; 3].map(Cell::new);
    proptest!(seeded(400), |(tools in vec((types(2), types(2)), 4), have in types(3), want in prop_oneof![types(1), types(2)])| {
        let case = Case { tools, have, want };
        let reply = case.composed();
        reply.workflows.iter().for_each(|workflow| case.check(workflow));
        let first = reply.workflows.first();
        let length = first.map(|workflow| workflow.steps.len()).filter(|steps| *steps <= DEPTH);
        let uses_all = first.is_some_and(|workflow| workflow.unused.is_empty());
        assert_eq!(length.filter(|_| uses_all), case.shortest((1 << case.have.len()) - 1));
        if !uses_all {
            assert_eq!(length, case.shortest(0));
        }

        let steps = first.map_or(&[][..], |workflow| &workflow.steps);
        let repeats = (1..steps.len()).any(|at| steps[..at].iter().any(|other| other.name == steps[at].name));
        let has_twins = steps.iter().any(|step| step.inputs.len() == 2 && step.inputs[0].class == step.inputs[1].class);
        for (count, holds) in [(&repeating, repeats), (&with_twins, has_twins), (&with_unused, first.is_some() && !uses_all)] {
            count.update(|count| count + usize::from(holds));
        }
    });
    assert!(
        [&repeating, &with_twins, &with_unused].iter().all(|it| it.get() >= 10),
        "{repeating:?} {with_twins:?} {with_unused:?}"
    );
}

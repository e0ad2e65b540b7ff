//! Finds an order in which a workflow's steps can run one after another, under rules on that sequence.

use rustc_hash::FxHashSet;

use super::bits::Bits;
use super::domain::Domain;
use super::draft::Draft;
use crate::synthesis::method::{Method, Place, ToolSet};

/// The most dead ends before a workflow is taken to have no such order.
const MAX_DEAD_ENDS: usize = 10_000;

/// Returns the positions of the steps in an order that meets the method's rules, if there is one.
pub fn sequence_of(domain: &Domain<'_, '_, '_>, draft: &Draft) -> Option<Vec<usize>> {
    let method = &domain.problem.composer.method;
    let steps_of = |tools: &ToolSet| -> Bits {
        (1..draft.steps.len()).filter(|step| tools.contains(draft.operator(domain, *step).tools[0])).collect()
    };
    let Method { sequence, last, .. } = method;
    let mut sequencer = Sequencer {
        draft,
        rules: sequence.iter().map(|rule| (steps_of(&rule.each), rule.place, steps_of(&rule.other))).collect(),
        last: last.iter().map(steps_of).collect(),
        order: Vec::new(),
        dead_ends: FxHashSet::default(),
    };
    sequencer.extend((1..draft.steps.len()).collect()).then_some(sequencer.order)
}

struct Sequencer<'a> {
    draft: &'a Draft,
    /// The rules, over steps in place of tools.
    rules: Vec<(Bits, Place, Bits)>,
    last: Vec<Bits>,
    order: Vec<usize>,
    /// The states that lead to no order, each as the steps that are left and the step before them.
    dead_ends: FxHashSet<(Bits, Option<usize>)>,
}

impl Sequencer<'_> {
    /// Appends the steps that are `left` to the order, and returns whether that was possible.
    fn extend(&mut self, left: Bits) -> bool {
        let previous = self.order.last().copied();
        if left.is_empty() {
            return self.last.iter().all(|steps| previous.is_some_and(|step| steps.has(step)));
        }
        if self.dead_ends.len() > MAX_DEAD_ENDS || !self.dead_ends.insert((left, previous)) {
            return false;
        }
        left.members().any(|step| {
            let later = left - Bits::default().with(step);
            if !(self.draft.steps[step].upstream & later).is_empty() || !self.allows(previous, step, later) {
                return false;
            }
            self.order.push(step);
            let is_done = self.extend(later);
            if !is_done {
                self.order.pop();
            }
            is_done
        })
    }

    /// Whether the rules allow `step` between `previous` and the steps that come `later`.
    fn allows(&self, previous: Option<usize>, step: usize, later: Bits) -> bool {
        let was = |steps: &Bits| previous.is_some_and(|previous| steps.has(previous));
        self.rules.iter().all(|(each, place, other)| match place {
            Place::Next if was(each) && !other.has(step) => false,
            _ if !each.has(step) => true,
            Place::Later | Place::Next => !(later & *other).is_empty(),
            Place::NeverLater => (later & *other).is_empty(),
            Place::Earlier => self.order.iter().any(|earlier| other.has(*earlier)),
            Place::Previous => was(other),
        })
    }
}

//! The constraints that a request puts on a workflow, beyond the data at its ends.

use fixedbitset::FixedBitSet;

use super::registry::Demand;
use crate::base::values::TermId;
use crate::base::vocab::is_ours;
use crate::knowledge::catalog::Taxonomy;
use crate::knowledge::store::Store;

/// Some of a registry's tools, by their positions.
pub type ToolSet = FixedBitSet;

/// What a constraint is about.
#[derive(Clone, PartialEq)]
pub enum Subject {
    Tools(ToolSet),
    Data(DataTest),
}

/// A test of a datum's type.
#[derive(Clone, Default, PartialEq)]
pub struct DataTest {
    /// The datum must be in one class of each list.
    pub choices: Vec<Vec<TermId>>,
    /// If this is set, the datum must also be one of the given data at these positions.
    pub among_given: Option<Vec<usize>>,
}

/// A test of one wire, which carries a datum to an input. A field that is not set allows anything.
#[derive(Clone, Default)]
pub struct WireTest {
    pub from: Option<ToolSet>,
    pub data: Option<DataTest>,
    pub to: Option<ToolSet>,
}

/// Where, in a sequence of steps, a step of one set must be for each step of another.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Later,
    NeverLater,
    Earlier,
    Next,
    Previous,
}

/// A rule on the steps when they are run one after another: for each step of `each`, a step of `other` is at `place`.
#[derive(Clone)]
pub struct SequenceRule {
    pub each: ToolSet,
    pub place: Place,
    pub other: ToolSet,
}

#[derive(Clone, Default)]
pub struct Method {
    /// What the result must depend on.
    pub uses: Vec<Subject>,
    /// Pairs of positions in `uses`. Each step of the second depends on the first, and never the other way round.
    pub orders: Vec<(usize, usize)>,
    /// Each of these tests must pass for some wire.
    pub wanted_wires: Vec<WireTest>,
    /// None of these tests may pass for any wire.
    pub barred_wires: Vec<WireTest>,
    pub sequence: Vec<SequenceRule>,
    /// The last step of the sequence must be in each of these sets.
    pub last: Vec<ToolSet>,
    /// The tools that may not be fed by their own outputs.
    pub never_self_fed: ToolSet,
    /// Whether every output of every step must be used.
    pub uses_all_outputs: bool,
    pub least_steps: usize,
    pub most_steps: Option<usize>,
}

impl Method {
    /// Makes the result depend on `subject`, and returns its position in `uses`.
    pub fn require(&mut self, subject: Subject) -> usize {
        self.uses.iter().position(|known| *known == subject).unwrap_or_else(|| {
            if let Subject::Data(test) = &subject {
                self.wanted_wires.push(WireTest { data: Some(test.clone()), ..WireTest::default() });
            }
            self.uses.push(subject);
            self.uses.len() - 1
        })
    }

    pub fn has_sequence(&self) -> bool {
        !self.sequence.is_empty() || !self.last.is_empty()
    }

    /// Whether the constraints can tell apart two tools that have the same inputs and outputs and serve the same `uses`.
    pub fn tells_tools_apart(&self) -> bool {
        self.has_sequence()
            || !self.wanted_wires.is_empty()
            || !self.barred_wires.is_empty()
            || !self.never_self_fed.is_clear()
    }

    /// The sets of tools that must be used, if those are all the constraints.
    pub fn only_tools(&self) -> Option<Vec<&ToolSet>> {
        let has_bounds = self.uses_all_outputs || self.least_steps > 1 || self.most_steps.is_some();
        let tools = self.uses.iter().map(|it| if let Subject::Tools(tools) = it { Some(tools) } else { None });
        tools.collect::<Option<_>>().filter(|_| self.orders.is_empty() && !self.tells_tools_apart() && !has_bounds)
    }
}

impl DataTest {
    pub fn of_class(class: TermId) -> Self {
        Self { choices: vec![vec![class]], among_given: None }
    }

    /// Whether a datum in `classes`, which are sorted, may pass. `given` is its position among the given data.
    pub fn admits(&self, classes: &[TermId], given: Option<usize>) -> bool {
        self.among_given.as_ref().is_none_or(|among| given.is_some_and(|given| among.contains(&given)))
            && self.choices.iter().all(|choice| choice.iter().any(|class| classes.binary_search(class).is_ok()))
    }

    /// Whether a datum that is admitted still meets `demand` when it has the tested type. An output that can be BAM or SAM
    /// does not carry BAM to an input that takes only SAM.
    pub fn is_carried_to(&self, store: &Store, classes: &[TermId], demand: &Demand) -> bool {
        let taxonomy = Taxonomy(store);
        let is_rival = |own: TermId| {
            self.choices.iter().any(|choice| {
                let mut dimension = taxonomy.ancestors(own).filter(|above| !is_ours(store.terms.text(*above)));
                choice.iter().all(|tested| !taxonomy.is_under(own, *tested))
                    && dimension.any(|above| choice.iter().any(|tested| taxonomy.is_under(*tested, above)))
            })
        };
        let kept = taxonomy.most_specific(classes.iter().copied()).into_iter().filter(|own| !is_rival(*own));
        let patterns = classes.iter().copied().filter(|class| !class.is_iri());
        let mut narrowed: Vec<_> = kept.flat_map(|own| taxonomy.ancestors(own)).chain(patterns).collect();
        narrowed.sort_unstable();
        demand.is_met_by(&narrowed)
    }
}

//! Tells whether a draft might be finished with so many more steps. It may wrongly say yes, but never no.

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::bits::Bits;
use super::domain::{Domain, Fact, OperatorId};
use super::draft::{Draft, Inlet, RESULT};
use super::reach::{Family, GROUP, Group, Reach};

/// An allowance that no workflow exceeds.
pub const UNLIMITED: usize = usize::MAX / 4;

/// What a draft may still take.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub new_steps: usize,
    /// The most layers of the whole workflow.
    pub layers: usize,
}

struct Tables {
    group: Group,
    whole: Reach,
    onward: Reach,
}

pub struct Bounds {
    tables: Vec<Tables>,
    required: Bits,
    /// For each fact, the operators that give it.
    producers: Vec<FixedBitSet>,
    /// For each of the method's uses that no given datum serves, the operators that bring its mark.
    bringers: Vec<Option<FixedBitSet>>,
}

/// An open input, with what the tables need to know of it.
struct Opening {
    inlet: Inlet,
    fact: Fact,
    is_required: bool,
    /// How many of the draft's steps could take part in feeding it.
    spare_steps: usize,
    height: usize,
}

/// What a draft still lacks.
pub struct Outlook<'b> {
    bounds: &'b Bounds,
    openings: SmallVec<[Opening; 8]>,
    /// The marks that no step of the draft has yet.
    lacking: Bits,
    /// For each step that must come after some of those marks, the steps that it depends on, and those marks.
    orders: Vec<(Bits, Bits)>,
    /// The number of new steps that are needed because no one step can serve for two of them.
    landmarks: usize,
}

impl Bounds {
    pub fn new(domain: &Domain<'_, '_, '_>) -> Self {
        let starts = (0..domain.required_marks.max(1)).step_by(GROUP);
        let groups = starts.map(|start| Group { start, length: GROUP.min(domain.required_marks - start) });
        let tables = groups.map(|group| Tables {
            group,
            whole: Reach::whole(domain, group),
            onward: Reach::onward(domain, group),
        });
        let bringers = (0..domain.marks_of_data().start).map(|mark| {
            let operators = (0..domain.operators.len()).filter(|id| domain.operators[*id].all_marks().has(mark));
            domain.given.iter().all(|datum| !datum.marks.has(mark)).then(|| operators.collect())
        });
        Self {
            tables: tables.collect(),
            required: (0..domain.required_marks).collect(),
            producers: domain.producers.iter().map(|all| all.iter().map(|(id, _)| *id).collect()).collect(),
            bringers: bringers.collect(),
        }
    }

    /// A measure of the work of one [`Outlook`].
    pub fn cost(&self) -> u64 {
        self.tables.len() as u64
    }

    pub fn outlook(&self, domain: &Domain<'_, '_, '_>, draft: &Draft) -> Outlook<'_> {
        let steps = || 0..draft.steps.len();
        let opening = |inlet: Inlet| Opening {
            inlet,
            fact: draft.slot(domain, inlet).fact,
            is_required: draft.slot(domain, inlet).is_required,
            spare_steps: draft.steps.iter().filter(|step| !step.upstream.has(inlet.step)).count(),
            height: draft.steps[inlet.step].height,
        };
        let openings: SmallVec<_> = draft.open_inlets().map(opening).collect();
        let held =
            steps().fold(draft.steps[RESULT].inherited, |all, step| all | draft.operator(domain, step).all_marks());
        let lacking = self.required - held;
        let orders = steps().map(|step| (draft.steps[step].upstream, draft.operator(domain, step).needs & lacking));

        let is_unsupplied = |it: &&Opening| it.is_required && draft.supplies(domain, it.inlet).next().is_none();
        let for_marks = lacking.members().filter_map(|mark| self.bringers.get(mark)?.as_ref());
        let for_inputs = openings.iter().filter(is_unsupplied).map(|opening| &self.producers[opening.fact]);
        let mut disjoint = SmallVec::<[&FixedBitSet; 8]>::new();
        for operators in for_marks.chain(for_inputs) {
            if disjoint.iter().all(|other| other.is_disjoint(operators)) {
                disjoint.push(operators);
            }
        }
        let orders = orders.filter(|(_, needs)| !needs.is_empty()).collect();
        Outlook { bounds: self, landmarks: disjoint.len(), openings, lacking, orders }
    }
}

impl Opening {
    /// The most layers of steps that can feed it.
    fn layers(&self, allowance: Allowance) -> usize {
        (allowance.new_steps + self.spare_steps).min(allowance.layers.saturating_sub(self.height))
    }

    /// The lacking marks that can come in through it, if `own_steps` of the new steps can bring them.
    fn family(&self, tables: &Tables, allowance: Allowance, own_steps: usize) -> Family {
        let whole = tables.whole.of_fact(self.layers(allowance), self.fact);
        whole.and(tables.onward.of_fact(own_steps, self.fact)).or(Family((!self.is_required).into()))
    }
}

impl Outlook<'_> {
    pub fn admits(&self, allowance: Allowance) -> bool {
        let can_bring = |tables: &Tables, marks: Bits, steps: Option<Bits>| {
            let openings = self.openings.iter().filter(|it| steps.is_none_or(|steps| steps.has(it.inlet.step)));
            let families = openings.map(|opening| opening.family(tables, allowance, allowance.new_steps));
            families.fold(Family::BARE, Family::joined).has(tables.group.mask(marks))
        };
        self.landmarks <= allowance.new_steps
            && self.bounds.tables.iter().all(|tables| {
                can_bring(tables, self.lacking, None)
                    && self.orders.iter().all(|(steps, needs)| can_bring(tables, *needs, Some(*steps)))
            })
    }

    /// Returns a quick test of whether a new step of an operator could feed `inlet`, within the allowance.
    pub fn filter(&self, inlet: Inlet, allowance: Allowance) -> impl Fn(OperatorId) -> bool {
        let rest = allowance.new_steps.saturating_sub(1);
        // For each group, the subsets of marks that would be enough, beside what can come in through the other inputs.
        let enough = self.bounds.tables.iter().map(|tables| {
            let others = self.openings.iter().filter(|opening| opening.inlet != inlet);
            let others =
                others.map(|opening| opening.family(tables, allowance, rest)).fold(Family::BARE, Family::joined);
            let lacking = tables.group.mask(self.lacking);
            Family(
                (0..1_usize << tables.group.length)
                    .filter(|own| others.has(lacking & !own))
                    .map(|own| 1_u64 << own)
                    .sum(),
            )
        });
        let enough: SmallVec<[Family; 2]> = enough.collect();
        let layers = self.openings.iter().find(|it| it.inlet == inlet).map_or(0, |it| it.layers(allowance));
        move |operator| {
            self.bounds.tables.iter().zip(&enough).all(|(tables, enough)| {
                let own = tables.whole.of_operator(layers, operator);
                own.and(tables.onward.of_operator(allowance.new_steps, operator)).and(*enough) != Family::default()
            })
        }
    }

    /// A guess at the steps that are still needed, for a search that does not have to be exact.
    pub fn guess(&self, most: usize) -> usize {
        let is_too_few = |new_steps: &usize| !self.admits(Allowance { new_steps: *new_steps, layers: UNLIMITED });
        let required = self.openings.iter().filter(|opening| opening.is_required);
        let depths: usize = required.map(|opening| self.bounds.tables[0].whole.depth(opening.fact)).sum();
        Vec::from_iter(0..most).partition_point(is_too_few) + depths
    }

    /// Whether one of the shallowest ways to get the fact brings a mark that the draft lacks.
    pub fn gains_by(&self, fact: Fact) -> bool {
        self.bounds.tables.iter().any(|Tables { group, whole, .. }| {
            let family = whole.of_fact(whole.depth(fact), fact);
            let lacking = group.mask(self.lacking);
            (0..group.length).any(|mark| lacking >> mark & 1 == 1 && family.has(1 << mark))
        })
    }

    /// Whether the draft has all the marks that it needs.
    pub fn has_all_marks(&self) -> bool {
        self.lacking.is_empty()
    }
}

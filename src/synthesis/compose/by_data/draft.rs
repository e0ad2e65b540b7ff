//! A workflow while it is being wired. Some of its inputs may still be open.

use smallvec::SmallVec;

use super::bits::Bits;
use super::domain::{DELIVERY, Domain, Operator, OperatorId, Product, Slot};

/// The position of the delivery among a draft's steps.
pub const RESULT: usize = 0;

/// A datum of a draft.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    Given(usize),
    /// A step, and a position among its operator's products.
    Output(usize, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Feed {
    Open,
    /// The input is optional, and is left out.
    Unfed,
    From(Source),
}

/// An input of a draft: a step, and a position among its operator's slots.
#[derive(Clone, Copy, PartialEq)]
pub struct Inlet {
    pub step: usize,
    pub slot: usize,
}

#[derive(Clone)]
pub struct DraftStep {
    pub operator: OperatorId,
    pub feeds: SmallVec<[Feed; 3]>,
    /// This step and those that it depends on.
    pub upstream: Bits,
    /// The marks that its inputs carry.
    pub inherited: Bits,
    /// The most steps on a way from it to the result, itself included.
    pub height: usize,
}

/// The delivery, and the steps in the order in which they were added. Each step leads to the result.
#[derive(Clone)]
pub struct Draft {
    pub steps: Vec<DraftStep>,
}

impl Feed {
    pub fn source(&self) -> Option<Source> {
        if let Self::From(source) = self { Some(*source) } else { None }
    }
}

impl DraftStep {
    pub fn sources(&self) -> impl Iterator<Item = Source> {
        self.feeds.iter().filter_map(Feed::source)
    }
}

impl Draft {
    pub fn new(domain: &Domain<'_, '_, '_>) -> Self {
        let mut draft = Self { steps: Vec::new() };
        draft.add_step(domain, DELIVERY);
        draft
    }

    /// Makes a draft of steps whose feeds are all decided.
    pub fn of_steps(domain: &Domain<'_, '_, '_>, steps: &[DraftStep]) -> Self {
        let mut draft = Self { steps: Vec::new() };
        steps.iter().for_each(|step| _ = draft.add_step(domain, step.operator));
        for (step, own) in steps.iter().enumerate() {
            for (slot, feed) in own.feeds.iter().enumerate() {
                draft.feed(domain, Inlet { step, slot }, *feed);
            }
        }
        draft
    }

    /// The number of steps, without the delivery.
    pub fn size(&self) -> usize {
        self.steps.len() - 1
    }

    pub fn layers(&self) -> usize {
        self.steps.iter().map(|step| step.height).max().unwrap_or(0)
    }

    /// Adds a step whose inputs are all open, and returns its position.
    pub fn add_step(&mut self, domain: &Domain<'_, '_, '_>, operator: OperatorId) -> usize {
        let feeds = SmallVec::from_elem(Feed::Open, domain.operators[operator].slots.len());
        let upstream = Bits::default().with(self.steps.len());
        self.steps.push(DraftStep { operator, feeds, upstream, inherited: Bits::default(), height: 0 });
        self.steps.len() - 1
    }

    /// Decides what feeds an input. The source must not depend on the input's step.
    pub fn feed(&mut self, domain: &Domain<'_, '_, '_>, inlet: Inlet, feed: Feed) {
        self.steps[inlet.step].feeds[inlet.slot] = feed;
        let Feed::From(source) = feed else { return };
        let marks = self.marks(domain, source);
        let upstream = self.upstream(source);
        for step in self.steps.iter_mut().filter(|step| step.upstream.has(inlet.step)) {
            step.inherited |= marks;
            step.upstream |= upstream;
        }
        self.raise(source, self.steps[inlet.step].height + 1);
    }

    fn raise(&mut self, source: Source, height: usize) {
        if let Source::Output(step, _) = source
            && self.steps[step].height < height
        {
            self.steps[step].height = height;
            for earlier in SmallVec::<[_; 4]>::from_iter(self.steps[step].sources()) {
                self.raise(earlier, height + 1);
            }
        }
    }

    /// Each input with what feeds it, those of the latest step first.
    pub fn inlets(&self) -> impl Iterator<Item = (Inlet, Feed)> {
        let steps = self.steps.iter().enumerate().rev();
        steps
            .flat_map(|(step, own)| own.feeds.iter().enumerate().map(move |(slot, feed)| (Inlet { step, slot }, *feed)))
    }

    pub fn open_inlets(&self) -> impl Iterator<Item = Inlet> {
        self.inlets().filter(|(_, feed)| *feed == Feed::Open).map(|(inlet, _)| inlet)
    }

    pub fn wires(&self) -> impl Iterator<Item = (Source, Inlet)> {
        self.inlets().filter_map(|(inlet, feed)| Some((feed.source()?, inlet)))
    }

    pub fn is_used(&self, source: Source) -> bool {
        self.wires().any(|(own, _)| own == source)
    }

    pub fn operator<'d>(&self, domain: &'d Domain<'_, '_, '_>, step: usize) -> &'d Operator {
        &domain.operators[self.steps[step].operator]
    }

    pub fn slot<'d>(&self, domain: &'d Domain<'_, '_, '_>, inlet: Inlet) -> &'d Slot {
        &self.operator(domain, inlet.step).slots[inlet.slot]
    }

    pub fn product<'d>(&self, domain: &'d Domain<'_, '_, '_>, source: Source) -> &'d Product {
        match source {
            Source::Given(at) => &domain.given[at],
            Source::Output(step, at) => &self.operator(domain, step).products[at],
        }
    }

    /// The data that is there already and would do for an input, the given data first.
    pub fn supplies(&self, domain: &Domain<'_, '_, '_>, inlet: Inlet) -> impl Iterator<Item = Source> {
        let steps = (0..self.steps.len()).filter(move |step| !self.steps[*step].upstream.has(inlet.step));
        let outputs = steps.flat_map(|step| (0..self.operator(domain, step).products.len()).map(move |at| (step, at)));
        let all = (0..domain.given.len()).map(Source::Given).chain(outputs.map(|(step, at)| Source::Output(step, at)));
        let fact = self.slot(domain, inlet).fact;
        all.filter(move |source| self.product(domain, *source).has(fact))
    }

    /// The marks that a datum carries so far.
    pub fn marks(&self, domain: &Domain<'_, '_, '_>, source: Source) -> Bits {
        let own = self.product(domain, source).marks;
        match source {
            Source::Given(_) => own,
            Source::Output(step, _) => own | self.steps[step].inherited | self.operator(domain, step).marks,
        }
    }

    /// The steps that a datum is derived by.
    pub fn upstream(&self, source: Source) -> Bits {
        match source {
            Source::Given(_) => Bits::default(),
            Source::Output(step, _) => self.steps[step].upstream,
        }
    }

    /// Whether `datum` is `other`, or is derived from it.
    pub fn stems_from(&self, datum: Source, other: Source) -> bool {
        datum == other || self.upstream(datum).members().any(|step| self.steps[step].sources().any(|it| it == other))
    }

    /// The pairs of data that feed two inputs of one class on a step.
    pub fn twins(&self, domain: &Domain<'_, '_, '_>, step: usize) -> impl Iterator<Item = (Source, Source)> {
        let feeds = &self.steps[step].feeds;
        let pairs = self.operator(domain, step).twins.iter();
        pairs.filter_map(|(first, second)| feeds[*first].source().zip(feeds[*second].source()))
    }

    /// The positions of the steps, each after those that it depends on. The delivery is left out.
    pub fn in_order(&self) -> Vec<usize> {
        let mut steps: Vec<_> = (RESULT + 1..self.steps.len()).collect();
        steps.sort_by_key(|step| self.steps[*step].upstream.len());
        steps
    }

    /// The layer of each step, which is the most steps on a way from the given data to it, itself included.
    pub fn layer_of_each(&self) -> Vec<usize> {
        let mut layers = vec![0; self.steps.len()];
        for step in self.in_order().into_iter().chain([RESULT]) {
            let earlier =
                self.steps[step].sources().map(|it| if let Source::Output(own, _) = it { layers[own] } else { 0 });
            layers[step] = 1 + earlier.max().unwrap_or(0);
        }
        layers
    }
}

//! Keeps the members of defined classes up to date. Only the individuals that a change touches are judged again.
//!
//! The reasoner takes a membership as given, so a fact that follows from it could keep it alive after its real grounds
//! have gone. A membership that might be held up in this way is withdrawn, and judged again without its consequences.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::set::{DefinitionSet, Mark};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::rdf;
use crate::knowledge::catalog::{Profile, Schema, Shape};
use crate::knowledge::reason::{Program, maintain_stepwise};
use crate::knowledge::store::{Store, Triple};

/// How often one membership is withdrawn on suspicion during one change. Restoring it can raise the same suspicion.
const MAX_WITHDRAWALS: usize = 2;

/// Finds the members of every class. The store must have none yet.
pub fn find_all(definitions: &DefinitionSet, store: &mut Store, program: &Program) -> Result<()> {
    let marked = definitions.marks.iter().flat_map(|mark| store.facts.matching(pattern(None, *mark)));
    let candidates = marked.map(|fact| fact[0]).collect();
    Update::new(definitions, candidates).run(store, program, Vec::new())
}

/// Follows a change that added these facts, and took away or broke the proofs of those in `doubted`.
pub fn update(
    definitions: &DefinitionSet,
    store: &mut Store,
    program: &Program,
    added: Vec<Triple>,
    doubted: Vec<Triple>,
) -> Result<()> {
    if definitions.classes.is_empty() {
        return Ok(());
    }
    let changed = [&added[..], &doubted].concat();
    let mut update = Update::new(definitions, BTreeSet::new());
    update.note_touched(store, &changed);
    let suspects = update.suspects(store, &changed, &doubted);
    update.run(store, program, suspects)
}

fn pattern(subject: Option<TermId>, mark: Mark) -> [Option<TermId>; 3] {
    match mark {
        Mark::Class(class) => [subject, Some(rdf::TYPE), Some(class)],
        Mark::Property(property) => [subject, Some(property), None],
    }
}

struct Update<'a> {
    definitions: &'a DefinitionSet,
    /// The individuals that have yet to be judged.
    pending: BTreeSet<TermId>,
    /// The classes that each profile so far has met. Most nodes are like many others.
    verdicts: FxHashMap<Profile, Vec<TermId>>,
    withdrawals: FxHashMap<Triple, usize>,
    losses: FxHashMap<Triple, usize>,
}

impl<'a> Update<'a> {
    fn new(definitions: &'a DefinitionSet, pending: BTreeSet<TermId>) -> Self {
        Self {
            definitions,
            pending,
            verdicts: Default::default(),
            withdrawals: Default::default(),
            losses: Default::default(),
        }
    }

    /// Takes turns with the reasoner until no individual is pending. `suspects` are memberships to withdraw first.
    fn run(mut self, store: &mut Store, program: &Program, mut suspects: Vec<Triple>) -> Result<()> {
        loop {
            self.pending.extend(suspects.iter().map(|fact| fact[0]));
            let (lost, gained) = if suspects.is_empty() { self.judge_pending(store)? } else { (suspects, Vec::new()) };
            if lost.is_empty() && gained.is_empty() {
                return Ok(());
            }
            let before = store.clone();
            store.sources.classified.remove(lost);
            store.sources.classified.insert(gained);
            let doubted = maintain_stepwise((&before, program), store, program)?;
            self.note_touched(store, &[&before.facts.diff(&store.facts).added[..], &doubted].concat());
            suspects = self.suspects(store, &doubted, &doubted);
        }
    }

    /// Marks as pending each individual of which a definition may read one of the changed facts.
    fn note_touched(&mut self, store: &Store, changed: &[Triple]) {
        let definitions = self.definitions;
        // A membership of a defined class is read only where it could not be written out.
        let is_unread = |fact: &Triple| {
            fact[1] == rdf::TYPE && definitions.get(fact[2]).is_some() && !definitions.classes_read.contains(&fact[2])
        };
        let read: Vec<_> = changed.iter().copied().filter(|fact| !is_unread(fact)).collect();
        self.pending.extend(definitions.shape.touched(store, &read));
    }

    /// Returns the memberships that may now rest on themselves. Those are the ones in recursive classes whose facts
    /// have `changed`, and all those of an individual for which a class that it is tested for is `doubted`. The latter
    /// arises because a class such as `Gpu, memory >= 40GB` is a subclass of `Gpu`.
    fn suspects(&mut self, store: &Store, changed: &[Triple], doubted: &[Triple]) -> Vec<Triple> {
        let definitions = self.definitions;
        let classified = &store.sources.classified;
        let is_tested = |fact: &&Triple| fact[1] == rdf::TYPE && definitions.tested_classes.contains(&fact[2]);
        let still_held = doubted
            .iter()
            .filter(is_tested)
            .filter(|fact| store.facts.contains(**fact) && !store.sources.is_given(**fact));
        let mut suspects: BTreeSet<_> =
            still_held.flat_map(|fact| classified.matching([Some(fact[0]), Some(rdf::TYPE), None])).collect();
        for class in definitions.classes.iter().filter(|class| class.is_recursive && !changed.is_empty()) {
            let touched = Shape::for_conditions([&class.written_out]).touched(store, changed);
            suspects.extend(
                touched.into_iter().map(|id| [id, rdf::TYPE, class.id()]).filter(|fact| classified.contains(*fact)),
            );
        }
        let mut is_allowed = |fact: &Triple| {
            let withdrawals = self.withdrawals.entry(*fact).or_default();
            *withdrawals += 1;
            *withdrawals <= MAX_WITHDRAWALS
        };
        suspects.into_iter().filter(|fact| is_allowed(fact)).collect()
    }

    /// Judges the pending individuals, and returns the memberships that they lose and those that they gain.
    fn judge_pending(&mut self, store: &Store) -> Result<(Vec<Triple>, Vec<Triple>)> {
        let definitions = self.definitions;
        let mut lost = Vec::new();
        let mut gained = Vec::new();
        for individual in std::mem::take(&mut self.pending) {
            let is_candidate = definitions.marks.iter().any(|mark| store.facts.any(pattern(Some(individual), *mark)));
            let met: &[TermId] = match is_candidate {
                true => self.verdicts.entry(Profile::read(store, individual, &definitions.shape)).or_insert_with_key(
                    |profile| {
                        definitions
                            .classes
                            .iter()
                            .filter(|class| class.criterion.holds(profile))
                            .map(|class| class.id())
                            .collect()
                    },
                ),
                false => &[],
            };
            let held: Vec<_> = store.sources.classified.objects(individual, rdf::TYPE).collect();
            let membership = |class: &TermId| [individual, rdf::TYPE, *class];
            lost.extend(held.iter().filter(|class| met.binary_search(class).is_err()).map(membership));
            gained.extend(met.iter().filter(|class| held.binary_search(class).is_err()).map(membership));
        }
        for fact in &lost {
            let losses = self.losses.entry(*fact).or_default();
            *losses += 1;
            if *losses > definitions.classes.len() + 8 {
                let schema = Schema::of(store);
                let message = format!(
                    "the class `{}` never settles: what follows from {} being a member makes it none",
                    schema.term(fact[2]),
                    schema.prefixes.show_id(store, fact[0])
                );
                return Err(Error::new(Code::NegationCycle, message));
            }
        }
        Ok((lost, gained))
    }
}

//! One consistent state of the facts and the rules. Readers share a snapshot, and a change makes a new one.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::diagnostic::{Error, Result};
use crate::base::values::Position;
use crate::knowledge::catalog::update_named_parts;
use crate::knowledge::defined::{Change, DefinedClasses};
use crate::knowledge::merge;
use crate::knowledge::reason::swrl::compile_swrl;
use crate::knowledge::reason::{Doubts, Program, builtins, compile, maintain};
use crate::knowledge::store::{Edit, SourceKind, SourceVersions, Store};
use crate::synthesis::{self, Synthesis};

/// The facts, the rules and all that is derived from them, as of one position in the log.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub store: Store,
    pub program: Program,
    pub defined: DefinedClasses,
    pub synthesis: Arc<Synthesis>,
    /// A limit on compounds, which are the workflows that synthesis derives as new activities. It is the most steps,
    /// summed over all compounds, for one group of activities that can feed each other.
    pub compound_budget: usize,
    /// The position of the last edit in the log that the snapshot includes.
    pub position: Position,
    /// The provider who owns each source, as of `position`. Sources that no provider owns are not listed.
    pub owners: Arc<Owners>,
    /// The version of each stored source, as of `position`.
    pub versions: SourceVersions,
    /// The stored sources whose SWRL rules cannot be run, each with a warning that says why.
    pub suspended_rules: imbl::OrdMap<String, Error>,
    /// Whether a provider's statement or rule was taken out of force, because it changed what another provider owns.
    pub has_withheld: bool,
    /// When the last of the snapshot's live values expires.
    pub live_until: Option<crate::base::values::Instant>,
}

/// The built-ins that users' rules may call.
pub fn offered_builtins() -> Vec<&'static builtins::Builtin> {
    builtins::standard().into_iter().chain(synthesis::BUILTINS).collect()
}

impl Snapshot {
    /// Returns a new snapshot with the edits applied and their consequences materialised.
    pub fn revised(&self, edits: &[Edit]) -> Result<Self> {
        let mut next = self.clone();
        edits.iter().try_for_each(|edit| next.apply(edit))?;
        next.materialised(self)
    }

    /// Changes the sources and the rules, and leaves the consequences to [`Self::materialised`].
    pub fn apply(&mut self, edit: &Edit) -> Result<()> {
        self.store.apply(edit);
        self.suspended_rules.remove(&edit.source);
        self.compile_rules_of(&edit.source)
    }

    /// Puts in force the rules that a user's source now has.
    pub fn compile_rules_of(&mut self, source: &str) -> Result<()> {
        let rules = match self.store.sources.info(source).map(|info| &info.kind) {
            Some(SourceKind::Rules(text)) => compile(source, text, &offered_builtins(), &mut self.store.terms)?.rules,
            _ => compile_swrl(&mut self.store, source),
        };
        if !rules.is_empty() || self.program.count_in(source) > 0 {
            self.program.set(source, rules);
        }
        Ok(())
    }

    /// Derives the consequences of all the edits that were applied since this was a copy of `earlier`.
    pub fn materialised(mut self, earlier: &Self) -> Result<Self> {
        crate::base::write_lock::assert_not_held();
        let edited = earlier.store.sources.subjects_changed_in(&self.store.sources);
        merge::update(&mut self.store, edited);
        self.reason(&earlier.store, &earlier.program)?;
        // Merging reads the classes and the keys of the closure, which have only now been brought up to date.
        let outdated = merge::outdated(&earlier.store, &self.store);
        if !outdated.is_empty() {
            let before = self.store.clone();
            merge::update(&mut self.store, outdated);
            self.reason(&before, &self.program.clone())?;
        }
        if self.synthesis.is_stale(&earlier.store, &self.store, self.program.hosted()) {
            let before = self.store.clone();
            self.synthesis = Synthesis::derive(&mut self.store, self.program.hosted(), self.compound_budget)?.into();
            self.reason(&before, &self.program.clone())?;
        }
        Ok(self)
    }

    /// Brings the derived facts up to date. They must still be those of the store `earlier` under `program`.
    pub fn reason(&mut self, earlier: &Store, program: &Program) -> Result<()> {
        let mut doubted = maintain((earlier, program), &mut self.store, &self.program)?;
        self.recognise_parts(earlier, &mut doubted)?;
        let recognised = self.store.clone();
        let change = Change { earlier, doubted, are_rules_new: !std::ptr::eq(program.rules(), self.program.rules()) };
        self.defined.follow(change, &mut self.store, &mut self.program)?;

        // A part may also have its name from a class that it is in, which has only now been concluded.
        let followed = self.store.clone();
        let mut doubted = Doubts::default();
        if self.recognise_parts(&recognised, &mut doubted)? {
            let change = Change { earlier: &followed, doubted, are_rules_new: false };
            self.defined.follow(change, &mut self.store, &mut self.program)?;
        }
        Ok(())
    }

    /// Classifies the parts whose names have changed since `earlier`, and derives what follows. Returns whether any
    /// class changed.
    fn recognise_parts(&mut self, earlier: &Store, doubted: &mut Doubts) -> Result<bool> {
        let before = self.store.clone();
        if !update_named_parts(earlier, &mut self.store) {
            return Ok(false);
        }
        let more = maintain((&before, &self.program), &mut self.store, &self.program)?;
        doubted.facts.extend(more.facts);
        doubted.is_everything |= more.is_everything;
        Ok(true)
    }

    pub fn collect_garbage(&mut self) {
        self.store.collect_garbage(|| self.program.constants().chain(self.defined.constants()));
    }
}

/// The name of each source's owner, keyed by the name of the source.
pub type Owners = BTreeMap<String, String>;

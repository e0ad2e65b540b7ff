//! A node or an activity belongs to the providers whose sources describe it, and no other provider may change it.
//!
//! Ownership is not stored, but read from the sources: a second provider is refused unless an admin allows it, so every
//! provider who describes a node came first or was allowed. A change is judged by its effect on the facts, whichever
//! operation made it.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::base::diagnostic::{Code, Error, Result};
use crate::base::shell::quoted;
use crate::base::values::TermId;
use crate::base::vocab::{GM, gm, owl, rdf};
use crate::knowledge::catalog::{Catalog, Subject, Taxonomy, key_of};
use crate::knowledge::defined::statements_of_definition;
use crate::knowledge::store::{AGENT_SOURCES, BUILT_IN, Edit, Graph, Prefixes, Store, Triple};
use crate::snapshot::Snapshot;

/// The properties of the vital facts, which one provider's rules and statements may not imply about another's node or
/// activity. They say what it, or a part of it, is, whether it can be used, what it runs and what it costs.
const VITAL: [TermId; 9] =
    [gm::NAME, gm::SITE, owl::SAME_AS, gm::STATE, gm::COMMAND, gm::CWL_FILE, gm::CWL_TEXT, gm::EXECUTABLE, gm::COST];
/// The `gm:` properties that are not reserved to a node's or an activity's providers, because their values follow from
/// classes, rules and activities that anyone may add.
const OPEN: [&str; 11] = [
    "obsoleteOperation",
    "feature",
    "codeTarget",
    "computeCapability",
    "computeCapabilityText",
    "runsCodeFor",
    "contradiction",
    "runs",
    "feeds",
    "scattersTo",
    "gatheredBy",
];
/// The most links that are followed from a part up to its node or activity. Parts nest: for example, an activity has a
/// recipe, which has a step, which has a dialogue.
const PART_DEPTH: usize = 4;

/// A rule or a statement of one provider that implies a fact about another provider's node or activity, under one of
/// the properties in `VITAL`.
struct ForeignCause {
    fact: Triple,
    /// The node or the activity that is the subject of `fact`, or of which that subject is a part.
    whole: TermId,
    source: String,
    /// The name of the graph and the statement in it that imply `fact`. It is `None` if the source's rules are the
    /// cause.
    statement: Option<(TermId, Triple)>,
}

/// Fails if `provider`'s edits, which turn `base` into `next`, change a node or an activity that belongs to another
/// provider, or a name, site, command or executable that an admin or an agent has stated.
pub fn check_change(provider: &str, edits: &[Edit], base: &Snapshot, next: &Snapshot, catalog: &Catalog) -> Result<()> {
    let change = base.store.facts.diff(&next.store.facts);
    check_admins_keys(&change.added, base, next)?;
    check_definitions(provider, &change.added, base)?;
    if base.owners.values().all(|owner| owner == provider) {
        return Ok(());
    }
    let mut touched = newly_described(edits, &base.store, &next.store);
    touched.retain(|subject| is_whole(&base.store, *subject) || is_whole(&next.store, *subject));
    let mut changed = FxHashSet::default();
    for fact @ [subject, property, value] in change.iter() {
        if is_guarded(&next.store, fact) || reclassifies_part(&base.store, fact) {
            changed.insert(subject);
        }
        // A changed link to a device counts as a change to the device, because a node cannot be booked once another
        // node lists one of its devices.
        if next.store.is_a(property, gm::DEVICE_PROPERTY) {
            changed.insert(value);
        }
    }
    let namesakes = namesakes(touched.iter().chain(&changed).copied(), &base.store, &next.store, catalog);
    touched.extend(namesakes);
    let changed = changed.into_iter().filter(|subject| !base.providers_of(*subject).contains(provider));
    touched.extend(changed.flat_map(|subject| wholes_of(&base.store, subject)));
    for individual in touched {
        base.check_provider(provider, individual)?;
    }
    next.foreign_changes(base).first().map_or(Ok(()), |cause| Err(next.refusal_of(cause)))
}

/// Fails if a provider gives another name, site, command or executable to something for which an admin or an agent has
/// stated one.
fn check_admins_keys(added: &[Triple], base: &Snapshot, next: &Snapshot) -> Result<()> {
    for &fact @ [subject, property, _] in added {
        let stated = match property {
            gm::NAME | gm::SITE => gm::NAME,
            gm::COMMAND | gm::CWL_FILE | gm::CWL_TEXT | gm::EXECUTABLE => property,
            _ => continue,
        };
        let mut statements = base.store.facts.matching([Some(subject), Some(stated), None]);
        let is_admins = |graph: &Graph| !base.owners.contains_key(&*graph.source);
        if statements.any(|it| base.store.sources.graphs_asserting(it).any(is_admins))
            && let Some(whole) = wholes_of(&base.store, subject).first()
        {
            let fact = Prefixes::of(&next.store).show_triple(&next.store, fact);
            let message = format!(
                "`{fact}` would change what an admin or an agent has said of `{}`",
                key_of(&base.store, *whole)
            );
            return Err(Error::new(Code::Forbidden, message).with_help("only an admin can change that"));
        }
    }
    Ok(())
}

/// Returns the subjects of the statements that the edited sources have gained, including overridden statements.
fn newly_described(edits: &[Edit], base: &Store, next: &Store) -> BTreeSet<TermId> {
    let mut subjects = BTreeSet::new();
    for source in BTreeSet::from_iter(edits.iter().map(|edit| &edit.source)) {
        for graph in next.sources.graphs_of(source) {
            match base.sources.graph(source, graph.name) {
                Some(old) => subjects.extend(old.triples.diff(&graph.triples).added.iter().map(|fact| fact[0])),
                None => subjects.extend(graph.triples.distinct_subjects()),
            }
        }
    }
    subjects
}

/// Returns the nodes and activities of `base` whose name and site are those that one of `subjects` has in `next`. The
/// calendar and the agents identify them by name and site, so a different IRI does not keep them apart.
fn namesakes(
    subjects: impl Iterator<Item = TermId> + Clone,
    base: &Store,
    next: &Store,
    catalog: &Catalog,
) -> Vec<TermId> {
    let mut found = Vec::new();
    for (kind, class) in [(Subject::Node, gm::NODE), (Subject::Activity, gm::ACTIVITY)] {
        let population = catalog.table(base, kind, &[]).population;
        for key in subjects.clone().filter(|id| next.is_a(*id, class)).map(|id| key_of(next, id)) {
            let rows = population.named(&key.name).filter(|row| *population.key(*row) == key);
            found.extend(rows.map(|row| population.id(row)));
        }
    }
    found
}

/// Whether the individual is a node or an activity, as against a part of one.
fn is_whole(store: &Store, individual: TermId) -> bool {
    store.is_a(individual, gm::NODE) || store.is_a(individual, gm::ACTIVITY)
}

/// The individual itself if it is a node or an activity, and otherwise those that it is a part of.
fn wholes_of(store: &Store, individual: TermId) -> Vec<TermId> {
    let mut wholes = Vec::new();
    let mut level = BTreeSet::from([individual]);
    for _ in 0..=PART_DEPTH {
        wholes.extend(level.extract_if(.., |id| is_whole(store, *id)));
        let roles = || store.facts.subjects(rdf::TYPE, gm::PART_PROPERTY);
        level = level.iter().flat_map(|part| roles().flat_map(|role| store.facts.subjects(role, *part))).collect();
    }
    wholes
}

/// Whether only its subject's providers may change this fact. That holds for being a node or an activity, for
/// `owl:sameAs`, and for our own properties apart from those in `OPEN`.
fn is_guarded(store: &Store, [_, property, value]: Triple) -> bool {
    match property {
        rdf::TYPE => [gm::NODE, gm::ACTIVITY].contains(&value),
        owl::SAME_AS => true,
        _ => {
            store.terms.text(property).strip_prefix(GM).is_some_and(|name| !name.contains(':') && !OPEN.contains(&name))
        }
    }
}

/// Whether the fact puts a part of a known model, such as an A100, into a further class of ours, such as H100.
fn reclassifies_part(base: &Store, [part, property, class]: Triple) -> bool {
    let is_ours = |class: TermId| crate::base::vocab::is_ours(base.terms.text(class));
    let is_model =
        |class: TermId| is_ours(class) && Taxonomy(base).descendants(class).all(|kind| kind == class || !is_ours(kind));
    let is_built_in = || base.sources.graphs_about(class).any(|graph| graph.source.starts_with(BUILT_IN));
    property == rdf::TYPE
        && is_built_in()
        && is_ours(class)
        && !is_whole(base, part)
        && base.facts.objects(part, rdf::TYPE).any(is_model)
}

impl Snapshot {
    /// Fails if the node or the activity belongs to other providers, and no admin has allowed this one.
    pub fn check_provider(&self, provider: &str, individual: TermId) -> Result<()> {
        let Some(owner) = self.excluding_owner(provider, individual) else { return Ok(()) };
        let message = format!(
            "`{}` belongs to the provider {owner}, so {provider} cannot describe or change it",
            key_of(&self.store, individual)
        );
        Err(Error::new(Code::Forbidden, message).with_help(self.how_to_allow(provider, individual)))
    }

    /// Takes a provider's rules and statements out of force if, since `earlier`, they have come to imply a fact about
    /// another provider's node or activity, under a property in `VITAL`. Returns a warning for each. This covers the
    /// changes that `check_change` does not see, such as an admin's or an agent's. The withheld rules and statements
    /// stay stored in their sources, and every process withholds the same ones.
    pub fn withhold_foreign_changes(&mut self, earlier: &Self) -> Result<Vec<Error>> {
        let mut warnings = Vec::new();
        while let Some(cause) = self.foreign_changes(earlier).pop() {
            let warning = self.refusal_of(&cause).about(format!("a part of `{}` is not applied", cause.source));
            tracing::warn!("{warning}");
            warnings.push(warning);
            let mut next = Self { has_withheld: true, ..self.clone() };
            match cause.statement {
                Some((graph, fact)) => next.store.sources.withhold(&cause.source, graph, fact),
                None => next.program.set(&cause.source, Vec::new()),
            }
            next.reason(&self.store, &self.program)?;
            *self = next;
        }
        Ok(warnings)
    }

    /// Finds the first derived fact, under a property in `VITAL`, that is new since `earlier` and follows from the
    /// source of a provider who may not change its subject. Returns the rules and statements of such providers in its
    /// proof.
    fn foreign_changes(&self, earlier: &Self) -> Vec<ForeignCause> {
        if BTreeSet::from_iter(self.owners.values()).len() < 2 {
            return Vec::new();
        }
        let mut changed = earlier.store.facts.changed_under(&self.store.facts, &VITAL);
        changed.sort_unstable();
        let derived =
            changed.into_iter().filter(|fact| !self.store.sources.asserts(*fact) && self.store.facts.contains(*fact));
        let about =
            derived.flat_map(|fact| wholes_of(&self.store, fact[0]).into_iter().map(move |whole| (fact, whole)));
        let owned = about.filter(|(_, whole)| !self.providers_of(*whole).is_empty());
        owned
            .map(|(fact, whole)| self.foreign_causes(fact, whole))
            .find(|causes| !causes.is_empty())
            .unwrap_or_default()
    }

    /// The rules and statements in the fact's proof that come from providers who may not change `whole`.
    fn foreign_causes(&self, fact: Triple, whole: TermId) -> Vec<ForeignCause> {
        let is_foreign =
            |source: &str| self.owners.get(source).is_some_and(|it| self.excluding_owner(it, whole).is_some());
        let mut causes = Vec::new();
        for step in self.program.prove(&self.store, fact).unwrap_or_default().into_values() {
            if is_foreign(&step.rule.location.file) {
                causes.push(ForeignCause { fact, whole, source: step.rule.location.file.clone(), statement: None });
            }
            // A membership of a defined class rests on the statements that define the class.
            let memberships = step.premises.iter().filter(|fact| self.store.sources.classified.contains(**fact));
            let definitions: Vec<_> =
                memberships.flat_map(|fact| statements_of_definition(&self.store, fact[2])).collect();
            for premise in step.premises.into_iter().chain(definitions) {
                let graphs = Vec::from_iter(self.store.sources.graphs_asserting(premise));
                if graphs.iter().all(|graph| is_foreign(&graph.source)) {
                    let cause = |graph: &Graph| ForeignCause {
                        fact,
                        whole,
                        source: graph.source.to_string(),
                        statement: Some((graph.name, premise)),
                    };
                    causes.extend(graphs.into_iter().map(cause));
                }
            }
        }
        causes
    }

    fn refusal_of(&self, ForeignCause { fact, whole, source, .. }: &ForeignCause) -> Error {
        let provider = self.owners.get(source).map_or("", String::as_str);
        let owner = self.excluding_owner(provider, *whole).unwrap_or_default();
        let message = format!(
            "`{}` would follow from the source `{source}` of {provider}, but `{}` belongs to the provider {owner}",
            Prefixes::of(&self.store).show_triple(&self.store, *fact),
            key_of(&self.store, *whole)
        );
        let help = format!("an admin can unload `{source}`; or {}", self.how_to_allow(provider, *whole));
        Error::new(Code::Forbidden, message).with_command_help(help)
    }

    fn how_to_allow(&self, provider: &str, individual: TermId) -> String {
        let subject = self.store.terms.term(self.store.representative(individual));
        let provider = oxigraph::model::Literal::from(provider);
        let update = format!("INSERT DATA {{ {subject} gm:allowedProvider {provider} }}");
        format!("an admin can allow several providers with `gridmatch update {}`", quoted(&update))
    }

    /// Returns a provider who owns the individual, if `provider` may not change it. Returns `None` if it has no owner,
    /// if `provider` is one of its owners, or if an admin has allowed `provider` to change it.
    fn excluding_owner(&self, provider: &str, individual: TermId) -> Option<&str> {
        let providers = self.providers_of(individual);
        providers.first().copied().filter(|_| !providers.contains(provider) && !self.is_allowed(provider, individual))
    }

    /// The providers whose sources say something about the individual, under any of its IRIs.
    pub(super) fn providers_of(&self, individual: TermId) -> BTreeSet<&str> {
        let graphs = self.store.same_as(individual).flat_map(|alias| self.store.sources.graphs_about(alias));
        graphs.filter_map(|graph| self.owners.get(&*graph.source)).map(String::as_str).collect()
    }

    fn is_allowed(&self, provider: &str, individual: TermId) -> bool {
        let store = &self.store;
        let is_admins = |graph: &Graph| {
            !self.owners.contains_key(&*graph.source)
                && ![AGENT_SOURCES, BUILT_IN].iter().any(|it| graph.source.starts_with(it))
        };
        let grants = self.store.same_as(individual).flat_map(|alias| store.sources.about(alias));
        grants
            .filter(|[_, property, value]| *property == gm::ALLOWED_PROVIDER && store.terms.text(*value) == provider)
            .any(|grant| store.sources.graphs_asserting(grant).any(is_admins))
    }
}

/// Fails if a goal would come to define a class that someone else has declared. Their members would no longer match it.
fn check_definitions(provider: &str, added: &[Triple], base: &Snapshot) -> Result<()> {
    for &[class, ..] in added.iter().filter(|fact| fact[1] == gm::DEFINITION) {
        let is_anothers = |graph: &&Graph| base.owners.get(&*graph.source).is_none_or(|owner| owner != provider);
        if let Some(graph) = base.store.sources.graphs_about(class).find(is_anothers) {
            let class = Prefixes::of(&base.store).show_id(&base.store, class);
            let message = format!("{class} is declared by `{}`, so {provider} cannot define it", graph.source);
            return Err(Error::new(Code::Forbidden, message).with_help("choose another name for your class"));
        }
    }
    Ok(())
}

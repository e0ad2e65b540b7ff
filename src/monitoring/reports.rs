//! Takes in an agent's report. What seldom changes goes into the source `agent/NODE`, and the rest are live values.

use oxigraph::model::vocab::{rdf, xsd};
use oxigraph::model::{Literal, NamedNode, Term};

use super::health::{add_mark, is_marked_down};
use super::row::{Key, Row};
use super::service::Monitor;
use crate::api::agents::{Acknowledgement, Description, Installed, Report};
use crate::api::{Caller, Loaded, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Dimension, NodeKey, Quantity, TermId};
use crate::base::vocab::{self, GM, USER, gm, ours, segment};
use crate::knowledge::catalog::FormerKeys;
use crate::knowledge::catalog::{Schema, ValueKind, describe_inventory};
use crate::knowledge::import::drivers::CardUse;
use crate::knowledge::import::{Extra, Inventory, local};
use crate::knowledge::store::{
    AGENT_SOURCES, Action, DocumentBuilder, Edit, SourceInfo, SourceKind, Store, number_literal,
};
use crate::sources::{Revision, agent_name};

/// The most things of one kind, such as benchmarks or libraries, in a node's description. It also bounds how many of a
/// node's parts are searched for providers.
const MAX_ITEMS: usize = 1_000;
/// The most bytes in a value that a provider gives.
const MAX_TEXT: usize = 1_024;

/// An information provider that the description of a node, or of a part of it, names.
struct Provider {
    id: TermId,
    subject: TermId,
    property: TermId,
}

type Statement = (NamedNode, NamedNode, Term);

impl Monitor {
    /// Stores the node's description if that has changed, and queues its live values. If the stored description is out
    /// of date and the report has none, the values are dropped and the reply says that the node is not described.
    pub fn take_report(&self, caller: &Caller, report: &Report) -> Result<Acknowledgement> {
        let snapshot = self.sources.snapshot()?;
        let settings = self.bookings.settings()?;
        let now = self.clock.now();
        let store = &snapshot.store;
        let monitoring = &settings.controls.monitoring;
        let own_name = if caller.role() == Role::Agent { caller.name() } else { &report.host };
        let node = self.sources.own_node(caller, store, report.node.as_deref().unwrap_or(own_name))?;
        let iri = vocab::node_iri(node.site.as_deref(), &node.name);
        let source = format!("agent/{}", agent_name(&node));

        let key = Key { node: iri.clone(), is_agent: true, source: source.clone() };
        let mut row = Row::new(key, node.clone(), now, now + monitoring.validity(monitoring.period()));
        row.is_heartbeat = report.heartbeat;
        row.busy = report.busy;
        row.cards = checked_uses(&report.cards)?;
        for (name, value) in &report.values {
            if !store.terms.find(&ours(name)).is_some_and(|id| store.is_a(id, gm::LIVE_PROPERTY)) {
                return Err(Error::new(Code::UnknownName, format!("`{name}` is not a live property")));
            }
            row.values.insert(name.clone(), *value);
        }
        let providers = store.terms.find_iri(&iri).map(|id| providers(store, id)).unwrap_or_default();
        let mut lasting = Vec::new();
        let mut warnings = Vec::new();
        for provider in &providers {
            let Some(text) = report.provided.get(store.terms.text(provider.id)) else { continue };
            let expression = store.text_of(provider.id, gm::EXPRESSION).unwrap_or_default();
            if let Err(error) = provider.read(store, text, &mut row, &mut lasting) {
                warnings.push(error.about(format!("`{expression}`")));
            }
        }

        let origin = format!("report {}", report.digest.chars().take(64).collect::<String>());
        let is_described = store.sources.info(&source).is_some_and(|info| info.origin.as_ref() == Some(&origin))
            && lasting.iter().all(|statement| states(store, &source, statement));
        let is_down = is_marked_down(store, &row.key);
        let description = report.description.as_ref().filter(|_| !is_described);
        if let Some(description) = description {
            warnings.extend(self.describe_node(&node, &source, origin, description, &lasting)?.warnings);
        }
        if is_described || description.is_some() {
            let key = row.key.clone();
            self.inbox.lock().insert(key.clone(), row);
            if is_down || description.is_some() || !report.heartbeat {
                self.publish_reports()?;
            }
            // The mark is removed only after all servers can see the report, or one of them would mark the node down
            // again.
            if is_down {
                self.mark_reachable(&key, &node)?;
            }
        }
        let expression = |it: &Provider| {
            Some((store.terms.text(it.id).to_owned(), store.text_of(it.id, gm::EXPRESSION)?.to_owned()))
        };
        Ok(Acknowledgement {
            node: agent_name(&node),
            period: monitoring.period().0 as u64,
            is_described: is_described || description.is_some(),
            providers: providers.iter().filter_map(expression).collect(),
            warnings,
        })
    }

    /// Replaces the agent's source with the node's description and `provided`, the values from its information
    /// providers that are not live values.
    fn describe_node(
        &self,
        node: &NodeKey,
        source: &str,
        origin: String,
        description: &Description,
        provided: &[Statement],
    ) -> Result<Loaded> {
        let Description { machine: report, benchmarks, deployments, recipes } = description;
        let slices = report.gpus.iter().flat_map(|gpu| &gpu.slices).flatten().count();
        let counts = [
            benchmarks.len(),
            deployments.len(),
            recipes.len(),
            deployments.iter().map(|it| it.built_with.len()).max().unwrap_or(0),
            report.libraries.len(),
            report.gpus.len() + slices,
            report.file_systems.len(),
        ];
        if counts.iter().any(|count| *count > MAX_ITEMS) {
            return Err(Error::new(
                Code::TooLarge,
                format!("a node's description lists at most {MAX_ITEMS} things of a kind"),
            ));
        }
        let iri = NamedNode::new_unchecked(vocab::node_iri(node.site.as_deref(), &node.name));
        let info = SourceInfo {
            origin: Some(origin),
            ..SourceInfo::of_kind(SourceKind::Import(local::FORMAT.name.to_owned()))
        };
        self.change_sources(|base| {
            let store = &base.store;
            let mut machine = local::machine(local::Report { name: node.name.to_string(), ..report.clone() });
            machine.site = node.site.as_deref().map(str::to_owned);
            // A node with a batch system keeps that system's figures for CPUs and memory, since it may hand out less
            // than the machine has.
            if store.terms.find(&iri).is_some_and(|id| store.facts.objects(id, gm::HAS_LRM).len() > 0) {
                machine.properties.numbers.retain(|(property, _)| !["totalCPUs", "memory"].contains(property));
            }
            let mut reply = Loaded::default();
            for (name, text) in benchmarks {
                match benchmark(store, name, text) {
                    Ok(result) => machine.extras.push((name.clone(), Extra::Quantity(result))),
                    Err(error) => reply.warnings.push(error.about(format!("the benchmark `{name}`"))),
                }
            }
            let (mut document, _) =
                describe_inventory(store, source, &Inventory { machines: vec![machine], ..Inventory::default() })?;
            provided.iter().for_each(|(subject, property, value)| document.add(subject, property, value));
            deployments.iter().for_each(|it| add_deployment(&mut document, store, &iri, it));
            recipes.iter().for_each(|entry| document.add(&iri, &ours("allowsRecipe"), &Literal::from(&**entry)));
            // A node that is marked as unreachable keeps its mark here. `take_report` removes the mark next, and
            // announces that the node is back.
            let key = Key { node: iri.as_str().to_owned(), is_agent: true, source: source.to_owned() };
            if is_marked_down(store, &key) {
                add_mark(&mut document, &key);
            }
            let mut edits =
                vec![Edit { source: source.to_owned(), action: Action::Replace(info.clone(), document.finish()) }];
            edits.extend(superseded_sources(store, &iri).map(|source| Edit { source, action: Action::Remove }));
            Ok(Revision::new(base.revised(&edits)?, edits, reply))
        })
    }
}

/// The sources in which the node's agent described it under its former keys.
fn superseded_sources(store: &Store, node: &NamedNode) -> impl Iterator<Item = String> + use<> {
    let former_keys = store.terms.find(node).map(|node| FormerKeys::of(store).of_node(node)).unwrap_or_default();
    let graphs = former_keys.into_iter().flat_map(|former| store.sources.graphs_stating(former, gm::NAME));
    let sources = graphs.filter(|graph| graph.source.starts_with(AGENT_SOURCES)).map(|graph| graph.source.to_string());
    Vec::from_iter(sources).into_iter()
}

/// Returns what a report says that the cards are doing, unless that is far more than any node has to say.
fn checked_uses(cards: &[CardUse]) -> Result<Vec<CardUse>> {
    let processes = cards.iter().flat_map(|card| &card.processes);
    let texts = processes.clone().flat_map(|it| [&it.login, &it.program]).flatten();
    let is_too_long = texts.chain(cards.iter().map(|it| &it.card)).any(|text| text.len() > MAX_TEXT);
    if cards.len() > MAX_ITEMS || processes.count() > 10 * MAX_ITEMS || is_too_long {
        let limits = format!("{MAX_ITEMS} cards and {} processes, with names of {MAX_TEXT} bytes", 10 * MAX_ITEMS);
        return Err(Error::new(Code::TooLarge, format!("a report tells of at most {limits}")));
    }
    Ok(cards.to_vec())
}

/// The information providers of the node and of its parts at any depth. Providers of a site or of the node's own name
/// are left out.
fn providers(store: &Store, node: TermId) -> Vec<Provider> {
    if !store.facts.any([None, Some(gm::PROVIDER), None]) {
        return Vec::new();
    }
    let mut subjects = vec![node];
    let mut found = Vec::new();
    let mut next = 0;
    while let Some(&subject) = subjects.get(next).filter(|_| next < MAX_ITEMS) {
        next += 1;
        for [_, predicate, object] in store.sources.about(subject).filter(|fact| fact[2].is_iri()) {
            if predicate == gm::PROVIDER {
                let properties = store.facts.objects(object, gm::PROVIDES);
                let allowed = properties.filter(|it| *it != gm::SITE && (*it != gm::NAME || subject != node));
                found.extend(allowed.map(|property| Provider { id: object, subject, property }));
            } else if store.is_a(predicate, gm::PART_PROPERTY)
                && ![gm::RUNS, gm::DEPLOYMENT_OF].contains(&predicate)
                && !subjects.contains(&object)
            {
                subjects.push(object);
            }
        }
    }
    found
}

impl Provider {
    /// Parses a provider's output. A number for a live property goes into `row`, and any other value goes into
    /// `lasting`, to be stored with the node's description. A property that is not built in counts as live if its value
    /// is a number.
    fn read(&self, store: &Store, text: &str, row: &mut Row, lasting: &mut Vec<Statement>) -> Result<()> {
        let [subject, property] =
            [self.subject, self.property].map(|id| NamedNode::new_unchecked(store.terms.text(id)));
        let number = match Schema::of(store).value_kind(self.property) {
            _ if text.len() > MAX_TEXT => {
                return Err(Error::new(Code::TooLarge, format!("a value is at most {MAX_TEXT} bytes")));
            }
            ValueKind::Quantity(dimension) => Some(quantity(text, dimension)?),
            ValueKind::Undeclared => Quantity::parse(text, None).ok().map(|it| it.value),
            ValueKind::Text | ValueKind::Version => None,
            ValueKind::Part | ValueKind::Resource => {
                return Err(Error::new(Code::BadValue, "a provider gives a number or a text"));
            }
        };
        let is_own = property.as_str().starts_with(USER) || !property.as_str().starts_with(GM);
        match number {
            Some(number) if is_own || store.is_a(self.property, gm::LIVE_PROPERTY) => {
                if is_own {
                    lasting.push((property.clone(), rdf::TYPE.into(), ours("LiveProperty").into()));
                }
                row.provided.push((subject.into_string(), property.into_string(), number));
            }
            number => lasting.push((subject, property, number.map_or_else(|| text.into(), number_literal).into())),
        }
        Ok(())
    }
}

/// Parses a quantity that a program printed. A bare number is in base units.
fn quantity(text: &str, dimension: Dimension) -> Result<f64> {
    let bare = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    bare.map_or_else(|| Quantity::parse(text, Some(dimension)).map(|it| it.value), Ok)
}

/// Parses a benchmark's result. If a property of that name exists, the result must have that property's dimension.
fn benchmark(store: &Store, name: &str, text: &str) -> Result<Quantity> {
    if Schema::of(store)
        .property_called(name)
        .is_ok_and(|it| it.iri.strip_prefix(GM).is_some_and(|own| own != name && !own.contains(':')))
    {
        return Err(Error::new(Code::BadValue, "in a goal, that name stands for another property"));
    }
    let known = |iri: &str| store.terms.find_iri(iri).map(|id| Schema::of(store).value_kind(id));
    let kinds = [known(&format!("{GM}{name}")), known(&format!("{USER}{}", segment(name)))];
    match kinds.into_iter().flatten().find(|kind| !matches!(kind, ValueKind::Undeclared)) {
        None => Quantity::parse(text, None),
        Some(ValueKind::Quantity(dimension)) => Ok(Quantity { value: quantity(text, dimension)?, dimension }),
        Some(_) => Err(Error::new(Code::BadValue, "the property of that name is not a number")),
    }
}

/// Describes a tool as deployed on the node. Adds nothing if the activity is no longer known.
pub fn add_deployment(document: &mut DocumentBuilder, store: &Store, node: &NamedNode, installed: &Installed) {
    let Some(activity) = store.terms.find_iri(&installed.activity) else { return };
    // Several versions of one tool may be installed side by side.
    let name = installed.digest.iter().fold(installed.activity.clone(), |name, digest| format!("{name}-{digest}"));
    let iri = NamedNode::new_unchecked(format!("{}/deployment-{}", node.as_str(), segment(&name)));
    installed.built_with.iter().for_each(|digest| document.add(&iri, &ours("builtWith"), &Literal::from(&**digest)));
    document.add(node, &ours("hasDeployment"), &iri);
    document.add(&iri, &ours("deploys"), store.terms.term(activity));
    let expires = installed.expires.map(|at| Literal::new_typed_literal(at.to_string(), xsd::DATE_TIME));
    let [executable, version, digest] =
        [&installed.executable, &installed.version, &installed.digest].map(|text| text.as_deref().map(Literal::from));
    for (property, value) in
        [("executable", executable), ("version", version), ("recipeDigest", digest), ("expires", expires)]
    {
        if let Some(value) = &value {
            document.add(&iri, &ours(property), value);
        }
    }
}

/// Whether the source already asserts the statement.
fn states(store: &Store, source: &str, (subject, property, value): &Statement) -> bool {
    let ids = [subject.as_ref().into(), property.as_ref().into(), value.as_ref()].map(|term| store.terms.find(term));
    matches!(ids, [Some(s), Some(p), Some(o)] if store.sources.graphs_of(source).any(|it| it.triples.contains([s, p, o])))
}

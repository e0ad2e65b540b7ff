//! Requests about what the broker knows: goals, sources, views and queries.

use std::io::Write;

use super::facade::Broker;
use crate::api::hardware::Hardware;
use crate::api::{
    ComposeRequest, ExplainRequest, Explanation, ExportRequest, File, ImportRequest, LoadRequest, Loaded, MatchRequest,
    Matches, Proof, QueryReply, QueryRequest, SavedQueries, SavedQuery, Status, UnloadRequest, UpdateReply,
    UpdateRequest, View, ViewRequest, Views, Vocabulary, WhyRequest, WorkflowExport, Workflows,
};
use crate::base::diagnostic::Result;
use crate::matching::{hardware, vocabulary, why};
use crate::runs::with_known_steps;
use crate::sources::SourceService;
use crate::synthesis::exporter;

impl Broker {
    /// The nodes or activities that meet a goal, best first. The calendar plays no part.
    pub fn matches(&self, request: &MatchRequest) -> Result<Matches> {
        let snapshot = self.snapshot()?;
        let (goal, brokers) = self.federation.split_goal(&request.goal)?;
        let request = &MatchRequest { goal, ..request.clone() };
        if request.federated || brokers.asks_for_peers() {
            self.federation.federated_matches(&self.caller, request, &brokers)
        } else {
            let mut matches = self.matcher.matches(&self.caller, snapshot, request)?;
            if matches.counts.exact == 0 && request.goal.contains("runs") {
                matches.warnings.extend(self.runs.note_on_installs(&self.caller, request)?);
            }
            Ok(matches)
        }
    }

    /// Why one node or activity does or does not meet a goal, with proofs of the facts that decide it.
    pub fn explain(&self, request: &ExplainRequest) -> Result<Explanation> {
        self.matcher.explain(&self.caller, self.snapshot()?, request)
    }

    /// Finds the shortest workflows that turn the inputs which the caller has into the wanted outputs, or says what is
    /// missing for such a workflow.
    pub fn compose(&self, request: &ComposeRequest) -> Result<Workflows> {
        let snapshot = self.snapshot()?;
        if request.federated {
            self.federation.federated_workflows(&self.caller, request)
        } else {
            self.matcher.compose(&self.caller, snapshot, request)
        }
    }

    pub(crate) fn export_workflow(&self, WorkflowExport { workflow, format }: &WorkflowExport) -> Result<File> {
        let workflow = with_known_steps(&self.snapshot()?.store, workflow.clone())?;
        Ok(File::new(format!("workflow.{}", format.to_lowercase()), exporter(format)?(&workflow)?))
    }

    pub(crate) fn hardware(&self) -> Result<Hardware> {
        Ok(hardware(&self.snapshot()?.store))
    }

    /// The classes and properties that are known, apart from those of RDF and OWL themselves.
    pub fn vocabulary(&self) -> Result<Vocabulary> {
        vocabulary(&*self.snapshot()?)
    }

    /// A proof of a fact, down to asserted facts and their sources.
    pub fn why(&self, request: &WhyRequest) -> Result<Proof> {
        why(self.snapshot()?, request)
    }

    /// The sources, and how much they describe.
    pub fn status(&self) -> Result<Status> {
        self.try_to_finish_upgrade()?;
        self.monitor.refresh_live_values()?;
        let now = self.clock.now();
        let standing = self.bookings.ledger()?.standing().filter(|booking| booking.state(now).is_standing()).count();
        self.sources.status(standing)
    }

    /// Adds the files as sources. A file that was loaded before replaces its earlier source.
    pub fn load(&self, request: &LoadRequest) -> Result<Loaded> {
        self.change_sources(|sources, caller| sources.load(caller, request))
    }

    /// Loads the files in place of any sources of the same names, wherever those came from.
    pub(crate) fn load_over(&self, request: &LoadRequest) -> Result<Loaded> {
        self.change_sources(|sources, caller| sources.load_over(caller, request))
    }

    /// Judges the files together with the database: mistakes, SHACL violations and expectations. Nothing is changed.
    pub fn check(&self, request: &LoadRequest) -> Result<Loaded> {
        self.finish_upgrade()?;
        self.monitor.refresh_live_values()?;
        self.sources.check(&self.caller, request)
    }

    /// Adds an inventory as a source. An inventory that was imported before replaces its earlier source.
    pub fn import(&self, request: &ImportRequest) -> Result<Loaded> {
        self.change_sources(|sources, caller| sources.import(caller, request))
    }

    /// Removes a source, and all that followed from it alone.
    pub fn unload(&self, name: &str) -> Result<Loaded> {
        self.unload_if(name, &UnloadRequest::default())
    }

    pub(crate) fn unload_if(&self, name: &str, request: &UnloadRequest) -> Result<Loaded> {
        let reply = self.change_sources(|sources, caller| sources.unload(caller, name, request))?;
        for removed in reply.sources.iter().filter(|_| !request.dry_run) {
            self.bookings.forget_reserved(&self.caller, &removed.source.name)?;
        }
        Ok(reply)
    }

    /// Runs an update. Each operation sees the consequences of those before it.
    pub fn update(&self, request: &UpdateRequest) -> Result<UpdateReply> {
        self.change_sources(|sources, caller| sources.update(caller, request))
    }

    /// Writes triples to `out`, each literal spelt as it was loaded, or the text that a source was loaded from.
    pub fn export(&self, request: &ExportRequest, out: &mut dyn Write) -> Result<()> {
        self.export_with_type(request, out).map(drop)
    }

    /// Does the work of [`Self::export`], and returns the media type of what it wrote.
    pub(crate) fn export_with_type(&self, request: &ExportRequest, out: &mut dyn Write) -> Result<&'static str> {
        self.monitor.refresh_live_values()?;
        self.sources.export(request, out)
    }

    /// Runs a query on one consistent state, within the limits in the [`Options`](crate::Options).
    pub fn query(&self, request: &QueryRequest) -> Result<QueryReply> {
        self.monitor.refresh_live_values()?;
        self.sources.query(&self.caller, request, &|store, limits| self.federation.with_bookings_graph(store, limits))
    }

    /// The queries that can be run by name.
    pub fn saved_queries() -> Vec<SavedQuery> {
        SourceService::saved_queries()
    }

    pub(crate) fn list_saved_queries(&self) -> Result<SavedQueries> {
        Ok(SavedQueries { queries: Self::saved_queries() })
    }

    pub(crate) fn read_graph(&self, graph: Option<&str>, format: oxigraph::io::RdfFormat) -> Result<Vec<u8>> {
        self.monitor.refresh_live_values()?;
        self.sources.read_graph(&self.caller, graph, format, &|store, limits| {
            self.federation.with_bookings_graph(store, limits)
        })
    }

    pub(crate) fn write_graph(
        &self,
        graph: Option<&str>,
        documents: &[(oxigraph::io::RdfFormat, &[u8])],
        replace: bool,
    ) -> Result<bool> {
        self.change_sources(|sources, caller| sources.write_graph(caller, graph, documents, replace))
    }

    pub(crate) fn drop_graph(&self, graph: Option<&str>) -> Result<UpdateReply> {
        self.change_sources(|sources, caller| sources.drop_graph(caller, graph))
    }

    /// Creates a view, or replaces the one of that name.
    pub fn define_view(&self, request: &ViewRequest) -> Result<View> {
        self.change_sources(|sources, caller| sources.define_view(caller, request, &self.zone()?))
    }

    /// All views, the expired ones too.
    pub fn views(&self) -> Result<Views> {
        self.sources.views()
    }

    /// Removes a view. Bookings that were made through it stay.
    pub fn remove_view(&self, name: &str) -> Result<View> {
        let view = self.change_sources(|sources, caller| sources.remove_view(caller, name))?;
        Ok(View { warnings: self.federation.warnings_about_view(name)?, ..view })
    }
}

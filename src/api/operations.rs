//! The one table of operations. The router, the OpenAPI document, the client and the check for writes all come from it.

use super::Role::{Admin, Agent, Provider};
use super::agents::{Acknowledgement, AgentScope, Holdings, Refresh, Report, Work, WorkRequest};
use super::enforcement::{CardBookings, CardFindings, Enforcement, Reservations};
use super::faults::{Ending, EndingRequest, FaultReport, FaultsNoted};
use super::federation::{Availabilities, AvailabilityRequest, Findings, Inquiry, Quote, QuoteRequest};
use super::hardware::{Hardware, NodeDetails};
use super::lending::{LentBooking, PeerChangeRequest, Statement, StatementRequest};
use super::pages::Everything;
use super::previews::{Allowances, Preview, PreviewRequest};
use super::route::Method::{Delete, Get, Post};
use super::route::Retry::{ByItself, WithoutReply};
use super::route::{Operation, Route};
use super::timeline::{Timeline, TimelineRequest};
use super::*;

/// Hands the table to another macro. A row names an operation, the method of `Broker` that performs it, the form and
/// the type of its request, its reply, and its route. The forms are:
///
/// - `body`, `query`: the request is the JSON body, or the query string.
/// - `list`, `list_all`: as `query`, but the reply comes in pages. With `list_all` the method takes no request.
/// - `id`, `id_and_body`: the request is the name or the id in the path. `id_and_body` adds a JSON body to it.
/// - `none`: there is no request.
macro_rules! for_all_operations {
    ($consumer:ident) => {
        $consumer! {
            FindMatches = matches(body MatchRequest) -> Matches:
                Route::new(Post, "/v1/match", "List the nodes or activities that meet a goal").reads();
            Explain = explain(body ExplainRequest) -> Explanation:
                Route::new(Post, "/v1/explain", "Say why one node does or does not meet a goal").reads();
            Compose = compose(body ComposeRequest) -> Workflows:
                Route::new(Post, "/v1/compose", "Find the shortest workflows").reads().heavy();
            ExportWorkflow = export_workflow(body WorkflowExport) -> File:
                Route::new(Post, "/v1/workflows/export", "Write one workflow as DOT or CWL").reads();
            ShowHardware = hardware(none ()) -> Hardware:
                Route::new(Get, "/v1/hardware", "List the site's models and sizes");
            ShowVocabulary = vocabulary(none ()) -> Vocabulary:
                Route::new(Get, "/v1/vocabulary", "List the classes and properties that goals can use");
            Prove = why(body WhyRequest) -> Proof: Route::new(Post, "/v1/why", "Prove a fact").reads();

            ShowStatus = status(none ()) -> Status:
                Route::new(Get, "/v1/status", "List the sources, and how much they describe");
            Load = load(body LoadRequest) -> Loaded:
                Route::new(Post, "/v1/sources", "Add or replace sources").only(Provider).for_uploads();
            Unload = unload(id str) -> Loaded:
                Route::new(Delete, "/v1/sources/{name}", "Remove a source").only(Provider);
            UnloadIf = unload_if(id_and_body (String, UnloadRequest)) -> Loaded:
                Route::new(Post, "/v1/sources/{name}/unload", "Remove one version of a source, or say what that would do")
                    .only(Provider);
            Import = import(body ImportRequest) -> Loaded:
                Route::new(Post, "/v1/imports", "Add or replace an inventory").only(Provider).for_uploads();
            Check = check(body LoadRequest) -> Loaded:
                Route::new(Post, "/v1/check", "Look for mistakes in files without loading them")
                    .reads().heavy().for_uploads();
            ListViews = views(list_all Everything) -> Views: Route::new(Get, "/v1/views", "List the views");
            DefineView = define_view(body ViewRequest) -> View:
                Route::new(Post, "/v1/views", "Create or replace a view").only(Provider);
            RemoveView = remove_view(id str) -> View:
                Route::new(Delete, "/v1/views/{name}", "Remove a view").only(Provider);
            ListQueries = list_saved_queries(none ()) -> SavedQueries:
                Route::new(Get, "/v1/queries", "List the saved queries");
            Query = query(body QueryRequest) -> QueryReply:
                Route::new(Post, "/v1/query", "Run a SPARQL query, or a saved one").reads().in_background();
            Update = update(body UpdateRequest) -> UpdateReply:
                Route::new(Post, "/v1/update", "Run a SPARQL update").only(Provider).heavy().for_uploads();

            MakeOffers = offer(body BookingRequest) -> Offers:
                Route::new(Post, "/v1/offers", "Show slots that could be booked").tries();
            Hold = hold(id str) -> Booking:
                Route::new(Post, "/v1/offers/{id}/hold", "Keep an offer's slot free for a few minutes");
            Accept = accept(id str) -> Booking: Route::new(Post, "/v1/offers/{id}/accept", "Book an offer or a hold");
            Book = book(body BookingRequest) -> Booking:
                Route::new(Post, "/v1/bookings", "Book the earliest slot").retried(ByItself);
            BookAll = book_all(body BatchRequest) -> Batch:
                Route::new(Post, "/v1/batches", "Book requests that compete for nodes");
            ListBookings = bookings(query BookingsRequest) -> Bookings:
                Route::new(Get, "/v1/bookings", "List the bookings");
            ShowBooking = booking(id str) -> Booking: Route::new(Get, "/v1/bookings/{id}", "Show one booking or offer");
            Cancel = cancel(id str) -> Booking:
                Route::new(Delete, "/v1/bookings/{id}", "Cancel a booking, or turn an offer down");
            CancelWithJobs = cancel_with_jobs(id str) -> Booking:
                Route::new(Post, "/v1/bookings/{id}/cancel-with-jobs", "Cancel a booking and the batch jobs in it");
            CancelDate = cancel_date(id_and_body (String, CancelDateRequest)) -> Booking:
                Route::new(Post, "/v1/bookings/{id}/cancel-date", "Cancel one date of a series");
            Edit = edit(id_and_body (String, EditRequest)) -> Booking:
                Route::new(Post, "/v1/bookings/{id}/edit", "Change a booking's note, or whether it is shared or waits");
            ShowEnvironment = environment(id str) -> Environment:
                Route::new(Get, "/v1/bookings/{id}/env", "How to get to work in a booking");
            Extend = extend(id_and_body (String, ResizeRequest)) -> Booking:
                Route::new(Post, "/v1/bookings/{id}/extend", "Keep the same devices for longer");
            Shorten = shorten(id_and_body (String, ResizeRequest)) -> Booking:
                Route::new(Post, "/v1/bookings/{id}/shorten", "End a booking sooner");
            Release = release(id_and_body (String, ReleaseRequest)) -> Booking:
                Route::new(Post, "/v1/bookings/{id}/release", "Give back a part of a booking");
            MakeTicket = ticket(id str) -> Ticket:
                Route::new(Post, "/v1/bookings/{id}/ticket", "Make a secret with which others can claim a booking")
                    .retried(WithoutReply);
            Claim = claim(id_and_body (String, ClaimRequest)) -> Booking:
                Route::new(Post, "/v1/bookings/{id}/claim", "Take a booking up");
            Complete = complete(id_and_body (String, ClaimRequest)) -> Booking:
                Route::new(Post, "/v1/bookings/{id}/complete", "End a booking whose work is done");
            Terminate = terminate(id_and_body (String, TerminateRequest)) -> Booking:
                Route::new(Post, "/v1/bookings/{id}/terminate", "End anyone's booking").only(Admin);
            PreviewChange = preview(id_and_body (String, PreviewRequest)) -> Preview:
                Route::new(Post, "/v1/bookings/{id}/preview", "What a change would cost, and whom it would affect").reads();
            ShowAllowances = allowances(none ()) -> Allowances:
                Route::new(Get, "/v1/allowances", "Your credits and limits");
            ShowTimeline = timeline(query TimelineRequest) -> Timeline:
                Route::new(Get, "/v1/timeline", "Who has which card at what time");
            ShowCalendar = calendar(query CalendarRequest) -> Schedule:
                Route::new(Get, "/v1/calendar", "What is held of which node");
            ListHistory = history(list HistoryRequest) -> History:
                Route::new(Get, "/v1/history", "List who did what to which booking");

            ListNodes = nodes(list NodesRequest) -> Nodes: Route::new(Get, "/v1/nodes", "How the nodes are doing");
            ShowNode = node(id str) -> NodeDetails:
                Route::new(Get, "/v1/nodes/{name}", "All that is known of a node, and which source says so");
            ListCards = free(list FreeRequest) -> FreeCards:
                Route::new(Get, "/v1/free", "Who holds each card, and when it is next free");
            Drain = drain(body DrainRequest) -> Drained:
                Route::new(Post, "/v1/drain", "Take a node or a card out of service").only(Provider);
            Resume = resume(body ResumeRequest) -> Drained:
                Route::new(Post, "/v1/resume", "Put a node or a card back into service").only(Provider);
            Authorize = authorize(query AuthorizationRequest) -> Authorization:
                Route::new(Get, "/v1/authorization", "Whether a user has booked a node for this moment")
                    .also_for(Agent);
            Submit = submit(body RunRequest) -> Run:
                Route::new(Post, "/v1/runs", "Book and run a command or a workflow").tries().heavy();
            ListRuns = runs(list RunsRequest) -> Runs: Route::new(Get, "/v1/runs", "List the runs");
            ShowRun = run(id str) -> Run: Route::new(Get, "/v1/runs/{id}", "Show one run");
            ShowLogs = logs(id str) -> Logs: Route::new(Get, "/v1/runs/{id}/logs", "What its steps have printed");
            CancelRun = cancel_run(id str) -> Run: Route::new(Delete, "/v1/runs/{id}", "Cancel a run").tries();
            ListDeployments = deployments(list_all Everything) -> Deployments:
                Route::new(Get, "/v1/deployments", "List what is installed where");
            Deploy = deploy(body DeployRequest) -> Deployment:
                Route::new(Post, "/v1/deployments", "Have an activity installed on a node").tries();
            Undeploy = undeploy(body DeployRequest) -> Deployment:
                Route::new(Post, "/v1/deployments/removals", "Have one removed").only(Provider).tries();

            TakeReport = take_report(body Report) -> Acknowledgement:
                Route::new(Post, "/v1/agent/reports", "Say how a node is doing").only(Provider).also_for(Agent);
            ListHoldings = holdings(body AgentScope) -> Holdings:
                Route::new(Post, "/v1/agent/holdings", "What running bookings hold of an agent's nodes")
                    .only(Provider).also_for(Agent).reads();
            ShowEnding = ending(body EndingRequest) -> Ending:
                Route::new(Post, "/v1/agent/endings", "Why a booking no longer holds an agent's node")
                    .only(Provider).also_for(Agent).reads();
            TakeFaults = take_faults(body FaultReport) -> FaultsNoted:
                Route::new(Post, "/v1/agent/faults", "Tell of hooks, benchmarks and providers that fail")
                    .only(Provider).also_for(Agent);
            ExchangeWork = work(body WorkRequest) -> Work:
                Route::new(Post, "/v1/agent/work", "Tell of steps and installs, and get more")
                    .only(Provider).also_for(Agent);
            RefreshInventory = refresh(body Refresh) -> Loaded:
                Route::new(Post, "/v1/agent/inventories", "Refresh an inventory").only(Provider).for_uploads();
            Enforce = enforce(body Enforcement) -> Reservations:
                Route::new(Post, "/v1/agent/reservations", "Keep a batch system in step").only(Provider).for_uploads();
            GuardCards = guard_cards(body CardFindings) -> CardBookings:
                Route::new(Post, "/v1/agent/cards", "Tell how a node's cards are used, and get their bookings")
                    .only(Provider).also_for(Agent);

            ListPeers = peers(none ()) -> Peers: Route::new(Get, "/v1/peers", "List the agreements with other brokers");
            AddPeer = add_peer(body PeerRequest) -> Peer:
                Route::new(Post, "/v1/peers", "Make or change an agreement").only(Admin);
            Reconcile = reconcile(none ()) -> Peers:
                Route::new(Post, "/v1/reconciliations", "Compare bookings with the peers, and mend what differs")
                    .only(Admin);
            Adopt = adopt(id_and_body (String, AdoptRequest)) -> Booking:
                Route::new(Post, "/v1/bookings/{id}/adopt", "Take a stray booking at a peer into the records").only(Admin);
            RemovePeer = remove_peer(id str) -> Peer:
                Route::new(Delete, "/v1/peers/{name}", "End an agreement").only(Admin);
            AskSummary = site_summary(none ()) -> SiteSummary:
                Route::new(Get, "/v1/federation/summary", "What is shared, in aggregate").also_for(Role::Peer);
            AskMatches = take_inquiry(body Inquiry<MatchRequest>) -> Findings<Matches>:
                Route::new(Post, "/v1/federation/matches", "A peer's goal").also_for(Role::Peer).reads();
            AskWorkflows = take_inquiry(body Inquiry<ComposeRequest>) -> Findings<Workflows>:
                Route::new(Post, "/v1/federation/workflows", "A peer's composition")
                    .also_for(Role::Peer).reads().heavy();
            AskOffers = take_inquiry(body Inquiry<BookingRequest>) -> Findings<Offers>:
                Route::new(Post, "/v1/federation/offers", "Offers for a peer").also_for(Role::Peer).tries();
            AskQuote = take_inquiry(body Inquiry<QuoteRequest>) -> Findings<Quote>:
                Route::new(Post, "/v1/federation/quotes", "When all of a peer's request could start")
                    .also_for(Role::Peer).reads();
            AskAvailability = take_inquiry(body Inquiry<AvailabilityRequest>) -> Findings<Availabilities>:
                Route::new(Post, "/v1/federation/rooms", "How much of a peer's request could be had at one time")
                    .also_for(Role::Peer).reads();
            AskStatement = statement(body StatementRequest) -> Statement:
                Route::new(Post, "/v1/federation/statements", "A peer's bookings and balance")
                    .also_for(Role::Peer).reads();
            ChangeAtPeer = take_peer_change(body PeerChangeRequest) -> LentBooking:
                Route::new(Post, "/v1/federation/bookings", "Hold, confirm or change a peer's booking")
                    .also_for(Role::Peer);

            ShowCaller = me(none ()) -> Me: Route::new(Get, "/v1/me", "Who the caller is");
            ListTokens = tokens(list_all Everything) -> Tokens:
                Route::new(Get, "/v1/tokens", "List your tokens, or as an admin everyone's");
            CreateToken = create_token(body TokenRequest) -> Token:
                Route::new(Post, "/v1/tokens", "Create a token for yourself, or as an admin for anyone")
                    .retried(WithoutReply);
            RevokeToken = revoke_token(id str) -> Tokens:
                Route::new(Delete, "/v1/tokens/{id}", "Revoke a token, or all those of one name");
            Invite = invite(body InviteRequest) -> Invitations:
                Route::new(Post, "/v1/invitations", "Invite a list of people").only(Admin)
                    .retried(WithoutReply);
            ListPeople = people(list_all Everything) -> People:
                Route::new(Get, "/v1/people", "List who may enter, and who waits for a link").only(Admin);
            Link = link(id_and_body (String, LinkRequest)) -> Person:
                Route::new(Post, "/v1/people/{name}/link", "Give a name to an account at the provider").only(Admin);
            Block = block(id str) -> Person:
                Route::new(Post, "/v1/people/{name}/block", "Keep someone out, and revoke their tokens").only(Admin);
            Unblock = unblock(id str) -> Person:
                Route::new(Post, "/v1/people/{name}/unblock", "Let someone sign in again").only(Admin);
            ShowNotices = notices(none ()) -> NoticeChoices:
                Route::new(Get, "/v1/notices", "What you are told, and where");
            ChooseNotices = choose_notices(body NoticesRequest) -> NoticeChoices:
                Route::new(Post, "/v1/notices", "Choose what you are told, and where");
            Subscribe = subscribe(none ()) -> Subscription:
                Route::new(Post, "/v1/subscription", "Make a new address for your calendar, in place of any other")
                    .retried(WithoutReply);
            Unsubscribe = unsubscribe(none ()) -> Tokens:
                Route::new(Delete, "/v1/subscription", "Revoke the address of your calendar");
            ListOutbox = outbox(list_all Everything) -> Outbox:
                Route::new(Get, "/v1/outbox", "List your undelivered messages, or as an admin all");
            SendOutbox = send_outbox(none ()) -> Outbox:
                Route::new(Post, "/v1/outbox/send", "Try to deliver them now").only(Admin).heavy();
            ShowConfiguration = configuration(none ()) -> File:
                Route::new(Get, "/v1/configuration", "Show the operator's controls");
            Configure = configure(body ConfigureRequest) -> Configured:
                Route::new(Post, "/v1/configuration", "Replace the operator's controls").only(Admin);
            AddMaintenance = add_maintenance(body MaintenanceRequest) -> Configured:
                Route::new(Post, "/v1/maintenance", "Close some nodes for a while").only(Admin);
            ListMaintenance = maintenance(none ()) -> MaintenanceList:
                Route::new(Get, "/v1/maintenance", "List the maintenance windows");
            RemoveMaintenance = remove_maintenance(body MaintenanceRemoval) -> Configured:
                Route::new(Post, "/v1/maintenance/removals", "Take a maintenance window out").only(Admin);
            ListAccounts = accounts(list AccountsRequest) -> Accounts:
                Route::new(Get, "/v1/accounts", "List the accounts, or show one");
            Grant = grant(body GrantRequest) -> Accounts:
                Route::new(Post, "/v1/grants", "Add credits to an account").only(Admin);
            ShowUsage = usage(list UsageRequest) -> Usage: Route::new(Get, "/v1/usage", "Add up what was booked");
            ListEvents = events(query EventsRequest) -> Events:
                Route::new(Get, "/v1/changes", "A page of events").also_for(Agent);
            Simulate = simulate(body SimulateRequest) -> Simulation:
                Route::new(Post, "/v1/simulations", "Replay a workload under each policy")
                    .reads().in_background().for_uploads();
            SimulateNetwork = simulate_network(body NetworkRequest) -> NetworkSimulation:
                Route::new(Post, "/v1/simulations/network", "Compare adaptive neighbours with fixed ones")
                    .reads().in_background();
        }
    };
}
pub(crate) use for_all_operations;

/// Declares a unit struct that implements [`Operation`] for each row of the table.
macro_rules! declare {
    ($($name:ident = $method:ident($form:ident $request:ty) -> $reply:ty: $route:expr;)*) => {$(
        pub struct $name;

        impl Operation for $name {
            type Request = $request;
            type Reply = $reply;
            const ROUTE: Route = $route;
        }
    )*};
}
for_all_operations!(declare);

// The routes below carry documents instead of JSON. The client uses them too.

pub const EXPORT: Route = Route::new(Get, "/v1/export", "Write out triples").heavy();
pub const BACKUP: Route = Route::new(Get, "/v1/backup", "Make a backup").only(Admin).heavy();
pub const RESTORE: Route = Route::new(Post, "/v1/restore", "Restore a backup").only(Admin).for_uploads();

/// The route that exchanges an invitation for a token. It is called without one.
pub const REDEEM: Route = Route::new(Post, "/auth/invitation", "Exchange an invitation for a token");

//! Agreements with other brokers, and what is known of each.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::choice::{confidence, entropy};
use super::delegation::{Delegation, delegations_since};
use super::peer::PeerRecord;
use super::reconciling::Comparison;
use super::service::Federation;
use crate::api::caller::checked_name;
use crate::api::federation::LOCAL;
use crate::api::{Caller, Peer, PeerRequest, Peers, Role, Route};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::base::secrets::secret;
use crate::storage::{Database, Scope};

const MAX_PEERS: usize = 256;
/// The name of the setting that holds this broker's id.
const ID: &str = "broker";

impl PeerRecord {
    pub fn broker_id(&self) -> Option<&String> {
        self.summary.as_ref().map(|(_, summary)| &summary.id)
    }

    fn shown(self, neighbour: bool, now: Timestamp) -> Peer {
        let (heard, summary) = self.summary.unzip();
        Peer {
            success: confidence(&self.outcomes, self.confidence),
            entropy: (!self.states.is_empty()).then(|| entropy(&self.states)),
            age: heard.map(|at| now.duration_since(at).as_secs().max(0) as u64),
            name: self.name,
            url: self.url,
            confidence: self.confidence,
            view: self.view,
            error: self.failure,
            summary,
            neighbour,
            balance: None,
            strays: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

impl Federation {
    /// Makes or changes an agreement, and asks the peer for its summary. If none comes, the reply says why.
    pub fn add_peer(&self, caller: &Caller, request: &PeerRequest) -> Result<Peer> {
        caller.require(Role::Admin, "make an agreement with a peer")?;
        let name =
            checked_name(&request.name).map_err(|it| it.with_help("the peer's name comes first, and then its URL"))?;
        if name.eq_ignore_ascii_case(LOCAL) {
            return bad(format!("`{LOCAL}` is what replies call this broker"));
        }
        if request.confidence.is_some_and(|it| !(1..=10).contains(&it)) {
            return bad("a confidence is from 1 to 10".to_owned());
        }
        let merged = |given: &Option<String>, known: &Option<String>| {
            given.clone().or(known.clone()).filter(|it| !it.is_empty())
        };
        // The view has to exist.
        if let Some(view) = merged(&request.view, &None) {
            self.matcher.viewed(caller, &self.sources.snapshot()?, &view)?;
        }
        self.broker_id()?;
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        let known = tables.record::<PeerRecord>(&name)?;
        if known.is_none() && tables.count_open::<PeerRecord>()? >= MAX_PEERS {
            return Err(Error::new(Code::TooLarge, format!("a broker has at most {MAX_PEERS} peers")));
        }
        let known = known.unwrap_or(PeerRecord { confidence: 5, ..PeerRecord::default() });
        let url = merged(&request.url, &known.url).as_deref().map(checked_url).transpose()?;
        let view = merged(&request.view, &known.view);
        let confidence = request.confidence.unwrap_or(known.confidence);
        // A new URL means another server, which must not get the old server's token or inherit its record.
        let known = if known.url == url { known } else { PeerRecord::default() };
        let token = merged(&request.peer_token, &known.token);
        if token.is_some() && url.is_none() {
            return bad("a peer's token is for calling it, which takes its URL too".to_owned());
        }
        let peer =
            PeerRecord { name, url, token, confidence, view, summary: None, asked: None, failure: None, ..known };
        tables.put(&peer)?;
        transaction.commit()?;
        Ok(self.refreshed(vec![peer])?.remove(0).shown(false, self.clock.real()))
    }

    /// All the agreements. Summaries that are stale are asked for again, and the bookings are compared.
    pub fn peers(&self) -> Result<Peers> {
        let before = self.peer_records()?;
        let peers = self.refreshed(before.clone())?;
        let has_just_failed = |was: &PeerRecord, is: &PeerRecord| was.asked != is.asked && is.failure.is_some();
        let asked: Vec<_> =
            before.iter().zip(&peers).filter(|(was, is)| !has_just_failed(was, is)).map(|it| it.1).collect();
        let names: Vec<_> = asked.iter().map(|peer| peer.name.clone()).collect();
        let mut comparisons: HashMap<_, _> = names.into_iter().zip(self.compare_with_all(&asked)).collect();
        let neighbours = self.stored_neighbours()?;
        let open = self.database.read_one(|tables| tables.open_records::<Delegation>())?;
        let shown = |peer: PeerRecord| {
            let is_neighbour = neighbours.iter().flat_map(|it| it.peers()).any(|name| *name == peer.name);
            let strays = open
                .iter()
                .filter(|it| it.is_stray() && it.parts.iter().any(|part| part.route.first() == Some(&peer.name)));
            let strays = strays.map(|stray| stray.id.clone()).collect();
            let comparison = comparisons.remove(&peer.name);
            let shown = Peer { strays, ..peer.shown(is_neighbour, self.clock.real()) };
            match comparison {
                Some(Comparison { balance, failure }) => Peer { balance, error: failure, ..shown },
                None => shown,
            }
        };
        Ok(Peers { peers: peers.into_iter().map(shown).collect() })
    }

    /// Does at once what a server does in each round: compares the bookings, and books lost ones again.
    pub fn reconcile(&self, caller: &Caller) -> Result<Peers> {
        caller.require(Role::Admin, "reconcile with the peers")?;
        let peers = self.peers()?;
        if self.database.read_one(|tables| tables.count_open::<Delegation>())? == 0 {
            return Ok(peers);
        }
        self.advance_open_delegations(true)?;
        self.peers()
    }

    /// Ends an agreement. Bookings that were made under it stay on both sides, but can no longer be reached through it.
    pub fn remove_peer(&self, caller: &Caller, name: &str) -> Result<Peer> {
        caller.require(Role::Admin, "end an agreement with a peer")?;
        let unknown = || Error::new(Code::NotFound, format!("there is no peer `{name}`"));
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        let peer = tables.record::<PeerRecord>(name)?.ok_or_else(unknown)?;
        let now = self.clock.now();
        let mut warnings = Vec::new();
        for delegation in delegations_since(tables, now)? {
            if delegation.wanted().any(|it| it.route.first() == Some(&peer.name) && it.stands(now.timestamp())) {
                let error =
                    Error::new(Code::Conflict, format!("the booking `{}` still stands at `{name}`", delegation.id));
                warnings.push(
                    error.with_help(
                        "to change or cancel it from here, add the peer again; terminating it writes it off",
                    ),
                );
            }
        }
        for lent in tables.booking_records(Scope { owner: Some(name), ..Scope::from(now).with_forwarded() })? {
            if lent.peer_key().is_some() && lent.state(now).is_standing() {
                let user = lent.customer.guest.as_ref().map_or(name.to_owned(), |guest| guest.user.to_string());
                let message = format!(
                    "the booking `{}` of {user} still stands here, and `{name}` can no longer reach it",
                    lent.id
                );
                let help = format!("to end it, run `gridmatch terminate {}`", lent.id);
                warnings.push(Error::new(Code::Conflict, message).with_command_help(help));
            }
        }
        tables.delete::<PeerRecord>(name)?;
        transaction.commit().map(|()| Peer { warnings, ..peer.shown(false, self.clock.real()) })
    }

    /// A warning for each peer whose agreement names a view that has been removed.
    pub fn warnings_about_view(&self, view: &str) -> Result<Vec<Error>> {
        let affected = self.peer_records()?.into_iter().filter(|peer| peer.view.as_deref() == Some(view));
        let warning = |PeerRecord { name, .. }| {
            Error::new(Code::Conflict, format!("the peer `{name}` had this view, and is now refused"))
                .with_command_help(format!("give it another with `gridmatch peer add {name} --view NAME`"))
        };
        Ok(affected.map(warning).collect())
    }

    pub fn peer_records(&self) -> Result<Vec<PeerRecord>> {
        self.database.read_one(|tables| tables.open_records())
    }

    pub fn peer_record(&self, name: &str) -> Result<Option<PeerRecord>> {
        self.database.read_one(|tables| tables.record(name))
    }

    /// Changes a peer's stored record, and trims its histories to the configured window. Does nothing if the agreement
    /// has ended meanwhile.
    pub fn amend_peer(&self, name: &str, change: impl FnOnce(&mut PeerRecord)) -> Result<()> {
        let window = self.bookings.settings()?.controls.federation.window.get().into();
        let transaction = self.database.write()?;
        let Some(mut peer) = transaction.tables().record::<PeerRecord>(name)? else { return Ok(()) };
        change(&mut peer);
        peer.states.drain(..peer.states.len().saturating_sub(window));
        peer.outcomes.drain(..peer.outcomes.len().saturating_sub(window));
        transaction.tables().put(&peer)?;
        transaction.commit()
    }

    /// This broker's id, which is made on first use. All servers on one database have the same id.
    pub fn broker_id(&self) -> Result<String> {
        if let Some(id) = self.database.read_one(|tables| tables.setting(ID))? {
            return Ok(id);
        }
        let transaction = self.database.write()?;
        let id = transaction.tables().setting(ID)?.map_or_else(secret, Ok)?;
        transaction.tables().set(ID, &id)?;
        transaction.commit().map(|()| id)
    }

    /// Stores this broker's id and its agreements in another database.
    pub fn copy_to(&self, copy: &Database) -> Result<()> {
        let id = self.database.read_one(|tables| tables.setting::<String>(ID))?;
        let peers = self.peer_records()?;
        let transaction = copy.write()?;
        if let Some(id) = &id {
            transaction.tables().set(ID, id)?;
        }
        peers.iter().try_for_each(|peer| transaction.tables().put(peer))?;
        transaction.commit()
    }

    /// Sends a request to a peer and parses its reply. Every contact with another broker goes through this function.
    pub fn call<R: DeserializeOwned>(
        &self,
        peer: &PeerRecord,
        route: Route,
        request: &impl Serialize,
        wait: Duration,
    ) -> Result<R> {
        let no_url = || Error::new(Code::Forbidden, format!("the agreement with `{}` has no URL", peer.name));
        let url = peer.url.as_deref().ok_or_else(no_url)?;
        let request = serde_json::to_value(request).map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        let senseless =
            |cause| Error::new(Code::Io, format!("the server at {url} failed: its reply makes no sense: {cause}"));
        let reply = self.transport.send(url, peer.token.as_deref(), route, &request, wait);
        reply.and_then(|bytes| serde_json::from_slice(&bytes).map_err(senseless)).map_err(|error| match error.code() {
            Code::Io => Error::new(Code::Unreachable, error.message()),
            Code::Unauthorized => {
                error.with_command_help("give the token that its admin made to `peer add`, with `--peer-token`")
            }
            _ => error,
        })
    }
}

/// Normalises a peer's URL. Fails unless it is HTTP or HTTPS, with no credentials, query or fragment.
fn checked_url(text: &str) -> Result<String> {
    let text = text.trim().trim_end_matches('/');
    let url = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let is_plain = |uri: ureq::http::Uri| {
        matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some() && !url.contains(['@', '?', '#'])
    };
    if url.parse().is_ok_and(is_plain) {
        Ok(url)
    } else {
        Err(Error::new(Code::BadValue, format!("`{text}` is not a server's URL, such as https://broker.example:7420")))
    }
}

//! Agreements with other brokers, and what is known of each.

use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::delegation::Delegation;
use crate::api::federation::LOCAL;
use crate::api::{Peer, PeerRequest, Peers, SiteSummary};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::broker::access::checked_name;
use crate::broker::secrets::secret;
use crate::broker::{Broker, lock};
use crate::client::Client;
use crate::federation::{confidence, entropy};
use crate::storage::{Record, Tables};

const MAX_PEERS: usize = 256;
const ID: &str = "broker";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Partner {
    pub name: String,
    pub url: Option<String>,
    pub token: Option<String>,
    pub confidence: u8,
    pub view: Option<String>,
    /// With when it came, by this broker's clock.
    pub summary: Option<(Timestamp, SiteSummary)>,
    /// When it was last asked for one, and why it gave none.
    pub asked: Option<Timestamp>,
    pub failure: Option<Error>,
    /// The states of capacity that it has reported, and whether delegations to it were booked. The latest are last.
    pub states: Vec<u8>,
    pub outcomes: Vec<bool>,
}

impl Record for Partner {
    const KIND: &'static str = "peer";

    fn id(&self) -> String {
        self.name.clone()
    }
}

impl Partner {
    pub fn broker_id(&self) -> Option<&String> {
        self.summary.as_ref().map(|(_, summary)| &summary.id)
    }

    fn shown(self, neighbour: bool) -> Peer {
        let (heard, summary) = self.summary.unzip();
        Peer {
            success: confidence(&self.outcomes, self.confidence),
            entropy: (!self.states.is_empty()).then(|| entropy(&self.states)),
            age: heard.map(|at| Timestamp::now().duration_since(at).as_secs().max(0) as u64),
            name: self.name,
            url: self.url,
            confidence: self.confidence,
            view: self.view,
            error: self.failure,
            summary,
            neighbour,
            warnings: Vec::new(),
        }
    }
}

impl Broker {
    /// Makes or changes an agreement, and asks the peer for its summary. If none comes, the reply says why.
    pub fn add_peer(&self, request: &PeerRequest) -> Result<Peer> {
        self.only_operator("make an agreement with a peer")?;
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
        merged(&request.view, &None).map(|view| self.viewed(&self.knowledge()?, &view)).transpose()?;
        self.broker_id()?;
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        let known = tables.record::<Partner>(&name)?;
        if known.is_none() && tables.count_open::<Partner>()? >= MAX_PEERS {
            return Err(Error::new(Code::TooLarge, format!("a broker has at most {MAX_PEERS} peers")));
        }
        let known = known.unwrap_or(Partner { confidence: 5, ..Partner::default() });
        let (url, view) = (
            merged(&request.url, &known.url).as_deref().map(checked_url).transpose()?,
            merged(&request.view, &known.view),
        );
        let confidence = request.confidence.unwrap_or(known.confidence);
        // What was known of one server, its token above all, is not for another.
        let known = if known.url == url { known } else { Partner::default() };
        let token = merged(&request.peer_token, &known.token);
        if token.is_some() && url.is_none() {
            return bad("a peer's token is for calling it, which takes its URL too".to_owned());
        }
        let partner =
            Partner { name, url, token, confidence, view, summary: None, asked: None, failure: None, ..known };
        tables.put(&partner)?;
        transaction.commit()?;
        Ok(self.refreshed(vec![partner])?.remove(0).shown(false))
    }

    /// All the agreements. Summaries that are stale are asked for again.
    pub fn peers(&self) -> Result<Peers> {
        let (partners, neighbours) = (self.refreshed(self.partners()?)?, self.stored_neighbours()?);
        let shown = |partner: Partner| {
            let is_neighbour = neighbours.iter().flat_map(|it| it.peers()).any(|name| *name == partner.name);
            partner.shown(is_neighbour)
        };
        Ok(Peers { peers: partners.into_iter().map(shown).collect() })
    }

    /// Ends an agreement. Bookings that were made under it stay, on both sides, but can no longer be reached through it.
    pub fn remove_peer(&self, name: &str) -> Result<Peer> {
        self.only_operator("end an agreement with a peer")?;
        let unknown = || Error::new(Code::NotFound, format!("there is no peer `{name}`"));
        let partner = self.partner(name)?.ok_or_else(unknown)?;
        let transaction = self.database.write()?;
        let (now, open) = (self.now().timestamp(), transaction.tables().open_records::<Delegation>()?);
        let stranded = open.iter().filter(|it| it.stands_at(name, now)).map(|it| {
            Error::new(Code::Conflict, format!("the booking `{}` still stands at `{name}`", it.id))
                .with_help("to change or cancel it from here, add the peer again")
        });
        let warnings = stranded.collect();
        transaction.tables().delete::<Partner>(name)?;
        transaction.commit().map(|()| Peer { warnings, ..partner.shown(false) })
    }

    pub(in crate::broker) fn peers_with_view(&self, view: &str) -> Result<Vec<String>> {
        Ok(self.partners()?.into_iter().filter(|it| it.view.as_deref() == Some(view)).map(|it| it.name).collect())
    }

    pub(super) fn partners(&self) -> Result<Vec<Partner>> {
        self.database.glance(|tables| tables.open_records())
    }

    pub(super) fn partner(&self, name: &str) -> Result<Option<Partner>> {
        self.database.glance(|tables| tables.record(name))
    }

    /// Does nothing if the agreement has ended meanwhile.
    pub(super) fn amend_partner(&self, name: &str, change: impl FnOnce(&mut Partner)) -> Result<()> {
        let (window, transaction) = (self.settings()?.controls.federation.window.get().into(), self.database.write()?);
        let Some(mut partner) = transaction.tables().record::<Partner>(name)? else { return Ok(()) };
        change(&mut partner);
        partner.states.drain(..partner.states.len().saturating_sub(window));
        partner.outcomes.drain(..partner.outcomes.len().saturating_sub(window));
        transaction.tables().put(&partner)?;
        transaction.commit()
    }

    /// All servers of one database have the same.
    pub(super) fn broker_id(&self) -> Result<String> {
        if let Some(id) = self.database.glance(|tables| tables.setting(ID))? {
            return Ok(id);
        }
        let transaction = self.database.write()?;
        let id = transaction.tables().setting(ID)?.map_or_else(secret, Ok)?;
        transaction.tables().set(ID, &id)?;
        transaction.commit().map(|()| id)
    }

    pub(in crate::broker) fn copy_peers_to(&self, copy: Tables<'_>) -> Result<()> {
        self.database.glance(|tables| tables.setting::<String>(ID))?.iter().try_for_each(|id| copy.set(ID, id))?;
        self.partners()?.iter().try_for_each(|partner| copy.put(partner))
    }

    /// The one way in which another broker is ever contacted.
    pub(super) fn call<R: DeserializeOwned>(
        &self,
        partner: &Partner,
        route: &str,
        request: &impl Serialize,
        wait: Duration,
    ) -> Result<R> {
        let no_url = || Error::new(Code::Forbidden, format!("the agreement with `{}` has no URL", partner.name));
        let key = (partner.url.clone().ok_or_else(no_url)?, partner.token.clone());
        let connect = |(url, token): &(String, Option<String>)| Client::new(url, token.clone(), None, None);
        let client = lock(&self.shared.peers.clients).entry(key).or_insert_with_key(connect).within(wait);
        client.ask(route, request).map_err(|error| match error.code() {
            Code::Io => Error::new(Code::Unreachable, error.message()),
            Code::Unauthorized => {
                error.with_help("give the token that its admin made to `peer add`, with `--peer-token`")
            }
            _ => error,
        })
    }
}

fn checked_url(text: &str) -> Result<String> {
    let text = text.trim().trim_end_matches('/');
    let url = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let is_plain = |uri: ureq::http::Uri| {
        matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some() && !url.contains(['@', '?', '#'])
    };
    match url.parse().is_ok_and(is_plain) {
        true => Ok(url),
        false => Err(Error::new(
            Code::BadValue,
            format!("`{text}` is not a server's URL, such as https://broker.example:7420"),
        )),
    }
}

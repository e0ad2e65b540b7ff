//! Carries messages between brokers in one process, unless the test says that they are lost.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, from_value, to_vec};

use crate::api::federation::{AvailabilityRequest, Inquiry, QuoteRequest};
use crate::api::lending::{BookingChange, PeerChangeRequest};
use crate::api::{BookingRequest, Caller, Operation, PeerRequest, Role, Route, operations as op};
use crate::base::clock::Clock;
use crate::base::diagnostic::Result;
use crate::bookings::fixture::{Site, admin};
use crate::federation::transport::Transport;
use crate::federation::{Federation, check_not_forwarded};

/// A message on its way to a broker, or its reply on the way back.
pub struct Message<'a> {
    pub to: &'a str,
    pub change: Option<&'a BookingChange>,
    pub is_reply: bool,
}

/// Decides whether a message gets through.
type Filter = Arc<dyn Fn(&Message<'_>) -> Result<()> + Send + Sync>;

pub struct Network {
    brokers: Mutex<HashMap<String, Arc<Federation>>>,
    filter: Mutex<Filter>,
    pub changes_sent: Mutex<usize>,
}

impl Network {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { brokers: Mutex::default(), filter: Mutex::new(Arc::new(|_| Ok(()))), changes_sent: 0.into() })
    }

    pub fn set_filter(&self, filter: impl Fn(&Message<'_>) -> Result<()> + Send + Sync + 'static) {
        *self.filter.lock() = Arc::new(filter);
    }

    pub fn add_broker(self: &Arc<Self>, name: &str, concepts: &str, configuration: &str, clock: &Clock) {
        let site = Site::new(concepts, configuration, clock, check_not_forwarded);
        let broker =
            Federation::new(site.database, site.sources, site.matcher, site.bookings, clock.clone(), self.clone());
        self.brokers.lock().insert(name.to_owned(), broker.into());
    }

    pub fn broker(&self, name: &str) -> Arc<Federation> {
        self.brokers.lock()[name].clone()
    }

    /// Lets one broker book at another. Its token is its name.
    pub fn connect(&self, home: &str, lender: &str) {
        let agreement = PeerRequest { name: home.to_owned(), ..PeerRequest::default() };
        self.broker(lender).add_peer(&admin(), &agreement).unwrap();
        let agreement = PeerRequest { peer_token: Some(home.to_owned()), ..PeerRequest::new(lender, lender, 10) };
        self.broker(home).add_peer(&admin(), &agreement).unwrap();
    }
}

impl Transport for Network {
    fn send(&self, url: &str, token: Option<&str>, route: Route, request: &Value, _: Duration) -> Result<Vec<u8>> {
        let to = url.trim_start_matches("http://");
        let broker = self.broker(to);
        let caller = &Caller::new(token.unwrap(), Role::Peer);
        let request = request.clone();
        let change = from_value::<PeerChangeRequest>(request.clone()).ok();
        let filter = self.filter.lock().clone();
        let message = Message { to, change: change.as_ref().map(|it| &it.change), is_reply: false };
        *self.changes_sent.lock() += usize::from(change.is_some());
        filter(&message)?;
        let reply = if let Some(change) = &change {
            to_vec(&broker.take_peer_change(caller, change)?)
        } else if route.path == op::AskSummary::ROUTE.path {
            to_vec(&broker.site_summary(caller)?)
        } else if route.path == op::AskStatement::ROUTE.path {
            to_vec(&broker.statement(caller, &from_value(request).unwrap())?)
        } else if route.path == op::AskQuote::ROUTE.path {
            to_vec(&broker.take_inquiry(caller, &from_value::<Inquiry<QuoteRequest>>(request).unwrap())?)
        } else if route.path == op::AskOffers::ROUTE.path {
            to_vec(&broker.take_inquiry(caller, &from_value::<Inquiry<BookingRequest>>(request).unwrap())?)
        } else {
            to_vec(&broker.take_inquiry(caller, &from_value::<Inquiry<AvailabilityRequest>>(request).unwrap())?)
        };
        filter(&Message { is_reply: true, ..message })?;
        Ok(reply.unwrap())
    }
}

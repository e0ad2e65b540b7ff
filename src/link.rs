//! Where requests go: to a broker in this process, or to a server.

use std::io::Write;

use jiff::tz::TimeZone;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::pages::List;
use crate::api::{Booking, ExportRequest, RestoreRequest, Status};
use crate::base::diagnostic::Result;
use crate::base::values::zone_named;
use crate::broker::Broker;
use crate::client::Client;

#[derive(Clone)]
pub enum Service {
    Local(Box<Broker>),
    Remote(Client),
}

impl Service {
    /// The zone in which times without an offset are read, and so the one in which times are printed.
    pub fn zone(&self) -> Result<TimeZone> {
        match self {
            Self::Local(broker) => broker.zone(),
            Self::Remote(Client { zone: Some(name), .. }) => zone_named(name),
            // An agent's token may not ask. Any other failure comes again with the request itself.
            Self::Remote(client) => Ok(client.server_zone().unwrap_or_else(|_| TimeZone::system())),
        }
    }

    /// Does something to one booking.
    pub fn amend<Q: Serialize>(
        &self,
        deed: &str,
        id: &str,
        request: &Q,
        local: fn(&Broker, &str, &Q) -> Result<Booking>,
    ) -> Result<Booking> {
        let route = format!("POST /v1/bookings/{}/{deed}", crate::base::vocab::segment(id));
        self.call(&route, request, |broker, request| local(broker, id, request))
    }

    /// Makes a request, with `local` or by its route, such as `POST /v1/match`.
    pub fn call<Q: Serialize + ?Sized, R: DeserializeOwned>(
        &self,
        route: &str,
        request: &Q,
        local: impl FnOnce(&Broker, &Q) -> Result<R>,
    ) -> Result<R> {
        match self {
            Self::Local(broker) => local(broker, request),
            Self::Remote(client) => client.read(client.send(route, request, None)?),
        }
    }

    /// Makes a request for a list, and gets all of it even from a server that gives it in pages.
    pub fn list<Q: Serialize, R: DeserializeOwned + List>(
        &self,
        route: &str,
        request: &Q,
        local: impl FnOnce(&Broker, &Q) -> Result<R>,
    ) -> Result<R> {
        match self {
            Self::Local(broker) => local(broker, request),
            Self::Remote(client) => client.list(route, request),
        }
    }

    pub fn export(&self, request: &ExportRequest, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Local(broker) => broker.export(request, out),
            Self::Remote(client) => client.download("GET /v1/export", request, out),
        }
    }

    pub fn backup(&self) -> Result<Vec<u8>> {
        let mut backup = Vec::new();
        match self {
            Self::Local(broker) => broker.backup(),
            Self::Remote(client) => client.download("GET /v1/backup", &(), &mut backup).map(|()| backup),
        }
    }

    pub fn restore(&self, backup: Vec<u8>, request: &RestoreRequest) -> Result<Status> {
        match self {
            Self::Local(broker) => broker.restore(&backup, request),
            Self::Remote(client) => client.read(client.send("POST /v1/restore", request, Some(backup))?),
        }
    }
}

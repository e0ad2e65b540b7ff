//! Where requests go: to a broker in this process, or to a server.

use std::io::Write;

use jiff::tz::TimeZone;
use serde::Serialize;

use super::facade::Broker;
use crate::api::federation::set_fields;
use crate::api::pages::List;
use crate::api::route::Effect;
use crate::api::{ExportRequest, Operation, RestoreRequest, Route, Status, operations as op};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::zone_named;
use crate::client::Client;

/// The broker that a command's requests go to.
#[derive(Clone)]
pub enum Service {
    Local(Box<Broker>),
    /// A copy of a local broker with further files loaded, which is thrown away at the end. It refuses to write.
    Scratch(Box<Broker>),
    Remote(Client),
}

/// An operation that a broker can perform.
pub trait Perform: Operation {
    fn perform(broker: &Broker, request: &Self::Request) -> Result<Self::Reply>;
}

/// Implements [`Perform`] for each operation in the table, by calling the [`Broker`] method that the table names.
macro_rules! implement_perform {
    ($($name:ident = $method:ident($form:ident $request:ty) -> $reply:ty: $route:expr;)*) => {$(
        impl Perform for op::$name {
            fn perform(broker: &Broker, _request: &Self::Request) -> Result<Self::Reply> {
                implement_perform!(@call $form broker.$method(_request))
            }
        }
    )*};
    (@call none $broker:ident.$method:ident($request:ident)) => { $broker.$method() };
    (@call list_all $broker:ident.$method:ident($request:ident)) => { $broker.$method() };
    (@call id_and_body $broker:ident.$method:ident($request:ident)) => { $broker.$method(&$request.0, &$request.1) };
    (@call $form:ident $broker:ident.$method:ident($request:ident)) => { $broker.$method($request) };
}
op::for_all_operations!(implement_perform);

impl Service {
    pub fn call<O: Perform>(&self, request: &O::Request) -> Result<O::Reply> {
        self.check_effect(O::ROUTE, request)?;
        match self {
            Self::Local(broker) | Self::Scratch(broker) => O::perform(broker, request),
            Self::Remote(client) => client.call::<O>(request),
        }
    }

    /// Makes a request for a list, and gets all of it even from a server that gives it in pages.
    pub fn list<O: Perform<Reply: List, Request: Sized>>(&self, request: &O::Request) -> Result<O::Reply> {
        match self {
            Self::Remote(client) => client.list(O::ROUTE, request),
            _ => self.call::<O>(request),
        }
    }

    /// The broker, if it is in this process.
    pub fn broker(&self) -> Option<&Broker> {
        match self {
            Self::Local(broker) | Self::Scratch(broker) => Some(broker),
            Self::Remote(_) => None,
        }
    }

    /// The zone in which times without an offset are read, and so the one in which times are printed.
    pub fn zone(&self) -> Result<TimeZone> {
        match self {
            Self::Local(broker) | Self::Scratch(broker) => broker.zone(),
            Self::Remote(Client { zone: Some(name), .. }) => zone_named(name),
            // An agent's token may not ask for the zone. Any other failure will recur in the request itself, and be
            // reported there.
            Self::Remote(client) => Ok(client.server_zone().unwrap_or_else(|_| TimeZone::system())),
        }
    }

    pub fn export(&self, request: &ExportRequest, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Local(broker) | Self::Scratch(broker) => broker.export(request, out),
            Self::Remote(client) => client.download(op::EXPORT, request, out),
        }
    }

    pub fn backup(&self) -> Result<Vec<u8>> {
        let mut backup = Vec::new();
        match self {
            Self::Local(broker) => broker.backup(),
            // The copy has none of the sources, so its backup would be of no use.
            Self::Scratch(_) => Err(load_is_read_only()),
            Self::Remote(client) => client.download(op::BACKUP, &(), &mut backup).map(|()| backup),
        }
    }

    pub fn restore(&self, backup: Vec<u8>, request: &RestoreRequest) -> Result<Status> {
        self.check_effect(op::RESTORE, request)?;
        match self {
            Self::Local(broker) | Self::Scratch(broker) => broker.restore(&backup, request),
            Self::Remote(client) => client.read(client.send(op::RESTORE, request, Some(backup))?),
        }
    }

    /// Fails if the request would write to a scratch copy. A dry run is allowed.
    fn check_effect(&self, route: Route, request: &(impl Serialize + ?Sized)) -> Result<()> {
        let is_dry_run = || set_fields(&request).contains_key("dry_run");
        if matches!(self, Self::Scratch(_)) && route.effect == Effect::Writes && !is_dry_run() {
            return Err(load_is_read_only());
        }
        Ok(())
    }
}

/// The refusal of a command that would change a scratch copy, and so be lost.
pub fn load_is_read_only() -> Error {
    Error::new(Code::BadRequest, "`--load` adds files for one read-only command")
        .with_command_help("keep them with `gridmatch load FILE`")
}

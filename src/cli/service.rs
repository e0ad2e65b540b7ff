//! Where requests go: to a broker in this process, or to a server.

use std::io::Write;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::args::{self, Global};
use super::client::Client;
use crate::api::{Booking, ExportRequest, Inference, Options, Reporter, RestoreRequest, Status};
use crate::broker::Broker;
use crate::diagnostic::{Code, Error, Result};
use crate::values::{Dimension, Instant, Quantity, Seconds, zone_named};

pub enum Service {
    Local(Box<Broker>),
    Remote(Client),
}

impl Service {
    pub fn connect(global: &Global, reporter: Reporter) -> Result<Self> {
        let Some(url) = global.server.as_deref().filter(|url| !url.is_empty()) else {
            let broker = Broker::open(options(global, reporter)?)?;
            return Ok(Self::Local(Box::new(
                global.user.iter().try_fold(broker, |broker, user| broker.on_behalf_of(user))?,
            )));
        };
        let local_only = [
            ("--now", global.now.is_some()),
            ("--load", !global.load.is_empty()),
            ("--inference", global.inference.is_some()),
            ("--compound-budget", global.compound_budget.is_some()),
            ("--query-time", global.query_time.is_some()),
            ("--query-memory", global.query_memory.is_some()),
            ("--result-size", global.result_size.is_some()),
        ];
        if let Some((flag, _)) = local_only.iter().find(|(_, is_set)| *is_set) {
            return Err(Error::new(
                Code::BadRequest,
                format!("`{flag}` is for a local database, and cannot go with `--server`"),
            ));
        }
        // A token says who is calling. Without one, the server takes the login name on trust.
        let user = global.user.clone().or_else(|| login_name().filter(|_| global.token.is_none()));
        Ok(Self::Remote(Client::new(url, global.token.clone(), user, global.zone.clone())))
    }

    /// In which times are printed.
    pub fn zone(&self) -> Result<TimeZone> {
        match self {
            Self::Local(broker) => broker.zone(),
            Self::Remote(client) => client.zone.as_deref().map_or_else(|| Ok(TimeZone::system()), zone_named),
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
        let route = format!("POST /v1/bookings/{}/{deed}", crate::vocab::segment(id));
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

fn options(global: &Global, reporter: Reporter) -> Result<Options> {
    let in_data_folder = || dirs::data_dir().map(|folder| folder.join("gridmatch/gridmatch.db"));
    let database = global.db.clone().or_else(in_data_folder);
    if database.is_none() && global.load.is_empty() {
        return Err(Error::new(Code::BadRequest, "you have no data folder").with_help("name a database with `--db`"));
    }

    let size = |text: &Option<String>| {
        text.as_deref().map(|it| Quantity::parse(it, Some(Dimension::Size)).map(|it| it.value as usize)).transpose()
    };
    let time = global.query_time.as_deref().map(Seconds::parse).transpose()?;
    let defaults = Options::default();
    let mut options = Options {
        database,
        now: None,
        operator: login_name().unwrap_or(defaults.operator),
        zone: global.zone.clone(),
        inference: match global.inference {
            None | Some(args::Inference::Full) => Inference::Full,
            Some(args::Inference::Owl) => Inference::Owl,
            Some(args::Inference::Rdfs) => Inference::Rdfs,
            Some(args::Inference::None) => Inference::None,
        },
        query_time: time.map_or(defaults.query_time, |time| Duration::from_secs(time.0 as u64)),
        query_memory: size(&global.query_memory)?.unwrap_or(defaults.query_memory),
        result_size: size(&global.result_size)?.unwrap_or(defaults.result_size),
        compound_budget: global.compound_budget.unwrap_or(defaults.compound_budget),
        reporter: Some(reporter),
    };
    if let Some(now) = &global.now {
        let zone = Broker::open(options.clone())?.zone()?;
        options.now = Some(Instant::parse(now, &zone, Timestamp::now().into())?.timestamp());
    }
    Ok(options)
}

fn login_name() -> Option<String> {
    ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()))
}

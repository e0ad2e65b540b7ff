//! Where requests go: to a broker in this process, or to a server.

use std::io::Write;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ureq::http::{Method, Request, Response};

use super::args::{self, Global};
use crate::api::{ExportRequest, Inference, Options, Reporter};
use crate::broker::Broker;
use crate::diagnostic::{Code, Error, Result};
use crate::values::{Dimension, Instant, Quantity, Seconds, zone_named};

use crate::api::Booking;
use crate::http::{USER_HEADER, ZONE_HEADER};

pub enum Service {
    Local(Box<Broker>),
    Remote(Client),
}

pub struct Client {
    url: String,
    token: Option<String>,
    user: Option<String>,
    zone: Option<String>,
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
        let scheme = if url.contains("://") { "" } else { "http://" };
        Ok(Self::Remote(Client {
            url: format!("{scheme}{}", url.trim_end_matches('/')),
            token: global.token.clone(),
            user: global.user.clone().or_else(login_name),
            zone: global.zone.clone(),
        }))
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
            Self::Remote(client) => {
                let reply = std::io::BufReader::new(client.send(route, request)?.into_body().into_reader());
                serde_json::from_reader(reply)
                    .map_err(|cause| client.failure(&format!("its reply makes no sense: {cause}")))
            }
        }
    }

    pub fn export(&self, request: &ExportRequest, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Local(broker) => broker.export(request, out),
            Self::Remote(client) => {
                let mut reply = client.send("GET /v1/export", request)?.into_body().into_reader();
                std::io::copy(&mut reply, out).map(drop).map_err(|cause| client.failure(&cause))
            }
        }
    }
}

impl Client {
    /// A text goes into the route's `{}`. Other requests go as the body of a POST, or as the query of a GET.
    fn send<Q: Serialize + ?Sized>(&self, route: &str, request: &Q) -> Result<Response<ureq::Body>> {
        let (method, path) = route.split_once(' ').unwrap_or(("GET", route));
        let (mut url, mut body) = (format!("{}{path}", self.url), Vec::new());
        match serde_json::to_value(request).map_err(|cause| self.failure(&cause))? {
            serde_json::Value::String(name) => url = url.replace("{}", &crate::vocab::segment(&name)),
            serde_json::Value::Object(fields) if method == Method::GET => {
                let set = fields.iter().filter(|(_, value)| !value.is_null());
                let pairs =
                    set.map(|(key, value)| (key, value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
                url = format!("{url}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish());
            }
            serde_json::Value::Null => {}
            fields => body = fields.to_string().into_bytes(),
        }
        let mut request = Request::builder().method(method).uri(url).header("content-type", "application/json");
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        for (name, value) in [(USER_HEADER, &self.user), (ZONE_HEADER, &self.zone)] {
            request = value.iter().fold(request, |request, value| request.header(name, crate::vocab::segment(value)));
        }
        let request = request
            .body(body)
            .map_err(|cause| Error::new(Code::BadValue, format!("`{}` is not a server's URL: {cause}", self.url)))?;
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_connect(Some(Duration::from_secs(10)));
        let mut response = config.build().new_agent().run(request).map_err(|cause| self.failure(&cause))?;
        if response.status().is_success() {
            return Ok(response);
        }
        #[derive(Deserialize)]
        struct Refusal {
            error: Error,
        }
        let status = response.status();
        Err(response
            .body_mut()
            .read_json()
            .map_or_else(|_| self.failure(&format!("it answered {status}")), |refusal: Refusal| refusal.error))
    }

    fn failure(&self, cause: &dyn std::fmt::Display) -> Error {
        Error::new(Code::Io, format!("the server at {} failed: {cause}", self.url))
    }
}

fn options(global: &Global, reporter: Reporter) -> Result<Options> {
    let in_data_folder = || dirs::data_dir().map(|folder| folder.join("gridmatch/gridmatch.db"));
    let database = global.db.clone().or_else(in_data_folder);
    if database.as_ref().is_some_and(|path| path.to_string_lossy().contains("://")) {
        return Err(Error::new(Code::Unsupported, "a database is the path of an SQLite file; URLs are not supported"));
    }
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

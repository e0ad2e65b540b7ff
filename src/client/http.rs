//! Sends operations to a server over HTTP, and turns its replies into values or errors.

use std::io::Write;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ureq::http::{Request, Response};
use ureq::{Agent, Body};

use super::agent::agent_config;
use crate::api::pages::List;
use crate::api::{Me, Method, Operation, Route, USER_HEADER, ZONE_HEADER, operations as op};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::trust;
use crate::base::vocab::segment;

/// The most bytes that are read of a peer's reply.
const MAX_REPLY: u64 = 256 << 20;

/// A blocking client for one server. Its clones share their connections.
#[derive(Clone)]
pub struct Client {
    url: String,
    token: Option<String>,
    /// The user for whom an admin acts.
    user: Option<String>,
    /// The zone in which the server is to read times that are written without an offset.
    pub zone: Option<String>,
    /// The longest that a whole request may take.
    timeout: Option<Duration>,
    /// The connection pool, which is set up by the first request.
    connections: Arc<OnceLock<Result<Agent>>>,
}

/// The body of a reply whose status is not a success.
#[derive(Deserialize)]
struct Refusal {
    error: Error,
}

impl Client {
    pub fn new(url: &str, token: Option<String>, user: Option<String>, zone: Option<String>) -> Self {
        let scheme = if url.contains("://") { "" } else { "http://" };
        Self {
            url: format!("{scheme}{}", url.trim_end_matches('/')),
            token,
            user,
            zone,
            timeout: None,
            connections: Arc::default(),
        }
    }

    /// The server's URL, with its scheme and with no slash at its end.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Returns a copy that acts for no user, as an agent does when it speaks for a machine.
    pub fn for_machine(&self) -> Self {
        Self { user: None, ..self.clone() }
    }

    /// Returns a copy whose requests time out after `timeout`.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self.clone() }
    }

    pub fn call<O: Operation>(&self, request: &O::Request) -> Result<O::Reply> {
        self.read(self.send(O::ROUTE, request, None)?)
    }

    /// Sends a request, and fails unless the reply is a success. A request that is a string fills the placeholder in
    /// the route's path, and so does the first of a pair. The request's fields go in the query string of a GET or an
    /// upload, and otherwise in a JSON body.
    pub fn send<Q: Serialize + ?Sized>(
        &self,
        route: Route,
        request: &Q,
        upload: Option<Vec<u8>>,
    ) -> Result<Response<Body>> {
        let (name, fields) = match serde_json::to_value(request).map_err(|cause| self.failure(&cause))? {
            Value::String(name) => (name, Value::Null),
            Value::Array(mut pair) if pair.len() == 2 => {
                (pair[0].as_str().unwrap_or_default().to_owned(), pair.remove(1))
            }
            fields => (String::new(), fields),
        };
        let parts =
            route.path.split('/').map(|part| if part.starts_with('{') { segment(&name) } else { part.to_owned() });
        let mut url = format!("{}{}", self.url, parts.collect::<Vec<_>>().join("/"));
        let mut builder = Request::builder().method(route.method.name());
        let mut body = upload;
        match fields {
            Value::Object(fields) if route.method == Method::Get || body.is_some() => {
                let set = fields.iter().filter(|(_, value)| !value.is_null());
                let pairs =
                    set.map(|(key, value)| (key, value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
                url = format!("{url}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish());
            }
            Value::Null => {}
            fields => {
                body = Some(fields.to_string().into_bytes());
                builder = builder.header("content-type", "application/json");
            }
        }
        let headers = [
            ("authorization", self.token.as_ref().map(|token| format!("Bearer {}", token.trim()))),
            (USER_HEADER, self.user.as_deref().map(segment)),
            (ZONE_HEADER, self.zone.as_deref().map(segment)),
            // A large upload waits for the server's `100 Continue`, so that a refusal arrives as an error and not as a
            // closed connection.
            ("expect", body.as_ref().filter(|body| body.len() > 1 << 16).map(|_| "100-continue".to_owned())),
        ];
        for (name, value) in headers {
            if let Some(value) = value {
                builder = builder.header(name, value);
            }
        }
        let bad = |cause| {
            Error::new(Code::BadValue, format!("the server's URL, `{}`, or the token is malformed: {cause}", self.url))
        };
        let request = builder.uri(url).body(body.unwrap_or_default()).map_err(bad)?;
        let agent = self.connections.get_or_init(|| self.agent()).clone()?;
        let request = agent.configure_request(request).timeout_global(self.timeout).build();
        let mut response = agent.run(request).map_err(|cause| match cause {
            ureq::Error::Timeout(_) => self.failure(&"it did not answer in time"),
            _ if cause.to_string().contains("InvalidContentType") => self.failure(&"it speaks http, not https"),
            _ => trust::with_advice(self.failure(&cause)),
        })?;
        match response.status() {
            status if status.is_success() => Ok(response),
            status => Err(response
                .body_mut()
                .read_json()
                .map_or_else(|_| self.failure(&format!("it answered {status}")), |refusal: Refusal| refusal.error)),
        }
    }

    /// Parses the JSON body of a reply.
    pub fn read<R: DeserializeOwned>(&self, response: Response<Body>) -> Result<R> {
        let reply = std::io::BufReader::new(response.into_body().into_reader());
        serde_json::from_reader(reply).map_err(|cause| self.failure(&format!("its reply makes no sense: {cause}")))
    }

    /// Asks for page after page, until the list or the request's `limit` is used up.
    pub fn list<R: DeserializeOwned + List>(&self, route: Route, request: &impl Serialize) -> Result<R> {
        let mut query = serde_json::to_value(request).map_err(|cause| self.failure(&cause))?;
        let limit = query["limit"].as_u64().unwrap_or(u64::MAX);
        let read_page = |query: &Value| {
            let page: Value = self.read(self.send(route, query, None)?)?;
            let next = page["next"].clone();
            Ok::<_, Error>((R::deserialize(page).map_err(|cause| self.failure(&cause))?, next))
        };
        let (mut list, mut next) = read_page(&query)?;
        while !next.is_null() && (list.len() as u64) < limit {
            let key = if next.is_string() { "cursor" } else { "offset" };
            query[key] = next;
            query["limit"] = (limit - list.len() as u64).into();
            let page;
            (page, next) = read_page(&query)?;
            list.append(page);
        }
        Ok(list)
    }

    /// The zone in which the server reads times that give no offset.
    pub fn server_zone(&self) -> Result<TimeZone> {
        let me: Me = self.call::<op::ShowCaller>(&())?;
        DateTimeParser::new().parse_time_zone(&me.zone).map_err(|cause| self.failure(&cause))
    }

    /// Sends a request to a peer, and returns the reply's bytes. The reply's size is limited, because someone else runs
    /// the peer's server.
    pub fn ask(&self, route: Route, request: &impl Serialize) -> Result<Vec<u8>> {
        let mut reply = self.send(route, request, None)?.into_body();
        reply.with_config().limit(MAX_REPLY).read_to_vec().map_err(|cause| self.failure(&cause))
    }

    pub fn download(&self, route: Route, request: &impl Serialize, out: &mut dyn Write) -> Result<()> {
        let mut reply = self.send(route, request, None)?.into_body().into_reader();
        std::io::copy(&mut reply, out).map(drop).map_err(|cause| self.failure(&cause))
    }

    fn agent(&self) -> Result<Agent> {
        Ok(agent_config(&self.url)?.proxy(None).build().new_agent())
    }

    fn failure(&self, cause: &dyn std::fmt::Display) -> Error {
        Error::new(Code::Io, format!("the server at {} failed: {cause}", self.url))
    }
}

//! A route as this server has it: its handler, the check of who may call it, and what the OpenAPI document says of it.

use axum::extract::{DefaultBodyLimit, Query, Request};
use axum::handler::Handler;
use axum::http::{StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Extension, Json, Router};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::access::ForCaller;
use super::body::{MAX_BODY, MAX_UPLOAD, receive};
use super::reply::Failure;
use super::retries::{KEY_HEADER, at_most_once};
use super::server::Server;
use crate::api::pages::Paging;
use crate::api::route::Effect;
use crate::api::{Method, Role, Route};
use crate::base::diagnostic::{Code, Error, Result};

/// Makes the JSON Schema of a type.
pub type Describe = fn(&mut SchemaGenerator) -> Schema;

/// What a request's or a reply's body holds, for the OpenAPI document. A `Document` lists its media types.
#[derive(Clone, Copy)]
pub enum Content {
    Nothing,
    Json(Describe),
    Document(&'static [&'static str]),
}

pub struct Endpoint {
    pub route: Route,
    /// The schema of the query string: an object whose fields are the parameters.
    pub query: Option<Describe>,
    /// Whether the endpoint takes `limit` and `offset`, and replies with one page of a list.
    pub is_paged: bool,
    /// The name and the description of a header that this route reads.
    pub header: Option<[&'static str; 2]>,
    pub body: Content,
    pub reply: Content,
    pub statuses: &'static [StatusCode],

    handler: MethodRouter<Server>,
}

/// A type that a request is read into, or a reply written from.
pub trait Wire: JsonSchema + Serialize + DeserializeOwned + Send + 'static {}

impl<T: JsonSchema + Serialize + DeserializeOwned + Send + 'static> Wire for T {}

pub fn json_of<T: JsonSchema>() -> Content {
    Content::Json(SchemaGenerator::subschema_for::<T>)
}

pub fn json<R>(outcome: Result<R>) -> Result<Json<R>, Failure> {
    Ok(Json(outcome?))
}

/// Splits a query string into its paging parameters (`limit` and `offset`) and the request that the others make up.
pub fn split_query<Q: Wire>(uri: &Uri) -> Result<(Paging, Q)> {
    let invalid = |cause: &dyn std::fmt::Display| Error::new(Code::BadRequest, cause.to_string());
    let is_paging = |pair: &&str| matches!(pair.split('=').next(), Some("limit" | "offset"));
    let others: Vec<_> = uri.query().unwrap_or_default().split('&').filter(|pair| !is_paging(pair)).collect();
    let others: Uri = format!("/?{}", others.join("&")).parse().map_err(|cause| invalid(&cause))?;
    let Query(paging) = Query::try_from_uri(uri).map_err(|cause| invalid(&cause))?;
    let Query(request) = Query::try_from_uri(&others).map_err(|cause| invalid(&cause))?;
    Ok((paging, request))
}

impl Endpoint {
    pub fn new<T: 'static>(route: Route, handler: impl Handler<T, Server>, reply: Content) -> Self {
        let method = match route.method {
            Method::Get => MethodFilter::GET,
            Method::Post => MethodFilter::POST,
            Method::Put => MethodFilter::PUT,
            Method::Delete => MethodFilter::DELETE,
        };
        Self {
            route,
            query: None,
            header: (route.effect != Effect::Reads)
                .then_some([KEY_HEADER, "A request that is repeated under it is not carried out again"]),
            is_paged: false,
            body: Content::Nothing,
            reply,
            statuses: &[StatusCode::OK],
            handler: on(method, handler),
        }
    }

    pub fn also_at(self, path: &'static str) -> Self {
        Self { route: Route { path, ..self.route }, ..self }
    }

    pub fn in_pages(self) -> Self {
        Self { is_paged: true, ..self }
    }

    pub fn taking(self, body: Content) -> Self {
        Self { body, ..self }
    }

    pub fn asking<Q: JsonSchema>(self) -> Self {
        Self { query: Some(Q::json_schema), ..self }
    }

    pub fn answering(self, statuses: &'static [StatusCode]) -> Self {
        Self { statuses, ..self }
    }

    /// Adds the endpoint to a router. A caller's role and a body's size are checked before any of the body is read.
    pub fn add_to(router: Router<Server>, Self { route, handler, .. }: Self) -> Router<Server> {
        let max_body = if route.takes_uploads { MAX_UPLOAD } else { MAX_BODY };
        let check = move |Extension(server): ForCaller, request: Request, next: Next| async move {
            let caller = server.broker.caller();
            if route.also_role != Some(caller.role()) {
                let help = "an agent's token is made with `gridmatch token create NODE --role agent`";
                let advised = |error: Error| {
                    if route.also_role == Some(Role::Agent) { error.with_command_help(help) } else { error }
                };
                caller.require(route.role, "use this route").map_err(advised)?;
            }
            let (head, body) = request.into_parts();
            let (body, _slots) = receive(&server, body, max_body).await?;
            Ok::<_, Failure>(at_most_once(server, route, head, body, next).await?)
        };
        router.route(
            route.path,
            handler.route_layer(DefaultBodyLimit::max(max_body)).route_layer(middleware::from_fn(check)),
        )
    }
}

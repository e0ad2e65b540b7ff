//! A route: its handler, who may call it, and what the OpenAPI document says of it.

use axum::extract::{DefaultBodyLimit, Path, Query, Request};
use axum::handler::Handler;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Extension, Json, Router};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Server;
use super::access::Caller;
use super::body::{MAX_BODY, MAX_UPLOAD, receive};
use super::reply::Failure;
use crate::api::Role;
use crate::api::pages::{List, Page, Paging};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::{Broker, Cancellation};

pub type Describe = fn(&mut SchemaGenerator) -> Schema;

#[derive(Clone, Copy)]
pub enum Content {
    Nothing,
    Json(Describe),
    Document(&'static [&'static str]),
}

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub summary: &'static str,
    /// The least that may call it. The broker checks again, and more finely.
    pub role: Role,
    /// An object whose fields are the parameters.
    pub query: Option<Describe>,
    /// Whether it takes `limit` and `offset`, and gives a page of its list.
    pub is_paged: bool,
    /// The name and the meaning of one that only this route reads.
    pub header: Option<[&'static str; 2]>,
    pub body: Content,
    pub reply: Content,
    pub statuses: &'static [StatusCode],
    /// A role below a user's that may call it too.
    guest: Option<Role>,
    max_body: usize,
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

fn split_query<Q: Wire>(uri: &Uri) -> Result<(Paging, Q)> {
    let invalid = |cause: &dyn std::fmt::Display| Error::new(Code::BadRequest, cause.to_string());
    let is_paging = |pair: &&str| matches!(pair.split('=').next(), Some("limit" | "offset"));
    let others: Vec<_> = uri.query().unwrap_or_default().split('&').filter(|pair| !is_paging(pair)).collect();
    let others: Uri = format!("/?{}", others.join("&")).parse().map_err(|cause| invalid(&cause))?;
    let Query(paging) = Query::try_from_uri(uri).map_err(|cause| invalid(&cause))?;
    let Query(request) = Query::try_from_uri(&others).map_err(|cause| invalid(&cause))?;
    Ok((paging, request))
}

impl Route {
    /// `line` is a method and a path.
    pub fn new<T: 'static>(
        line: &'static str,
        summary: &'static str,
        handler: impl Handler<T, Server>,
        reply: Content,
    ) -> Self {
        let parts = line.split_once(' ').and_then(|(method, path)| Some((method.parse::<Method>().ok()?, path)));
        let (method, path) = parts.expect("a method and a path");
        let handler = on(MethodFilter::try_from(method.clone()).expect("a usual method"), handler);
        let (role, query, body, statuses) = (Role::User, None, Content::Nothing, &[StatusCode::OK]);
        Self {
            method,
            path,
            summary,
            role,
            query,
            header: None,
            is_paged: false,
            body,
            reply,
            statuses,
            guest: None,
            max_body: MAX_BODY,
            handler,
        }
    }

    /// The request is the body.
    pub fn posted<Q: Wire, R: Wire>(
        line: &'static str,
        summary: &'static str,
        call: fn(&Broker, &Q) -> Result<R>,
    ) -> Self {
        let handler = move |Extension(server): Caller, Json(request): Json<Q>| async move {
            json(server.run(move |it| call(it, &request)).await)
        };
        Self::new(line, summary, handler, json_of::<R>()).taking(json_of::<Q>())
    }

    /// The same for work that waits its turn.
    pub fn queued<Q: Wire, R: Wire>(
        line: &'static str,
        summary: &'static str,
        call: fn(&Broker, &Q) -> Result<R>,
    ) -> Self {
        let handler = move |Extension(server): Caller, Json(request): Json<Q>| async move {
            json(server.run_in_turn(move |it| call(it, &request)).await)
        };
        Self::new(line, summary, handler, json_of::<R>()).taking(json_of::<Q>())
    }

    /// The same for work that only reads, and can be stopped.
    pub fn in_background<Q: Wire, R: Wire>(
        line: &'static str,
        summary: &'static str,
        call: fn(&Broker, &Q, Cancellation) -> Result<R>,
    ) -> Self {
        let handler = move |Extension(server): Caller, Json(request): Json<Q>| async move {
            json(server.run_in_background(move |it, cancellation| call(it, &request, cancellation)).await)
        };
        Self::new(line, summary, handler, json_of::<R>()).taking(json_of::<Q>())
    }

    /// The request is the query.
    pub fn asked<Q: Wire, R: Wire>(
        line: &'static str,
        summary: &'static str,
        call: fn(&Broker, &Q) -> Result<R>,
    ) -> Self {
        let handler = move |Extension(server): Caller, Query(request): Query<Q>| async move {
            json(server.run(move |it| call(it, &request)).await)
        };
        Self::new(line, summary, handler, json_of::<R>()).asking::<Q>()
    }

    /// The request is the query, less the parameters that choose a page of the reply's list.
    pub fn listed<Q: Wire, R: Wire + List>(
        line: &'static str,
        summary: &'static str,
        call: fn(&Broker, &Q) -> Result<R>,
    ) -> Self {
        let handler = move |Extension(server): Caller, uri: Uri| async move {
            let (paging, request) = split_query::<Q>(&uri)?;
            json(server.run(move |it| Ok(Page::of(call(it, &request)?, paging))).await)
        };
        Self { is_paged: true, ..Self::new(line, summary, handler, json_of::<Page<R>>()).asking::<Q>() }
    }

    /// There is no request.
    pub fn shown<R: Wire>(line: &'static str, summary: &'static str, call: fn(&Broker) -> Result<R>) -> Self {
        Self::new(
            line,
            summary,
            move |Extension(server): Caller| async move { json(server.run(call).await) },
            json_of::<R>(),
        )
    }

    /// The request is a name in the path.
    pub fn named<R: Wire>(line: &'static str, summary: &'static str, call: fn(&Broker, &str) -> Result<R>) -> Self {
        let handler = move |Extension(server): Caller, Path(name): Path<String>| async move {
            json(server.run(move |it| call(it, &name)).await)
        };
        Self::new(line, summary, handler, json_of::<R>())
    }

    /// A name in the path, and a body that may be left out.
    pub fn posted_to<Q: Wire + Default, R: Wire>(
        line: &'static str,
        summary: &'static str,
        call: fn(&Broker, &str, &Q) -> Result<R>,
    ) -> Self {
        let handler = move |Extension(server): Caller, Path(name): Path<String>, body: Option<Json<Q>>| async move {
            json(server.run(move |it| call(it, &name, &body.unwrap_or_default())).await)
        };
        Self::new(line, summary, handler, json_of::<R>()).taking(json_of::<Q>())
    }

    pub fn only(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub fn also_for(self, guest: Role) -> Self {
        Self { guest: Some(guest), ..self }
    }

    pub fn also_at(self, path: &'static str) -> Self {
        Self { path, ..self }
    }

    pub fn taking(self, body: Content) -> Self {
        Self { body, ..self }
    }

    pub fn asking<Q: JsonSchema>(self) -> Self {
        Self { query: Some(Q::json_schema), ..self }
    }

    pub fn reading_header(self, name: &'static str, meaning: &'static str) -> Self {
        Self { header: Some([name, meaning]), ..self }
    }

    pub fn answering(self, statuses: &'static [StatusCode]) -> Self {
        Self { statuses, ..self }
    }

    pub fn for_uploads(self) -> Self {
        Self { max_body: MAX_UPLOAD, ..self }
    }

    /// Both refusals come before any of the body is read.
    pub fn add_to(router: Router<Server>, Self { path, role, guest, max_body, handler, .. }: Self) -> Router<Server> {
        let check = move |Extension(server): Caller, request: Request, next: Next| async move {
            if guest != Some(server.broker.identity().role) {
                let help = "an agent's token is made with `gridmatch token create NODE --role agent`";
                let advised = |error: Error| if guest == Some(Role::Agent) { error.with_help(help) } else { error };
                server.broker.require(role, "use this route").map_err(advised)?;
            }
            let (head, body) = request.into_parts();
            let (body, _slots) = receive(&server, body, max_body).await?;
            Ok::<_, Failure>(next.run(Request::from_parts(head, body)).await)
        };
        router.route(path, handler.route_layer(DefaultBodyLimit::max(max_body)).route_layer(middleware::from_fn(check)))
    }
}

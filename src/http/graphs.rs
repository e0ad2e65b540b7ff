//! The SPARQL 1.1 Graph Store Protocol, at /graphs.

use axum::Extension;
use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::header::LOCATION;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};

use super::access::ForCaller;
use super::endpoint::{Content, Endpoint};
use super::negotiation;
use super::reply::{Failure, document};
use crate::api::Method::{Delete, Get, Post, Put};
use crate::api::{Role, Route};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::store::RdfFormat;

#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "the handler reads them itself, to refuse one that is repeated")]
struct Target {
    /// The graph's IRI.
    graph: Option<String>,
    /// If present, with any value, the request is about the default graph.
    default: Option<String>,
}

pub fn endpoints() -> Vec<Endpoint> {
    let graph = Content::Document(negotiation::FOR_GRAPHS);
    let written = &[StatusCode::CREATED, StatusCode::NO_CONTENT];
    let at = |path| {
        let change = |method, summary| Route::new(method, path, summary).only(Role::Provider);
        let upload = |route: Route| {
            Endpoint::new(route.for_uploads(), handle, Content::Nothing).taking(graph).answering(written)
        };
        [
            Endpoint::new(Route::new(Get, path, "Read a graph"), handle, graph),
            upload(change(Put, "Replace a graph")),
            upload(change(Post, "Add to a graph")),
            Endpoint::new(change(Delete, "Drop a graph"), handle, Content::Nothing).answering(written),
        ]
    };
    at("/graphs").map(Endpoint::asking::<Target>).into_iter().chain(at("/graphs/{*name}")).collect()
}

async fn handle(Extension(server): ForCaller, request: Request) -> Result<Response, Failure> {
    let uri = request.uri();
    let method = request.method().clone();
    let own_iri = format!("{}{}", server.origin(request.headers()), uri.path());
    let parameters: Vec<_> = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).collect();
    let targets: Vec<_> = parameters.iter().filter(|(key, _)| key == "graph" || key == "default").collect();
    let graph = match targets[..] {
        [(key, iri)] => (key == "graph").then(|| iri.to_string()),
        [] if uri.path() != "/graphs" => Some(own_iri),
        [] if method == Method::POST => Some(format!("{own_iri}/{:032x}", fastrand::u128(..))),
        _ => return Err(Error::new(Code::BadRequest, "name one graph, with `?graph=IRI` or `?default`").into()),
    };
    match method {
        Method::GET | Method::HEAD => {
            let format = negotiation::for_graphs(request.headers());
            Ok(document(
                format.media_type(),
                server.run_in_query_slot(move |broker| broker.read_graph(graph.as_deref(), format)).await?,
            ))
        }
        Method::PUT | Method::POST => {
            let documents = match documents(request).await {
                Ok(documents) => documents,
                Err(refusal) => return Ok(refusal),
            };
            let location = graph.clone().unwrap_or_default();
            let write = move |broker: &crate::Broker| {
                let documents: Vec<_> = documents.iter().map(|(format, text)| (*format, &text[..])).collect();
                broker.write_graph(graph.as_deref(), &documents, method == Method::PUT)
            };
            let is_created = server.run(write).await?;
            Ok(if is_created {
                (StatusCode::CREATED, [(LOCATION, location)]).into_response()
            } else {
                StatusCode::NO_CONTENT.into_response()
            })
        }
        Method::DELETE => Ok(server
            .run(move |broker| broker.drop_graph(graph.as_deref()))
            .await
            .map(|_| StatusCode::NO_CONTENT.into_response())?),
        _ => Ok(StatusCode::METHOD_NOT_ALLOWED.into_response()),
    }
}

/// The RDF documents in a request, each with its syntax: the body itself, or each file of a multipart form.
async fn documents(request: Request) -> Result<Vec<(RdfFormat, Bytes)>, Response> {
    let unsupported = |kind: &str| {
        (StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("`{kind}` is not the media type of an RDF syntax")).into_response()
    };
    let kind = negotiation::content_type(request.headers());
    if kind != "multipart/form-data" {
        let format = RdfFormat::from_media_type(&kind).ok_or_else(|| unsupported(&kind))?;
        return Ok(vec![(format, Bytes::from_request(request, &()).await.map_err(IntoResponse::into_response)?)]);
    }
    let mut form = Multipart::from_request(request, &()).await.map_err(IntoResponse::into_response)?;
    let mut documents = Vec::new();
    while let Some(field) = form.next_field().await.map_err(IntoResponse::into_response)? {
        let kind = field.content_type().unwrap_or_default();
        let by_name = || crate::knowledge::store::rdf_format(field.file_name()?.rsplit('.').next()?);
        let format = RdfFormat::from_media_type(kind).or_else(by_name).ok_or_else(|| unsupported(kind))?;
        documents.push((format, field.bytes().await.map_err(IntoResponse::into_response)?));
    }
    Ok(documents)
}

//! An endpoint for each row of the table of operations.

use axum::extract::{Path, Query};
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;

use super::access::ForCaller;
use super::endpoint::{Endpoint, Wire, json, json_of, split_query};
use super::reply::Failure;
use super::retries::retry_key;
use super::server::Server;
use crate::api::pages::{Everything, List, MAX_NODES_PAGE, MAX_PAGE, Page, Paging};
use crate::api::{Booking, BookingRequest, Operation as _, Run, RunRequest, operations as op};
use crate::base::diagnostic::Result;
use crate::broker::Perform;

/// Makes an endpoint for each row of the table of operations. An endpoint from `special_endpoints` replaces the
/// generated one that has the same method and path.
pub fn endpoints() -> Vec<Endpoint> {
    macro_rules! plain {
        ($($name:ident = $method:ident($form:ident $request:ty) -> $reply:ty: $route:expr;)*) => {
            vec![$($form::<op::$name>()),*]
        };
    }
    let special = special_endpoints();
    let mut endpoints = op::for_all_operations!(plain);
    let place = |endpoint: &Endpoint| (endpoint.route.method, endpoint.route.path);
    endpoints.retain(|plain| special.iter().all(|other| place(other) != place(plain)));
    endpoints.extend(special);
    endpoints
}

/// The operations that need more over HTTP: a cap on the page size, a header, or the status 201 with a `Location`.
fn special_endpoints() -> Vec<Endpoint> {
    let created = &[StatusCode::CREATED];
    vec![
        adjusted_body::<op::FindMatches>(|request| {
            request.limit = request.limit.map(|limit| limit.min(MAX_NODES_PAGE))
        }),
        adjusted_query::<op::ListBookings>(|request| {
            request.limit = Some(request.limit.unwrap_or(MAX_PAGE).min(MAX_PAGE))
        }),
        // One run more than the page needs is fetched, to learn whether there is a next page.
        adjusted_list::<op::ListRuns>(|request, paging| {
            let on_page = paging.limit.unwrap_or(MAX_PAGE).min(MAX_PAGE);
            request.limit = Some(paging.offset.saturating_add(on_page + 1));
        }),
        Endpoint::new(op::Accept::ROUTE, accept, json_of::<Booking>()).answering(created),
        Endpoint::new(op::Book::ROUTE, book, json_of::<Booking>())
            .taking(json_of::<BookingRequest>())
            .answering(&[StatusCode::CREATED, StatusCode::OK]),
        Endpoint::new(op::Submit::ROUTE, submit, json_of::<Run>()).taking(json_of::<RunRequest>()).answering(created),
    ]
}

async fn perform<O: Perform<Request: Wire, Reply: Wire>>(server: Server, request: O::Request) -> Result<O::Reply> {
    server.run_at(O::ROUTE.cost, move |broker| O::perform(broker, &request)).await
}

fn body<O: Perform<Request: Wire, Reply: Wire>>() -> Endpoint {
    adjusted_body::<O>(|_| {})
}

fn adjusted_body<O: Perform<Request: Wire, Reply: Wire>>(adjust: fn(&mut O::Request)) -> Endpoint {
    let handler = move |Extension(server): ForCaller, Json(mut request): Json<O::Request>| async move {
        adjust(&mut request);
        json(perform::<O>(server, request).await)
    };
    Endpoint::new(O::ROUTE, handler, json_of::<O::Reply>()).taking(json_of::<O::Request>())
}

fn query<O: Perform<Request: Wire, Reply: Wire>>() -> Endpoint {
    adjusted_query::<O>(|_| {})
}

fn adjusted_query<O: Perform<Request: Wire, Reply: Wire>>(adjust: fn(&mut O::Request)) -> Endpoint {
    let handler = move |Extension(server): ForCaller, Query(mut request): Query<O::Request>| async move {
        adjust(&mut request);
        json(perform::<O>(server, request).await)
    };
    Endpoint::new(O::ROUTE, handler, json_of::<O::Reply>()).asking::<O::Request>()
}

fn list<O: Perform<Request: Wire, Reply: Wire + List>>() -> Endpoint {
    adjusted_list::<O>(|_, _| {})
}

fn list_all<O: Perform<Request = Everything, Reply: Wire + List>>() -> Endpoint {
    list::<O>()
}

fn adjusted_list<O: Perform<Request: Wire, Reply: Wire + List>>(adjust: fn(&mut O::Request, &Paging)) -> Endpoint {
    let handler = move |Extension(server): ForCaller, uri: Uri| async move {
        let (paging, mut request) = split_query(&uri)?;
        adjust(&mut request, &paging);
        json(perform::<O>(server, request).await.map(|list| Page::of(list, paging)))
    };
    Endpoint::new(O::ROUTE, handler, json_of::<Page<O::Reply>>()).asking::<O::Request>().in_pages()
}

fn none<O: Perform<Request = (), Reply: Wire>>() -> Endpoint {
    let handler = |Extension(server): ForCaller| async move { json(perform::<O>(server, ()).await) };
    Endpoint::new(O::ROUTE, handler, json_of::<O::Reply>())
}

fn id<O: Perform<Request = str, Reply: Wire>>() -> Endpoint {
    let handler = |Extension(server): ForCaller, Path(id): Path<String>| async move {
        json(server.run_at(O::ROUTE.cost, move |broker| O::perform(broker, &id)).await)
    };
    Endpoint::new(O::ROUTE, handler, json_of::<O::Reply>())
}

/// A request that is an id in the path together with a body, which may be left out.
trait IdAndBody {
    type Body: Wire + Default;

    fn of(id: String, body: Self::Body) -> Self;
}

impl<B: Wire + Default> IdAndBody for (String, B) {
    type Body = B;

    fn of(id: String, body: B) -> Self {
        (id, body)
    }
}

fn id_and_body<O: Perform<Request: Wire + IdAndBody, Reply: Wire>>() -> Endpoint {
    let handler = |Extension(server): ForCaller,
                   Path(id): Path<String>,
                   body: Option<Json<<O::Request as IdAndBody>::Body>>| async move {
        let Json(body) = body.unwrap_or_default();
        json(perform::<O>(server, IdAndBody::of(id, body)).await)
    };
    Endpoint::new(O::ROUTE, handler, json_of::<O::Reply>()).taking(json_of::<<O::Request as IdAndBody>::Body>())
}

async fn book(
    Extension(server): ForCaller,
    headers: HeaderMap,
    Json(mut request): Json<BookingRequest>,
) -> Result<Response, Failure> {
    request.key = retry_key(&headers)?.map(str::to_owned).or(request.key);
    let booking = perform::<op::Book>(server, request).await?;
    if booking.dry_run {
        return Ok(Json(booking).into_response());
    }
    Ok(created(format!("/v1/bookings/{}", booking.id), booking))
}

async fn accept(Extension(server): ForCaller, Path(id): Path<String>) -> Result<Response, Failure> {
    let booking = server.run(move |broker| broker.accept(&id)).await?;
    Ok(created(format!("/v1/bookings/{}", booking.id), booking))
}

async fn submit(Extension(server): ForCaller, Json(request): Json<RunRequest>) -> Result<Response, Failure> {
    let run = perform::<op::Submit>(server, request).await?;
    Ok(created(format!("/v1/runs/{}", run.id), run))
}

fn created(location: String, reply: impl Serialize) -> Response {
    (StatusCode::CREATED, [(LOCATION, location)], Json(reply)).into_response()
}

//! The web console's files, which are compiled in.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;

use super::server::Server;
use crate::base::embed;

const FILES: &[(&str, &str)] = &embed!("web":
    "index.html" "style.css" "icon.svg" "main.js" "api.js" "completion.js" "dom.js" "format.js" "gantt.js" "graph.js" "matches.js" "offers.js"
    "sign-in.js" "pages/account.js" "pages/bookings.js" "pages/find.js" "pages/nodes.js" "pages/ontology.js" "pages/sparql.js" "pages/workflows.js"
);

pub fn files() -> Router<Server> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let (path, media_type) = match name.rsplit('.').next() {
            Some("html") => ("/".to_owned(), "text/html; charset=utf-8"),
            Some("css") => (format!("/console/{name}"), "text/css; charset=utf-8"),
            Some("svg") => (format!("/console/{name}"), "image/svg+xml"),
            _ => (format!("/console/{name}"), "text/javascript; charset=utf-8"),
        };
        router
            .route(&path, get(move || async move { ([(CONTENT_TYPE, media_type), (CACHE_CONTROL, "no-cache")], text) }))
    })
}

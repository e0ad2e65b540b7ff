//! The web console's files, which are compiled in.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;

use super::server::Server;
use crate::base::embed;

const FILES: &[(&str, &str)] = &embed!("web":
    "api.js" "booking/actions.js" "booking/allowances.js" "booking/consequences.js" "booking/list.js"
    "booking/notices.js" "booking/offers.js" "booking/request.js" "booking/words.js" "change.js" "controls.js"
    "dom.js" "drafts.js" "draining.js" "format.js" "goals/completion.js" "goals/input.js" "goals/matches.js"
    "graph.js" "icon.svg" "index.html" "main.js" "messages.js" "ontology/consequences.js" "ontology/editor.js"
    "ontology/vocabulary.js" "pages/account.js" "pages/agents.js" "pages/booking.js" "pages/bookings.js"
    "pages/classes.js" "pages/find.js" "pages/import.js" "pages/maintenance.js" "pages/node.js" "pages/nodes.js"
    "pages/peers.js" "pages/people.js" "pages/runs.js" "pages/source.js" "pages/sources.js" "pages/sparql.js"
    "pages/timeline.js" "pages/usage.js" "pages/workflows.js" "sign-in.js" "styles/base.css" "styles/pages.css"
    "styles/timeline.css" "timeline/axis.js" "timeline/chart.js" "timeline/lanes.js" "timeline/selection.js"
    "tokens.js" "vendor/dagre.esm.js"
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

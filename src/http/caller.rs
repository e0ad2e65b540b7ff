//! Who a request is from, and the zone of its times. The server takes both on trust.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use super::Server;
use super::reply::Failure;
use crate::diagnostic::{Code, Error};

/// Both are percent-encoded.
pub const USER_HEADER: &str = "gridmatch-user";
pub const ZONE_HEADER: &str = "gridmatch-zone";

/// The server, with a broker that acts for the caller. One who gives no name, or the operator's, is the operator.
pub struct Caller(pub Server);

impl FromRequestParts<Server> for Caller {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, server: &Server) -> Result<Self, Failure> {
        let header = |name: &str| {
            let text =
                request.headers.get(name).map(|value| percent_encoding::percent_decode(value.as_bytes()).decode_utf8());
            text.transpose().map_err(|_| Error::new(Code::BadValue, format!("the header `{name}` is not UTF-8")))
        };
        let mut server = server.clone();
        if let Some(user) = header(USER_HEADER)?.filter(|user| user != server.broker.caller()) {
            server.broker = server.broker.on_behalf_of(&user)?;
        }
        if let Some(zone) = header(ZONE_HEADER)? {
            server.broker = server.broker.in_zone(&zone)?;
        }
        Ok(Self(server))
    }
}

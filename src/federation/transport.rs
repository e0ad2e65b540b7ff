//! How a message gets to another broker.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;

use crate::api::Route;
use crate::base::diagnostic::Result;
use crate::client::Client;

pub trait Transport: Send + Sync {
    /// Sends a request, waits for up to `wait`, and returns the JSON of the reply.
    fn send(&self, url: &str, token: Option<&str>, route: Route, request: &Value, wait: Duration) -> Result<Vec<u8>>;
}

#[derive(Default)]
pub struct HttpTransport {
    /// One client for each URL and token, so that connections are used again.
    clients: Mutex<HashMap<(String, Option<String>), Client>>,
}

impl Transport for HttpTransport {
    fn send(&self, url: &str, token: Option<&str>, route: Route, request: &Value, wait: Duration) -> Result<Vec<u8>> {
        let token = token.map(str::to_owned);
        let key = (url.to_owned(), token.clone());
        let client = self.clients.lock().entry(key).or_insert_with(|| Client::new(url, token, None, None)).within(wait);
        client.ask(route, request)
    }
}

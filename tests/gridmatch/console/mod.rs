//! The routes that the console rests on. Its pages are tested in a browser, in tests/python/console.

mod knowledge;
mod previews;
mod retries;
mod timeline;

use serde_json::{Value, json};

use crate::fixture::*;
use crate::peers::rows;

const LAB: &str = "2 concept n : Node { cpus = 16, 2 concept A100 }\n concept cpu : Node { cpus = 8 }";
const PRICED: &str = "[prices]\ngpu_hour = 10\nnotice = '3h'\nlate_refund = 0.5";

fn served(site: Site, concepts: &str, settings: &str) -> (Server, Site) {
    let site = site.having(concepts);
    configure(&site.open(), settings).unwrap();
    (site.serve(&[]), site)
}

impl Server {
    /// Books for the caller, and returns the id.
    fn book(&self, request: Value) -> String {
        let reply = self.post("/v1/bookings", request);
        reply.json()["id"].as_str().unwrap_or_else(|| panic!("{}", reply.body)).to_owned()
    }
}

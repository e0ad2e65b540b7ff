//! Brokers that lend machines to each other under tokens, prices and quotas: the faults F1 to F8.

mod accounts;
mod choosing;
mod guests;
mod restores;

use serde_json::Value;

use crate::fixture::*;
use crate::peers::rows;

const PRICED: &str = "[prices]\ngpu_hour = 10";

/// A broker, with a server if others book at it.
struct Lab {
    name: &'static str,
    site: Site,
    server: Option<Server>,
}

impl Lab {
    fn home(concepts: &str, settings: &str) -> Self {
        let lab = Self { name: "home", site: Site::with(&format!("class Unused : Node\n{concepts}")), server: None };
        lab.configure(settings);
        lab
    }

    fn lender(name: &'static str, concepts: &str, settings: &str) -> Self {
        let lab = Self { name, ..Self::home(concepts, settings) };
        Self { server: Some(lab.site.serve(&[])), ..lab }
    }

    /// A lender with one node of four A100s, which is called after it.
    fn with_cards(name: &'static str, settings: &str) -> Self {
        Self::lender(name, &format!("concept {name}1 : Node {{ cpus = 32, 4 concept A100 }}"), settings)
    }

    fn configure(&self, settings: &str) {
        self.site.write("site.toml", format!("{settings}\n[federation]\nwait = '60s'\nperiod = '1h'"));
        self.json("configure site.toml");
    }

    fn borrows_from(&self, lender: &Self) {
        lender.json(&format!("peer add {}", self.name));
        let token = lender.site.token(self.name, "peer");
        let url = &lender.server.as_ref().unwrap().url;
        self.json(&format!("peer add {} {url} --confidence 10 --peer-token {token}", lender.name));
    }

    /// Runs a command line, whose words are split as a shell would.
    fn run(&self, line: &str) -> Outcome {
        self.site.run(&words(line))
    }

    fn json(&self, line: &str) -> Value {
        self.site.json(&words(line))
    }

    /// What a command that must fail says.
    fn refusal(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert_ne!(outcome.status, 0, "{line}: {}", outcome.out);
        outcome.err
    }

    /// Books for Ada wherever there is room, and returns the id.
    fn book(&self, arguments: &str) -> String {
        self.json(&format!("book --federated --user ada {arguments}"))["id"].as_str().unwrap().to_owned()
    }

    fn balance(&self, account: &str) -> i64 {
        balance(&self.site.open(), account)
    }

    fn standing(&self) -> Vec<Value> {
        self.json("bookings")["bookings"].as_array().unwrap().clone()
    }

    fn back_up(&self) {
        self.json("backup before.db");
    }

    fn restore(&self) {
        self.json("restore before.db --replace");
    }
}

pub fn words(line: &str) -> Vec<&str> {
    let pieces = line.split('\'').enumerate();
    pieces.flat_map(|(at, piece)| if at % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() }).collect()
}

fn held(booking: &Value) -> Vec<String> {
    rows(&booking["allocations"], &["node", "broker"])
}

fn changes(booking: &Value) -> Vec<String> {
    rows(&booking["history"], &["change"])
}

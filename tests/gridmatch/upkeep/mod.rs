//! Tools and hooks on a node with a real agent, as recipes change and commands fail: the faults D1 to D6.

mod hooks;
mod tools;

use gridmatch::{EventsRequest, Notice};
use serde_json::Value;

use crate::fixture::*;
use crate::lending::words;
use crate::peers::rows;
use crate::running::users;

/// A site whose one node, `n`, has an agent that runs Ada's steps.
struct Machine {
    _agent: Process,
    _server: Server,
    site: Site,
}

impl Machine {
    fn new(concepts: &str, config: &str) -> Self {
        let site = Site::live(concepts, "");
        let server = site.serve(&[]);
        let agent = site.agent(&server, "n", &format!("{config}\n{}", users()));
        eventually("it took work", || site.run(&words("--user ada run --detach -- true")).status == 0);
        eventually("that was done", || site.json(&["runs"])["runs"] == serde_json::json!([]));
        Self { _agent: agent, _server: server, site }
    }

    fn run(&self, line: &str) -> Outcome {
        self.site.run(&words(line))
    }

    fn json(&self, line: &str) -> Value {
        self.site.json(&words(line))
    }

    /// The id in the reply to one of Ada's commands.
    fn id_of(&self, line: &str) -> String {
        self.json(&format!("--user ada {line}"))["id"].as_str().unwrap().to_owned()
    }

    fn shown(&self, id: &str, key: &str) -> String {
        self.json(&format!("show {id}"))[key].as_str().unwrap_or_default().to_owned()
    }

    /// The events of this state.
    fn events(&self, state: &str) -> Vec<Notice> {
        let events = self.site.open().events(&EventsRequest::default()).unwrap().events;
        events.into_iter().filter(|event| event.state.as_deref() == Some(state)).collect()
    }
}

//! A real mail server, and a chat's webhook, which keep what they get in a site's folder.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::*;
use crate::suites::tool;

pub struct Inbox {
    mail_port: u16,
    chat_port: u16,
    process: Option<Process>,
}

impl Inbox {
    /// Chooses the ports. Nothing listens on them until `start`.
    pub fn new() -> Self {
        Self { mail_port: spare_port(), chat_port: spare_port(), process: None }
    }

    /// The operator's settings for it. `more` goes under `[notices.mail]`.
    pub fn settings(&self, more: &str) -> String {
        let Self { mail_port, chat_port, .. } = self;
        format!(
            "[notices.mail]\nhost = '127.0.0.1'\nport = {mail_port}\nfrom = 'GPU lab <gpus@lab.example>'\n\
             domain = 'lab.example'\n{more}\n[[notices.webhook]]\nurl = 'http://127.0.0.1:{chat_port}/hooks/s3cret'\n"
        )
    }

    pub fn start(&mut self, site: &Site) {
        let mut command = tool("GRIDMATCH_TEST_PYTHON");
        command.arg(repository().join("tests/python/inbox.py")).current_dir(site.path(""));
        command.args([self.mail_port, self.chat_port].map(|port| port.to_string()));
        let mut process = Process(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let first_line = BufReader::new(process.0.stdout.take().unwrap()).lines().next();
        assert_eq!(first_line.expect("the mail server did not start").unwrap(), "ready");
        self.process = Some(process);
    }

    /// Takes the mail server's port, and never answers on it.
    pub fn hang(&self) -> std::net::TcpListener {
        std::net::TcpListener::bind(("127.0.0.1", self.mail_port)).unwrap()
    }
}

fn entries(site: &Site, file: &str) -> Vec<Value> {
    site.read(file).lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Each mail's `to` as the envelope has it, its `headers` and its `body`.
pub fn mails(site: &Site) -> Vec<Value> {
    entries(site, "mail.jsonl")
}

pub fn chat_messages(site: &Site) -> Vec<Value> {
    entries(site, "chat.jsonl")
}

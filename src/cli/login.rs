//! The server and the token that `login` stores for later commands, in a file that only their owner can read.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::args::Global;
use super::print::Printer;
use crate::api::people::{INVITATION_PREFIX, Redemption};
use crate::api::{Token, operations as op};
use crate::base::diagnostic::{Code, Error, Result};
use crate::client::Client;
use crate::config::WebAddress;

#[derive(Serialize, Deserialize)]
pub struct Login {
    pub server: String,
    /// A server that knows its callers by their logins needs none.
    pub token: Option<String>,
}

fn path() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("gridmatch/login.json"))
}

impl Login {
    pub fn stored() -> Result<Option<Self>> {
        let Some(path) = path().filter(|path| path.exists()) else { return Ok(None) };
        let text = std::fs::read_to_string(&path).map_err(|cause| Error::io(path.display(), &cause))?;
        serde_json::from_str(&text).map_err(|cause| {
            Error::new(Code::Syntax, format!("{}: {cause}", path.display())).with_help("run `gridmatch login` again")
        })
    }
}

/// Asks for a token or an invitation unless one is given, checks it with the server, and stores both.
pub fn login(url: &str, global: &Global, printer: &mut Printer) -> Result<()> {
    let server = with_scheme(url);
    let client = |token: Option<String>| Client::new(&server, token, None, None);
    if !WebAddress::try_from(server.clone()).is_ok_and(|address| address.is_confidential) {
        printer
            .warn(&[Error::new(Code::BadValue, format!("your token will cross the network to {server} in the clear"))]);
    }
    // The file is made before an invitation is used up, so that the token cannot be lost for want of a place.
    let path =
        path().ok_or_else(|| Error::new(Code::BadRequest, "you have no folder for settings to store a login in"))?;
    let failed = |cause: io::Error| Error::io(path.display(), &cause);
    let folder = path.parent().unwrap_or(&path);
    let mut file =
        std::fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder)).map_err(failed)?;

    let mut token = match (&global.token, client(None).call::<op::ShowCaller>(&())) {
        (Some(given), _) => Some(given.trim().to_owned()),
        (None, Ok(_)) => None,
        (None, Err(error)) if error.code() == Code::Unauthorized => Some(ask_for_secret(&server)?),
        (None, Err(error)) => return Err(error),
    };
    if let Some(code) = token.take_if(|secret| secret.starts_with(INVITATION_PREFIX)) {
        let anonymous = client(None);
        token = anonymous.read::<Token>(anonymous.send(op::REDEEM, &Redemption { code }, None)?)?.token;
    }
    let me = client(token.clone()).call::<op::ShowCaller>(&())?;
    let login = Login { server: client(None).url().to_owned(), token };
    writeln!(file, "{}", serde_json::json!(login)).map_err(failed)?;
    file.persist(&path).map_err(|cause| failed(cause.error))?;

    let overriding = ["GRIDMATCH_DB", "GRIDMATCH_SERVER"].into_iter().filter(|name| std::env::var_os(name).is_some());
    let overriding =
        overriding.map(|name| Error::new(Code::Conflict, format!("{name} is set, and wins over this login")));
    printer.warn(&Vec::from_iter(overriding));
    printer.tell_times_in(client(login.token.clone()).server_zone()?);
    let expires = me.token.as_ref().and_then(|token| token.expires);
    let reply = serde_json::json!({ "server": login.server, "name": me.identity.name, "role": me.identity.role, "expires": expires });
    printer.reply(&reply, |_| {
        let until = expires.map(|at| format!(", until {at}")).unwrap_or_default();
        format!("Logged in to {} as {} ({}){until}", login.server, me.identity.name, me.identity.role)
    })
}

/// A bare host gets https, unless it is this machine.
fn with_scheme(url: &str) -> String {
    let plain = format!("http://{url}");
    match url.contains("://") {
        true => url.to_owned(),
        false if WebAddress::try_from(plain.clone()).is_ok_and(|address| address.is_confidential) => plain,
        false => format!("https://{url}"),
    }
}

fn ask_for_secret(server: &str) -> Result<String> {
    let mut secret = String::new();
    let outcome = if io::stdin().is_terminal() {
        let page = format!("{}/#account", server.trim_end_matches('/'));
        let prompt = format!("Paste your invitation, or a token. You can make one at {page}\nToken: ");
        rpassword::prompt_password(prompt).map(|typed| secret = typed)
    } else {
        io::stdin().read_line(&mut secret).map(drop)
    };
    outcome.map_err(|cause| Error::io("standard input", &cause))?;
    let none = || Error::new(Code::Unauthorized, "this server needs a token, and none was given");
    Some(secret.trim().to_owned()).filter(|secret| !secret.is_empty()).ok_or_else(none)
}

/// Removes the stored login. Its token goes on working until it expires or is revoked.
pub fn logout(printer: &mut Printer) -> Result<()> {
    let stored = path().filter(|path| path.exists());
    if let Some(path) = &stored {
        std::fs::remove_file(path).map_err(|cause| Error::io(path.display(), &cause))?;
    }
    let words = if stored.is_some() {
        "Logged out. The token works until it expires or is revoked."
    } else {
        "No login was stored."
    };
    printer.reply(&serde_json::json!({ "removed": stored.is_some() }), |_| words.to_owned())
}

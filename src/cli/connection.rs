//! Opens a local broker, or a client for a server, as the global flags say.

use std::time::Duration;

use jiff::Timestamp;

use super::args::{self, Global};
use super::login::Login;
use crate::api::{Inference, Options, Reporter};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Dimension, Instant, Quantity, Seconds};
use crate::broker::{Broker, Service};
use crate::client::Client;

/// `may_use_login` says whether the server that `login` stored is used if the flags name neither a server, a database
/// nor files to load.
pub fn connect(global: &Global, may_use_login: bool, reporter: Reporter) -> Result<Service> {
    let named = global.server.as_deref().filter(|url| !url.is_empty());
    let is_local = named.is_none() && (!may_use_login || global.db.is_some() || !global.load.is_empty());
    let login = if is_local { None } else { Login::stored()? };
    let Some(url) = named.or(login.as_ref().map(|login| &*login.server)) else {
        let broker = Broker::open(options(global, reporter)?)?;
        return Ok(Service::Local(Box::new(
            global.user.iter().try_fold(broker, |broker, user| broker.on_behalf_of(user))?,
        )));
    };
    let local_only = [
        ("--now", global.now.is_some()),
        ("--load", !global.load.is_empty()),
        ("--inference", global.inference.is_some()),
        ("--compound-budget", global.compound_budget.is_some()),
        ("--query-time", global.query_time.is_some()),
        ("--query-memory", global.query_memory.is_some()),
        ("--result-size", global.result_size.is_some()),
    ];
    if let Some((flag, _)) = local_only.iter().find(|(_, is_set)| *is_set) {
        return Err(Error::new(
            Code::BadRequest,
            format!("`{flag}` is for a local database, and cannot go with `--server`"),
        )
        .with_notes(named.is_none().then(|| format!("you are logged in to {url}; `--db` names a local database"))));
    }
    // A stored token is shown to no other server than its own.
    let is_its_server = |login: &&Login| login.server == Client::new(url, None, None, None).url();
    let token = global.token.clone().or_else(|| login.as_ref().filter(is_its_server)?.token.clone());
    Ok(Service::Remote(Client::new(url, token, global.user.clone(), global.zone.clone())))
}

fn options(global: &Global, reporter: Reporter) -> Result<Options> {
    let in_data_folder = || dirs::data_dir().map(|folder| folder.join("gridmatch/gridmatch.db"));
    let database = global.db.clone().or_else(in_data_folder);
    if database.is_none() && global.load.is_empty() {
        return Err(Error::new(Code::BadRequest, "you have no data folder").with_help("name a database with `--db`"));
    }

    let size = |text: &Option<String>| {
        text.as_deref().map(|it| Quantity::parse(it, Some(Dimension::Size)).map(|it| it.value as usize)).transpose()
    };
    let time = global.query_time.as_deref().map(Seconds::parse).transpose()?;
    let defaults = Options::default();
    let mut options = Options {
        database,
        now: None,
        operator: login_name().unwrap_or(defaults.operator),
        zone: global.zone.clone(),
        inference: match global.inference {
            None | Some(args::Inference::Full) => Inference::Full,
            Some(args::Inference::Owl) => Inference::Owl,
            Some(args::Inference::Rdfs) => Inference::Rdfs,
            Some(args::Inference::None) => Inference::None,
        },
        query_time: time.map_or(defaults.query_time, |time| Duration::from_secs(time.0 as u64)),
        query_memory: size(&global.query_memory)?.unwrap_or(defaults.query_memory),
        result_size: size(&global.result_size)?.unwrap_or(defaults.result_size),
        compound_budget: global.compound_budget.unwrap_or(defaults.compound_budget),
        reporter: Some(reporter),
    };
    if let Some(now) = &global.now {
        let zone = Broker::open(options.clone())?.zone()?;
        options.now = Some(Instant::parse(now, &zone, Timestamp::now().into())?.timestamp());
    }
    Ok(options)
}

fn login_name() -> Option<String> {
    ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()))
}

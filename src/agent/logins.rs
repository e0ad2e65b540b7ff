//! Runs programs under the login that the machine's owner has assigned to a user.

use std::sync::LazyLock;

use nix::unistd::User;

use super::config::{Config, Login};
use super::process::Call;
use crate::base::diagnostic::{Code, Error, Result};

/// The environment variables that are passed on to a program under a mapped login.
const KEPT: [&str; 3] = ["PATH", "LANG", "SLURM_CONF"];

/// The login that this process runs as.
static OWN: LazyLock<String> =
    LazyLock::new(|| User::from_uid(nix::unistd::geteuid()).ok().flatten().map(|user| user.name).unwrap_or_default());

/// How the login for a user's task is chosen.
#[derive(Clone, Copy)]
pub enum Logins<'a> {
    /// Every task runs under this process's own login.
    Own,
    /// Each task runs under the login that the configuration gives its user.
    Mapped(&'a Config),
}

/// This machine's entry for a login, if it has one.
pub fn find_login(name: &str) -> Option<User> {
    User::from_name(name).ok().flatten()
}

/// The name of the login that has a user id, or the number if no login has it.
pub fn login_name(uid: u32) -> String {
    User::from_uid(uid.into()).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
}

/// Whether a user id is one that Linux systems keep for root, for daemons or for `nobody`.
pub fn is_system_id(uid: u32) -> bool {
    uid < 1_000 || (61_184..=65_535).contains(&uid) || uid >= u32::MAX - 1
}

/// Whether a login is a person's. Some daemons are given an ordinary id, but no shell.
fn is_person(login: &User) -> bool {
    let has_shell = !login.shell.ends_with("nologin") && !login.shell.ends_with("false");
    has_shell && !is_system_id(login.uid.as_raw()) && login.gid.as_raw() != 0 && login.name != *OWN
}

impl Config {
    /// An error for each entry of `[users]` whose login does not exist. This also catches an unrelated key that was
    /// written below `[users]` by mistake.
    pub(super) fn unknown_logins(&self) -> impl Iterator<Item = Error> {
        self.users.keys().filter_map(|user| Logins::Mapped(self).check(user).err())
    }

    /// The user's entry under `[users]`, or else with `same_login` the person's login that has the user's name.
    pub(super) fn login_of(&self, user: &str) -> Result<Login> {
        let refusal = |message: String| Err(Error::new(Code::Forbidden, message));
        if let Some(login) = self.users.get(user) {
            return Ok(login.clone());
        }
        if !self.same_login {
            return refusal(format!("{user} is not among the `users` in the agent's configuration"));
        }
        // Some directories ignore letter case, and would give `Ada` the login of `ada`.
        match find_login(user).filter(|login| login.name == user && !user.starts_with('-')) {
            None => refusal(format!("{user} has no login here")),
            Some(login) if is_person(&login) => Ok(Login::Plain(login.name)),
            Some(_) => {
                refusal(format!("`{user}` is a system account or the agent's own, which `same_login` gives to nobody"))
            }
        }
    }
}

impl Logins<'_> {
    /// Checks that the user's login exists on this machine. With `run_as` it need not, so nothing is checked.
    pub fn check(self, user: &str) -> Result<()> {
        let Self::Mapped(config @ Config { run_as: None, .. }) = self else { return Ok(()) };
        let login = config.login_of(user)?;
        let login = login.name();
        match find_login(login) {
            Some(_) => Ok(()),
            None => Err(Error::new(
                Code::NotFound,
                format!("`[users]` gives {user} the login `{login}`, which does not exist"),
            )),
        }
    }

    /// Prepares the command `words` to run under the user's login, through `run_as`, `runuser` or `sudo` as needed.
    pub fn call(self, user: &str, words: &[&str]) -> Result<Call> {
        self.call_through(&[], user, words)
    }

    /// Prepares the command `outer`, which runs under this process's login, with what `call` would run as its further
    /// arguments.
    pub fn call_through(self, outer: &[String], user: &str, words: &[&str]) -> Result<Call> {
        let whole = |prefix: Vec<String>| {
            Call::of(outer.iter().chain(&prefix).map(String::as_str).chain(words.iter().copied()))
        };
        let Self::Mapped(config) = self else { return Ok(whole(Vec::new())) };
        let login = config.login_of(user)?;
        let login = login.name();
        let prefix = match &config.run_as {
            Some(prefix) => prefix.0.iter().map(String::as_str).collect(),
            None if login == *OWN => Vec::new(),
            None if rustix::process::geteuid().is_root() => vec!["runuser", "-u", "{login}", "--"],
            None => vec!["sudo", "-n", "-u", "{login}", "--"],
        };
        let mut call = whole(prefix.iter().map(|word| word.replace("{login}", login)).collect());
        call.command.env_clear().current_dir("/");
        let kept = KEPT.into_iter().chain((login == *OWN).then_some("HOME"));
        Ok(call.with(kept.filter_map(|name| Some((name, std::env::var(name).ok()?)))))
    }
}

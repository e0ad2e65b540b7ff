//! Running something as the login that the owner has given a user.

use std::sync::LazyLock;

use super::config::{Config, Login};
use super::process::Call;
use crate::base::diagnostic::{Code, Error, Result};

/// What is passed on to another login.
const KEPT: [&str; 3] = ["PATH", "LANG", "SLURM_CONF"];

/// The login that this process runs as.
static OWN: LazyLock<String> = LazyLock::new(|| {
    let user = nix::unistd::User::from_uid(nix::unistd::geteuid());
    user.ok().flatten().map(|user| user.name).unwrap_or_default()
});

#[derive(Clone, Copy)]
pub enum Logins<'a> {
    /// Whoever is at this process's terminal.
    Own,
    Mapped(&'a Config),
}

impl Config {
    /// A key that was written below `[users]` by mistake shows up here too.
    pub(super) fn unknown_logins(&self) -> impl Iterator<Item = Error> {
        self.users.keys().filter_map(|user| Logins::Mapped(self).check(user).err())
    }

    pub(super) fn login_of(&self, user: &str) -> Result<&Login> {
        self.users.get(user).ok_or_else(|| {
            Error::new(Code::Forbidden, format!("{user} is not among the `users` in the agent's configuration"))
        })
    }
}

impl Logins<'_> {
    /// Under `run_as`, a login need not be one of this machine's.
    pub fn check(self, user: &str) -> Result<()> {
        let Self::Mapped(config @ Config { run_as: None, .. }) = self else { return Ok(()) };
        let login = config.login_of(user)?.name();
        match nix::unistd::User::from_name(login) {
            Ok(Some(_)) => Ok(()),
            _ => Err(Error::new(
                Code::NotFound,
                format!("`[users]` gives {user} the login `{login}`, which does not exist"),
            )),
        }
    }

    pub fn call(self, user: &str, words: &[&str]) -> Result<Call> {
        let Self::Mapped(config) = self else { return Ok(Call::of(words)) };
        let login = config.login_of(user)?.name();
        let prefix = match &config.run_as {
            Some(prefix) => prefix.0.iter().map(String::as_str).collect(),
            None if login == *OWN => Vec::new(),
            None if rustix::process::geteuid().is_root() => vec!["runuser", "-u", "{login}", "--"],
            None => vec!["sudo", "-n", "-u", "{login}", "--"],
        };
        let mut call = Call::of(
            prefix.iter().map(|word| word.replace("{login}", login)).chain(words.iter().map(|it| (*it).to_owned())),
        );
        call.command.env_clear().current_dir("/");
        let kept = KEPT.into_iter().chain((login == *OWN).then_some("HOME"));
        Ok(call.with(kept.filter_map(|name| Some((name, std::env::var(name).ok()?)))))
    }
}

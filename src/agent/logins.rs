//! Runs programs under the login that the machine's owner has assigned to a user.

use std::sync::LazyLock;

use super::config::{Config, Login};
use super::process::Call;
use crate::base::diagnostic::{Code, Error, Result};

/// The environment variables that are passed on to a program under a mapped login.
const KEPT: [&str; 3] = ["PATH", "LANG", "SLURM_CONF"];

/// The login that this process runs as.
static OWN: LazyLock<String> = LazyLock::new(|| {
    let user = nix::unistd::User::from_uid(nix::unistd::geteuid());
    user.ok().flatten().map(|user| user.name).unwrap_or_default()
});

/// How the login for a user's task is chosen.
#[derive(Clone, Copy)]
pub enum Logins<'a> {
    /// Every task runs under this process's own login.
    Own,
    /// Each task runs under the login that the configuration's `[users]` gives its user.
    Mapped(&'a Config),
}

impl Config {
    /// An error for each entry of `[users]` whose login does not exist. This also catches an unrelated key that was
    /// written below `[users]` by mistake.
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
    /// Checks that the user's login exists on this machine. With `run_as` it need not, so nothing is checked.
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

    /// Prepares the command `words` to run under the user's login, through `run_as`, `runuser` or `sudo` as needed.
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

//! Lets in those whom the provider vouches for and the operator admits, and gives a new account its name.

use serde_json::{Map, Value};

use super::accounts::{Account, Holder};
use super::provider::Provider;
use super::service::AccessService;
use super::tokens::{NewToken, check_not_blocked};
use crate::api::people::{SignInFinish, SignInMethods, SignInStart};
use crate::api::{Token, TokenKind};
use crate::base::diagnostic::{Code, Error, Result};
use crate::config::{Controls, SignInSettings};
use crate::notices::learn_address;
use crate::storage::{Record, Tables};

impl AccessService {
    pub fn sign_in_methods(&self) -> Result<SignInMethods> {
        Ok(SignInMethods { provider: self.bookings.settings()?.controls.sign_in.is_some() })
    }

    pub fn start_sign_in(&self) -> Result<SignInStart> {
        self.provider_in(&self.bookings.settings()?.controls)?.start()
    }

    /// Finishes a sign-in, and returns the token of the new session. What the provider says is stored even if it shuts
    /// the person out, so that their other tokens cease to work.
    pub fn finish_sign_in(&self, request: &SignInFinish) -> Result<Token> {
        let controls = &self.bookings.settings()?.controls;
        let provider = self.provider_in(controls)?;
        let mut account = account_from(provider.settings, &provider.finish(request)?);
        let now = self.clock.now();
        account.signed_in = Some(now);
        let role = account.role(controls);
        let is_known_elsewhere = match &account.wanted_name {
            Some(name) => self.is_known_outside_the_tables(controls, name)?,
            None => false,
        };

        let transaction = self.database.write()?;
        let tables = transaction.tables();
        let earlier = tables.record::<Account>(&account.id())?;
        // A restore can bring back an account whose name has been linked to another since.
        if let Some(name) = earlier.as_ref().and_then(|earlier| earlier.name.clone())
            && Holder::of(tables, &name)?.account == Some(account.id())
        {
            account.name = Some(name);
        }
        if let Some(wanted) = account.wanted_name.clone().filter(|_| account.name.is_none() && role.is_some())
            && !is_known_elsewhere
            && !is_taken(tables, &wanted)?
        {
            tables.put(&Holder { name: wanted.clone(), account: Some(account.id()), is_blocked: false })?;
            account.name = Some(wanted);
        }
        if role.is_some() || earlier.is_some() {
            tables.put(&account)?;
        }
        let session = match (role, &account.name) {
            (None, _) => Err(Error::new(Code::Forbidden, "your account is not among those that may use this site")),
            (Some(_), None) => Err(no_name(&account, provider.settings)),
            (Some(role), Some(name)) => {
                if let Some(email) = &account.verified_email {
                    learn_address(tables, name, email)?;
                }
                let expires = Some(now + provider.settings.session.0);
                let session = NewToken { expires, ..NewToken::new(name, role, TokenKind::Session) };
                check_not_blocked(tables, name).and_then(|()| session.store(tables, now))
            }
        };
        transaction.commit()?;
        session
    }

    fn provider_in<'a>(&'a self, controls: &'a Controls) -> Result<Provider<'a>> {
        let set = controls.sign_in.as_ref().zip(controls.url.as_ref());
        let (settings, own_url) =
            set.ok_or_else(|| Error::new(Code::NotFound, "this site has no provider to sign in with"))?;
        Ok(Provider { settings, own_url, cache: &self.provider })
    }

    /// Whether a name is in the operator's file, owns a source, or is a login on the server's machine.
    fn is_known_outside_the_tables(&self, controls: &Controls, name: &str) -> Result<bool> {
        let owners = self.sources.owners()?;
        let is_named = controls.named_users().chain(owners.values()).any(|known| known.eq_ignore_ascii_case(name));
        Ok(is_named || !matches!(nix::unistd::User::from_name(name), Ok(None)))
    }
}

fn is_taken(tables: Tables<'_>, name: &str) -> Result<bool> {
    let holders = tables.open_records::<Holder>()?;
    Ok(holders.iter().any(|holder| holder.name.eq_ignore_ascii_case(name)) || tables.is_name_taken(name)?)
}

/// Reads an account from the provider's claims. It has no name here yet.
fn account_from(settings: &SignInSettings, claims: &Map<String, Value>) -> Account {
    let claim = |path: &str| {
        let nested = || {
            let (first, rest) = path.split_once('.')?;
            rest.split('.').try_fold(claims.get(first)?, |value, key| value.get(key))
        };
        claims.get(path).or_else(nested)
    };
    let text = |path: &str| claim(path).and_then(Value::as_str);
    let verified_email = text("email").filter(|_| claim("email_verified") == Some(&Value::Bool(true)));
    let groups = match claim(&settings.groups_claim) {
        Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).collect(),
        one => Vec::from_iter(one.and_then(Value::as_str)),
    };
    let named = if settings.name_claim == "email" { verified_email } else { text(&settings.name_claim) };
    Account {
        issuer: settings.issuer.text.clone(),
        subject: text("sub").unwrap_or_default().to_owned(),
        wanted_name: named.and_then(|claimed| name_from(claimed, &settings.name_suffix)),
        groups: groups.into_iter().map(str::to_owned).collect(),
        verified_email: verified_email.map(str::to_owned),
        ..Account::default()
    }
}

/// The name that a claim gives, in lower case. It is `None` unless it could be a login, so that no name passes for
/// another by letters that look alike.
fn name_from(claimed: &str, suffix: &str) -> Option<String> {
    let claimed = claimed.to_ascii_lowercase();
    let name = claimed.strip_suffix(&suffix.to_ascii_lowercase())?;
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-@".contains(c));
    (is_plain && name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_alphanumeric())).then(|| name.to_owned())
}

fn no_name(account: &Account, settings: &SignInSettings) -> Error {
    let cause = match &account.wanted_name {
        Some(name) => format!("the name `{name}` exists here already"),
        None => format!("your `{}` at the provider cannot be a name here", settings.name_claim),
    };
    Error::new(Code::Forbidden, format!("{cause}, so an admin has to link your account"))
        .with_help(format!("ask one to link `{}` in the list of people, and then sign in again", account.subject))
}

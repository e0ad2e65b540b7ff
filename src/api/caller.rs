//! The caller of a request: an identity, with the time zone and the deadline that are passed along with it.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;

use super::access::{Identity, Role, Token};
use super::booking_request::BookingRequest;
use crate::base::deadline::Deadline;
use crate::base::diagnostic::{Code, Error, Result};
use crate::planning::booking::FederatedUser;

/// Waits for one of the server's query slots. The slot is given back when the returned value is dropped.
pub type QueryGate = Arc<dyn Fn() -> Result<Box<dyn Any>> + Send + Sync>;

/// Who made a request, and the zone and the deadline that apply to it.
#[derive(Clone)]
pub struct Caller {
    pub identity: Identity,
    /// The token that the caller presented. It does not change when an admin acts as a user.
    pub token: Option<Arc<Token>>,
    /// If the caller is a peer, the user whose request it passes on.
    pub relaying: Option<FederatedUser>,
    /// The caller's own zone for times that are written without an offset.
    pub zone: Option<TimeZone>,
    pub deadline: Deadline,
    /// The function that waits for a query slot. A server sets it for a request that holds no slot yet, in case the
    /// request has to evaluate a goal in SPARQL.
    pub query_gate: Option<QueryGate>,
}

impl Caller {
    /// Makes a caller who has no token: a local login, or the program that has the database open.
    pub fn new(name: &str, role: Role) -> Self {
        let identity = Identity { name: name.to_owned(), role };
        Self { identity, token: None, relaying: None, zone: None, deadline: Deadline::default(), query_gate: None }
    }

    /// Makes a caller who has presented a token, which gives them this role at present.
    pub fn with_token(token: Token, role: Role) -> Self {
        let caller = Self::new(&token.name, role);
        Self { token: Some(token.into()), ..caller }
    }

    pub fn name(&self) -> &str {
        &self.identity.name
    }

    pub fn role(&self) -> Role {
        self.identity.role
    }

    /// The name that histories and accounts record for the caller's actions: the name on the token, if one was shown.
    /// For a peer's user it is `user@broker`.
    pub fn actor(&self) -> String {
        if let Some(user) = &self.relaying {
            return user.to_string();
        }
        self.token.as_ref().map_or(&self.identity.name, |token| &token.name).clone()
    }

    /// Returns this caller under another name and role, with no check of the right to take them.
    pub fn acting_as(&self, name: &str, role: Role) -> Self {
        Self { identity: Identity { name: name.to_owned(), role }, ..self.clone() }
    }

    /// Returns this caller with the name and only the rights of one user. Only an admin may name another user.
    pub fn on_behalf_of(&self, user: &str) -> Result<Self> {
        if user != self.name() || self.role() < Role::User {
            self.require(Role::Admin, "act for another user")?;
        }
        Ok(self.acting_as(&checked_name(user)?, Role::User))
    }

    /// Returns the user whom a booking request is for. Fails if the caller may not act for that user.
    pub fn owner_of<'a>(&'a self, request: &'a BookingRequest) -> Result<&'a str> {
        request.user.as_deref().map_or(Ok(self.name()), |user| self.on_behalf_of(user).map(|_| user))
    }

    /// Returns this caller with no deadline, for work that must finish even if the client leaves, or whose result
    /// others will use.
    pub fn detached(&self) -> Self {
        Self { deadline: Deadline::default(), query_gate: None, ..self.clone() }
    }

    /// Returns this caller with a deadline for a search that starts now, and may take as long as `allowed`.
    pub fn searching_for(&self, allowed: Duration) -> Self {
        Self { deadline: self.deadline.within(allowed, "search"), ..self.clone() }
    }

    /// Fails unless the caller's role is at least `least`. `action` ends the sentence "only an admin can".
    pub fn require(&self, least: Role, action: &str) -> Result<()> {
        if self.role() >= least {
            return Ok(());
        }
        let who = match least {
            Role::Admin => "an admin",
            Role::Provider => "a provider or an admin",
            Role::User | Role::Agent | Role::Peer => "a user, and not an agent or a peer,",
        };
        Err(Error::new(Code::Forbidden, format!("only {who} can {action}")))
    }

    /// Fails unless the caller is `owner` or an admin. `id` names the booking or the run in the error.
    pub fn check_owner(&self, id: &str, owner: &str) -> Result<()> {
        if self.role() == Role::Admin || self.name() == owner {
            return Ok(());
        }
        Err(Error::new(Code::Forbidden, format!("`{id}` belongs to {owner}")))
    }

    /// The zone for times that are written without an offset: the caller's, the configured one, or this machine's.
    pub fn zone_or(&self, configured: &Option<TimeZone>) -> TimeZone {
        self.zone.clone().or_else(|| configured.clone()).unwrap_or_else(TimeZone::system)
    }
}

/// Fails unless the text can be the name of a user, a project or a peer.
pub fn checked_name(name: &str) -> Result<String> {
    if !(1..=64).contains(&name.len()) || name.contains(|c: char| c == '/' || c.is_control()) {
        return Err(Error::new(Code::BadValue, "a user's name has from 1 to 64 bytes, and no `/`"));
    }
    Ok(name.to_owned())
}

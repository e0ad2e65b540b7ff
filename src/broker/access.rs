//! Who is calling, and how people get in: by tokens, invitations and the operator's provider.

use super::facade::Broker;
use crate::api::people::{Redemption, SignInFinish, SignInMethods, SignInStart};
use crate::api::{
    Caller, Invitations, InviteRequest, LinkRequest, Me, People, Person, Role, Token, TokenRequest, Tokens,
};
use crate::base::diagnostic::Result;

impl Broker {
    /// Returns a handle that acts for one user, who can read, book, and change only their own bookings.
    pub fn on_behalf_of(&self, user: &str) -> Result<Self> {
        Ok(self.for_caller(self.caller.on_behalf_of(user)?))
    }

    /// Returns a handle that acts as the operator, for what this process does to its own machine. Whoever can open the
    /// database is an admin.
    pub(crate) fn as_operator(&self) -> Self {
        self.for_caller(self.caller.acting_as(&self.options.operator, Role::Admin))
    }

    pub(crate) fn for_caller(&self, caller: Caller) -> Self {
        Self { caller, ..self.clone() }
    }

    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The caller's identity, and the zone in which the caller's times are read.
    pub(crate) fn me(&self) -> Result<Me> {
        let zone = self.zone()?;
        let spelt = jiff::fmt::temporal::DateTimePrinter::new().time_zone_to_string(&zone);
        let zone = spelt.unwrap_or_else(|_| zone.to_offset(self.clock.now().timestamp()).to_string());
        Ok(Me { identity: self.caller.identity.clone(), zone, token: self.caller.token.as_deref().cloned() })
    }

    /// Creates a token. Only its digest is stored, so the reply is the only place where the secret ever appears.
    pub fn create_token(&self, request: &TokenRequest) -> Result<Token> {
        self.access.create_token(&self.caller, request)
    }

    /// Lists the caller's tokens, or for an admin everyone's, including the revoked ones.
    pub fn tokens(&self) -> Result<Tokens> {
        self.access.tokens(&self.caller)
    }

    /// Revokes the token with this id or secret, or all the tokens of this name, and returns them.
    pub fn revoke_token(&self, which: &str) -> Result<Tokens> {
        self.access.revoke_token(&self.caller, which)
    }

    /// Invites each person of a list, with a code that is exchanged once for a token.
    pub fn invite(&self, request: &InviteRequest) -> Result<Invitations> {
        self.access.invite(&self.caller, request)
    }

    /// Lists who may enter, and the accounts at the provider that wait for a link.
    pub fn people(&self) -> Result<People> {
        self.access.people(&self.caller)
    }

    /// Lets an account at the provider sign in under a name.
    pub fn link(&self, name: &str, request: &LinkRequest) -> Result<Person> {
        self.access.link(&self.caller, name, request)
    }

    /// Keeps someone from signing in, and revokes their tokens.
    pub fn block(&self, name: &str) -> Result<Person> {
        self.access.set_blocked(&self.caller, name, true)
    }

    /// Lets someone who was blocked sign in, or be invited, again.
    pub fn unblock(&self, name: &str) -> Result<Person> {
        self.access.set_blocked(&self.caller, name, false)
    }

    pub(crate) fn redeem(&self, request: &Redemption) -> Result<Token> {
        self.access.redeem(request)
    }

    pub(crate) fn sign_in_methods(&self) -> Result<SignInMethods> {
        self.access.sign_in_methods()
    }

    pub(crate) fn start_sign_in(&self) -> Result<SignInStart> {
        self.access.start_sign_in()
    }

    pub(crate) fn finish_sign_in(&self, request: &SignInFinish) -> Result<Token> {
        self.access.finish_sign_in(request)
    }

    /// Returns a handle that acts for the token's holder, or `None` if the token is unknown or revoked.
    pub(crate) fn for_token(&self, secret: &str) -> Result<Option<Self>> {
        let holder = self.access.caller_for(secret)?;
        Ok(holder.map(|holder| self.for_caller(Caller { zone: self.caller.zone.clone(), ..holder })))
    }

    pub(crate) fn needs_tokens(&self) -> Result<bool> {
        self.access.needs_tokens()
    }
}

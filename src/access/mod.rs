//! Who may enter: tokens, invitations, and signing in through an OpenID provider.

mod accounts;
mod invitations;
mod people;
mod provider;
mod roster;
mod service;
mod sign_in;
mod subscriptions;
mod tokens;

pub use accounts::keeping_people;
pub use service::AccessService;

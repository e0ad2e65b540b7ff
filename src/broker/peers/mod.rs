//! Other brokers. They share no database with this one, and are called only as its agreements allow.

mod agreements;
mod answers;
mod commitment;
mod delegation;
mod following;
mod guests;
mod inquiry;
mod placing;
mod rounds;
mod spreading;
mod summaries;
mod travelling;

use std::collections::HashMap;
use std::sync::Mutex;

pub use self::delegation::check_not_forwarded;
pub(crate) use self::guests::Question;
use crate::client::Client;
use crate::federation::Visits;

/// What a process keeps between one dealing with peers and the next.
#[derive(Default)]
pub struct Contacts {
    /// By URL and token, so that connections are used again.
    clients: Mutex<HashMap<(String, Option<String>), Client>>,
    visits: Mutex<Visits>,
}

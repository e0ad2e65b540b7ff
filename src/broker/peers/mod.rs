//! Other brokers. They share no database with this one, and are called only as its agreements allow.

mod agreements;
mod amendments;
mod answers;
mod commitment;
mod delegation;
mod duties;
mod following;
mod guests;
mod inquiry;
mod offers;
mod placing;
mod questions;
mod rounds;
mod spreading;
mod summaries;
mod travelling;

use std::collections::HashMap;
use std::sync::Mutex;

pub use self::delegation::check_not_forwarded;
pub(crate) use self::questions::Question;
use crate::client::Client;
use crate::federation::Visits;

/// What a process keeps between one dealing with peers and the next.
#[derive(Default)]
pub struct Contacts {
    /// By URL and token, so that connections are used again.
    clients: Mutex<HashMap<(String, Option<String>), Client>>,
    visits: Mutex<Visits>,
}

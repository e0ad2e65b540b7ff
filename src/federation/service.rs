//! The federation's state. Other brokers share no database with this one, and are called only as its agreements allow.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::hops::Visits;
use super::transport::Transport;
use crate::base::clock::Clock;
use crate::bookings::BookingService;
use crate::matching::MatchService;
use crate::sources::SourceService;
use crate::storage::Database;

pub struct Federation {
    pub(super) database: Arc<Database>,
    pub(super) sources: Arc<SourceService>,
    pub(super) matcher: Arc<MatchService>,
    pub(super) bookings: Arc<BookingService>,
    pub(super) clock: Clock,
    pub(super) transport: Arc<dyn Transport>,
    /// The peers' requests that arrived lately.
    pub(super) visits: Mutex<Visits>,
    /// When this server last reconciled with its peers, by the real clock.
    pub(super) reconciled: Mutex<Option<Timestamp>>,
}

impl Federation {
    pub fn new(
        database: Arc<Database>,
        sources: Arc<SourceService>,
        matcher: Arc<MatchService>,
        bookings: Arc<BookingService>,
        clock: Clock,
        transport: Arc<dyn Transport>,
    ) -> Self {
        Self {
            database,
            sources,
            matcher,
            bookings,
            clock,
            transport,
            visits: Mutex::default(),
            reconciled: Mutex::default(),
        }
    }
}

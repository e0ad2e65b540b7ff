//! What the notices are given. They keep no state outside the database.

use std::sync::Arc;

use crate::base::clock::Clock;
use crate::bookings::BookingService;
use crate::storage::Database;

pub struct NoticeService {
    pub(super) database: Arc<Database>,
    pub(super) bookings: Arc<BookingService>,
    pub(super) clock: Clock,
}

impl NoticeService {
    pub fn new(database: Arc<Database>, bookings: Arc<BookingService>, clock: Clock) -> Self {
        Self { database, bookings, clock }
    }
}

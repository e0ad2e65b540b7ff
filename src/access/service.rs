//! What the checks of access are given, and the little that they keep outside the database.

use std::sync::Arc;

use super::provider::ProviderCache;
use crate::base::clock::Clock;
use crate::bookings::BookingService;
use crate::sources::SourceService;
use crate::storage::Database;

pub struct AccessService {
    pub(super) database: Arc<Database>,
    pub(super) sources: Arc<SourceService>,
    pub(super) bookings: Arc<BookingService>,
    pub(super) clock: Clock,
    pub(super) provider: ProviderCache,
}

impl AccessService {
    pub fn new(
        database: Arc<Database>,
        sources: Arc<SourceService>,
        bookings: Arc<BookingService>,
        clock: Clock,
    ) -> Self {
        Self { database, sources, bookings, clock, provider: ProviderCache::default() }
    }
}

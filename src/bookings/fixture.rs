//! The bookings and the features below them, in memory and on a clock that a test moves.

use std::sync::Arc;
use std::time::Duration;

use super::BookingService;
use super::inputs::KeyCheck;
use crate::api::{Caller, ConfigureRequest, File, LoadRequest, Options, Role};
use crate::base::clock::Clock;
use crate::matching::MatchService;
use crate::sources::SourceService;
use crate::storage::Database;

pub const NOTHING_FORWARDED: KeyCheck = |_, _, _| Ok(());

pub struct Site {
    pub database: Arc<Database>,
    pub matcher: Arc<MatchService>,
    pub sources: Arc<SourceService>,
    pub bookings: Arc<BookingService>,
}

pub fn admin() -> Caller {
    Caller::new("admin", Role::Admin)
}

pub fn user() -> Caller {
    Caller::new("user", Role::User)
}

impl Site {
    pub fn new(concepts: &str, configuration: &str, clock: &Clock, check_key: KeyCheck) -> Self {
        let options = Arc::new(Options::default());
        let database = Arc::new(Database::in_memory());
        let matcher = Arc::new(MatchService::new(options.clone(), clock.clone()));
        let sources = Arc::new(SourceService::new(database.clone(), matcher.clone(), options, clock.clone()));
        let search_time = Duration::from_secs(600);
        let bookings = BookingService::new(
            database.clone(),
            sources.clone(),
            matcher.clone(),
            clock.clone(),
            search_time,
            check_key,
        );
        let site = Self { database, matcher, sources, bookings: bookings.into() };
        site.load(concepts);
        let request = ConfigureRequest { file: File::new("site.toml", configuration), dry_run: false };
        site.bookings.configure(&admin(), &request).unwrap();
        site
    }

    /// Replaces the site's description, and reviews the bookings.
    pub fn load(&self, concepts: &str) {
        let request = LoadRequest::new([File::new("site.concepts", concepts)]);
        self.bookings.follow(&admin(), self.sources.load(&admin(), &request).unwrap());
    }
}

//! Rate limiting: counts the requests that each user has made in the current second.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::base::diagnostic::{Code, Error, Result};

/// The start of the current one-second window, and how many requests each user has made in that window.
#[derive(Default)]
pub struct Rates(Mutex<Option<(Instant, HashMap<String, u32>)>>);

impl Rates {
    /// Counts one request by `name`, and fails if that makes more than `limit` in this second.
    pub fn count(&self, name: &str, limit: u32) -> Result<()> {
        let mut second = self.0.lock();
        second.take_if(|(start, _)| start.elapsed() >= Duration::from_secs(1));
        let count =
            second.get_or_insert_with(|| (Instant::now(), HashMap::new())).1.entry(name.to_owned()).or_default();
        *count = count.saturating_add(1);
        if *count <= limit {
            Ok(())
        } else {
            Err(Error::new(Code::RateLimited, format!("{name} may make {limit} requests a second")))
        }
    }
}

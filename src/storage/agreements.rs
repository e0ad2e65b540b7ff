//! Agreements: one row each, and one entry in the log that marks its latest change.

use rusqlite::{Params, params};

use super::{Position, Tables, damaged};
use crate::booking::{Agreement, Stage};
use crate::diagnostic::{Code, Error, Result};
use crate::values::Instant;

/// Which bookings to list.
#[derive(Clone, Copy)]
pub enum Period {
    /// Accepted, and not over at this time.
    Standing(Instant),
    Ever,
}

impl Tables<'_> {
    pub fn agreement(self, id: &str) -> Result<Option<Agreement>> {
        Ok(self.select("WHERE id = ?", [id])?.pop())
    }

    pub fn agreement_under(self, retry_key: &str) -> Result<Option<Agreement>> {
        Ok(self.select("WHERE retry_key = ?", [retry_key])?.pop())
    }

    /// In order of start. Offers are left out.
    pub fn bookings(self, period: Period, limit: usize) -> Result<Vec<Agreement>> {
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        match period {
            Period::Ever => self.select("WHERE expires IS NULL ORDER BY starts, position LIMIT ?", [limit]),
            Period::Standing(now) => self.select(
                "WHERE expires IS NULL AND ends > ? AND body ->> 'stage' = 'accepted' ORDER BY starts, position LIMIT ?",
                [now.0, limit],
            ),
        }
    }

    pub fn last_agreement_change(self) -> Result<Position> {
        self.last("agreement")
    }

    /// The present state of each that changed after `position`.
    pub fn agreements_after(self, position: Position) -> Result<Vec<Agreement>> {
        self.select("JOIN log ON subject = id WHERE kind = 'agreement' AND log.position > ?", [position.0])
    }

    pub fn save(self, agreement: &Agreement) -> Result<()> {
        let expires = if let Stage::Offered { expires } = agreement.stage { Some(expires.0) } else { None };
        // An offer holds nothing, so no other process needs to hear of it.
        let mut position = None;
        if expires.is_none() {
            let forget = "DELETE FROM log WHERE position = (SELECT position FROM agreements WHERE id = ?)";
            self.0.prepare_cached(forget)?.execute([&agreement.id])?;
            position = Some(
                self.0
                    .prepare_cached("INSERT INTO log (kind, subject) VALUES ('agreement', ?)")?
                    .insert([&agreement.id])?,
            );
        }
        let body = serde_json::to_string(agreement).map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        let (interval, key) = (agreement.interval, agreement.retry.as_ref().map(|retry| &retry.key));
        let mut save = self.0.prepare_cached("INSERT OR REPLACE INTO agreements VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        save.execute(params![agreement.id, position, interval.start.0, interval.end.0, expires, key, body])?;
        Ok(())
    }

    pub fn forget_offers(self, expired_before: Instant) -> Result<()> {
        self.0.prepare_cached("DELETE FROM agreements WHERE expires < ?")?.execute([expired_before.0])?;
        Ok(())
    }

    fn select(self, condition: &str, parameters: impl Params) -> Result<Vec<Agreement>> {
        let mut query = self.0.prepare_cached(&format!("SELECT body FROM agreements {condition}"))?;
        let bodies = query.query_map(parameters, |row| row.get::<_, String>(0))?;
        bodies.map(|body| serde_json::from_str(&body?).map_err(damaged)).collect()
    }
}

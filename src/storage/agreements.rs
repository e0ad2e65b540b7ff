//! Agreements: one row each, and one entry in the log that marks its latest change.

use rusqlite::{Params, params};

use super::{Position, Tables, damaged};
use crate::booking::{Agreement, BookingState, Stage};
use crate::diagnostic::{Code, Error, Result};
use crate::values::{Instant, Interval};

/// Which agreements to read. Offers are never among them.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// They start before its end, and are not done with at its start.
    pub period: Interval,
    pub owner: Option<&'a str>,
    pub project: Option<&'a str>,
}

impl Scope<'_> {
    pub fn during(period: Interval) -> Self {
        Self { period, owner: None, project: None }
    }

    pub fn from(start: Instant) -> Self {
        Self::during(Interval::onward(start))
    }
}

impl Tables<'_> {
    pub fn agreement(self, id: &str) -> Result<Option<Agreement>> {
        Ok(self.select("WHERE id = ?", [id], usize::MAX, |_| true)?.pop())
    }

    pub fn agreement_under(self, owner: &str, retry_key: &str) -> Result<Option<Agreement>> {
        Ok(self.select("WHERE owner = ? AND retry_key = ?", [owner, retry_key], usize::MAX, |_| true)?.pop())
    }

    /// In order of start.
    pub fn agreements(self, scope: Scope<'_>) -> Result<Vec<Agreement>> {
        self.first_agreements(scope, usize::MAX, |_| true)
    }

    /// The same, up to `limit` of those that are `wanted`.
    pub fn first_agreements(
        self,
        scope: Scope<'_>,
        limit: usize,
        wanted: impl Fn(&Agreement) -> bool,
    ) -> Result<Vec<Agreement>> {
        let condition = "INDEXED BY agreements_by_end WHERE position IS NOT NULL AND done > ?1 AND starts < ?2
            AND (?3 IS NULL OR owner = ?3) AND (?4 IS NULL OR project = ?4) ORDER BY starts, position";
        self.select(
            condition,
            params![scope.period.start.0, scope.period.end.0, scope.owner, scope.project],
            limit,
            wanted,
        )
    }

    pub fn has_agreements_after(self, now: Instant) -> Result<bool> {
        let mut query = self.0.prepare_cached("SELECT 1 FROM agreements WHERE position IS NOT NULL AND done > ?")?;
        Ok(query.exists([now.0])?)
    }

    pub fn last_agreement_change(self) -> Result<Position> {
        self.last("agreement")
    }

    /// The present state of each that changed after `position`.
    pub fn agreements_after(self, position: Position) -> Result<Vec<Agreement>> {
        let condition = "JOIN log ON subject = id WHERE kind = 'agreement' AND log.position > ?";
        self.select(condition, [position.0], usize::MAX, |_| true)
    }

    pub fn save(self, agreement: &Agreement) -> Result<()> {
        // An offer holds nothing, so no other process needs to hear of it.
        let mut position = None;
        if !matches!(agreement.stage, Stage::Offered { .. }) {
            let forget = "DELETE FROM log WHERE position = (SELECT position FROM agreements WHERE id = ?)";
            self.0.prepare_cached(forget)?.execute([&agreement.id])?;
            let mut append = self.0.prepare_cached("INSERT INTO log (kind, subject) VALUES ('agreement', ?)")?;
            position = Some(append.insert([&agreement.id])?);
        }
        let expires = match agreement.stage {
            Stage::Offered { expires: at } | Stage::Held { expires: at } => Some(at.0),
            Stage::Closed { at, state: BookingState::Declined } => Some(at.0),
            _ => None,
        };
        let body = serde_json::to_string(agreement).map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        let Agreement { id, client, retry, .. } = agreement;
        let (starts, done, key) = (agreement.span().start.0, agreement.done_at().0, retry.as_ref().map(|it| &it.key));
        let mut save = self.0.prepare_cached("INSERT OR REPLACE INTO agreements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        save.execute(params![id, position, starts, done, expires, client.name, client.project, key, body])?;
        Ok(())
    }

    /// Deletes the offers and holds that came to nothing before then.
    pub fn forget_unaccepted(self, before: Instant) -> Result<()> {
        let entries = "DELETE FROM log WHERE position IN (SELECT position FROM agreements WHERE expires < ?)";
        self.0.prepare_cached(entries)?.execute([before.0])?;
        self.0.prepare_cached("DELETE FROM agreements WHERE expires < ?")?.execute([before.0])?;
        Ok(())
    }

    fn select(
        self,
        condition: &str,
        parameters: impl Params,
        limit: usize,
        wanted: impl Fn(&Agreement) -> bool,
    ) -> Result<Vec<Agreement>> {
        let mut query = self.0.prepare_cached(&format!("SELECT body FROM agreements {condition}"))?;
        let bodies = query.query_map(parameters, |row| row.get::<_, String>(0))?;
        let agreements = bodies.map(|body| serde_json::from_str(&body?).map_err(damaged));
        agreements.filter(|it| it.as_ref().map_or(true, &wanted)).take(limit).collect()
    }
}

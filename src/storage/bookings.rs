//! Stores offers, holds and bookings. Each has a row in the table `agreements`, and each but an offer has one entry in
//! the log that marks its latest change. In the stored format, `agreement` means a booking, and not the terms with a
//! peer.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::mpsc;

use super::connection::{Driver, Tables};
use super::sql::{Value, damaged, to_json, values};
use crate::base::diagnostic::Result;
use crate::base::parallel;
use crate::base::values::{Instant, Interval, Position};
use crate::planning::booking::{BookingRecord, BookingState, Stage};

/// The prefix of the settings that hold each peer's mark.
const LENT_MARK: &str = "lent/";
/// How many bookings are read before they are handed on to be decoded. It is low in tests, so that they make several
/// batches.
const BOOKINGS_PER_BATCH: usize = if cfg!(test) { 4 } else { 2_048 };
/// How many bookings of a batch one thread decodes before it takes more.
const BOOKINGS_PER_TASK: usize = BOOKINGS_PER_BATCH.div_ceil(16);

/// Selects the holds and bookings to read. Offers are never among them.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// Selects the bookings that start before this period ends, and are not done when it starts.
    pub period: Interval,
    pub owner: Option<&'a str>,
    pub project: Option<&'a str>,
    /// Selects only the bookings that are listed after the one with this id, for paging.
    pub following: Option<&'a str>,
    /// Whether to select the records of forwarded bookings too, which hold nothing here.
    pub includes_forwarded: bool,
}

impl Scope<'_> {
    pub fn during(period: Interval) -> Self {
        Self { period, owner: None, project: None, following: None, includes_forwarded: false }
    }

    pub fn with_forwarded(self) -> Self {
        Self { includes_forwarded: true, ..self }
    }

    pub fn from(start: Instant) -> Self {
        Self::during(Interval::onward(start))
    }
}

pub fn decoded(body: Value<'_>) -> Result<BookingRecord> {
    let mut booking: BookingRecord = serde_json::from_str(body.text()?).map_err(damaged)?;
    // Each list was given room for several entries, and most have one.
    booking.history.shrink_to_fit();
    booking.legs.shrink_to_fit();
    booking.legs.iter_mut().for_each(|leg| leg.allocations.shrink_to_fit());
    Ok(booking)
}

fn decoded_all(bodies: &[String]) -> Result<Vec<BookingRecord>> {
    bodies.iter().map(|body| decoded(Value::Text(body))).collect()
}

impl Tables<'_> {
    pub fn booking_record(self, id: &str) -> Result<Option<BookingRecord>> {
        Ok(self.0.all("SELECT body FROM agreements WHERE id = $1", values![id], |row| decoded(row[0]))?.pop())
    }

    /// Returns the dates of the series with this id, in order of start. There are none if no series has the id.
    pub fn series_dates(self, id: &str) -> Result<Vec<BookingRecord>> {
        // A slash is the character after the dot.
        let query = "SELECT body FROM agreements WHERE id > $1 AND id < $2 ORDER BY starts";
        self.0.all(query, values![&*format!("{id}."), &*format!("{id}/")], |row| decoded(row[0]))
    }

    /// Whether a booking, a series or a run has this id.
    pub fn is_id_taken(self, id: &str) -> Result<bool> {
        let query = "SELECT starts FROM agreements WHERE id >= $1 AND id < $2 UNION ALL SELECT created FROM records WHERE kind = 'run' AND id = $1";
        Ok(self.0.number(query, values![id, &*format!("{id}/")])?.is_some())
    }

    /// Returns the booking that the owner made under a retry key.
    pub fn booking_by_retry_key(self, owner: &str, retry_key: &str) -> Result<Option<BookingRecord>> {
        let query = "SELECT body FROM agreements WHERE owner = $1 AND retry_key = $2";
        Ok(self.0.all(query, values![owner, retry_key], |row| decoded(row[0]))?.pop())
    }

    /// Returns the bookings in the scope, in order of start and then of age.
    pub fn booking_records(self, scope: Scope<'_>) -> Result<Vec<BookingRecord>> {
        self.first_bookings(scope, usize::MAX, |_| true)
    }

    /// Returns the first `limit` bookings in the scope that are `wanted`, in order of start and then of age.
    pub fn first_bookings(
        self,
        scope: Scope<'_>,
        limit: usize,
        wanted: impl Fn(&BookingRecord) -> bool,
    ) -> Result<Vec<BookingRecord>> {
        let mut found = Vec::new();
        self.each_booking(scope, |booking| {
            if found.len() == limit {
                return Ok(Break(()));
            }
            if wanted(&booking) {
                found.push(booking);
            }
            Ok(Continue(()))
        })?;
        Ok(found)
    }

    /// Passes each booking in the scope to `visit`, in order of start, until `visit` breaks.
    pub fn each_booking(
        self,
        scope: Scope<'_>,
        mut visit: impl FnMut(BookingRecord) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        // Without this hint, SQLite would choose a plan that reads all the bookings that are over.
        let (index, of_owner) = match scope.owner {
            Some(_) => ("INDEXED BY agreements_by_owner", "owner = $3"),
            None => ("INDEXED BY agreements_by_end", "(owner = $3 OR $3 IS NULL)"),
        };
        let hint = if matches!(self.0.driver, Driver::Sqlite(_)) { index } else { "" };
        let query = &format!(
            "SELECT body FROM agreements {hint}
             WHERE position IS NOT NULL AND done > $1 AND starts < $2
             AND {of_owner} AND (project = $4 OR $4 IS NULL)
             AND ((starts, serial) > (SELECT starts, serial FROM agreements WHERE id = $5) OR $5 IS NULL)
             ORDER BY starts, serial"
        );
        let Scope { period, owner, project, following, includes_forwarded } = scope;
        self.0.each(query, values![period.start.0, period.end.0, owner, project, following], &mut |row| {
            let booking = decoded(row[0])?;
            if includes_forwarded || booking.forwarding.is_none() { visit(booking) } else { Ok(Continue(())) }
        })
    }

    /// Passes to `visit`, in no order, each hold and booking that is not done at `now`, forwarded ones too. There may
    /// be very many, so this thread only reads them, and hands them in batches to others that decode and visit them.
    pub fn each_unfinished_booking(self, now: Instant, mut visit: impl FnMut(BookingRecord) + Send) -> Result<()> {
        // The channel has no bound, because with one core all the reading is done before the decoding starts.
        let (sender, batches) = mpsc::channel::<Vec<String>>();
        let read = move || {
            let mut bodies = Vec::new();
            let query = "SELECT body FROM agreements WHERE position IS NOT NULL AND done > $1";
            self.0.each(query, values![now.0], &mut |row| {
                bodies.push(row[0].text()?.to_owned());
                if bodies.len() == BOOKINGS_PER_BATCH {
                    // The other side hangs up only if it has failed, and then it returns the error.
                    _ = sender.send(std::mem::take(&mut bodies));
                }
                Ok(Continue(()))
            })?;
            _ = sender.send(bodies);
            Ok(())
        };
        let decode = move || {
            for bodies in batches {
                for bookings in parallel::map(bodies.chunks(BOOKINGS_PER_TASK).collect(), decoded_all) {
                    bookings?.into_iter().for_each(&mut visit);
                }
            }
            Ok(())
        };
        let (reading, decoding): (Result<()>, Result<()>) = parallel::both(true, read, decode);
        reading.and(decoding)
    }

    pub fn has_bookings_after(self, now: Instant) -> Result<bool> {
        let query = "SELECT done FROM agreements WHERE position IS NOT NULL AND done > $1 LIMIT 1";
        Ok(self.0.number(query, values![now.0])?.is_some())
    }

    /// Returns up to `limit` bookings with a start, end or expiry that has come and has not been announced, the
    /// earliest first.
    pub fn bookings_due(self, now: Instant, limit: i64) -> Result<Vec<BookingRecord>> {
        self.0.all("SELECT body FROM agreements WHERE due <= $1 ORDER BY due LIMIT $2", values![now.0, limit], |row| {
            decoded(row[0])
        })
    }

    /// A random number that is drawn anew whenever one of the peer's bookings changes. A restore, by whatever means,
    /// brings back the number together with the bookings that it stood for.
    pub fn lent_mark(self, peer: &str) -> Result<u64> {
        Ok(self.setting(&format!("{LENT_MARK}{peer}"))?.unwrap_or_default())
    }

    pub fn renew_lent_mark(self, peer: &str) -> Result<()> {
        self.set(&format!("{LENT_MARK}{peer}"), &fastrand::u64(1..))
    }

    pub fn last_booking_change(self) -> Result<Position> {
        self.last("agreement")
    }

    /// Returns each booking that has changed after `position`, or `None` if the whole ledger has to be loaded again.
    pub fn bookings_after(self, position: Position) -> Result<Option<Vec<BookingRecord>>> {
        let query =
            "SELECT body FROM log LEFT JOIN agreements ON subject = id WHERE kind = 'agreement' AND log.position > $1";
        Ok(self
            .0
            .all(query, values![position.0], |row| row[0].optional().map(decoded).transpose())?
            .into_iter()
            .collect())
    }

    /// Makes every process load its ledger again, by adding a log entry that refers to no booking.
    pub fn outdate_ledgers(self) -> Result<()> {
        self.0.execute("DELETE FROM log WHERE kind = 'agreement' AND subject = ''", &[])?;
        self.enter("agreement", "", &[]).map(drop)
    }

    pub fn save(self, booking: &BookingRecord) -> Result<()> {
        let BookingRecord { id, customer, retry, .. } = booking;
        // An offer holds nothing, so no other process needs to hear of it.
        let mut position = None;
        if !matches!(booking.stage, Stage::Offered { .. }) {
            self.0.execute(
                "DELETE FROM log WHERE position = (SELECT position FROM agreements WHERE id = $1)",
                values![&**id],
            )?;
            position = Some(self.enter("agreement", id, &[])?);
            self.index_by_node(booking)?;
        }
        let expires = match booking.stage {
            Stage::Offered { expires: at } | Stage::Held { expires: at } => Some(at.0),
            Stage::Closed { at, state: BookingState::Declined } => Some(at.0),
            _ => None,
        };
        let starts = booking.span().start.0;
        let done = booking.done_at().0;
        let due = booking.due().map(|at| at.0);
        let project = customer.project.as_deref();
        let key = retry.as_ref().map(|it| &*it.key);
        let body = to_json(booking)?;
        let upsert = "INSERT INTO agreements VALUES ($1, $2, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (id) DO UPDATE
            SET position = $2, serial = coalesce(agreements.serial, $2), starts = $3, done = $4, expires = $5, due = $6, project = $8, body = $10";
        self.0.execute(
            upsert,
            values![&**id, position, starts, done, expires, due, &*customer.name, project, key, &*body],
        )
    }

    /// Lists the booking under each of its nodes here, so that one node's bookings can be read without the others.
    fn index_by_node(self, booking: &BookingRecord) -> Result<()> {
        self.0.execute("DELETE FROM holdings WHERE agreement = $1", values![&*booking.id])?;
        let held = booking.holdings().filter(|_| booking.forwarding.is_none());
        let done = booking.done_at().0;
        for name in BTreeSet::from_iter(held.map(|(_, allocation)| &allocation.node.name)) {
            self.0
                .execute("INSERT INTO holdings VALUES ($1, $2, $3)", values![&*to_json(name)?, done, &*booking.id])?;
        }
        Ok(())
    }

    /// Returns the holds and bookings within a period that have held a part of a node with this name, at any site.
    pub fn bookings_on_node(self, name: &str, period: Interval) -> Result<Vec<BookingRecord>> {
        self.bookings_on_node_where(name, period, "TRUE")
    }

    /// Returns those of [`Self::bookings_on_node`] that were given a deadline for being claimed. Some may have been
    /// claimed since. Few bookings have such a deadline, so the others are not decoded.
    pub fn unclaimed_bookings(self, name: &str, period: Interval) -> Result<Vec<BookingRecord>> {
        self.bookings_on_node_where(name, period, r#"body NOT LIKE '%"claim_by":null%'"#)
    }

    fn bookings_on_node_where(self, name: &str, period: Interval, condition: &str) -> Result<Vec<BookingRecord>> {
        let query = format!(
            "SELECT body FROM holdings JOIN agreements ON id = agreement
             WHERE node = $1 AND holdings.done > $2 AND starts < $3 AND {condition}"
        );
        self.0.all(&query, values![&*to_json(&name)?, period.start.0, period.end.0], |row| decoded(row[0]))
    }

    /// Deletes the offers and holds that expired or were declined before the given time.
    pub fn forget_unaccepted(self, before: Instant) -> Result<()> {
        self.0.execute(
            "DELETE FROM holdings WHERE agreement IN (SELECT id FROM agreements WHERE expires < $1)",
            values![before.0],
        )?;
        self.0.execute(
            "DELETE FROM log WHERE position IN (SELECT position FROM agreements WHERE expires < $1)",
            values![before.0],
        )?;
        self.0.execute("DELETE FROM agreements WHERE expires < $1", values![before.0])
    }
}

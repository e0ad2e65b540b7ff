//! Saves the reasoned store as an image, so that the next process need not reason about all of the log again.
//!
//! An image is disposable. Whatever goes wrong with one, the database is opened as if there were none.

mod contents;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use self::contents::{Image, fingerprint, is_fit_to_save};
use super::service::{ImageLag, SourceService};
use super::versions::read_versions;
use crate::base::diagnostic::{Error, Result};
use crate::base::values::Position;
use crate::snapshot::Snapshot;
use crate::synthesis::Synthesis;

/// With fewer facts than this, reasoning again is quick enough.
const MIN_FACTS: usize = 100_000;
/// An image is replaced once that would spare the next process this much time.
const MIN_WORK: Duration = Duration::from_millis(100);
/// A generous guess at an image's size for each fact.
const BYTES_PER_FACT: u64 = 20;

impl SourceService {
    /// Returns the latest snapshot, made from the image and the later edits. Returns `None` if there is no usable image.
    pub(super) fn open_from_image(&self) -> Option<Snapshot> {
        let image = self.database.image_file()?.read(fingerprint(&self.options));
        let opened = image.map_err(|cause| Error::io("the image", &cause)).and_then(|image| self.caught_up_from(image));
        opened.inspect_err(|error| tracing::debug!("reasoning afresh: {error}")).ok()?
    }

    /// Brings an image up to date. Returns `None` if it is not of an earlier state of this very log.
    fn caught_up_from(&self, image: Image<Synthesis>) -> Result<Option<Snapshot>> {
        let logged = self.database.read(|tables| tables.entries_until(image.position()))?;
        let Some(mut outdated) = image.outdated_sources(&logged) else { return Ok(None) };
        let (mut saved, columns) = image.into_snapshot(&self.options)?;
        self.database.read(|tables| read_versions(tables, Position::default(), &mut saved))?;
        // An entry leaves the log only when a later one decides all of its source.
        let started = Instant::now();
        let mut latest = self.caught_up(&saved, saved.clone(), |edit| {
            if edit.action.is_whole() {
                outdated.remove(&edit.source);
            }
        })?;
        if !outdated.is_empty() {
            return Ok(None);
        }
        // A provider may have lost the right to a fact that the image has.
        latest.withhold_foreign_changes(&Snapshot::default())?;
        self.matcher.catalog.restore(&saved.store, columns);
        let work = if latest.position > saved.position { started.elapsed() } else { Duration::ZERO };
        *self.image_lag.lock() = ImageLag { has_image: true, work };
        Ok(Some(latest))
    }

    /// Saves an image if the store is large and the next process would gain by it. A small store has its image removed.
    pub fn save_image_if_due(&self) {
        let Some(snapshot) = self.published_snapshot() else { return };
        if snapshot.store.facts.len() < MIN_FACTS {
            return self.database.image_file().iter().for_each(|file| file.remove());
        }
        let columns_work = self.matcher.catalog.take_work();
        let mut lag = self.image_lag.lock();
        lag.work += columns_work;
        if lag.has_image && lag.work < MIN_WORK {
            return;
        }
        *lag = ImageLag { has_image: true, work: Duration::ZERO };
        drop(lag);
        if let Err(error) = self.save_image(&snapshot) {
            tracing::debug!("no image was saved: {error}");
        }
    }

    fn save_image(&self, snapshot: &Snapshot) -> Result<()> {
        let Some(file) = self.database.image_file().filter(|_| is_fit_to_save(snapshot)) else { return Ok(()) };
        // A later edit may have taken entries out of the log that the snapshot still has.
        let entries = self.database.read(|tables| {
            let is_latest = tables.last_edit()? == snapshot.position;
            is_latest.then(|| tables.entries_until(snapshot.position)).transpose()
        })?;
        let Some(entries) = entries else { return Ok(()) };
        self.matcher.prepare_common_columns(&snapshot.store);
        self.matcher.catalog.take_work();
        let image = Image::of(snapshot, entries, &self.matcher.catalog)?;
        let size = BYTES_PER_FACT * snapshot.store.facts.len() as u64 + snapshot.store.terms.bytes() as u64;
        file.write(&image, fingerprint(&self.options), size).map_err(|cause| Error::io("the image", &cause))
    }
}

impl Drop for SourceService {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.save_image_if_due();
        }
    }
}

//! Makes bookings hold on a plain server. Each round compares who uses the cards with who has booked them, tells the
//! broker, and does what the machine's owner has chosen about those who have no booking.

mod access_list;
mod cards;
mod device_files;
mod idleness;
mod intruders;
mod locks;
mod terminals;

use std::collections::BTreeMap;

use jiff::Timestamp;

use self::cards::{Card, cards_of};
pub use self::device_files::DeviceFiles;
use self::idleness::Idleness;
use self::intruders::Intruders;
use super::reporter::StatusReporter;
use crate::api::enforcement::{BookingFindings, CardBookings, CardFindings};
use crate::api::operations as op;
use crate::base::diagnostic::Result;
use crate::broker::Service;

pub struct CardGuard<'a> {
    reporter: &'a StatusReporter<'a>,
    /// The cards' device files, if the policy is to lock them.
    files: Option<&'a DeviceFiles>,
    /// The bookings as the broker last gave them. They start and end by this machine's clock, with or without a broker.
    bookings: Option<CardBookings>,
    intruders: Intruders,
    idleness: Idleness,
}

/// Unlocks all cards for good, and tells the broker so if the node's name is known.
pub fn stand_down(files: &DeviceFiles, service: &Service, node: Option<&String>) -> Result<()> {
    let were_locked = files.are_locked();
    files.release()?;
    if let Some(node) = node.filter(|_| were_locked) {
        service.call::<op::GuardCards>(&CardFindings {
            node: node.clone(),
            has_stopped: true,
            ..CardFindings::default()
        })?;
    }
    Ok(())
}

impl<'a> CardGuard<'a> {
    pub fn new(reporter: &'a StatusReporter<'a>, files: Option<&'a DeviceFiles>) -> Self {
        Self { reporter, files, bookings: None, intruders: Intruders::default(), idleness: Idleness::default() }
    }

    pub fn tend(&mut self) -> Result<()> {
        let StatusReporter { config, service, node, .. } = self.reporter;
        let latest = self.reporter.latest();
        if latest.machine.gpus.is_empty() && !self.files.is_some_and(DeviceFiles::are_locked) {
            return Ok(());
        }
        let period = config.poll().0.try_into().unwrap_or(u32::MAX);
        let mut findings = CardFindings { node: node.clone(), period, ..CardFindings::default() };
        let answer = service.call::<op::GuardCards>(&findings);
        if let Ok(bookings) = &answer {
            self.bookings = Some(bookings.clone());
        }
        let Some(bookings) = &self.bookings else { return answer.map(drop) };
        let cards = cards_of(bookings, &latest, config, Timestamp::now());
        let locked = self.files.map(|files| locks::align(files, &cards, config)).transpose()?.unwrap_or_default();
        // Nobody is judged by bookings that may have changed since the last round.
        answer?;
        findings.intrusions = self.intruders.follow(&cards, config, latest.uses_read_at);
        self.idleness.follow(&cards, &latest);
        findings.bookings = self.findings_on_bookings(&cards, &locked);
        if !findings.intrusions.is_empty() || !findings.bookings.is_empty() {
            service.call::<op::GuardCards>(&findings)?;
            self.intruders.mark_told();
        }
        Ok(())
    }

    /// `locked` has each card that was to be locked, with the reason if its lock does not hold.
    fn findings_on_bookings(
        &self,
        cards: &[Card<'_>],
        locked: &BTreeMap<String, Option<String>>,
    ) -> BTreeMap<String, BookingFindings> {
        let mut all = BTreeMap::<_, BookingFindings>::new();
        for (card, booking) in cards.iter().filter_map(|card| Some((card, card.booking?))) {
            let findings = all.entry(booking.id.clone()).or_default();
            findings.is_used |= card.is_used_by_owner();
            findings.idle.extend(self.idleness.seconds(card).map(|seconds| (card.name.to_owned(), seconds)));
            if let Some(fault) = locked.get(card.name) {
                let (names, refusal) = findings.lock.get_or_insert_default();
                names.push(card.name.to_owned());
                *refusal = refusal.take().or(fault.clone());
            }
        }
        all
    }
}

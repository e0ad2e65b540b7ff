//! What follows for a booking from being made by a peer, or at one.

use super::federated::PEER_KEY_PREFIX;
use super::record::{BookingRecord, Customer};
use crate::base::values::Instant;

impl Customer {
    /// The name under which the client works on the nodes. A guest with no login is `user@broker`.
    pub fn login(&self) -> String {
        match &self.guest {
            Some(guest) => guest.login.clone().unwrap_or_else(|| guest.user.to_string()),
            None => self.name.clone(),
        }
    }
}

impl BookingRecord {
    /// The key by which a peer names the booking, if a peer has made it.
    pub fn peer_key(&self) -> Option<&str> {
        self.retry.as_ref()?.key.strip_prefix(PEER_KEY_PREFIX)
    }

    /// A digest that changes whenever the booking does. A relay gives the one of the broker that has the nodes.
    pub fn revision(&self) -> String {
        match &self.forwarding {
            Some(forwarding) => forwarding.revision.clone(),
            None => format!("{:016x}", xxhash_rust::xxh3::xxh3_64(serde_json::json!(self).to_string().as_bytes())),
        }
    }

    /// Whether the record counts as a booking of its own, in quotas and reports.
    pub fn counts_as_a_booking(&self) -> bool {
        self.forwarding.as_ref().is_none_or(|forwarding| !forwarding.has_part_here)
    }

    /// When the booking has to be claimed, here or at its lender.
    pub fn claim_deadline(&self) -> Option<Instant> {
        self.forwarding.as_ref().map_or(self.no_show(), |forwarding| forwarding.claim_by)
    }
}

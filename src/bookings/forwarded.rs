//! The quotas and the accounts of bookings that were forwarded to other brokers. Each has a record here that holds
//! nothing, and goes through the same checks as any booking.

use super::draft::Draft;
use crate::base::diagnostic::Result;
use crate::planning::booking::{BookingRecord, Customer};

impl Draft {
    /// Fails unless the client's limits allow the forwarded booking, and the account can pay what is unpaid of `price`.
    pub fn admit_forwarded(&self, booking: &BookingRecord, price: u64) -> Result<()> {
        let paid = self.look_up(&booking.id)?.map_or(0, |stored| stored.cost);
        self.check_limits(&*self.bookable_nodes()?, booking, price.saturating_sub(paid))
    }

    /// The most credits that the client can spend, or `None` if accounts may be overdrawn.
    pub fn credits_left(&self, customer: &Customer) -> Result<Option<u64>> {
        if !self.settings.controls.prices.prepaid {
            return Ok(None);
        }
        Ok(Some(self.balance(&customer.account())?.max(0).unsigned_abs()))
    }

    /// Stores the record of a forwarded booking, and charges or refunds the change in its cost.
    pub fn account_for(&mut self, mut booking: BookingRecord) -> Result<()> {
        let credits = |booking: &BookingRecord| i64::try_from(booking.cost).unwrap_or(i64::MAX);
        let mut due = credits(&booking);
        if let Some(stored) = self.look_up(&booking.id)? {
            booking.announced = stored.announced;
            if booking == stored {
                return Ok(());
            }
            if stored.customer.account() == booking.customer.account() {
                due -= credits(&stored);
            } else {
                self.charge(&stored, -credits(&stored));
            }
        }
        self.charge(&booking, due);
        self.save(&booking);
        Ok(())
    }
}

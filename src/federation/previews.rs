//! Estimates what a change to a forwarded booking would cost, from the rates that its lenders have given.

use jiff::Timestamp;

use super::delegation::{Delegation, Phase};
use super::service::Federation;
use crate::api::previews::{Preview, PreviewRequest};
use crate::api::{BookingState, Caller, ResizeRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Instant;
use crate::bookings::new_end;

impl Federation {
    /// Says what a change would lead to, for a booking here or at other brokers.
    pub fn preview(&self, caller: &Caller, id: &str, request: &PreviewRequest) -> Result<Preview> {
        let Some(delegation) = self.delegation(id)? else { return self.bookings.preview(caller, id, request) };
        caller.check_owner(id, &delegation.owner)?;
        let mut coordinator = self.coordinate(delegation, None)?;
        let mut booking = coordinator.show()?;
        let now = coordinator.now();
        let delegation = &coordinator.delegation;
        if !booking.state.is_standing() && booking.state != BookingState::Offered {
            return Err(Error::new(Code::Conflict, format!("`{id}` is {}, and cannot be changed", booking.state)));
        }
        let zone = self.bookings.zone(caller)?;
        let end = booking.end;
        let moved = |request: &ResizeRequest, sign| new_end(request, end.into(), sign, &zone, now.into());
        let is_paid = matches!(delegation.phase, Phase::Confirming | Phase::Booked);
        let price = i64::try_from(booking.cost).unwrap_or(i64::MAX);
        let charge = match request {
            PreviewRequest::Accept {} if !is_paid => price,
            _ if !is_paid => 0,
            PreviewRequest::Extend(request) => {
                booking.end = moved(request, 1)?.timestamp();
                delegation.worth_between(end, booking.end, now)
            }
            PreviewRequest::Shorten(request) => {
                booking.end = moved(request, -1)?.timestamp();
                -delegation.worth_between(booking.end, end, now).min(price)
            }
            PreviewRequest::Show | PreviewRequest::Accept {} | PreviewRequest::Hold {} | PreviewRequest::Claim(_) => 0,
            _ => -delegation.worth_between(now, end, now).min(price),
        };
        let account = delegation.customer().account();
        let balance = self.database.read(|tables| tables.balance(&account))?.saturating_sub(charge);
        let is_estimate = is_paid && charge != 0;
        Ok(Preview { booking, charge, is_estimate, account, balance, affected: Vec::new() })
    }
}

impl Delegation {
    /// What the parts that stand cost between two times, at their rates.
    fn worth_between(&self, from: Timestamp, to: Timestamp, now: Timestamp) -> i64 {
        let parts = self.wanted().filter(|part| part.stands(now)).filter_map(|part| part.current());
        let worth = parts.map(|seen| {
            let from = from.max(seen.start);
            seen.hourly * (Instant::from(to) - Instant::from(from)).hours().max(0.0)
        });
        worth.sum::<f64>().round() as i64
    }
}

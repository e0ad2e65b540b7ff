//! Requests about bookings. Each goes to the federation if other brokers have a part in it.

use super::facade::Broker;
use crate::api::lending::BookingChange;
use crate::api::previews::{Allowances, Preview, PreviewRequest};
use crate::api::{
    Accounts, AccountsRequest, Batch, BatchRequest, Booking, BookingRequest, Bookings, BookingsRequest,
    CalendarRequest, CancelDateRequest, ClaimRequest, ConfigureRequest, Configured, EditRequest, Environment, File,
    GrantRequest, History, HistoryRequest, MaintenanceList, MaintenanceRemoval, MaintenanceRequest, Offers,
    ReleaseRequest, ResizeRequest, Schedule, TerminateRequest, Ticket, Usage, UsageRequest,
};
use crate::base::diagnostic::{Code, Error, Result};
use crate::federation::BrokerFilter;

impl Broker {
    /// Applies `change` to the forwarded booking with this id. If there is none, it calls `here` instead.
    fn here_or_forwarded(
        &self,
        id: &str,
        change: BookingChange,
        here: impl FnOnce() -> Result<Booking>,
    ) -> Result<Booking> {
        self.try_to_finish_upgrade()?;
        self.federation.here_or_forwarded(&self.caller, id, change, here)
    }

    /// Takes the clauses about brokers out of the request's goals, and returns them for each goal. A request that
    /// allows a peer by such a clause is federated.
    fn split_goals(&self, request: &BookingRequest) -> Result<(BookingRequest, Vec<BrokerFilter>)> {
        let mut request = request.clone();
        let mut brokers = Vec::new();
        for goal in [&mut request.goal].into_iter().chain(&mut request.with) {
            let filter;
            (*goal, filter) = self.federation.split_goal(goal)?;
            brokers.push(filter);
        }
        request.federated |= brokers.iter().any(BrokerFilter::asks_for_peers);
        Ok((request, brokers))
    }

    /// Offers slots that are still free, the nearest to the request first.
    pub fn offer(&self, request: &BookingRequest) -> Result<Offers> {
        self.prepare_to_plan()?;
        let (request, brokers) = &self.split_goals(request)?;
        if request.federated {
            self.federation.federated_offers(&self.caller, request, brokers)
        } else {
            self.bookings.offer(&self.caller, request, None)
        }
    }

    /// Books, or holds, the earliest slot within the request's limits. The booking is on disk when this returns.
    pub fn book(&self, request: &BookingRequest) -> Result<Booking> {
        self.prepare_to_plan()?;
        let (request, brokers) = &self.split_goals(request)?;
        if request.federated && request.dry_run {
            let error = Error::new(Code::BadRequest, "a dry run asks only this broker");
            Err(error.with_help("to see what the peers have, ask for federated offers, which hold nothing"))
        } else if request.federated {
            self.federation.federated_booking(&self.caller, request, brokers)
        } else {
            self.bookings.book(&self.caller, request)
        }
    }

    /// Books each request that fits, in one transaction, starting with those that have the fewest other options.
    pub fn book_all(&self, request: &BatchRequest) -> Result<Batch> {
        self.prepare_to_plan()?;
        self.bookings.book_all(&self.caller, request)
    }

    /// Keeps an offer's slot free for a short while, at no charge.
    pub fn hold(&self, id: &str) -> Result<Booking> {
        self.prepare_to_plan()?;
        self.here_or_forwarded(id, BookingChange::Hold, || self.bookings.hold(&self.caller, id))
    }

    /// Books an offer or a hold as it was shown, if all of it is still there and free. Accepting it again does nothing
    /// more.
    pub fn accept(&self, id: &str) -> Result<Booking> {
        self.prepare_to_plan()?;
        self.here_or_forwarded(id, BookingChange::Accept, || self.bookings.accept(&self.caller, id))
    }

    /// One booking or offer, whatever its state.
    pub fn booking(&self, id: &str) -> Result<Booking> {
        self.here_or_forwarded(id, BookingChange::Show, || self.bookings.booking(id))
    }

    /// Holds and bookings, in order of start.
    pub fn bookings(&self, request: &BookingsRequest) -> Result<Bookings> {
        self.try_to_finish_upgrade()?;
        let listed = self.federation.list_bookings(&self.caller, request)?;
        if let Some(node) = request.node.as_ref().filter(|_| listed.bookings.is_empty()) {
            self.bookings.check_node_is_known(&self.caller, node)?;
        }
        Ok(listed)
    }

    /// Gives a booking back, or turns an offer or a hold down. Doing so again does nothing more. It is refused while
    /// the booking has batch jobs that were submitted by hand.
    pub fn cancel(&self, id: &str) -> Result<Booking> {
        self.here_or_forwarded(id, BookingChange::Cancel, || self.bookings.cancel(&self.caller, id))
    }

    /// Gives a booking back, and cancels the batch jobs that were submitted in it.
    pub fn cancel_with_jobs(&self, id: &str) -> Result<Booking> {
        let here = || self.bookings.cancel_with_jobs(&self.caller, id);
        self.here_or_forwarded(id, BookingChange::CancelWithJobs, here)
    }

    /// Cancels one date of a series, and returns that date.
    pub fn cancel_date(&self, id: &str, request: &CancelDateRequest) -> Result<Booking> {
        self.federation.check_is_local(id, "has no dates")?;
        self.bookings.cancel_date(&self.caller, id, request)
    }

    /// Changes a booking's note, whether it is shared with its project, or whether it waits for an earlier slot.
    pub fn edit(&self, id: &str, request: &EditRequest) -> Result<Booking> {
        self.federation.check_is_local(id, "cannot be edited")?;
        self.bookings.edit(&self.caller, id, request)
    }

    /// Says how to get to work in a booking: where to log in, and which variables select its cards.
    pub fn environment(&self, id: &str) -> Result<Environment> {
        self.try_to_finish_upgrade()?;
        self.federation.environment(&self.caller, id)
    }

    /// Keeps the same nodes and devices for longer, at the rate that was agreed. In a workflow, the steps that end last
    /// are extended.
    pub fn extend(&self, id: &str, request: &ResizeRequest) -> Result<Booking> {
        self.prepare_to_plan()?;
        self.here_or_forwarded(id, BookingChange::Extend(request.clone()), || {
            self.bookings.extend(&self.caller, id, request)
        })
    }

    /// Ends a booking sooner, and refunds the rest.
    pub fn shorten(&self, id: &str, request: &ResizeRequest) -> Result<Booking> {
        self.here_or_forwarded(id, BookingChange::Shorten(request.clone()), || {
            self.bookings.shorten(&self.caller, id, request)
        })
    }

    /// Gives back some nodes, devices, CPUs or memory for the rest of a booking's time.
    pub fn release(&self, id: &str, request: &ReleaseRequest) -> Result<Booking> {
        self.here_or_forwarded(id, BookingChange::Release(request.clone()), || {
            self.bookings.release(&self.caller, id, request)
        })
    }

    /// Says that a running booking is in use, which keeps it from being reclaimed as a no-show.
    pub fn claim(&self, id: &str, request: &ClaimRequest) -> Result<Booking> {
        self.here_or_forwarded(id, BookingChange::Claim, || self.bookings.claim(&self.caller, id, request))
    }

    /// Ends a running booking whose work is done, and frees the rest of its time.
    pub fn complete(&self, id: &str, request: &ClaimRequest) -> Result<Booking> {
        self.here_or_forwarded(id, BookingChange::Complete, || self.bookings.complete(&self.caller, id, request))
    }

    /// The operator ends a booking. All of its unused time is refunded.
    pub fn terminate(&self, id: &str, request: &TerminateRequest) -> Result<Booking> {
        self.try_to_finish_upgrade()?;
        self.federation.terminate(&self.caller, id, request)
    }

    pub(crate) fn preview(&self, id: &str, request: &PreviewRequest) -> Result<Preview> {
        self.prepare_to_plan()?;
        self.federation.preview(&self.caller, id, request)
    }

    pub(crate) fn allowances(&self) -> Result<Allowances> {
        self.try_to_finish_upgrade()?;
        self.bookings.allowances(&self.caller)
    }

    /// A new ticket for the booking, with which others can claim it.
    pub fn ticket(&self, id: &str) -> Result<Ticket> {
        self.federation.check_is_local(id, "has no tickets")?;
        self.bookings.ticket(&self.caller, id)
    }

    /// A booking or an offer as a WS-Agreement document.
    pub fn agreement_document(&self, id: &str) -> Result<String> {
        Ok(crate::export::ws_agreement(&self.booking(id)?))
    }

    /// The allocations on each node, and the maintenance windows.
    pub fn calendar(&self, request: &CalendarRequest) -> Result<Schedule> {
        self.monitor.refresh_live_values()?;
        self.bookings.calendar(&self.caller, request)
    }

    /// What has happened to the holds and bookings, and who did it.
    pub fn history(&self, request: &HistoryRequest) -> Result<History> {
        self.try_to_finish_upgrade()?;
        self.bookings.history(&self.caller, request)
    }

    /// Replaces the operator's controls. Bookings that a maintenance window hits are moved, or else flagged.
    pub fn configure(&self, request: &ConfigureRequest) -> Result<Configured> {
        self.monitor.refresh_live_values()?;
        self.bookings.configure(&self.caller, request)
    }

    /// The file that was last given to [`Self::configure`]; an empty one if none was.
    pub fn configuration(&self) -> Result<File> {
        self.bookings.configuration(&self.caller)
    }

    /// Adds a maintenance window to the end of the operator's file.
    pub fn add_maintenance(&self, request: &MaintenanceRequest) -> Result<Configured> {
        self.monitor.refresh_live_values()?;
        self.bookings.add_maintenance(&self.caller, request)
    }

    pub(crate) fn maintenance(&self) -> Result<MaintenanceList> {
        self.bookings.maintenance(&self.caller)
    }

    pub(crate) fn remove_maintenance(&self, request: &MaintenanceRemoval) -> Result<Configured> {
        self.monitor.refresh_live_values()?;
        self.bookings.remove_maintenance(&self.caller, request)
    }

    /// Adds credits to an account, and returns the account.
    pub fn grant(&self, request: &GrantRequest) -> Result<Accounts> {
        self.bookings.grant(&self.caller, request)
    }

    /// The balance of each account, or one account with its postings.
    pub fn accounts(&self, request: &AccountsRequest) -> Result<Accounts> {
        self.bookings.accounts(request)
    }

    /// What was booked within a period, which by default ends now.
    pub fn usage(&self, request: &UsageRequest) -> Result<Usage> {
        self.try_to_finish_upgrade()?;
        self.bookings.usage(&self.caller, request)
    }
}

//! Combines the parts of a forwarded booking into the one booking that its owner sees.

use jiff::Timestamp;

use super::delegation::{Delegation, Origin, Phase};
use super::part::{Loss, Part};
use crate::api::{Booking, Event};
use crate::base::shell::typed;
use crate::planning::booking::{BookingState, Entry};

/// The most hosts of one broker that a reply says how to reach.
const MAX_HOSTS: usize = 4;

impl Delegation {
    /// Returns `None` if no part has been seen.
    pub fn shown(&self, now: Timestamp) -> Option<Booking> {
        let state = self.state(now)?;
        // Parts that are over are left out for as long as another part goes on.
        let parts: Vec<_> = if state.is_standing() { self.going_on(now).collect() } else { self.wanted().collect() };
        let each = || parts.iter().filter_map(|part| part.current());
        let real = || parts.iter().filter(|part| !state.is_standing() || part.stands(now));
        let first = each().next()?;
        let is_unaccepted = matches!(state, BookingState::Offered | BookingState::Held | BookingState::Expired);
        let guest = if let Origin::Relayed(Some(guest)) = &self.origin { Some(guest.user.to_string()) } else { None };
        let refusals =
            real().filter_map(|part| Some(format!("{}: {}", part.broker(), part.current()?.refusal.as_ref()?)));
        Some(Booking {
            id: self.id.clone(),
            state,
            start: each().map(|it| it.start).min()?,
            end: each().map(|it| it.end).max()?,
            goal: self.goal.clone(),
            allocations: real().flat_map(|part| part.allocations()).collect(),
            owner: self.owner.clone(),
            project: self.project.clone(),
            guest,
            access: real().filter(|part| part.stands(now)).filter_map(|part| self.access_to(part)).collect(),
            cost: self.price(),
            open: first.open,
            expires: each().filter_map(|it| it.expires).min().filter(|_| is_unaccepted),
            claim_by: real().filter_map(|part| part.current()?.claim_by).min(),
            problem: joined(self.problems(now)),
            enforced: parts.iter().all(|part| part.stands(now)) && each().all(|it| it.enforced),
            refusal: joined(refusals.collect()),
            submit: Vec::new(),
            jobs: real()
                .filter(|part| part.stands(now))
                .flat_map(|part| part.current())
                .flat_map(|it| it.jobs.clone())
                .collect(),
            warnings: Vec::new(),
            run: None,
            dry_run: false,
            note: first.note.clone(),
            shared: false,
            waiting: false,
            dates: Vec::new(),
            displaced: Vec::new(),
            confirmation: None,
            history: self.events(),
            peers: Vec::new(),
        })
    }

    /// How the user gets onto the nodes of a part at another broker, or why they cannot.
    fn access_to(&self, part: &Part) -> Option<String> {
        let seen = part.current().filter(|_| !part.is_here() && matches!(self.origin, Origin::User))?;
        let broker = part.broker();
        let Some(login) = &seen.login else { return Some(self.lack_of_login(part)) };
        let mut hosts = seen.hosts.clone();
        hosts.dedup();
        let commands = hosts.iter().take(MAX_HOSTS).map(|host| format!("ssh -l {} -- {}", typed(login), typed(host)));
        let commands = commands.reduce(|all, next| format!("{all}, or {next}"));
        Some(format!("at {broker}: {}", commands.unwrap_or_else(|| format!("the login is {login}"))))
    }

    pub fn lack_of_login(&self, part: &Part) -> String {
        format!(
            "{} has given {} no login; its admin can give one under `[federation.logins]`",
            part.broker(),
            self.owner
        )
    }

    /// Why the booking cannot be relied on.
    pub fn problems(&self, now: Timestamp) -> Vec<String> {
        let mut problems = Vec::new();
        if self.is_stray() {
            let broker = self.parts[0].broker();
            problems
                .push(format!("{broker} has it, and this broker had no record of it; an admin can adopt or cancel it"));
        }
        problems.extend(self.wanted().filter_map(|part| self.problem_of(part, now)));
        problems.extend(self.failure.iter().map(|failure| failure.message().to_owned()));
        problems.extend(match self.phase {
            Phase::Holding { .. } | Phase::Confirming => Some("not all brokers have confirmed it yet".to_owned()),
            Phase::Releasing => Some("not all brokers have given it back yet".to_owned()),
            _ => None,
        });
        problems
    }

    fn problem_of(&self, part: &Part, now: Timestamp) -> Option<String> {
        let broker = part.broker();
        let state = part.state(now)?;
        let is_missed = self.phase == Phase::Booked && self.stands(now) && state != BookingState::Completed;
        if part.loss() == Some(Loss::Forgotten) {
            Some(format!("{broker} has lost it"))
        } else if !state.is_standing() {
            is_missed.then(|| format!("its part at {broker} is {state}"))
        } else if part.agreed.is_some() {
            Some(format!("{broker} does not have it as it was agreed"))
        } else if part.is_only_held() && self.phase == Phase::Booked {
            Some(format!("{broker} has yet to confirm it"))
        } else {
            Some(format!("{broker}: {}", part.current()?.problem.as_ref()?))
        }
    }

    /// The history, together with that of the parts which are bookings here.
    fn events(&self) -> Vec<Event> {
        let event =
            |Entry { at, change, by, note }| Event { at: at.timestamp(), booking: self.id.clone(), change, by, note };
        let here = self.parts.iter().filter(|part| part.is_here()).filter_map(|part| part.seen.as_ref());
        let here = here.flat_map(|seen| &seen.history).filter(|event| {
            let is_told = |entry: &Entry| entry.change == event.change;
            !super::observing::happens_once(event.change) || !self.history.iter().any(is_told)
        });
        let here = here.map(|event| Event { booking: self.id.clone(), ..event.clone() });
        let mut events: Vec<_> = here.chain(self.history.iter().cloned().map(event)).collect();
        events.sort_by_key(|event| event.at);
        events
    }
}

fn joined(texts: Vec<String>) -> Option<String> {
    texts.into_iter().reduce(|all, next| format!("{all}; {next}"))
}

//! Rewrites requests for peers: with full IRIs and absolute times, and without what means something only here.
//!
//! A name that this broker does not know is sent as it was written, since a peer may know it.

use super::service::Federation;
use crate::api::{BookingRequest, Caller, ComposeRequest, MatchRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::catalog::Schema;
use crate::knowledge::import::requests::Terms;
use crate::knowledge::store::Prefixes;
use crate::knowledge::store::sparql::parse_query;
use crate::matching::GoalText;
use crate::scheduler::{Times, times};
use crate::synthesis::datum;

impl Federation {
    /// Rewrites a goal with full IRIs. Returns it with `terms`, to which any terms in the goal's own text are added.
    fn in_full(&self, caller: &Caller, goal: &str, terms: Terms) -> Result<(String, Terms)> {
        let snapshot = self.sources.snapshot()?;
        let resolved = match self.matcher.resolve(
            caller,
            snapshot.clone(),
            GoalText { goal, terms: terms.clone(), ..GoalText::default() },
        ) {
            Err(error) if error.code() == Code::UnknownName => return Ok((goal.to_owned(), terms)),
            resolved => resolved?,
        };
        let goal = match &resolved.goal.query {
            Some((text, _)) => parse_query(text, None, &Prefixes::of(&snapshot.store))?.to_string(),
            None => format!("{:#}", resolved.goal),
        };
        Ok((goal, resolved.terms))
    }

    pub fn match_for_peers(&self, caller: &Caller, request: &MatchRequest) -> Result<MatchRequest> {
        let MatchRequest { nodes, total, rank, .. } = request.clone();
        let (goal, Terms { nodes, total, rank, .. }) =
            self.in_full(caller, &request.goal, Terms { nodes, exclusive: false, total, rank })?;
        Ok(MatchRequest { goal, nodes, total, rank, view: None, sparql: false, federated: false, ..request.clone() })
    }

    pub fn composition_for_peers(&self, request: &ComposeRequest) -> Result<ComposeRequest> {
        let store = &self.sources.snapshot()?.store;
        let schema = Schema::of(store);
        let in_full = |text: &String| {
            let Ok(datum) = datum(&schema, text) else { return text.clone() };
            let name = |class: &crate::base::values::TermId| {
                let text = store.terms.text(*class);
                if class.is_iri() { format!("<{text}>") } else { text.to_owned() }
            };
            let classes: Vec<_> = datum.classes.iter().map(name).collect();
            classes.join("+") + if datum.is_collection { "[]" } else { "" }
        };
        let [have, may_use, want] =
            [&request.have, &request.may_use, &request.want].map(|data| data.iter().map(in_full).collect());
        Ok(ComposeRequest { have, may_use, want, format: None, federated: false, ..request.clone() })
    }

    pub fn booking_for_peers(&self, caller: &Caller, request: &BookingRequest) -> Result<BookingRequest> {
        request.check_flags()?;
        if request.counter.is_some() {
            return Err(Error::new(Code::BadRequest, "`counter` cannot go with `federated`").with_help("ask anew"));
        }
        let BookingRequest { nodes, exclusive, total, rank, .. } = request.clone();
        let terms = Terms { nodes, exclusive, total, rank };
        let (goal, Terms { nodes, exclusive, total, rank }) = if request.workflow.is_some() && request.goal.is_empty() {
            (String::new(), terms)
        } else {
            self.in_full(caller, &request.goal, terms)?
        };
        let with = request
            .with
            .iter()
            .map(|goal| Ok(self.in_full(caller, goal, Terms::default())?.0))
            .collect::<Result<_>>()?;
        self.bookings.settings()?.controls.customer(caller.owner_of(request)?, request.project.as_deref(), None)?;
        let Times { at, after, before, until } = times(request, &self.bookings.zone(caller)?, self.clock.now())?;
        // If `--now` replaced the clock, that time is sent as the earliest start, since a peer goes by the real clock.
        let after = after.max(self.clock.is_replaced().then(|| self.clock.now()));
        let [at, after, before, until] = [at, after, before, until].map(|time| time.map(|it| it.to_string()));
        let abroad = BookingRequest {
            view: None,
            user: None,
            project: None,
            key: None,
            hold: false,
            federated: false,
            ..request.clone()
        };
        Ok(BookingRequest { goal, nodes, exclusive, total, rank, with, at, after, before, until, ..abroad })
    }
}

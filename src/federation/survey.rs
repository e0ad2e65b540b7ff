//! The answers of several brokers to one question, and the error for when none has one.

use crate::api::federation::{Finding, broker_at};
use crate::api::{PeerOutcome, PeerStatus};
use crate::base::diagnostic::{Code, Error, Result};

/// Each broker's answer to one question, or why it gave none. This broker comes first, and the others follow in order
/// of their number of hops.
pub struct Survey<A>(pub Vec<Finding<A>>);

/// Whether the error says only that its broker has nothing of the kind that was asked for.
fn has_nothing_alike(error: &Error) -> bool {
    error.code() == Code::UnknownName || (error.code() == Code::NoMatch && !error.has_matching_nodes())
}

impl<A> Survey<A> {
    pub fn outcomes(&self) -> Vec<PeerOutcome> {
        self.0.iter().map(Finding::outcome).collect()
    }

    /// The answers, each with the route to the broker that gave it.
    pub fn into_answers(self) -> impl Iterator<Item = (Vec<String>, A)> {
        self.0.into_iter().filter_map(|it| Some((it.route, it.answer?)))
    }

    fn errors(&self) -> impl Iterator<Item = (&Finding<A>, &Error)> {
        self.0.iter().filter_map(|finding| Some((finding, finding.error.as_ref()?)))
    }

    /// The error for when no broker has an answer: the refusal that came nearest to success, with the others as notes.
    /// A mistake that this broker found in the request comes first, unless it is an unknown name, which a peer may
    /// know.
    pub fn refusal(&self) -> Error {
        let nearness = |finding: &Finding<A>, error: &Error| match error.code() {
            Code::NoSlot => 1,
            Code::OverQuota => 2,
            Code::Unavailable => 3,
            Code::NoMatch if error.has_matching_nodes() => 4,
            Code::NoMatch if !error.notes().is_empty() => 5,
            Code::NoMatch => 6,
            Code::UnknownName => 7,
            _ if finding.route.is_empty() => 0,
            _ => 8,
        };
        let mut errors: Vec<_> = self.errors().collect();
        errors.sort_by_key(|(finding, error)| nearness(finding, error));
        let Some(((finding, nearest), others)) = errors.split_first() else {
            return Error::new(Code::NoMatch, "no broker that was reached may answer");
        };
        let says_more = |error: &Error| {
            (has_nothing_alike(nearest) || !has_nothing_alike(error))
                && (error.message() != nearest.message() || error.is_refusal())
        };
        let notes = others.iter().filter(|(_, error)| says_more(error));
        let error = Error::clone(nearest)
            .with_notes(notes.map(|(at, it)| format!("{}: {}", broker_at(&at.route), it.message())));
        if finding.route.is_empty() { error } else { error.about(broker_at(&finding.route)) }
    }

    /// The error to give in place of the refusal, if the brokers that answered have no such nodes and some other could
    /// not be asked. Nobody knows then whether a node meets the goal.
    pub fn outage(&self) -> Option<Error> {
        let is_silent = |finding: &Finding<A>| finding.status == PeerStatus::Silent;
        let (silent, others): (Vec<_>, Vec<_>) = self.errors().partition(|(finding, _)| is_silent(finding));
        let has_no_say = |(finding, error): &(&Finding<A>, &Error)| {
            matches!(error.code(), Code::NoMatch | Code::UnknownName)
                || (!error.is_refusal() && !finding.route.is_empty())
        };
        if silent.is_empty() || !others.iter().all(has_no_say) {
            return None;
        }
        let names: Vec<_> = silent.iter().map(|(finding, _)| broker_at(&finding.route)).collect();
        let message = format!("{} did not answer, and no other broker can meet the request", names.join(" and "));
        let telling =
            silent.iter().chain(others.iter().filter(|(_, it)| it.code() != Code::NoMatch || it.has_matching_nodes()));
        let notes = telling.map(|(finding, error)| format!("{}: {}", broker_at(&finding.route), error.message()));
        Some(Error::new(Code::Unreachable, message).with_notes(notes))
    }

    /// Fails if no broker has answered, or if this broker found a mistake in the request other than an unknown name.
    pub fn answered(self) -> Result<Self> {
        let is_mistake = |(finding, error): (&Finding<A>, &Error)| {
            finding.route.is_empty() && !error.is_refusal() && error.code() != Code::UnknownName
        };
        let is_void = self.0.iter().all(|it| it.answer.is_none()) || self.errors().any(is_mistake);
        if is_void { Err(self.outage().unwrap_or_else(|| self.refusal())) } else { Ok(self) }
    }
}

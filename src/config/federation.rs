//! The operator's terms for dealing with other brokers, as the file gives them.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::time::Duration;

use serde::Deserialize;

use super::service::{Fraction, count};
use crate::base::diagnostic::Result;
use crate::base::values::{Length, Seconds};
use crate::planning::booking::FederatedUser;

/// The `[federation]` table of the operator's file, which says how peers are asked and chosen.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FederationSettings {
    /// The trust that a path of several hops needs. The lowest confidence in any peer on the path, divided by the
    /// number of hops, must exceed this.
    pub threshold: Threshold,
    /// The most hops that a request may make.
    pub hops: NonZeroU8,
    wait: Length,
    period: Length,
    pub choice: PeerChoice,
    /// The time to schedule: the period over which this broker predicts whether it will have room for a request.
    schedule: Length,
    /// A booking stays at this broker if the predicted chance of having room exceeds this fraction. The setting is not
    /// used when peers are chosen by rank.
    pub p0: Fraction,
    /// How many outcomes, and how many reports of capacity, are kept of each peer.
    pub window: NonZeroU8,
    /// How many peers are kept as neighbours, which are asked first. With `None`, all peers are asked at once.
    pub neighbours: Option<NonZeroU8>,
    /// How many peers are asked in each round.
    pub fanout: NonZeroU8,
    /// The chance of asking some other peer instead of a neighbour.
    pub exploration: Fraction,
    /// The logins of the peers' users.
    logins: BTreeMap<GuestName, Login>,
}

/// `USER@BROKER`, or `*@BROKER` for all the users of a broker.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct GuestName(String);

impl TryFrom<String> for GuestName {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_whole = text.rsplit_once('@').is_some_and(|(user, broker)| !user.is_empty() && !broker.is_empty());
        if is_whole && !text.ends_with("@*") { Ok(Self(text)) } else { Err(r#"expected "USER@BROKER" or "*@BROKER""#) }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Login(String);

impl TryFrom<String> for Login {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_plain = text.chars().all(|c| c.is_alphanumeric() || "._-@".contains(c));
        if is_plain && !text.is_empty() && !text.starts_with('-') { Ok(Self(text)) } else { Err("expected a login") }
    }
}

/// A trust threshold, from 0 to 10.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Threshold(pub f64);

impl TryFrom<f64> for Threshold {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (0.0..=10.0).contains(&number).then_some(Self(number)).ok_or("expected a number from 0 to 10")
    }
}

impl Default for FederationSettings {
    fn default() -> Self {
        Self {
            threshold: Threshold(4.0),
            hops: count(4),
            wait: Length(Seconds(5)),
            period: Length(Seconds(30)),
            choice: PeerChoice::Rank,
            schedule: Length(Seconds::HOUR),
            p0: Fraction(0.2),
            window: count(20),
            neighbours: None,
            fanout: count(2),
            exploration: Fraction(0.1),
            logins: BTreeMap::new(),
        }
    }
}

impl FederationSettings {
    /// The login that the operator gives a peer's user, if any.
    pub fn login_of(&self, user: &FederatedUser) -> Option<String> {
        let anyone = FederatedUser { name: "*".to_owned(), ..user.clone() };
        let login = [user, &anyone].into_iter().find_map(|it| self.logins.get(&GuestName(it.to_string())))?;
        Some(login.0.clone())
    }

    /// How long to wait for the answers of all peers to one question.
    pub fn wait(&self) -> Duration {
        self.wait.0.clamp(Seconds(1), Seconds(600)).duration()
    }

    /// How long a peer's summary counts as fresh.
    pub fn period(&self) -> Seconds {
        self.period.0.max(Seconds(1))
    }

    pub fn time_to_schedule(&self) -> Seconds {
        self.schedule.0.max(Seconds(60))
    }
}

/// How to choose among the peers that could take a booking.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PeerChoice {
    /// Prefers the peer with the most nodes that could match, discounted by its load.
    #[default]
    Rank,
    /// Prefers the peer that has most often booked what was delegated to it.
    Confidence,
    /// Prefers the peer whose reported capacity is the most predictable.
    Entropy,
}

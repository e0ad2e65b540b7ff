//! What the operator has decided about booking, and what that means for one client.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::Deserialize;

use super::federation::FederationSettings;
use super::notices::{MailAddress, NoticeSettings};
use super::quota::Quota;
use super::service::{CapacityModel, Monitoring, Running};
use super::sign_in::SignInSettings;
use super::web_address::WebAddress;
use crate::base::diagnostic::{Code, Error, Result, Span};
use crate::base::values::{Instant, Interval, Seconds};
use crate::planning::booking::{BookingRecord, Class, Customer};
use crate::planning::{Access, Outage, Shelving, Strip, WindowQuota};

/// A booking that starts within this time avoids the cards that are in use.
pub const SOON: Seconds = Seconds(4 * Seconds::HOUR.0);

/// The operator's configuration, checked and with its defaults filled in. The default is what an empty file gives.
pub struct Controls {
    pub zone: Option<TimeZone>,
    /// The longest time for which an offer stays open to be accepted.
    pub offer_life: Seconds,
    /// How long a hold keeps its slot.
    pub hold: Seconds,
    /// How soon after its start a booking must be claimed. With `None` it need not be.
    pub claim_within: Option<Seconds>,
    /// How long a booked card may be idle before it is taken back. With `None` it never is.
    pub idle_limit: Option<Seconds>,
    /// How long ended runs, their logs and closed forwarded bookings are kept. With `None` they are never deleted.
    pub retention: Option<Seconds>,
    /// The least time between now and the start that a waiting booking moves up to, so that its owner can hear of it.
    pub move_up_notice: Seconds,
    /// The longest life of a token that users make for themselves.
    pub longest_token: Seconds,
    /// The address at which people reach the server.
    pub url: Option<WebAddress>,
    /// How a node is reached over ssh. A property's name in braces stands for the node's value.
    pub ssh_host: Option<String>,
    /// The classes of card. A card belongs to the first whose goal asks for it.
    pub card_classes: Vec<CardClass>,
    pub notices: NoticeSettings,
    /// When a mail server or a webhook was first set. Nobody is told of what happened before.
    pub notices_since: Option<Instant>,
    pub sign_in: Option<SignInSettings>,
    /// The groups of nodes. A node belongs to the first group whose goal it meets, and the last group takes all the
    /// rest.
    pub groups: Vec<Group>,
    /// The maintenance windows, each with the nodes that it closes. `None` stands for all nodes.
    pub maintenance: Vec<(Option<Nodes>, Outage)>,
    /// How many bookings may share one deployment of an activity, keyed by the activity's name in lower case.
    pub seats: BTreeMap<String, usize>,
    /// When each maintenance window was first read, keyed by its name and its start as they are written. It also
    /// keeps `notices_since`.
    pub first_read: BTreeMap<String, Instant>,
    pub prices: Prices,
    pub monitoring: Monitoring,
    pub capacity: CapacityModel,
    pub runs: Running,
    pub federation: FederationSettings,
    pub(super) user_quota: Quota,
    pub(super) project_quota: Quota,
    pub(super) users: BTreeMap<String, User>,
    pub(super) projects: BTreeMap<String, Project>,
}

/// A goal that selects nodes, and its place in the file.
#[derive(Clone)]
pub struct Nodes {
    pub goal: String,
    pub span: Span,
}

/// Cards that have a weight or a price of their own.
pub struct CardClass {
    pub cards: Nodes,
    /// The GPU hours that one hour of such a card counts for in quotas.
    pub weight: f64,
    pub gpu_hour: f64,
}

/// Nodes that share a booking policy. With no goal, the group takes any node.
pub struct Group {
    pub nodes: Option<Nodes>,
    pub policy: Policy,
    pub cleanup: Seconds,
    pub longest: Option<Seconds>,
}

/// How the nodes of a group are shared among clients.
pub enum Policy {
    /// Offers the wanted start, or the nearest on each side of it.
    Attentive,
    /// Limits what each user may have in each window of time.
    Progressive(WindowQuota),
    /// Prefers the nodes with the greatest utility to the provider.
    Share,
    /// Splits CPUs into strips and time into shelves. The list gives each strip's name and the classes of client that
    /// may use it, where `None` stands for all.
    Vshsh(Shelving, Vec<(String, Option<Vec<Class>>)>),
}

/// What bookings cost, in credits.
#[derive(Default)]
pub struct Prices {
    pub cpu_hour: f64,
    pub gpu_hour: f64,
    /// The price tiers for lead time, shortest first: the factor for a start that is within each length of time from
    /// now.
    pub lead: Vec<(Seconds, f64)>,
    /// The notice that a full refund needs. Booked time that is given back with less notice is refunded only at the
    /// fraction `late_refund`.
    pub notice: Seconds,
    /// The fraction of the price that is refunded for time that is given back with less than `notice`.
    pub late_refund: f64,
    /// Whether a booking is refused if its account lacks the credits.
    pub prepaid: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct User {
    class: Option<Class>,
    email: Option<MailAddress>,
    quota: Quota,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Project {
    members: Option<Vec<String>>,
    quota: Quota,
}

impl Class {
    /// The class of a client who has no configured one, from the flexibility on cost that the request gives.
    fn of_flexibility(cost: u8) -> Self {
        match cost {
            0..4 => Self::Economy,
            4..8 => Self::Moderate,
            _ => Self::Privileged,
        }
    }
}

impl Prices {
    /// Returns the refund for giving back the interval `returned`, for which `credits` were paid. The part of it that
    /// lies within `notice` of `now` is refunded only in part.
    pub fn refund(&self, credits: u64, returned: Interval, now: Instant) -> f64 {
        let late = returned
            .within(Interval::starting(now, self.notice))
            .map_or(0.0, |it| it.length().hours() / returned.length().hours());
        credits as f64 * (1.0 - late * (1.0 - self.late_refund))
    }
}

impl Controls {
    /// Works out the project and the class of a user's request. A user who is a member of just one project books for it
    /// by default.
    pub fn customer(&self, name: &str, project: Option<&str>, cost_flexibility: Option<u8>) -> Result<Customer> {
        let is_member = |project: &Project| project.members.as_ref().map(|members| members.iter().any(|it| it == name));
        let own: Vec<_> = self.projects_of(name).collect();
        match project.map(|project| (project, self.projects.get(project))) {
            Some((project, None)) if !self.projects.is_empty() => {
                let error = Error::new(Code::UnknownName, format!("there is no project `{project}`"));
                return Err(error.suggesting(project, self.projects.keys()));
            }
            Some((project, Some(known))) if is_member(known) == Some(false) => {
                return Err(Error::new(Code::Forbidden, format!("{name} is not a member of the project `{project}`")));
            }
            None if own.len() > 1 => {
                let error = Error::new(Code::Ambiguous, format!("{name} is a member of {}", own.join(" and ")));
                return Err(error.with_command_help("name one with `--project`"));
            }
            _ => {}
        }
        let class = self.users.get(name).and_then(|user| user.class).or(cost_flexibility.map(Class::of_flexibility));
        let project = project.or(own.first().copied()).map(str::to_owned);
        Ok(Customer { name: name.to_owned(), project, class: class.unwrap_or(Class::Moderate), guest: None })
    }

    /// The projects that list the user among their members.
    pub fn projects_of<'a>(&'a self, user: &'a str) -> impl Iterator<Item = &'a str> {
        self.projects
            .keys()
            .map(String::as_str)
            .filter(move |project| self.members(project).iter().any(|it| it == user))
    }

    /// The listed members of a project.
    pub fn members(&self, project: &str) -> &[String] {
        self.projects.get(project).and_then(|project| project.members.as_deref()).unwrap_or_default()
    }

    /// Fails unless the client books for a project that lists its members.
    pub fn check_can_share(&self, customer: &Customer) -> Result<()> {
        match &customer.project {
            Some(project) if !self.members(project).is_empty() => Ok(()),
            Some(project) => {
                Err(Error::new(Code::BadRequest, format!("the project `{project}` lists no members to share with"))
                    .with_help("the operator lists them under `[projects.NAME]`, as `members`"))
            }
            None => Err(Error::new(Code::BadRequest, "a booking is shared with its project, and this one has none")
                .with_command_help("book it with `--project NAME`")),
        }
    }

    /// Those who may use a booking besides its owner.
    pub fn sharers<'a>(&'a self, booking: &'a BookingRecord) -> impl Iterator<Item = &'a String> {
        let project = booking.customer.project.as_deref().filter(|_| booking.is_shared);
        project.into_iter().flat_map(|project| self.members(project)).filter(|name| **name != booking.customer.name)
    }

    /// Whether the user owns the booking, or it is shared with them.
    pub fn may_use(&self, user: &str, booking: &BookingRecord) -> bool {
        booking.customer.name == user || self.sharers(booking).any(|name| name == user)
    }

    /// Every user whom the file names.
    pub fn named_users(&self) -> impl Iterator<Item = &String> {
        self.users.keys().chain(self.projects.values().flat_map(|project| project.members.iter().flatten()))
    }

    pub fn email_of(&self, user: &str) -> Option<&MailAddress> {
        self.users.get(user)?.email.as_ref()
    }

    pub fn user_quota(&self, name: &str) -> Quota {
        self.users.get(name).map_or(self.user_quota, |user| user.quota.over(self.user_quota))
    }

    pub fn project_quota(&self, name: &str) -> Quota {
        self.projects.get(name).map_or(self.project_quota, |project| project.quota.over(self.project_quota))
    }

    /// Whether any group limits what a user may have in each window of time.
    pub fn has_window_quotas(&self) -> bool {
        self.groups.iter().any(|group| matches!(group.policy, Policy::Progressive(_)))
    }

    /// Yields the goals of all groups, maintenance windows and classes of card.
    pub fn goals(&self) -> impl Iterator<Item = &Nodes> {
        let of_groups = self.groups.iter().filter_map(|group| group.nodes.as_ref());
        let of_windows = self.maintenance.iter().filter_map(|(nodes, _)| nodes.as_ref());
        of_groups.chain(of_windows).chain(self.card_classes.iter().map(|class| &class.cards))
    }

    /// The conditions of access to a node, for a client of `class` who has booked nothing yet. `group` and
    /// `maintenance` are the positions of the node's group and of its maintenance windows.
    pub fn access(&self, group: usize, maintenance: &[usize], class: Class, now: Instant) -> Access {
        let Group { policy, cleanup, longest, .. } = &self.groups[group];
        let mut access = Access {
            cleanup: *cleanup,
            longest: *longest,
            outages: maintenance.iter().map(|at| self.maintenance[*at].1.clone()).collect(),
            lead: self.prices.lead.iter().map(|(within, factor)| (now + *within, *factor)).collect(),
            avoids_use_until: Some(now + SOON),
            ..Access::default()
        };
        match policy {
            Policy::Attentive => {}
            Policy::Progressive(window_quota) => access.window_quota = Some(window_quota.clone()),
            Policy::Share => access.by_share = true,
            Policy::Vshsh(shelving, labels) => {
                let is_for =
                    |it: &Strip| labels[usize::from(it.number)].1.as_ref().is_none_or(|all| all.contains(&class));
                let (strips, reserved) = shelving.strips.iter().cloned().partition(is_for);
                access.shelving = Some(Shelving { strips, reserved, ..*shelving });
            }
        }
        access
    }
}

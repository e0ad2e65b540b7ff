//! What the operator has decided about booking, and what that means for one client.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::Deserialize;

use super::federation::FederationSettings;
use super::quota::Quota;
use super::service::{Model, Monitoring, Running};
use crate::base::diagnostic::{Code, Error, Result, Span};
use crate::base::values::{Instant, Interval, Seconds};
use crate::planning::booking::{Class, Client};
use crate::planning::{Access, Outage, Shelving, Strip, WindowQuota};

/// The default is what an empty file gives.
pub struct Controls {
    pub zone: Option<TimeZone>,
    pub offer_life: Seconds,
    pub hold: Seconds,
    pub claim_within: Option<Seconds>,
    /// How long ended runs, their logs and closed forwarded bookings are kept. With `None` they are never deleted.
    pub retention: Option<Seconds>,
    /// A node is in the first that has it. The last has all nodes.
    pub groups: Vec<Group>,
    pub maintenance: Vec<(Option<Nodes>, Outage)>,
    /// By activity, how many may share one of its deployments.
    pub seats: BTreeMap<String, usize>,
    /// For each maintenance window as it is written, when it was first read.
    pub first_read: BTreeMap<String, Instant>,
    pub prices: Prices,
    pub monitoring: Monitoring,
    pub capacity: Model,
    pub runs: Running,
    pub federation: FederationSettings,
    pub(super) user_quota: Quota,
    pub(super) project_quota: Quota,
    pub(super) users: BTreeMap<String, User>,
    pub(super) projects: BTreeMap<String, Project>,
}

/// A goal, and where the file has it.
#[derive(Clone)]
pub struct Nodes {
    pub goal: String,
    pub span: Span,
}

pub struct Group {
    pub nodes: Option<Nodes>,
    pub policy: Policy,
    pub cleanup: Seconds,
    pub longest: Option<Seconds>,
}

pub enum Policy {
    Attentive,
    Progressive(WindowQuota),
    Share,
    /// With each strip's name and the classes that it is for.
    Vshsh(Shelving, Vec<(String, Option<Vec<Class>>)>),
}

#[derive(Default)]
pub struct Prices {
    pub cpu_hour: f64,
    pub gpu_hour: f64,
    /// In order: what the price is multiplied by for a start within each length of time.
    pub lead: Vec<(Seconds, f64)>,
    /// Time that is given back with less notice is refunded only at `late_refund`.
    pub notice: Seconds,
    pub late_refund: f64,
    /// Whether an account must have the credits.
    pub prepaid: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct User {
    class: Option<Class>,
    quota: Quota,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Project {
    members: Option<Vec<String>>,
    quota: Quota,
}

impl Class {
    fn of_flexibility(cost: u8) -> Self {
        match cost {
            0..4 => Self::Economy,
            4..8 => Self::Moderate,
            _ => Self::Privileged,
        }
    }
}

impl Prices {
    /// What comes back of `credits` that were paid for the time that is `returned`.
    pub fn refund(&self, credits: u64, returned: Interval, now: Instant) -> f64 {
        let late = returned
            .within(Interval::starting(now, self.notice))
            .map_or(0.0, |it| it.length().hours() / returned.length().hours());
        credits as f64 * (1.0 - late * (1.0 - self.late_refund))
    }
}

impl Controls {
    /// Who a request is from. A user who is a member of just one project books for it.
    pub fn client(&self, name: &str, project: Option<&str>, cost_flexibility: Option<u8>) -> Result<Client> {
        let lists = |project: &Project| project.members.as_ref().map(|members| members.iter().any(|it| it == name));
        let own: Vec<_> =
            self.projects.iter().filter(|(_, it)| lists(it) == Some(true)).map(|(name, _)| &**name).collect();
        match project.map(|project| (project, self.projects.get(project))) {
            Some((project, None)) if !self.projects.is_empty() => {
                let error = Error::new(Code::UnknownName, format!("there is no project `{project}`"));
                return Err(error.suggesting(project, self.projects.keys()));
            }
            Some((project, Some(known))) if lists(known) == Some(false) => {
                return Err(Error::new(Code::Forbidden, format!("{name} is not a member of the project `{project}`")));
            }
            None if own.len() > 1 => {
                let error = Error::new(Code::Ambiguous, format!("{name} is a member of {}", own.join(" and ")));
                return Err(error.with_help("name one with `--project`"));
            }
            _ => {}
        }
        let class = self.users.get(name).and_then(|user| user.class).or(cost_flexibility.map(Class::of_flexibility));
        let project = project.or(own.first().copied()).map(str::to_owned);
        Ok(Client { name: name.to_owned(), project, class: class.unwrap_or(Class::Moderate) })
    }

    pub fn user_quota(&self, name: &str) -> Quota {
        self.users.get(name).map_or(self.user_quota, |user| user.quota.over(self.user_quota))
    }

    pub fn project_quota(&self, name: &str) -> Quota {
        self.projects.get(name).map_or(self.project_quota, |project| project.quota.over(self.project_quota))
    }

    pub fn goals(&self) -> impl Iterator<Item = &Nodes> {
        self.groups.iter().map(|group| &group.nodes).chain(self.maintenance.iter().map(|(nodes, _)| nodes)).flatten()
    }

    /// For a node of that group which has those maintenance windows, and a client who has nothing yet.
    pub fn access(&self, group: usize, maintenance: &[usize], class: Class, now: Instant) -> Access {
        let Group { policy, cleanup, longest, .. } = &self.groups[group];
        let mut access = Access {
            cleanup: *cleanup,
            longest: *longest,
            outages: maintenance.iter().map(|at| self.maintenance[*at].1.clone()).collect(),
            lead: self.prices.lead.iter().map(|(within, factor)| (now + *within, *factor)).collect(),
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

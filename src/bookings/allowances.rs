//! Tells users their credits, and how much of their limits they have taken.

use super::draft::Party;
use super::service::BookingService;
use crate::api::Caller;
use crate::api::previews::{Allowances, LimitUse, PartyAllowance};
use crate::base::diagnostic::Result;
use crate::planning::booking::{Class, Customer};

impl BookingService {
    pub fn allowances(&self, caller: &Caller) -> Result<Allowances> {
        let draft = self.draft(caller)?;
        let controls = &draft.settings.controls;
        let name = caller.name();
        let mut parties = Vec::new();
        for project in [None].into_iter().chain(controls.projects_of(name).map(|it| Some(it.to_owned()))) {
            let (party, quota) = match &project {
                Some(project) => (Party::Project(project.clone()), controls.project_quota(project)),
                None => (Party::User(name.to_owned()), controls.user_quota(name)),
            };
            let mut limits = Vec::new();
            if !quota.is_unlimited() {
                let held = draft.quota_use(&*draft.bookable_nodes()?, &party, quota, "")?;
                let shown = |(limit, most, held): (&str, u64, f64)| LimitUse { limit: limit.to_owned(), most, held };
                limits.extend(quota.taken_by(&held, draft.now).map(shown));
            }
            let customer = Customer { name: name.to_owned(), project, class: Class::Moderate, guest: None };
            parties.push(PartyAllowance {
                balance: draft.balance(&customer.account())?,
                account: customer.account(),
                project: customer.project,
                ahead: quota.ahead().map(|length| length.0),
                limits,
            });
        }
        Ok(Allowances {
            parties,
            prepaid: controls.prices.prepaid,
            claim_within: controls.claim_within.map(|length| length.0),
            idle_limit: controls.idle_limit.map(|length| length.0),
            longest: controls.groups.last().and_then(|group| group.longest).map(|length| length.0),
            notice: controls.prices.notice.0,
            late_refund: controls.prices.late_refund,
        })
    }
}

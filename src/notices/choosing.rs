//! Shows and changes what the caller is told.

use std::collections::BTreeSet;

use super::choices::Choices;
use super::letter::Letter;
use super::outbox::Postbox;
use super::service::NoticeService;
use crate::api::{Caller, NoticeChoices, NoticesRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::config::{MailAddress, NoticeKind};

/// The kinds that are not in the set.
fn others(kinds: &BTreeSet<NoticeKind>) -> BTreeSet<NoticeKind> {
    NoticeKind::ALL.into_iter().filter(|kind| !kinds.contains(kind)).collect()
}

impl NoticeService {
    pub fn choices(&self, caller: &Caller) -> Result<NoticeChoices> {
        let controls = &self.bookings.settings()?.controls;
        let choices = self.database.read(|tables| Choices::of(tables, caller.name()).map(Some))?;
        let choices = choices.unwrap_or_else(|| Choices::usual(caller.name()));
        Ok(NoticeChoices {
            user: caller.name().to_owned(),
            email: choices.address(controls).map(|address| address.to_string()),
            mail: others(&choices.not_by_mail),
            chat: others(&choices.not_in_chat),
            has_mail_server: controls.notices.mail.is_some(),
            has_webhook: !controls.notices.webhooks.is_empty(),
        })
    }

    pub fn choose(&self, caller: &Caller, request: &NoticesRequest) -> Result<NoticeChoices> {
        let controls = &self.bookings.settings()?.controls;
        let zone = self.bookings.zone(caller)?;
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        let mut choices = Choices::of(tables, caller.name())?;
        if let Some(text) = &request.email {
            let address = (!text.trim().is_empty()).then(|| MailAddress::try_from(text.clone())).transpose();
            let address = address.map_err(|cause| Error::new(Code::BadValue, cause))?;
            choices.own_address = address.map(|address| address.0.email.to_string());
        }
        if let Some(kinds) = &request.mail {
            choices.not_by_mail = others(kinds);
        }
        if let Some(kinds) = &request.chat {
            choices.not_in_chat = others(kinds);
        }
        tables.put(&choices)?;
        if request.test {
            let letter =
                Letter::new("A test of your notices", [format!("Notices reach {} here.", caller.name())], &zone);
            if Postbox::new(tables, controls, self.clock.real()).post(None, caller.name(), &[], &letter)? == 0 {
                let cause = match controls.notices.mail {
                    Some(_) => "no mail address of yours is known",
                    None => "the operator has set no mail server and no webhook",
                };
                return Err(Error::new(Code::BadRequest, format!("there is nowhere to send a test: {cause}")));
            }
        }
        transaction.commit()?;
        self.choices(caller)
    }
}

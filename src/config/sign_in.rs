//! The `[sign_in]` table: the OpenID provider, and who may enter with which role.

use serde::Deserialize;

use super::web_address::WebAddress;
use crate::base::values::{Length, Seconds};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignInSettings {
    pub issuer: WebAddress,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// The scopes that are asked for besides `openid`.
    #[serde(default = "usual_scopes")]
    pub scopes: Vec<String>,
    /// The claim from which a new account takes its name.
    #[serde(default = "usual_name_claim")]
    pub name_claim: String,
    /// What that claim must end in, such as `@lab.example`. The name is what comes before it.
    #[serde(default)]
    pub name_suffix: String,
    /// The claim that lists a person's groups. Dots lead into a nested claim.
    #[serde(default = "usual_groups_claim")]
    pub groups_claim: String,
    /// How long a browser stays signed in.
    #[serde(default = "usual_session")]
    pub session: Length,
    #[serde(default)]
    pub user: Admitted,
    #[serde(default)]
    pub provider: Admitted,
    #[serde(default)]
    pub admin: Admitted,
}

/// The people who get one role.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Admitted {
    groups: Vec<String>,
    /// Addresses that the provider must have verified. `@lab.example` stands for all in that domain.
    emails: Vec<String>,
}

fn usual_scopes() -> Vec<String> {
    vec!["profile".to_owned(), "email".to_owned()]
}

fn usual_name_claim() -> String {
    "preferred_username".to_owned()
}

fn usual_groups_claim() -> String {
    "groups".to_owned()
}

fn usual_session() -> Length {
    Length(Seconds(12 * Seconds::HOUR.0))
}

impl Admitted {
    pub fn includes(&self, groups: &[String], verified_email: Option<&str>) -> bool {
        let is_listed = |email: &str| {
            let domain = email.rfind('@').map_or(email, |at| &email[at..]);
            self.emails.iter().any(|listed| listed.eq_ignore_ascii_case(email) || listed.eq_ignore_ascii_case(domain))
        };
        groups.iter().any(|group| self.groups.contains(group)) || verified_email.is_some_and(is_listed)
    }
}

impl SignInSettings {
    /// Says what keeps these settings from being used, if anything does. `url` is the server's own address.
    pub(super) fn flaw(&self, url: Option<&WebAddress>) -> Option<&'static str> {
        let roles = [&self.user, &self.provider, &self.admin];
        if roles.iter().all(|it| it.groups.is_empty() && it.emails.is_empty()) {
            Some("this lets nobody in: say who may enter, as in `user = { groups = [\"gpu-lab\"] }`")
        } else if !self.issuer.is_confidential {
            Some("the `issuer` has to start with https://")
        } else if !url.is_some_and(|url| url.is_confidential) {
            Some("signing in needs the server's own https address, as `url` at the top of the file")
        } else {
            None
        }
    }
}

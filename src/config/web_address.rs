//! An http or https URL in the operator's file.

use serde::Deserialize;
use ureq::http::Uri;

use crate::base::trust::is_loopback;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct WebAddress {
    /// The URL as it was written.
    pub text: String,
    /// Whether what is sent there crosses no network in the clear.
    pub is_confidential: bool,
}

impl TryFrom<String> for WebAddress {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let malformed = "expected a URL that starts with https:// or http://";
        let uri: Uri = text.parse().map_err(|_| malformed)?;
        match (uri.scheme_str(), uri.host()) {
            (Some("https"), Some(_)) => Ok(Self { text, is_confidential: true }),
            (Some("http"), Some(host)) => Ok(Self { is_confidential: is_loopback(host), text }),
            _ => Err(malformed),
        }
    }
}

impl WebAddress {
    /// The URL of `path`, which starts with a slash, below this one.
    pub fn join(&self, path: &str) -> String {
        format!("{}{path}", self.text.trim_end_matches('/'))
    }
}

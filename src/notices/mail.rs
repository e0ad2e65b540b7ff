//! Sends a message as plain text, by SMTP.

use std::time::Duration;

use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Tls, TlsParameters};
use lettre::{Address, SmtpTransport, Transport};

use super::outbox::{Failure, Message};
use crate::config::{MailSecurity, MailServer};

/// How long the server may take over each step of one mail.
const TIMEOUT: Duration = Duration::from_secs(10);

pub fn send(server: &MailServer, address: &str, message: &Message) -> Result<(), Failure> {
    let mail = compose(server, address, message).map_err(|cause| Failure::Message(cause.to_string()))?;
    let failure = |cause: lettre::transport::smtp::Error| {
        let text = format!("the mail server {}:{}: {cause}", server.host, server.port());
        if cause.is_permanent() || cause.is_transient() { Failure::Message(text) } else { Failure::Service(text) }
    };
    let parameters = || TlsParameters::new(server.host.clone()).map_err(failure);
    let tls = match server.security() {
        MailSecurity::Starttls => Tls::Required(parameters()?),
        MailSecurity::Tls => Tls::Wrapper(parameters()?),
        MailSecurity::None => Tls::None,
    };
    let mut transport =
        SmtpTransport::builder_dangerous(&server.host).port(server.port()).tls(tls).timeout(Some(TIMEOUT));
    if let Some(user) = &server.user {
        transport = transport.credentials(Credentials::new(user.clone(), server.password.clone().unwrap_or_default()));
    }
    transport.build().send(&mail).map(drop).map_err(failure)
}

fn compose(
    server: &MailServer,
    address: &str,
    message: &Message,
) -> Result<lettre::Message, Box<dyn std::error::Error>> {
    let from = server.from.0.clone();
    let builder = lettre::Message::builder()
        // The id stays the same at each try, so that a mail program can drop a mail that comes twice.
        .message_id(Some(format!("<{}@{}>", message.id, from.email.domain())))
        .from(from)
        .to(address.parse::<Address>()?.into())
        .subject(format!("[gridmatch] {}", message.letter.subject()))
        // This keeps out-of-office replies away (RFC 3834).
        .raw_header(HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".to_owned()))
        .header(lettre::message::header::MIME_VERSION_1_0)
        .header(ContentType::TEXT_PLAIN);
    Ok(builder.body(message.letter.body())?)
}

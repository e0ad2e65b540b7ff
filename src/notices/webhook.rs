//! Posts a message to an incoming webhook, as the JSON that Slack and Mattermost both take.

use super::outbox::{Failure, Message};
use crate::client::service_agent;
use crate::config::WebAddress;

pub fn send(url: &WebAddress, message: &Message) -> Result<(), Failure> {
    // The URL is a secret, so no failure names it.
    let unreachable = |cause: &dyn std::fmt::Display| {
        Failure::Service(format!("the webhook cannot be reached: {}", cause.to_string().replace(&url.text, "its URL")))
    };
    let agent = service_agent(&url.text).map_err(|error| unreachable(&error.message()))?;
    let response = agent.post(&url.text).send_json(serde_json::json!({ "text": chat_text(message) }));
    match response.map_err(|cause| unreachable(&cause))?.status() {
        status if status.is_success() => Ok(()),
        status if status.is_server_error() || status == 429 => {
            Err(Failure::Service(format!("the webhook answered {status}")))
        }
        status => Err(Failure::Message(format!("the webhook answered {status}"))),
    }
}

/// The message as a block of code, in which neither program reads any markup. Nothing in it can end the block. Slack
/// reads `<…>` as a link or a mention even there, so those brackets are escaped, and a space of no width follows `@`.
fn chat_text(Message { user, letter, .. }: &Message) -> String {
    let text = format!("For {user}: {}\n{}", letter.subject(), letter.body());
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("```\n{}\n```", escaped.replace('`', "'").replace('@', "@\u{200b}"))
}

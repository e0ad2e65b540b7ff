//! How an operation is reached over HTTP, who may call it, and what it costs.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::access::Role;

/// One operation of the API: its request, its reply and its route. The library, the server, the client and the OpenAPI
/// document all share this definition.
pub trait Operation: 'static {
    type Request: Serialize + ?Sized;
    type Reply: Serialize + DeserializeOwned;
    const ROUTE: Route;
}

/// An operation's HTTP method and path, who may call it, and how a server treats it.
#[derive(Clone, Copy)]
pub struct Route {
    pub method: Method,
    /// The path, in which a part in braces stands for a name or an id.
    pub path: &'static str,
    pub summary: &'static str,
    /// The least role that may call the operation. The feature that performs it makes its own, finer checks.
    pub role: Role,
    /// A role below `User`, such as `Agent` or `Peer`, that may call the operation too.
    pub also_role: Option<Role>,
    pub effect: Effect,
    pub retry: Retry,
    pub cost: Cost,
    /// Whether the request's body may hold files, and so gets the larger limit on size.
    pub takes_uploads: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Get,
    Post,
    Put,
    Delete,
}

/// What an operation does to the database.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    /// The operation stores something, but is still useful on a throw-away copy of the database, as with `--load`.
    /// Examples are an offer and a run in the foreground.
    Tries,
    Writes,
}

/// What a request gets that is repeated under its retry key, if the operation changes something.
#[derive(Clone, Copy, PartialEq)]
pub enum Retry {
    /// The first reply, which the server has stored.
    WithReply,
    /// Word that it was done. The first reply holds a secret, and is not stored.
    WithoutReply,
    /// What the operation itself makes of the key.
    ByItself,
}

/// How a server schedules an operation.
#[derive(Clone, Copy, PartialEq)]
pub enum Cost {
    /// The request takes a query slot only if it has to evaluate a goal in SPARQL.
    Light,
    /// The request waits for one of the server's query slots.
    Heavy,
    /// The request waits for a query slot, and then runs at a low priority. It must hold no lock that others need.
    Background,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Delete => "DELETE",
        }
    }
}

impl Route {
    /// Makes a route that any user may call, with the cost `Light`. It counts as a write unless its method is GET.
    pub const fn new(method: Method, path: &'static str, summary: &'static str) -> Self {
        let effect = if matches!(method, Method::Get) { Effect::Reads } else { Effect::Writes };
        Self {
            method,
            path,
            summary,
            role: Role::User,
            also_role: None,
            effect,
            retry: Retry::WithReply,
            cost: Cost::Light,
            takes_uploads: false,
        }
    }

    pub const fn only(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub const fn also_for(self, role: Role) -> Self {
        Self { also_role: Some(role), ..self }
    }

    pub const fn reads(self) -> Self {
        Self { effect: Effect::Reads, ..self }
    }

    pub const fn tries(self) -> Self {
        Self { effect: Effect::Tries, ..self }
    }

    pub const fn retried(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    pub const fn heavy(self) -> Self {
        Self { cost: Cost::Heavy, ..self }
    }

    pub const fn in_background(self) -> Self {
        Self { cost: Cost::Background, ..self }
    }

    pub const fn for_uploads(self) -> Self {
        Self { takes_uploads: true, ..self }
    }
}

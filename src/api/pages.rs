//! Lists, as a server hands them out a page at a time.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Accounts, Bookings, Deployments, FreeCards, History, Nodes, Outbox, People, Runs, Tokens, Usage, Views};

/// The most items on a page.
pub const MAX_PAGE: usize = 1_000;
/// The most items on a page of nodes or matches. It is higher than [`MAX_PAGE`] because these items are small.
pub const MAX_NODES_PAGE: usize = 10_000;

/// Which page of a list is wanted.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Paging {
    /// The most items to return. A larger number than a page holds gives a full page.
    pub limit: Option<usize>,
    /// How many items to skip: the `next` of the page before.
    pub offset: usize,
}

/// The request of a list that has no other parameters.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Everything {}

/// A reply with a page of its list.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{R}Page")]
pub struct Page<R> {
    #[serde(flatten)]
    reply: R,
    /// If more items follow, the `offset` that asks for the next page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    next: Option<usize>,
}

impl<R: List> Page<R> {
    /// Cuts a reply that holds a whole list down to the page that is wanted.
    pub fn of(mut reply: R, Paging { limit, offset }: Paging) -> Self {
        let total = reply.len();
        let end = total.min(offset.saturating_add(limit.unwrap_or(usize::MAX).min(R::PAGE)));
        reply.keep(offset.min(end)..end);
        Self { reply, next: (end < total).then_some(end) }
    }
}

/// A reply that holds a list.
pub trait List {
    /// The most items on a page.
    const PAGE: usize = MAX_PAGE;

    fn len(&self) -> usize;
    /// Drops the items outside the range.
    fn keep(&mut self, range: Range<usize>);
    /// Adds the items of the following page.
    fn append(&mut self, page: Self);
}

fn keep<T>(items: &mut Vec<T>, range: Range<usize>) {
    items.truncate(range.end);
    items.drain(..range.start);
}

/// Implements [`List`] for replies whose list is one field, each with its page size.
macro_rules! lists {
    ($($reply:ident.$field:ident by $page:expr;)*) => {$(
        impl List for $reply {
            const PAGE: usize = $page;

            fn len(&self) -> usize {
                self.$field.len()
            }

            fn keep(&mut self, range: Range<usize>) {
                keep(&mut self.$field, range);
            }

            fn append(&mut self, mut page: Self) {
                self.$field.append(&mut page.$field);
                *self = Self { $field: std::mem::take(&mut self.$field), ..page };
            }
        }
    )*};
}

lists! {
    Bookings.bookings by MAX_PAGE;
    Deployments.deployments by MAX_NODES_PAGE;
    History.events by MAX_PAGE;
    Nodes.nodes by MAX_NODES_PAGE;
    Outbox.messages by MAX_PAGE;
    People.people by MAX_PAGE;
    Tokens.tokens by MAX_PAGE;
    Usage.rows by MAX_NODES_PAGE;
    Views.views by MAX_PAGE;
}

/// A later page is read a little later, so its cards that are free at once are given the first page's moment.
impl List for FreeCards {
    const PAGE: usize = MAX_NODES_PAGE;

    fn len(&self) -> usize {
        self.gpus.len()
    }

    fn keep(&mut self, range: Range<usize>) {
        keep(&mut self.gpus, range);
    }

    fn append(&mut self, mut page: Self) {
        page.gpus
            .iter_mut()
            .filter(|card| card.next_free == Some(page.at))
            .for_each(|card| card.next_free = Some(self.at));
        self.gpus.append(&mut page.gpus);
    }
}

/// The first page of runs has the latest ones, and later pages go back in time. Within a page the oldest run is first.
impl List for Runs {
    fn len(&self) -> usize {
        self.runs.len()
    }

    fn keep(&mut self, range: Range<usize>) {
        let total = self.len();
        keep(&mut self.runs, total - range.end..total - range.start);
    }

    fn append(&mut self, page: Self) {
        self.runs.splice(..0, page.runs);
    }
}

/// If one account was asked for by name, its postings are split into pages. Otherwise the accounts are.
impl List for Accounts {
    fn len(&self) -> usize {
        match &self.accounts[..] {
            [only] if !only.postings.is_empty() => only.postings.len(),
            all => all.len(),
        }
    }

    fn keep(&mut self, range: Range<usize>) {
        match &mut self.accounts[..] {
            [only] if !only.postings.is_empty() => keep(&mut only.postings, range),
            _ => keep(&mut self.accounts, range),
        }
    }

    fn append(&mut self, page: Self) {
        for account in page.accounts {
            match self.accounts.last_mut().filter(|last| last.name == account.name) {
                Some(same) => same.postings.extend(account.postings),
                None => self.accounts.push(account),
            }
        }
    }
}

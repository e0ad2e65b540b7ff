//! Parses the operator's TOML file, and checks it while turning it into [`Controls`].

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::Deserialize;
use toml::Spanned;

use super::controls::{CardClass, Controls, Group, Nodes, Policy, Prices, Project, User};
use super::federation::FederationSettings;
use super::notices::NoticeSettings;
use super::quota::Quota;
use super::service::{Capacity, Monitoring, Running};
use super::sign_in::SignInSettings;
use super::web_address::WebAddress;
use crate::base::diagnostic::{Code, Error, Result, Span, from_toml};
use crate::base::values::{Instant, Interval, Length, Seconds, zone_named};
use crate::planning::booking::Class;
use crate::planning::{MAX_STRIPS, Outage, Repetition, Shelving, Strip, WindowQuota};

const MAX_BYTES: usize = 1 << 20;
/// The key in `first_read` of the time from which notices are sent.
const NOTICES: &str = "notices";

/// The file as it is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    zone: Option<Spanned<String>>,
    cleanup: Option<Length>,
    longest: Option<Length>,
    offer_life: Option<Length>,
    hold: Option<Length>,
    claim_within: Option<Length>,
    idle_limit: Option<Length>,
    retention: Option<Length>,
    move_up_notice: Option<Length>,
    longest_token: Option<Length>,
    url: Option<WebAddress>,
    ssh_host: Option<String>,
    cards: Vec<CardEntry>,
    notices: NoticeSettings,
    sign_in: Option<Spanned<SignInSettings>>,
    group: Vec<Spanned<GroupEntry>>,
    maintenance: Vec<Spanned<Maintenance>>,
    seats: BTreeMap<String, std::num::NonZeroUsize>,
    prices: PriceList,
    quota: Quotas,
    users: BTreeMap<String, User>,
    projects: BTreeMap<String, Project>,
    monitoring: Monitoring,
    capacity: Capacity,
    runs: Running,
    federation: FederationSettings,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct GroupEntry {
    nodes: Option<Spanned<String>>,
    policy: Option<Spanned<String>>,
    cleanup: Option<Length>,
    longest: Option<Length>,
    window: Option<Length>,
    bookings: Option<u64>,
    cpus: Option<u64>,
    borrowing: Option<Factor>,
    strip: Vec<StripEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CardEntry {
    goal: Spanned<String>,
    weight: Option<Factor>,
    gpu_hour: Option<Factor>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StripEntry {
    name: Option<String>,
    share: Factor,
    shelf: Option<Length>,
    price: Option<Factor>,
    classes: Option<Vec<Class>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Maintenance {
    name: Option<String>,
    nodes: Option<Spanned<String>>,
    zone: Option<Spanned<String>>,
    start: Spanned<toml::Value>,
    end: Option<Spanned<toml::Value>>,
    #[serde(rename = "for")]
    length: Option<Length>,
    every: Option<Spanned<String>>,
    until: Option<Spanned<toml::Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PriceList {
    cpu_hour: Factor,
    gpu_hour: Factor,
    lead: Vec<Tier>,
    notice: Option<Length>,
    late_refund: Option<Spanned<Factor>>,
    prepaid: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tier {
    within: Length,
    factor: Factor,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Quotas {
    user: Quota,
    project: Quota,
}

/// A number from 0 to a million, such as a price or a multiplier.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "f64")]
struct Factor(f64);

impl TryFrom<f64> for Factor {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (0.0..=1e6).contains(&number).then_some(Self(number)).ok_or("expected a number from 0 to a million")
    }
}

fn span<T>(value: &Spanned<T>) -> Span {
    Span { start: value.span().start, end: value.span().end }
}

fn bad<T, U>(place: &Spanned<T>, message: impl Into<String>) -> Result<U> {
    Err(Error::new(Code::BadValue, message).at(span(place)))
}

fn nodes(goal: &Option<Spanned<String>>) -> Option<Nodes> {
    goal.as_ref().map(|goal| Nodes { goal: goal.get_ref().clone(), span: span(goal) })
}

fn zone(name: &Option<Spanned<String>>) -> Result<Option<TimeZone>> {
    name.as_ref().map(|name| zone_named(name.get_ref()).map_err(|error| error.at(span(name)))).transpose()
}

impl Default for Controls {
    fn default() -> Self {
        File::default().resolved(Instant(0), &BTreeMap::new()).expect("an empty file is valid")
    }
}

impl Controls {
    /// Parses the operator's file. A relative time such as `sunday 9:00` counts from when its maintenance window was
    /// `first_read`, so that editing the file does not move the window. For a new window it counts from `now`.
    pub fn parse(path: &str, text: &str, now: Instant, first_read: &BTreeMap<String, Instant>) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::new(Code::TooLarge, format!("{path}: a configuration is at most 1 MiB")));
        }
        let file = from_toml::<File>(text);
        file.and_then(|file| file.resolved(now, first_read)).map_err(|error| error.within(path, text))
    }
}

impl Maintenance {
    /// The key by which the window is recognised in a later version of the file.
    fn key(&self) -> String {
        format!(
            "{} from {}",
            self.name.as_deref().unwrap_or_default(),
            self.start.get_ref().as_str().unwrap_or_default()
        )
    }
}

impl File {
    /// Checks the file and fills in its defaults. `earlier` says when each known maintenance window was first read.
    fn resolved(self, now: Instant, earlier: &BTreeMap<String, Instant>) -> Result<Controls> {
        let zone = zone(&self.zone)?;
        let length = |length: Option<Length>| length.map(|it| it.0);
        let positive = |given: Option<Length>| length(given).filter(|it| it.0 > 0);
        // Quota windows and shelves are counted from midnight on a Monday, so that they line up with days and weeks.
        let monday = zone.as_ref().unwrap_or(&TimeZone::UTC).to_timestamp(jiff::civil::date(2024, 1, 1).into());
        let origin = monday.map_or(Instant(0), Instant::from);
        let rest = Spanned::new(0..0, GroupEntry::default());
        let groups = self.group.iter().chain([&rest]).map(|entry| {
            let own = entry.get_ref();
            let cleanup = length(own.cleanup.or(self.cleanup));
            let longest = positive(own.longest.or(self.longest));
            Ok(Group {
                nodes: nodes(&own.nodes),
                policy: policy(entry, origin)?,
                cleanup: cleanup.unwrap_or_default(),
                longest,
            })
        });
        let key = |it: &Spanned<Maintenance>| it.get_ref().key();
        let mut first_read: BTreeMap<_, _> =
            self.maintenance.iter().map(|it| (key(it), earlier.get(&key(it)).copied().unwrap_or(now))).collect();
        let notices_since = self.notices.has_channel().then(|| earlier.get(NOTICES).copied().unwrap_or(now));
        first_read.extend(notices_since.map(|since| (NOTICES.to_owned(), since)));
        if let Some(sign_in) = &self.sign_in
            && let Some(flaw) = sign_in.get_ref().flaw(self.url.as_ref())
        {
            return bad(sign_in, flaw);
        }
        let card_classes = self.cards.iter().map(|entry| CardClass {
            cards: Nodes { goal: entry.goal.get_ref().clone(), span: span(&entry.goal) },
            weight: entry.weight.map_or(1.0, |it| it.0),
            gpu_hour: entry.gpu_hour.unwrap_or(self.prices.gpu_hour).0,
        });
        let card_classes = card_classes.collect();
        let maintenance = self
            .maintenance
            .iter()
            .map(|it| Ok((nodes(&it.get_ref().nodes), outage(it, &zone, first_read[&key(it)])?)));
        let PriceList { cpu_hour, gpu_hour, lead, notice, late_refund, prepaid } = self.prices;
        if let Some(part) = late_refund.as_ref().filter(|part| part.get_ref().0 > 1.0) {
            return bad(part, "a refund is a fraction from 0 to 1");
        }
        let mut lead: Vec<_> = lead.iter().map(|tier| (tier.within.0, tier.factor.0)).collect();
        lead.sort_by_key(|(within, _)| *within);
        let notice = length(notice).unwrap_or_default();
        let late_refund = late_refund.map_or(0.5, |it| it.get_ref().0);
        Ok(Controls {
            offer_life: positive(self.offer_life).unwrap_or(Seconds::DAY),
            hold: positive(self.hold).unwrap_or(Seconds(15 * 60)),
            claim_within: positive(self.claim_within),
            idle_limit: positive(self.idle_limit),
            retention: positive(self.retention),
            move_up_notice: length(self.move_up_notice).unwrap_or(Seconds(30 * 60)),
            longest_token: positive(self.longest_token).unwrap_or(Seconds(90 * Seconds::DAY.0)),
            url: self.url,
            ssh_host: self.ssh_host,
            card_classes,
            notices: self.notices,
            notices_since,
            sign_in: self.sign_in.map(Spanned::into_inner),
            groups: groups.collect::<Result<_>>()?,
            maintenance: maintenance.collect::<Result<_>>()?,
            seats: self.seats.into_iter().map(|(name, seats)| (name.to_lowercase(), seats.get())).collect(),
            prices: Prices { cpu_hour: cpu_hour.0, gpu_hour: gpu_hour.0, lead, notice, late_refund, prepaid },
            user_quota: self.quota.user,
            project_quota: self.quota.project,
            users: self.users,
            projects: self.projects,
            monitoring: self.monitoring,
            capacity: self.capacity.model(),
            runs: self.runs,
            federation: self.federation,
            first_read,
            zone,
        })
    }
}

/// Reads a group's policy, and refuses settings that belong to another policy.
fn policy(entry: &Spanned<GroupEntry>, origin: Instant) -> Result<Policy> {
    let GroupEntry { policy, window, bookings, cpus, borrowing, strip, .. } = entry.get_ref();
    let name = policy.as_ref().map_or("attentive".to_owned(), |name| name.get_ref().to_lowercase());
    let has_limits = bookings.or(*cpus).is_some();
    let has_strips = !strip.is_empty();
    let policy = match (&*name, policy) {
        ("attentive", _) => Policy::Attentive,
        ("share" | "share-based", _) => Policy::Share,
        ("progressive", _) => match window.filter(|window| window.0 >= Seconds::HOUR && has_limits) {
            Some(window) => Policy::Progressive(WindowQuota::new(origin, window.0, *bookings, *cpus)),
            None => {
                return bad(
                    entry,
                    "the progressive policy needs a `window` of an hour or more, and `bookings` or `cpus`",
                );
            }
        },
        ("vshsh", _) if !has_strips || strip.len() > MAX_STRIPS => {
            return bad(entry, format!("the vshsh policy needs from 1 to {MAX_STRIPS} of `[[group.strip]]`"));
        }
        ("vshsh", _) if strip.iter().map(|it| it.share.0).sum::<f64>() > 1.0 + 1e-9 => {
            return bad(entry, "the shares of the strips are fractions that add up to at most 1");
        }
        ("vshsh", _) => {
            let strips = strip.iter().zip(0..).map(|(written, number)| {
                let shelf = written.shelf.map(|length| length.0).filter(|height| height.0 > 0);
                let price = written.price.map_or(1.0, |factor| factor.0);
                let name = written.name.clone().unwrap_or_else(|| (number + 1).to_string());
                (Strip { number, share: written.share.0, shelf, price }, (name, written.classes.clone()))
            });
            let (strips, labels) = strips.unzip();
            Policy::Vshsh(
                Shelving { origin, strips, reserved: Vec::new(), borrowing: borrowing.map(|it| it.0) },
                labels,
            )
        }
        (_, written) => {
            let error = Error::new(Code::UnknownName, format!("`{name}` is not a policy"));
            let error = error.with_help("the policies are attentive, progressive, share and vshsh");
            return Err(error.at(written.as_ref().map_or(span(entry), span)));
        }
    };
    if (has_limits || window.is_some()) && !matches!(policy, Policy::Progressive(_)) {
        return bad(entry, "`window`, `bookings` and `cpus` go with `policy = \"progressive\"`");
    }
    if (has_strips || borrowing.is_some()) && !matches!(policy, Policy::Vshsh(..)) {
        return bad(entry, "strips and `borrowing` go with `policy = \"vshsh\"`");
    }
    Ok(policy)
}

/// Reads a maintenance window. `general` is the zone at the top of the file.
fn outage(entry: &Spanned<Maintenance>, general: &Option<TimeZone>, now: Instant) -> Result<Outage> {
    let own = entry.get_ref();
    let Some(zone) = zone(&own.zone)?.or(general.clone()) else {
        return bad(
            entry,
            "a maintenance window needs a `zone`, of its own or at the top of the file, as in `zone = \"Europe/Paris\"`",
        );
    };
    let time = |value: &Spanned<toml::Value>, now: Instant| match value.get_ref() {
        toml::Value::String(text) => Instant::parse(text, &zone, now).map_err(|error| error.at(span(value))),
        toml::Value::Datetime(it) => Instant::parse(&it.to_string(), &zone, now).map_err(|error| error.at(span(value))),
        _ => bad(value, "expected a time"),
    };
    let start = time(&own.start, now)?;
    let first = match (&own.end, own.length) {
        (Some(end), None) => Interval { start, end: time(end, start)? },
        (None, Some(length)) => Interval::starting(start, length.0),
        _ => return bad(entry, "a maintenance window needs either `end` or `for`"),
    };
    if first.end <= start {
        return bad(entry, "this maintenance window does not end after it starts");
    }
    let repeats = own.every.as_ref().map(|every| {
        match Repetition::parse(every.get_ref(), zone.clone()).filter(|it| it.period() > first.length()) {
            Some(repetition) => Ok(repetition),
            None => bad(every, "`every` is `day`, `week` or a number of either, and is longer than the window"),
        }
    });
    let until = own.until.as_ref().map_or(Ok(Instant::NEVER), |until| time(until, now))?;
    let name = own.name.clone().unwrap_or_else(|| "maintenance".to_owned());
    Ok(Outage { name, first, until, repeats: repeats.transpose()? })
}

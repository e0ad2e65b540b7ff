//! Puts together, for each card, who has booked it and who is using it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;
use nix::unistd::User;

use crate::agent::config::Config;
use crate::agent::gpus::find;
use crate::agent::logins::{find_login, is_system_id};
use crate::agent::reporter::Latest;
use crate::api::enforcement::{BookedCard, CardBooking, CardBookings};
use crate::base::values::is_same_uuid;
use crate::knowledge::import::drivers::{CardUse, Gpu, GpuProcess, IDLE};

/// Programs that hold cards open for the machine's sake, and do nobody's work.
const SERVICES: [&str; 12] = [
    "Xorg",
    "Xwayland",
    "gnome-shell",
    "gnome-remote-desktop-daemon",
    "kwin_wayland",
    "kwin_x11",
    "nvidia-persistenced",
    "nvidia-cuda-mps-server",
    "nv-fabricmanager",
    "nv-hostengine",
    "dcgm-exporter",
    "nvidia-smi",
];

/// One card or slice at one moment.
pub struct Card<'a> {
    pub name: &'a str,
    /// The card as its driver describes it. It is `None` for a slice, and for a card that the driver does not list.
    pub gpu: Option<&'a Gpu>,
    /// What the card is doing. It is `None` if there is no recent reading.
    reading: Option<&'a CardUse>,
    /// The booking that holds the card now.
    pub booking: Option<&'a CardBooking>,
    /// The booking that holds the card now or soon.
    pub next_booking: Option<&'a CardBooking>,
    /// The login of the present booking's owner, if the configuration says which that is.
    pub owner: Option<User>,
    /// The logins of those whom that booking is shared with, as far as the configuration says.
    pub sharers: Vec<User>,
    /// The processes that count as use.
    pub processes: Vec<&'a GpuProcess>,
}

pub fn cards_of<'a>(bookings: &'a CardBookings, latest: &'a Latest, config: &Config, now: Timestamp) -> Vec<Card<'a>> {
    let card = |BookedCard { name, identity, bookings }: &'a BookedCard| {
        let gpu = find(identity, &latest.machine.gpus).filter(|_| !identity.is_slice());
        let address = gpu.and_then(Gpu::address).or(identity.uuid.as_ref());
        let mut readings = latest.recent_uses().iter();
        let reading = address.and_then(|address| readings.find(|it| is_same_uuid(&it.card, address)));
        let next_booking = bookings.iter().find(|booking| now < booking.end);
        let booking = next_booking.filter(|booking| booking.start <= now);
        let login_of = |user: &String| find_login(config.login_of(user).ok()?.name());
        let owner = booking.and_then(|it| login_of(&it.user));
        let sharers = booking.iter().flat_map(|it| &it.sharers).filter_map(login_of).collect();
        let counts = |it: &&GpuProcess| {
            let folder = format!("/proc/{}", it.pid);
            !it.is_graphics && !is_ignored(folder.as_ref(), it.login.as_deref(), it.program.as_deref(), config)
        };
        let processes = reading.iter().flat_map(|it| &it.processes).filter(counts).collect();
        Card { name, gpu, reading, booking, next_booking, owner, sharers, processes }
    };
    bookings.cards.iter().map(card).collect()
}

/// Whether a login's processes are known to be its own. Containers run as root, or under ids that no login has,
/// whoever starts them.
pub fn is_personal(login: &str) -> bool {
    find_login(login).is_some_and(|it| !it.uid.is_root())
}

/// Whether the process with this folder in /proc is a service, or one that the configuration exempts. Anyone can give a
/// program any name, so a person's process is a service only if it runs the system's own file of that name.
pub fn is_ignored(folder: &Path, login: Option<&str>, program: Option<&str>, config: &Config) -> bool {
    let is_system = |login| find_login(login).is_some_and(|it| is_system_id(it.uid.as_raw()));
    let executable = folder.join("exe");
    let is_installed = executable.metadata().is_ok_and(|it| it.uid() == 0)
        && executable.read_link().is_ok_and(|path| SERVICES.iter().any(|name| path.ends_with(name)));
    let is_service =
        is_installed || (program.is_some_and(|name| SERVICES.contains(&name)) && login.is_none_or(is_system));
    is_service || config.cards.ignore.iter().any(|name| [login, program].contains(&Some(name)))
}

impl Card<'_> {
    /// Whether a login is taken for that of the booking's owner, or of one whom it is shared with. With no word from the
    /// configuration, that is the login of the same name.
    pub fn is_owner(&self, login: &str) -> bool {
        match &self.owner {
            Some(owner) => {
                find_login(login).is_some_and(|it| self.sharers.iter().chain([owner]).any(|user| user.uid == it.uid))
            }
            None => self.booking.is_some_and(|it| it.user == login || it.sharers.iter().any(|user| user == login)),
        }
    }

    /// Whether a process may be the owner's. An agent that knows no login for the owner cannot rule anyone out.
    fn may_be_owners(&self, process: &GpuProcess) -> bool {
        self.owner.is_none() || process.login.as_deref().is_none_or(|login| !is_personal(login) || self.is_owner(login))
    }

    /// Whether the owner is at work on the card, as far as can be told.
    pub fn is_used_by_owner(&self) -> bool {
        // An agent in a container may see no processes at all.
        let computes = |it: &CardUse| it.processes.is_empty() && it.utilization.is_some_and(|share| share >= IDLE);
        self.processes.iter().any(|it| self.may_be_owners(it)) || self.reading.is_some_and(computes)
    }

    /// Whether the card does no work, or `None` if that cannot be told. A process that only holds memory does none. The
    /// driver gives no utilisation for a slice, so there any process counts.
    pub fn is_idle(&self) -> Option<bool> {
        // An owner whom someone else keeps from the card is not to lose it for that.
        let reading = self.reading.filter(|_| self.processes.iter().all(|it| self.may_be_owners(it)))?;
        match reading.utilization {
            Some(share) => Some(share < IDLE),
            None if self.gpu.is_none() => Some(self.processes.is_empty()),
            None => None,
        }
    }
}

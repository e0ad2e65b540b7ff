//! Formats the replies to an operator's commands: configuration, accounts, usage, simulations and events.

use jiff::tz::TimeZone;

use super::bookings::bookings;
use super::table::{cell, table};
use crate::api::{Accounts, Configured, Events, Maintenance, Notice, Posting, Score, Simulation, Usage, UsageRow};
use crate::base::diagnostic::counted;
use crate::export::time;

pub fn configured(reply: &Configured, is_dry_run: bool, zone: &TimeZone) -> String {
    let row = |it: &Maintenance| vec![it.name.clone(), time(it.start, zone), time(it.end, zone), it.nodes.to_string()];
    let windows: Vec<_> = reply.maintenance.iter().map(row).collect();
    let hit = counted(reply.hit.len(), "booking");
    let parts = [
        Some(if is_dry_run {
            format!("Nothing was changed. It would affect {hit}.")
        } else {
            format!("Configured. It affects {hit}.")
        }),
        (!reply.hit.is_empty()).then(|| bookings(&reply.hit, zone)),
        (!windows.is_empty()).then(|| table(&["MAINTENANCE", "NEXT START", "END", "NODES"], &windows)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

pub fn accounts(Accounts { accounts }: &Accounts, zone: &TimeZone) -> String {
    if accounts.is_empty() {
        return "No accounts.".to_owned();
    }
    let balances: Vec<_> = accounts.iter().map(|it| vec![it.name.clone(), it.balance.to_string()]).collect();
    let row = |it: &Posting| vec![time(it.at, zone), it.amount.to_string(), cell(it.booking.as_ref()), it.by.clone()];
    let postings: Vec<_> = accounts.iter().flat_map(|account| &account.postings).map(row).collect();
    let postings =
        (!postings.is_empty()).then(|| format!("\n\n{}", table(&["TIME", "CREDITS", "BOOKING", "BY"], &postings)));
    table(&["ACCOUNT", "BALANCE"], &balances) + &cell(postings)
}

pub fn usage(Usage { rows }: &Usage) -> String {
    let row = |UsageRow {
                   name,
                   bookings,
                   no_shows,
                   cpu_hours,
                   gpu_hours,
                   measured_gpu_hours,
                   used_gpu_hours,
                   credits,
                   ..
               }: &UsageRow| {
        let name = if name.is_empty() { "(none)" } else { name };
        vec![
            name.to_owned(),
            bookings.to_string(),
            no_shows.to_string(),
            format!("{cpu_hours:.1}"),
            format!("{gpu_hours:.1}"),
            cell(used_gpu_hours.map(|_| format!("{measured_gpu_hours:.1}"))),
            cell(used_gpu_hours.map(|used| format!("{used:.1}"))),
            credits.to_string(),
        ]
    };
    match &rows[..] {
        [] => "Nothing was booked.".to_owned(),
        _ => table(
            &["NAME", "BOOKINGS", "NO-SHOWS", "CPU HOURS", "GPU HOURS", "MEASURED", "USED", "CREDITS"],
            &rows.iter().map(row).collect::<Vec<_>>(),
        ),
    }
}

pub fn simulation(reply: &Simulation) -> String {
    let row = |Score { policy, acceptance, utilisation, displacement, fairness }: &Score| {
        let [acceptance, utilisation] = [acceptance, utilisation].map(|fraction| format!("{:.1}", 100.0 * fraction));
        vec![policy.clone(), acceptance, utilisation, format!("{displacement:.2}"), format!("{fairness:.3}")]
    };
    let header = ["POLICY", "ACCEPTED %", "UTILISATION %", "DISPLACEMENT h", "FAIRNESS"];
    let nodes = counted(reply.nodes.len(), "node");
    let cpus = counted(reply.nodes.iter().sum::<u64>() as usize, "CPU");
    let skipped = cell((reply.skipped > 0).then(|| format!("; {} more had no run time or no CPUs", reply.skipped)));
    let scores = table(&header, &reply.scores.iter().map(row).collect::<Vec<_>>());
    format!("{} on {nodes} with {cpus}{skipped}\n\n{scores}", counted(reply.jobs, "job"))
}

pub fn events(Events { events, missed, .. }: &Events, zone: &TimeZone) -> String {
    let row = |it: &Notice| {
        let what = match (it.booking.as_ref().zip(it.change), &it.nodes) {
            (Some((id, change)), _) => format!("{id} {change}"),
            _ if let Some(state) = &it.state => {
                format!("{} {state}", cell(it.node.clone().or(it.run.as_ref().map(|id| format!("run {id}")))))
            }
            _ if it.sources.is_empty() => "a backup was restored".to_owned(),
            (_, nodes) => format!(
                "{}: {}",
                it.sources.join(", "),
                nodes.as_ref().map_or("many nodes".to_owned(), |all| counted(all.len(), "node"))
            ),
        };
        vec![it.id.to_string(), time(it.at, zone), what, cell(it.by.as_ref()), cell(it.note.as_ref())]
    };
    let listing = match &events[..] {
        [] => "No events.".to_owned(),
        _ => table(&["ID", "TIME", "WHAT", "BY", "NOTE"], &events.iter().map(row).collect::<Vec<_>>()),
    };
    cell(missed.then_some("Some earlier events are no longer kept.\n\n")) + &listing
}

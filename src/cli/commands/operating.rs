//! The commands for whoever runs the site.

use crate::api::{
    AccountsRequest, AdoptRequest, ConfigureRequest, Configured, EventsRequest, GrantRequest, MaintenanceRequest,
    NetworkRequest, PeerRequest, RestoreRequest, SimulateRequest, TerminateRequest, UsageRequest, operations as op,
};
use crate::base::diagnostic::{Error, Result};
use crate::base::values::{Dimension, zone_named};
use crate::broker::Service;
use crate::cli::args::{Network, OperatorCommand, PeerCommand, Period};
use crate::cli::files;
use crate::cli::print::{self, Printer};

pub fn run(service: &Service, command: OperatorCommand, printer: &mut Printer) -> Result<()> {
    match command {
        OperatorCommand::Configure { file: None, .. } => {
            let file = service.call::<op::ShowConfiguration>(&())?;
            printer.document_or(Some(&file.text), &file, |_| String::new())
        }
        OperatorCommand::Configure { file: Some(path), dry_run } => {
            let request = ConfigureRequest { file: files::read(&path)?, dry_run };
            configured(service, &service.call::<op::Configure>(&request)?, dry_run, printer)
        }
        OperatorCommand::Maintenance { goal, at, duration, until, name, dry_run } => {
            let request = MaintenanceRequest { goal, at, duration, until, name, dry_run };
            configured(service, &service.call::<op::AddMaintenance>(&request)?, dry_run, printer)
        }
        OperatorCommand::Terminate { id, reason } => {
            let booking = service.call::<op::Terminate>(&(id, TerminateRequest { reason }))?;
            let zone = printer.tell_times_in(service.zone()?);
            printer.reply(&booking, |booking| print::booking(booking, None, &zone))
        }
        OperatorCommand::Credits { account, add } => {
            let accounts = match (account, add) {
                (Some(account), Some(add)) => service.call::<op::Grant>(&GrantRequest { account, add })?,
                (account, _) => service.list::<op::ListAccounts>(&AccountsRequest { account })?,
            };
            let zone = service.zone()?;
            printer.reply(&accounts, |accounts| print::accounts(accounts, &zone))
        }
        OperatorCommand::Usage { period: Period { after, before }, by, format } => {
            let request = UsageRequest { after, before, by };
            let usage = service.list::<op::ShowUsage>(&request)?;
            let table = format.map(|_| crate::export::usage_csv(&usage, request.by.as_deref())).transpose()?;
            printer.document_or(table.as_deref(), &usage, print::usage)
        }
        OperatorCommand::Peer(command) => peer(service, command, printer),
        OperatorCommand::Events { after, limit } => {
            let events = service.call::<op::ListEvents>(&EventsRequest { after, limit })?;
            let zone = service.zone()?;
            printer.reply(&events, |events| print::events(events, &zone))
        }
        OperatorCommand::Backup { file, replace } => {
            let backup = service.backup()?;
            files::write_backup(&file, &backup, replace)?;
            let name = file.display().to_string();
            let size = Dimension::Size.rounded(backup.len() as f64);
            printer.reply(&serde_json::json!({ "file": name, "bytes": backup.len() }), |_| format!("{name}: {size}"))
        }
        OperatorCommand::Restore { file, replace } => {
            printer.reply(&service.restore(files::read_backup(&file)?, &RestoreRequest { replace })?, print::status)
        }
        OperatorCommand::Simulate {
            jobs,
            network: Network { brokers: brokers @ Some(_), kinds, neighbours, fanout, exploration, seeds },
            ..
        } => {
            let jobs = jobs.map(|jobs| jobs.try_into().unwrap_or(u32::MAX));
            let request = NetworkRequest { brokers, jobs, kinds, neighbours, fanout, exploration, seeds };
            printer.reply(&service.call::<op::SimulateNetwork>(&request)?, print::network)
        }
        OperatorCommand::Simulate { trace, jobs, seed, nodes, patience, shelf, plot, .. } => {
            let request = SimulateRequest {
                trace: trace.as_deref().map(files::read).transpose()?,
                jobs,
                seed,
                nodes,
                patience,
                shelf,
            };
            let reply = service.call::<op::Simulate>(&request)?;
            if let Some(path) = plot {
                std::fs::write(&path, &reply.plot).map_err(|cause| Error::io(path.display(), &cause))?;
            }
            printer.reply(&reply, print::simulation)
        }
    }
}

fn configured(service: &Service, reply: &Configured, is_dry_run: bool, printer: &mut Printer) -> Result<()> {
    let zone = printer.tell_times_in(reply.zone.as_deref().map_or_else(|| service.zone(), zone_named)?);
    printer.warn(&reply.warnings);
    printer.reply(reply, |reply| print::configured(reply, is_dry_run, &zone))
}

fn peer(service: &Service, command: PeerCommand, printer: &mut Printer) -> Result<()> {
    match command {
        PeerCommand::Add { name, url, confidence, peer_token, view } => {
            let request = PeerRequest { name, url, confidence, peer_token, view };
            let peer = service.call::<op::AddPeer>(&request)?;
            if let Some(error) = peer.error.clone() {
                printer.warn(&[error.about(format!("{} gave no summary", peer.name))]);
            }
            printer.reply(&peer, |peer| print::peers(std::slice::from_ref(peer)))
        }
        PeerCommand::List => printer.reply(&service.call::<op::ListPeers>(&())?, |it| print::peers(&it.peers)),
        PeerCommand::Reconcile => printer.reply(&service.call::<op::Reconcile>(&())?, |it| print::peers(&it.peers)),
        PeerCommand::Adopt { id, owner, project } => {
            let zone = printer.tell_times_in(service.zone()?);
            let booking = service.call::<op::Adopt>(&(id, AdoptRequest { owner, project }))?;
            printer.reply(&booking, |it| print::booking(it, None, &zone))
        }
        PeerCommand::Remove { name } => {
            let peer = service.call::<op::RemovePeer>(&*name)?;
            printer.warn(&peer.warnings);
            printer.reply(&peer, |it| format!("{}: removed", it.name))
        }
    }
}

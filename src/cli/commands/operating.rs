//! The commands for whoever runs the site.

use crate::api::{AccountsRequest, ConfigureRequest, GrantRequest, SimulateRequest, TerminateRequest, UsageRequest};
use crate::broker::Broker;
use crate::cli::args::{OperatorCommand, Period};
use crate::cli::files;
use crate::cli::print::{self, Printer};
use crate::cli::service::Service;
use crate::diagnostic::{Error, Result};

pub fn run(service: &Service, command: OperatorCommand, printer: &mut Printer) -> Result<()> {
    match command {
        OperatorCommand::Configure { file: None, .. } => {
            let file = service.call("GET /v1/configuration", &(), |broker, ()| broker.configuration())?;
            printer.document_or(Some(&file.text), &file, |_| String::new())
        }
        OperatorCommand::Configure { file: Some(path), dry_run } => {
            let request = ConfigureRequest { file: files::read(&path)?, dry_run };
            let (reply, zone) = (service.call("POST /v1/configuration", &request, Broker::configure)?, service.zone()?);
            printer.warn(&reply.warnings);
            printer.reply(&reply, |reply| print::configured(reply, dry_run, &zone))
        }
        OperatorCommand::Terminate { id, reason } => {
            let (booking, zone) =
                (service.amend("terminate", &id, &TerminateRequest { reason }, Broker::terminate)?, service.zone()?);
            printer.reply(&booking, |booking| print::booking(booking, &zone))
        }
        OperatorCommand::Credits { account, add } => {
            let accounts = match (account, add) {
                (Some(account), Some(add)) => {
                    service.call("POST /v1/grants", &GrantRequest { account, add }, Broker::grant)?
                }
                (account, _) => service.call("GET /v1/accounts", &AccountsRequest { account }, Broker::accounts)?,
            };
            let zone = service.zone()?;
            printer.reply(&accounts, |accounts| print::accounts(accounts, &zone))
        }
        OperatorCommand::Usage { period: Period { after, before }, by } => printer
            .reply(&service.call("GET /v1/usage", &UsageRequest { after, before, by }, Broker::usage)?, print::usage),
        OperatorCommand::Simulate { trace, jobs, seed, nodes, patience, shelf, plot } => {
            let request = SimulateRequest {
                trace: trace.as_deref().map(files::read).transpose()?,
                jobs,
                seed,
                nodes,
                patience,
                shelf,
            };
            let reply = service.call("POST /v1/simulations", &request, Broker::simulate)?;
            if let Some(path) = plot {
                std::fs::write(&path, &reply.plot).map_err(|cause| Error::io(path.display(), &cause))?;
            }
            printer.reply(&reply, print::simulation)
        }
    }
}

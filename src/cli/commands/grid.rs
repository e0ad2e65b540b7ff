//! The commands for agents, nodes and deployments.

use std::time::Duration;

use super::{DONE, runs};
use crate::agent::{Config, Foreground, report_once, run_agent};
use crate::api::pages::Everything;
use crate::api::{
    AuthorizationRequest, DeployRequest, Deployment, DeploymentState, Deployments, DrainRequest, Drained, NodesRequest,
    ResumeRequest, RunsRequest, operations as op,
};
use crate::base::diagnostic::{Code, Error, Result, counted};
use crate::broker::{Perform, Service, load_is_read_only};
use crate::cli::args::{Deploy, GridCommand};
use crate::cli::files::read_config;
use crate::cli::print::{self, Printer};

/// The timeout of an agent's requests, so that a broker that hangs is treated as unreachable.
const AGENT_TIMEOUT: Duration = Duration::from_secs(60);

/// Runs a command for agents, runs or deployments, and returns the exit status.
pub fn run(service: &Service, command: GridCommand, printer: &mut Printer) -> Result<u8> {
    // An agent does not ask the broker for its time zone, because the agent must be able to start while its server is
    // down, and it prints no times.
    let is_agent = matches!(command, GridCommand::Agent { .. });
    let zone = &if is_agent { jiff::tz::TimeZone::UTC } else { printer.tell_times_in(service.zone()?) };
    match command {
        GridCommand::Run(arguments) => return runs::run(service, *arguments, printer),
        GridCommand::Logs { id } => runs::logs(service, &id, printer),
        GridCommand::Runs { id: Some(id), .. } => {
            printer.reply(&service.call::<op::ShowRun>(&*id)?, |it| print::run(it, zone))
        }
        GridCommand::Runs { all, owner, limit, .. } => printer
            .reply(&service.list::<op::ListRuns>(&RunsRequest { all, owner, limit })?, |it| print::runs(it, zone)),
        GridCommand::Deploy(arguments) => deploy::<op::Deploy>(service, arguments, false, printer),
        GridCommand::Undeploy(arguments) => deploy::<op::Undeploy>(service, arguments.what, arguments.force, printer),
        GridCommand::Deployments => printer.reply(&deployments(service)?, |it| print::deployments(it, zone)),
        GridCommand::Nodes { goal } => printer
            .reply(&service.list::<op::ListNodes>(&NodesRequest { goal, ..NodesRequest::default() })?, print::nodes),
        GridCommand::Drain { node, gpu, reason } => {
            drained(&service.call::<op::Drain>(&DrainRequest { node, gpu, reason, dry_run: false })?, printer)
        }
        GridCommand::Resume { node, gpu } => {
            drained(&service.call::<op::Resume>(&ResumeRequest { node, gpu })?, printer)
        }
        GridCommand::Authorize { user, node, or_unbooked } => {
            let reply = service.call::<op::Authorize>(&AuthorizationRequest { user, node, or_unbooked })?;
            printer.reply(&reply, |it| it.reason.clone())?;
            return Ok(if reply.allowed { DONE } else { Code::NoSlot.exit_status() });
        }
        GridCommand::Agent { config, node, once } => {
            let mut config = read_config(&config)?;
            config.node = node.or(config.node);
            agent(service, &config, once, printer)
        }
    }
    .map(|()| DONE)
}

fn agent(service: &Service, config: &Config, is_once: bool, printer: &mut Printer) -> Result<()> {
    let service = &match service {
        Service::Remote(client) => Service::Remote(client.for_machine().within(AGENT_TIMEOUT)),
        Service::Scratch(_) => return Err(load_is_read_only()),
        Service::Local(_) => service.clone(),
    };
    if !is_once {
        printer.start_log(printer.is_json());
        let broker = service.broker().cloned();
        let close = move || broker.map_or(Ok(()), |broker| broker.close());
        return run_agent(service, config, || close().map_or_else(|error| Printer::new(false).fail(&error), |()| DONE));
    }
    let pass = report_once(service, config)?;
    printer.warn(&pass.warnings);
    printer.reply(&pass, |pass| {
        let sources = pass.sources.iter().map(|(name, nodes)| format!("{name}: {}\n", counted(*nodes, "node")));
        sources.chain(pass.node.iter().map(|node| format!("Reported on {node}.\n"))).collect()
    })
}

fn deployments(service: &Service) -> Result<Deployments> {
    service.list::<op::ListDeployments>(&Everything {})
}

/// Asks for an install or a removal, and unless the user detaches, waits until it is done.
fn deploy<O: Perform<Request = DeployRequest, Reply = Deployment>>(
    service: &Service,
    Deploy { activity, node, detach, config }: Deploy,
    force: bool,
    printer: &mut Printer,
) -> Result<()> {
    let see_through = |node: String, foreground: Option<&Foreground<'_, '_>>| {
        let request =
            DeployRequest { activity: activity.clone(), node, force, worker: foreground.map(|it| it.name.clone()) };
        let asked = service.call::<O>(&request)?;
        loop {
            if let Some(foreground) = foreground {
                foreground.tend()?;
            }
            let mut all = deployments(service)?.deployments;
            all.retain(|it| (&it.activity, &it.node) == (&asked.activity, &asked.node));
            match all.first() {
                Some(Deployment { failure: Some(cause), .. }) if asked.state != DeploymentState::Deployed => {
                    return Err(Error::new(Code::Io, format!("on {}: {cause}", asked.node)));
                }
                Some(it) if matches!(it.state, DeploymentState::Installing | DeploymentState::Removing) && !detach => {}
                _ => return Ok(Deployments { deployments: all, recipes: Default::default() }),
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    };
    let reply = match (node, service.broker()) {
        (Some(node), _) => see_through(node, None)?,
        (None, Some(broker)) => {
            Foreground::with(broker, &read_config(&config)?, None, |it| see_through(it.node.to_owned(), Some(it)))?
        }
        (None, None) => {
            return Err(Error::new(Code::BadRequest, "with `--server`, name the node with `--node`"));
        }
    };
    let zone = service.zone()?;
    printer.reply(&reply, |it| {
        if it.deployments.is_empty() { format!("{activity}: removed") } else { print::deployments(it, &zone) }
    })
}

fn drained(reply: &Drained, printer: &mut Printer) -> Result<()> {
    printer.warn(&reply.warnings);
    printer.reply(reply, print::drained)
}

//! How to get to work in a forwarded booking.

use super::part::Part;
use super::service::Federation;
use crate::api::lending::BookingChange;
use crate::api::{Caller, Environment, NodeEnvironment};
use crate::base::diagnostic::{Code, Error, Result};

/// The variables that a lender may set. They end up in a user's shell, so it must not set just any.
const VARIABLE_PREFIXES: [&str; 7] = [
    "GRIDMATCH_BOOKING",
    "GRIDMATCH_NODES",
    "GRIDMATCH_CPUS",
    "GRIDMATCH_GPUS",
    "CUDA_DEVICE_ORDER",
    "SBATCH_",
    "SLURM_",
];

fn may_be_set(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    let is_known =
        name.ends_with("_VISIBLE_DEVICES") || VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    is_plain && is_known
}

impl Federation {
    /// Says how to work in a booking. For a forwarded one, each lender is asked.
    pub fn environment(&self, caller: &Caller, id: &str) -> Result<Environment> {
        let Some(delegation) = self.delegation(id)? else { return self.bookings.environment(caller, id) };
        caller.check_owner(id, &delegation.owner)?;
        let mut coordinator = self.coordinate(delegation, None)?;
        let booking = coordinator.show()?;
        let now = coordinator.now();
        let standing: Vec<_> = coordinator.delegation.wanted().filter(|part| part.stands(now)).cloned().collect();
        let mut environments = Vec::new();
        let mut obstacles = Vec::new();
        for part in &standing {
            let seen = coordinator.send(part, &BookingChange::Environment, None);
            match seen.map(|seen| (seen.environment, seen.login)) {
                Ok((Some(environment), _)) if part.is_here() => environments.push(environment),
                Ok((Some(environment), Some(login))) => environments.push(from_afar(environment, part, &login)),
                Ok(_) => obstacles.push(Error::new(Code::Forbidden, coordinator.delegation.lack_of_login(part))),
                Err(error) => obstacles.push(error),
            }
        }
        let joined = environments.into_iter().reduce(|mut all, other| {
            all.nodes.extend(other.nodes);
            all.warnings.extend(other.warnings);
            all
        });
        let Some(mut environment) = joined else {
            let cause = booking.problem.unwrap_or_else(|| format!("it is {}", booking.state));
            let unusable = Error::new(Code::Conflict, format!("`{id}` cannot be used: {cause}"));
            return Err(obstacles.into_iter().next().unwrap_or(unusable));
        };
        environment.id = booking.id;
        environment.warnings.extend(obstacles.iter().map(|error| error.message().to_owned()));
        environment.warnings.extend(booking.problem.map(|problem| format!("it is at risk: {problem}")));
        Ok(environment)
    }
}

/// A lender's environment, as it serves a user who has to log in there first.
fn from_afar(mut environment: Environment, part: &Part, login: &str) -> Environment {
    for NodeEnvironment { broker, host, variables, unset, path, launcher, .. } in &mut environment.nodes {
        *broker = Some(part.broker());
        *host = format!("{login}@{host}");
        variables.retain(|name, _| may_be_set(name));
        unset.retain(|name| may_be_set(name));
        path.retain(|folder| folder.starts_with('/') && !folder.contains(':'));
        if launcher.first().is_some_and(|program| program != "srun") {
            launcher.clear();
        }
    }
    environment
}

//! Whether Slurm lets a user do what was booked: the user's login, and whether that may submit the booking's jobs.

use jiff::Timestamp;

use super::commands::{PLAIN_TIMES, time_argument};
use super::state::Slurm;
use crate::agent::logins::Logins;
use crate::agent::process::Call;
use crate::api::enforcement::Reservation;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Seconds;
use crate::export::job_options;
use crate::planning::booking::JobShape;

impl Slurm<'_> {
    pub(super) fn login_of(&self, user: &str) -> Result<String> {
        let login = self.config.login_of(user)?.name().to_owned();
        if login == self.setup.operator && !self.config.users.contains_key(user) {
            return Err(Error::new(
                Code::Forbidden,
                format!("`{login}` is Slurm's own login, which `same_login` gives to nobody"),
            ));
        }
        Ok(login)
    }

    /// Asks Slurm whether it would take each of the jobs that a reservation is for. That finds the limits which only
    /// its accounting or its plugins know.
    pub(super) fn try_jobs(&self, reservation: &Reservation) -> Result<()> {
        let login = self.login_of(&reservation.user)?;
        let time_left = Seconds(reservation.end.as_second() - reservation.start.max(Timestamp::now()).as_second());
        for job in &reservation.jobs {
            self.check_groups(job, &login)?;
            // An agent that may reserve but may not change user has no way to ask.
            if self.logins().call(&reservation.user, &["true"])?.output().is_err() {
                continue;
            }
            let mut options = job_options(job, job.minutes(time_left));
            options.push(format!("--begin={}", time_argument(reservation.start)));
            let words = ["sbatch", "--test-only", "--wrap=true"].into_iter().chain(options.iter().map(String::as_str));
            let call = self.logins().call(&reservation.user, &Vec::from_iter(words))?;
            call.with(PLAIN_TIMES)
                .output()
                .map_err(|error| error.about(format!("Slurm would refuse a job of {login}")))?;
        }
        Ok(())
    }

    /// Checks the partition's `AllowGroups`, which `sbatch --test-only` does not in every version.
    fn check_groups(&self, job: &JobShape, login: &str) -> Result<()> {
        let partition = self.partitions.iter().find(|it| it.limits.name == job.partition);
        let Some(allowed) = partition.map(|it| &it.groups).filter(|groups| !groups.is_empty()) else { return Ok(()) };
        let own = Call::of(["id", "-Gn", "--", login]).output()?;
        if login == "root" || own.split_whitespace().any(|group| allowed.iter().any(|it| it == group)) {
            return Ok(());
        }
        Err(Error::new(
            Code::Forbidden,
            format!("{login} is in no group that may use the partition `{}`", job.partition),
        ))
    }

    pub(super) fn logins(&self) -> Logins<'_> {
        Logins::Mapped(self.config)
    }
}

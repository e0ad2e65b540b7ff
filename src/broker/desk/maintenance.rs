//! Closing nodes for a while, without editing the operator's file by hand.

use super::Stock;
use crate::api::{ConfigureRequest, Configured, File, MaintenanceRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval, Seconds, Side, TermId};
use crate::broker::Broker;

impl Broker {
    /// Adds a maintenance window to the end of the operator's file.
    pub fn add_maintenance(&self, request: &MaintenanceRequest) -> Result<Configured> {
        let start = self.instant(request.at.as_deref())?.unwrap_or(self.now());
        let end = match (&request.until, &request.duration) {
            (Some(until), None) => Instant::parse_near(until, &self.zone()?, self.now(), Side::After(start))?,
            (None, Some(length)) => start + Seconds::parse(length)?,
            _ => return Err(Error::new(Code::BadRequest, "give either `until` or `for`")),
        };
        // A string of JSON is one of TOML too.
        let name = request.name.as_deref().unwrap_or(&request.goal);
        let [name, nodes] = [name, &request.goal].map(serde_json::Value::from);
        let File { path, text, .. } = self.configuration()?;
        let text = format!(
            "{text}\n[[maintenance]]\nname = {name}\nnodes = {nodes}\nzone = \"UTC\"\nstart = {start}\nend = {end}\n"
        );
        self.configure(&ConfigureRequest { file: File::new(path, text), dry_run: request.dry_run })
    }
}

impl Stock {
    /// Whether a maintenance window covers the node at some time in the interval.
    pub(in crate::broker) fn is_closed(&self, node: TermId, interval: Interval) -> bool {
        let mut windows = self.regimes[self.regime(node)].maintenance.iter();
        windows.any(|at| self.settings.controls.maintenance[*at].1.during(interval).next().is_some())
    }
}

//! Writes a report of usage as CSV.

use super::spreadsheet::spreadsheet;
use crate::api::Usage;
use crate::base::diagnostic::{Code, Error, Result};

const FIGURES: [&str; 7] =
    ["bookings", "no_shows", "cpu_hours", "gpu_hours", "measured_gpu_hours", "used_gpu_hours", "credits"];

/// `by` is what the request grouped the rows by, and gives the first columns.
pub fn usage_csv(usage: &Usage, by: Option<&str>) -> Result<String> {
    let by = by.unwrap_or("user").to_lowercase();
    let groupings: Vec<_> = by.split(',').map(str::trim).collect();
    let write = || -> Result<String, Box<dyn std::error::Error>> {
        let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
        writer.write_record(groupings.iter().chain(&FIGURES))?;
        for row in &usage.rows {
            let names = groupings.iter().map(|grouping| row.by.get(*grouping).cloned().unwrap_or_default());
            let hours = [Some(row.cpu_hours), Some(row.gpu_hours), Some(row.measured_gpu_hours), row.used_gpu_hours];
            let hours = hours.map(|hours| hours.map(|it| format!("{it:.2}")).unwrap_or_default());
            let counts = [row.bookings, row.no_shows].map(|count| count.to_string());
            writer.write_record(names.chain(counts).chain(hours).chain([row.credits.to_string()]))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    };
    spreadsheet(&write().map_err(|cause| Error::new(Code::Internal, cause.to_string()))?)
}

//! Runs `check`.

use crate::api::{CheckVerdict, LoadRequest, operations as op};
use crate::base::diagnostic::{Code, Error, Result, counted};
use crate::broker::Service;
use crate::cli::print::Printer;

/// Checks files without loading them, and returns the exit status.
pub fn run(service: &Service, request: &LoadRequest, printer: &mut Printer) -> Result<u8> {
    let reply = service.call::<op::Check>(request)?;
    printer.warn(&reply.warnings);
    let verdict =
        reply.verdict.ok_or_else(|| Error::new(Code::Unsupported, "the server is too old to give a verdict"))?;
    let files: Vec<_> = request.files.iter().map(|file| file.path.as_str()).collect();
    printer.document_or(reply.report.as_deref(), &reply, |_| format!("{}: {}", files.join(", "), summary(verdict)))?;
    Ok(if verdict.passed { 0 } else { Code::BadValue.exit_status() })
}

fn summary(verdict: CheckVerdict) -> String {
    let mut parts = Vec::new();
    if verdict.passed {
        parts.push("no mistakes found".to_owned());
    }
    let faults = [
        (verdict.mistakes, "mistake"),
        (verdict.violations, "violation"),
        (verdict.shape_warnings, "shape warning"),
        (verdict.ignored, "ignored part"),
    ];
    parts.extend(faults.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)));
    if verdict.shapes > 0 && verdict.violations + verdict.shape_warnings == 0 {
        parts.push(format!("{} met", counted(verdict.shapes, "shape")));
    }
    if verdict.expectations > 0 {
        let met = verdict.expectations - verdict.unmet;
        parts.push(format!("{met} of {} met", counted(verdict.expectations, "expectation")));
    }
    parts.join(", ")
}

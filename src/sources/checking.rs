//! Judges files together with the database, without loading them.

use std::cell::Cell;
use std::sync::Arc;

use super::expectations::Examiner;
use super::findings::undeclared_in_file;
use super::names::source_name;
use super::service::SourceService;
use crate::api::{Caller, CheckVerdict, LoadRequest, Loaded};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::shacl;

use crate::snapshot::Snapshot;

/// How many violations are reported in full. The rest are counted, and the standard report has them all.
const MAX_VIOLATIONS_SHOWN: usize = 50;

impl SourceService {
    /// Looks for mistakes in the files, validates them and the database against all shapes, and tests the expectations
    /// among them. Nothing is changed.
    pub fn check(&self, caller: &Caller, request: &LoadRequest) -> Result<Loaded> {
        let (expectations, files): (Vec<_>, Vec<_>) =
            request.files.iter().cloned().partition(|file| request.holds_expectations(file));
        let (mut reply, snapshot) = if files.is_empty() && !expectations.is_empty() {
            (Loaded::default(), self.snapshot()?)
        } else {
            self.load_on_trial(caller, &LoadRequest { files, strict: false, report: false, ..request.clone() })?
        };
        let ignored = reply.warnings.iter().filter(|warning| is_ignored_input(warning)).count();
        // Two names for one class may well be meant.
        let remarks = reply.warnings.iter().filter(|warning| warning.code() == Code::Equivalent).count();
        let mut verdict =
            CheckVerdict { ignored, mistakes: reply.warnings.len() - ignored - remarks, ..CheckVerdict::default() };

        let shapes = shacl::read_shapes(&snapshot.store);
        let deadline = caller.deadline.within(self.options.query_time, "validation");
        let validation = shacl::validate(&snapshot.store, &shapes, &deadline)?;
        verdict.shapes = shapes.with_targets();
        verdict.violations = validation.violations();
        verdict.shape_warnings = validation.milder_results();
        reply.warnings.extend(shacl::warnings(&validation, MAX_VIOLATIONS_SHOWN));
        reply.report = request.report.then(|| shacl::report(&validation));

        let matcher = self.matcher.separate();
        let examiner = Examiner { matcher: &matcher, caller, snapshot: &snapshot };
        for outcome in expectations.iter().flat_map(|file| examiner.test_all(file)) {
            verdict.expectations += 1;
            if let Err(failure) = outcome {
                verdict.unmet += 1;
                reply.warnings.push(failure);
            }
        }

        let faults = verdict.mistakes + verdict.violations + verdict.unmet;
        let lesser_faults = verdict.ignored + verdict.shape_warnings;
        verdict.passed = faults == 0 && (lesser_faults == 0 || !request.strict);
        Ok(Loaded { verdict: Some(verdict), consequences: None, ..reply })
    }

    /// Returns what is to be said of the files, apart from violations, and the snapshot that loading them would give.
    fn load_on_trial(&self, caller: &Caller, request: &LoadRequest) -> Result<(Loaded, Arc<Snapshot>)> {
        let outcome = Cell::new(None);
        let mut reply = self.load_with(caller, request, false, true, |next| outcome.set(Some(next.clone())))?.reply;
        let snapshot = outcome.take().ok_or_else(|| Error::new(Code::Internal, "a dry run gave no snapshot"))?;
        // A load reports only the new violations. A check goes on to report them all.
        reply.warnings.retain(|warning| ![Code::ShapeViolation, Code::ShapeWarning].contains(&warning.code()));
        for file in &request.files {
            let source = source_name(request.source.as_deref(), &file.path)?;
            reply.warnings.extend(undeclared_in_file(&snapshot, &source, file));
        }
        Ok((reply, Arc::new(snapshot)))
    }
}

/// Whether a warning is about valid input that goes unused, and not about a mistake.
fn is_ignored_input(warning: &Error) -> bool {
    [Code::Unsupported, Code::NotFound, Code::Unclassified].contains(&warning.code())
}

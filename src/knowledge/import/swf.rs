//! Reads job traces in the Standard Workload Format: a header of `;` comments, and 18 numbers for each job.

use super::File;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Seconds};

const FIELDS: usize = 18;
/// The positions, from 0, of the fields that are used: the time of submission, the run time, the processors allocated and
/// requested, the time requested, and the user.
const USED_FIELDS: [usize; 6] = [1, 3, 4, 7, 8, 11];
/// The limit on the magnitude of a field that is used. It is far above any real time or count, and far below overflow.
/// Other fields may be larger, such as a job's memory.
const LARGEST: f64 = 1e11;

pub struct Trace {
    /// The jobs, in order of submission.
    pub jobs: Vec<Job>,
    /// How many jobs were left out because they have no run time, no processors or no time of submission.
    pub skipped: usize,
    /// The number of processors of the traced machine, if the header states it as `MaxProcs`.
    pub processors: Option<u64>,
}

pub struct Job {
    pub user: i64,
    pub submitted: Instant,
    /// The start time that the job's user wants.
    pub wanted: Instant,
    pub cpus: u64,
    /// The wall time that was requested, or the run time if the job ran for longer.
    pub booked: Seconds,
    /// The job's actual run time, which is never longer than `booked`.
    pub used: Seconds,
}

/// Reads a trace, and stops after its first `limit` usable jobs.
pub fn read(file: File<'_>, limit: usize) -> Result<Trace> {
    let mut trace = Trace { jobs: Vec::new(), skipped: 0, processors: None };
    for line in file.text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if let Some(comment) = line.strip_prefix(';') {
            let size = comment.split_once(':').filter(|(key, _)| key.trim().eq_ignore_ascii_case("MaxProcs"));
            trace.processors =
                size.and_then(|(_, count)| count.trim().parse().ok()).filter(|count| *count > 0).or(trace.processors);
        } else if trace.jobs.len() == limit {
            break;
        } else if let Some(job) = job(file, line)? {
            trace.jobs.push(job);
        } else {
            trace.skipped += 1;
        }
    }
    if trace.jobs.is_empty() {
        return Err(Error::new(
            Code::BadValue,
            format!("{}: there is no job with a run time and processors", file.path),
        ));
    }
    trace.jobs.sort_by_key(|job| job.submitted);
    Ok(trace)
}

/// Parses one line. Returns `None` for a job that has no run time, no processors or no time of submission.
fn job(file: File<'_>, line: &str) -> Result<Option<Job>> {
    let number = |(at, word): (usize, &str)| match word.parse::<f64>() {
        Ok(number) if number.abs() < LARGEST || !USED_FIELDS.contains(&at) => Ok(number.ceil() as i64),
        Ok(_) => Err(file.error(Code::BadValue, format!("`{word}` is out of range"), word)),
        Err(_) => Err(file.error(Code::Syntax, format!("`{word}` is not a number"), word)),
    };
    let fields = line.split_whitespace().take(FIELDS).enumerate().map(number).collect::<Result<Vec<_>>>()?;
    let [_, submitted, _, used, allocated, _, _, requested, booked, _, _, user, _, _, _, _, _, _] = fields[..] else {
        return Err(file.error(
            Code::Syntax,
            format!("a job has {FIELDS} fields, and this has {}", fields.len()),
            line,
        ));
    };
    let cpus = if allocated > 0 { allocated } else { requested };
    let start = Instant(submitted);
    Ok((cpus > 0 && used > 0 && submitted >= 0).then(|| Job {
        user,
        submitted: start,
        wanted: start,
        cpus: cpus as u64,
        booked: Seconds(booked.max(used)),
        used: Seconds(used),
    }))
}

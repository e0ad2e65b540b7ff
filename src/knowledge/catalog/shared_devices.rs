//! Restates an OWL intersection as a goal. In OWL one device may meet several restrictions, while two clauses of a goal
//! need two devices. So each way of sharing devices becomes an alternative, and those with the fewest devices come first.

use super::goal_size::{MAX_ALTERNATIVES, check_size};
use super::{Condition, Part, Taxonomy, alternatives};
use crate::base::diagnostic::{Code, Error, Result};

/// Clauses that all hold, with no device serving two.
type Way = Vec<Condition>;

/// Returns a condition that holds if each of `conditions` does, whichever devices they use.
pub(super) fn sharing_devices(taxonomy: Taxonomy<'_>, conditions: Vec<Condition>) -> Result<Condition> {
    let (on_devices, mut others): (Vec<_>, Vec<_>) = conditions.iter().cloned().partition(|it| it.device_clauses() > 0);
    if on_devices.len() < 2 {
        return Ok(Condition::all(conditions.into_iter().flat_map(Condition::into_clauses).collect()));
    }
    let mut ways = vec![Way::new()];
    for condition in &on_devices {
        check_size(std::slice::from_ref(condition), &[])?;
        let mut joined = Vec::new();
        for own in alternatives([condition]) {
            for way in &ways {
                Sharing { taxonomy, found: &mut joined }.join(way.clone(), &own, Way::new())?;
            }
        }
        ways = joined;
    }
    ways.sort_by_key(|way| way.iter().filter_map(device_part).map(|part| part.count).sum::<u32>());
    others.push(Condition::any(ways.into_iter().map(Condition::all).collect()));
    Ok(Condition::all(others.into_iter().flat_map(Condition::into_clauses).collect()))
}

fn device_part(condition: &Condition) -> Option<&Part> {
    if let Condition::Has(part) = condition { Some(part).filter(|part| part.role.is_device) } else { None }
}

struct Sharing<'a> {
    taxonomy: Taxonomy<'a>,
    found: &'a mut Vec<Way>,
}

impl Sharing<'_> {
    /// Finds each way to meet `earlier` and `later` together. The devices of `settled` can be shared no further.
    fn join(&mut self, earlier: Way, later: &[&Condition], mut settled: Way) -> Result<()> {
        let Some((next, rest)) = later.split_first() else {
            if self.found.len() == MAX_ALTERNATIVES {
                let message = format!("its restrictions can share devices in more than {MAX_ALTERNATIVES} ways");
                return Err(Error::new(Code::TooLarge, message));
            }
            self.found.push([earlier, settled].concat());
            return Ok(());
        };
        match device_part(next) {
            Some(part) => self.share(part.clone(), 0, earlier, rest, settled),
            None => {
                settled.push((*next).clone());
                self.join(earlier, rest, settled)
            }
        }
    }

    /// Tries each number of devices that `part` could share with each clause of `earlier` from the position `from` on.
    fn share(&mut self, part: Part, from: usize, earlier: Way, later: &[&Condition], mut settled: Way) -> Result<()> {
        let is_same_role =
            |clause: &Condition| device_part(clause).is_some_and(|it| it.role.term.id == part.role.term.id);
        let next = (from..earlier.len()).find(|at| part.count > 0 && is_same_role(&earlier[*at]));
        let Some((at, other)) = next.and_then(|at| Some((at, device_part(&earlier[at])?))) else {
            settled.extend((part.count > 0).then_some(Condition::Has(part)));
            return self.join(earlier, later, settled);
        };
        let most = part.count.min(other.count);
        // If every device of the only other clause suits this one too, sharing fewer can never help.
        let is_only = earlier.iter().filter(|clause| is_same_role(clause)).count() == 1
            && settled.iter().chain(later.iter().copied()).all(|it| !is_same_role(it));
        let is_nested = self.plainly_implies(other, &part) || self.plainly_implies(&part, other);
        let fewest = if is_only && is_nested { most } else { 0 };
        for shared in (fewest..=most).rev() {
            let mut earlier = earlier.clone();
            let mut settled = settled.clone();
            settled.extend((shared > 0).then(|| Condition::Has(Part { count: shared, ..self.both(other, &part) })));
            let left = other.count - shared;
            earlier.splice(at..=at, (left > 0).then(|| Condition::Has(Part { count: left, ..other.clone() })));
            let rest = Part { count: part.count - shared, ..part.clone() };
            self.share(rest, at + usize::from(left > 0), earlier, later, settled)?;
        }
        Ok(())
    }

    /// The clause that asks for devices which suit both clauses.
    fn both(&self, first: &Part, second: &Part) -> Part {
        let mut conditions: Vec<_> =
            first.conditions.iter().filter(|it| !self.follows(it, &second.conditions)).cloned().collect();
        let further: Vec<_> = second.conditions.iter().filter(|it| !self.follows(it, &conditions)).cloned().collect();
        conditions.extend(further);
        conditions.sort_by_key(|it| !matches!(it, Condition::Is(..)));
        Part { conditions, ..first.clone() }
    }

    fn plainly_implies(&self, given: &Part, wanted: &Part) -> bool {
        wanted.conditions.iter().all(|condition| self.follows(condition, &given.conditions))
    }

    /// Whether one of `given` is the same as `wanted`, or is a subclass of it.
    fn follows(&self, wanted: &Condition, given: &[Condition]) -> bool {
        given.iter().any(|given| match (given, wanted) {
            (Condition::Is(given, _), Condition::Is(wanted, _)) => self.taxonomy.is_under(given.id, wanted.id),
            _ => format!("{given:#}") == format!("{wanted:#}"),
        })
    }
}

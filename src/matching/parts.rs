//! Judges clauses that ask for parts: how many of a node's parts qualify, and which device serves which clause.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::judge::Judge;
use super::verdict::Verdict;
use crate::api::Degree;
use crate::base::assignment::Assignment;
use crate::base::links::confinements;
use crate::knowledge::catalog::{Condition, Flex, Part, Profile};

/// The most devices that are each tried alone for a flexible clause on linked devices.
const MAX_LONE_DEVICES: usize = 16;

/// Returns a part clause's own flexibility, or else that of the enclosing part clause.
fn flex_of(part: &Part, outer_flex: Option<Flex>) -> Option<Flex> {
    part.flex.or(outer_flex)
}

/// Returns the verdict on a node that has only `found` of the parts that the clause asks for.
fn shortfall(part: &Part, outer_flex: Option<Flex>, found: u32) -> Verdict {
    match part.count.saturating_sub(found) {
        0 => Verdict::EXACT,
        gap => Verdict::missed_by(flex_of(part, outer_flex), gap.into(), part.count.into()),
    }
}

/// Returns the verdict that devices which the node's sources could not read would allow.
fn with_unlisted(part: &Part, profile: &Profile) -> Verdict {
    if part.role.is_device && profile.may_have_more(part.role.term.id) { Verdict::POSSIBLE } else { Verdict::NONE }
}

impl Judge<'_> {
    /// Judges the profile's parts against the clause's conditions. Consecutive parts with equal profiles are judged
    /// once, so each verdict comes with the number of parts that it covers.
    pub(super) fn runs(
        &self,
        part: &Part,
        profile: &Profile,
        outer_flex: Option<Flex>,
    ) -> SmallVec<[(Verdict, u32); 4]> {
        // The flexibility's unit, `per`, applies only to a miss in the count, so the inner conditions do not inherit
        // it.
        let inner = flex_of(part, outer_flex).map(|flex| Flex { per: None, ..flex });
        profile.parts(part.role.term.id).map(|(count, one)| (self.all(&part.conditions, one, inner), count)).collect()
    }

    /// Judges one part clause. Groups of equal parts are sorted by verdict, and the best group is tried, then the best
    /// two, and so on. Each try combines the verdict on the worst part taken with the verdict on the number of parts
    /// still lacking. The best try wins.
    pub(super) fn part(&self, part: &Part, profile: &Profile, outer_flex: Option<Flex>) -> Verdict {
        if part.needs_links() {
            return self.assign_devices(vec![part], profile, outer_flex);
        }
        let mut runs = self.runs(part, profile, outer_flex);
        if runs.is_empty() && !part.role.is_device {
            return Verdict::POSSIBLE;
        }
        runs.retain(|(verdict, _)| !verdict.is_none());
        runs.sort_by(|a, b| a.0.compare(&b.0));
        let mut found = 0;
        let ways = runs.iter().map(|(worst, count)| {
            found += count;
            worst.and(shortfall(part, outer_flex, found))
        });
        let listed = ways.reduce(Verdict::or).unwrap_or_else(|| shortfall(part, outer_flex, 0));
        listed.or(with_unlisted(part, profile))
    }

    /// Judges a conjunction so that no device serves two clauses. No device clause in it may be under an `or`.
    pub(super) fn on_distinct_devices(
        &self,
        conditions: &[&Condition],
        profile: &Profile,
        outer_flex: Option<Flex>,
    ) -> Verdict {
        let mut by_role = BTreeMap::<_, Vec<_>>::new();
        let mut verdict = Verdict::EXACT;
        for condition in conditions {
            match condition {
                Condition::Has(part) if part.role.is_device => by_role.entry(part.role.term.id).or_default().push(part),
                _ => verdict = verdict.and(self.one(condition, profile, outer_flex)),
            }
        }
        by_role.into_values().fold(verdict, |verdict, parts| match parts[..] {
            [part] => verdict.and(self.part(part, profile, outer_flex)),
            _ => verdict.and(self.assign_devices(parts, profile, outer_flex)),
        })
    }

    /// Assigns devices to the clauses on one role, and returns the best verdict. The first try uses only the devices that
    /// match a clause exactly, and each further try also admits those of the next worse degree.
    fn assign_devices(&self, mut parts: Vec<&Part>, profile: &Profile, outer_flex: Option<Flex>) -> Verdict {
        // The least flexible clauses choose first.
        parts.sort_by_key(|part| flex_of(part, outer_flex).map_or(0, |flex| flex.level));
        let each_device = |part: &&Part| {
            let runs = self.runs(part, profile, outer_flex).into_iter();
            runs.flat_map(|(verdict, count)| std::iter::repeat_n(verdict, count as usize)).collect()
        };
        let verdicts: Vec<Vec<Verdict>> = parts.iter().map(each_device).collect();
        let mut sets = profile.linked_sets(parts[0].role.term.id);
        // On a node that states no link at all, any devices may be linked.
        let are_links_unknown = sets.is_empty() && parts.iter().any(|part| part.needs_links());
        let is_linked: Vec<_> = parts.iter().map(|part| part.needs_links() && !are_links_unknown).collect();
        if parts.iter().any(|part| part.needs_links() && flex_of(part, outer_flex).is_some()) {
            // A device with no links is still a near match for a flexible clause.
            sets.extend((0..verdicts[0].len()).take(MAX_LONE_DEVICES).map(|device| vec![device]));
        }

        let among = |options: Vec<Vec<usize>>| {
            let mut assignment = Assignment::new(options);
            let lacking = parts
                .iter()
                .enumerate()
                .map(|(at, part)| shortfall(part, outer_flex, assignment.fill(at, part.count as usize) as u32));
            let lacking = lacking.fold(Verdict::EXACT, Verdict::and);
            let mut worst_taken = vec![Verdict::EXACT; parts.len()];
            for (device, at) in assignment.taken() {
                worst_taken[at] = std::cmp::max_by(worst_taken[at], verdicts[at][device], Verdict::compare);
            }
            worst_taken.into_iter().fold(lacking, Verdict::and)
        };
        let at_most = |worst: Degree| {
            let options = verdicts.iter().map(|verdicts| {
                let mut devices: Vec<_> =
                    (0..verdicts.len()).filter(|device| verdicts[*device].degree <= worst).collect();
                devices.sort_by(|a, b| verdicts[*a].compare(&verdicts[*b]));
                devices
            });
            confinements(&Vec::from_iter(options), &is_linked, &sets).map(among).fold(Verdict::NONE, Verdict::or)
        };
        let degrees = [Degree::Exact, Degree::General, Degree::Possible, Degree::Near].into_iter();
        let occurring = degrees
            .filter(|degree| *degree == Degree::Exact || verdicts.iter().flatten().any(|it| it.degree == *degree));
        let best = occurring.map(at_most).fold(with_unlisted(parts[0], profile), Verdict::or);
        if are_links_unknown { best.and(Verdict::POSSIBLE) } else { best }
    }
}

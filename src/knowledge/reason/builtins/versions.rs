//! Built-ins on versions, and on lists of the targets that code is compiled for.

use std::cmp::Ordering;

use super::{Builtin, Call, Output};
use crate::base::values::{ListedTarget, Version, target_entries};
use crate::base::vocab::ours;

pub static ALL: &[Builtin] = &[
    Builtin::test("versionAtLeast", 2, |call| call.succeed_if(order(call)?.is_ge())),
    Builtin::test("versionBelow", 2, |call| call.succeed_if(order(call)?.is_lt())),
    Builtin::function("listsTarget", 3..=3, Output::Term, lists_target),
];

/// Compares the first argument with the second as a goal would: by component, and as far as the second goes.
fn order(call: &Call<'_>) -> Option<Ordering> {
    let version = |at: usize| Version::parse(call.terms.literal(call.arguments[at]?)?.value());
    Some(version(0)?.compare_to(&version(1)?))
}

/// `listsTarget(?list, ?kind, ?target)` has an answer for each target for which the list has code of that kind.
fn lists_target(call: &mut Call<'_>) -> Option<()> {
    let key = (call.arguments[0]?, call.arguments[1]?);
    if !call.memo.listed_targets.contains_key(&key) {
        let kind = call.terms.text(key.1);
        let listed = target_entries(call.terms.literal(key.0)?.value()).filter_map(ListedTarget::parse);
        let wanted = listed.filter(|target| target.code.iter().any(|code| code.name() == kind));
        let iris: Vec<_> = wanted.map(|target| ours(&target.name)).collect();
        call.memo.listed_targets.insert(key, iris.iter().map(|iri| call.terms.intern(iri)).collect());
    }
    let targets = call.memo.listed_targets[&key].clone();
    targets.iter().try_for_each(|target| call.answer(2, &[*target]))
}

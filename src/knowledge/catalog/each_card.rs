//! Folds the clauses about each card, such as `vram >= 24GB`, and those on the number of cards, such as `gpus >= 2`, into
//! the clauses beside them that ask for cards. So `A100, gpus >= 2, vram >= 80GB` becomes `2 gpu: A100 { memory >= 80GB }`.

use super::goal::{Condition, Flex, Part, Reach, alternatives};
use super::goal_size::check_size;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::vocab::gm;

/// Returns a conjunction in which every clause, at any depth, has the reach `Own`.
pub(super) fn fold_into_cards(conditions: Vec<Condition>) -> Result<Vec<Condition>> {
    if conditions.iter().flat_map(Condition::walk).all(|condition| reaching(condition).is_none()) {
        return Ok(conditions);
    }
    check_size(&conditions, &[])?;
    fold(conditions)
}

/// The clause, if it is about the cards of other clauses.
fn reaching(condition: &Condition) -> Option<&Part> {
    if let Condition::Has(part) = condition { Some(part).filter(|part| part.reach != Reach::Own) } else { None }
}

/// Whether the condition, or one of its branches, is a clause on GPUs or on slices of them.
fn asks_for_cards(condition: &Condition) -> bool {
    match condition {
        Condition::Has(part) => [gm::HAS_GPU, gm::HAS_MIG_SLICE].contains(&part.role.term.id),
        Condition::All(inner) | Condition::Any(inner) => inner.iter().any(asks_for_cards),
        _ => false,
    }
}

/// Whether the condition, or one of its branches, is about the cards of other clauses.
fn reaches_out(condition: &Condition) -> bool {
    match condition {
        Condition::All(inner) | Condition::Any(inner) => inner.iter().any(reaches_out),
        _ => reaching(condition).is_some(),
    }
}

fn fold(conditions: Vec<Condition>) -> Result<Vec<Condition>> {
    if !conditions.iter().any(reaches_out) {
        return conditions.into_iter().map(fold_inside).collect();
    }
    // Which cards a clause reaches depends on the branch that is taken of each `or`, so each way is folded by itself.
    let first = conditions.iter().position(asks_for_cards).unwrap_or(0);
    let (about_cards, others): (Vec<_>, Vec<_>) = conditions.into_iter().partition(asks_for_cards);
    let counted = others.iter().filter_map(least_count).max().unwrap_or(0);
    let ways = alternatives(&about_cards).into_iter().map(|way| fold_way(&way, counted));
    let mut ways = ways.collect::<Result<Vec<_>>>()?;
    let folded = match ways.len() {
        1 => ways.remove(0),
        _ => vec![Condition::Any(ways.into_iter().map(Condition::all).collect())],
    };
    let mut all = others.into_iter().map(fold_inside).collect::<Result<Vec<_>>>()?;
    all.splice(first..first, folded);
    Ok(all)
}

/// Folds the conjunctions inside a condition, each by itself.
fn fold_inside(condition: Condition) -> Result<Condition> {
    let alone = |condition| fold(vec![condition]).map(Condition::all);
    Ok(match condition {
        Condition::Not(inner) => Condition::Not(Box::new(alone(*inner)?)),
        Condition::All(inner) => Condition::All(fold(inner)?),
        Condition::Any(inner) => Condition::Any(inner.into_iter().map(alone).collect::<Result<_>>()?),
        Condition::Has(part) => Condition::Has(Part { conditions: fold(part.conditions.clone())?, ..part }),
        other => other,
    })
}

/// The number of GPUs that a hard clause such as `count(gpu) = 4` asks for at least.
fn least_count(condition: &Condition) -> Option<u32> {
    let Condition::Measure(comparison) = condition else { return None };
    let (role, least, _) = comparison.counts()?;
    (role == gm::HAS_GPU && comparison.flex.is_none()).then_some(least)
}

/// Folds a conjunction that has no clause on cards under an `or`. Other clauses of the goal count at least `counted` GPUs.
fn fold_way(way: &[&Condition], counted: u32) -> Result<Vec<Condition>> {
    let reaching: Vec<_> = way.iter().filter_map(|condition| reaching(condition)).collect();
    let own = way.iter().filter(|condition| self::reaching(condition).is_none());
    let (cards, others): (Vec<_>, Vec<_>) = own.map(|condition| (*condition).clone()).partition(asks_for_cards);
    let others = others.into_iter().map(fold_inside).collect::<Result<Vec<_>>>()?;
    let as_part = |condition| if let Condition::Has(part) = condition { Some(part) } else { None };
    let mut cards: Vec<_> = cards.into_iter().filter_map(as_part).collect();

    if let Some(first) = reaching.first() {
        let is_linked = reaching.iter().any(|part| part.is_linked);
        let gpus = |count| Part::new(count, first.role.clone(), Vec::new());
        if cards.is_empty() {
            cards.push(gpus(if is_linked { 2 } else { 1 }));
        }
        raise_count(&mut cards, gpus(counted));
        for wanted in reaching.iter().filter(|part| part.reach == Reach::Count) {
            raise_count(&mut cards, Part { flex: wanted.flex, ..gpus(wanted.count) });
        }
        if is_linked && cards.len() > 1 {
            let error = Error::new(Code::Ambiguous, "`linked` stands beside several clauses on cards");
            return Err(error.with_help("write it inside one, as in `2 linked gpu { A100 or H100 }`"));
        }
        for part in &mut cards {
            part.is_linked |= is_linked;
            let each = reaching.iter().flat_map(|part| &part.conditions).cloned();
            let each: Vec<_> = if part.flex.is_some() { each.map(hardened).collect() } else { each.collect() };
            part.conditions.extend(each);
        }
    }
    Ok(cards.into_iter().map(Condition::Has).chain(others).collect())
}

/// Makes the clauses on GPUs ask for as many cards in all as `wanted` does, of the kinds that they name.
fn raise_count(cards: &mut Vec<Part>, wanted: Part) {
    let mut gpus: Vec<_> = cards.iter_mut().filter(|part| part.role.term.id == gm::HAS_GPU).collect();
    let lacking = wanted.count.saturating_sub(gpus.iter().map(|part| part.count).sum());
    match &mut gpus[..] {
        _ if lacking == 0 => {}
        [only] => {
            only.count = wanted.count;
            if only.flex.is_none() && wanted.flex.is_some() {
                only.flex = wanted.flex;
                only.conditions = only.conditions.drain(..).map(hardened).collect();
            }
        }
        several => {
            let kinds: Vec<_> = several.iter().map(|part| Condition::all(part.conditions.clone())).collect();
            let any_kind = (!kinds.is_empty()).then(|| Condition::Any(kinds));
            let any_kind = any_kind.map(|kinds| if wanted.flex.is_some() { hardened(kinds) } else { kinds });
            cards.push(Part { count: lacking, conditions: Vec::from_iter(any_kind), ..wanted });
        }
    }
}

/// Keeps a condition hard although it comes to stand in the braces of a flexible clause.
fn hardened(mut condition: Condition) -> Condition {
    condition.default_flex(Some(Flex { level: 0, per: None }));
    match condition {
        Condition::Not(inner) => Condition::Not(Box::new(hardened(*inner))),
        Condition::All(inner) => Condition::All(inner.into_iter().map(hardened).collect()),
        Condition::Any(inner) => Condition::Any(inner.into_iter().map(hardened).collect()),
        other => other,
    }
}

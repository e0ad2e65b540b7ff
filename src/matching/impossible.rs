//! Detects goals that no machine could meet, from the goal and the ontology alone.

use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Bound, Comparison, Condition, Flex, Goal, Part, Taxonomy};
use crate::knowledge::concept::ast::Operator;
use crate::knowledge::store::Store;

/// Why the goal's hard clauses contradict each other or the ontology, if they plainly do.
pub fn impossibility(store: &Store, goal: &Goal) -> Option<String> {
    Check(Taxonomy(store)).conjunction(&goal.conditions)
}

#[derive(Clone, Copy)]
struct Check<'a>(Taxonomy<'a>);

fn is_hard(flex: Option<Flex>) -> bool {
    flex.is_none_or(|flex| flex.level == 0)
}

/// Flattens a conjunction, and keeps the clauses that cannot be missed because they have no flexibility.
fn hard(conditions: &[Condition]) -> Vec<&Condition> {
    let each = conditions.iter().flat_map(|condition| match condition {
        Condition::All(inner) => hard(inner),
        Condition::Not(inner) => Vec::from_iter(is_hard(inner.flex()).then_some(condition)),
        _ => Vec::from_iter(is_hard(condition.flex()).then_some(condition)),
    });
    each.collect()
}

/// Returns the classes that a part clause strictly requires.
fn classes(part: &Part) -> impl Iterator<Item = TermId> {
    hard(&part.conditions)
        .into_iter()
        .filter_map(|condition| if let Condition::Is(class, _) = condition { Some(class.id) } else { None })
}

impl Check<'_> {
    /// Returns why the conditions cannot all hold: one is impossible alone, or two of them clash.
    fn conjunction(self, conditions: &[Condition]) -> Option<String> {
        let clauses = hard(conditions);
        let alone = clauses.iter().find_map(|clause| match clause {
            Condition::Has(part) => self.conjunction(&part.conditions),
            Condition::Any(each) => each
                .chunks(1)
                .map(|one| self.conjunction(one))
                .collect::<Option<Vec<_>>>()
                .map(|causes| causes.join(", and ")),
            _ => None,
        });
        let pairs = || clauses.iter().flat_map(|a| clauses.iter().map(move |b| (*a, *b)));
        alone.or_else(|| pairs().find_map(|(a, b)| self.clash(a, b)))
    }

    /// Returns why two clauses cannot both hold, if they cannot. The caller passes each pair in both orders, so only
    /// one order is checked here.
    fn clash(self, a: &Condition, b: &Condition) -> Option<String> {
        let clashes = match (a, b) {
            (Condition::Is(a, _), Condition::Is(b, _)) => a.id != b.id && self.0.exclude_each_other(a.id, b.id),
            (Condition::Compare(a), Condition::Compare(b)) => self.leave_no_value(a, b),
            (Condition::Has(first), Condition::Has(second)) if !std::ptr::eq(a, b) => {
                return self.incompatibility(first, second);
            }
            (_, Condition::Not(negated)) => self.implies(a, negated),
            _ => false,
        };
        clashes.then(|| format!("`{a}` and `{b}` cannot both hold"))
    }

    /// Whether `low` is a lower bound that lies above the upper bound `high`. This applies only to versions and to
    /// amounts with a dimension, which are taken to have one value.
    fn leave_no_value(self, low: &Comparison, high: &Comparison) -> bool {
        let order = match (&low.bound, &high.bound) {
            _ if low.property.id != high.property.id => return false,
            (Bound::Number(a, _), Bound::Number(b, _))
                if self.0.0.facts.objects(low.property.id, gm::DIMENSION).len() > 0 =>
            {
                a.total_cmp(b)
            }
            (Bound::Version(a, _), Bound::Version(b, _)) if a.components().len() == b.components().len() => a.cmp(b),
            _ => return false,
        };
        match (low.operator, high.operator) {
            (Operator::Less | Operator::AtMost, _) | (_, Operator::Greater | Operator::AtLeast) => false,
            (Operator::Greater, _) | (_, Operator::Less) => order.is_ge(),
            _ => order.is_gt(),
        }
    }

    /// Returns a reason if the two clauses ask for classes that are declared `gm:incompatibleWith` each other.
    fn incompatibility(self, first: &Part, second: &Part) -> Option<String> {
        let store = self.0.0;
        let mut declared = classes(first)
            .flat_map(|class| self.0.ancestors(class))
            .flat_map(|a| store.facts.objects(a, gm::INCOMPATIBLE_WITH).map(move |b| (a, b)));
        let (a, b) = declared.find(|(_, b)| classes(second).any(|class| self.0.is_under(class, *b)))?;
        Some(format!(
            "`{first}` and `{second}` cannot both hold: {} is declared incompatible with {}",
            store.plain_text(a),
            store.plain_text(b)
        ))
    }

    /// Whether `a` plainly implies `b`. A false result only means that this could not be shown.
    fn implies(self, a: &Condition, b: &Condition) -> bool {
        match (a, b) {
            (Condition::Is(a, _), Condition::Is(b, _)) => self.0.is_under(a.id, b.id),
            (Condition::Compare(a), Condition::Compare(b)) => {
                (a.property.id, a.operator, &a.bound) == (b.property.id, b.operator, &b.bound)
            }
            (Condition::Has(a), Condition::Has(b)) if a.role.term.id == b.role.term.id && a.count >= b.count => b
                .conditions
                .iter()
                .all(|wanted| hard(&a.conditions).into_iter().any(|given| self.implies(given, wanted))),
            _ => false,
        }
    }
}

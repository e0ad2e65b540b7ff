//! Says in a line or two why an individual meets a clause, or why it does not.

use super::judge::Judge;
use crate::base::values::TermId;
use crate::knowledge::catalog::{Condition, Part, Term, names_behind};

impl Judge<'_> {
    /// The reason for the individual's verdict on the condition.
    pub fn reason(&self, id: TermId, condition: &Condition) -> String {
        let profile = self.profile(id, [condition]);
        if let Some(remark) = self.remark(condition, &profile) {
            return remark;
        }
        match condition {
            Condition::Is(class, _) => self.membership(id, class, profile.classes()),
            Condition::Has(part) => self.suitable_parts(id, part),
            Condition::All(inner) => self.reasons(id, inner),
            Condition::Any(inner) if let Some(met) = inner.iter().find(|it| self.individual(id, [*it]).is_exact()) => {
                self.reason(id, met)
            }
            _ => self.describe(condition, &profile),
        }
    }

    fn reasons(&self, id: TermId, conditions: &[Condition]) -> String {
        Vec::from_iter(conditions.iter().map(|condition| self.reason(id, condition))).join("; ")
    }

    /// Says how an individual whose classes are `held` comes to be in `class`.
    fn membership(&self, id: TermId, class: &Term, held: &[TermId]) -> String {
        let taxonomy = crate::knowledge::catalog::Taxonomy(self.store);
        let below = taxonomy.most_specific(held.iter().copied().filter(|own| taxonomy.is_under(*own, class.id)));
        let own = below.into_iter().find(|own| !taxonomy.is_defined(*own)).unwrap_or(class.id);
        let is_recognised = self.store.sources.recognised.any([Some(id), None, Some(own)]);
        let name = names_behind(self.store, id).pop().filter(|_| is_recognised);
        let by_name =
            name.map_or(String::new(), |[.., name]| format!(" by its name {:?}", self.store.plain_text(name)));
        match own == class.id {
            true => format!("is {class}{by_name}"),
            false => format!("is {}{by_name}, which is a kind of {class}", self.store.plain_text(own)),
        }
    }

    /// Says how many of the individual's parts meet the clause, and why the first of them does.
    fn suitable_parts(&self, id: TermId, part: &Part) -> String {
        let parts = self.store.parts(id, part.role.term.id);
        let suitable: Vec<_> = parts.filter(|one| self.individual(*one, &part.conditions).is_exact()).collect();
        let role = &part.role.term;
        let why = suitable.first().map_or(String::new(), |first| self.reasons(*first, &part.conditions));
        let separator = if why.starts_with("is ") { " " } else { ": " };
        let linked = if part.needs_links() {
            format!(", and {} are all linked to each other", part.count)
        } else {
            String::new()
        };
        match suitable.len() {
            count if why.is_empty() => format!("has {count} {role}{linked}"),
            1 => format!("its {role}{separator}{why}"),
            count => format!("has {count} such{linked}; the first{separator}{why}"),
        }
    }
}

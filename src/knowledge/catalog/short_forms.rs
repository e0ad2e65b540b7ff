//! Resolves the short forms of goals: a class of parts that stands alone, a card by any of its names, `gpus`, `vram`,
//! `linked`, and the clauses on what a card can run.

use oxigraph::model::LiteralRef;

use super::compatibility::{can_run_named, runs_code_for, supports};
use super::goal::{Bound, Comparison, Condition, Operator, Part, Reach};
use super::names::{Recogniser, split_size};
use super::resolve::{Purpose, Resolver};
use super::schema::ValueKind;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Dimension, ListedTarget, TermId};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::concept::ast::{self, Clause, Expression, Name, NameForm};
use crate::knowledge::concept::parse_name;

impl Resolver<'_, '_> {
    /// Resolves a clause about the goal's own subject, if it is in a short form.
    pub(super) fn short_form(&self, clause: &Clause<'_>) -> Result<Option<Condition>> {
        let cards = |reach, conditions| Part { reach, ..Part::new(1, self.schema.role(gm::HAS_GPU), conditions) };
        Ok(Some(match clause {
            _ if self.is_about_each_card(clause) => {
                Condition::Has(cards(Reach::EachCard, self.condition(clause, Some(gm::HAS_GPU))?.into_clauses()))
            }
            Clause::Class(name, None) if self.is_word(*name, "linked") && self.schema.class(*name).is_err() => {
                Condition::Has(Part { is_linked: true, ..cards(Reach::EachCard, Vec::new()) })
            }
            Clause::Class(name, flex) if self.purpose != Purpose::AnyDefinition => {
                let (class, conditions) = self.kind(*name)?;
                let Some(role) = self.plain_role(class, &[gm::NODE, gm::ACTIVITY]) else { return Ok(None) };
                let flex = self.flex(*flex, Dimension::Pure)?;
                Condition::Has(Part { flex, ..Part::new(1, self.schema.role(role), conditions) })
            }
            Clause::Compare(comparison) if self.is_word(comparison.property, "gpus") => {
                self.number_of_gpus(comparison)?
            }
            // Beside a target of GPUs, `runsCodeFor` is about each card, which was seen to above.
            Clause::Compare(comparison)
                if self.purpose != Purpose::AnyDefinition
                    && self.is_property(comparison.property, gm::RUNS_CODE_FOR) =>
            {
                let condition = self.condition(clause, Some(gm::HAS_PROCESSOR))?;
                Condition::Has(Part::new(1, self.schema.role(gm::HAS_PROCESSOR), vec![condition]))
            }
            _ => return Ok(None),
        }))
    }

    /// Whether the name is this word of the goal language. A site's own property of that name wins.
    pub(super) fn is_word(&self, name: Name<'_>, word: &str) -> bool {
        name.text.eq_ignore_ascii_case(word) && self.schema.property(name).is_err()
    }

    fn is_property(&self, name: Name<'_>, property: TermId) -> bool {
        self.property(name).is_ok_and(|found| found == property)
    }

    /// Whether the clause consists only of comparisons that, standing alone, hold for each card. In the definition of a
    /// class of cards, those on what a card can run are about the member itself.
    fn is_about_each_card(&self, clause: &Clause<'_>) -> bool {
        match clause {
            Clause::Compare(it) if self.is_word(it.property, "vram") => true,
            Clause::Compare(_) if self.purpose == Purpose::AnyDefinition => false,
            Clause::Compare(it) => self.property(it.property).is_ok_and(|id| self.is_compatibility(id, it, None)),

            Clause::All(inner) | Clause::Any(inner) => inner.iter().all(|it| self.is_about_each_card(it)),
            _ => false,
        }
    }

    /// Resolves `gpus >= 2`. Any other comparison of `gpus` is one of `count(gpu)`, which is also a least number of cards.
    fn number_of_gpus(&self, comparison: &ast::Comparison<'_>) -> Result<Condition> {
        let ast::Comparison { property, operator, value, flex } = comparison;
        let expression = Expression::Path(vec![*property]);
        let measure =
            ast::Measure { text: property.text, expression, operator: *operator, value: value.clone(), flex: *flex };
        let mut counted = self.measure(&measure)?;
        counted.measure.text = "count(gpu)".to_owned();
        counted.measure.full_text = format!("count({:#})", self.schema.property_term(gm::HAS_GPU));

        let Some((_, least @ 1..=1_000_000, below)) = counted.counts() else { return Ok(Condition::Measure(counted)) };
        let cards = Part::new(least, self.schema.role(gm::HAS_GPU), Vec::new());
        let cards = Condition::Has(Part { reach: Reach::Count, flex: counted.flex, ..cards });
        Ok(if below.is_some() { Condition::All(vec![cards, Condition::Measure(counted)]) } else { cards })
    }

    /// The one role under which parts of the class are found, unless the class is related to one of `expected`.
    pub(super) fn plain_role(&self, class: TermId, expected: &[TermId]) -> Option<TermId> {
        let schema = self.schema;
        let taxonomy = schema.taxonomy();
        let fits = |range: &TermId| taxonomy.is_under(class, *range) || taxonomy.is_under(*range, class);
        if expected.is_empty() || expected.iter().any(fits) {
            return None;
        }
        let role = schema.role_for(&[class], "").ok()?;
        (schema.value_kind(role) == ValueKind::Part && !schema.role(role).is_inherited).then_some(role)
    }

    /// Resolves a class, and returns it with the conditions that its name stands for. A card may go by any name that an
    /// inventory could give it, and a size in that name is a bound on its memory.
    pub(super) fn kind(&self, name: Name<'_>) -> Result<(TermId, Vec<Condition>)> {
        let (class, size) = match self.class(name) {
            Ok(class) => (class, None),
            Err(error) => {
                let slip = || self.missing_separator(name).or_else(|| self.node_for_class(name));
                self.card_called(name)?.ok_or_else(|| slip().unwrap_or(error))?
            }
        };
        let memory = size.map(|size| {
            let property = self.schema.property_term(gm::MEMORY);
            let bound = Bound::Number(size, Dimension::Size);
            Condition::Compare(Comparison { property, operator: Operator::AtLeast, bound, flex: None })
        });
        Ok((class, [Condition::Is(self.schema.term(class), None)].into_iter().chain(memory).collect()))
    }

    /// The model of card that has this name, and the size that the name gives.
    fn card_called(&self, name: Name<'_>) -> Result<Option<(TermId, Option<f64>)>> {
        let store = self.schema.store;
        let (NameForm::Local(text), Some(recogniser)) = (name.form, Recogniser::for_role(store, gm::HAS_GPU)) else {
            return Ok(None);
        };
        let found = recogniser.recognise(text, &[]);
        if !found.candidates.is_empty() {
            let models: Vec<_> = found.candidates.iter().map(|model| self.schema.term(*model).name).collect();
            let error = self.error(Code::Ambiguous, format!("several models are called `{text}`"), name.text);
            return Err(error.with_help(format!("write {}", models.join(" or "))));
        }
        let Some(&class) = found.classes.first().filter(|_| found.is_exact) else { return Ok(None) };
        let size = found.size.and_then(|size| super::inventory::card_memory(store, &[class], size));
        let Some(detail) = recogniser.details(&split_size(text).0).pop() else { return Ok(Some((class, size))) };
        let class = self.schema.term(class);
        let message = format!("`{text}` is not a known class: {class} does not tell cards apart by `{detail}`");
        let help =
            format!("write `{class}`, or `gpu {{ model = {text:?} }}` for the cards whose inventory spells it so");
        Err(self.error(Code::UnknownName, message, name.text).with_help(help))
    }

    /// The error for a node's name that stands where a class belongs.
    fn node_for_class(&self, name: Name<'_>) -> Option<Error> {
        let store = self.schema.store;
        let text = store.terms.find(LiteralRef::new_simple_literal(name.text))?;
        store.facts.subjects(gm::NAME, text).find(|id| store.facts.objects(*id, rdf::TYPE).any(|it| it == gm::NODE))?;
        let message = format!("`{}` is the name of a node, and not a class", name.text);
        let clause = format!("name = {}", Bound::Text(name.text.to_owned()));
        Some(self.error(Code::UnknownName, message, name.text).with_help(format!("write `{clause}`")))
    }

    /// The error for a name of several words whose first is a name by itself, as in `Node cpus`.
    fn missing_separator(&self, name: Name<'_>) -> Option<Error> {
        let (first, rest) = name.text.split_once(char::is_whitespace)?;
        let first = Name { text: first, form: NameForm::Local(first) };
        let next = rest.split_whitespace().next()?;
        let message = format!("expected `,` or `or` between clauses, found `{next}`");
        (self.schema.class(first).is_ok() || self.schema.property(first).is_ok())
            .then(|| self.error(Code::Syntax, message, next))
    }

    /// Resolves a clause on parts that names their class in place of their role, as `2 A100` does. It returns their count,
    /// their role and their kind.
    pub(super) fn counted_class(
        &self,
        part: &ast::Part<'_>,
        name: Name<'_>,
    ) -> Option<Result<(u32, TermId, Vec<Condition>)>> {
        let whole = part.counted_name.map(|text| Name { text, form: NameForm::Local(text) });
        let (count, name, (class, conditions)) = match (self.kind(name), whole) {
            (Ok(kind), _) => (part.count, name, kind),
            (Err(_), Some(whole)) if let Ok(kind) = self.kind(whole) => (1, whole, kind),
            (Err(error), _) => return part.classes.is_empty().then_some(Err(error)),
        };
        let role = self.at(name.text, self.schema.role_for(&[class], name.text));
        part.classes.is_empty().then(|| Ok((count, role?, conditions)))
    }

    /// Whether the comparison is about what a card can run. `runsCodeFor` may also be about a processor.
    pub(super) fn is_compatibility(
        &self,
        property: TermId,
        comparison: &ast::Comparison<'_>,
        within: Option<TermId>,
    ) -> bool {
        let is_target = |id| self.schema.store.is_a(id, gm::CODE_TARGET_CLASS);
        let text = comparison.value.content();
        match (property, within) {
            (gm::SUPPORTS | gm::CAN_RUN, _) => true,
            (gm::RUNS_CODE_FOR, Some(role)) => [gm::HAS_GPU, gm::HAS_MIG_SLICE, gm::HAS_SLICED_GPU].contains(&role),
            (gm::RUNS_CODE_FOR, None) => {
                ListedTarget::parse(text).is_some()
                    || runs_code_for(
                        self.schema,
                        text,
                        self.named_by_iri(&comparison.value).filter(|it| is_target(*it)),
                    )
                    .is_ok()
            }
            _ => false,
        }
    }

    /// Resolves `supports`, `runsCodeFor` or `canRun`.
    pub(super) fn compatibility(&self, property: TermId, comparison: &ast::Comparison<'_>) -> Result<Condition> {
        let ast::Comparison { property: name, operator, value, flex } = comparison;
        if *operator != Operator::Equal {
            return Err(self.error(Code::BadValue, format!("`{}` takes `=` or `!=`", name.text), name.text));
        }
        let resolve = match property {
            gm::SUPPORTS => supports,
            gm::RUNS_CODE_FOR => runs_code_for,
            _ => can_run_named,
        };
        let mut compatibility = self.at(value.text, resolve(self.schema, value.content(), self.named_by_iri(value)))?;
        compatibility.flex = self.flex(*flex, Dimension::Pure)?;
        Ok(Condition::Compatible(compatibility))
    }

    /// The individual that a value names by its IRI, in full or with a prefix.
    fn named_by_iri(&self, value: &ast::Value<'_>) -> Option<TermId> {
        let name = parse_name(value.text, &|prefix| self.schema.prefixes.contains(prefix))?;
        self.schema.store.terms.find_iri(&self.schema.iri(name).ok()??)
    }
}

//! Resolves a goal's text: looks up every name, and reads every value in its property's units.

use super::formula::{as_sold, is_role_of_cards};
use super::goal::{Operator, Reach};
use super::tool_version::with_deployed_version;
use super::{
    Bound, Comparison, Condition, Flex, Formula, Goal, Measure, MeasureComparison, Part, Path, Reading, Schema,
    Subject, ValueKind,
};
use crate::base::diagnostic::{Code, Error, Result, Span};
use crate::base::values::{Dimension, Quantity, TermId, Version};
use crate::base::vocab::{gm, owl};
use crate::knowledge::concept::ast::{self, Clause, Expression, Name, NameForm};
use crate::knowledge::concept::{parse_goal, parse_name};
use crate::knowledge::store::Store;

/// Parses and resolves a goal, and returns it with any warnings. Defined classes stay as they were named.
pub(super) fn resolve_as_written(store: &Store, file: &str, text: &str) -> Result<(Goal, Vec<Error>)> {
    let mut schema = Schema::of(store);
    let parsed = parse_goal(text, &|prefix| schema.prefixes.contains(prefix)).map_err(|it| it.within(file, text))?;
    parsed.prefixes.iter().for_each(|(prefix, namespace)| schema.prefixes.declare(prefix, namespace));
    let resolver = Resolver { schema: &schema, text, purpose: Purpose::Goal, defines_cards: false };
    let goal = resolver.goal(&parsed).map_err(|error| error.within(file, text))?;
    let ignored = parsed.ignored.iter().map(|name| {
        resolver.error(Code::Unsupported, format!("`meta {}` is ignored", name.text), name.text).within(file, text)
    });
    Ok((goal, ignored.collect()))
}

/// What the clauses that are being resolved are for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Goal,
    /// The definition of a class of nodes or of activities.
    Definition,
    /// The definition of a class that may be one of parts, so that any class may stand at its top level.
    AnyDefinition,
}

pub(super) struct Resolver<'a, 's> {
    pub schema: &'a Schema<'s>,
    /// The whole text that the clauses were parsed from.
    pub text: &'a str,
    pub purpose: Purpose,
    /// Whether the clauses define a class of cards, so that their `memory` is a card's.
    pub defines_cards: bool,
}

impl Resolver<'_, '_> {
    /// Resolves the clauses of a definition.
    pub fn definition(&self, clauses: &[Clause<'_>]) -> Result<Vec<Condition>> {
        let is_card = |clause: &Clause<'_>| {
            let Clause::Class(name, _) = clause else { return false };
            self.kind(*name).is_ok_and(|(class, _)| self.schema.taxonomy().is_under(class, gm::GPU))
        };
        let defines_cards =
            self.purpose == Purpose::AnyDefinition && (self.defines_cards || clauses.iter().any(is_card));
        let mut goal = Goal::default();
        Self { defines_cards, ..*self }.subject_clauses(clauses, &mut goal)?;
        Ok(goal.conditions)
    }

    /// Whether a definition says something that only a node can meet, as `A100, cpus >= 64` does.
    pub fn is_plainly_about_nodes(&self, conditions: &[Condition]) -> bool {
        let schema = self.schema;
        let mut roles = conditions.iter().filter_map(|condition| match condition {
            Condition::Is(class, _) => self.plain_role(class.id, &[gm::NODE, gm::ACTIVITY]),
            _ => None,
        });
        let has_two_kinds_of_part = roles.next().is_some_and(|first| roles.any(|other| other != first));
        has_two_kinds_of_part
            || conditions.iter().any(|condition| match condition {
                Condition::Is(class, _) => schema.taxonomy().is_under(class.id, gm::NODE),
                Condition::Has(part) => {
                    part.role.is_device || schema.store.facts.objects(part.role.term.id, gm::NAMES).len() > 0
                }
                Condition::Compare(it) => [gm::TOTAL_CPUS, gm::SITE, gm::CUDA].contains(&it.property.id),
                Condition::Measure(it) => !it.measure.device_roles.is_empty(),
                _ => false,
            })
    }
    fn goal(&self, parsed: &ast::Goal<'_>) -> Result<Goal> {
        let mut goal = Goal::default();
        self.subject_clauses(&parsed.clauses, &mut goal)?;
        if goal.conditions.iter().any(|condition| self.is_about_activities(condition)) {
            goal.subject = Subject::Activity;
        }
        let class = goal.subject.class();
        goal.conditions.retain(|condition| !matches!(condition, Condition::Is(term, _) if term.id == class));
        for name in parsed
            .select
            .iter()
            .filter(|name| !parsed.variables.contains(&name.text) && name.text != goal.subject.noun())
        {
            goal.select.push(self.schema.property_term(self.at(name.text, self.schema.property(*name))?));
        }
        Ok(goal)
    }

    /// Adds the top-level clauses to `goal`. Only at this level is `prefer` allowed, and only here does
    /// `concept n : Node { … }` describe the subject itself and not a part.
    fn subject_clauses(&self, clauses: &[Clause<'_>], goal: &mut Goal) -> Result<()> {
        for clause in clauses {
            match clause {
                Clause::Prefer(_, inner) if self.purpose == Purpose::Goal => {
                    goal.preferences.push(self.condition(inner, None)?)
                }
                Clause::All(inner) => self.subject_clauses(inner, goal)?,
                Clause::Part(part) if part.role.is_none() && self.is_subject(&part.classes) => {
                    if part.count > 1 {
                        let error = self.error(Code::BadRequest, "a goal describes one node", part.classes[0].text);
                        return Err(error.with_command_help("ask for several with `--nodes`"));
                    }
                    for name in &part.classes {
                        goal.conditions.push(Condition::Is(self.schema.term(self.class(*name)?), None));
                    }
                    self.subject_clauses(&part.clauses, goal)?;
                }
                _ => goal.conditions.extend(self.condition(clause, None)?.into_clauses()),
            }
        }
        Ok(())
    }

    /// Whether any of the names is a class of nodes or of activities.
    fn is_subject(&self, classes: &[Name<'_>]) -> bool {
        let is_under =
            |class| [gm::NODE, gm::ACTIVITY].into_iter().any(|root| self.schema.taxonomy().is_under(class, root));
        classes.iter().any(|name| self.schema.class(*name).is_ok_and(is_under))
    }

    pub fn is_about_activities(&self, condition: &Condition) -> bool {
        match condition {
            Condition::Is(class, _) => self.schema.taxonomy().is_under(class.id, gm::ACTIVITY),
            Condition::Has(part) => [gm::INPUT, gm::OUTPUT].contains(&part.role.term.id),
            Condition::All(inner) | Condition::Any(inner) => inner.iter().any(|it| self.is_about_activities(it)),
            _ => false,
        }
    }

    /// Resolves one clause. `within` is the role of the part that it is about, or `None` if it is about the subject.
    pub(super) fn condition(&self, clause: &Clause<'_>, within: Option<TermId>) -> Result<Condition> {
        let each = |inner: &[Clause<'_>]| inner.iter().map(|it| self.condition(it, within)).collect::<Result<Vec<_>>>();
        if self.purpose != Purpose::Goal {
            self.check_fit_for_definition(clause)?;
        }
        if within.is_none()
            && let Some(condition) = self.short_form(clause)?
        {
            return Ok(condition);
        }
        Ok(match clause {
            Clause::Class(name, flex) => {
                let mut conditions = self.class_for(*name, within)?;
                conditions[0].default_flex(self.flex(*flex, Dimension::Pure)?);
                Condition::all(conditions)
            }
            Clause::Part(part) => with_deployed_version(self.schema, self.part(part)?),
            Clause::Each(part) => Condition::Has(self.each_card(part)?),
            Clause::Compare(comparison) => self.comparison(comparison, within)?,
            Clause::Measure(measure) => Condition::Measure(self.measure(measure)?),
            Clause::Not(inner) => Condition::Not(Box::new(self.condition(inner, within)?)),
            Clause::All(inner) => Condition::All(each(inner)?),
            Clause::Any(inner) => Condition::Any(each(inner)?),
            Clause::Prefer(keyword, _) => {
                let error = self.error(Code::BadRequest, "`prefer` belongs at the top level of a goal", keyword);
                return Err(error.with_help("write the whole clause after it, as in `prefer gpu: Hopper`"));
            }
        })
    }

    /// Fails if the clause has `prefer`, `flex` or a live value. Membership has no degrees, and a booking relies on it
    /// long after live values have expired.
    fn check_fit_for_definition(&self, clause: &Clause<'_>) -> Result<()> {
        let refuse = |what: &str, culprit: &str| {
            let error = self.error(Code::BadRequest, format!("a definition cannot have {what}"), culprit);
            Err(error.with_help("keep it in the goals that use the class"))
        };
        let (culprit, flex, names) = match clause {
            Clause::Prefer(keyword, _) => return refuse("`prefer`", keyword),
            Clause::Class(name, flex) => (name.text, *flex, Vec::new()),
            Clause::Part(part) | Clause::Each(part) => {
                (part.role.unwrap_or_else(|| part.classes[0]).text, part.flex, Vec::new())
            }
            Clause::Compare(it) => (it.property.text, it.flex, vec![it.property]),
            Clause::Measure(it) => (it.text, it.flex, names_in(&it.expression)),
            Clause::Not(_) | Clause::All(_) | Clause::Any(_) => return Ok(()),
        };
        let is_live =
            |name: &&Name<'_>| self.property(**name).is_ok_and(|id| self.schema.store.is_a(id, gm::LIVE_PROPERTY));
        match names.iter().find(is_live) {
            Some(name) => refuse(&format!("`{}`, which is a live value", name.text), name.text),
            None if flex.is_some() => refuse("`flex`", culprit),
            None => Ok(()),
        }
    }

    pub(super) fn class(&self, name: Name<'_>) -> Result<TermId> {
        self.at(name.text, self.schema.class(name)).map_err(|error| match self.schema.property(name) {
            Ok(property) if error.code() == Code::UnknownName => {
                let example = match self.schema.ranges(property).first() {
                    Some(range) => format!("{}: {}", name.text, self.schema.term(*range).name),
                    None => format!("{} >= …", name.text),
                };
                let error = self.error(Code::Syntax, format!("`{}` is a property, not a class", name.text), name.text);
                error.with_help(format!("say what it should be, as in `{example}`"))
            }
            _ => error,
        })
    }

    /// Resolves a class to conditions, but refuses one that plainly belongs under another role than `within`, as in
    /// `cpu: Linux`.
    fn class_for(&self, name: Name<'_>, within: Option<TermId>) -> Result<Vec<Condition>> {
        let schema = &self.schema;
        let (class, conditions) = self.kind(name)?;
        let expected = within.map_or(Vec::new(), |role| schema.ranges(role));
        if let Some(role) = self.plain_role(class, &expected) {
            let message = format!("`{}` is not a kind of {}", name.text, schema.term(expected[0]).name);
            let help = format!("write `{}: {}`", schema.property_term(role).name, schema.term(class).name);
            return Err(self.error(Code::BadValue, message, name.text).with_help(help));
        }
        Ok(conditions)
    }

    fn part(&self, part: &ast::Part<'_>) -> Result<Part> {
        let (count, role, mut conditions) = match part.role.map(|name| (name, self.role(name))) {
            Some((_, Ok(role))) => (part.count, role, Vec::new()),
            // A property that holds values is more likely meant than a class that is unknown.
            Some((name, Err(error))) => match self.counted_class(part, name) {
                Some(Err(_)) if error.code() != Code::UnknownName => return Err(error),
                outcome => outcome.unwrap_or(Err(error))?,
            },
            None => {
                let classes = part.classes.iter().map(|name| self.class(*name)).collect::<Result<Vec<_>>>()?;
                let what = part.classes[0].text;
                (part.count, self.at(what, self.schema.role_for(&classes, what))?, Vec::new())
            }
        };
        for name in &part.classes {
            conditions.extend(self.class_for(*name, Some(role))?);
        }
        for clause in &part.clauses {
            conditions.extend(self.condition(clause, Some(role))?.into_clauses());
        }
        let role = self.schema.role(role);
        if let Some(name) = part.role.filter(|_| part.is_linked && !role.is_device) {
            return Err(self.error(Code::BadRequest, "only devices, such as GPUs, can be `linked`", name.text));
        }
        let flex = self.flex(part.flex, Dimension::Pure)?;
        Ok(Part { is_linked: part.is_linked, flex, ..Part::new(count, role, conditions) })
    }

    /// Resolves `each gpu { … }`.
    fn each_card(&self, written: &ast::Part<'_>) -> Result<Part> {
        let part = self.part(written)?;
        if part.role.term.id != gm::HAS_GPU || part.count > 1 || part.flex.is_some() {
            let culprit = written.role.map_or(self.text, |name| name.text);
            return Err(self.error(
                Code::BadRequest,
                "`each` is written `each gpu { … }`, with no count and no `flex`",
                culprit,
            ));
        }
        Ok(Part { reach: Reach::EachCard, ..part })
    }

    /// Resolves a property. A role may be in the plural, as in `2 gpus`.
    pub(super) fn property(&self, name: Name<'_>) -> Result<TermId> {
        let property = self.schema.property(name).or_else(|error| self.schema.role_in_plural(name.text).ok_or(error));
        self.at(name.text, property.map(|id| self.schema.in_our_terms(id)))
    }

    fn role(&self, name: Name<'_>) -> Result<TermId> {
        let role = self.property(name)?;
        let holds_values =
            !matches!(self.schema.value_kind(role), ValueKind::Part | ValueKind::Resource | ValueKind::Undeclared);
        if holds_values || self.schema.store.is_a(role, owl::DATATYPE_PROPERTY) {
            let error = self.error(Code::BadValue, format!("`{}` has values, not parts", name.text), name.text);
            return Err(error.with_help(format!("compare it, as in `{0} = …` or `{0} >= …`", name.text)));
        }
        Ok(role)
    }

    fn comparison(&self, comparison: &ast::Comparison<'_>, within: Option<TermId>) -> Result<Condition> {
        let ast::Comparison { property: name, operator, value, flex } = comparison;
        let is_of_card = within.is_some_and(is_role_of_cards);
        let property = if is_of_card && self.is_word(*name, "vram") { gm::MEMORY } else { self.property(*name)? };
        if self.is_compatibility(property, comparison, within) {
            return self.compatibility(property, comparison);
        }
        let as_name =
            parse_name(value.text, &|prefix| self.schema.prefixes.contains(prefix)).filter(|_| value.quoted.is_none());
        let content = value.content();
        let bound = match (self.schema.value_kind(property), as_name) {
            (ValueKind::Part, Some(name @ Name { form: NameForm::Iri(_) | NameForm::Prefixed { .. }, .. }))
                if *operator == Operator::Equal
                    && self.schema.class(name).is_err()
                    && let Some(individual) = self.resource(name, ValueKind::Part)? =>
            {
                Bound::Resource(self.schema.term(individual))
            }
            // `os = Linux` can only mean `os: Linux`.
            (ValueKind::Part, Some(class)) if *operator == Operator::Equal && content.parse::<f64>().is_err() => {
                let part =
                    ast::Part { count: 1, role: Some(*name), classes: vec![class], flex: *flex, ..Default::default() };
                return self.part(&part).map(Condition::Has);
            }
            (ValueKind::Part, _) => {
                let class =
                    self.schema.ranges(property).first().map_or("Class".into(), |range| self.schema.term(*range).name);
                let count = content.parse::<u32>().unwrap_or(2);
                let error = self.error(Code::BadValue, format!("`{}` has parts, not values", name.text), name.text);
                return Err(error.with_help(format!("ask for at least {count} with `{count} {}: {class}`", name.text)));
            }
            (ValueKind::Quantity(dimension), _) => {
                let is_card_memory = property == gm::MEMORY && (is_of_card || (within.is_none() && self.defines_cards));
                let quantity = Quantity::parse(&as_sold(content, *operator, is_card_memory), Some(dimension));
                Bound::Number(self.at(value.text, quantity)?.value, dimension)
            }
            (ValueKind::Version, _) => self.version(value)?,
            (kind @ (ValueKind::Resource | ValueKind::Undeclared), Some(name))
                if *operator == Operator::Equal
                    && let Some(resource) = self.resource(name, kind)? =>
            {
                Bound::Resource(self.schema.term(resource))
            }
            (ValueKind::Undeclared, _)
                if value.quoted.is_none()
                    && let Ok(quantity) = Quantity::parse(content, None) =>
            {
                Bound::Number(quantity.value, quantity.dimension)
            }
            _ => Bound::Text(content.to_owned()),
        };
        let dimension = if let Bound::Number(_, dimension) = bound { dimension } else { Dimension::Pure };
        let property = self.schema.property_term(property);
        let flex = self.flex(*flex, dimension)?;
        Ok(Condition::Compare(Comparison { property, operator: *operator, bound, flex }))
    }

    pub(super) fn measure(&self, written: &ast::Measure<'_>) -> Result<MeasureComparison> {
        let ast::Measure { text, expression, operator, value, flex } = written;
        let formula = Formula::of(self.schema, self.text, expression)?;
        let mut measure = Measure { text: String::new(), full_text: String::new(), formula, device_roles: Vec::new() };
        if measure.paths().iter().any(|path| path.overall) {
            let error = self.error(Code::BadValue, "`utility` depends on all nodes, so a goal cannot test it", text);
            return Err(error.with_command_help("rank by it, with `--rank`"));
        }
        let properties: Vec<_> = measure.properties().collect();
        measure.device_roles = properties.iter().copied().filter(|id| self.schema.role(*id).is_device).collect();
        let mut copied = 0;
        let mut properties = properties.into_iter();
        for name in names_in(expression) {
            // The word `vram` stands for a role and a property, and is kept as it is.
            if self.is_word(name, "vram") {
                properties.nth(1);
                continue;
            }
            let Some(property) = properties.next() else { break };
            let start = Span::of(name.text, text).start;
            let property = self.schema.property_term(property);
            measure.text += &format!("{}{property}", &text[copied..start]);
            measure.full_text += &format!("{}{property:#}", &text[copied..start]);
            copied = start + name.text.len();
        }
        measure.text += &text[copied..];
        measure.full_text += &text[copied..];

        let content = value.content();
        let bound = match measure.as_path() {
            Some(Path { property: Some((_, Reading::Version)), aggregate, .. })
                if *aggregate != super::Aggregate::Count =>
            {
                self.version(value)?
            }
            path => {
                let is_count = |path: &Path| path.aggregate == super::Aggregate::Count;
                let expected = path.map(|path| if is_count(path) { Dimension::Pure } else { path.dimension });
                let is_undeclared = path.is_some_and(|path| {
                    path.property.is_some_and(|(id, _)| self.schema.value_kind(id) == ValueKind::Undeclared)
                });
                let content = as_sold(content, *operator, path.is_some_and(Path::is_card_memory));
                let quantity = self.at(value.text, Quantity::parse(&content, expected.filter(|_| !is_undeclared)))?;
                Bound::Number(quantity.value, quantity.dimension)
            }
        };
        let dimension = if let Bound::Number(_, dimension) = bound { dimension } else { Dimension::Pure };
        Ok(MeasureComparison { measure, operator: *operator, bound, flex: self.flex(*flex, dimension)? })
    }

    fn version(&self, value: &ast::Value<'_>) -> Result<Bound> {
        let content = value.content();
        let malformed =
            || self.error(Code::BadValue, format!("`{content}` is not a version, such as 22.04"), value.text);
        Ok(Bound::Version(Version::parse(content).ok_or_else(malformed)?, content.to_owned()))
    }

    /// Returns the resource that a value names. A bare word resolves only to a class, and only for an object property;
    /// otherwise the result is `None`, and the word is compared as a text with local names.
    fn resource(&self, name: Name<'_>, kind: ValueKind) -> Result<Option<TermId>> {
        if let NameForm::Local(_) = name.form {
            return Ok(self.schema.class(name).ok().filter(|_| kind == ValueKind::Resource));
        }
        let iri = self.at(name.text, self.schema.iri(name))?.unwrap_or_default();
        let unknown = || self.error(Code::UnknownName, format!("nothing is known of `{}`", name.text), name.text);
        self.schema.store.terms.find_iri(&iri).map(Some).ok_or_else(unknown)
    }

    pub(super) fn flex(&self, flex: Option<ast::Flex<'_>>, dimension: Dimension) -> Result<Option<Flex>> {
        let scale = |text| match self.at(text, Quantity::parse(text, Some(dimension)))?.value {
            scale if scale > 0.0 => Ok(scale),
            _ => Err(self.error(Code::BadValue, "what follows `per` must be above zero", text)),
        };
        flex.map(|flex| Ok(Flex { level: flex.level, per: flex.per.map(scale).transpose()? })).transpose()
    }

    /// Points an error at `culprit`, which is a slice of the goal's text.
    pub(super) fn at<T>(&self, culprit: &str, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.at(Span::of(culprit, self.text)))
    }

    pub(super) fn error(&self, code: Code, message: impl Into<String>, culprit: &str) -> Error {
        Error::new(code, message).at(Span::of(culprit, self.text))
    }
}

/// Lists the names of the roles and properties in the expression, in the order written.
fn names_in<'a>(expression: &Expression<'a>) -> Vec<Name<'a>> {
    match expression {
        Expression::Quantity(_) => Vec::new(),
        Expression::Path(steps) => steps.clone(),
        Expression::Call(_, arguments) => arguments.iter().flat_map(names_in).collect(),
        Expression::Negated(inner) => names_in(inner),
        Expression::Binary(left, _, right) => [names_in(left), names_in(right)].concat(),
    }
}

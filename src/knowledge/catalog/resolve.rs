//! Resolves a goal's text: looks up every name, and reads every value in its property's units.

use super::goal::Operator;
use super::{Bound, Comparison, Condition, Flex, Goal, Part, Schema, Subject, ValueKind};
use crate::base::diagnostic::{Code, Error, Result, Span};
use crate::base::values::{Dimension, Quantity, TermId, Version};
use crate::base::vocab::{gm, owl};
use crate::knowledge::concept::ast::{self, Clause, Name, NameForm};
use crate::knowledge::concept::{parse_goal, parse_name};
use crate::knowledge::store::Store;

/// The most combinations of branches that a goal may have, counting only the `or`s that contain device clauses.
const MAX_ALTERNATIVES: usize = 256;
const MAX_DEVICE_CLAUSES: usize = 64;

/// Parses and resolves a goal, and returns it with any warnings. `file` is the name that errors give the text.
pub fn resolve_goal(store: &Store, file: &str, text: &str) -> Result<(Goal, Vec<Error>)> {
    let mut schema = Schema::of(store);
    let parsed = parse_goal(text, &|prefix| schema.prefixes.contains(prefix)).map_err(|it| it.within(file, text))?;
    parsed.prefixes.iter().for_each(|(prefix, namespace)| schema.prefixes.declare(prefix, namespace));
    let resolver = Resolver { schema, text };
    let goal = resolver.goal(&parsed).map_err(|error| error.within(file, text))?;
    let ignored = parsed.ignored.iter().map(|name| {
        resolver.error(Code::Unsupported, format!("`meta {}` is ignored", name.text), name.text).within(file, text)
    });
    Ok((goal, ignored.collect()))
}

struct Resolver<'a> {
    schema: Schema<'a>,
    text: &'a str,
}

impl Resolver<'_> {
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
        if goal.conditions.iter().chain(&goal.preferences).map(Condition::device_clauses).sum::<usize>()
            > MAX_DEVICE_CLAUSES
        {
            let error =
                Error::new(Code::TooLarge, format!("a goal has at most {MAX_DEVICE_CLAUSES} clauses about devices"));
            return Err(error.with_help("a count goes before one clause, as in `8 gpu: Gpu`"));
        }
        let too_many = |conditions: &[Condition]| most_alternatives(conditions).1 > MAX_ALTERNATIVES;
        if too_many(&goal.conditions) || goal.preferences.chunks(1).any(too_many) {
            let message = format!("the `or`s around device clauses combine in more than {MAX_ALTERNATIVES} ways");
            return Err(Error::new(Code::TooLarge, message).with_help("move the `or` inside: `gpu { A100 or H100 }`"));
        }
        Ok(goal)
    }

    /// Adds the top-level clauses to `goal`. Only at this level is `prefer` allowed, and only here does
    /// `concept n : Node { … }` describe the subject itself and not a part.
    fn subject_clauses(&self, clauses: &[Clause<'_>], goal: &mut Goal) -> Result<()> {
        for clause in clauses {
            match clause {
                Clause::Prefer(_, inner) => goal.preferences.push(self.condition(inner, None)?),
                Clause::All(inner) => self.subject_clauses(inner, goal)?,
                Clause::Part(part) if part.role.is_none() && self.is_subject(&part.classes) => {
                    if part.count > 1 {
                        let error = self.error(Code::BadRequest, "a goal describes one node", part.classes[0].text);
                        return Err(error.with_help("ask for several with `--nodes`"));
                    }
                    for name in &part.classes {
                        goal.conditions.push(Condition::Is(self.schema.term(self.class(*name)?), None));
                    }
                    self.subject_clauses(&part.clauses, goal)?;
                }
                _ => goal.conditions.push(self.condition(clause, None)?),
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

    fn is_about_activities(&self, condition: &Condition) -> bool {
        match condition {
            Condition::Is(class, _) => self.schema.taxonomy().is_under(class.id, gm::ACTIVITY),
            Condition::Has(part) => [gm::INPUT, gm::OUTPUT].contains(&part.role.term.id),
            Condition::All(inner) | Condition::Any(inner) => inner.iter().any(|it| self.is_about_activities(it)),
            _ => false,
        }
    }

    /// Resolves one clause. `within` is the role of the part that it is about, or `None` if it is about the subject.
    fn condition(&self, clause: &Clause<'_>, within: Option<TermId>) -> Result<Condition> {
        let each = |inner: &[Clause<'_>]| inner.iter().map(|it| self.condition(it, within)).collect::<Result<Vec<_>>>();
        Ok(match clause {
            Clause::Class(name, flex) => {
                Condition::Is(self.class_for(*name, within)?, self.flex(*flex, Dimension::Pure)?)
            }
            Clause::Part(part) => Condition::Has(self.part(part)?),
            Clause::Compare(comparison) => self.comparison(comparison)?,
            Clause::Not(inner) => Condition::Not(Box::new(self.condition(inner, within)?)),
            Clause::All(inner) => Condition::All(each(inner)?),
            Clause::Any(inner) => Condition::Any(each(inner)?),
            Clause::Prefer(keyword, _) => {
                let error = self.error(Code::BadRequest, "`prefer` belongs at the top level of a goal", keyword);
                return Err(error.with_help("write the whole clause after it, as in `prefer gpu: Hopper`"));
            }
        })
    }

    fn class(&self, name: Name<'_>) -> Result<TermId> {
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

    /// Resolves a class, but refuses one that plainly belongs under another role than `within`, as in `cpu: Linux`.
    fn class_for(&self, name: Name<'_>, within: Option<TermId>) -> Result<super::Term> {
        let schema = &self.schema;
        let class = self.class(name)?;
        let taxonomy = schema.taxonomy();
        let expected = within.map_or_else(|| vec![gm::NODE, gm::ACTIVITY], |role| schema.ranges(role));
        let fits = |range: &TermId| taxonomy.is_under(class, *range) || taxonomy.is_under(*range, class);
        if !expected.is_empty()
            && !expected.iter().any(fits)
            && let Ok(role) = schema.role_for(&[class], name.text)
            && schema.value_kind(role) == ValueKind::Part
            && !schema.store.is_a(role, gm::INHERITING_PROPERTY)
        {
            let message = format!("`{}` is not a kind of {}", name.text, schema.term(expected[0]).name);
            let help = format!("write `{}: {}`", schema.property_term(role).name, schema.term(class).name);
            return Err(self.error(Code::BadValue, message, name.text).with_help(help));
        }
        Ok(schema.term(class))
    }

    fn part(&self, part: &ast::Part<'_>) -> Result<Part> {
        let role = match part.role {
            Some(name) => self.role(name)?,
            None => {
                let classes = part.classes.iter().map(|name| self.class(*name)).collect::<Result<Vec<_>>>()?;
                let what = part.classes[0].text;
                self.at(what, self.schema.role_for(&classes, what))?
            }
        };
        let classes = part.classes.iter().map(|name| Ok(Condition::Is(self.class_for(*name, Some(role))?, None)));
        let clauses = part.clauses.iter().map(|clause| self.condition(clause, Some(role)));
        let mut conditions = Vec::new();
        for condition in classes.chain(clauses) {
            match condition? {
                Condition::All(inner) => conditions.extend(inner),
                other => conditions.push(other),
            }
        }
        Ok(Part {
            count: part.count,
            role: self.schema.role(role),
            conditions,
            flex: self.flex(part.flex, Dimension::Pure)?,
        })
    }

    fn property(&self, name: Name<'_>) -> Result<TermId> {
        self.at(name.text, self.schema.property(name)).map_err(|error| {
            let singular = name.text.strip_suffix('s').and_then(|it| self.schema.property_called(it).ok());
            match singular.filter(|role| self.schema.value_kind(role.id) == ValueKind::Part) {
                Some(role) => self
                    .error(Code::UnknownName, format!("`{}` is not a known property", name.text), name.text)
                    .with_help(format!("a count goes before the part, as in `2 {role} {{}}` or `2 {role}: CLASS`")),
                None => error,
            }
        })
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

    fn comparison(&self, comparison: &ast::Comparison<'_>) -> Result<Condition> {
        let ast::Comparison { property: name, operator, value, flex } = comparison;
        let property = self.property(*name)?;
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
                    ast::Part { count: 1, role: Some(*name), classes: vec![class], clauses: Vec::new(), flex: *flex };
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
                Bound::Number(self.at(value.text, Quantity::parse(content, Some(dimension)))?.value, dimension)
            }
            (ValueKind::Version, _) => match Version::parse(content) {
                Some(version) => Bound::Version(version, content.to_owned()),
                None => {
                    return Err(self.error(
                        Code::BadValue,
                        format!("`{content}` is not a version, such as 22.04"),
                        value.text,
                    ));
                }
            },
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

    fn flex(&self, flex: Option<ast::Flex<'_>>, dimension: Dimension) -> Result<Option<Flex>> {
        let scale = |text| match self.at(text, Quantity::parse(text, Some(dimension)))?.value {
            scale if scale > 0.0 => Ok(scale),
            _ => Err(self.error(Code::BadValue, "what follows `per` must be above zero", text)),
        };
        flex.map(|flex| Ok(Flex { level: flex.level, per: flex.per.map(scale).transpose()? })).transpose()
    }

    /// Points an error at `culprit`, which is a slice of the goal's text.
    fn at<T>(&self, culprit: &str, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.at(Span::of(culprit, self.text)))
    }

    fn error(&self, code: Code, message: impl Into<String>, culprit: &str) -> Error {
        Error::new(code, message).at(Span::of(culprit, self.text))
    }
}

/// Counts the alternatives that `super::alternatives` would expand a conjunction into, without building them. Returns
/// the conjunction's count, and the largest count among the conjunction and those nested in it.
fn most_alternatives(conditions: &[Condition]) -> (usize, usize) {
    conditions.iter().fold((1, 1), |(product, most), condition| {
        let (own, within) = match condition {
            Condition::All(inner) => most_alternatives(inner),
            Condition::Any(inner) => {
                let each = inner.chunks(1).map(most_alternatives);
                let (sum, most) =
                    each.fold((0_usize, 1), |(sum, most), one| (sum.saturating_add(one.0), most.max(one.1)));
                (if condition.device_clauses() > 0 { sum } else { 1 }, most)
            }
            Condition::Not(inner) => (1, most_alternatives(std::slice::from_ref(inner)).1),
            Condition::Has(part) => (1, most_alternatives(&part.conditions).1),
            _ => (1, 1),
        };
        let product = own.saturating_mul(product);
        (product, most.max(within).max(product))
    })
}

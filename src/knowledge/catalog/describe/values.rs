//! Reads the properties of a concept file and their values. In place of a value, a file may have a provider expression,
//! such as `ce.freeCPUs()`, which says where the value comes from.

use std::sync::LazyLock;

use oxigraph::model::vocab::rdf;
use oxigraph::model::{Literal, NamedNode, NamedNodeRef, Term};
use regex::Regex;

use super::Describer;
use crate::base::diagnostic::{Code, Result, is_slip_of};
use crate::base::values::{Dimension, Quantity, Version};
use crate::base::vocab::{self, GM, OWL, USER, XSD, gm, segment};
use crate::knowledge::catalog::ValueKind;
use crate::knowledge::catalog::owner::Owner;
use crate::knowledge::concept::ast::{Name, NameForm, Property, Value};
use crate::knowledge::concept::parse_name;
use crate::knowledge::store::{Datum, is_known_datatype, number_literal};

/// The `meta` entries that are ignored. They configure the programs for which the concept language was first made.
const IGNORED_METAS: [&str; 3] = ["ontology", "reasoner", "conceptBuilder"];

/// Matches a provider expression: a call such as `ce.freeCPUs()`, or a text with a variable such as `${HOSTNAME}`.
static PROVIDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\w+(\.\w+)*\(.*\)$|\$\{\w+\}").expect("a valid pattern"));

fn is_provided(value: &Value<'_>) -> bool {
    value.quoted.is_none() && PROVIDER.is_match(value.text)
}

impl<'a> Describer<'a> {
    /// Adds the property's value to `subject`. If the value is a provider expression, such as `ce.freeCPUs()`, the
    /// expression is recorded under `gm:provider` instead.
    pub(super) fn value(&mut self, subject: NamedNodeRef<'_>, property: &Property<'a>) -> Result<()> {
        let (predicate, kind) = self.property(property)?;
        if is_provided(&property.value) {
            let local = segment(vocab::local_name(predicate.as_str()));
            let provider = NamedNode::new_unchecked(format!("{}/provider-{local}", subject.as_str().replace('#', "/")));
            self.document.add(subject, &vocab::ours("provider"), &provider);
            self.document.add(&provider, &vocab::ours("provides"), &predicate);
            self.document.add(&provider, &vocab::ours("expression"), &Literal::from(property.value.text));
        } else {
            let value = self.term(property, kind)?;
            self.document.add(subject, &predicate, &value);
        }
        Ok(())
    }

    /// Returns the value that `properties` give to the `gm:` property named `local`, as text. Provider expressions,
    /// such as `ce.freeCPUs()`, are skipped.
    pub(super) fn stated(&mut self, properties: &[&Property<'a>], local: &str) -> Option<String> {
        let mut known = properties.iter().filter(|property| !is_provided(&property.value));
        let found =
            known.find(|it| self.property(it).is_ok_and(|(iri, _)| iri.as_str().strip_prefix(GM) == Some(local)));
        found.map(|property| property.value.content().to_owned())
    }

    /// Adds each `meta` entry as a part of `owner`, but for the ignored ones, which get a warning.
    pub(super) fn metas(&mut self, owner: &mut Owner, metas: &[Property<'a>]) {
        let (ignored, kept): (Vec<_>, Vec<_>) = metas.iter().partition(|meta| IGNORED_METAS.contains(&meta.name.text));
        self.warn_of_metas(ignored);
        for meta in kept {
            let iri = owner.add_part(&mut self.document, vocab::ours("meta").as_ref(), "meta", false);
            self.document.add(&iri, &vocab::ours("name"), &Literal::from(meta.name.text));
            self.document.add(&iri, &vocab::ours("expression"), &Literal::from(meta.value.content()));
        }
    }

    /// Warns that these `meta` entries are ignored, once for each name.
    pub(super) fn warn_of_metas<'b>(&mut self, metas: impl IntoIterator<Item = &'b Property<'b>>) {
        for meta in metas {
            let warning =
                self.error(Code::Unsupported, format!("`meta {}` is ignored", meta.name.text), meta.name.text);
            if !self.warnings.iter().any(|earlier| earlier.message() == warning.message()) {
                self.warnings.push(warning);
            }
        }
    }

    /// Resolves the property's name. A new property takes its dimension from the unit of its value.
    pub(super) fn property(&mut self, property: &Property<'a>) -> Result<(NamedNode, ValueKind)> {
        if let Some(known) = self.properties.get(property.name.text) {
            return Ok(known.clone());
        }
        let unit =
            Quantity::parse(property.value.text, None).ok().map(|it| it.dimension).filter(|it| *it != Dimension::Pure);
        self.known_or_new_property(
            property.name,
            property.is_declared,
            unit.map_or(ValueKind::Undeclared, ValueKind::Quantity),
        )
    }

    /// Resolves a property's name. An unknown name is declared as a new property of kind `guess`, unless it is in our
    /// namespace, or looks like a misspelling and was not declared with the keyword `property`.
    pub(super) fn known_or_new_property(
        &mut self,
        name: Name<'a>,
        is_declared: bool,
        guess: ValueKind,
    ) -> Result<(NamedNode, ValueKind)> {
        if let Some(known) = self.properties.get(name.text) {
            return Ok(known.clone());
        }
        let found = match self.schema.property(name) {
            Ok(id) => {
                let iri = NamedNode::new_unchecked(self.schema.store.terms.text(id));
                let kind = self.schema.value_kind(id);
                if iri.as_str().starts_with(USER) {
                    self.declare_property(&iri, kind);
                }
                (iri, kind)
            }
            Err(error) if error.code() != Code::UnknownName => return self.at(name.text, Err(error)),
            Err(error) => {
                let iri = self
                    .at(name.text, self.schema.iri(name))?
                    .unwrap_or_else(|| format!("{USER}{}", segment(name.text)));
                let is_ours = iri.starts_with(GM) && !iri.starts_with(USER);
                let is_slip = |known: &str| is_slip_of(name.text, known) || name.text.strip_suffix('s') == Some(known);
                if is_ours || (!is_declared && self.schema.property_names().any(is_slip)) {
                    let help =
                        format!("if it is a property of your own, write `property {} = …`", vocab::local_name(&iri));
                    return self.at(name.text, Err(error.with_help(help)));
                }
                let iri = self.valid_iri(iri, name.text)?;
                self.declare_property(&iri, guess);
                (iri, guess)
            }
        };
        self.properties.insert(name.text, found.clone());
        Ok(found)
    }

    fn declare_property(&mut self, iri: &NamedNode, kind: ValueKind) {
        let sort = if matches!(kind, ValueKind::Part | ValueKind::Resource) { "Object" } else { "Datatype" };
        self.document.add(iri, rdf::TYPE, &NamedNode::new_unchecked(format!("{OWL}{sort}Property")));
        match kind {
            ValueKind::Quantity(dimension) => {
                self.document.add(iri, &vocab::ours("dimension"), &vocab::ours(dimension.name()))
            }
            ValueKind::Part => self.document.add(iri, rdf::TYPE, &vocab::ours("PartProperty")),
            _ => {}
        }
    }

    /// Converts the property's value to an RDF term, and checks it against `kind`.
    fn term(&mut self, property: &Property<'a>, kind: ValueKind) -> Result<Term> {
        let Property { name, datatype, value, .. } = property;
        let content = value.content();
        if let Some(datatype) = datatype.filter(|_| !matches!(kind, ValueKind::Quantity(_) | ValueKind::Version)) {
            return self.typed(value, datatype);
        }
        let as_name =
            parse_name(value.text, &|prefix| self.schema.prefixes.contains(prefix)).filter(|_| value.quoted.is_none());
        Ok(match (kind, as_name) {
            (ValueKind::Quantity(dimension), _) => {
                let number = self.at(value.text, Quantity::parse(content, Some(dimension)))?.value;
                let id = self.schema.property(*name).ok();
                let expected = match id {
                    Some(gm::RELIABILITY) if !(0.0..=1.0).contains(&number) => "from 0 to 1",
                    Some(gm::TOTAL_CPUS | gm::FREE_CPUS | gm::MEMORY | gm::FREE_MEMORY | gm::DURATION)
                        if number < 0.0 =>
                    {
                        "0 or more"
                    }
                    _ => return Ok(number_literal(number).into()),
                };
                return Err(self.error(Code::BadValue, format!("`{}` is {expected}", name.text), value.text));
            }
            (ValueKind::Version, _) if Version::parse(content).is_none() => {
                return Err(self.error(
                    Code::BadValue,
                    format!("`{content}` is not a version, such as 22.04"),
                    value.text,
                ));
            }
            (ValueKind::Version | ValueKind::Text, _) => Literal::from(content).into(),
            (ValueKind::Part, _) => {
                let error = self.error(Code::BadValue, format!("`{}` has parts, not values", name.text), name.text);
                let part = if content.parse::<u32>().is_ok() {
                    format!("{content} concept CLASS")
                } else {
                    format!("concept {content}")
                };
                return Err(error.with_help(format!("write `{part} as {}`", name.text)));
            }
            (ValueKind::Resource, Some(Name { form: NameForm::Local(local), .. })) => {
                match as_name.map(|it| self.class(it)) {
                    Some(Ok(class)) => class.iri.into(),
                    _ => NamedNode::new_unchecked(format!("{USER}{}", segment(local))).into(),
                }
            }
            (_, Some(name)) if let Some(iri) = self.at(name.text, self.schema.iri(name))? => {
                self.valid_iri(iri, name.text)?.into()
            }
            _ => match (Quantity::parse(value.text, None), value.text.to_lowercase().parse::<bool>()) {
                (Ok(quantity), _) => number_literal(quantity.value).into(),
                (_, Ok(truth)) => Literal::from(truth).into(),
                _ => Literal::from(content).into(),
            },
        })
    }

    /// Makes a literal of the datatype that was written. A bare datatype name is taken from XSD.
    fn typed(&self, value: &Value<'_>, datatype: Name<'_>) -> Result<Term> {
        let iri =
            self.at(datatype.text, self.schema.iri(datatype))?.unwrap_or_else(|| format!("{XSD}{}", datatype.text));
        if matches!(datatype.form, NameForm::Local(_)) && !is_known_datatype(&iri) {
            return Err(self.error(
                Code::UnknownName,
                format!("`{}` is not a known datatype", datatype.text),
                datatype.text,
            ));
        }
        let literal = Literal::new_typed_literal(value.content(), self.valid_iri(iri, datatype.text)?);
        match Datum::of(literal.as_ref()) {
            Datum::IllFormed => {
                Err(self.error(Code::BadValue, format!("this is not a valid {}", datatype.text), value.text))
            }
            _ => Ok(literal.into()),
        }
    }
}

//! Reads the shapes that are among a store's facts.

use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

use super::data::{Data, Nodes};
use super::flaws::{Flaw, extensions};
use super::nesting;
use super::path::Path;
use super::shape::{Constraint, Qualifier, Shape, ShapeId, Shapes, Target};
use crate::base::diagnostic::Code;
use crate::base::values::{TermId, TermKind};
use crate::base::vocab::{owl, rdfs};
use crate::knowledge::store::{Datum, Store, Triple};

const TARGETS: [&str; 4] = ["targetNode", "targetClass", "targetSubjectsOf", "targetObjectsOf"];
/// The parameters that mean nothing without a path.
const NEED_A_PATH: [&str; 5] = ["minCount", "maxCount", "uniqueLang", "lessThan", "lessThanOrEquals"];
/// The parameters that only modify another, each with that other.
const MODIFIERS: [(&str, &str); 4] = [
    ("flags", "pattern"),
    ("ignoredProperties", "closed"),
    ("qualifiedMinCount", "qualifiedValueShape"),
    ("qualifiedMaxCount", "qualifiedValueShape"),
];

/// A parameter's meaning, or what is wrong with its value.
type Reading<T> = Result<T, String>;

struct Reader<'a> {
    data: Data<'a>,
    /// The node of each shape that has been met, by the shape's id.
    nodes: Vec<TermId>,
    ids: FxHashMap<TermId, ShapeId>,
    flaws: Vec<Flaw>,
}

/// Reads all the shapes. In a store that has none, this takes only a few look-ups in the dictionary.
pub fn read_shapes(store: &Store) -> Shapes {
    let data = Data::of(store);
    let flaws = extensions(&data);
    let mut reader = Reader { data, nodes: Vec::new(), ids: FxHashMap::default(), flaws };
    for root in reader.roots() {
        reader.id_of(root);
    }
    let mut all = Vec::new();
    // Reading a shape adds the shapes that it refers to at the end of `nodes`.
    while let Some(&node) = reader.nodes.get(all.len()) {
        all.push(reader.shape(node));
    }
    reader.note_idle_shapes(&all);
    let mut shapes = Shapes { all, flaws: reader.flaws };
    nesting::analyse(&reader.data, &mut shapes);
    shapes
}

impl Reader<'_> {
    fn shape_classes(&self) -> Vec<TermId> {
        ["NodeShape", "PropertyShape"].iter().filter_map(|local| self.data.sh(local)).collect()
    }

    /// Returns the nodes that are shapes whether or not another shape refers to them.
    fn roots(&self) -> Nodes {
        let declared = self.shape_classes().into_iter().flat_map(|class| self.data.instances(class));
        let properties = TARGETS.iter().chain(&["property"]).filter_map(|local| self.data.sh(local));
        declared.chain(properties.flat_map(|property| Target::SubjectsOf(property).nodes(&self.data))).collect()
    }

    fn id_of(&mut self, node: TermId) -> ShapeId {
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    fn note(&mut self, statement: Triple, code: Code, cause: impl Into<String>) {
        self.flaws.push(Flaw { statement, code, cause: cause.into() });
    }

    fn shape(&mut self, node: TermId) -> Shape {
        let mut shape = Shape {
            node,
            targets: Vec::new(),
            path: None,
            constraints: Vec::new(),
            severity: self.data.parameter(node, "severity").first().copied(),
            messages: self.data.parameter(node, "message"),
            circle: None,
        };
        if self.is_on(node, "deactivated") {
            return shape;
        }
        if let Some(property) = self.data.sh("path") {
            for value in self.data.objects(node, property) {
                let path =
                    if shape.path.is_some() { Err("is given twice".into()) } else { Path::read(&self.data, value) };
                match path {
                    Ok(path) => shape.path = Some(path),
                    Err(cause) => {
                        self.note([node, property, value], Code::BadValue, format!("{cause}, so the shape is ignored"));
                        return shape;
                    }
                }
            }
        }
        let is_class = [rdfs::RDFS_CLASS, owl::CLASS].iter().any(|class| self.data.is_instance(node, *class));
        if is_class && self.shape_classes().iter().any(|class| self.data.is_instance(node, *class)) {
            shape.targets.push(Target::Class(node));
        }
        let store = self.data.store;
        for statement @ [_, property, value] in store.facts.matching([Some(node), None, None]) {
            let Some(name) = self.data.sh_name(property).filter(|_| self.data.canonical(value) == value) else {
                continue;
            };
            if let Some(cause) = self.why_without_effect(node, name, value) {
                self.note(statement, Code::Unsupported, cause);
            } else if let Err(cause) = self.add_parameter(&mut shape, name, value) {
                self.note(statement, Code::BadValue, format!("{cause}, so it is ignored"));
            }
        }
        shape
    }

    /// Says why a parameter that is well-formed does nothing, if that is so.
    fn why_without_effect(&self, node: TermId, name: &str, value: TermId) -> Option<String> {
        let lacks = |local| self.data.parameter(node, local).is_empty();
        if let Some((_, needed)) = MODIFIERS.iter().find(|(modifier, needed)| *modifier == name && lacks(needed)) {
            return Some(format!("is ignored: it needs sh:{needed}"));
        }
        if name == "qualifiedValueShape" && lacks("qualifiedMinCount") && lacks("qualifiedMaxCount") {
            return Some("is ignored: it needs sh:qualifiedMinCount or sh:qualifiedMaxCount".to_owned());
        }
        let is_switch = ["closed", "uniqueLang", "deactivated", "qualifiedValueShapesDisjoint"].contains(&name);
        let is_spelt_as_one = self.boolean(value) == Ok(false) && self.data.store.terms.text(value) == "1";
        (is_switch && is_spelt_as_one).then(|| "is ignored: only the spelling `true` switches it on".to_owned())
    }

    /// Adds the target or the constraints that one parameter of the shape gives.
    fn add_parameter(&mut self, shape: &mut Shape, name: &str, value: TermId) -> Reading<()> {
        if NEED_A_PATH.contains(&name) && shape.path.is_none() {
            return Err("needs a shape with sh:path".into());
        }
        match name {
            "targetNode" => shape.targets.push(Target::Node(value)),
            "targetClass" => shape.targets.push(Target::Class(resource(value)?)),
            "targetSubjectsOf" => shape.targets.push(Target::SubjectsOf(iri(value)?)),
            "targetObjectsOf" => shape.targets.push(Target::ObjectsOf(iri(value)?)),
            "qualifiedValueShape" => shape.constraints.extend(self.qualified_counts(shape.node, value)?),
            // These are read elsewhere, and are only checked here.
            "severity" => _ = iri(value)?,
            "message" => _ = literal(value)?,
            "qualifiedMinCount" | "qualifiedMaxCount" => _ = self.count(value)?,
            "deactivated" | "qualifiedValueShapesDisjoint" => _ = self.boolean(value)?,
            _ => shape.constraints.extend(self.constraint(shape.node, name, value)?),
        }
        Ok(())
    }

    /// Reads the constraint of one parameter. Returns `None` for a parameter that constrains nothing, such as `sh:name`.
    fn constraint(&mut self, node: TermId, name: &str, value: TermId) -> Reading<Option<Constraint>> {
        Ok(Some(match name {
            "class" => Constraint::Class(resource(value)?),
            "datatype" => Constraint::Datatype(iri(value)?),
            "nodeKind" => Constraint::NodeKind(value, term_kinds(self.data.sh_name(value))?),
            "minCount" => Constraint::MinCount(self.count(value)?),
            "maxCount" => Constraint::MaxCount(self.count(value)?),
            "minExclusive" => Constraint::MinExclusive(literal(value)?),
            "minInclusive" => Constraint::MinInclusive(literal(value)?),
            "maxExclusive" => Constraint::MaxExclusive(literal(value)?),
            "maxInclusive" => Constraint::MaxInclusive(literal(value)?),
            "minLength" => Constraint::MinLength(self.count(value)?),
            "maxLength" => Constraint::MaxLength(self.count(value)?),
            "pattern" => Constraint::Pattern(value, self.pattern(node, value)?),
            "languageIn" => Constraint::LanguageIn(self.list(value)?.into_iter().map(literal).collect::<Reading<_>>()?),
            "uniqueLang" if self.boolean(value)? => Constraint::UniqueLang,
            "equals" => Constraint::Equals(iri(value)?),
            "disjoint" => Constraint::Disjoint(iri(value)?),
            "lessThan" => Constraint::LessThan(iri(value)?),
            "lessThanOrEquals" => Constraint::LessThanOrEquals(iri(value)?),
            "not" => Constraint::Not(self.reference(value)?),
            "and" => Constraint::And(self.references(value)?),
            "or" => Constraint::Or(self.references(value)?),
            "xone" => Constraint::Xone(self.references(value)?),
            "node" => Constraint::Node(self.reference(value)?),
            "property" if self.data.parameter(value, "path").is_empty() && !self.is_on(value, "deactivated") => {
                return Err("gives a shape that has no sh:path".into());
            }
            "property" => Constraint::Property(self.reference(value)?),
            "closed" if self.boolean(value)? => Constraint::Closed(self.allowed_properties(node)?),
            "hasValue" => Constraint::HasValue(value),
            "in" => Constraint::In(self.list(value)?.into_iter().collect()),
            _ => return Ok(None),
        }))
    }

    fn qualified_counts(&mut self, node: TermId, value: TermId) -> Reading<Vec<Constraint>> {
        let shape = self.reference(value)?;
        let siblings: Vec<_> = self.siblings(node, value).into_iter().map(|sibling| self.id_of(sibling)).collect();
        let qualifier = || Qualifier { shape, siblings: siblings.clone() };
        let counts = |local| self.data.parameter(node, local).into_iter().filter_map(|count| self.count(count).ok());
        let lower = counts("qualifiedMinCount").map(|count| Constraint::QualifiedMinCount(qualifier(), count));
        let upper = counts("qualifiedMaxCount").map(|count| Constraint::QualifiedMaxCount(qualifier(), count));
        Ok(lower.chain(upper).collect())
    }

    /// Returns the qualified value shapes beside `own`, if the shape `node` wants its values to conform to none of them.
    fn siblings(&self, node: TermId, own: TermId) -> Nodes {
        let Some(property) = self.data.sh("property").filter(|_| self.is_on(node, "qualifiedValueShapesDisjoint"))
        else {
            return Nodes::new();
        };
        let parents = self.data.subjects(property, node);
        let beside = parents.into_iter().flat_map(|parent| self.data.objects(parent, property));
        beside.flat_map(|shape| self.data.parameter(shape, "qualifiedValueShape")).filter(|it| *it != own).collect()
    }

    fn allowed_properties(&self, node: TermId) -> Reading<Nodes> {
        let shapes = self.data.parameter(node, "property");
        let mut allowed: Nodes = shapes.into_iter().flat_map(|shape| self.data.parameter(shape, "path")).collect();
        for head in self.data.parameter(node, "ignoredProperties") {
            allowed.extend(self.data.list(head).ok_or("needs a list for sh:ignoredProperties")?);
        }
        Ok(allowed)
    }

    fn pattern(&self, node: TermId, value: TermId) -> Reading<Regex> {
        let terms = &self.data.store.terms;
        let flags: String = self.data.parameter(node, "flags").into_iter().map(|flags| terms.text(flags)).collect();
        if let Some(flag) = flags.chars().find(|flag| !"ismxq".contains(*flag)) {
            return Err(format!("has the flag `{flag}`, which is none of i, s, m, x and q"));
        }
        let written = terms.text(literal(value)?);
        let is_verbatim = flags.contains('q');
        RegexBuilder::new(&if is_verbatim { regex::escape(written) } else { written.to_owned() })
            .case_insensitive(flags.contains('i'))
            .dot_matches_new_line(flags.contains('s'))
            .multi_line(flags.contains('m'))
            .ignore_whitespace(flags.contains('x') && !is_verbatim)
            .build()
            .map_err(|error| {
                let text = error.to_string();
                // The lines before the last one only repeat the pattern.
                let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
                format!("is not a regular expression that can be run ({cause})")
            })
    }

    fn reference(&mut self, value: TermId) -> Reading<ShapeId> {
        let store = self.data.store;
        if value.is_literal() {
            return Err("takes a shape, not a literal".into());
        }
        if value.is_iri() && !store.facts.any([Some(value), None, None]) {
            return Err(format!("refers to <{}>, which nothing describes", store.terms.text(value)));
        }
        Ok(self.id_of(value))
    }

    fn references(&mut self, head: TermId) -> Reading<Vec<ShapeId>> {
        self.list(head)?.into_iter().map(|member| self.reference(member)).collect()
    }

    fn list(&self, head: TermId) -> Reading<Vec<TermId>> {
        self.data.list(head).ok_or_else(|| "takes a list".into())
    }

    fn count(&self, value: TermId) -> Reading<usize> {
        match self.data.store.terms.literal(value).map(Datum::of) {
            Some(Datum::Integer(count)) if count >= 0 => Ok(usize::try_from(count).unwrap_or(usize::MAX)),
            _ => Err("takes a whole number of 0 or more".into()),
        }
    }

    /// Whether the value is `true`. The standard counts no other spelling, not even `"1"^^xsd:boolean`.
    fn boolean(&self, value: TermId) -> Reading<bool> {
        let terms = &self.data.store.terms;
        match terms.literal(value).map(Datum::of) {
            Some(Datum::Boolean(_)) => Ok(terms.text(value) == "true"),
            _ => Err("takes `true` or `false`".into()),
        }
    }

    fn is_on(&self, node: TermId, local: &str) -> bool {
        self.data.parameter(node, local).into_iter().any(|value| self.boolean(value) == Ok(true))
    }

    /// Notes the shapes that have constraints, but no target and no shape that refers to them.
    fn note_idle_shapes(&mut self, all: &[Shape]) {
        let mut is_used: Vec<_> = all.iter().map(|shape| !shape.targets.is_empty()).collect();
        for id in all.iter().flat_map(|shape| &shape.constraints).flat_map(Constraint::shapes) {
            is_used[id] = true;
        }
        let store = self.data.store;
        for (shape, _) in all.iter().zip(is_used).filter(|(shape, is_used)| !is_used && !shape.constraints.is_empty()) {
            // An unnamed shape that is a value belongs to a shape that is deactivated or ill-formed.
            let is_nested = shape.node.is_blank() && store.facts.any([None, None, Some(shape.node)]);
            let mut facts = store.facts.matching([Some(shape.node), None, None]);
            let parameter = facts.find(|fact| self.data.sh_name(fact[1]).is_some());
            if let Some(statement) = parameter.filter(|_| !is_nested) {
                self.note(statement, Code::Unsupported, "tests nothing: the shape has no target, and no shape uses it");
            }
        }
    }
}

fn iri(value: TermId) -> Reading<TermId> {
    if value.is_iri() { Ok(value) } else { Err("takes an IRI".into()) }
}

fn resource(value: TermId) -> Reading<TermId> {
    if value.is_literal() { Err("takes a class, not a literal".into()) } else { Ok(value) }
}

fn literal(value: TermId) -> Reading<TermId> {
    if value.is_literal() { Ok(value) } else { Err("takes a literal".into()) }
}

/// Returns the kinds of term that the node kind with this local name allows.
fn term_kinds(name: Option<&str>) -> Reading<&'static [TermKind]> {
    match name {
        Some("IRI") => Ok(&[TermKind::Iri]),
        Some("BlankNode") => Ok(&[TermKind::Blank]),
        Some("Literal") => Ok(&[TermKind::Literal]),
        Some("BlankNodeOrIRI") => Ok(&[TermKind::Blank, TermKind::Iri]),
        Some("BlankNodeOrLiteral") => Ok(&[TermKind::Blank, TermKind::Literal]),
        Some("IRIOrLiteral") => Ok(&[TermKind::Iri, TermKind::Literal]),
        _ => Err("takes a node kind, such as sh:IRI or sh:Literal".into()),
    }
}

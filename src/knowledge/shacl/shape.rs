//! Shapes, as they are held once they have been read.

use regex::Regex;

use super::data::{Data, Nodes};
use super::flaws::Flaw;
use super::path::Path;
use crate::base::values::{TermId, TermKind};

/// A shape's position in [`Shapes::all`].
pub type ShapeId = usize;

/// All the shapes of a store.
#[derive(Default)]
pub struct Shapes {
    pub(super) all: Vec<Shape>,
    /// The parts of the shapes that are not used, each with the reason.
    pub flaws: Vec<Flaw>,
}

impl Shapes {
    /// The number of shapes that select nodes to validate.
    pub fn with_targets(&self) -> usize {
        self.all.iter().filter(|shape| !shape.targets.is_empty()).count()
    }
}

pub struct Shape {
    pub node: TermId,
    pub targets: Vec<Target>,
    /// The path of a property shape. A node shape has none.
    pub path: Option<Path>,
    /// A shape that is deactivated, or cannot be used, has no constraints, so that every node conforms to it.
    pub constraints: Vec<Constraint>,
    /// The value of `sh:severity`. Without one, a result is a violation.
    pub severity: Option<TermId>,
    pub messages: Nodes,
    /// The number of the circle that the shape lies on, if it refers to itself through any shapes.
    pub circle: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Target {
    Node(TermId),
    Class(TermId),
    SubjectsOf(TermId),
    ObjectsOf(TermId),
}

impl Target {
    pub fn nodes(self, data: &Data<'_>) -> Nodes {
        let uses = |predicate| data.store.facts.matching([None, Some(predicate), None]);
        match self {
            Self::Node(node) => Nodes::from([node]),
            Self::Class(class) => data.instances(class),
            Self::SubjectsOf(predicate) => uses(predicate).map(|[subject, ..]| data.canonical(subject)).collect(),
            Self::ObjectsOf(predicate) => uses(predicate).map(|[.., object]| data.canonical(object)).collect(),
        }
    }

    pub fn selects(self, data: &Data<'_>, node: TermId) -> bool {
        match self {
            Self::Node(target) => target == node,
            Self::Class(class) => data.is_instance(node, class),
            Self::SubjectsOf(predicate) => data.store.facts.any([Some(node), Some(predicate), None]),
            Self::ObjectsOf(predicate) => data.store.facts.any([None, Some(predicate), Some(node)]),
        }
    }
}

/// A constraint component of SHACL Core, with the values of its parameters.
pub enum Constraint {
    Class(TermId),
    Datatype(TermId),
    /// The value of `sh:nodeKind`, and the kinds of term that it allows.
    NodeKind(TermId, &'static [TermKind]),
    MinCount(usize),
    MaxCount(usize),
    MinExclusive(TermId),
    MinInclusive(TermId),
    MaxExclusive(TermId),
    MaxInclusive(TermId),
    MinLength(usize),
    MaxLength(usize),
    /// The pattern as it was written, and compiled with its flags.
    Pattern(TermId, Regex),
    LanguageIn(Vec<TermId>),
    UniqueLang,
    Equals(TermId),
    Disjoint(TermId),
    LessThan(TermId),
    LessThanOrEquals(TermId),
    Not(ShapeId),
    And(Vec<ShapeId>),
    Or(Vec<ShapeId>),
    Xone(Vec<ShapeId>),
    Node(ShapeId),
    Property(ShapeId),
    QualifiedMinCount(Qualifier, usize),
    QualifiedMaxCount(Qualifier, usize),
    /// The properties that a closed shape allows.
    Closed(Nodes),
    HasValue(TermId),
    In(Nodes),
}

/// Selects the values that a qualified count counts: those that conform to `shape`, and to none of `siblings`.
pub struct Qualifier {
    pub shape: ShapeId,
    pub siblings: Vec<ShapeId>,
}

impl Constraint {
    /// The name of the constraint's component, without the ending `ConstraintComponent`.
    pub fn component(&self) -> &'static str {
        match self {
            Self::Class(_) => "Class",
            Self::Datatype(_) => "Datatype",
            Self::NodeKind(..) => "NodeKind",
            Self::MinCount(_) => "MinCount",
            Self::MaxCount(_) => "MaxCount",
            Self::MinExclusive(_) => "MinExclusive",
            Self::MinInclusive(_) => "MinInclusive",
            Self::MaxExclusive(_) => "MaxExclusive",
            Self::MaxInclusive(_) => "MaxInclusive",
            Self::MinLength(_) => "MinLength",
            Self::MaxLength(_) => "MaxLength",
            Self::Pattern(..) => "Pattern",
            Self::LanguageIn(_) => "LanguageIn",
            Self::UniqueLang => "UniqueLang",
            Self::Equals(_) => "Equals",
            Self::Disjoint(_) => "Disjoint",
            Self::LessThan(_) => "LessThan",
            Self::LessThanOrEquals(_) => "LessThanOrEquals",
            Self::Not(_) => "Not",
            Self::And(_) => "And",
            Self::Or(_) => "Or",
            Self::Xone(_) => "Xone",
            Self::Node(_) => "Node",
            Self::Property(_) => "Property",
            Self::QualifiedMinCount(..) => "QualifiedMinCount",
            Self::QualifiedMaxCount(..) => "QualifiedMaxCount",
            Self::Closed(_) => "Closed",
            Self::HasValue(_) => "HasValue",
            Self::In(_) => "In",
        }
    }

    /// Lists the shapes that the constraint refers to.
    pub fn shapes(&self) -> Vec<ShapeId> {
        match self {
            Self::Not(shape) | Self::Node(shape) | Self::Property(shape) => vec![*shape],
            Self::And(shapes) | Self::Or(shapes) | Self::Xone(shapes) => shapes.clone(),
            Self::QualifiedMinCount(qualifier, _) | Self::QualifiedMaxCount(qualifier, _) => {
                qualifier.siblings.iter().copied().chain([qualifier.shape]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Lists the shapes to which a value may break this constraint by conforming.
    pub fn negated_shapes(&self) -> Vec<ShapeId> {
        match self {
            Self::Not(_) | Self::Xone(_) | Self::QualifiedMaxCount(..) => self.shapes(),
            Self::QualifiedMinCount(qualifier, _) => qualifier.siblings.clone(),
            _ => Vec::new(),
        }
    }
}

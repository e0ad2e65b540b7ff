//! Property paths: reading them, following them and writing them.

use super::data::{Data, Nodes};
use crate::base::deadline::Deadline;
use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::base::vocab::rdf;

/// The deepest that a path may be nested. A path that contains itself is stopped by this too.
const MAX_DEPTH: usize = 32;
/// The most parts in a path. A few blank nodes that are each used twice can spell out a huge one.
const MAX_PARTS: usize = 1_000;

pub enum Path {
    Predicate(TermId),
    Sequence(Vec<Path>),
    Alternative(Vec<Path>),
    Inverse(Box<Path>),
    ZeroOrMore(Box<Path>),
    OneOrMore(Box<Path>),
    ZeroOrOne(Box<Path>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }
}

impl Path {
    /// Reads the path that `node` describes. The error says what is wrong with the node.
    pub fn read(data: &Data<'_>, node: TermId) -> Result<Self, String> {
        Self::read_part(data, node, 0, &mut 0)
    }

    fn read_part(data: &Data<'_>, node: TermId, depth: usize, parts: &mut usize) -> Result<Self, String> {
        *parts += 1;
        if depth > MAX_DEPTH || *parts > MAX_PARTS {
            return Err(format!("contains itself, is nested over {MAX_DEPTH} deep, or has over {MAX_PARTS} parts"));
        }
        if node.is_iri() && node != rdf::NIL {
            return Ok(Self::Predicate(node));
        }
        let mut part = |node| Self::read_part(data, node, depth + 1, parts);
        let members = |head| data.list(head).filter(|all| !all.is_empty()).ok_or("needs a list of paths");
        if data.store.facts.any([Some(node), Some(rdf::FIRST), None]) {
            return members(node)?.into_iter().map(part).collect::<Result<_, _>>().map(Self::Sequence);
        }
        let facts = data.store.facts.matching([Some(node), None, None]);
        let operators: Vec<_> = facts
            .filter_map(|[_, operator, operand]| Some((data.sh_name(operator)?, data.canonical(operand))))
            .collect();
        match operators[..] {
            [] => Err("is neither a property nor a path".to_owned()),
            [first, ref others @ ..] if others.iter().any(|other| *other != first) => {
                Err("gives several paths in the place of one".to_owned())
            }
            [("alternativePath", head), ..] => {
                members(head)?.into_iter().map(part).collect::<Result<_, _>>().map(Self::Alternative)
            }
            [("inversePath", operand), ..] => Ok(Self::Inverse(part(operand)?.into())),
            [("zeroOrMorePath", operand), ..] => Ok(Self::ZeroOrMore(part(operand)?.into())),
            [("oneOrMorePath", operand), ..] => Ok(Self::OneOrMore(part(operand)?.into())),
            [("zeroOrOnePath", operand), ..] => Ok(Self::ZeroOrOne(part(operand)?.into())),
            [(other, _), ..] => Err(format!("uses sh:{other}, which is no kind of path")),
        }
    }

    /// Returns the nodes that the path leads to from any of `starts`.
    pub fn follow(&self, data: &Data<'_>, starts: &Nodes, direction: Direction, deadline: &Deadline) -> Result<Nodes> {
        let follow = |path: &Self, starts: &Nodes| path.follow(data, starts, direction, deadline);
        let repeat = |path: &Self, mut reached: Nodes| -> Result<Nodes> {
            let mut frontier = reached.clone();
            while !frontier.is_empty() {
                deadline.check()?;
                frontier = follow(path, &frontier)?;
                frontier.retain(|node| reached.insert(*node));
            }
            Ok(reached)
        };
        match (self, direction) {
            (Self::Predicate(predicate), Direction::Forward) => {
                Ok(starts.iter().flat_map(|start| data.objects(*start, *predicate)).collect())
            }
            (Self::Predicate(predicate), Direction::Backward) => {
                Ok(starts.iter().flat_map(|start| data.subjects(*predicate, *start)).collect())
            }
            (Self::Sequence(steps), Direction::Forward) => {
                steps.iter().try_fold(starts.clone(), |reached, step| follow(step, &reached))
            }
            (Self::Sequence(steps), Direction::Backward) => {
                steps.iter().try_rfold(starts.clone(), |reached, step| follow(step, &reached))
            }
            (Self::Alternative(choices), _) => {
                let mut reached = Nodes::new();
                for choice in choices {
                    reached.extend(follow(choice, starts)?);
                }
                Ok(reached)
            }
            (Self::Inverse(path), _) => path.follow(data, starts, direction.reversed(), deadline),
            (Self::ZeroOrMore(path), _) => repeat(path, starts.clone()),
            (Self::OneOrMore(path), _) => repeat(path, follow(path, starts)?),
            (Self::ZeroOrOne(path), _) => Ok(&follow(path, starts)? | starts),
        }
    }

    /// Lists the path's properties, each with the direction in which it is followed.
    pub fn links(&self, direction: Direction) -> Vec<(TermId, Direction)> {
        match self {
            Self::Predicate(predicate) => vec![(*predicate, direction)],
            Self::Sequence(paths) | Self::Alternative(paths) => {
                paths.iter().flat_map(|path| path.links(direction)).collect()
            }
            Self::Inverse(path) => path.links(direction.reversed()),
            Self::ZeroOrMore(path) | Self::OneOrMore(path) | Self::ZeroOrOne(path) => path.links(direction),
        }
    }

    /// Writes the path as SPARQL would, with `show` writing each property.
    pub fn to_sparql(&self, show: &dyn Fn(TermId) -> String) -> String {
        let part = |path: &Self| match path {
            Self::Sequence(_) | Self::Alternative(_) => format!("({})", path.to_sparql(show)),
            _ => path.to_sparql(show),
        };
        match self {
            Self::Predicate(predicate) => show(*predicate),
            Self::Sequence(steps) => steps.iter().map(part).collect::<Vec<_>>().join("/"),
            Self::Alternative(choices) => choices.iter().map(part).collect::<Vec<_>>().join("|"),
            Self::Inverse(path) => format!("^{}", part(path)),
            Self::ZeroOrMore(path) => format!("{}*", part(path)),
            Self::OneOrMore(path) => format!("{}+", part(path)),
            Self::ZeroOrOne(path) => format!("{}?", part(path)),
        }
    }

    /// Writes the path as SHACL does in Turtle, with `show` writing each property.
    pub fn to_turtle(&self, show: &dyn Fn(TermId) -> String) -> String {
        let list = |paths: &[Self]| paths.iter().map(|path| path.to_turtle(show)).collect::<Vec<_>>().join(" ");
        match self {
            Self::Predicate(predicate) => show(*predicate),
            Self::Sequence(steps) => format!("( {} )", list(steps)),
            Self::Alternative(choices) => format!("[ sh:alternativePath ( {} ) ]", list(choices)),
            Self::Inverse(path) => format!("[ sh:inversePath {} ]", path.to_turtle(show)),
            Self::ZeroOrMore(path) => format!("[ sh:zeroOrMorePath {} ]", path.to_turtle(show)),
            Self::OneOrMore(path) => format!("[ sh:oneOrMorePath {} ]", path.to_turtle(show)),
            Self::ZeroOrOne(path) => format!("[ sh:zeroOrOnePath {} ]", path.to_turtle(show)),
        }
    }
}

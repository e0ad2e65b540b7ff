//! Finds the shapes that refer to themselves, and switches off those that cannot be evaluated.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::data::Data;
use super::flaws::Flaw;
use super::shape::{Constraint, Shape, ShapeId, Shapes};
use crate::base::diagnostic::Code;

/// The longest chain of shapes that refer to one another. Validation takes some stack for each. A circle counts once.
const MAX_DEPTH: usize = 64;

/// Numbers the circles among the shapes. A shape that is nested too deeply, or that depends on its own negation, loses
/// its constraints and gets a flaw.
pub fn analyse(data: &Data<'_>, shapes: &mut Shapes) {
    let mut graph = DiGraphMap::<ShapeId, ()>::new();
    for (id, shape) in shapes.all.iter().enumerate() {
        graph.add_node(id);
        for other in shape.constraints.iter().flat_map(Constraint::shapes) {
            graph.add_edge(id, other, ());
        }
    }
    let mut depths = vec![0; shapes.all.len()];
    // Each group of shapes that reach each other comes after the groups that it refers to.
    for (number, group) in kosaraju_scc(&graph).into_iter().enumerate() {
        let below = group.iter().flat_map(|id| graph.neighbors(*id)).map(|id| depths[id]).max();
        let depth = 1 + below.unwrap_or(0);
        let is_circle = group.len() > 1 || group.iter().any(|id| graph.contains_edge(*id, *id));
        for id in &group {
            depths[*id] = depth;
            shapes.all[*id].circle = is_circle.then_some(number);
        }
        let negates_itself = |id: &&ShapeId| {
            let mut negated = shapes.all[**id].constraints.iter().flat_map(Constraint::negated_shapes);
            negated.any(|other| shapes.all[other].circle == Some(number))
        };
        let culprit = if depth > MAX_DEPTH {
            group.first().map(|id| (id, format!("is ignored: shapes are nested over {MAX_DEPTH} deep in it")))
        } else {
            group.iter().find(negates_itself).map(|id| (id, "is ignored: the shape depends on its own negation".into()))
        };
        if let Some((id, cause)) = culprit {
            shapes.flaws.extend(flaw(data, &shapes.all[*id], cause));
            for id in &group {
                shapes.all[*id].constraints.clear();
            }
        }
    }
}

/// Makes a flaw of a statement by which `shape` refers to another shape.
fn flaw(data: &Data<'_>, shape: &Shape, cause: String) -> Option<Flaw> {
    let parameters = ["not", "xone", "qualifiedValueShape", "node", "property", "and", "or"];
    let mut properties = parameters.iter().filter_map(|local| data.sh(local));
    let statement =
        properties.find_map(|property| data.store.facts.matching([Some(shape.node), Some(property), None]).next())?;
    Some(Flaw { statement, code: Code::Unsupported, cause })
}

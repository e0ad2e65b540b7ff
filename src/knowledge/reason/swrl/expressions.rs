//! Checks the class expressions in atoms. They are left to the OWL rules, so they must be ones that those reason with.

use super::statements::Statements;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::OWL;

/// The most anonymous classes in one expression. It also ends an expression that contains itself.
const MAX_PARTS: usize = 1_000;

/// The side of a rule that an atom is on.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Body,
    Head,
}

/// Fails unless the OWL rules can find the members of the expression, in a body, or draw its consequences, in a head.
pub fn check_class(statements: &Statements<'_>, class: TermId, side: Side) -> Result<()> {
    let mut pending = vec![class];
    for _ in 0..MAX_PARTS {
        pending.retain(|class| class.is_blank());
        let Some(class) = pending.pop() else { return Ok(()) };
        for (property, value) in statements.about(class) {
            let Some(constructor) = statements.text(property).strip_prefix(OWL) else { continue };
            match (constructor, side) {
                ("intersectionOf", _) | ("unionOf", Side::Body) => pending.extend(statements.list(value)?),
                ("someValuesFrom", Side::Body) | ("allValuesFrom", Side::Head) => pending.push(value),
                ("onProperty" | "hasValue" | "onDatatype" | "withRestrictions" | "equivalentClass", _) => {}
                ("oneOf", Side::Body) | ("complementOf", Side::Head) => {}
                _ => {
                    let place = if side == Side::Body { "body" } else { "head" };
                    let message = format!("a class with owl:{constructor} is not supported in a rule's {place}");
                    return Err(Error::new(Code::Unsupported, message));
                }
            }
        }
    }
    Err(Error::new(Code::TooLarge, format!("a class expression has over {MAX_PARTS} parts")))
}

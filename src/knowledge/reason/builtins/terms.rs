//! Built-ins that compare terms, test their kind, and make Skolem blank nodes.

use std::cmp::Ordering;

use oxigraph::model::BlankNode;
use xxhash_rust::xxh3::xxh3_128;

use super::{Builtin, Call, Needs, Output, same_value};
use crate::base::values::TermId;
use crate::base::vocab::RDFS;
use crate::knowledge::store::Datum;

pub static EQUAL: Builtin = Builtin::test("equal", 2, |call| equality(call, true));
pub static NOT_EQUAL: Builtin = Builtin::test("notEqual", 2, |call| equality(call, false));
pub static MAKE_SKOLEM: Builtin = Builtin {
    arity: 1..=usize::MAX,
    needs: Needs::AllButFirst,
    output: Output::Term,
    ..Builtin::test("makeSkolem", 0, skolem)
};

pub static TESTS: &[Builtin] = &[
    Builtin::test("lessThan", 2, |call| order(call, Ordering::is_lt)),
    Builtin::test("greaterThan", 2, |call| order(call, Ordering::is_gt)),
    Builtin::test("le", 2, |call| order(call, Ordering::is_le)),
    Builtin::test("ge", 2, |call| order(call, Ordering::is_ge)),
    Builtin::test("isLiteral", 1, |call| call.succeed_if(call.arguments[0]?.is_literal())),
    Builtin::test("notLiteral", 1, |call| call.succeed_if(!call.arguments[0]?.is_literal())),
    Builtin::test("isBNode", 1, |call| call.succeed_if(call.arguments[0]?.is_blank())),
    Builtin::test("notBNode", 1, |call| call.succeed_if(!call.arguments[0]?.is_blank())),
    Builtin::test("isDType", 2, |call| call.succeed_if(has_datatype(call) == Some(true))),
    Builtin::test("notDType", 2, |call| call.succeed_if(has_datatype(call) != Some(true))),
];

fn equality(call: &mut Call<'_>, wanted: bool) -> Option<()> {
    call.succeed_if(same_value(call.terms, call.arguments[0]?, call.arguments[1]?) == wanted)
}

fn order(call: &mut Call<'_>, is_wanted: fn(Ordering) -> bool) -> Option<()> {
    call.succeed_if(is_wanted(call.datum(0)?.compare(call.datum(1)?)?))
}

/// Whether the first argument is a value of the datatype in the second argument. `None` if it is not a literal, or if
/// we cannot tell.
pub(super) fn has_datatype(call: &Call<'_>) -> Option<bool> {
    let datatype = call.terms.text(call.arguments[1]?);
    let literal = call.terms.literal(call.arguments[0]?)?;
    match Datum::of(literal) {
        _ if datatype.strip_prefix(RDFS) == Some("Literal") => Some(true),
        Datum::IllFormed => Some(false),
        _ if literal.datatype().as_str() == datatype => Some(true),
        datum => datum.belongs_to(datatype),
    }
}

/// `makeSkolem(?node, ...)` binds `?node` to a blank node whose label is a digest of the other arguments, so the label
/// is the same in every process. If some of those arguments are unbound, they are recovered from `?node` instead.
fn skolem(call: &mut Call<'_>) -> Option<()> {
    let Some(skolem_arguments) = call.arguments[1..].iter().copied().collect::<Option<Vec<TermId>>>() else {
        let skolem_arguments: Vec<_> = call.terms.skolem_arguments(call.arguments[0]?).collect();
        if skolem_arguments.len() + 1 != call.arguments.len() {
            return None;
        }
        return call.answer(1, &skolem_arguments);
    };
    let spelt: String = skolem_arguments.iter().map(|id| format!("{} ", call.terms.term(*id))).collect();
    let made = call.terms.intern(&BlankNode::new_unchecked(format!("k{:032x}", xxh3_128(spelt.as_bytes()))));
    if call.terms.skolem_arguments(made).len() == 0 {
        call.terms.record_skolem_arguments(made, &skolem_arguments);
    }
    call.answer(0, &[made])
}

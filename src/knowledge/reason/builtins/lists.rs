//! Built-ins that read RDF lists. They read only asserted triples, so a list changes only when a source does.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Builtin, Call, Needs, Output, same_value};
use crate::base::values::TermId;
use crate::base::vocab::{XSD, rdf};
use crate::knowledge::reason::view::View;
use crate::knowledge::store::{Dictionary, Difference, Index, Sources};

/// Defines a built-in that reads RDF lists, and only succeeds or fails. `lists` has the positions of the arguments that
/// are lists.
pub(super) const fn on_list(
    name: &'static str,
    arity: usize,
    lists: &'static [usize],
    run: fn(&mut Call<'_>) -> Option<()>,
) -> Builtin {
    Builtin { lists, ..Builtin::test(name, arity, run) }
}

pub static ALL: &[Builtin] = &[
    Builtin { needs: Needs::OneOf(&[0b01, 0b10]), enumerates_list: true, ..on_list("listContains", 2, &[0], entries) },
    Builtin {
        needs: Needs::OneOf(&[0b001, 0b100]),
        enumerates_list: true,
        output: Output::Term,
        ..on_list("listEntry", 3, &[0], entries)
    },
    on_list("listNotContains", 2, &[0], |call| {
        let members = members(call, call.arguments[0]?)?;
        let unwanted = call.arguments[1]?;
        call.succeed_if(!members.iter().any(|member| same_value(call.terms, *member, unwanted)))
    }),
    Builtin {
        needs: Needs::AllButLast,
        output: Output::Number,
        ..on_list("listLength", 2, &[0], |call| {
            let length = members(call, call.arguments[0]?)?.len();
            let length = call.integer(length);
            call.answer(1, &[length])
        })
    },
    on_list("listEqual", 2, &[0, 1], |call| equality(call, true)),
    on_list("listNotEqual", 2, &[0, 1], |call| equality(call, false)),
];

/// Returns each cell of a list with its member, or `None` if the list is malformed. Every cell must have exactly one
/// `rdf:first` and one `rdf:rest`, and the last `rdf:rest` must be `rdf:nil`.
pub fn read_list(sources: &Sources, mut cell: TermId) -> Option<Vec<(TermId, TermId)>> {
    let only = |cell, property| {
        let mut values = sources.objects(cell, property);
        let first = values.next()?;
        values.all(|value| value == first).then_some(first)
    };
    let mut entries: Vec<(TermId, TermId)> = Vec::new();
    while cell != rdf::NIL {
        // This is Floyd's cycle detection: in a cycle, the current cell sooner or later equals the one halfway along.
        if entries.get(entries.len() / 2).is_some_and(|(earlier, _)| *earlier == cell) {
            return None;
        }
        entries.push((cell, only(cell, rdf::FIRST)?));
        cell = only(cell, rdf::REST)?;
    }
    Some(entries)
}

/// Returns the members of an RDF list, or `None` if it is malformed. The result is cached in `call.memo`.
pub(super) fn members(call: &mut Call<'_>, list: TermId) -> Option<Rc<[TermId]>> {
    let sources = call.view.sources;
    let read = || Some(read_list(sources, list)?.into_iter().map(|(_, member)| member).collect());
    call.memo.lists.entry((list, std::ptr::from_ref(sources).addr())).or_insert_with(read).clone()
}

/// Returns `cells`, and every cell from which `rdf:rest` leads to one of them.
fn with_predecessors(view: View<'_>, cells: impl Iterator<Item = TermId>) -> Vec<TermId> {
    let mut seen = FxHashSet::default();
    let mut all: Vec<_> = cells.filter(|cell| seen.insert(*cell)).collect();
    let mut next = 0;
    while let Some(&cell) = all.get(next) {
        all.extend(view.facts.subjects(rdf::REST, cell).filter(|earlier| seen.insert(*earlier)));
        next += 1;
    }
    all
}

/// Returns the RDF lists that `change` may alter. Each list is the subject of a placeholder triple, so that the result
/// can restrict a join to those lists. A change to an XSD facet of a list's member, such as `xsd:minInclusive`, counts
/// as a change to the list.
pub fn changed_lists(view: View<'_>, terms: &Dictionary, change: &Difference) -> Index {
    let mut cells = Vec::new();
    // `is_facet` is cached for `last_predicate`, so that a run of triples with one predicate needs only one look-up.
    let mut last_predicate = rdf::NIL;
    let mut is_facet = false;
    for [subject, predicate, object] in change.iter() {
        if predicate == rdf::FIRST || predicate == rdf::REST {
            cells.push(subject);
        } else if object.is_literal() {
            if last_predicate != predicate {
                last_predicate = predicate;
                is_facet = terms.text(predicate).starts_with(XSD);
            }
            if is_facet {
                cells.extend(view.facts.subjects(rdf::FIRST, subject));
            }
        }
    }
    with_predecessors(view, cells.into_iter())
        .into_iter()
        .map(|list| [list, rdf::REST, rdf::NIL])
        .collect::<Vec<_>>()
        .into()
}

/// Implements `listContains(?list, ?member)` and `listEntry(?list, ?index, ?member)`, given the list or the member.
fn entries(call: &mut Call<'_>) -> Option<()> {
    let wanted = *call.arguments.last()?;
    let lists = match call.arguments[0] {
        Some(list) => vec![list],
        None => with_predecessors(call.view, call.view.facts.subjects(rdf::FIRST, wanted?)),
    };
    for list in lists {
        for (index, (cell, member)) in read_list(call.view.sources, list).unwrap_or_default().into_iter().enumerate() {
            if wanted.is_none_or(|wanted| wanted == member) {
                call.add_support([cell, rdf::FIRST, member]);
                let index = (call.arguments.len() == 3).then(|| call.integer(index));
                call.answers.extend([list].into_iter().chain(index).chain([member]));
            }
        }
    }
    Some(())
}

fn equality(call: &mut Call<'_>, wanted: bool) -> Option<()> {
    let a = members(call, call.arguments[0]?)?;
    let b = members(call, call.arguments[1]?)?;
    let is_equal = a.len() == b.len() && a.iter().zip(&*b).all(|(a, b)| same_value(call.terms, *a, *b));
    call.succeed_if(is_equal == wanted)
}

//! Gives `supports`, `runsCodeFor` and `canRun` their meaning. The rules say which targets support a format or run some
//! code, and a card meets the clause if its target is among those.

use super::builds::{build_term, find_build};
use super::goal::{Bound, Comparison, Compatibility, Condition, Operator, Term};
use super::schema::Schema;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{CodeKind, ListedTarget, TermId, Version};
use crate::base::vocab::{GM, gm, rdf};
use crate::knowledge::store::Store;

/// The targets that have `value` under `property`.
pub fn targets_where(store: &Store, property: TermId, value: TermId) -> Vec<TermId> {
    store.facts.subjects(property, value).filter(|target| store.is_a(*target, gm::CODE_TARGET_CLASS)).collect()
}

/// The clause `supports = FORMAT`. `named` is the individual that the goal gave by its IRI, if it gave one.
pub(super) fn supports(schema: &Schema<'_>, text: &str, named: Option<TermId>) -> Result<Compatibility> {
    let format = individual_of(schema.store, gm::NUMBER_FORMAT, text, named).ok_or_else(|| {
        let formats = schema.store.facts.subjects(rdf::TYPE, gm::NUMBER_FORMAT).map(|it| schema.store.plain_text(it));
        Error::new(Code::UnknownName, format!("`{text}` is not a known number format"))
            .with_help(format!("the formats are {}", Vec::from_iter(formats).join(", ")))
    })?;
    let targets = targets_where(schema.store, gm::SUPPORTS, format);
    Ok(clause(schema, gm::SUPPORTS, plain_term(schema.store, format), is_among(schema, targets)))
}

/// The clause `runsCodeFor = TARGET`, for a card.
pub(super) fn runs_code_for(schema: &Schema<'_>, text: &str, named: Option<TermId>) -> Result<Compatibility> {
    let store = schema.store;
    let listed = ListedTarget::parse(text);
    let name = listed.as_ref().map_or(text, |listed| &listed.name);
    let target = individual_of(store, gm::CODE_TARGET_CLASS, name, named).ok_or_else(|| {
        let known = store.facts.subjects(rdf::TYPE, gm::CODE_TARGET_CLASS).map(|it| store.plain_text(it));
        let error = Error::new(Code::UnknownName, format!("`{text}` is not a known target of code for GPUs"));
        error.suggesting(name, known).with_help("targets are written as `sm_80` or `gfx90a`")
    })?;
    let mut term = plain_term(store, target);
    let targets = match listed.map(|listed| listed.code) {
        None | Some([CodeKind::Binary]) => targets_where(store, gm::RUNS_CODE_FOR, target),
        Some([CodeKind::Specific]) => {
            term.name.push('a');
            vec![target]
        }
        Some(_) => {
            return Err(Error::new(Code::BadValue, "`runsCodeFor` is about binaries, and not PTX")
                .with_help("describe the program as a build, and ask for it with `canRun`"));
        }
    };
    Ok(clause(schema, gm::RUNS_CODE_FOR, term, is_among(schema, targets)))
}

/// The clause `canRun = BUILD`, for the build of this name.
pub(super) fn can_run_named(schema: &Schema<'_>, text: &str, named: Option<TermId>) -> Result<Compatibility> {
    let named = named.filter(|build| schema.store.is_a(*build, gm::GPU_BUILD));
    Ok(can_run(schema, named.map_or_else(|| find_build(schema.store, text), Ok)?))
}

/// The clause `canRun = BUILD`. A CUDA binary needs a driver of its major version. PTX needs one of its full version, since
/// the driver has to compile it.
pub fn can_run(schema: &Schema<'_>, build: TermId) -> Compatibility {
    let store = schema.store;
    let binary = targets_where(store, gm::RUNS_BINARY_OF, build);
    let ptx = targets_where(store, gm::RUNS_PTX_OF, build);
    let any_code = [&binary[..], &ptx].concat();
    let meaning = match store.text_of(build, gm::CUDA).and_then(Version::parse) {
        None => is_among(schema, any_code),
        Some(cuda) => {
            let on_cuda = |targets, components| {
                let numbers: Vec<_> = cuda.components().iter().take(components).map(u64::to_string).collect();
                let least = numbers.join(".");
                let bound = Bound::Version(Version::parse(&least).unwrap_or(cuda.clone()), least);
                Condition::All(vec![is_among(schema, targets), compare(schema, gm::CUDA, Operator::AtLeast, bound)])
            };
            let (nvidias, others): (Vec<_>, Vec<_>) = binary.iter().partition(|it| store.is_a(**it, gm::CUDA_TARGET));
            let mut ways = vec![on_cuda(nvidias, 1)];
            ways.extend((!ptx.is_empty()).then(|| on_cuda(any_code, 2)));
            ways.extend((!others.is_empty()).then(|| is_among(schema, others)));
            Condition::any(ways)
        }
    };
    let is_not_in = |class| Condition::Not(Box::new(Condition::Member(schema.term(class))));
    let conditions = store.facts.objects(build, gm::NOT_FOR).map(is_not_in).chain([meaning]);
    clause(schema, gm::CAN_RUN, build_term(store, build), Condition::All(conditions.collect()))
}

/// Finds the member of `class` that is `named`, or else whose local name or spelling is `text` in any letter case.
fn individual_of(store: &Store, class: TermId, text: &str, named: Option<TermId>) -> Option<TermId> {
    let is_called = |member: &TermId| {
        let mut names = store.facts.objects(*member, gm::SPELLING).chain([*member]);
        names.any(|name| store.plain_text(name).eq_ignore_ascii_case(text))
    };
    named.filter(|it| store.is_a(*it, class)).or_else(|| store.facts.subjects(rdf::TYPE, class).find(is_called))
}

/// The format or the target, under its local name if it is one of ours.
fn plain_term(store: &Store, id: TermId) -> Term {
    let iri = store.terms.text(id).to_owned();
    let name =
        iri.strip_prefix(GM).filter(|name| !name.contains(':')).map_or_else(|| format!("<{iri}>"), str::to_owned);
    Term { id, name, iri }
}

fn clause(schema: &Schema<'_>, property: TermId, value: Term, meaning: Condition) -> Compatibility {
    Compatibility { property: schema.property_term(property), value, meaning: Box::new(meaning), flex: None }
}

/// The condition that a card's target is one of `targets`.
fn is_among(schema: &Schema<'_>, targets: Vec<TermId>) -> Condition {
    compare(schema, gm::CODE_TARGET, Operator::Equal, Bound::Among(targets))
}

fn compare(schema: &Schema<'_>, property: TermId, operator: Operator, bound: Bound) -> Condition {
    Condition::Compare(Comparison { property: schema.property_term(property), operator, bound, flex: None })
}

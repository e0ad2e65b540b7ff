//! Checks that the concept language's parsers point at faults, and survive any input.

use std::cell::Cell;

use proptest::prelude::*;

use super::{parse_descriptions, parse_goal, parse_rank};
use crate::base::property_tests::seeded;

fn is_prefix(word: &str) -> bool {
    ["gm", ""].contains(&word)
}

/// Returns the message of a failed parse, and the text that the error points at.
fn refusal<T: std::fmt::Debug>(text: &str, outcome: crate::Result<T>) -> (String, String) {
    let error = outcome.unwrap_err().within("f", text);
    let place = error.location().unwrap();
    (error.message().to_owned(), place.text.chars().skip(place.column - 1).take(place.length).collect())
}

#[test]
fn a_faulty_goal_is_refused_at_the_fault() {
    for (text, message, culprit) in [
        ("cpus >= 4 memory >= 1GB", "expected `,` or `or` between clauses", "memory"),
        ("gpu: A100 { memory >= 1GB", "never closed", "{"),
        ("os: Linux }", "closes nothing", "}"),
        ("0 gpu: A100", "a count is 1 or more", "0"),
        ("cpus >= 4 flex 11", "from 0 (none) to 10", "11"),
        ("os: Linux and cpus > 1 or cpus < 0", "two ways", "and"),
        ("memory >= 1,5GB", "a comma separates clauses", ","),
        ("name = \"n1", "not closed", "\""),
        ("constraint cpus { bounds mim=4 }", "did you mean `min`", "mim"),
        ("constraint cpus { bounds min=4 per=2 }", "`per=` needs `flex=`", "per"),
    ] {
        let (said, marked) = refusal(text, parse_goal(text, &is_prefix));
        assert!(said.contains(message), "{text}: {said}");
        assert_eq!(marked, culprit, "{text}");
    }
}

#[test]
fn a_keyword_before_any_operator_is_the_name_of_a_property() {
    for word in ["meta", "property", "concepts", "prefix"] {
        for comparison in ["= 4", "!= 4", ">= 4", "> 4", "< 4", "<4", "<= 4", "≤ 4", "≥ 4", "≠ 4"] {
            let text = format!("{word} {comparison}");
            let goal = parse_goal(&text, &is_prefix).unwrap_or_else(|error| panic!("{text}: {error}"));
            assert_eq!(goal.clauses.len(), 1, "{text}");
        }
    }
    assert!(parse_goal("property <urn:x:p> <= 4", &is_prefix).is_ok());
}

#[test]
fn a_faulty_description_is_refused_at_the_fault() {
    for (text, message, culprit) in [
        ("concpet n1 : Node {}", "did you mean `concept`", "concpet"),
        ("concept n1 : Node {\n  cpus 64\n}", "expected `=` after `cpus`", "64"),
        ("concept n1 : Node {\n  os: Linux\n}", "a value after the type", ""),
        ("concepts g : Goal { }", "this is a goal", "g : Goal { }"),
    ] {
        let (said, marked) = refusal(text, parse_descriptions(text, &is_prefix));
        assert!(said.contains(message), "{text}: {said}");
        assert_eq!(marked, culprit, "{text}");
    }
}

#[test]
fn an_unquoted_text_runs_to_the_end_of_its_line_or_block() {
    let file =
        parse_descriptions("concept X { model = Centrino Duo, 2nd # note\n a = b c, d = ${E} }", &is_prefix).unwrap();
    let values: Vec<_> = file.blocks[0].body.concepts[0].body.properties.iter().map(|it| it.value.text).collect();
    assert_eq!(values, ["Centrino Duo, 2nd", "b c", "${E}"]);
}

#[test]
fn deep_nesting_is_refused_before_the_stack_runs_out() {
    let is_too_large = |error: crate::Error| error.code() == crate::Code::TooLarge;
    for opening in ["(", "not ", "gpu { "] {
        assert!(is_too_large(parse_goal(&opening.repeat(5_000), &is_prefix).unwrap_err()));
    }
    assert!(is_too_large(parse_descriptions(&"concept X { ".repeat(50_000), &is_prefix).unwrap_err()));
    assert!(is_too_large(parse_rank(&"-(".repeat(400), &is_prefix).unwrap_err()));
}

#[test]
fn no_mixture_of_tokens_makes_a_parser_panic() {
    let words = "concept concepts class constraint bounds min= meta as or not and flex per prefer \
        { } ( ) : , = >= \" ' \\ # \n \
        4 1.5 GB é … gpu gm:A <a:b> ${X} . - * @prefix Goal";
    let tokens: Vec<_> = words.split(' ').flat_map(|word| [format!("{word} "), word.to_owned()]).collect();
    let mixture = prop::collection::vec(0..tokens.len(), 1..9)
        .prop_map(|picks| picks.into_iter().map(|at| tokens[at].as_str()).collect::<String>());
    let accepted = Cell::new(0);
    proptest!(seeded(20_000), |(text in mixture)| {
        let outcomes = [
            parse_goal(&text, &is_prefix).err(),
            parse_descriptions(&text, &is_prefix).err(),
            parse_rank(&text, &is_prefix).err(),
        ];
        accepted.update(|count| count + outcomes.iter().filter(|error| error.is_none()).count());
        for error in outcomes.into_iter().flatten() {
            assert!(!error.within("f", &text).render(annotate_snippets::Level::ERROR, false).is_empty());
        }
    });
    assert!(accepted.get() > 100, "the mixtures should reach past the first token");
}

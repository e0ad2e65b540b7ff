//! Files of expected answers.

use super::*;

#[test]
fn the_manuals_expectations_hold_for_the_example_extension() {
    let manual = include_str!("../../../docs/checking.md");
    let expectations = manual.split("```expect\n").nth(1).unwrap().split("```").next().unwrap();
    let extension = include_str!("../../../examples/extension.ttl");
    let files = [("extension.ttl", extension), ("lab.concepts", LAB), ("a.expect", expectations)];
    let reply = broker("").check(&LoadRequest::new(files.map(|(name, text)| File::new(name, text)))).unwrap();
    let verdict = reply.verdict.unwrap();
    assert_eq!((verdict.passed, verdict.expectations), (true, 7), "{}", messages(&reply.warnings));
}

#[test]
fn an_expectation_that_fails_names_its_line_and_both_answers() {
    let broker = broker(LAB);
    for (expectation, message) in [
        ("match gpu: A100 => ampere-1, bigmem", "expected ampere-1, bigmem, but got ampere-1, ampere-2"),
        ("match gpu: H100 => none", "expected none, but got hopper-1"),
        ("count gpu: A100 => 1", "expected 1 exact match, but got 2"),
        ("fact bigmem a Gpu", "expected `bigmem a Gpu` to follow, but it does not"),
        ("no fact bigmem memory 4TiB", "expected `bigmem memory 4TiB` not to follow, but it does"),
        ("ask { :bigmem gm:hasGpu ?card }", "expected true, but got false"),
        ("ask { :spare gm:hasGpu ?card } => false", "expected false, but got true"),
    ] {
        let reply = check(&broker, "a.expect", &format!("# A comment.\ncount Node => 7\n{expectation} # Another.\n"));
        assert_eq!(findings(&reply), [(3, message)]);
        assert!(!reply.verdict.unwrap().passed);
    }
}

#[test]
fn an_expectation_that_cannot_be_understood_fails() {
    let broker = broker(LAB);
    for (expectation, cause) in [
        ("mach Node => none", "did you mean `match`?"),
        ("match Node", "expected a goal, `=>`"),
        ("count Node => many", "`many` is not a whole number"),
        ("match gpu: Ampre => none", "did you mean `Ampere`?"),
        ("no fact bigmen a Gpu", "bigmen"),
        ("no fact bigmem a Ampre", "Ampre"),
        ("no fact bigmem memory 4 TiB", "expected a subject, a predicate and an object"),
        ("# nothing", "holds no expectations"),
    ] {
        let reply = check(&broker, "a.expect", expectation);
        let said = messages(&reply.warnings);
        assert!(said.contains(cause) && reply.verdict.unwrap().unmet == 1, "{expectation}: {said}");
    }
}

#[test]
fn an_expected_name_may_have_its_site() {
    let broker = imported("csv", "name,site,cpus\nn,east,4\nn,west,4\n");
    let reply = check(&broker, "a.expect", "match Node => n, east/n\nmatch Node => n");
    assert_eq!(findings(&reply), [(2, "expected n, but got east/n, west/n")]);
}

#[test]
fn expectations_cannot_be_loaded() {
    let error = try_load(&broker(""), "a.expect", "count Node => 0").unwrap_err();
    assert_eq!(error.message(), "a.expect: expectations cannot be loaded");
}

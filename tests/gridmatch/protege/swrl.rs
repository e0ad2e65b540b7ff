//! SWRL rules.

use gridmatch::*;

use crate::fixture::*;

const NODES: &str = "concept large : Node { cpus = 128\n concept H100 }\n concept small : Node { cpus = 64 }";
const BIG: &str = "gm:totalCPUs(?x | ?y) ^ swrlb:greaterThan(?y | 100) -> :Big(?x)";
const ENDLESS: &str = ":count(?x | ?y) ^ swrlb:add(?z | ?y | 1) -> :count(?x | ?z)";
const PREFIXES: &str =
    "PREFIX swrl: <http://www.w3.org/2003/11/swrl#> PREFIX swrlb: <http://www.w3.org/2003/11/swrlb#>\n";

/// The triples of a rule that is written as `atom ^ atom -> atom`, with ` | ` between an atom's arguments.
fn triples(rule: &str) -> String {
    let atom = |text: &str| {
        let (predicate, arguments) = text.trim().strip_suffix(')').unwrap().split_once('(').unwrap();
        let arguments = arguments.replace('?', ":var_");
        let kind = match (predicate, arguments.split_once(" | ")) {
            _ if predicate.starts_with("swrlb:") => {
                let list = arguments.replace(" | ", " ");
                return format!("[ a swrl:BuiltinAtom ; swrl:builtin {predicate} ; swrl:arguments ({list}) ]");
            }
            ("sameAs", _) => "SameIndividualAtom".to_owned(),
            ("differentFrom", _) => "DifferentIndividualsAtom".to_owned(),
            (_, Some(_)) => format!("IndividualPropertyAtom ; swrl:propertyPredicate {predicate}"),
            (":Range", None) => "DataRangeAtom ; swrl:dataRange _:range".to_owned(),
            (_, None) => format!("ClassAtom ; swrl:classPredicate {predicate}"),
        };
        format!("[ a swrl:{kind} ; swrl:argument1 {} ]", arguments.replace(" | ", " ; swrl:argument2 "))
    };
    let atoms = |side: &str| side.split(" ^ ").map(atom).collect::<String>();
    let (body, head) = rule.split_once(" -> ").unwrap();
    let variables = ":var_x a swrl:Variable . :var_y a swrl:Variable . :var_z a swrl:Variable .";
    format!("{variables} :rule a swrl:Imp ; swrl:body ({}) ; swrl:head ({}) .", atoms(body), atoms(head))
}

/// Loads one rule, and further Turtle beside it.
fn load_rule(broker: &Broker, rule: &str, more: &str) -> Result<Loaded> {
    try_load(broker, "rule.ttl", &format!("{PREFIXES}{} {more}", triples(rule)))
}

/// What a rule makes a member of `:Big`, given `NODES` and further Turtle.
fn big(rule: &str, more: &str) -> Vec<String> {
    let broker = broker(NODES);
    assert_eq!(messages(&load_rule(&broker, rule, more).unwrap().warnings), "");
    rows(&broker, "SELECT ?x { ?x a :Big }")
}

#[test]
fn a_rule_applies_to_nodes_that_come_later() {
    let broker = broker("");
    load_rule(&broker, BIG, "").unwrap();
    load(&broker, "site.concepts", NODES);
    assert_eq!(exact(&broker, "Big"), ["large"]);
}

#[test]
fn a_rule_goes_with_its_source() {
    let broker = broker(NODES);
    load_rule(&broker, BIG, "").unwrap();
    assert!(ask(&broker, "?x a :Big"));
    broker.unload("rule.ttl").unwrap();
    assert!(!ask(&broker, "?x a :Big"));
}

#[test]
fn updates_add_and_remove_rules() {
    let broker = broker(NODES);
    update(&broker, &format!("{PREFIXES} INSERT DATA {{ {} }}", triples(BIG)));
    assert!(ask(&broker, ":large a :Big"));
    update(&broker, &format!("{PREFIXES} DELETE DATA {{ :rule a swrl:Imp }}"));
    assert!(!ask(&broker, ":large a :Big"));
}

#[test]
fn a_proof_names_the_rule_and_its_source() {
    let broker = broker(NODES);
    load_rule(&broker, BIG, "").unwrap();
    let proof = broker.why(&WhyRequest::new("large", "a", "Big")).unwrap().proof;
    assert_eq!((proof[0].rule.as_deref(), proof[0].rule_location.as_deref()), (Some("rule"), Some("rule.ttl")));
    assert_eq!(proof[1].fact, ":large gm:totalCPUs 128");
}

#[test]
fn a_rule_that_protege_has_switched_off_is_not_run() {
    let off = ":rule <http://swrl.stanford.edu/ontologies/3.3/swrla.owl#isRuleEnabled> false .";
    assert_eq!(big(BIG, off), [""; 0]);
}

#[test]
fn built_ins_give_the_results_that_xpath_defines() {
    let broker = reasoner(Inference::Rdfs);
    for (name, operands, expected) in [
        ("add", "1 | 2 | 3.5", "6.5"),
        ("subtract", "1 | 3", "-2"),
        ("multiply", "2 | 3 | 4", "24"),
        ("divide", "7 | 2", "3.5"),
        ("divide", "7 | 0", ""),
        ("integerDivide", "-7 | 2", "-3"),
        ("mod", "-7 | 2", "-1"),
        ("pow", "2 | 40", "1099511627776"),
        ("pow", "2 | -1", "0.5"),
        ("unaryMinus", "4", "-4"),
        ("abs", "-1.5", "1.5"),
        ("ceiling", "-1.5", "-1"),
        ("floor", "-1.5", "-2"),
        ("round", "-2.5", "-2"),
        ("roundHalfToEven", "2.5", "2"),
        ("roundHalfToEven", "1.015 | 2", "1.02"),
        ("roundHalfToEven", "250 | -2", "200"),
        ("cos", "0", "1"),
        ("booleanNot", "true", "false"),
        ("stringConcat", r#"'a"\\' | 1"#, r#"a"\1"#),
        ("substring", "'größer' | 3 | 2", "öß"),
        ("stringLength", "'größer'", "6"),
        ("normalizeSpace", "' a \\n b '", "a b"),
        ("upperCase", "'gpu'@en", "GPU"),
        ("lowerCase", "'GPU'", "gpu"),
        ("translate", "'a-b_c' | '-_' | '+'", "a+bc"),
        ("substringBefore", "'gpu-01' | '-'", "gpu"),
        ("substringAfter", "'gpu-01' | '-'", "01"),
        ("replace", "'GPU-01' | 'gpu-(.)' | '$1x' | 'i'", "0x1"),
        ("tokenize", "'a, b,c' | ', *'", "a;b;c"),
    ] {
        let broker = broker.scratch().unwrap();
        load_rule(&broker, &format!("swrlb:{name}(?x | {operands}) -> :result(:it | ?x)"), "").unwrap();
        assert_eq!(rows(&broker, "SELECT ?x { :it :result ?x }").join(";"), expected, "{name}({operands})");
    }
}

#[test]
fn built_in_tests_tell_true_from_false() {
    let broker = reasoner(Inference::Rdfs);
    for (name, holds, fails) in [
        ("equal", "1 | 1.0", "1 | 2"),
        ("notEqual", "1 | 2", "1 | 1.0"),
        ("lessThan", "1 | 2", "2 | 2"),
        ("lessThanOrEqual", "2 | 2", "3 | 2"),
        ("greaterThanOrEqual", "'b' | 'b'", "'a' | 'b'"),
        ("add", "3.0 | 1 | 2", "4 | 1 | 2"),
        ("stringEqualIgnoreCase", "'Gpu' | 'gPU'", "'Gpu' | 'cpu'"),
        ("contains", "'a100' | '10'", "'a100' | 'A'"),
        ("containsIgnoreCase", "'a100' | 'A'", "'a100' | 'B'"),
        ("startsWith", "'a100' | 'a'", "'a100' | '0'"),
        ("endsWith", "'a100' | '0'", "'a100' | 'a'"),
        ("matches", "'a100' | '[0-9]+'", "'a100' | '^[0-9]'"),
    ] {
        for (arguments, expected) in [(holds, true), (fails, false)] {
            load_rule(&broker, &format!("swrlb:{name}({arguments}) -> :Big(:it)"), "").unwrap();
            assert_eq!(ask(&broker, "?x a :Big"), expected, "{name}({arguments})");
        }
    }
}

#[test]
fn same_as_holds_for_an_individual_itself_and_for_its_other_names() {
    let facts = ":a :uses :b ; :owns :b . :c :uses :d ; :owns :e . :d owl:sameAs :e . :f :uses :g ; :owns :h .";
    assert_eq!(big(":uses(?x | ?y) ^ :owns(?x | ?z) ^ sameAs(?y | ?z) -> :Big(?x)", facts), ["a", "c"]);
}

#[test]
fn different_from_holds_only_where_it_is_stated() {
    let facts = ":a :uses :b . :a owl:differentFrom :b . :c :uses :d . :d owl:differentFrom :c .
        :e :uses :f . [] a owl:AllDifferent ; owl:members (:f :e) . :g :uses :h .";
    assert_eq!(big(":uses(?x | ?y) ^ differentFrom(?x | ?y) -> :Big(?x)", facts), ["a", "c", "e"]);
}

#[test]
fn a_rule_may_conclude_that_two_individuals_are_the_same() {
    assert_eq!(big(":alias(?x | ?y) -> sameAs(?x | ?y)", ":a :alias :b ; a :Big ."), ["a", "b"]);
}

#[test]
fn an_atom_may_have_a_class_expression() {
    let class = "_:class a owl:Restriction ; owl:onProperty gm:hasGpu ; owl:someValuesFrom gm:Hopper .";
    assert_eq!(big("gm:Node(?x) ^ _:class(?x) -> :Big(?x)", class), ["large"]);
}

#[test]
fn an_atom_may_have_a_data_range() {
    let rule = "gm:Node(?x) ^ gm:totalCPUs(?x | ?y) ^ :Range(?y) -> :Big(?x)";
    assert_eq!(
        big(rule, "_:range owl:onDatatype xsd:int ; owl:withRestrictions ([ xsd:minExclusive 64 ]) ."),
        ["large"]
    );
    assert_eq!(big(rule, "_:range owl:oneOf (32 64) ."), ["small"]);
}

#[test]
fn a_rule_that_cannot_be_run_is_named_with_the_reason() {
    let only = "_:class owl:onProperty gm:hasGpu ; owl:allValuesFrom gm:Hopper .";
    for (rule, more, reason) in [
        ("gm:Node(?x) ^ swrlb:addDayTimeDurations(?y | 1 | 2) -> :Big(?x)", "", "swrlb:addDayTimeDurations"),
        ("gm:totalCPUs(?x | ?y) -> swrlb:lessThan(?y | 1)", "", "swrlb:lessThan in a rule's head"),
        ("gm:Node(?x) -> :Big(?y)", "", "nothing gives `?vary` a value"),
        ("gm:name(?x | ?y) ^ swrlb:matches(?y | '[') -> :Big(?x)", "", "not a valid regular expression"),
        ("_:class(?x) -> :Big(?x)", only, "owl:allValuesFrom"),
    ] {
        let broker = broker(NODES);
        let warnings = messages(&load_rule(&broker, rule, more).unwrap().warnings);
        assert!(warnings.contains("the SWRL rule `rule` is not run") && warnings.contains(reason), "{warnings}");
        assert!(!ask(&broker, "?x a :Big"));
    }
}

#[test]
fn a_rule_that_runs_away_is_refused() {
    let error = load_rule(&reasoner(Inference::None), ENDLESS, ":a :count 0 .").unwrap_err();
    assert!(error.code() == Code::RuleBudget && error.message().starts_with("rule.ttl: the rule `rule`"), "{error}");
}

#[test]
fn a_database_that_holds_a_rule_that_runs_away_opens_without_it() {
    let site = Site::new();
    let open = |inference| {
        let mut options = options();
        options.database = Some(site.path("site.db"));
        options.inference = inference;
        Broker::open(options).unwrap()
    };
    // The endless rule starts only once the subproperty is reasoned with, so it can be stored without reasoning.
    let writer = open(Inference::None);
    load_rule(&writer, ENDLESS, ":a :start 0 . :start rdfs:subPropertyOf :count .").unwrap();
    load(&writer, "sound.ttl", &format!("{PREFIXES}{}", triples(":start(?x | ?y) -> :Big(?x)")));

    let broker = open(Inference::Rdfs);
    assert!(messages(&broker.status().unwrap().warnings).contains("the SWRL rules of `rule.ttl` are not run"));
    assert!(ask(&broker, "?x a :Big"));
    broker.unload("rule.ttl").unwrap();
    assert!(broker.status().unwrap().warnings.is_empty());
}

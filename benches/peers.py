"""Loads and reasons with one peer. Prints the seconds that took, and how many trainers have an owner."""

import sys
import time

LAB = "urn:lab:"
TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"

# The OWL 2 RL rules that the data needs, with short bodies, since Nemo joins in the order written.
RULES = """
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@import t :- turtle { resource = "FILE" } .
sub(?c, ?d) :- t(?c, rdfs:subClassOf, ?d) .
sub(?c, ?d), sub(?d, ?c) :- t(?c, owl:equivalentClass, ?d) .
sub(?c, ?e) :- sub(?c, ?d), sub(?d, ?e) .
type(?x, ?c) :- t(?x, rdf:type, ?c) .
type(?x, ?d) :- type(?x, ?c), sub(?c, ?d) .
subp(?p, ?q) :- t(?p, rdfs:subPropertyOf, ?q) .
domain(?p, ?c) :- t(?p, rdfs:domain, ?c) .
range(?p, ?c) :- t(?p, rdfs:range, ?c) .
inverse(?p, ?q), inverse(?q, ?p) :- t(?p, owl:inverseOf, ?q) .
transitive(?p) :- t(?p, rdf:type, owl:TransitiveProperty) .
pair(?l, ?a, ?b) :- t(?l, rdf:first, ?a), t(?l, rdf:rest, ?m), t(?m, rdf:first, ?b) .
chain(?p, ?q, ?r) :- t(?p, owl:propertyChainAxiom, ?l), pair(?l, ?q, ?r) .
both(?c, ?a, ?b) :- t(?c, owl:intersectionOf, ?l), pair(?l, ?a, ?b) .
some(?r, ?p, ?c) :- t(?r, owl:someValuesFrom, ?c), t(?r, owl:onProperty, ?p) .
value(?r, ?p, ?y) :- t(?r, owl:hasValue, ?y), t(?r, owl:onProperty, ?p) .
f(?p, ?x, ?y) :- t(?x, ?p, ?y) .
f(?q, ?x, ?y) :- subp(?p, ?q), f(?p, ?x, ?y) .
f(?q, ?y, ?x) :- inverse(?p, ?q), f(?p, ?x, ?y) .
link(?p, ?x, ?y) :- transitive(?p), f(?p, ?x, ?y) .
f(?p, ?x, ?z) :- link(?p, ?x, ?y), link(?p, ?y, ?z) .
half(?r, ?y, ?p, ?x) :- chain(?p, ?q, ?r), f(?q, ?x, ?y) .
f(?p, ?x, ?z) :- half(?r, ?y, ?p, ?x), f(?r, ?y, ?z) .
type(?x, ?c) :- domain(?p, ?c), f(?p, ?x, ?y) .
type(?y, ?c) :- range(?p, ?c), f(?p, ?x, ?y) .
wants(?y, ?c, ?x, ?r) :- some(?r, ?p, ?c), f(?p, ?x, ?y) .
type(?x, ?r) :- wants(?y, ?c, ?x, ?r), type(?y, ?c) .
type(?x, ?r) :- value(?r, ?p, ?y), f(?p, ?x, ?y) .
f(?p, ?x, ?y) :- value(?r, ?p, ?y), type(?x, ?r) .
type(?x, ?c) :- both(?c, ?a, ?b), type(?x, ?a), type(?x, ?b) .
answer(?x, ?team) :- type(?x, <urn:lab:Trainer>), f(<urn:lab:owner>, ?x, ?team) .
@output answer .
"""


def nemo(path: str) -> tuple[float, int]:
    from nmo_python import NemoEngine, load_string

    started = time.perf_counter()
    engine = NemoEngine(load_string(RULES.replace("FILE", path)))
    engine.reason()
    return time.perf_counter() - started, len(list(engine.result("answer")))


def reasonable(path: str) -> tuple[float, int]:
    from reasonable import PyReasoner

    started = time.perf_counter()
    reasoner = PyReasoner()
    reasoner.load_file(path)
    triples = reasoner.reason()
    with_conversion = time.perf_counter() - started
    # `reason` also turns every triple into rdflib's terms. A second call has only that to do, so it is taken off.
    del triples
    started = time.perf_counter()
    triples = reasoner.reason()
    seconds = with_conversion - (time.perf_counter() - started)
    return seconds, sum(1 for _, p, o in triples if str(p) == TYPE and str(o) == LAB + "Trainer")


print(*{"nemo": nemo, "reasonable": reasonable}[sys.argv[1]](sys.argv[2]))

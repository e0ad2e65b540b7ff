"""Loads a Turtle file and reasons. Prints the seconds and the peak bytes, and how many members a class has."""

import os
import resource
import subprocess
import sys
import time

TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
Figures = tuple[float, int, int]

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
type(?x, ?a), type(?x, ?b) :- both(?c, ?a, ?b), type(?x, ?c) .
answer(?x) :- type(?x, <CLASS>) .
@output answer .
"""


def peak() -> int:
    """Of this process alone: `getrusage` would also count the one that started it."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024


def nemo(path: str, wanted: str) -> Figures:
    from nmo_python import NemoEngine, load_string

    started = time.perf_counter()
    engine = NemoEngine(load_string(RULES.replace("FILE", path).replace("CLASS", wanted)))
    engine.reason()
    return time.perf_counter() - started, peak(), len(list(engine.result("answer")))


def reasonable(path: str, wanted: str) -> Figures:
    import rdflib
    from reasonable import PyReasoner

    marks: list[tuple[float, int]] = []

    # `reason` ends by turning every triple into rdflib's terms. That is no part of reasoning, so the first of them ends it.
    def term(text: str, *_: object, **__: object) -> str:
        if not marks:
            marks.append((time.perf_counter() - started, peak()))
        return sys.intern(text)

    rdflib.URIRef = rdflib.Literal = rdflib.BNode = term
    started = time.perf_counter()
    reasoner = PyReasoner()
    reasoner.load_file(path)
    members = {s for s, p, o in reasoner.reason() if (p, o) == (TYPE, wanted)}
    return *marks[0], len(members)


def gridmatch(path: str, wanted: str) -> Figures:
    """The whole command, from its start to its exit."""
    query = f"SELECT (COUNT(*) AS ?n) {{ ?x a <{wanted}> }}"
    command = [os.environ["GRIDMATCH"], "--db", f"{path}.db", "--inference", "owl", "--load", path]
    started = time.perf_counter()
    rows = subprocess.run([*command, "query", query, "--format", "csv"], capture_output=True, check=True).stdout
    seconds = time.perf_counter() - started
    return seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, int(rows.split()[1])


print(*{"nemo": nemo, "reasonable": reasonable, "gridmatch": gridmatch}[sys.argv[1]](*sys.argv[2:]))

"""Uses the endpoint that is named on the command line as each client's own manual does."""

import sys

from rdflib import RDF, Graph, Literal, Namespace, URIRef
from rdflib.graph import DATASET_DEFAULT_GRAPH_ID
from rdflib.plugins.stores.sparqlstore import SPARQLUpdateStore
from SPARQLWrapper import CSV, JSON, JSONLD, POST, POSTDIRECTLY, TURTLE, XML, SPARQLWrapper

ENDPOINT = sys.argv[1]
GM = Namespace("urn:gridmatch:")
USER = Namespace("urn:gridmatch:user:")
HOPPERS = "SELECT ?n { ?n gm:hasGpu [ a gm:Hopper ] }"
NODES = "CONSTRUCT WHERE { ?n a gm:Node }"


def wrapper(text, result_format):
    client = SPARQLWrapper(ENDPOINT, returnFormat=result_format)
    client.setQuery(text)
    return client


assert wrapper(HOPPERS, JSON).queryAndConvert()["results"]["bindings"][0]["n"]["value"] == str(USER.n1)
assert wrapper(HOPPERS, XML).queryAndConvert().getElementsByTagName("uri")[0].firstChild.data == str(USER.n1)
assert wrapper(HOPPERS, CSV).queryAndConvert().split() == [b"n", USER.n1.encode()]
for graph_format in (XML, JSONLD):
    assert (USER.n1, RDF.type, GM.Node) in wrapper(NODES, graph_format).queryAndConvert()
assert len(Graph().parse(data=wrapper(NODES, TURTLE).queryAndConvert())) == 1

insert = wrapper("INSERT DATA { :n2 a gm:Node }", JSON)
insert.setMethod(POST)
insert.query()
insert.setQuery("INSERT DATA { :n3 a gm:Node }")
insert.setRequestMethod(POSTDIRECTLY)
insert.query()
assert wrapper("ASK { :n2 a gm:Host . :n3 a gm:Host }", JSON).queryAndConvert()["boolean"] is True

store = SPARQLUpdateStore(ENDPOINT, ENDPOINT)
everything, mine = Graph(store, DATASET_DEFAULT_GRAPH_ID), Graph(store, URIRef("urn:example:mine"))
assert everything.value(USER.n1, GM.totalCPUs) == Literal(8)
mine.add((USER.card, RDF.type, GM.A100))
mine.add((USER.card, GM.model, Literal('the "big" one\n', lang="en")))
assert len(mine) == 2
assert (USER.card, RDF.type, GM.Ampere) in everything
assert [row.m for row in mine.query("SELECT ?m { ?s gm:model ?m }", initNs={"gm": GM})] == [
    Literal('the "big" one\n', lang="en")
]
mine.update("DELETE WHERE { ?s a ?class }")
assert (USER.card, RDF.type, GM.Ampere) not in everything
mine.remove((USER.card, None, None))
assert len(mine) == 0
print("ok")

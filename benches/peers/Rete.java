import java.util.Arrays;
import java.util.function.Consumer;
import org.apache.jena.rdf.model.InfModel;
import org.apache.jena.rdf.model.Model;
import org.apache.jena.rdf.model.ModelFactory;
import org.apache.jena.rdf.model.Statement;
import org.apache.jena.reasoner.rulesys.GenericRuleReasoner;
import org.apache.jena.reasoner.rulesys.Rule;
import org.apache.jena.vocabulary.RDF;

/**
 * Gives so many machines' cards one more class, takes it from so many again, and reasons afresh. For
 * each, prints the median seconds, and how many trainers there then are.
 */
public final class Rete {
  /** The OWL 2 RL rules that the data needs. */
  private static final String RULES =
      """
      [(?c owl:equivalentClass ?d) -> (?c rdfs:subClassOf ?d) (?d rdfs:subClassOf ?c)]
      [(?c rdfs:subClassOf ?d) (?x rdf:type ?c) -> (?x rdf:type ?d)]
      [(?p rdfs:subPropertyOf ?q) (?x ?p ?y) -> (?x ?q ?y)]
      [(?p rdfs:domain ?c) (?x ?p ?y) -> (?x rdf:type ?c)]
      [(?p rdfs:range ?c) (?x ?p ?y) -> (?y rdf:type ?c)]
      [(?p owl:inverseOf ?q) (?x ?p ?y) -> (?y ?q ?x)]
      [(?r owl:someValuesFrom ?c) (?r owl:onProperty ?p) (?x ?p ?y) (?y rdf:type ?c) -> (?x rdf:type ?r)]
      [(?r owl:hasValue ?y) (?r owl:onProperty ?p) (?x ?p ?y) -> (?x rdf:type ?r)]
      [(?c owl:intersectionOf ?l) (?l rdf:first ?a) (?l rdf:rest ?m) (?m rdf:first ?b) (?x rdf:type ?a) (?x rdf:type ?b)
          -> (?x rdf:type ?c)]
      """;

  private Rete() {}

  public static void main(String[] arguments) {
    Model data = ModelFactory.createDefaultModel().read("file:" + arguments[0], "TURTLE");
    GenericRuleReasoner reasoner = new GenericRuleReasoner(Rule.parseRules(RULES));
    reasoner.setMode(GenericRuleReasoner.FORWARD_RETE);
    InfModel model = ModelFactory.createInfModel(reasoner, data);
    model.prepare();
    measure(model, Integer.parseInt(arguments[1]), model::add);
    measure(model, Integer.parseInt(arguments[2]), model::remove);
    measure(model, 1, statement -> model.rebind());
  }

  private static void measure(InfModel model, int count, Consumer<Statement> change) {
    double[] seconds = new double[count];
    for (int machine = 0; machine < count; machine++) {
      long started = System.nanoTime();
      change.accept(
          model.createStatement(
              model.createResource("urn:lab:gpu" + machine + "a"), RDF.type, model.createResource("urn:lab:Card1")));
      model.prepare();
      seconds[machine] = (System.nanoTime() - started) / 1e9;
    }
    Arrays.sort(seconds);
    int trainers = model.listSubjectsWithProperty(RDF.type, model.createResource("urn:lab:Trainer")).toSet().size();
    System.out.println(seconds[count / 2] + " " + trainers);
  }
}

//! Turns a plan into a workflow: wires each input to a datum, and gives the arguments their names and types.

use std::collections::{BTreeSet, HashMap};

use super::plan::Plan;
use super::task::Task;
use super::{Datum, Problem, Variant};
use crate::api::{Argument, Origin, Step, Workflow};
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdf, rdfs};
use crate::synthesis::registry::{Kind, Port, ToolId, argument_and_formats, qualities};

/// A datum that an input could be wired to.
struct Supply<'a> {
    origin: Origin,
    /// The layer of the step that produces the datum, or 0 for an input of the workflow.
    layer: usize,
    kind: &'a Kind,
    is_many: bool,
    /// A bit mask over `Composer::uses`. A bit is set if the datum depends on a tool of that entry.
    mark: u32,
    /// How many inputs of the current step the datum feeds. The least used datum is preferred.
    takers: usize,
}

impl Problem<'_, '_> {
    pub(super) fn workflow(&self, variants: &[Variant], task: &Task, plan: &Plan) -> Workflow {
        let steps = plan.steps.iter().map(|(layer, choices)| {
            let labels = choices.iter().flat_map(|id| &task.actions[*id].labels);
            (*layer, labels.map(|label| &variants[*label]).collect::<Vec<_>>())
        });
        let mut steps: Vec<_> = steps.collect();
        steps.sort_by_key(|(layer, choices)| (*layer, choices[0].tool));
        self.wired(&steps)
    }

    /// Makes a workflow of one step. The step's required inputs become inputs of the workflow, for the user to supply.
    pub(super) fn suggestion(&self, tool: ToolId) -> Workflow {
        let [step, delivery] = [Some(tool), None].map(|tool| Variant {
            tool,
            marks: vec![0; self.input_slots(tool).len()],
            scattered: None,
        });
        let mut workflow = self.wired(&[(1, vec![&step]), (2, vec![&delivery])]);
        workflow.outputs.retain(|output| output.from.is_some());
        for (input, slot) in workflow.steps[0].inputs.iter_mut().zip(self.input_slots(Some(tool))) {
            if slot.is_required {
                workflow.inputs.push(input.clone());
                input.from = Some(Origin { step: None, position: workflow.inputs.len() - 1 });
            }
        }
        workflow
    }

    /// Builds the workflow from each step's layer and its alternative variants. The steps must be in order of layer.
    /// The last must be the delivery, which runs no tool and takes the wanted data as its inputs.
    fn wired(&self, steps: &[(usize, Vec<&Variant>)]) -> Workflow {
        let composer = self.composer;
        let registry = self.composer.registry;
        let store = self.composer.schema.store;
        let given = self.given.iter().zip(&composer.have).enumerate().map(|(position, (kind, datum))| {
            let origin = Origin { step: None, position };
            Supply { origin, layer: 0, kind, is_many: datum.is_collection, mark: 0, takers: 0 }
        });
        let mut supplies: Vec<_> = given.collect();
        let mut workflow = Workflow { inputs: self.data(&composer.have), ..Workflow::default() };
        let mut tools = Vec::new();
        for (layer, choices) in steps {
            let variant = choices[0];
            for supply in &mut supplies {
                supply.takers = 0;
            }
            let origins = self.input_slots(variant.tool).into_iter().enumerate().map(|(at, slot)| {
                let is_many = slot.is_collection || variant.scattered == Some(at);
                let mark = variant.marks[at];
                let fitting = supplies.iter_mut().filter(|it| {
                    (it.layer < *layer && it.is_many == is_many && it.mark & mark == mark)
                        && self.meets(it.kind).any(|demand| demand == slot.demand)
                });
                let supply = fitting.min_by_key(|supply| supply.takers)?;
                supply.takers += 1;
                Some(supply.origin)
            });
            let origins: Vec<_> = origins.collect();
            let wire = |arguments: Vec<Argument>| -> Vec<_> {
                arguments
                    .into_iter()
                    .zip(&origins)
                    .map(|(argument, from)| Argument { from: *from, ..argument })
                    .collect()
            };
            let Some(tool) = variant.tool.map(|tool| &registry.tools[tool]) else {
                workflow.outputs = wire(self.data(&composer.want));
                break;
            };

            let is_scattered = variant.scattered.is_some();
            for (position, port) in
                tool.outputs.iter().enumerate().filter(|(_, it)| !(it.is_collection && is_scattered))
            {
                let origin = Origin { step: Some(tools.len()), position };
                let kind = &registry.kinds[port.kind];
                let is_many = port.is_collection || is_scattered;
                supplies.push(Supply { origin, layer: *layer, kind, is_many, mark: self.mark(variant), takers: 0 });
            }
            let inputs = tool.inputs.iter().map(|it| self.argument(it.port, &registry.demands[it.demand].choices));
            let outputs = tool.outputs.iter().map(|port| {
                let mut classes = self.most_specific_classes(port.id);
                classes.retain(|class| *class != gm::ARGUMENT);
                self.argument(*port, &classes.into_iter().map(|class| vec![class]).collect::<Vec<_>>())
            });
            let before: BTreeSet<_> = origins.iter().filter_map(|origin| origin.as_ref()?.step).collect();
            workflow.steps.push(Step {
                name: tool.name.clone(),
                iri: store.terms.text(tool.id).to_owned(),
                layer: *layer,
                choices: choices[1..].iter().filter_map(|it| Some(registry.tools[it.tool?].name.clone())).collect(),
                after: before.iter().copied().collect(),
                inputs: wire(distinct(inputs)),
                outputs: distinct(outputs),
                for_each: variant.scattered,
                command: store.text_of(tool.id, gm::COMMAND).map(str::to_owned),
            });
            tools.push((tool, before.into_iter().collect()));
        }
        [workflow.reliability, workflow.cost, workflow.duration] = qualities(&tools);
        [workflow.assumptions, workflow.effects] = [gm::HAS_ASSUMPTION, gm::HAS_EFFECT].map(|role| {
            let parts = tools.iter().flat_map(|(tool, _)| store.parts(tool.id, role));
            let words = parts.flat_map(|part| self.most_specific_classes(part)).map(|class| self.label(class));
            words.collect::<BTreeSet<_>>().into_iter().collect()
        });
        Workflow { layers: workflow.steps.last().map_or(0, |step| step.layer), ..workflow }
    }

    /// An individual's most specific classes, in order of IRI.
    fn most_specific_classes(&self, id: TermId) -> Vec<TermId> {
        let schema = self.composer.schema;
        let classes = argument_and_formats(schema.store, id).flat_map(|it| schema.store.facts.objects(it, rdf::TYPE));
        let mut classes = schema.taxonomy().most_specific(classes);
        classes.sort_by_key(|class| schema.store.terms.text(*class));
        classes
    }

    /// Describes the available or the wanted data as arguments of the workflow.
    fn data(&self, data: &[Datum]) -> Vec<Argument> {
        let taxonomy = self.composer.schema.taxonomy();
        distinct(data.iter().map(|datum| Argument {
            name: self.composer.schema.store.plain_text(datum.classes[0]).to_owned(),
            class: self.type_text(&datum.classes.iter().map(|it| vec![*it]).collect::<Vec<_>>(), datum.is_collection),
            collection: datum.is_collection,
            file: !datum.classes.iter().any(|class| taxonomy.is_under(*class, gm::PRIMITIVE_ARGUMENT)),
            ..Argument::default()
        }))
    }

    fn argument(&self, port: Port, choices: &[Vec<TermId>]) -> Argument {
        let store = self.composer.schema.store;
        let class = choices.iter().flatten().find(|class| class.is_iri()).map(|class| store.plain_text(*class));
        Argument {
            name: store.text_of(port.id, gm::NAME).or(class).unwrap_or("data").to_owned(),
            class: self.type_text(choices, port.is_collection),
            collection: port.is_collection,
            file: !store.is_a(port.id, gm::PRIMITIVE_ARGUMENT),
            default: store.text_of(port.id, gm::DEFAULT).map(str::to_owned),
            from: None,
        }
    }

    /// Puts a type into words, such as `Sequence+(FASTA or FASTQ)`, with `[]` after a collection.
    pub(super) fn type_text(&self, choices: &[Vec<TermId>], is_collection: bool) -> String {
        let words = choices.iter().map(|choice| {
            let mut labels: Vec<_> = choice.iter().map(|class| self.label(*class)).collect();
            labels.sort();
            if labels.len() > 1 { format!("({})", labels.join(" or ")) } else { labels.concat() }
        });
        let words = if choices.is_empty() { "anything".to_owned() } else { words.collect::<Vec<_>>().join("+") };
        if is_collection { words + "[]" } else { words }
    }

    /// Names a class for the user. If its local name ends in a number, as `format_1915` does, its `rdfs:label` says
    /// more and is used instead. An anonymous union is shown as its members.
    fn label(&self, class: TermId) -> String {
        let store = self.composer.schema.store;
        if let Some(union) = store.facts.objects(class, owl::UNION_OF).next().filter(|_| class.is_blank()) {
            let members = crate::knowledge::reason::builtins::read_list(&store.sources, union).unwrap_or_default();
            return self.type_text(&[members.into_iter().map(|(_, it)| it).filter(|it| it.is_iri()).collect()], false);
        }
        let name = store.plain_text(class);
        store.text_of(class, rdfs::LABEL).filter(|_| name.ends_with(char::is_numeric)).unwrap_or(name).to_owned()
    }
}

/// Tells arguments of the same name apart: the second gets a 2 after its name, the third a 3, and so on.
fn distinct(arguments: impl Iterator<Item = Argument>) -> Vec<Argument> {
    let mut seen = HashMap::new();
    let renamed = arguments.map(|argument| {
        let count = seen.entry(argument.name.clone()).or_insert(0);
        *count += 1;
        match *count {
            1 => argument,
            number => Argument { name: format!("{}{number}", argument.name), ..argument },
        }
    });
    renamed.collect()
}

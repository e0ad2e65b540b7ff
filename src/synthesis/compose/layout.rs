//! Turns a wiring into a workflow: gives the steps and their arguments their names and types.

use std::collections::{BTreeSet, HashMap};

use super::problem::{Datum, Problem, WiredStep, Wiring};
use crate::api::{Argument, Origin, Step, Workflow};
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdf, rdfs};
use crate::synthesis::arguments::{classes_of, is_true, secondary_files};
use crate::synthesis::registry::{Input, Port, ToolId, qualities};
use crate::synthesis::steps::{default_of, set_amounts, set_program};

/// What the IRI of each of EDAM's formats starts with.
const EDAM_FORMAT: &str = "http://edamontology.org/format_";
/// The number of EDAM's root of all formats, which says nothing of a file.
const ANY_FORMAT: &str = "1915";

impl Problem<'_, '_> {
    pub(super) fn workflow(&self, wiring: &Wiring) -> Workflow {
        let composer = self.composer;
        let store = composer.schema.store;
        let mut workflow = Workflow {
            steps: (0..wiring.steps.len()).map(|at| self.step(wiring, at)).collect(),
            layers: wiring.layers(),
            inputs: self.data(&composer.given),
            outputs: self.data(&composer.want),
            ..Workflow::default()
        };
        workflow.outputs.iter_mut().zip(&wiring.outputs).for_each(|(output, origin)| output.from = *origin);
        let had = workflow.inputs.iter().zip(workflow.inputs_in_use()).take(composer.must_use);
        workflow.unused = had.filter(|(_, is_used)| !is_used).map(|(input, _)| input.class.clone()).collect();
        for at in &wiring.with_copies {
            let name = &workflow.steps[*at].name;
            workflow.warnings.push(format!("two inputs of {name} are different treatments of the same given data"));
        }
        for at in &wiring.with_dropped_mates {
            let name = &workflow.steps[*at].name;
            workflow.warnings.push(format!(
                "only one of the like outputs of {name} is used: if it makes one from each input, the other inputs are lost"
            ));
        }

        let tools = wiring.steps.iter().map(|step| &composer.registry.tools[step.tool]);
        let with_earlier: Vec<_> = tools.clone().zip(workflow.steps.iter().map(|step| step.after.clone())).collect();
        [workflow.reliability, workflow.cost, workflow.duration] = qualities(&with_earlier);
        [workflow.assumptions, workflow.effects] = [gm::HAS_ASSUMPTION, gm::HAS_EFFECT].map(|role| {
            let parts = tools.clone().flat_map(|tool| store.parts(tool.id, role));
            let words = parts.flat_map(|part| self.most_specific_classes(part)).map(|class| self.label(class));
            words.collect::<BTreeSet<_>>().into_iter().collect()
        });
        workflow
    }

    /// Makes a workflow of one step. The step's required inputs become inputs of the workflow, for the user to supply.
    pub(super) fn suggestion(&self, tool: ToolId) -> Workflow {
        let slots = self.input_slots(Some(tool));
        let step = WiredStep { tool, layer: 1, choices: Vec::new(), scattered: None, inputs: vec![None; slots.len()] };
        let outputs = self.wanted_outputs(tool).into_iter().map(|it| Some(Origin { step: Some(0), position: it? }));
        let mut workflow =
            self.workflow(&Wiring { steps: vec![step], outputs: outputs.collect(), ..Wiring::default() });
        workflow.outputs.retain(|output| output.from.is_some());
        for (input, _) in workflow.steps[0].inputs.iter_mut().zip(slots).filter(|(_, slot)| slot.is_required) {
            workflow.inputs.push(input.clone());
            input.from = Some(Origin { step: None, position: workflow.inputs.len() - 1 });
        }
        workflow
    }

    fn step(&self, wiring: &Wiring, at: usize) -> Step {
        let registry = self.composer.registry;
        let store = self.composer.schema.store;
        let wired = &wiring.steps[at];
        let tool = &registry.tools[wired.tool];
        let inputs = tool.inputs.iter().zip(&wired.inputs).map(|(input, from)| self.input(wiring, input, *from));
        let fed_by = wired.inputs.iter().filter_map(|origin| origin.as_ref()?.step);
        let after: BTreeSet<_> = fed_by.chain(at.checked_sub(1).filter(|_| wiring.is_sequence)).collect();
        let mut step = Step {
            name: tool.name.clone(),
            iri: store.terms.text(tool.id).to_owned(),
            layer: wired.layer,
            choices: wired.choices.iter().map(|other| registry.tools[*other].name.clone()).collect(),
            after: after.into_iter().collect(),
            inputs: distinct(inputs),
            outputs: distinct(tool.outputs.iter().map(|port| self.output(*port))),
            for_each: wired.scattered,
            ..Step::default()
        };
        set_program(store, tool.id, &mut step);
        set_amounts(store, tool.id, &mut step);
        step
    }

    fn input(&self, wiring: &Wiring, input: &Input, from: Option<Origin>) -> Argument {
        let registry = self.composer.registry;
        let store = self.composer.schema.store;
        let fed = from.map(|Origin { step, position }| match step {
            Some(step) => &registry.kinds[registry.tools[wiring.steps[step].tool].outputs[position].kind],
            None => &self.given[position],
        });
        // Of the formats that the input takes, it is given the one that its datum has.
        let mut formats = self.stated_formats(input.port.id);
        formats.retain(|format| fed.is_some_and(|kind| kind.classes.contains(format)));
        let format = self.only_format(&classes_of(store, input.port.id));
        let format = formats.first().map(|format| store.terms.text(*format).to_owned()).or(format);
        Argument { from, format, ..self.argument(input.port, &registry.demands[input.demand].choices) }
    }

    fn output(&self, port: Port) -> Argument {
        let store = self.composer.schema.store;
        let mut classes = self.most_specific_classes(port.id);
        classes.retain(|class| *class != gm::ARGUMENT);
        classes.extend(secondary_files(store, port.id));
        let stated = match self.stated_formats(port.id)[..] {
            [format] if !store.terms.text(format).ends_with(ANY_FORMAT) => Some(store.terms.text(format).to_owned()),
            _ => None,
        };
        Argument {
            format: stated.or_else(|| self.only_format(&classes)),
            extension: store.text_of(port.id, gm::EXTENSION).map(|it| format!(".{}", it.trim_start_matches('.'))),
            prefix_only: is_true(store, port.id, gm::PREFIX_ONLY),
            optional: is_true(store, port.id, gm::OPTIONAL),
            ..self.argument(port, &classes.into_iter().map(|class| vec![class]).collect::<Vec<_>>())
        }
    }

    /// The classes of an argument's `gm:format` parts, in order of IRI.
    fn stated_formats(&self, argument: TermId) -> Vec<TermId> {
        let store = self.composer.schema.store;
        let parts = store.facts.objects(argument, gm::FORMAT);
        let mut formats: Vec<_> = parts.flat_map(|part| store.sources.objects(part, rdf::TYPE)).collect();
        formats.sort_by_key(|format| store.terms.text(*format));
        formats
    }

    /// The IRI of the most specific of EDAM's formats that the classes are under, if there is just one.
    fn only_format(&self, classes: &[TermId]) -> Option<String> {
        let schema = self.composer.schema;
        let number = |class: &TermId| schema.store.terms.text(*class).strip_prefix(EDAM_FORMAT);
        let all: BTreeSet<_> = classes.iter().flat_map(|class| schema.taxonomy().ancestors(*class)).collect();
        let formats = all.into_iter().filter(|class| number(class).is_some_and(|number| number != ANY_FORMAT));
        match schema.taxonomy().most_specific(formats)[..] {
            [format] => Some(schema.store.terms.text(format).to_owned()),
            _ => None,
        }
    }

    /// An individual's most specific classes, in order of IRI.
    fn most_specific_classes(&self, id: TermId) -> Vec<TermId> {
        let schema = self.composer.schema;
        let mut classes = schema.taxonomy().most_specific(classes_of(schema.store, id).into_iter());
        classes.sort_by_key(|class| schema.store.terms.text(*class));
        classes.dedup();
        classes
    }

    /// Describes the given or the wanted data as arguments of the workflow.
    fn data(&self, data: &[Datum]) -> Vec<Argument> {
        let taxonomy = self.composer.schema.taxonomy();
        let is_under = |datum: &Datum, root| datum.classes.iter().any(|class| taxonomy.is_under(*class, root));
        distinct(data.iter().map(|datum| Argument {
            name: self.composer.schema.store.plain_text(datum.classes[0]).to_owned(),
            class: self.type_text(&datum.classes.iter().map(|it| vec![*it]).collect::<Vec<_>>(), datum.is_collection),
            collection: datum.is_collection,
            file: !is_under(datum, gm::PRIMITIVE_ARGUMENT),
            directory: is_under(datum, gm::DIRECTORY_ARGUMENT),
            format: self.only_format(&datum.classes),
            ..Argument::default()
        }))
    }

    fn argument(&self, port: Port, choices: &[Vec<TermId>]) -> Argument {
        let store = self.composer.schema.store;
        let class = choices.iter().flatten().find(|class| class.is_iri()).map(|class| store.plain_text(*class));
        let patterns = store.facts.objects(port.id, gm::SECONDARY_FILE).map(|it| store.terms.text(it).to_owned());
        Argument {
            name: store.text_of(port.id, gm::NAME).or(class).unwrap_or("data").to_owned(),
            class: self.type_text(choices, port.is_collection),
            collection: port.is_collection,
            file: !store.is_a(port.id, gm::PRIMITIVE_ARGUMENT),
            directory: store.is_a(port.id, gm::DIRECTORY_ARGUMENT),
            secondary_files: patterns.collect::<BTreeSet<_>>().into_iter().collect(),
            cwl_type: store.text_of(port.id, gm::CWL_TYPE).map(str::to_owned),
            default: default_of(store, port.id).map(str::to_owned),
            ..Argument::default()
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

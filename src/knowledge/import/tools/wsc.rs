//! Imports a problem set of the Web Service Challenge 2008, which has a `taxonomy.xml` and a `services.xml`.
//!
//! A service's parameter names an instance in the taxonomy, and its type is the concept that encloses that instance.

use std::collections::HashMap;

use oxigraph::model::vocab::{rdf, rdfs};
use oxigraph::model::{Literal, NamedNode};
use roxmltree::Node;

use crate::base::diagnostic::{Code, Error, Result};
use crate::base::vocab::{OWL, USER, ours, segment};
use crate::knowledge::import::{File, Format, Inventory, Tool, xml};
use crate::knowledge::store::DocumentBuilder;

pub const FORMAT: Format = Format { name: "wsc", wants: |path| path.to_lowercase().ends_with(".xml"), read };

fn name<'a>(file: File<'_>, element: Node<'a, '_>) -> Result<&'a str> {
    let nameless = || xml::error(file, element, Code::BadValue, format!("this {} has no `name`", xml::name(element)));
    element.attribute("name").ok_or_else(nameless)
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let documents = files.iter().map(|file| Ok((*file, xml::parse(*file)?))).collect::<Result<Vec<_>>>()?;
    let [taxonomy, services] = ["taxonomy", "services"].map(|wanted| {
        let roots = documents.iter().map(|(file, document)| (*file, document.root_element()));
        match roots.filter(|(_, root)| xml::name(*root) == wanted).collect::<Vec<_>>()[..] {
            [one] => Ok(one),
            ref found => {
                Err(Error::new(Code::BadValue, format!("a set has one {wanted}.xml, and this has {}", found.len()))
                    .with_help("give the folder of one set"))
            }
        }
    });
    let (taxonomy_file, taxonomy) = taxonomy?;
    let (file, services) = services?;

    let class =
        |element| name(taxonomy_file, element).map(|it| NamedNode::new_unchecked(format!("{USER}{}", segment(it))));
    let mut document = DocumentBuilder::default();
    let mut concepts = HashMap::new();
    let owl_class = NamedNode::new_unchecked(format!("{OWL}Class"));
    let spelling = ours("spelling");
    for element in taxonomy.descendants() {
        let around = element.parent().filter(|parent| xml::name(*parent) == "concept").map(class).transpose()?;
        match (xml::name(element), around) {
            ("concept", around) => {
                let concept = class(element)?;
                document.add(&concept, rdf::TYPE, &owl_class);
                if let Some(superclass) = &around {
                    document.add(&concept, rdfs::SUB_CLASS_OF, superclass);
                }
                concepts.insert(name(taxonomy_file, element)?, concept);
            }
            ("instance", Some(concept)) => {
                document.add(&concept, &spelling, &Literal::from(name(taxonomy_file, element)?));
                concepts.insert(name(taxonomy_file, element)?, concept);
            }
            _ => {}
        }
    }

    let tools = xml::elements(services).map(|service| {
        let [inputs, outputs] = ["inputs", "outputs"].map(|side| {
            let parameters = xml::elements(service).filter(|it| xml::name(*it) == side).flat_map(xml::elements);
            let signatures =
                parameters.map(|parameter| match (concepts.get(name(file, parameter)?), name(file, parameter)?) {
                    (Some(concept), _) => Ok(vec![vec![concept.as_str().to_owned()]].into()),
                    (None, name) => {
                        Err(xml::error(file, parameter, Code::UnknownName, format!("the taxonomy has no `{name}`")))
                    }
                });
            signatures.collect::<Result<Vec<_>>>()
        });
        Ok(Tool { name: name(file, service)?.to_owned(), inputs: inputs?, outputs: outputs?, ..Tool::default() })
    });
    Ok(Inventory { tools: tools.collect::<Result<_>>()?, taxonomies: vec![document.finish()], ..Inventory::default() })
}

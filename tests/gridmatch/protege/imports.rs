//! The foundation as an ontology, catalogs and folders.

use gridmatch::*;

use crate::fixture::*;

/// Turtle for the ontology `ex:NAME`, which imports `imports` and states `axioms`.
fn ontology(name: &str, imports: &str, axioms: &str) -> String {
    format!("{TURTLE} ex:{name} a owl:Ontology ; owl:imports {imports} . {axioms}")
}

fn catalog(entries: &[(&str, &str)]) -> String {
    let entries: Vec<_> = entries.iter().map(|(name, file)| format!("<uri name='{name}' uri='{file}'/>")).collect();
    let namespace = "urn:oasis:names:tc:entity:xmlns:xml:catalog";
    format!("<catalog xmlns='{namespace}'><group xml:base=''>{}</group></catalog>", entries.concat())
}

/// The names of the sources that a command has loaded, in order of name.
fn loaded_by(site: &Site, arguments: &[&str]) -> Vec<String> {
    let reply = site.json(arguments);
    let sources = reply["sources"].as_array().unwrap();
    let mut names: Vec<_> = sources.iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

/// A folder as Protégé leaves it: `lab` imports `cards`, which imports `vendors`, which imports `lab` again.
fn project() -> Site {
    let site = Site::new();
    site.write("lab/lab.ttl", ontology("lab", "ex:cards, <urn:gridmatch:>", ""));
    site.write("lab/my parts/cards.ttl", ontology("cards", "ex:vendors", "ex:Z900 rdfs:subClassOf ex:Acme ."));
    site.write("lab/vendors.owl", ontology("vendors", "ex:lab", "ex:Acme rdfs:subClassOf gm:Gpu ."));
    site.write("lab/foundation.ttl", site.run(&["export", "--foundation"]).out);
    let entries = [
        ("urn:example:lab", "lab.ttl"),
        ("urn:example:cards", "my%20parts/cards.ttl"),
        ("urn:example:vendors", "vendors.owl"),
        ("urn:gridmatch:", "foundation.ttl"),
    ];
    site.write("lab/catalog-v001.xml", catalog(&entries));
    site
}

#[test]
fn the_exported_foundation_is_one_ontology_that_stands_alone() {
    let site = Site::with("class HomeMade : Hopper");
    for format in ["ttl", "rdf"] {
        let text = site.run(&["export", "--foundation", "--format", format]).out;
        let bare = reasoner(Inference::Owl);
        load(&bare, "foundation.owl", &text);
        assert_eq!(rows(&bare, "SELECT ?o { ?o a owl:Ontology FILTER(?o = <urn:gridmatch:>) }").len(), 1);
        assert!(ask(&bare, "gm:A100 rdfs:subClassOf gm:Gpu"));
        assert!(!text.contains("HomeMade"));
    }
}

#[test]
fn importing_the_foundation_is_no_mistake() {
    let loaded = load(&broker(""), "lab.ttl", "ex:lab a owl:Ontology ; owl:imports <urn:gridmatch:> .");
    assert_eq!(messages(&loaded.warnings), "");
}

#[test]
fn imports_are_loaded_through_the_catalog_beside_a_file() {
    let site = project();
    assert_eq!(loaded_by(&site, &["load", "lab/lab.ttl"]), ["cards.ttl", "lab.ttl", "vendors.owl"]);
    assert!(ask(&site.open(), "ex:Z900 rdfs:subClassOf gm:Gpu"));
}

#[test]
fn a_given_name_is_for_the_file_and_not_for_its_imports() {
    let arguments = ["load", "lab/lab.ttl", "--source", "mine"];
    assert_eq!(loaded_by(&project(), &arguments), ["cards.ttl", "mine", "vendors.owl"]);
}

#[test]
fn a_folder_is_loaded_without_its_copy_of_the_foundation() {
    let site = project();
    site.write("lab/README.md", "Not an ontology.");
    assert_eq!(loaded_by(&site, &["load", "lab"]), ["cards.ttl", "lab.ttl", "vendors.owl"]);
}

#[test]
fn a_catalog_that_points_at_a_server_is_not_followed() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let site = Site::new();
    site.write("lab.ttl", ontology("lab", "ex:cards", ""));
    let url = format!("http://{}/cards.ttl", listener.local_addr().unwrap());
    site.write("catalog-v001.xml", catalog(&[("urn:example:cards", &url)]));
    assert!(site.run(&["load", "lab.ttl"]).err.contains("it imports ex:cards, which no loaded source declares"));
    assert!(listener.accept().is_err());
}

#[test]
fn a_catalog_entry_whose_file_is_gone_is_named() {
    let site = project();
    std::fs::remove_file(site.path("lab/vendors.owl")).unwrap();
    assert!(site.run(&["load", "lab/lab.ttl"]).err.contains("vendors.owl, but there is no such file"));
}

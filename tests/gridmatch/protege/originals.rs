//! The texts that sources were loaded from, and their versions.

use gridmatch::*;

use crate::fixture::*;
use crate::request;

const CARDS: &str = "# Our own cards.\n<urn:example:Z900>   <urn:example:maker> <urn:example:Acme> .\n";
const INSERT: &str = "INSERT DATA { GRAPH <urn:gridmatch:source:cards.nt> { <urn:a> <urn:b> 1 } }";

fn original(broker: &Broker, source: &str) -> Result<String> {
    let mut text = Vec::new();
    broker.export(request!("source": source, "original": true), &mut text)?;
    Ok(String::from_utf8(text).unwrap())
}

fn version(broker: &Broker, name: &str) -> String {
    broker.status().unwrap().sources.into_iter().find(|source| source.name == name).unwrap().version.unwrap()
}

fn load_if(broker: &Broker, text: &str, version: &str) -> Result<Loaded> {
    broker.load(request!("files": [{"path": "cards.nt", "text": text}], "if_version": version))
}

/// Runs a test on a broker in memory and on one with a database. Both have loaded `CARDS`.
fn in_memory_and_stored(test: impl Fn(&Broker)) {
    let site = Site::new();
    for broker in [broker(""), site.open()] {
        load(&broker, "cards.nt", CARDS);
        test(&broker);
    }
}

#[test]
fn a_source_gives_back_the_text_that_it_was_loaded_from() {
    in_memory_and_stored(|broker| assert_eq!(original(broker, "cards.nt").unwrap(), CARDS));
}

#[test]
fn a_change_to_a_comment_alone_is_kept() {
    in_memory_and_stored(|broker| {
        let text = CARDS.replace("own", "very own");
        assert!(load(broker, "cards.nt", &text).sources[0].changed);
        assert_eq!(original(broker, "cards.nt").unwrap(), text);
    });
}

#[test]
fn an_update_takes_the_text_away_and_the_refusal_says_so() {
    in_memory_and_stored(|broker| {
        update(broker, INSERT);
        assert!(original(broker, "cards.nt").unwrap_err().message().contains("an update has changed it"));
    });
}

#[test]
fn an_import_that_replaces_a_source_takes_its_text_away() {
    in_memory_and_stored(|broker| {
        let files = [File::new("lab.csv", "name,cpus\nn1,4\n")];
        broker.import(request!("format": "csv", "files": files, "source": "cards.nt")).unwrap();
        assert!(original(broker, "cards.nt").unwrap_err().message().contains("it was imported"));
    });
}

#[test]
fn unloading_deletes_the_text_from_the_database() {
    let site = Site::with("concept n : Node { }");
    let database = rusqlite::Connection::open(site.path("site.db")).unwrap();
    let count = || database.query_row("SELECT count(*) FROM versions", [], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!(count(), 1);
    site.json(&["unload", "site.concepts"]);
    assert_eq!(count(), 0);
}

#[test]
fn a_text_and_its_version_survive_a_backup_and_a_restore() {
    let from = Site::new();
    let loaded = load(&from.open(), "cards.nt", CARDS);
    let to = Site::new();
    let restored = to.open();
    load(&restored, "cards.nt", "");
    restored.restore(&from.open().backup().unwrap(), request!("replace": true)).unwrap();
    assert_eq!(original(&restored, "cards.nt").unwrap(), CARDS);
    assert_eq!(Some(version(&restored, "cards.nt")), loaded.sources[0].source.version);
}

#[test]
fn a_server_gives_the_text_to_the_command_line() {
    let text = "concept n : Node { }   # with no line end";
    let site = Site::with(text);
    let server = site.serve(&[]);
    assert_eq!(site.run(&["--server", &server.url, "export", "site.concepts", "--original"]).out, text);
}

#[test]
fn the_export_of_a_rules_source_is_its_text() {
    let text = "# Every node is tagged.\n[tag: (?n rdf:type gm:Node) -> (?n rdf:type :Tagged)]\n";
    let site = Site::new();
    load(&site.open(), "tag.rules", text);
    let reply = site.serve(&[]).get("/v1/export?source=tag.rules");
    assert_eq!((reply.header("content-type"), &*reply.body), ("text/plain; charset=utf-8", text));
}

#[test]
fn of_two_authors_who_saw_one_version_only_the_first_replaces_it() {
    in_memory_and_stored(|broker| {
        let seen = version(broker, "cards.nt");
        load_if(broker, "# first\n", &seen).unwrap();
        assert_eq!(refusal(load_if(broker, "# second\n", &seen)), Code::Conflict);
        assert_eq!(original(broker, "cards.nt").unwrap(), "# first\n");
    });
}

#[test]
fn an_update_gives_a_source_a_new_version() {
    in_memory_and_stored(|broker| {
        let seen = version(broker, "cards.nt");
        update(broker, INSERT);
        assert_eq!(refusal(load_if(broker, CARDS, &seen)), Code::Conflict);
        load_if(broker, CARDS, &version(broker, "cards.nt")).unwrap();
    });
}

#[test]
fn a_source_that_was_unloaded_is_at_no_version() {
    in_memory_and_stored(|broker| {
        let seen = version(broker, "cards.nt");
        broker.unload("cards.nt").unwrap();
        assert_eq!(refusal(load_if(broker, CARDS, &seen)), Code::Conflict);
    });
}

#[test]
fn processes_agree_on_a_version() {
    let site = Site::new();
    let broker = site.open();
    load(&broker, "cards.nt", CARDS);
    update(&broker, INSERT);
    site.write("cards.nt", CARDS);
    let seen = version(&broker, "cards.nt");
    site.json(&["load", "cards.nt", "--if-version", &seen]);
    assert!(site.run(&["load", "cards.nt", "--if-version", &seen]).err.contains("is at version"));
}

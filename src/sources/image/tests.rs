//! Checks that a database opens from an image as it does afresh, whatever has happened to the image or the log.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::Index;

use super::SourceService;
use crate::api::{Caller, File, Inference, LoadRequest, MatchRequest, Options, Role, UnloadRequest, UpdateRequest};
use crate::base::clock::Clock;
use crate::base::property_tests::{seeded, sequence};
use crate::knowledge::store::{Action, Document, Edit, SourceInfo, SourceKind};
use crate::matching::MatchService;
use crate::snapshot::Snapshot;
use crate::storage::Database;

const GOALS: [&str; 4] = ["cpus >= 32 flex 3", "2 gpu: Ampere", "vram >= 80GB", "Activity"];

/// A database in a folder of its own.
struct Site(tempfile::TempDir);

impl Site {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn image(&self) -> PathBuf {
        self.0.path().join("site.db-image")
    }

    fn service(&self, inference: Inference) -> SourceService {
        let options = Arc::new(Options { inference, ..Options::default() });
        let database = Database::at(&self.0.path().join("site.db")).unwrap();
        let matcher = MatchService::new(options.clone(), Clock::system(None));
        SourceService::new(database.into(), matcher.into(), options, Clock::system(None))
    }

    /// Makes the changes, and saves an image although the store is small. Returns the image's bytes.
    fn imaged_after(&self, inference: Inference, changes: &[Change]) -> Vec<u8> {
        let service = self.service(inference);
        changes.iter().for_each(|change| change.make(&service));
        answers(&service);
        service.save_image(&service.snapshot().unwrap()).unwrap();
        std::fs::read(self.image()).unwrap()
    }

    /// Returns a service that has opened the database with this image, if it found the image usable.
    fn opened_from(&self, inference: Inference, image: &[u8]) -> Option<SourceService> {
        std::fs::write(self.image(), image).unwrap();
        let service = self.service(inference);
        service.publish(service.open_from_image()?);
        Some(service)
    }

    fn opened_afresh(&self, inference: Inference) -> SourceService {
        _ = std::fs::remove_file(self.image());
        self.service(inference)
    }
}

#[derive(Clone, Debug)]
enum Change {
    Load(&'static str, String),
    Unload(&'static str),
    Update(String),
}

impl Change {
    fn make(&self, service: &SourceService) {
        let admin = Caller::new("admin", Role::Admin);
        match self {
            Self::Load(name, text) => _ = service.load(&admin, &LoadRequest::new([File::new(*name, text)])).unwrap(),
            // The source may not be there.
            Self::Unload(name) => _ = service.unload(&admin, name, &UnloadRequest::default()),
            Self::Update(update) => _ = service.update(&admin, &UpdateRequest::new(update)).unwrap(),
        }
    }
}

/// Generates a change to nodes, to a second description of them, or to classes, rules or tools.
fn change() -> impl Strategy<Value = Change> {
    (0..9_u8, 1..4_u32, prop::sample::select(&["A100", "H100", "T4"][..])).prop_map(|(form, size, card)| match form {
        0 | 1 => Change::Load("a.concepts", format!("{size} concept n : Node {{ cpus = 32, {size} concept {card} }}")),
        2 => Change::Load("b.concepts", format!("concept n-1 : Node {{ cpus = {} }}", 16 * size)),
        3 => Change::Load("c.concepts", format!("class Large = {size} gpu: Gpu\nclass Z1 : {card}")),
        4 => {
            Change::Load("d.rules", format!("[r: (?n gm:totalCPUs ?c) noValue(?n, gm:hasGpu) -> (?n gm:cost {size})]"))
        }
        5 => Change::Load("e.concepts", include_str!("../../../examples/words.concepts").to_owned()),
        6 => Change::Unload(["a.concepts", "c.concepts", "d.rules"][size as usize - 1]),
        7 => Change::Update(format!("INSERT DATA {{ <urn:x:{size}> a gm:Node ; gm:hasGpu [ gm:model '{card}' ] }}")),
        _ => Change::Update("DELETE WHERE { <urn:x:1> ?p ?o }".to_owned()),
    })
}

/// All that a snapshot holds, apart from the ids that it gives to terms.
fn contents(snapshot: &Snapshot) -> BTreeSet<String> {
    let Snapshot { store, program, .. } = snapshot;
    let facts = store.facts.iter().map(|fact| {
        let [subject, property, object] = store.decode(fact);
        format!("{subject} {property} {object} {}", store.sources.asserts(fact))
    });
    let sources = store.sources.iter().map(|(name, _)| format!("{name} {}", program.count_in(name)));
    facts.chain(sources).chain([format!("{:?}", snapshot.position)]).collect()
}

/// The replies to goals, which read the columns.
fn answers(service: &SourceService) -> Vec<String> {
    let caller = Caller::new("user", Role::User);
    let answer = |goal| service.matcher.matches(&caller, service.snapshot()?, &MatchRequest::new(goal));
    GOALS.map(|goal| format!("{:?}", answer(goal).map(|reply| serde_json::to_string(&reply.matches)))).into()
}

fn assert_alike(opened: &SourceService, afresh: &SourceService) {
    let [own, expected] = [opened, afresh].map(|service| contents(&service.snapshot().unwrap()));
    assert_eq!(Vec::from_iter(own.symmetric_difference(&expected)), Vec::<&String>::new());
    assert_eq!(answers(opened), answers(afresh));
}

#[test]
fn a_database_opens_from_an_image_of_any_earlier_state_as_it_does_afresh() {
    proptest!(seeded(5), |(before in sequence(change(), 6), missed in sequence(change(), 3), later in sequence(change(), 2))| {
        let site = Site::new();
        let image = site.imaged_after(Inference::Full, &[&[fact(0)], &before[..]].concat());
        let afresh = site.opened_afresh(Inference::Full);
        assert_alike(&site.opened_from(Inference::Full, &image).unwrap(), &afresh);

        missed.iter().for_each(|change| change.make(&afresh));
        let opened = site.opened_from(Inference::Full, &image).unwrap();
        assert_alike(&opened, &afresh);

        later.iter().for_each(|change| change.make(&opened));
        assert_alike(&opened, &site.opened_afresh(Inference::Full));
    });
}

fn fact(number: usize) -> Change {
    Change::Update(format!("INSERT DATA {{ <urn:x:a> <urn:x:p> {number} }}"))
}

#[test]
fn a_database_with_an_image_that_is_cut_short_or_altered_opens_as_it_does_afresh() {
    let site = Site::new();
    let image = site.imaged_after(Inference::Owl, &[fact(1)]);
    let afresh = site.opened_afresh(Inference::Owl);
    assert_alike(&site.opened_from(Inference::Owl, &image).unwrap(), &afresh);
    proptest!(seeded(24), |(place: Index, flipped in 1..=255_u8, is_cut: bool)| {
        let mut damaged = image.clone();
        let place = place.index(image.len());
        if is_cut { damaged.truncate(place) } else { damaged[place] ^= flipped }
        assert!(site.opened_from(Inference::Owl, &damaged).is_none());
        std::fs::write(site.image(), damaged).unwrap();
        assert_alike(&site.service(Inference::Owl), &afresh);
    });
}

#[test]
fn the_image_of_another_database_is_not_used() {
    let image = Site::new().imaged_after(Inference::Owl, &[fact(1)]);
    let other = Site::new();
    other.imaged_after(Inference::Owl, &[fact(2)]);
    assert!(other.opened_from(Inference::Owl, &image).is_none());
}

#[test]
fn an_image_that_is_ahead_of_the_log_is_not_used() {
    let image = Site::new().imaged_after(Inference::Owl, &[fact(1), fact(2)]);
    let restored = Site::new();
    restored.imaged_after(Inference::Owl, &[fact(1)]);
    assert!(restored.opened_from(Inference::Owl, &image).is_none());
}

#[test]
fn an_image_that_was_made_under_other_rules_is_not_used() {
    let site = Site::new();
    let image = site.imaged_after(Inference::Owl, &[fact(1)]);
    assert!(site.opened_from(Inference::Rdfs, &image).is_none());
}

#[test]
fn what_only_one_process_knows_stays_out_of_the_image() {
    let site = Site::new();
    let service = site.service(Inference::Owl);
    fact(1).make(&service);
    let action = Action::Replace(SourceInfo::of_kind(SourceKind::Live), Document::default());
    let edits = [Edit { source: "this machine".to_owned(), action }];
    service.unlogged_editor().revise(|base| base.revised(&edits)).unwrap();
    service.save_image(&service.snapshot().unwrap()).unwrap();
    let opened = site.opened_from(Inference::Owl, &std::fs::read(site.image()).unwrap()).unwrap();
    assert_alike(&opened, &site.opened_afresh(Inference::Owl));
}

#[test]
fn a_rule_that_its_provider_has_lost_the_right_to_is_withheld_as_it_is_afresh() {
    let site = Site::new();
    let service = site.service(Inference::Full);
    let load = |provider, name, text| {
        _ = service.load(&Caller::new(provider, Role::Provider), &LoadRequest::new([File::new(name, text)])).unwrap();
    };
    load("owner", "a.concepts", "concept n : Node { cpus = 8 }");
    Change::Update("INSERT { ?n gm:allowedProvider 'guest' } WHERE { ?n a gm:Node }".to_owned()).make(&service);
    load("guest", "b.rules", "[price: (?n rdf:type gm:Node) -> (?n gm:cost 5)]");
    Change::Update("DELETE WHERE { ?n gm:allowedProvider ?p }".to_owned()).make(&service);
    service.save_image(&service.snapshot().unwrap()).unwrap();
    let image = std::fs::read(site.image()).unwrap();
    assert_alike(&site.opened_from(Inference::Full, &image).unwrap(), &site.opened_afresh(Inference::Full));
}

//! The saved image of a large store, as users of the command line meet it.

use crate::fixture::*;

const IMAGE: &str = "site.db-image";

/// A site with enough facts for an image.
fn large_site() -> Site {
    let mut site = Site::new();
    site.set_umask("000");
    site.having("1200 concept n : Node { cpus = 64, 8 concept A100 }")
}

#[test]
fn only_its_owner_can_read_an_image() {
    assert_eq!(large_site().mode(IMAGE), 0o600);
}

#[test]
fn deleting_an_image_loses_nothing() {
    let site = large_site();
    let answers = || [site.json(&["match", "8 gpu: Ampere"]), site.json(&["status"])];
    let with_image = answers();
    assert_eq!(with_image[0]["counts"]["exact"], 1200);
    std::fs::remove_file(site.path(IMAGE)).unwrap();
    assert_eq!(answers(), with_image);
    assert!(site.path(IMAGE).exists());
}

#[test]
fn the_image_goes_when_its_facts_are_unloaded() {
    let site = large_site();
    assert!(site.path(IMAGE).exists());
    site.json(&["unload", "site.concepts"]);
    assert!(!site.path(IMAGE).exists());
}

#[test]
fn another_database_with_the_name_of_the_image_is_left_alone() {
    let site = Site::new();
    site.write("a.concepts", "concept a : Node");
    site.json(&["--db", IMAGE, "load", "a.concepts"]);
    site.json(&["load", "a.concepts"]);
    assert_eq!(site.json(&["--db", IMAGE, "match", "Node"])["counts"]["exact"], 1);
}

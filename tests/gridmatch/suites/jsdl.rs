//! Requests that grid middleware ships as examples.

use gridmatch::*;

use super::{shared, text};
use crate::fixture::*;

#[test]
#[ignore = "needs ../shared"]
fn each_jsdl_file_matches_or_is_refused_with_its_cause() {
    let broker = imported("csv", "name,cpus,memory (GiB),os,arch\nlinux,16,64,Debian,x86_64\nwin,2,4,Windows,x86");
    for (name, expected) in [
        ("xenbee-example.jsdl", "linux"),
        ("unicore-hpc-profile.jsdl", "win"),
        ("xenbee-vm-extension.jsdl", "`TotalVirtualMemory` cannot be honoured"),
        ("gridway-posix.xml", "the wildcard in `*.dacya.ucm.es`"),
        ("gridway-hpc-profile.xml", "jsdl-hpcpa"),
        ("jsaga-collection.xml", "`ParentFilesystemName` cannot be honoured"),
        ("arc-gin-profile.xml", "nor JSDL 1.0"),
        ("wsag4j-reservation-template.xml", "`$TOTALRESOURCES` is not a number"),
    ] {
        let outcome = broker.matches(&MatchRequest::new(text(shared(&format!("data/jsdl/{name}")))));
        let said = outcome.map_or_else(|error| error.to_string(), |found| names(&found).join(" "));
        assert!(said.contains(expected), "{name}: {said}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_typing_error_in_the_mage_paper_is_reported_with_its_line() {
    let paper = text(shared("papers/mage.txt"));
    let request = paper.split("```").find(|part| part.trim_start().starts_with("<resource-request>")).unwrap().trim();
    let error = broker("").matches(&MatchRequest::new(request)).unwrap_err();
    assert!(error.code() == Code::Syntax && error.location().unwrap().text.ends_with("</version>"), "{error}");
    assert_eq!(matches(&broker(""), &request.replace("</version>", "</modifier>")).goal.split(", ").count(), 3);
}

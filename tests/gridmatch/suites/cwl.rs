//! The tools of bio-cwl-tools, and real bwa, samtools and bcftools.

use std::process::Command;

use super::{cwltool, unpacked, with_cwltool};
use crate::fixture::*;

/// A site with a simulated reference and reads. Returns it with the planted variants.
fn site_with_reads() -> (Site, String) {
    let site = Site::live("", "");
    std::os::unix::fs::symlink(repository().join("examples"), site.path("examples")).unwrap();
    let output = Command::new("python3").arg("examples/simulate-reads.py").current_dir(site.path("")).output().unwrap();
    (site, Outcome::from(output).out)
}

fn variants_in(site: &Site, file: &str) -> String {
    let query = ["query", "-f", "%CHROM %POS %REF %ALT\n", file];
    Outcome::from(Command::new("bcftools").args(query).current_dir(site.path("")).output().unwrap()).out
}

#[test]
#[ignore = "needs bwa, samtools, bcftools and cwltool"]
fn the_walk_through_finds_the_planted_variants_and_so_does_its_export() {
    let (site, planted) = site_with_reads();
    assert_eq!(planted.lines().count(), 3);
    let manual = include_str!("../../../docs/first-workflow.md");
    let blocks = manual.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let script = format!(
        "set -e; export {}\ngridmatch() {{ \"$0\" --db walk.db \"$@\"; }}\n{}",
        with_cwltool(),
        blocks.collect::<String>()
    );
    let mut shell = Command::new("sh");
    let outcome = Outcome::from(
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_gridmatch")]).current_dir(site.path("")).output().unwrap(),
    );
    assert_eq!(outcome.status, 0, "{}", outcome.err);
    assert!(
        outcome.out.contains(manual.split("```text\n").nth(1).unwrap().split_once("```").unwrap().0),
        "{}",
        outcome.out
    );
    assert_eq!([variants_in(&site, "variants.vcf.gz"), variants_in(&site, "out1_Variants.vcf")], [&*planted, &planted]);
    assert!(std::fs::read(site.path("variants.vcf.gz")).unwrap().starts_with(&[0x1f, 0x8b]));
}

#[test]
#[ignore = "needs ../shared, bwa and cwltool"]
fn bio_cwl_tools_import_or_are_refused_one_by_one_and_its_bwa_runs() {
    let folder = unpacked("data/synthesis/bio-cwl-tools.tar.gz");
    let (site, _) = site_with_reads();
    let imported = site.json(&["import", "cwl", folder.path().to_str().unwrap()]);
    let messages = imported["warnings"].as_array().unwrap().iter().map(|warning| warning["message"].as_str().unwrap());
    let refused: Vec<_> = messages.filter(|message| message.contains("was not imported")).collect();
    assert_eq!((&imported["activities"], refused.len()), (&139.into(), 7));
    assert_eq!(refused.iter().filter(|message| message.contains("not valid YAML")).count(), 2);

    let have =
        ["--have", "format_1929=ref.fa", "format_1930[]=r1.fq", "format_1930[]=r2.fq", "--want", "format_2573=out.sam"];
    let outcome =
        site.run(&[&["run", "--env", &with_cwltool(), "--env", "CWLTOOL_OPTIONS=--no-container"], &have[..]].concat());
    assert_eq!(site.read("out.sam").lines().filter(|line| line.contains("\tchr1\t")).count(), 2_000, "{}", outcome.err);

    let export = ["compose", "--have", "format_1929", "format_1930[]", "--want", "format_2573", "--format", "cwl"];
    site.write("flow.cwl", site.run(&export).out);
    assert!(site.read("flow.cwl").contains("bwa/BWA-Mem.cwl"));
    cwltool(&site, &["--validate", "flow.cwl"]);
}

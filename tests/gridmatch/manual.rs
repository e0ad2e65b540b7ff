//! What the README, the manual and the example files show must work.

use crate::fixture::*;

const README: &str = include_str!("../../README.md");

#[test]
fn the_first_command_of_the_readme_gives_the_output_that_it_shows() {
    let line = blocks(README, "sh")[0].lines().next().unwrap().replace("cargo run -q --", "gridmatch");
    let outcome = Outcome::from(Site::new().in_a_clone().shell(&line).output().unwrap());
    assert!(outcome.out.contains(blocks(README, "")[0]), "{}{}", outcome.out, outcome.err);
}

#[test]
fn the_other_commands_of_the_readme_run_outside_a_clone() {
    let (commands, _) = blocks(README, "sh")[1].split_once("gridmatch serve").unwrap();
    let outcome = Outcome::from(Site::new().shell(commands).output().unwrap());
    assert_eq!((outcome.status, &*outcome.err), (0, ""));
    assert!(outcome.out.contains("Booked "), "{}", outcome.out);
}

#[test]
fn the_commands_that_the_example_files_show_run() {
    let examples = all_of("examples");
    let comments = examples.lines().map(|line| line.trim_start_matches(['#', '$', ' ']));
    let commands = Vec::from_iter(comments.filter(|line| line.starts_with("gridmatch --load")));
    assert!(!commands.is_empty());
    let mut site = Site::new().in_a_clone();
    for command in commands {
        site.is_live = command.contains(" run ");
        let outcome = Outcome::from(site.shell(command).output().unwrap());
        assert!(outcome.status <= 1 && outcome.err.is_empty() && !outcome.out.is_empty(), "{command}: {}", outcome.err);
    }
}

#[test]
fn the_files_that_the_manual_shows_load() {
    let manual = all_of("docs");
    for (language, name) in [("concepts", "a.concepts"), ("turtle", "a.ttl"), ("rules", "a.rules")] {
        for block in blocks(&manual, language) {
            let site = Site::new();
            site.write(name, block);
            let outcome = site.run(&["load", name]);
            assert_eq!(outcome.status, 0, "{block}{}", outcome.err);
        }
    }
}

#[test]
fn the_goals_that_the_manual_shows_are_understood() {
    let (manual, site) = (all_of("docs"), Site::with("class DVIFile : Argument class PDFFile : Argument"));
    for goal in blocks(&manual, "goals").into_iter().flat_map(str::lines) {
        let outcome = site.run(&["match", goal]);
        assert_eq!(outcome.status, 1, "{goal}: {}", outcome.err);
    }
}

#[test]
fn a_first_booking_gives_the_output_that_it_shows() {
    follow_walk_through(&Site::new().in_a_clone(), include_str!("../../docs/first-booking.md"));
}

#[test]
fn a_first_extension_gives_the_output_that_it_shows() {
    follow_walk_through(&Site::new(), include_str!("../../docs/first-extension.md"));
}

#[test]
#[ignore = "needs Slurm 22.05, and root"]
fn reservations_on_slurm_gives_the_output_that_it_shows() {
    let slurm = Slurm::start(SlurmVersion::V22, "CR_Core_Memory");
    let mut site = Site::new();
    site.is_live = true;
    site.set_mode("", 0o777);
    site.wrapper = slurm.wrapper(&site.path(""));
    follow_walk_through(&site, include_str!("../../docs/slurm-cluster.md"));
}

/// What marks a command of a reference page that needs another machine, a running server, a sign-in or public data.
/// Only its arguments are checked here.
const NEEDS_MORE: [&str; 17] = [
    "gridmatch agent",
    "gridmatch login",
    "gridmatch logs",
    "gridmatch serve",
    "gridmatch shell",
    " run -",
    "--federated",
    "--label",
    "--order",
    "--peer-token",
    "--server",
    "EDAM",
    "biotools",
    "people link",
    "postgres://",
    "samtools",
    "token revoke",
];

/// A site with the nodes, the projects and the files that the reference pages speak of.
fn site_of_the_reference() -> Site {
    let site = Site::with(
        "concept gpu01 : Node { site = lyon, rack = B2, cpus = 64, memory = 512GiB, 8 concept H100 { memory = 80GiB } }
         concept gpu02 : Node { site = lille, cpus = 64, memory = 1TiB, 4 concept A100, concept T4 }
         concept login1 : Node { cpus = 16 }",
    );
    let site = site.in_a_clone();
    site.write(
        "site.toml",
        "zone = 'UTC'\nurl = 'https://gpus.lab.example'\n[projects.vision]\n[projects.course]\nmembers = ['ada', 'bob']
         [notices.mail]\nhost = 'localhost'\nfrom = 'gpus@lab.example'",
    );
    site.write("people.csv", "ada\nbob\neve\n");
    site.write("requests.json", r#"[{"goal": "gpu: Gpu", "for": "6h"}]"#);
    site.write("lab/lab.owl", "<urn:lab:Z1> a <http://www.w3.org/2002/07/owl#Class> .");
    site.json(&["load", "examples/rendering.concepts"]);
    site.json(&["configure", "site.toml"]);
    site
}

#[test]
fn the_commands_that_the_reference_pages_show_run() {
    let walk_throughs = ["first-workflow.md", "gpu-lab.md"];
    let printed_id = regex::Regex::new(r"(?:Booked|accept) (\w{10})\b").unwrap();
    let pages = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.filter(|page| !walk_throughs.iter().any(|name| page.ends_with(name))) {
        let text = String::from_utf8_lossy(&std::fs::read(&page).unwrap()).replace("\\\n", "");
        let lines = fenced(&text, "sh").flat_map(str::lines).filter(|line| line.contains("gridmatch "));
        let lines = Vec::from_iter(lines.filter(|line| !line.contains("cargo ")));
        if lines.is_empty() {
            continue;
        }
        let site = site_of_the_reference();
        let mut id = site.json(&["book", "name = gpu01", "--for", "1h"])["id"].as_str().unwrap().to_owned();
        for line in lines {
            let mut script = line.replace(" ID", &format!(" {id}"));
            if NEEDS_MORE.iter().any(|mark| line.contains(mark)) {
                let command = script.split(" -- ").next().unwrap();
                script = format!("gridmatch() {{ command gridmatch \"$@\" --help; }}; {command}");
            }
            let outcome = Outcome::from(site.shell(&script).env("USER", "ada").output().unwrap());
            assert_eq!(outcome.status, 0, "{}: {line}\n{}", page.display(), outcome.err);
            id = printed_id.captures(&outcome.out).map_or(id, |found| found[1].to_owned());
        }
    }
}

#[test]
fn every_link_in_the_manual_leads_to_a_page_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && it != '-', "")
    };
    let pages = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.chain(["README.md", "CHANGELOG.md"].map(|name| repository().join(name)));
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match<'_>| {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(target.exists() && found.get(2).is_none_or(has_heading), "{}: {}", page.display(), &found[0]);
        }
    }
}

fn all_of(folder: &str) -> String {
    let paths = std::fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|it| it != "png"))
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect()
}

fn fenced<'a>(markdown: &'a str, language: &str) -> impl Iterator<Item = &'a str> {
    let blocks = markdown.split("```").skip(1).step_by(2);
    blocks.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// The blocks in a language, of which there must be some.
fn blocks<'a>(markdown: &'a str, language: &str) -> Vec<&'a str> {
    let blocks = Vec::from_iter(fenced(markdown, language));
    assert!(!blocks.is_empty(), "no block of {language}");
    blocks
}

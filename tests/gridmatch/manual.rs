//! What the README, the manual and the example files show must work.

use crate::fixture::*;

#[test]
fn the_commands_that_the_readme_shows_run() {
    let readme = include_str!("../../README.md").replace("cargo run -q --", "gridmatch");
    let lines = blocks(&readme, "sh").into_iter().flat_map(str::lines);
    run_in_order(lines.filter(|line| line.contains("gridmatch ") && !line.starts_with("gridmatch serve")).collect());
}

#[test]
fn the_commands_that_the_example_files_show_run() {
    let examples = all_of("examples");
    let comments = examples.lines().map(|line| line.trim_start_matches(['#', '$', ' ']));
    run_in_order(comments.filter(|line| line.starts_with("gridmatch --load")).collect());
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

/// A block that starts with a file's name is written to that file. A `console` block is run, and `…` in its output
/// stands for any text.
#[test]
fn the_walk_through_gives_the_output_that_it_shows() {
    let site = Site::new();
    let mut commands = 0;
    for block in include_str!("../../docs/first-extension.md").split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        if language != "console" {
            site.write(text.lines().next().unwrap().strip_prefix("# ").unwrap(), text);
            continue;
        }
        for step in text.split("$ gridmatch ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap();
            let outcome = site.run(&Vec::from_iter(command.split(' ')));
            let pattern = regex::Regex::new(&format!("(?s)^{}$", regex::escape(shown).replace('…', ".*"))).unwrap();
            assert_eq!((outcome.status, &*outcome.err), (0, ""), "{command}");
            assert!(pattern.is_match(&outcome.out), "{command}\n{}", outcome.out);
            commands += 1;
        }
    }
    assert!(commands >= 5);
}

fn all_of(folder: &str) -> String {
    let paths = std::fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|it| it != "png"))
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect()
}

fn blocks<'a>(markdown: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = markdown.split("```").skip(1).step_by(2);
    let blocks = Vec::from_iter(fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')));
    assert!(!blocks.is_empty(), "no block of {language}");
    blocks
}

fn run_in_order(commands: Vec<&str>) {
    assert!(!commands.is_empty());
    let site = Site::new();
    ["examples", "LICENSE"]
        .iter()
        .for_each(|name| std::os::unix::fs::symlink(repository().join(name), site.path(name)).unwrap());
    for command in commands {
        let mut shell = std::process::Command::new("sh");
        // A Monday, so that "before friday" can be met. A run goes by the real clock.
        let clock = if command.contains(" run ") { "" } else { "--now 2027-03-01T10:00Z" };
        let script = format!("gridmatch() {{ \"$0\" {clock} \"$@\"; }}; {command}");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_gridmatch")]).current_dir(site.path(""));
        let outcome = Outcome::from(
            shell.env("GRIDMATCH_DB", site.path("site.db")).env("XDG_DATA_HOME", site.path("data")).output().unwrap(),
        );
        assert!(outcome.status <= 1 && outcome.err.is_empty() && !outcome.out.is_empty(), "{command}: {}", outcome.err);
    }
}

//! "Set up a GPU lab" works as it is written.

use std::process::Command;

use super::*;
use crate::inventory::{install_driver, nvidia_xml, uuid};

const MANUAL: &str = include_str!("../../../docs/gpu-lab.md");

/// The blocks of a part of the manual, each with its language.
fn blocks(markdown: &str) -> impl Iterator<Item = (&str, &str)> {
    markdown.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// A script that writes the files which a part of the manual shows, and runs its commands.
fn script_of(markdown: &str) -> String {
    let step = |(language, text): (&str, &str)| match language {
        "sh" => text.to_owned(),
        "text" => String::new(),
        _ => format!("cat > {} <<'END'\n{text}END\n", text.lines().next().unwrap().strip_prefix("# ").unwrap()),
    };
    blocks(markdown).map(step).collect()
}

#[test]
#[ignore = "needs root, systemd-analyze and Python"]
fn the_commands_of_the_walk_through_run() {
    let mut site = Site::new();
    site.set_mode("", 0o755);
    install_driver(&mut site, &nvidia_xml(&[(1, "GeForce RTX 4090"), (2, "GeForce RTX 4090")]));
    let made = rcgen::generate_simple_self_signed(["gpus.lab.example".to_owned()]).unwrap();
    site.write("chain.pem", made.cert.pem());
    site.write("key.pem", made.signing_key.serialize_pem());
    site.write("book_and_wait.py", include_str!("../../../examples/book_and_wait.py"));

    let (setting_up, rest) = MANUAL.split_once("\n## A student's day").unwrap();
    let (day, upkeep) = rest.split_once("\n## ").unwrap();
    let own_booking = r#"$(gridmatch bookings --mine | awk 'NR == 2 { print $1 }')"#;
    site.write("day.sh", script_of(day).replace(" ID ", &format!(" {own_booking} ")));
    let as_student = "until gridmatch free | grep -q 'gpu01 .* idle '; do sleep 0.2; done\n\
        awk '$1 == \"ada\" { print $NF }' invitations.txt | runuser -u ada -- env -C /home/ada HOME=/home/ada sh -e $PWD/day.sh\n";
    site.write("script.sh", script_of(setting_up) + as_student + &script_of(upkeep));

    let mut machine = Command::new("timeout");
    machine.args([
        "--signal=KILL",
        "150",
        "unshare",
        "--mount",
        "--net",
        "--uts",
        "--pid",
        "--kill-child",
        "--mount-proc",
    ]);
    machine.arg("sh").arg(repository().join("tests/gridmatch/lab/machine.sh")).arg(env!("CARGO_BIN_EXE_gridmatch"));
    machine.current_dir(site.path("")).env_clear();
    machine.env("PATH", format!("{}:/usr/bin:/usr/sbin", site.path("bin").display()));
    let outcome = Outcome::from(machine.output().unwrap());
    assert_eq!(outcome.status, 0, "{}{}", outcome.out, outcome.err);
    for (_, shown) in blocks(MANUAL).filter(|(language, _)| *language == "text") {
        assert!(outcome.out.contains(shown.trim_end()), "no `{shown}` in {}", outcome.out);
    }
    assert!(outcome.out.contains(&format!("\n{},{}\n", uuid(1), uuid(2))), "{}", outcome.out);
}

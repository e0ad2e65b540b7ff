//! The first page of help, which lists the commands by task.

use clap::Command;

/// Each task with its commands, the everyday ones first.
const TASKS: [(&str, &str); 9] = [
    ("Every day", "free book shell env bookings extend cancel calendar"),
    ("Your account", "login logout notices subscribe token credits"),
    ("More on bookings", "show offer hold accept edit shorten release claim complete ticket batch history"),
    ("Finding machines", "match explain nodes view"),
    ("Commands and workflows", "run runs logs compose deploy undeploy deployments"),
    ("Describing a site", "import load unload check status classes why query update export"),
    ("Running a site", "configure maintenance drain resume terminate usage invite people outbox events simulate"),
    ("Servers and agents", "serve agent authorize peer backup restore"),
    ("Help", "completions"),
];

/// Replaces clap's flat list of commands with one that has a heading for each task.
pub fn grouped_by_task(command: Command) -> Command {
    let styles = command.get_styles();
    let heading = styles.get_header();
    let literal = styles.get_literal();
    let mut listing = String::new();
    for (task, names) in TASKS {
        listing += &format!("{heading}{task}:{heading:#}\n");
        for found in names.split(' ').filter_map(|name| command.find_subcommand(name)) {
            let about = found.get_about().map(ToString::to_string).unwrap_or_default();
            listing += &format!("  {literal}{:12}{literal:#} {about}\n", found.get_name());
        }
        listing += "\n";
    }
    let options = format!("{heading}Options:{heading:#}\n{{options}}");
    command.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{options}{{after-help}}"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn each_command_is_listed_under_one_task() {
        let command = crate::cli::args::Arguments::command();
        let mut all: Vec<_> =
            command.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name()).collect();
        let mut listed: Vec<_> = super::TASKS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        all.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, all);
    }
}

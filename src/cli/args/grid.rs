//! The commands for agents, runs and deployments.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub enum GridCommand {
    /// Book and run a command, a workflow or a JSDL job
    Run(Box<Run>),
    /// List the runs, or show one
    Runs {
        /// A run's id
        id: Option<String>,
        /// Also list the runs that have ended
        #[arg(long)]
        all: bool,
        /// Only this user's runs
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        /// The most runs to list; the latest are kept
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Print what a run's steps have printed
    Logs {
        /// The run's id
        id: String,
    },
    /// Install an activity on a node by its recipe, with all that it depends on
    Deploy(Deploy),
    /// Remove an activity from a node
    Undeploy(Undeploy),
    /// List what is installed where, and the recipes
    Deployments,
    /// List how the nodes are doing
    Nodes {
        /// Only the nodes that meet this goal
        goal: Option<String>,
    },
    /// Take a node or one card out of service, and move its bookings
    Drain {
        /// NAME, or NAME@SITE
        node: String,
        /// Only this card or slice, by its name or its UUID
        #[arg(long, value_name = "NAME")]
        gpu: Option<String>,
        /// Why, for those whose bookings move
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Put a drained node or card back into service
    Resume {
        /// NAME, or NAME@SITE
        node: String,
        /// Only this card or slice, by its name or its UUID
        #[arg(long, value_name = "NAME")]
        gpu: Option<String>,
    },
    /// Exit with 0 if a user has booked a node for this moment, and otherwise with 1
    Authorize {
        /// The user's name
        #[arg(id = "who", value_name = "USER")]
        user: String,
        /// The node's name, or NAME@SITE
        node: String,
        /// Also exit with 0 if no part of the node is booked by anyone
        #[arg(long)]
        or_unbooked: bool,
    },
    /// Report on this machine or a cluster, and do what its owner's configuration allows
    Agent {
        #[command(flatten)]
        config: ConfigFile,
        /// NAME or NAME@SITE [default: the name on an agent's token, or else the host's]
        #[arg(long, alias = "name", value_name = "NAME")]
        node: Option<String>,
        /// Report one time, and exit
        #[arg(long)]
        once: bool,
    },
}

#[derive(Args)]
pub struct ConfigFile {
    /// What may run on this machine, in TOML [default: nothing may]
    #[arg(long, env = "GRIDMATCH_AGENT_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
pub struct Deploy {
    /// The activity, or its type
    pub activity: String,
    /// The node, whose agent does the work [default: this machine, in this process]
    #[arg(long, value_name = "NAME")]
    pub node: Option<String>,
    /// Do not wait for the node's agent to finish
    #[arg(long, requires = "node")]
    pub detach: bool,
    #[command(flatten)]
    pub config: ConfigFile,
}

#[derive(Args)]
pub struct Undeploy {
    #[command(flatten)]
    pub what: Deploy,
    /// For an admin: remove it even if runs, bookings or other deployments need it; their owners are told
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct Run {
    /// A program and its arguments, after `--`. No shell reads them
    #[arg(trailing_var_arg = true)]
    pub command: Vec<String>,
    /// An input, as CLASS=FILE or CLASS=VALUE; may be repeated
    #[arg(long, value_name = "CLASS=FILE", num_args = 1.., help_heading = "A workflow")]
    pub have: Vec<String>,
    /// An input that need not be used, written as for --have; may be repeated
    #[arg(long, value_name = "CLASS=FILE", num_args = 1.., help_heading = "A workflow")]
    pub may_use: Vec<String>,
    /// An output, as CLASS, or as CLASS=FILE to have it put in that file; may be repeated
    #[arg(long, value_name = "CLASS[=FILE]", num_args = 1.., help_heading = "A workflow")]
    pub want: Vec<String>,
    /// Run the first workflow in this file of `compose --json` output, instead of the shortest
    #[arg(long, value_name = "FILE", help_heading = "A workflow")]
    pub workflow: Option<PathBuf>,
    #[command(flatten)]
    pub method: super::matching::Method,
    /// An assumption of a step that you declare to be true; may be repeated
    #[arg(long, value_name = "CLASS", help_heading = "A workflow")]
    pub assume: Vec<String>,
    /// What each node must meet
    #[arg(long, alias = "on", conflicts_with = "file", help_heading = "Where")]
    pub goal: Option<String>,
    /// Read the goal from a file. With no command or workflow, the file must be a JSDL job, which is run
    #[arg(short, long, help_heading = "Where")]
    pub file: Option<PathBuf>,
    /// Run within this booking of yours, instead of making a booking for each step
    #[arg(long, value_name = "ID", help_heading = "Where", conflicts_with_all = ["cpus", "memory", "gpus", "exclusive", "duration", "project"])]
    pub booking: Option<String>,
    /// Run on this machine, even if an agent could take the run
    #[arg(long, conflicts_with = "detach", help_heading = "Where")]
    pub here: bool,
    /// Nodes for each step [default: 1]
    #[arg(long, value_name = "N", help_heading = "Where")]
    pub nodes: Option<usize>,
    /// CPUs on each node [default: from the goal, or 1]
    #[arg(long, value_name = "N", help_heading = "Where")]
    pub cpus: Option<u64>,
    /// Memory on each node
    #[arg(long, value_name = "SIZE", help_heading = "Where")]
    pub memory: Option<String>,
    /// GPUs on each node [default: from the goal]
    #[arg(long, value_name = "N", help_heading = "Where")]
    pub gpus: Option<usize>,
    /// Take the whole of each node
    #[arg(long, help_heading = "Where")]
    pub exclusive: bool,
    /// Which nodes to try first, highest first
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, help_heading = "Where")]
    pub rank: Option<String>,
    /// How long to book for each step that states no duration [default: 1h]
    #[arg(long = "for", value_name = "LENGTH")]
    pub duration: Option<String>,
    /// Send a signal this long before the booking ends, so that the program can save its state
    #[arg(long, value_name = "LENGTH")]
    pub warn: Option<String>,
    /// That signal: USR1, USR2, TERM, INT or HUP [default: USR1]
    #[arg(long, value_name = "NAME", requires = "warn")]
    pub signal: Option<String>,
    /// Start no earlier than this time
    #[arg(long, value_name = "TIME")]
    pub after: Option<String>,
    /// The service class: how soon the run is to be booked and started, and how often a step is restarted [default:
    /// silver, but a command runs only once]
    #[arg(long, value_parser = ["bronze", "silver", "gold", "platinum"], ignore_case = true)]
    pub class: Option<String>,
    /// The project whose quota and account the run counts against
    #[arg(long, env = "GRIDMATCH_PROJECT", value_name = "NAME")]
    pub project: Option<String>,
    /// A folder that the nodes share, for relative paths and the run's files [default: the current one]
    #[arg(long, value_name = "PATH")]
    pub folder: Option<PathBuf>,
    /// An environment variable for each step; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub env: Vec<String>,
    /// Leave the run to an agent, and do not wait; with --json, `id` in the reply names the run
    #[arg(long)]
    pub detach: bool,
    /// Wait for this run again; if it ran on this machine, continue it where it stopped
    #[arg(long, value_name = "ID", conflicts_with_all = ["command", "have", "want", "workflow", "file", "detach"])]
    pub resume: Option<String>,
    #[command(flatten)]
    pub config: ConfigFile,
}

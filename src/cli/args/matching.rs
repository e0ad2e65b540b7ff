//! The flags of the commands for goals, views and workflows.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Args)]
#[group(id = "goal_or_file", required = true, multiple = false)]
pub struct Goal {
    /// The goal: '2 gpu: Ampere, memory >= 128GiB', a goal document, a SPARQL SELECT, JSDL or a Mage request
    pub goal: Option<String>,
    /// Read the goal from a file, or `-`
    #[arg(short, long)]
    pub file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Choice {
    /// Order equally good matches by this, highest first: 'memory', 'count(gpu), -cost', 'utility'
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub rank: Option<String>,
    /// A set of this many distinct nodes
    #[arg(long, value_name = "N")]
    pub nodes: Option<usize>,
    /// What the nodes must all have in common, such as site, network or filesystem; may be repeated
    #[arg(long, value_name = "PROPERTY")]
    pub same: Vec<String>,
    /// The fewest nodes that add up to this: 'gpus >= 16', 'flops >= 1PFLOPS'; may be repeated
    #[arg(long, value_name = "AMOUNT")]
    pub total: Vec<String>,
    /// Look at the nodes through this view
    #[arg(long, env = "GRIDMATCH_VIEW", value_name = "NAME")]
    pub view: Option<String>,
    /// Ask this broker's peers too
    #[arg(long)]
    pub federated: bool,
}

#[derive(Subcommand)]
pub enum ViewCommand {
    /// Create a view, or replace one
    Create {
        /// The view's name, as given to `--view`
        name: String,
        /// Put only the nodes that meet this goal in the view
        goal: Option<String>,
        /// Show this instead of the real value: 'cpus = 35', or 'n1: cpus = 35' for one node; may be repeated
        #[arg(long, value_name = "VALUE")]
        set: Vec<String>,
        /// When the view expires
        #[arg(long, value_name = "TIME")]
        until: Option<String>,
        /// How long from now the view expires
        #[arg(long = "for", value_name = "LENGTH")]
        duration: Option<String>,
    },
    /// List the views
    List,
    /// Remove a view
    Remove {
        /// The view's name
        name: String,
    },
}

#[derive(Args)]
pub struct Match {
    #[command(flatten)]
    pub goal: Goal,
    /// How many matches to list [default: 10]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// How many of the best matches to skip
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub offset: usize,
    #[command(flatten)]
    pub choice: Choice,
    /// Print the goal as a SPARQL query for its exact matches
    #[arg(long, conflicts_with_all = ["nodes", "same", "total", "view", "federated"])]
    pub sparql: bool,
}

#[derive(Args)]
pub struct Compose {
    /// One datum that is to be used: a class, or several joined by `+`, with `[]` for a collection; may be repeated
    #[arg(long, value_name = "CLASS", num_args = 1..)]
    pub have: Vec<String>,
    /// One datum that is at hand but need not be used, written as for --have; may be repeated
    #[arg(long, value_name = "CLASS", num_args = 1..)]
    pub may_use: Vec<String>,
    /// One datum to produce, written as for --have; may be repeated
    #[arg(long, value_name = "CLASS", num_args = 1.., required_unless_present = "ape")]
    pub want: Vec<String>,
    /// What to minimise: steps or layers [default: steps]
    #[arg(long, value_name = "WHAT")]
    pub minimize: Option<String>,
    /// How many workflows [default: up to 3, if they are found quickly]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    #[command(flatten)]
    pub method: Method,
    /// A configuration or a constraint file of APE; may be repeated
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub ape: Vec<PathBuf>,
    /// The lowest reliability that a workflow may have, as the product of its steps' reliabilities
    #[arg(long, value_name = "NUMBER")]
    pub min_reliability: Option<f64>,
    /// Only activities that some node can run
    #[arg(long)]
    pub deployed: bool,
    /// The work that the search may do, in millions of operations [default: 1000]
    #[arg(long, value_name = "N")]
    pub budget: Option<u64>,
    /// Print the first workflow as dot or cwl
    #[arg(long)]
    pub format: Option<String>,
    /// Ask this broker's peers too
    #[arg(long)]
    pub federated: bool,
}

/// The constraints on a workflow's steps.
#[derive(Args)]
pub struct Method {
    /// A tool, operation, topic, tool type, type of data or format that the result must depend on; may be repeated
    #[arg(long = "use", value_name = "NAME", help_heading = "Constraints")]
    pub uses: Vec<String>,
    /// The same to do without; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Constraints")]
    pub avoid: Vec<String>,
    /// Names as for --use, each of which must come before the next; may be repeated
    #[arg(long, value_name = "A < B", help_heading = "Constraints")]
    pub order: Vec<String>,
    /// Also consider web portals, desktop programs, and tools with an input that takes any data at all
    #[arg(long, help_heading = "Constraints")]
    pub all_tools: bool,
}

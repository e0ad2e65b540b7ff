//! The commands and their flags.

mod booking;
mod grid;
mod help;
mod matching;
mod operating;
mod people;
mod sources;

use std::path::PathBuf;

use clap::builder::FalseyValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};

pub use self::booking::{BookingArgs, BookingCommand, Busy, Period, Resize, Workplace};
pub use self::grid::{ConfigFile, Deploy, GridCommand, Run};
pub use self::help::grouped_by_task;
pub use self::matching::{Choice, Compose, Goal, Match, ViewCommand};
pub use self::operating::{Network, OperatorCommand, PeerCommand, Serve};
pub use self::people::{PeopleCommand, PersonCommand, TokenCommand};
pub use self::sources::{Files, Import};

const EXAMPLES: &str = "\
Examples:
  gridmatch free 'vram >= 40GB'
  gridmatch book '2 A100' --for 6h --wait
  gridmatch shell ID
  gridmatch match '4 gpu: NvidiaGpu { memory >= 40GB }, os: Linux'
  gridmatch query 'SELECT ?n { ?n gm:hasGpu [ a gm:Hopper ] }'

Exit status: 0 done; 1 no exact match or no slot; 2 bad input; 3 any other failure.";

/// Find the machines that meet a goal, and book them
#[derive(Parser)]
#[command(name = "gridmatch", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// An SQLite file, or a postgres:// URL [default: gridmatch/gridmatch.db in your data folder]
    #[arg(long, global = true, env = "GRIDMATCH_DB", hide_env_values = true, value_name = "PATH")]
    pub db: Option<PathBuf>,
    /// Use a running `gridmatch serve` instead of a database
    #[arg(long, global = true, env = "GRIDMATCH_SERVER", value_name = "URL")]
    pub server: Option<String>,
    /// The token that identifies you to the server
    #[arg(long, global = true, env = "GRIDMATCH_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// Print one JSON value, also on failure
    #[arg(long, global = true, env = "GRIDMATCH_JSON", value_parser = FalseyValueParser::new())]
    pub json: bool,
    /// Load a file for this command alone, without storing it; may be repeated
    #[arg(long, global = true, env = "GRIDMATCH_LOAD", value_name = "FILE")]
    pub load: Vec<PathBuf>,
    /// Act as if this were the present time, to see what would happen
    #[arg(long, global = true, env = "GRIDMATCH_NOW", value_name = "TIME")]
    pub now: Option<String>,
    /// Act as this user, with none of the operator's rights [default: your login name]
    #[arg(long, global = true, env = "GRIDMATCH_USER", value_name = "NAME")]
    pub user: Option<String>,
    /// The zone for times written without an offset [default: the configured one, or this machine's]
    #[arg(long, global = true, env = "GRIDMATCH_ZONE", value_name = "NAME")]
    pub zone: Option<String>,
    /// Which rules and ontologies are built in [default: full]
    #[arg(long, global = true, env = "GRIDMATCH_INFERENCE", hide_short_help = true)]
    pub inference: Option<Inference>,
    /// The most steps, in all, of the workflows derived from one group of connected activities; 0 derives none
    /// [default: 20000]
    #[arg(long, global = true, env = "GRIDMATCH_COMPOUND_BUDGET", value_name = "N", hide_short_help = true)]
    pub compound_budget: Option<usize>,
    /// How long a SPARQL query may run [default: 60s]
    #[arg(long, global = true, env = "GRIDMATCH_QUERY_TIME", value_name = "LENGTH", hide_short_help = true)]
    pub query_time: Option<String>,
    /// The memory that a SPARQL query may hold [default: 1GiB]
    #[arg(long, global = true, env = "GRIDMATCH_QUERY_MEMORY", value_name = "SIZE", hide_short_help = true)]
    pub query_memory: Option<String>,
    /// The size that a SPARQL result may have [default: 256MiB]
    #[arg(long, global = true, env = "GRIDMATCH_RESULT_SIZE", value_name = "SIZE", hide_short_help = true)]
    pub result_size: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Inference {
    /// OWL 2 RL and the foundation ontology
    Full,
    /// OWL 2 RL alone
    Owl,
    /// RDF Schema alone
    Rdfs,
    /// A plain triple store
    None,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the nodes or activities that meet a goal, best first
    Match(Match),
    /// Say why one node does or does not meet a goal
    #[command(allow_missing_positional = true)]
    Explain {
        #[command(flatten)]
        goal: Goal,
        /// The node's name, or site/name
        node: String,
        /// Look at the node through this view
        #[arg(long, env = "GRIDMATCH_VIEW", value_name = "NAME")]
        view: Option<String>,
        /// Also print the facts behind each reason, with their proofs
        #[arg(long)]
        proof: bool,
    },
    /// Find the shortest workflows from what you have to what you want
    Compose(Compose),
    #[command(flatten)]
    Booking(BookingCommand),
    #[command(flatten)]
    Grid(GridCommand),
    #[command(flatten)]
    Operator(OperatorCommand),
    #[command(flatten)]
    People(PeopleCommand),
    /// Store a server and your token for later commands
    Login {
        /// The server's address. The token or the invitation is asked for, or read from standard input
        url: String,
    },
    /// Forget the stored server and token
    Logout,
    /// Add or replace an inventory
    Import(Import),
    /// Add or replace sources: RDF and OWL in any syntax, .concepts and .rules, gzipped or not
    Load {
        #[command(flatten)]
        files: Files,
        /// Replace the source only if it is still at this version, as `status` lists it
        #[arg(long, value_name = "VERSION")]
        if_version: Option<String>,
        /// Only say what would happen
        #[arg(long)]
        dry_run: bool,
    },
    /// Look for mistakes in files without loading them, validate against shapes, and test .expect files
    Check {
        #[command(flatten)]
        files: Files,
        /// Also fail on what is ignored, and on SHACL warnings
        #[arg(long)]
        strict: bool,
        /// Print the SHACL validation report, as Turtle
        #[arg(long)]
        report: bool,
    },
    /// Remove a source
    Unload {
        /// The source's name, as `status` lists it
        name: String,
    },
    /// Keep named selections of nodes, with some values overridden
    #[command(subcommand)]
    View(ViewCommand),
    /// List the sources, and how much they describe
    Status,
    /// Write triples to standard output
    Export {
        /// Only this source
        source: Option<String>,
        /// Include the built-in and the derived triples
        #[arg(long)]
        inferred: bool,
        /// Write the text that the source was loaded from
        #[arg(long)]
        original: bool,
        /// Write the foundation as one ontology, which Protégé can import
        #[arg(long)]
        foundation: bool,
        /// ttl, nt, trig, nq, rdf, n3 or jsonld [default: ttl]
        #[arg(long)]
        format: Option<String>,
    },
    /// Run a SPARQL query or a saved one; with neither, list the saved ones
    Query {
        /// A query, or a saved query's name
        #[arg(conflicts_with = "file")]
        text: Option<String>,
        /// Read the query from a file, or from standard input with `-`
        #[arg(short, long)]
        file: Option<PathBuf>,
        /// Leave derived facts out
        #[arg(long)]
        asserted: bool,
        /// json, xml, csv or tsv for rows; an RDF syntax for a graph [default: a table, or ttl]
        #[arg(long)]
        format: Option<String>,
    },
    /// Run a SPARQL update
    Update(Text),
    /// Print the inferred tree of classes, with their numbers of members
    Classes {
        /// Only this class and those under it
        class: Option<String>,
        /// Also the foundation's classes that have no members
        #[arg(long)]
        all: bool,
    },
    /// Prove a fact, down to what sources assert
    Why {
        /// A name such as n1, or a term as in SPARQL
        subject: String,
        /// `a`, a name such as gpu, or a term as in SPARQL
        predicate: String,
        /// A name, a value, or a term as in SPARQL
        #[arg(allow_negative_numbers = true)]
        object: String,
    },
    /// Answer HTTP: the web console, /v1 and /sparql
    Serve(Serve),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Supervise one task for an agent, which starts this by itself
    #[command(hide = true)]
    Keep {
        /// The task's folder
        folder: PathBuf,
        /// What runs the task
        #[arg(last = true)]
        command: Vec<String>,
    },
}

impl Command {
    /// The file from which the command reads its goal, query or update.
    pub fn text_file(&self) -> Option<PathBuf> {
        match self {
            Self::Match(Match { goal, .. }) | Self::Explain { goal, .. } => goal.file.clone(),
            Self::Booking(BookingCommand::Offer { arguments, .. } | BookingCommand::Book { arguments, .. }) => {
                arguments.file.clone()
            }
            Self::Grid(GridCommand::Run(run)) => run.file.clone(),
            Self::Query { file, .. } | Self::Update(Text { file, .. }) => file.clone(),
            _ => None,
        }
    }

    pub fn may_run_for_long(&self) -> bool {
        use GridCommand::{Agent, Deploy, Run, Undeploy};
        matches!(self, Self::Serve(_) | Self::Grid(Agent { .. } | Run(_) | Deploy(_) | Undeploy(_)))
    }
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Text {
    /// The text of the update
    pub text: Option<String>,
    /// Read the text from a file, or from standard input with `-`
    #[arg(short, long)]
    pub file: Option<PathBuf>,
}

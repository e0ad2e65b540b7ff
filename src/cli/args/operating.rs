//! The commands for whoever runs the site.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::Period;

#[derive(Subcommand)]
pub enum OperatorCommand {
    /// Replace all policies, maintenance, quotas and prices by a TOML file; with none, print the present one
    Configure {
        /// The TOML file, or `-`
        file: Option<PathBuf>,
        /// Only say which bookings would be affected
        #[arg(long, requires = "file")]
        dry_run: bool,
    },
    /// Close some nodes for a while, and move or flag their bookings. This adds a window to the configuration
    Maintenance {
        /// Which nodes, such as 'rack = B2' or 'name = gpu01'
        goal: String,
        /// When the maintenance starts [default: now]
        #[arg(long, alias = "from", value_name = "TIME")]
        at: Option<String>,
        /// How long the maintenance lasts
        #[arg(long = "for", value_name = "LENGTH", required_unless_present = "until")]
        duration: Option<String>,
        /// When the maintenance ends, instead of --for
        #[arg(long, alias = "to", value_name = "TIME", conflicts_with = "duration")]
        until: Option<String>,
        /// The name that calendars show for the maintenance [default: the goal]
        #[arg(long)]
        name: Option<String>,
        /// Only say which bookings would be affected
        #[arg(long)]
        dry_run: bool,
    },
    /// End anyone's booking, and refund all of its unused time
    Terminate {
        /// The booking's id
        id: String,
        /// The reason, which is recorded in the booking's history
        #[arg(long)]
        reason: Option<String>,
    },
    /// List the accounts, show one with its postings, or add to it
    Credits {
        /// A user's name, or project/NAME
        account: Option<String>,
        /// How many credits to add; a negative number takes credits away
        #[arg(long, value_name = "N", requires = "account", allow_negative_numbers = true)]
        add: Option<i64>,
    },
    /// Add up what was booked, and how much of it was used
    Usage {
        #[command(flatten)]
        period: Period,
        /// What to group by: user, project, node or model, or several with commas between [default: user]
        #[arg(long, value_name = "WHAT")]
        by: Option<String>,
        /// Print it for a spreadsheet
        #[arg(long, value_parser = ["csv"], ignore_case = true)]
        format: Option<String>,
    },
    /// Make, list and end agreements with other brokers
    #[command(subcommand)]
    Peer(PeerCommand),
    /// List the changes to bookings and nodes, as the event stream has them
    Events {
        /// The id of the last event that you have seen
        #[arg(long, value_name = "ID")]
        after: Option<u64>,
        /// The most events to list [default: 1000]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Copy all that is stored to a file, while others go on working
    Backup {
        file: PathBuf,
        /// Overwrite the file if it exists
        #[arg(long)]
        replace: bool,
    },
    /// Put a backup into the database; a backup of SQLite can go into PostgreSQL, and the reverse
    Restore {
        file: PathBuf,
        /// Restore even if the database is not empty; what it holds is lost
        #[arg(long)]
        replace: bool,
    },
    /// Replay a workload under each policy, and compare them; with --brokers, compare ways of choosing peers
    Simulate {
        /// A trace in the Standard Workload Format, gzipped or not [default: random advance reservations]
        trace: Option<PathBuf>,
        /// How many jobs [default: the whole trace, or 1000; with --brokers, two for every three brokers]
        #[arg(long, value_name = "N")]
        jobs: Option<usize>,
        /// The seed of the random workload [default: 1]
        #[arg(long, value_name = "N", conflicts_with = "trace")]
        seed: Option<u64>,
        /// The CPUs of each node [default: the trace's machine, or 16,32,32,64]
        #[arg(long, value_name = "N,…", value_delimiter = ',')]
        nodes: Vec<u64>,
        /// How far from the wanted start a client accepts an offer [default: 12h]
        #[arg(long, value_name = "LENGTH")]
        patience: Option<String>,
        /// The length of a shelf, the block of time into which the shelf policies divide a node [default: 4h]
        #[arg(long, value_name = "LENGTH")]
        shelf: Option<String>,
        /// Also draw the scores, as SVG
        #[arg(long, value_name = "FILE")]
        plot: Option<PathBuf>,
        #[command(flatten)]
        network: Network,
    },
}

#[derive(Args)]
#[command(next_help_heading = "A federation")]
#[group(requires = "brokers", conflicts_with_all = ["trace", "seed", "nodes", "patience", "shelf", "plot"])]
pub struct Network {
    /// Simulate this many brokers, such as 300, and compare adaptive neighbours with fixed ones
    #[arg(long, value_name = "N")]
    pub brokers: Option<u32>,
    /// How many kinds of resource there are; each broker has one [default: 30]
    #[arg(long, value_name = "N")]
    pub kinds: Option<u32>,
    /// How many neighbours each broker keeps [default: 4]
    #[arg(long, value_name = "N")]
    pub neighbours: Option<u32>,
    /// How many neighbours a broker asks at a time [default: 2]
    #[arg(long, value_name = "N")]
    pub fanout: Option<u32>,
    /// The chance that a broker asks some other broker instead of a neighbour [default: 0.1]
    #[arg(long, value_name = "FRACTION")]
    pub exploration: Option<f64>,
    /// How many runs to average, each with its own seed [default: 10]
    #[arg(long, value_name = "N")]
    pub seeds: Option<u32>,
}

#[derive(Subcommand)]
pub enum PeerCommand {
    /// Make an agreement, or change the values of it that you give; '' clears a value
    Add {
        /// The peer's name here, which is also the name on the token with which it calls
        name: String,
        /// The URL of the peer's server; with none, the peer may ask this broker but is never asked
        url: Option<String>,
        /// How far the peer is trusted, which decides whether its own peers are asked [default: 5]
        #[arg(long, value_name = "1-10")]
        confidence: Option<u8>,
        /// The token that the peer has made for this broker, if its server asks for one
        #[arg(long, env = "GRIDMATCH_PEER_TOKEN", hide_env_values = true, value_name = "TOKEN")]
        peer_token: Option<String>,
        /// The view of this site that the peer gets [default: all nodes]
        #[arg(long, value_name = "NAME")]
        view: Option<String>,
    },
    /// List the agreements, with each peer's summary, our balance there, and any stray bookings
    List,
    /// Compare bookings with the peers now, and book again what they have lost; a server does this by itself
    Reconcile,
    /// Take a stray booking, which a peer has and this broker had lost, into the records, and charge for it
    Adopt {
        id: String,
        /// The user who is to own it [default: the one whom the peer names]
        #[arg(long, value_name = "USER")]
        owner: Option<String>,
        /// The project whose quota and account it is to count against
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
    },
    /// End an agreement
    Remove { name: String },
}

#[derive(Args)]
pub struct Serve {
    /// The address and port to listen on. Any address but loopback needs a token to have been created
    #[arg(long, env = "GRIDMATCH_LISTEN", default_value = "127.0.0.1:7420", value_name = "ADDR")]
    pub listen: String,
    /// The chain of certificates, in PEM
    #[arg(long, env = "GRIDMATCH_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, env = "GRIDMATCH_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// A site whose pages may call the server, such as https://portal.example; may be repeated
    #[arg(long, env = "GRIDMATCH_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    pub allow_origin: Vec<String>,
    /// How many heavy requests, such as SPARQL, exports and simulations, run at once; others wait up to 10 s
    #[arg(long, default_value_t = 8, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub max_queries: u16,
    /// How many requests a second one user may make
    #[arg(long, default_value_t = 20_000, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_rate: u32,
    /// The log's format; json writes one object on each line
    #[arg(long, env = "GRIDMATCH_LOG_FORMAT", default_value = "text", value_parser = ["text", "json"])]
    pub log_format: String,
}

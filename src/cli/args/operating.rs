//! The commands for whoever runs the site.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::Period;

#[derive(Subcommand)]
pub enum OperatorCommand {
    /// Set policies, maintenance, quotas and prices from a TOML file; with none, print the present one
    Configure {
        /// Or `-`
        file: Option<PathBuf>,
        /// Only say which bookings would be hit
        #[arg(long, requires = "file")]
        dry_run: bool,
    },
    /// End anyone's booking, and refund all of its unused time
    Terminate {
        /// The booking's id
        id: String,
        /// For its history
        #[arg(long)]
        reason: Option<String>,
    },
    /// List the accounts, show one with its postings, or add to it
    Credits {
        /// A user's name, or project/NAME
        account: Option<String>,
        /// How many to add, or below zero to take away
        #[arg(long, value_name = "N", requires = "account", allow_negative_numbers = true)]
        add: Option<i64>,
    },
    /// Add up what was booked
    Usage {
        #[command(flatten)]
        period: Period,
        /// user, project or node [default: user]
        #[arg(long, value_name = "WHAT")]
        by: Option<String>,
    },
    /// Create, list and revoke the tokens that a server asks for
    #[command(subcommand)]
    Token(TokenCommand),
    /// List the changes to agreements and nodes, as the event stream has them
    Events {
        /// The id of the last one that you have seen
        #[arg(long, value_name = "ID")]
        after: Option<u64>,
        /// At most this many [default: 1000]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Copy all that is stored to a file, while others go on working
    Backup {
        file: PathBuf,
        /// Even if the file is there
        #[arg(long)]
        replace: bool,
    },
    /// Put a backup into the database, which may be of the other kind
    Restore {
        file: PathBuf,
        /// Even if the database is not empty; what it holds is lost
        #[arg(long)]
        replace: bool,
    },
    /// Replay a workload under each policy, and compare them
    Simulate {
        /// In the Standard Workload Format, gzipped or not [default: random advance reservations]
        trace: Option<PathBuf>,
        /// How many jobs [default: the whole trace, or 1000]
        #[arg(long, value_name = "N")]
        jobs: Option<usize>,
        /// Of the random workload [default: 1]
        #[arg(long, value_name = "N", conflicts_with = "trace")]
        seed: Option<u64>,
        /// The CPUs of each node [default: the trace's machine, or 16,32,32,64]
        #[arg(long, value_name = "N,…", value_delimiter = ',')]
        nodes: Vec<u64>,
        /// How far from the wanted start a client accepts an offer [default: 12h]
        #[arg(long, value_name = "LENGTH")]
        patience: Option<String>,
        /// The height of a shelf [default: 4h]
        #[arg(long, value_name = "LENGTH")]
        shelf: Option<String>,
        /// Also draw the scores, as SVG
        #[arg(long, value_name = "FILE")]
        plot: Option<PathBuf>,
    },
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token. From then on every server of this database asks for one
    Create {
        /// Whose it is
        name: String,
        /// A user books, a provider also has sources, and an admin does all. An agent speaks for the node NAME
        #[arg(long, default_value = "user", value_parser = ["user", "provider", "admin", "agent"], ignore_case = true)]
        role: String,
    },
    /// List the tokens, without their secrets
    List,
    /// Revoke one token, or all those of one name
    Revoke {
        /// Its id, or the name
        which: String,
    },
}

#[derive(Args)]
pub struct Serve {
    /// An address and a port. Any but loopback needs a token to have been created
    #[arg(long, env = "GRIDMATCH_LISTEN", default_value = "127.0.0.1:7420", value_name = "ADDR")]
    pub listen: String,
    /// The chain of certificates, in PEM
    #[arg(long, env = "GRIDMATCH_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, env = "GRIDMATCH_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// A site whose pages may call the server, such as https://portal.example; may be repeated
    #[arg(long, env = "GRIDMATCH_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    pub allow_origin: Vec<String>,
    /// How many SPARQL requests, searches for workflows and simulations run at once; others wait their turn
    #[arg(long, default_value_t = 8, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub max_queries: u16,
    /// How many requests a second one user may make
    #[arg(long, default_value_t = 20_000, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_rate: u32,
    /// With json, one object for each line of the log
    #[arg(long, env = "GRIDMATCH_LOG_FORMAT", default_value = "text", value_parser = ["text", "json"])]
    pub log_format: String,
}

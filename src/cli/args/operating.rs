//! The commands for whoever runs the site.

use std::path::PathBuf;

use clap::Subcommand;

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

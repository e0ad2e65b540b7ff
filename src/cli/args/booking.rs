//! The commands for offers and bookings.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand};

use super::Choice;

#[derive(Subcommand)]
pub enum BookingCommand {
    /// Show slots that could be booked, the nearest to the request first
    Offer {
        #[command(flatten)]
        arguments: Box<BookingArgs>,
        /// How many offers [default: 5]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Keep an offer's slot free for a few minutes
    Hold {
        /// The offer's id
        id: String,
    },
    /// Book an offer or a hold as it was shown
    Accept {
        /// The offer's or the hold's id
        id: String,
    },
    /// Book the earliest slot
    Book {
        #[command(flatten)]
        arguments: Box<BookingArgs>,
        /// Only hold the slot, to be accepted within a few minutes
        #[arg(long)]
        hold: bool,
        /// Only say what would be booked
        #[arg(long)]
        dry_run: bool,
        /// Makes the command safe to repeat: a second request with the same key books nothing more
        #[arg(long)]
        key: Option<String>,
        /// For an admin: book for this user
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        #[command(flatten)]
        busy: Busy,
    },
    /// List each card: who holds it, whether it is in use, and when it is next free
    Free {
        /// Only the cards that this goal asks for, such as 'vram >= 40GB'
        goal: Option<String>,
    },
    /// Print `export` lines that select a booking's cards
    Env(Workplace),
    /// Open a shell on a booking's cards: here, over ssh, or through Slurm
    Shell {
        #[command(flatten)]
        place: Workplace,
        /// This machine is the booking's node, whatever its host name
        #[arg(long)]
        here: bool,
        /// A program to run in place of the shell, after `--`
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Change a booking's note, or whether it is shared or waits
    Edit {
        /// The booking's id
        id: String,
        /// The new note; '' removes it
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// Whether the members of its project may use it too
        #[arg(long, value_name = "yes|no", num_args = 0..=1, default_missing_value = "yes", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
        share: Option<bool>,
        /// Whether it moves up when an earlier slot comes free
        #[arg(long, value_name = "yes|no", num_args = 0..=1, default_missing_value = "yes", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
        wait: Option<bool>,
    },
    /// Book requests that compete for nodes, the most constrained first
    Batch {
        /// A JSON list such as [{"goal": "gpu: Gpu", "for": "6h"}], or `-`
        file: PathBuf,
    },
    /// List the bookings
    Bookings {
        /// Also list the bookings that are over or cancelled
        #[arg(long)]
        all: bool,
        /// Only this user's bookings
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        /// Only this project's bookings
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
        /// Only your bookings, and those that are shared with you
        #[arg(long, conflicts_with = "owner")]
        mine: bool,
        /// Only the bookings of this node
        #[arg(long, value_name = "NAME")]
        node: Option<String>,
        /// The most bookings to list
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Continue the list after this booking, the last of the previous page
        #[arg(long, value_name = "ID")]
        cursor: Option<String>,
    },
    /// Show one booking or offer, with its history
    Show {
        /// The booking's or the offer's id
        id: String,
        /// Print the booking as a WS-Agreement document
        #[arg(long, value_parser = ["xml", "ws-agreement"], ignore_case = true)]
        format: Option<String>,
    },
    /// Keep the same nodes and devices for longer
    Extend(Resize),
    /// End a booking sooner
    Shorten(Resize),
    /// Give back a part of a booking
    Release {
        /// The booking's id
        id: String,
        /// A node to give back; with an amount, give back only that amount of this node; may be repeated
        #[arg(long, value_name = "NAME")]
        node: Vec<String>,
        /// A device to give back, such as gpu3; may be repeated
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        gpu: Vec<String>,
        /// How many CPUs to give back
        #[arg(long, value_name = "N")]
        cpus: Option<u64>,
        /// How much memory to give back
        #[arg(long, value_name = "SIZE")]
        memory: Option<String>,
    },
    /// Make a secret with which someone else can claim a booking
    Ticket {
        /// The booking's id
        id: String,
    },
    /// Say that a booking that has started is in use, so that it does not count as a no-show
    Claim(Presented),
    /// End a running booking whose work is done
    Complete(Presented),
    /// Give a booking back, turn an offer down, or stop a run
    Cancel {
        /// The id of the booking, the offer or the run
        id: String,
        /// Of a series, only the date on this day
        #[arg(long, value_name = "DAY")]
        date: Option<String>,
        /// Also cancel the batch jobs that were submitted by hand in the booking
        #[arg(long)]
        with_jobs: bool,
    },
    /// Draw the bookings as a Gantt chart, or export them
    Calendar {
        /// Show the nodes that meet this goal [default: those on which something is booked]
        goal: Option<String>,
        #[command(flatten)]
        period: Period,
        /// Only this user's bookings
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        /// svg or ics [default: a chart in the terminal]
        #[arg(long)]
        format: Option<String>,
        /// At most this many nodes [default: 1000]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// How many nodes to pass over
        #[arg(long, value_name = "N", default_value_t = 0)]
        offset: usize,
    },
    /// List who did what to which booking, by default in the last week
    History {
        #[command(flatten)]
        period: Period,
        /// The most events to list
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// How many events to skip
        #[arg(long, value_name = "N", default_value_t = 0)]
        offset: usize,
    },
}

#[derive(Args)]
pub struct BookingArgs {
    /// The goal, such as '2 gpu: Ampere, memory >= 128GiB', in any form that `match` takes
    #[arg(required_unless_present_any = ["file", "workflow", "counter"], conflicts_with = "file")]
    pub goal: Option<String>,
    /// Read the goal from a file, or `-`
    #[arg(short, long)]
    pub file: Option<PathBuf>,
    /// One more node at the same time, which meets this goal; may be repeated
    #[arg(long, value_name = "GOAL")]
    pub with: Vec<String>,
    /// Book a node for each step of the first workflow in this file of `compose --json` output, or `-`
    #[arg(long, value_name = "FILE")]
    pub workflow: Option<PathBuf>,
    /// Turn this offer down, and repeat its request with the changes that you give now
    #[arg(long, value_name = "ID")]
    pub counter: Option<String>,
    /// Promise nodes that meet the goal, and name them only at the start
    #[arg(long)]
    pub open: bool,
    /// A remark on the booking, which anyone can read
    #[arg(long, value_name = "TEXT")]
    pub note: Option<String>,
    /// Let the members of the booking's project use it too
    #[arg(long)]
    pub share: bool,

    /// For how long: 90m, 6h, 2d; in a workflow, for each step that states no duration
    #[arg(long = "for", value_name = "LENGTH", help_heading = "When")]
    pub duration: Option<String>,
    /// When to end, in place of --for. The booking starts now, or at --at
    #[arg(long, value_name = "TIME", help_heading = "When", conflicts_with = "duration")]
    pub until: Option<String>,
    /// The start: ISO 8601, 'tomorrow 9:00', friday. Offers may start earlier or later
    #[arg(long, value_name = "TIME", help_heading = "When")]
    pub at: Option<String>,
    /// Start no earlier than this time
    #[arg(long, value_name = "TIME", help_heading = "When")]
    pub after: Option<String>,
    /// Finish by this time
    #[arg(long, value_name = "TIME", help_heading = "When")]
    pub before: Option<String>,

    /// Take the whole of each node
    #[arg(long, help_heading = "How much")]
    pub exclusive: bool,
    /// CPUs on each node [default: from the goal, or in proportion to what else is taken]
    #[arg(long, value_name = "N", help_heading = "How much")]
    pub cpus: Option<u64>,
    /// Memory on each node, such as 64GiB [default: from the goal, or in proportion to what else is taken]
    #[arg(long, value_name = "SIZE", help_heading = "How much")]
    pub memory: Option<String>,
    /// GPUs on each node [default: from the goal]
    #[arg(long, value_name = "N", help_heading = "How much")]
    pub gpus: Option<usize>,
    /// How to lease the deployments that the goal asks for with `runs`: shared or exclusive [default: shared]
    #[arg(long, value_name = "KIND", help_heading = "How much")]
    pub lease: Option<String>,
    /// The most that the booking may cost, in credits
    #[arg(long, value_name = "N", help_heading = "How much")]
    pub max_cost: Option<f64>,
    /// The project whose quota and account the booking counts against
    #[arg(long, env = "GRIDMATCH_PROJECT", value_name = "NAME", help_heading = "How much")]
    pub project: Option<String>,

    /// How readily offers may start at another time [default: 5]
    #[arg(long, value_name = "0-10", help_heading = "What offers may give up")]
    pub flex_start: Option<u8>,
    /// How readily offers may finish after --before [default: 0]
    #[arg(long, value_name = "0-10", help_heading = "What offers may give up")]
    pub flex_end: Option<u8>,
    /// How readily offers may cost more than --max-cost, or than the cheapest
    #[arg(long, value_name = "0-10", help_heading = "What offers may give up")]
    pub flex_cost: Option<u8>,
    /// The job can run on fewer CPUs for longer, and this fraction of it is serial
    #[arg(long, value_name = "FRACTION", help_heading = "What offers may give up")]
    pub amdahl: Option<f64>,
    /// The job can run on fewer CPUs for longer, with these measured speeds by CPU count: '1:1, 8:6.5, 16:11'
    #[arg(long, value_name = "LIST", help_heading = "What offers may give up")]
    pub speedups: Option<String>,

    #[command(flatten)]
    pub choice: Choice,
}

#[derive(Args)]
#[command(next_help_heading = "Waiting, series, and booking over others")]
pub struct Busy {
    /// Take the earliest slot, and move up when an earlier one comes free
    #[arg(long)]
    pub wait: bool,
    /// Book a series under one id, at the same local time every day, week or '2 weeks'
    #[arg(long, value_name = "PERIOD", requires = "times")]
    pub every: Option<String>,
    /// How many dates the series has
    #[arg(long, value_name = "N", requires = "every")]
    pub times: Option<usize>,
    /// Leave out the dates that cannot be booked [default: book all, or none]
    #[arg(long, requires = "every")]
    pub skip: bool,
    /// For an admin: book at the wanted start, over others. It first shows who is in the way
    #[arg(long)]
    pub displace: bool,
    /// Go ahead as that preview showed
    #[arg(long, value_name = "CODE", requires = "displace")]
    pub confirm: Option<String>,
}

#[derive(Args)]
pub struct Workplace {
    /// The booking's id
    pub id: String,
    /// Which of the booking's nodes [default: this machine if it is one, or else the first]
    #[arg(long, value_name = "NAME")]
    pub node: Option<String>,
}

#[derive(Args)]
pub struct Resize {
    /// The booking's id
    pub id: String,
    /// How far to move the booking's end
    #[arg(long, alias = "for", value_name = "LENGTH", required_unless_present = "until")]
    pub by: Option<String>,
    /// The booking's new end
    #[arg(long, alias = "to", value_name = "TIME", conflicts_with = "by")]
    pub until: Option<String>,
}

#[derive(Args)]
pub struct Presented {
    /// The booking's id
    pub id: String,
    /// The booking's ticket, if the booking is not yours
    #[arg(long, env = "GRIDMATCH_TICKET", hide_env_values = true)]
    pub ticket: Option<String>,
}

#[derive(Args)]
pub struct Period {
    /// From this time
    #[arg(long, alias = "from", value_name = "TIME")]
    pub after: Option<String>,
    /// Up to this time
    #[arg(long, alias = "to", value_name = "TIME")]
    pub before: Option<String>,
}

//! The commands about people: signing in, tokens, invitations and notices.

use std::path::PathBuf;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum PeopleCommand {
    /// Choose what you are told by mail and in chat; with no flag, show your choices
    #[command(after_help = KINDS)]
    Notices {
        /// The address for your mail; '' goes back to the one that the site knows
        #[arg(long, value_name = "ADDRESS")]
        email: Option<String>,
        /// What to get by mail: all, none, or kinds with commas between
        #[arg(long, value_name = "KINDS")]
        mail: Option<String>,
        /// What to have posted in the site's chat: all, none, or kinds with commas between
        #[arg(long, value_name = "KINDS")]
        chat: Option<String>,
        /// Send yourself a message now
        #[arg(long)]
        test: bool,
    },
    /// Print a new secret address at which calendar apps get your bookings
    Subscribe {
        /// Only revoke the present address
        #[arg(long)]
        revoke: bool,
    },
    /// List your notices that have not been delivered yet, or as an admin everyone's
    Outbox {
        /// First try to deliver them, as a server does by itself
        #[arg(long)]
        send: bool,
    },
    /// Create, list and revoke tokens
    #[command(subcommand)]
    Token(TokenCommand),
    /// Invite a list of people, each with a code that works once
    Invite {
        /// A CSV file or a plain list, with logins, mail addresses or both; or `-`
        file: PathBuf,
        /// Also invite those who have a token or an invitation already
        #[arg(long)]
        again: bool,
        /// Only say who would be invited
        #[arg(long)]
        dry_run: bool,
    },
    /// List who may enter, link accounts to names, and block people
    #[command(subcommand)]
    People(PersonCommand),
}

const KINDS: &str = "The kinds: starting, claim-due, ending, moved, at-risk, idle, terminated, moved-up, intruder.";

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Create a token and print it. From then on every server of this database asks for a token
    Create {
        /// For an admin: the user, node or peer that the token is for [default: a personal token, for yourself]
        name: Option<String>,
        /// A user books, a provider also manages sources, and an admin may do everything. An agent speaks for the node
        /// NAME, and a peer is the broker NAME
        #[arg(long, default_value = "user", value_parser = ["user", "provider", "admin", "agent", "peer"], ignore_case = true)]
        role: String,
        /// How long it lasts, such as 30d [default: a personal one as long as it may; any other for ever]
        #[arg(long = "for", value_name = "LENGTH")]
        duration: Option<String>,
        /// What it is for, such as laptop
        #[arg(long, value_name = "TEXT")]
        label: Option<String>,
    },
    /// List your tokens, or as an admin everyone's, without their secrets
    List,
    /// Revoke one token, or all those of one name
    Revoke {
        /// The token's id, or its holder's name
        which: String,
    },
}

#[derive(Subcommand)]
pub enum PersonCommand {
    /// List who may enter, and the accounts that wait for a link
    List,
    /// Let accounts at the provider sign in under names that exist here already
    Link {
        /// The names. Each goes to the one account that waits for it
        #[arg(required = true)]
        names: Vec<String>,
        /// The `sub` of the account that gets the name
        #[arg(long, value_name = "SUB", allow_hyphen_values = true)]
        subject: Option<String>,
    },
    /// Keep someone from signing in, and revoke their tokens
    Block { name: String },
    /// Let someone who was blocked sign in, or be invited, again
    Unblock { name: String },
}

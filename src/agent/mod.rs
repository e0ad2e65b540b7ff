//! All that touches a machine: probing it, the agent, Slurm, and running and installing on it.

mod batch_system;
mod config;
mod connector;
mod dialogue;
mod duties;
mod faults;
mod foreground;
mod gpus;
mod guard;
mod hardware;
mod hooks;
mod installer;
mod jobs;
mod keeper;
mod libraries;
mod logins;
mod measurements;
mod process;
mod providers;
mod reporter;
mod sensors;
mod signals;
mod slurm;
mod state;
mod supervisor;
mod worker;

pub use config::Config;
pub use duties::{report_once, run_agent};
pub use foreground::Foreground;
pub use hardware::{host_name, probe};
pub use keeper::keep;
pub use signals::{interruption, stop_signal};

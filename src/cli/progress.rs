//! A progress bar on standard error, for changes that take a while.

use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::api::{Progress, Reporter};

/// How long the bar stays hidden, so that a quick change shows none.
const DELAY: Duration = Duration::from_millis(300);

/// A progress bar, which is drawn only if standard error is a terminal.
#[derive(Clone)]
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        Self(ProgressBar::hidden())
    }

    pub fn reporter(&self) -> Reporter {
        let bar = self.0.clone();
        let style =
            |template| ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        let measured = style("{msg} {wide_bar} {bytes}/{total_bytes}");
        let open_ended = style("{spinner} {msg} {elapsed}");
        let started = std::sync::Once::new();
        Arc::new(move |progress| {
            started.call_once(|| show_after_a_delay(bar.clone()));
            match progress {
                Progress::Parsing { file, done: 0, total } => {
                    bar.set_style(measured.clone());
                    bar.set_message(format!("Reading {file}"));
                    bar.set_length(total as u64);
                }
                Progress::Parsing { done, .. } => bar.set_position(done as u64),
                Progress::Reasoning | Progress::Saving => {
                    bar.set_style(open_ended.clone());
                    bar.set_message(if matches!(progress, Progress::Saving) { "Saving" } else { "Reasoning" });
                }
            }
        })
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

fn show_after_a_delay(bar: ProgressBar) {
    std::thread::spawn(move || {
        std::thread::sleep(DELAY);
        if !bar.is_finished() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(Duration::from_millis(100));
        }
    });
}

//! A progress bar, drawn only on a terminal and only once a campaign has taken a moment.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use crate::campaign::Event;
use crate::report::{count, figure};

const QUIET_AT_FIRST: Duration = Duration::from_millis(150);

pub struct Progress {
    pub start: Instant,
    /// The folder, once there is one.
    pub folder: OnceLock<PathBuf>,
    bar: ProgressBar,
    on_terminal: bool,
    /// Runs done, and in all.
    runs: [AtomicU64; 2],
    next_draw_ms: AtomicU64,
}

impl Progress {
    pub fn new() -> Self {
        let rate = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let (scale, prefix) = [(1e9, "G "), (1e6, "M "), (1e3, "k ")]
                .into_iter()
                .find(|unit| state.per_sec() >= unit.0)
                .unwrap_or((1.0, ""));
            let _ = write!(out, "{} {prefix}ticks/s", figure((state.per_sec() / scale * 10.0).round() / 10.0));
        };
        let style = ProgressStyle::with_template("{bar:24.cyan} {percent:>3} %  {msg}  {rate}  {eta} left")
            .expect("the template is valid");
        Self {
            start: Instant::now(),
            folder: OnceLock::new(),
            bar: ProgressBar::hidden().with_style(style.with_key("rate", rate)),
            on_terminal: !ProgressDrawTarget::stderr().is_hidden(),
            runs: Default::default(),
            next_draw_ms: AtomicU64::new(QUIET_AT_FIRST.as_millis() as u64),
        }
    }

    pub fn hear(&self, event: Event) {
        match event {
            Event::Started { folder, runs, rows } => {
                self.folder.get_or_init(|| folder.to_owned());
                self.runs
                    .iter()
                    .zip([runs.0, runs.1])
                    .for_each(|(counter, runs)| counter.store(runs, Ordering::Relaxed));
                self.bar.set_length(rows.1);
                self.bar.set_position(rows.0);
                self.bar.reset_eta();
            }
            Event::Progress { runs, rows } if self.on_terminal && !self.bar.is_finished() => {
                let (done, now) =
                    (self.runs[0].fetch_add(runs, Ordering::Relaxed) + runs, self.start.elapsed().as_millis() as u64);
                self.bar.inc(rows);
                if self
                    .next_draw_ms
                    .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |next| (now >= next).then_some(now + 100))
                    .is_ok()
                {
                    if self.bar.is_hidden() {
                        self.bar.set_draw_target(ProgressDrawTarget::stderr());
                    }
                    self.bar.set_message(format!(
                        "{} of {}",
                        count(done, ""),
                        count(self.runs[1].load(Ordering::Relaxed), "run")
                    ));
                }
            }
            Event::Finishing => self.clear(),
            _ => {}
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

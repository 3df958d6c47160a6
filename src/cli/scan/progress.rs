//! A scan's progress on standard error: a bar on a terminal, and a few plain lines anywhere else.

use std::{
    io::Write,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{
    farm::scan::{Progress, Step},
    model::text::{count, printable},
};

/// How often a log gets a line about the same work.
const PAUSE: Duration = Duration::from_secs(15);

pub fn shown() -> Progress {
    let template = "{prefix} [{bar:24}] {pos}/{len} units {elapsed:>3} {wide_msg:.dim}";
    let style = ProgressStyle::with_template(template).expect("a valid template").progress_chars("=> ");
    let say = |line: String| drop(writeln!(std::io::stderr(), "{line}"));
    let state = Mutex::new((ProgressBar::hidden(), Instant::now()));
    Arc::new(move |step| {
        let (bar, last) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        match step {
            Step::Began { what, units } => {
                *bar = ProgressBar::new(units as u64)
                    .with_style(style.clone())
                    .with_prefix(what.to_owned())
                    .with_finish(ProgressFinish::AndClear);
                if bar.is_hidden() {
                    say(format!("{what}: {}", count(units, "unit")));
                }
            }
            Step::Read { unit } => {
                bar.inc(1);
                bar.set_message(printable(unit).replace('\n', " "));
                if Some(bar.position()) == bar.length() {
                    bar.finish_and_clear();
                } else if bar.is_hidden() && last.elapsed() > PAUSE {
                    *last = Instant::now();
                    say(format!("{}/{} units", bar.position(), bar.length().unwrap_or(0)));
                }
            }
        }
    })
}

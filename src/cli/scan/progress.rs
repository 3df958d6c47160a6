//! A scan's progress on standard error: a bar on a terminal, and a few plain lines anywhere else.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use indicatif::ProgressBar;

use crate::{
    cli::{
        progress,
        progress::{PAUSE, say},
    },
    model::text::{count, printable},
    pipeline::scan::{Progress, Step},
    sync::locked,
};

pub fn shown() -> Progress {
    let state = Mutex::new((ProgressBar::hidden(), Instant::now()));
    Arc::new(move |step| {
        let (bar, last) = &mut *locked(&state);
        match step {
            Step::Began { what, units } => {
                *bar = progress::bar(units, "units").with_prefix(format!("{what} "));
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
                    say(format!(
                        "{}/{} units",
                        bar.position(),
                        bar.length().unwrap_or(0)
                    ));
                }
            }
        }
    })
}

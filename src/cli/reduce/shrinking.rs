//! A reduction's progress on standard error.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish};

use crate::{
    cli::{
        Context,
        progress::{PAUSE, is_terminal},
    },
    model::text::count,
    workflow::reduce::{Reduction, Size},
};

pub async fn show(
    cx: &Context,
    reduction: &Reduction<'_>,
    before: Size,
    budget: Duration,
) -> std::convert::Infallible {
    let bar =
        is_terminal().then(|| ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear));
    let (clock, mut said) = (Instant::now(), (Instant::now(), before));
    loop {
        tokio::time::sleep(Duration::from_millis(250)).await;
        let (size, tried) = {
            let tally = reduction.tally.borrow();
            (tally.size, tally.tried())
        };
        let line = format!(
            "{} of {} characters left, in {}; {} tried; {}s of {}s",
            size.characters,
            before.characters,
            count(size.lines, "line"),
            count(tried, "candidate"),
            clock.elapsed().as_secs(),
            budget.as_secs()
        );
        // A log hears of a large gain at once, and otherwise now and again.
        let has_gained = size.characters * 10 < said.1.characters * 9;
        match &bar {
            Some(bar) => {
                bar.set_message(line);
                bar.tick();
            }
            None if has_gained || said.0.elapsed() > PAUSE => {
                cx.say(&line);
                said = (Instant::now(), size);
            }
            None => {}
        }
    }
}

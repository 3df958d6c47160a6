//! Progress on standard error: bars on a terminal, and a few plain lines anywhere else.

use std::{
    collections::HashMap,
    io::{IsTerminal, Write},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::{
    model::text::{count, printable},
    pipeline::{Event, Progress},
    sync::locked,
};

/// How often a log gets a line about the same work.
pub const PAUSE: Duration = Duration::from_secs(15);

/// Whether standard error can show a line that moves.
pub fn is_terminal() -> bool {
    std::io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb")
}

/// One line of a log.
pub fn say(line: String) {
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(std::io::stderr(), "{}", printable(&line));
}

/// A bar over `length` of `things`, which goes when it is done. It is hidden anywhere but on a terminal.
pub fn bar(length: usize, things: &str) -> ProgressBar {
    let template =
        format!("{{prefix}}[{{bar:24}}] {{pos}}/{{len}} {things} {{elapsed:>3}} {{wide_msg:.dim}}");
    styled(ProgressBar::new(length as u64), &template)
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template)
        .expect("a valid template")
        .progress_chars("=> ");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

pub fn shown() -> Progress {
    let mut show: Box<dyn FnMut(Event) + Send> = if is_terminal() {
        Box::new(bars())
    } else {
        Box::new(lines())
    };
    let show = Mutex::new(move |event: Event| show(event));
    Arc::new(move |event| locked(&show)(event))
}

fn bars() -> impl FnMut(Event) {
    let all = MultiProgress::new();
    let add = move |bar: ProgressBar| {
        let bar = all.add(bar);
        bar.enable_steady_tick(Duration::from_millis(200));
        bar
    };
    let (mut cells, mut images) = (None, HashMap::new());
    move |event| match event {
        Event::Building { toolchain, line } => {
            let spinner = || {
                add(styled(
                    ProgressBar::new_spinner(),
                    "{spinner} {prefix:.bold} {elapsed:>3} {wide_msg:.dim}",
                ))
            };
            let bar = images
                .entry(toolchain.to_owned())
                .or_insert_with(|| spinner().with_prefix(format!("image of {toolchain}")));
            bar.set_message(printable(line.trim()).replace('\n', " "));
        }
        Event::Probed { toolchain } => drop(images.remove(toolchain)),
        Event::Started { cells: total } => cells = Some(add(bar(total, "cells"))),
        Event::Finished(cell) => cells.iter().for_each(|bar: &ProgressBar| {
            bar.set_message(cell.id.to_string());
            bar.inc(1);
        }),
        Event::Ended => (cells, images) = (None, HashMap::new()),
    }
}

fn lines() -> impl FnMut(Event) {
    let (mut done, mut total, mut last) = (0, 0, Instant::now());
    let mut images: HashMap<String, Instant> = HashMap::new();
    move |event| match event {
        Event::Building { toolchain, line } => {
            if images
                .get(toolchain)
                .is_none_or(|last| last.elapsed() > PAUSE)
            {
                images.insert(toolchain.into(), Instant::now());
                say(format!("image of {toolchain}: {}", line.trim()));
            }
        }
        Event::Probed { toolchain } => images
            .remove(toolchain)
            .into_iter()
            .for_each(|_| say(format!("image of {toolchain}: finished"))),
        Event::Started { cells } => {
            (done, total, last) = (0, cells, Instant::now());
            say(format!("building {}", count(cells, "cell")));
        }
        Event::Finished(_) => {
            done += 1;
            if done == 1 || done == total || last.elapsed() > PAUSE {
                last = Instant::now();
                say(format!("{done}/{total} cells"));
            }
        }
        Event::Ended => {}
    }
}

//! Progress on standard error: bars on a terminal, and a few plain lines anywhere else.
//!
//! A [`Meter`] is the one display. The rest feeds meters with the events of each kind of work.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::context::say;
use crate::{
    model::{
        non_free_notice,
        text::{count, printable},
    },
    pipeline::{Event, Progress, scan},
    report::command::reduce::Shrinking,
    sync::locked,
    workflow::{Observer, cluster::Standing},
};

/// How often a log gets a line about the same work.
const PAUSE: Duration = Duration::from_secs(15);
const TICK: Duration = Duration::from_millis(200);

/// Shows a workflow's messages and progress on standard error.
pub struct Terminal;

impl Observer for Terminal {
    fn say(&self, message: &str) {
        say(message);
    }

    fn farm_progress(&self) -> Progress {
        farm()
    }

    fn scan_progress(&self) -> scan::Progress {
        let pass = Mutex::new(None);
        Arc::new(move |step| show_scan_step(&mut locked(&pass), step))
    }

    fn cluster_progress(&self, cells: usize) -> Box<dyn Fn(Standing) + Sync> {
        let meter = Mutex::new(ClusterMeter {
            cells: Counter::new(Meter::counting(String::new(), cells, "cells"), cells),
            tasks: String::new(),
        });
        Box::new(move |standing| locked(&meter).show(standing))
    }

    fn line_progress(&self) -> Box<dyn FnMut(&str)> {
        let meter = Meter::new(None, String::new(), "{spinner} {elapsed:>3} {msg}");
        let mut meter = meter.beside(&MultiProgress::new());
        Box::new(move |line| {
            meter.draw(0, line);
            if meter.is_due() {
                meter.log(line);
            }
        })
    }

    fn reduction_progress(&self) -> Box<dyn FnMut(Shrinking)> {
        let mut meter = Meter::new(None, String::new(), "{spinner} {msg}");
        let mut logged_size = None;
        Box::new(move |shrinking| {
            let line = shrinking.line();
            meter.draw(0, &line);
            // A log hears of a gain of a tenth at once.
            let last = logged_size.unwrap_or(shrinking.before);
            if shrinking.now.characters * 10 < last.characters * 9 || meter.is_due() {
                meter.log(&line);
                logged_size = Some(shrinking.now);
            }
        })
    }
}

/// One piece of work: a line that moves on a terminal, or a line now and then in a log.
struct Meter {
    /// A log has none. It leaves the screen when it is dropped.
    bar: Option<ProgressBar>,
    last_logged: Instant,
}

impl Meter {
    fn new(length: Option<usize>, prefix: String, template: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("a valid template");
        let bar = length
            .map_or_else(ProgressBar::new_spinner, |n| ProgressBar::new(n as u64))
            .with_style(style.progress_chars("=> "))
            .with_prefix(prefix)
            .with_finish(ProgressFinish::AndClear);
        // indicatif hides a bar unless standard error is a terminal that can move its cursor.
        let can_move = !bar.is_hidden();
        Self {
            bar: can_move.then_some(bar),
            last_logged: Instant::now(),
        }
    }

    fn counting(prefix: String, total: usize, things: &str) -> Self {
        let template = format!(
            "{{prefix}}[{{bar:24}}] {{pos}}/{{len}} {things} {{elapsed:>3}} {{wide_msg:.dim}}"
        );
        Self::new(Some(total), prefix, &template)
    }

    /// Puts the bar below the others of `group`, and keeps it moving while no event comes.
    fn beside(mut self, group: &MultiProgress) -> Self {
        self.bar = self.bar.map(|bar| group.add(bar));
        if let Some(bar) = &self.bar {
            bar.enable_steady_tick(TICK);
        }
        self
    }

    /// For a terminal.
    fn draw(&self, done: usize, message: &str) {
        if let Some(bar) = &self.bar {
            bar.set_position(done as u64);
            bar.set_message(printable(message).replace('\n', " "));
        }
    }

    /// For a log.
    fn log(&mut self, line: &str) {
        if self.bar.is_none() {
            self.last_logged = Instant::now();
            say(line);
        }
    }

    /// For both. On a terminal the line stays, above the bar.
    fn say(&self, line: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| say(line)),
            None => say(line),
        }
    }

    /// Whether a log has heard nothing of this work for a while.
    fn is_due(&self) -> bool {
        self.last_logged.elapsed() > PAUSE
    }
}

/// A meter over a known number of things.
struct Counter {
    meter: Meter,
    done: usize,
    total: usize,
}

impl Counter {
    fn new(meter: Meter, total: usize) -> Self {
        Self {
            meter,
            done: 0,
            total,
        }
    }

    fn advance(&mut self, name: &str) {
        self.done += 1;
        self.meter.draw(self.done, name);
    }

    fn is_finished(&self) -> bool {
        self.done == self.total
    }

    fn log(&mut self, things: &str) {
        let line = format!("{}/{} {things}", self.done, self.total);
        self.meter.log(&line);
    }
}

/// Shows the images and the cells that a farm builds.
pub fn farm() -> Progress {
    let meters = Mutex::new(FarmMeters::default());
    Arc::new(move |event| locked(&meters).show(event))
}

#[derive(Default)]
struct FarmMeters {
    group: MultiProgress,
    images: HashMap<String, Meter>,
    cells: Option<Counter>,
}

impl FarmMeters {
    fn show(&mut self, event: Event) {
        match event {
            Event::Building {
                toolchain,
                line,
                non_free,
            } => self.show_image(toolchain, line.trim(), non_free),
            Event::Probed { toolchain } => {
                if let Some(mut meter) = self.images.remove(toolchain) {
                    meter.log(&format!("image of {toolchain}: finished"));
                }
            }
            Event::Started { cells } => {
                let mut meter = Meter::counting(String::new(), cells, "cells").beside(&self.group);
                meter.log(&format!("building {}", count(cells, "cell")));
                self.cells = Some(Counter::new(meter, cells));
            }
            Event::Finished(cell) => self.count_cell(&cell.id.to_string()),
            Event::Ended => {
                self.cells = None;
                self.images.clear();
            }
        }
    }

    fn show_image(&mut self, toolchain: &str, line: &str, non_free: Option<&str>) {
        const TEMPLATE: &str = "{spinner} {prefix:.bold} {elapsed:>3} {wide_msg:.dim}";
        let title = format!("image of {toolchain}");
        let is_new = !self.images.contains_key(toolchain);
        let meter = self
            .images
            .entry(toolchain.into())
            .or_insert_with(|| Meter::new(None, title.clone(), TEMPLATE).beside(&self.group));
        if is_new && let Some(what) = non_free {
            meter.say(&format!("note: {}", non_free_notice(toolchain, what)));
        }
        meter.draw(0, line);
        if is_new || meter.is_due() {
            meter.log(&format!("{title}: {line}"));
        }
    }

    fn count_cell(&mut self, id: &str) {
        let Some(cells) = &mut self.cells else {
            return;
        };
        cells.advance(id);
        if cells.done == 1 || cells.is_finished() || cells.meter.is_due() {
            cells.log("cells");
        }
    }
}

/// It holds what a log last heard. A log gets a line when the tasks change state, and now and then between.
struct ClusterMeter {
    cells: Counter,
    tasks: String,
}

impl ClusterMeter {
    fn show(&mut self, standing: Standing) {
        let cells = &mut self.cells;
        match standing {
            Standing::Note(note) => cells.meter.say(&note),
            Standing::Progress { cells_done, tasks } => {
                cells.meter.draw(cells_done, &format!("shards: {tasks}"));
                let has_advanced = cells_done != cells.done;
                if tasks != self.tasks || (has_advanced && cells.meter.is_due()) {
                    cells.done = cells_done;
                    cells.log(&format!("cells; shards: {tasks}"));
                    self.tasks = tasks;
                }
            }
        }
    }
}

/// Shows the units that each pass of a scan reads.
fn show_scan_step(pass: &mut Option<Counter>, step: scan::Step) {
    match step {
        scan::Step::Began { what, units } => {
            let mut meter = Meter::counting(format!("{what} "), units, "units");
            meter.log(&format!("{what}: {}", count(units, "unit")));
            *pass = Some(Counter::new(meter, units));
        }
        scan::Step::Read { unit } => {
            let Some(units) = pass else {
                return;
            };
            units.advance(unit);
            if units.is_finished() {
                *pass = None;
            } else if units.meter.is_due() {
                units.log("units");
            }
        }
    }
}

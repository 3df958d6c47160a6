//! Opens a page in the user's browser, and does not wait for the browser to end.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use url::Url;

/// How long the desktop's browser may take to start, or to be found missing.
const STARTING_TIME: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
#[error("no browser could be started: set BROWSER, or open {}", .0.display())]
pub struct NoBrowser(PathBuf);

pub fn open(page: &Path) -> Result<(), NoBrowser> {
    let page = std::path::absolute(page).unwrap_or_else(|_| page.into());
    // webbrowser reads this variable too, but it knows no quoting, and it waits for a text browser.
    let listed = env::var("BROWSER").unwrap_or_default();
    if listed.split(':').any(|line| start_listed(line, &page)) || start_default(&page) {
        return Ok(());
    }
    Err(NoBrowser(page))
}

fn start_listed(command_line: &str, page: &Path) -> bool {
    let words = shlex::split(command_line).unwrap_or_default();
    let Some((program, flags)) = words.split_first() else {
        return false;
    };
    Command::new(program)
        .args(flags.iter().filter(|flag| *flag != "%s"))
        .arg(page)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .is_ok()
}

fn start_default(page: &Path) -> bool {
    let Ok(url) = Url::from_file_path(page) else {
        return false;
    };
    let (sender, started) = mpsc::channel();
    thread::spawn(move || sender.send(webbrowser::open(url.as_str()).is_ok()));
    // Only a browser that has started keeps webbrowser from returning.
    started.recv_timeout(STARTING_TIME).unwrap_or(true)
}

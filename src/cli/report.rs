//! `linkfarm report`.

use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::json;

use super::{Context, Error, Exit, Result};
use crate::{
    model::text::printable,
    report,
    report::{JUNIT, MARKDOWN},
};

/// Write the HTML, Markdown and JUnit reports again, from stored runs alone
///
/// Every run writes them itself. This needs no engine, no compiler and no case.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  linkfarm report --open\n  linkfarm report --print markdown >> \"$GITHUB_STEP_SUMMARY\""
)]
pub struct Args {
    /// A run's id, or the start of one
    #[arg(default_value = "latest")]
    run: String,
    /// Open the page in $BROWSER, or else in the desktop's browser
    #[arg(long)]
    open: bool,
    /// Also write the pages of every other stored run
    #[arg(long)]
    all: bool,
    /// Print this report instead of the paths
    #[arg(long, value_name = "FORMAT", conflicts_with = "json")]
    print: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Markdown,
    Junit,
}

pub async fn run(args: Args, cx: &Context) -> Result<Exit> {
    let store = cx.store(&cx.project()?);
    let run = store.load(&store.resolve(&args.run)?)?;
    for sentence in store.passed_over()? {
        cx.say(&format!("warning: {sentence}"));
    }
    if args.all {
        let summaries = store.summaries()?;
        for other in summaries.iter().filter(|other| other.id != run.id) {
            report::write_run(&store, &summaries, &store.load(&other.id)?)?;
        }
    }
    let page = report::write_all(&store, &run)?;
    let [markdown, junit] = [MARKDOWN, JUNIT].map(|name| store.dir(&run.id).join(name));
    if let Some(format) = args.print {
        let path = match format {
            Format::Markdown => &markdown,
            Format::Junit => &junit,
        };
        let text = fs::read_to_string(path);
        cx.print(&text.map_err(|error| {
            Error::indeterminate(format!("cannot read {}: {error}", path.display()))
        })?)?;
    } else {
        let [html, markdown, junit] = [&page, &markdown, &junit].map(|path| path.to_string_lossy());
        cx.result(
            &json!({ "run": run.id, "html": html, "markdown": markdown, "junit": junit }),
            || {
                printable(&format!(
                    "HTML      {html}\nMarkdown  {markdown}\nJUnit     {junit}\n"
                ))
                .into()
            },
        )?;
    }
    if args.open {
        open(&page, cx);
    }
    Ok(Exit::Done)
}

/// The reports are written by now, so a machine without a browser gets only a warning.
pub fn open(page: &Path, cx: &Context) {
    let page = std::path::absolute(page).unwrap_or_else(|_| page.into());
    let desktop = if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    };
    let listed = env::var("BROWSER").unwrap_or_default();
    let started = listed
        .split(':')
        .chain([desktop])
        .filter_map(shlex::split)
        .any(|words| {
            let Some((program, flags)) = words.split_first() else {
                return false;
            };
            let mut browser = Command::new(program);
            browser
                .args(flags.iter().filter(|flag| *flag != "%s"))
                .arg(&page);
            browser
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .is_ok()
        });
    if !started {
        cx.say(&format!(
            "warning: no browser could be started: set BROWSER, or open {}",
            page.display()
        ));
    }
}

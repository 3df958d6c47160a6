//! Posts a night's changes to a chat. The URL is a secret, so no message here holds any part of it.

use std::{env, thread, time::Duration};

use crate::{
    model::{Outcome, Run, RunKind},
    report::terminal::{Screen, changes as text},
    store::{
        RunSummary,
        change::{Change, Changes},
    },
};

const VARIABLE: &str = "LINKFARM_WEBHOOK_URL";
/// The pause before each attempt, in seconds.
const PAUSES: [u64; 3] = [0, 1, 3];
const TIMEOUT: Duration = Duration::from_secs(10);
/// In characters. Slack cuts longer messages into several.
const LENGTH: usize = 3500;

/// What to post, if a cell changed, or if this is the first night in a row that could not tell.
pub fn message(run: &Run, changes: &Changes, runs: &[RunSummary]) -> Option<String> {
    let mut earlier = runs
        .iter()
        .take_while(|summary| summary.id != run.id)
        .peekable();
    let is_first = earlier.peek().is_none();
    let last_night = earlier
        .filter(|summary| summary.kind == RunKind::Nightly)
        .last();
    let was_blind =
        last_night.is_some_and(|night| night.outcomes.contains_key(&Outcome::Indeterminate));
    let changed = changes
        .changes
        .iter()
        .any(|cell| !is_first || cell.change != Change::New);
    (changed || (changes.indeterminate > 0 && !was_blind)).then(|| {
        let body = text::night(
            run,
            changes,
            Screen {
                width: 100,
                colour: false,
            },
        );
        let body = console::truncate_str(&body, LENGTH, "...\n").replace("```", "'''");
        let text = format!(
            "linkfarm nightly: {}\n```\n{body}```",
            text::totals(changes)
        );
        // Slack reads angle brackets as links and mentions.
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    })
}

/// Does nothing unless the variable is set.
pub async fn post(text: String) -> Result<(), String> {
    let Some(url) = env::var_os(VARIABLE).filter(|url| !url.is_empty()) else {
        return Ok(());
    };
    let body = serde_json::json!({ "text": text }).to_string();
    let posted =
        tokio::task::spawn_blocking(move || send(url.to_string_lossy().trim(), &body)).await;
    posted.unwrap_or_else(|_| Err("the request failed".into()))
}

fn send(url: &str, body: &str) -> Result<(), String> {
    let config = ureq::Agent::config_builder()
        .timeout_global(Some(TIMEOUT))
        .http_status_as_error(false);
    let agent: ureq::Agent = config.max_redirects(0).build().into();
    let mut cause = String::new();
    for pause in PAUSES {
        thread::sleep(Duration::from_secs(pause));
        cause = match agent
            .post(url)
            .content_type("application/json")
            .send(body)
            .map(|reply| reply.status())
        {
            Ok(status) if status.is_success() => return Ok(()),
            Ok(status) if status.is_server_error() || status == 429 => {
                format!("it answered {status}")
            }
            Ok(status) => return Err(format!("it answered {status}")),
            Err(ureq::Error::BadUri(_) | ureq::Error::Http(_)) => {
                return Err(format!("{VARIABLE} is not an http or https URL"));
            }
            Err(ureq::Error::Timeout(_)) => "it did not answer in time".into(),
            Err(ureq::Error::HostNotFound) => "its host was not found".into(),
            Err(ureq::Error::Io(error)) => format!("the connection failed ({})", error.kind()),
            Err(_) => "the connection failed".into(),
        };
    }
    Err(format!("{cause}, in {} attempts", PAUSES.len()))
}

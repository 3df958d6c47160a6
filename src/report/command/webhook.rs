//! A night's changes as a message for a chat.

use crate::{
    model::Run,
    report::terminal::{self, Screen},
    store::change::Changes,
};

/// In characters. Slack cuts longer messages into several.
const LENGTH: usize = 3500;

const SCREEN: Screen = Screen {
    width: 100,
    colour: false,
};

/// The body of the request, as Slack-compatible JSON.
pub fn render(run: &Run, changes: &Changes) -> String {
    let night = terminal::changes::night(run, changes, SCREEN);
    let night = console::truncate_str(&night, LENGTH, "...\n").replace("```", "'''");
    let totals = terminal::changes::totals(changes);
    // Slack reads angle brackets as links and mentions.
    let text = format!("linkfarm nightly: {totals}\n```\n{night}```")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    serde_json::json!({ "text": text }).to_string()
}

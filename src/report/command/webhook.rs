//! A night's changes as a message for a chat.

use crate::{
    model::{Run, text::count},
    report::{
        terminal::{self, Screen},
        triage::Totals,
    },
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
    let mut totals = terminal::changes::totals(changes);
    let with_failed_gap = Totals::of(&run.cells).with_failed_gap;
    if with_failed_gap > 0 {
        totals += &format!("; {} with a failed gap", count(with_failed_gap, "cell"));
    }
    // Slack reads angle brackets as links and mentions.
    let text = format!("linkfarm nightly: {totals}\n```\n{night}```")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    serde_json::json!({ "text": text }).to_string()
}

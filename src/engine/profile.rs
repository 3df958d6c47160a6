//! Where a run's time goes: a line of JSON for each step that ran, in the file that `LINKFARM_PROFILE` names.

use std::{env, fs::File, io::Write, sync::LazyLock, time::Duration};

use crate::model::Step;

static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    File::options()
        .create(true)
        .append(true)
        .open(env::var_os("LINKFARM_PROFILE")?)
        .ok()
});

pub fn note(step: &Step, took: Duration) {
    if let Some(mut file) = FILE.as_ref() {
        let line = serde_json::json!({ "seconds": took.as_secs_f64(), "argv": step.argv });
        // A profile that cannot be written must not cost a cell.
        file.write_all(format!("{line}\n").as_bytes()).ok();
    }
}

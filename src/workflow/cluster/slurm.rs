//! Slurm's own commands: `sbatch`, `squeue` and `scancel`.

use std::{collections::BTreeMap, env, path::Path, process::Stdio};

use tokio::process::Command;

use super::Error;

/// What Slurm says of one task of an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// Such as `PENDING` or `NODE_FAIL`.
    pub name: String,
    /// Why it waits.
    pub reason: String,
}

pub const COMPLETED: &str = "COMPLETED";
pub const PENDING: &str = "PENDING";

impl State {
    /// A state that is new to us counts as alive, so that no shard is started twice.
    pub fn has_ended(&self) -> bool {
        let ends = [
            "BOOT_FAIL",
            "CANCELLED",
            "DEADLINE",
            "FAILED",
            "NODE_FAIL",
            "OUT_OF_MEMORY",
            "PREEMPTED",
            "TIMEOUT",
        ];
        self.name == COMPLETED || ends.contains(&self.name.as_str())
    }
}

/// Submits a job array that runs `script`, and gives its id.
pub async fn submit(script: &Path, tasks: &[usize], options: &[String]) -> Result<String, Error> {
    let tasks: Vec<String> = tasks.iter().map(usize::to_string).collect();
    let own = [
        "--parsable".into(),
        format!("--array={}", tasks.join(",")),
        script.display().to_string(),
    ];
    let printed = ask("sbatch", &[options, &own].concat()).await?;
    // A site's submit filter may print lines of its own, and a federation adds `;cluster`.
    let mut ids = printed
        .lines()
        .filter_map(|line| line.trim().split(';').next()?.parse::<u64>().ok());
    let no_id = || Error::Slurm {
        program: "sbatch",
        message: format!("it printed no job id: {printed}"),
    };
    ids.next_back().map(|id| id.to_string()).ok_or_else(no_id)
}

/// The tasks of an array that Slurm still knows, by index.
pub async fn states(job: &str) -> Result<BTreeMap<usize, State>, Error> {
    let options = [
        "--noheader",
        "--array",
        "--states=all",
        "--format=%K %T %r",
        &format!("--jobs={job}"),
    ];
    match ask("squeue", &options.map(String::from)).await {
        Err(Error::Slurm { message, .. }) if message.contains("Invalid job id") => {
            Ok(BTreeMap::new())
        }
        printed => Ok(parse_states(&printed?)),
    }
}

fn parse_states(printed: &str) -> BTreeMap<usize, State> {
    let task = |line: &str| {
        let mut words = line.trim().splitn(3, ' ');
        let index = words.next()?.parse().ok()?;
        Some((
            index,
            State {
                name: words.next()?.into(),
                reason: words.next().unwrap_or_default().into(),
            },
        ))
    };
    printed.lines().filter_map(task).collect()
}

pub async fn cancel(job: &str) -> Result<(), Error> {
    ask("scancel", &[job.into()]).await.map(drop)
}

async fn ask(program: &'static str, arguments: &[String]) -> Result<String, Error> {
    let mut command = Command::new(program);
    // A user's standing filters would hide our jobs, which would then pass for lost.
    for (name, _) in env::vars_os() {
        if ["SQUEUE_", "SCANCEL_", "SBATCH_WAIT"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
        {
            command.env_remove(name);
        }
    }
    // In a group of its own, so that Ctrl-C cannot end sbatch between submitting a job and naming it.
    let output = command
        .args(arguments)
        .stdin(Stdio::null())
        .process_group(0)
        .kill_on_drop(true)
        .output()
        .await;
    let output = output.map_err(|cause| Error::NoSlurm { program, cause })?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(Error::Slurm {
            program,
            message: String::from_utf8_lossy(&output.stderr).trim().into(),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_ends_end_a_task() {
        let printed = "CLUSTER: a\n3 PENDING ReqNodeNotAvail, May be reserved\n2 NODE_FAIL None\n1 STAGE_OUT None\n";
        let states = parse_states(printed);
        assert_eq!(
            states.values().map(State::has_ended).collect::<Vec<_>>(),
            [false, true, false]
        );
        assert_eq!(states[&3].reason, "ReqNodeNotAvail, May be reserved");
    }
}

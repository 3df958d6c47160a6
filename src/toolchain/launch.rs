//! Makes a step run as a project's build would start it, and still write into its own folder.

use crate::model::{Launch, Output, Step};

/// Stands for the step's own folder, which has a new name each time.
const OWN_FOLDER: &str = "@linkfarm-step@";

/// Its arguments are the folder to run in and the command.
const SCRIPT: &str = r#"own=$PWD; cd "$1" || exit; shift
for word; do
    shift
    case $word in *@linkfarm-step@*) word=${word%%@linkfarm-step@*}$own${word#*@linkfarm-step@} ;; esac
    set -- "$@" "$word"
done
exec "$@""#;

pub fn apply(launch: &Launch, mut step: Step) -> Step {
    let folder = if writes_where_it_runs(&step) {
        None
    } else {
        launch.folder.as_ref()
    };
    let mut argv = Vec::new();
    if let Some(folder) = folder {
        argv.extend(["sh", "-c", SCRIPT, "sh", folder].map(String::from));
    }
    argv.extend(setting_variables(launch, folder.is_some()));
    let driver = launch.driver_as_one_word();
    for word in &step.argv {
        if driver.as_ref() == Some(word) {
            argv.extend_from_slice(&launch.driver);
        } else if folder.is_some() {
            argv.push(anchored(word, &step));
        } else {
            argv.push(word.clone());
        }
    }
    step.argv = argv;
    step
}

/// Files that are known only by how their names end are put where the tool likes.
fn writes_where_it_runs(step: &Step) -> bool {
    let mut outputs = step.outputs.iter();
    outputs.any(|output| matches!(output, Output::Suffix(_)))
}

fn setting_variables(launch: &Launch, runs_elsewhere: bool) -> Vec<String> {
    let mut words = launch.environment.arguments();
    if words.is_empty() {
        return words;
    }
    // A driver that finds no folder for its temporary files takes the one that it runs in.
    if launch.environment.starts_empty && runs_elsewhere {
        words.push(format!("TMPDIR={OWN_FOLDER}"));
    }
    words.insert(0, "env".into());
    words
}

/// The word with the step's folder before the name of one of the step's files.
fn anchored(word: &str, step: &Step) -> String {
    let name_starts = match word.find('=') {
        Some(at) if word.starts_with("-f") => at + 1,
        _ => 0,
    };
    let (option, name) = word.split_at(name_starts);
    let mut outputs = step.outputs.iter();
    let is_output = outputs.any(|output| matches!(output, Output::File(file) if file == name));
    if is_output || step.inputs.contains_key(name) {
        return format!("{option}{OWN_FOLDER}/{name}");
    }
    word.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(line: &str, outputs: Vec<Output>) -> Step {
        Step {
            argv: line.split(',').map(String::from).collect(),
            outputs,
            ..Step::default()
        }
    }

    fn launch() -> Launch {
        let mut launch = Launch {
            folder: Some("/b".into()),
            driver: vec!["zig".into(), "cc".into()],
            ..Launch::default()
        };
        let variables = [("A".into(), Some("1".into())), ("B".into(), None)];
        launch.environment.variables.extend(variables);
        launch
    }

    #[test]
    fn only_the_steps_own_files_are_anchored() {
        let outputs = vec![Output::File("u.o".into()), Output::File("d".into())];
        let step = apply(&launch(), step("zig cc,-DX=d,-fdump=d,-o,u.o", outputs));
        assert_eq!(
            step.argv[4..].join(" ").replace(OWN_FOLDER, "STEP"),
            "/b env -u B A=1 zig cc -DX=d -fdump=STEP/d -o STEP/u.o"
        );
    }

    #[test]
    fn a_tool_that_names_its_own_outputs_stays_out_of_the_project() {
        let step = apply(&launch(), step("cc", vec![Output::Suffix(".bc".into())]));
        assert_eq!(step.argv.join(" "), "env -u B A=1 cc");
    }
}

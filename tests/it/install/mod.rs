//! Both ways to install give a binary that needs nothing of the checkout.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::{Ended, Scratch, cell, need_docker, need_program, repository};

fn succeed(program: &str, args: &[&str], dir: &Path) -> Ended {
    Ended::of(Command::new(program).args(args).current_dir(dir)).exits(0)
}

/// A target folder that starts with the dependencies that this test was built with, so that only
/// linkfarm itself is compiled. It is a copy, because a build there replaces the binary under test.
fn warm_target(scratch: &Scratch) -> PathBuf {
    let built = Path::new(crate::support::LINKFARM).parent().unwrap();
    let target = scratch.path("target");
    for part in [".fingerprint", "build", "deps"] {
        for entry in walkdir::WalkDir::new(built.join(part)).into_iter().flatten() {
            let inside = entry.path().strip_prefix(built).unwrap();
            let own = |name: &str| ["linkfarm", "liblinkfarm", "it-"].iter().any(|own| name.starts_with(own));
            if entry.file_type().is_file() && !inside.iter().any(|name| own(&name.to_string_lossy())) {
                let copy = target.join("debug").join(inside);
                fs::create_dir_all(copy.parent().unwrap()).unwrap();
                fs::copy(entry.path(), &copy).unwrap();
                // Cargo tells what is fresh by these times.
                let modified = entry.metadata().unwrap().modified().unwrap();
                fs::File::open(copy).unwrap().set_modified(modified).unwrap();
            }
        }
    }
    target
}

/// Installs from `source`, takes `sources` away, and runs the main job in an empty folder.
fn install_and_run(scratch: &Scratch, target: &Path, source: &[&str], sources: &str) {
    let root = scratch.path(&format!("installed-{sources}"));
    let mut install = Command::new(env!("CARGO"));
    install.args(["install", "--debug", "--locked", "--root"]).arg(&root).arg("--target-dir").arg(target);
    Ended::of(install.args(source).env("CARGO_INCREMENTAL", "0")).exits(0);
    fs::remove_dir_all(scratch.path(sources)).unwrap();

    let empty = Scratch::new();
    let linkfarm = |args: &[&str]| {
        let model = empty.command(&[]);
        let mut command = Command::new(root.join("bin/linkfarm"));
        command.envs(model.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Ended::of(command.args(args).current_dir(empty.path(""))).exits(0)
    };
    let run = ["run", "inline-helper/inline/gcc-*/O2", "--json"];
    let built_in = linkfarm(&run).says("linkfarm init").json();
    assert_eq!(cell(&built_in, "inline-helper/inline/gcc-11/O2")["outcome"], "ok");
    assert_eq!(cell(&built_in, "inline-helper/inline/gcc-12/O2")["outcome"], "undefined-symbol");
    assert!(empty.read("reports/index.html").contains("inline-helper"));

    linkfarm(&["init"]);
    assert_eq!(linkfarm(&run).json()["cells"], built_in["cells"]);
    let folders = |dir: PathBuf| fs::read_dir(dir).unwrap().flatten().filter(|e| e.path().is_dir()).count();
    assert_eq!(folders(empty.path("cases")), folders(repository("cases")));
}

#[test]
fn the_packaged_crate_and_a_git_checkout_both_install_a_whole_product() {
    if !(need_docker() && need_program("git")) {
        return;
    }
    let scratch = Scratch::new();
    let target = warm_target(&scratch);

    let package = ["package", "--offline", "--locked", "--no-verify", "--allow-dirty", "--target-dir"];
    succeed(env!("CARGO"), &[&package[..], &[target.to_str().unwrap()]].concat(), &repository(""));
    let name = concat!("linkfarm-", env!("CARGO_PKG_VERSION"));
    succeed("tar", &["-xf", &format!("target/package/{name}.crate")], &scratch.path(""));
    install_and_run(&scratch, &target, &["--offline", "--path", scratch.path(name).to_str().unwrap()], name);

    // A repository of the files as they are now, committed or not.
    let listed =
        succeed("git", &["ls-files", "-z", "--cached", "--others", "--exclude-standard"], &repository(""));
    for path in listed.stdout.split('\0').filter(|path| repository(path).is_file()) {
        scratch.write(&format!("clone/{path}"), fs::read(repository(path)).unwrap());
    }
    let commit =
        ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--no-gpg-sign", "-qm", "Copy"];
    for args in [&["init", "-q"][..], &["add", "."], &commit] {
        succeed("git", args, &scratch.path("clone"));
    }
    let url = format!("file://{}", scratch.path("clone").display());
    install_and_run(&scratch, &target, &["--git", &url, "linkfarm"], "clone");
}

//! Three ways to run each cell's plain commands, with no evidence and no cache.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{MetadataExt, chown},
    process::Command,
};

use tempfile::TempDir;

use crate::{
    Result,
    clock::{Sample, output_of, time},
    farm::{Farm, Run, copy_folder, shipped_case},
    jobs::{Batch, Work},
};

const NOBODY: u32 = 65534;

const LIT_CONFIG: &str = "import lit.formats
config.name = 'cells'
config.suffixes = ['.test']
config.test_format = lit.formats.ShTest()
config.test_exec_root = '/bench/work/lit'
";

fn docker(args: &[&str]) -> Result<String> {
    output_of(Command::new("docker").args(args))
}

/// Something on the engine that the benchmark made, with the command that removes it.
struct Made {
    name: String,
    remove: &'static [&'static str],
}

impl Drop for Made {
    fn drop(&mut self) {
        if let Err(error) = docker(&[self.remove, &[&self.name]].concat()) {
            eprintln!("warning: {error}");
        }
    }
}

pub struct Baselines {
    work: Work,
    jobs: String,
    /// By toolchain.
    images: BTreeMap<String, String>,
    containers: BTreeMap<String, Made>,
    /// After the containers, which have to be removed first.
    lit_images: Vec<Made>,
    /// `/bench` in every container: `<batch>/` holds scripts, and `work/<cell>/` each cell's files.
    dir: TempDir,
}

impl Baselines {
    pub fn prepare(farm: &Farm, run: &Run, jobs: usize, with_lit: bool) -> Result<Self> {
        let mut this = Self {
            work: Work::of(farm, run)?,
            jobs: jobs.to_string(),
            images: BTreeMap::new(),
            containers: BTreeMap::new(),
            lit_images: Vec::new(),
            dir: TempDir::new()?,
        };
        for (number, batch) in this.work.batches.iter().enumerate() {
            this.write_scripts(number, batch)?;
            let image = run
                .toolchains
                .get(&batch.toolchain)
                .and_then(|toolchain| toolchain.image.clone());
            let image = image.ok_or_else(|| format!("{} has no image", batch.toolchain))?;
            this.images.insert(batch.toolchain.clone(), image);
        }
        for (toolchain, image) in this.images.clone() {
            let image = if with_lit {
                this.add_lit(&toolchain, &image)?
            } else {
                image
            };
            // Open input keeps the shell, and so the container, alive.
            let mut start = Command::new("docker");
            let name = output_of(start.args(this.run_options()?).args([
                "--detach",
                "--interactive",
                &image,
                "sh",
            ]))?;
            this.containers.insert(
                toolchain,
                Made {
                    name,
                    remove: &["rm", "--force"],
                },
            );
        }
        Ok(this)
    }

    pub fn commands(&self) -> usize {
        self.work.commands
    }

    fn write_scripts(&self, number: usize, batch: &Batch) -> Result<()> {
        let folder = self.dir.path().join(number.to_string());
        fs::create_dir(&folder)?;
        let mut list = String::new();
        for job in &batch.jobs {
            let cell = job.cell;
            let script = format!("/bench/{number}/{cell}.sh");
            fs::write(
                folder.join(format!("{cell}.sh")),
                format!("cd /bench/work/{cell}\n{}exit 0\n", job.script),
            )?;
            fs::write(
                folder.join(format!("{cell}.test")),
                format!("RUN: sh {script}\n"),
            )?;
            list += &(script + "\n");
        }
        fs::write(folder.join("list"), list)?;
        Ok(fs::write(folder.join("lit.cfg"), LIT_CONFIG)?)
    }

    fn add_lit(&mut self, toolchain: &str, image: &str) -> Result<String> {
        eprintln!("adding lit to {toolchain}");
        let name = format!("linkfarm-bench-{}:{toolchain}", std::process::id());
        let context = TempDir::new()?;
        // BuildKit takes a name in FROM, but no image id.
        let base = Made {
            name: format!("{name}-base"),
            remove: &["rmi", "--no-prune"],
        };
        docker(&["tag", image, &base.name])?;
        fs::write(
            context.path().join("Dockerfile"),
            include_str!("lit.Dockerfile"),
        )?;
        let options = [
            "build",
            "--force-rm",
            "--network=host",
            "--tag",
            &name,
            "--build-arg",
            &format!("BASE={}", base.name),
        ];
        output_of(Command::new("docker").args(options).arg(context.path()))?;
        self.lit_images.push(Made {
            name: name.clone(),
            remove: &["rmi"],
        });
        Ok(name)
    }

    /// The benchmark's own user, unless that is root. linkfarm's steps never run as root, who opens an
    /// image's files more cheaply on some storage drivers.
    fn user(&self) -> Result<(u32, u32)> {
        let owner = fs::metadata(&self.dir)?;
        if owner.uid() == 0 {
            return Ok((NOBODY, NOBODY));
        }
        Ok((owner.uid(), owner.gid()))
    }

    fn run_options(&self) -> Result<Vec<String>> {
        let (uid, gid) = self.user()?;
        let user = format!("--user={uid}:{gid}");
        let mount = format!("--volume={}:/bench", self.dir.path().display());
        Ok(["run", "--rm", "--network=none", &user, &mount]
            .map(String::from)
            .into())
    }

    /// Times `run` over every batch. The cells' folders are laid out before the clock starts.
    fn time(&self, run: impl Fn(usize, &Batch) -> Result<String>) -> Result<Sample> {
        let work = self.dir.path().join("work");
        for (cell, case) in self.work.cases.iter().enumerate() {
            copy_folder(&shipped_case(case), &work.join(cell.to_string()))?;
        }
        let (uid, gid) = self.user()?;
        for entry in walkdir::WalkDir::new(&self.dir) {
            chown(entry?.path(), Some(uid), Some(gid))?;
        }
        let mut batches = self.work.batches.iter().enumerate();
        let (sample, ()) =
            time(|| batches.try_for_each(|(number, batch)| run(number, batch).map(drop)))?;
        fs::remove_dir_all(work)?;
        Ok(sample)
    }

    fn inside(&self, batch: &Batch, command: &[&str]) -> Result<String> {
        docker(&[&["exec", &self.containers[&batch.toolchain].name], command].concat())
    }

    pub fn xargs(&self) -> Result<Sample> {
        self.time(|number, batch| {
            self.inside(
                batch,
                &[
                    "xargs",
                    "-n1",
                    "-P",
                    &self.jobs,
                    "-a",
                    &format!("/bench/{number}/list"),
                    "sh",
                ],
            )
        })
    }

    pub fn lit(&self) -> Result<Sample> {
        self.time(|number, batch| {
            self.inside(
                batch,
                &[
                    "python3",
                    "/opt/lit/lit.py",
                    "-sv",
                    "-j",
                    &self.jobs,
                    &format!("/bench/{number}"),
                ],
            )
        })
    }

    pub fn docker_run(&self) -> Result<Sample> {
        self.time(|number, batch| {
            let mut xargs = Command::new("xargs");
            xargs
                .args(["-n1", "-P", &self.jobs, "-a"])
                .arg(self.dir.path().join(format!("{number}/list")));
            output_of(
                xargs
                    .arg("docker")
                    .args(self.run_options()?)
                    .args([&self.images[&batch.toolchain], "sh"]),
            )
        })
    }
}

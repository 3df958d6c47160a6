//! Asks a driver what it adds to a link, and the linker what it is.

use std::{sync::Arc, time::Duration};

use crate::{
    engine::ExecTarget,
    model::{DeviceLink, Files, Launch, Status, StepResult},
    pipeline::{Farm, Halt},
    sync::Once,
    toolchain::{
        Command, flags,
        linker::{Argument, DriverPlan, LinkerFacts},
    },
};

/// The user's limit is for cases, and may be far too short for these.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// What surrounds the user's inputs. Where the driver would not tell, that is an opaque argument.
#[derive(Default)]
pub struct DriverAnswer {
    pub before: Vec<Argument>,
    pub after: Vec<Argument>,
    pub linker: LinkerFacts,
    pub device_link: DeviceLink,
}

#[derive(Default)]
pub struct Memory {
    drivers: Once<Asked, Arc<DriverAnswer>>,
    linkers: Once<Asked, Option<LinkerFacts>>,
}

/// Where a question was put, and in which words.
type Asked = (ExecTarget, Vec<String>);

fn asked(site: &ExecTarget, question: &Command) -> Asked {
    (site.clone(), question.step(Files::new(), TIME_LIMIT).argv)
}

impl Farm {
    pub(super) async fn ask_driver(
        &self,
        site: &ExecTarget,
        launch: Option<&Arc<Launch>>,
        driver: &str,
        flags: &[String],
    ) -> Result<Arc<DriverAnswer>, Halt> {
        let mut question = DriverPlan::question(driver, flags);
        question.launch = launch.cloned();
        let memory = &self.link_memory.questions;
        let slot = memory.drivers.slot(asked(site, &question));
        let answer = slot.get_or_try_init(|| async {
            let answer = self.hear_driver(site, &question, driver, flags).await;
            answer.map(Arc::new)
        });
        answer.await.cloned()
    }

    async fn hear_driver(
        &self,
        site: &ExecTarget,
        question: &Command,
        driver: &str,
        flags: &[String],
    ) -> Result<DriverAnswer, Halt> {
        let may_change = flags.iter().any(|flag| flags::reaches_outside(flag));
        let result = self.run_question(site, question, may_change).await?;
        let printed = result.stderr.text();
        let Some(plan) = DriverPlan::parse(&printed, flags) else {
            let complaint = printed.lines().find(|line| line.contains("error"));
            let cause = complaint.map_or_else(|| result.status.to_string(), String::from);
            let reason = format!("{driver} does not tell how it links: {cause}");
            return Ok(DriverAnswer {
                after: vec![Argument::Opaque(reason)],
                ..DriverAnswer::default()
            });
        };
        let question = Command {
            launch: question.launch.clone(),
            ..plan.question_for_linker(driver, flags)
        };
        self.complete(site, plan, &question, may_change).await
    }

    /// For a linker that is started with no driver.
    pub(super) async fn ask_bare_linker(
        &self,
        site: &ExecTarget,
        launch: Option<&Arc<Launch>>,
        program: &str,
        words: &[String],
    ) -> Result<DriverAnswer, Halt> {
        let plan = DriverPlan::of_linker(program, words);
        let question = Command {
            launch: launch.cloned(),
            ..plan.question_for_linker(program, &[])
        };
        self.complete(site, plan, &question, true).await
    }

    /// Adds to a plan what its linker answers to `question`.
    async fn complete(
        &self,
        site: &ExecTarget,
        plan: DriverPlan,
        question: &Command,
        may_change: bool,
    ) -> Result<DriverAnswer, Halt> {
        let linker = self.ask_linker(site, question, may_change).await?;
        let mut after = plan.after;
        if linker.is_none() {
            let reason = "the linker is none of bfd, gold, lld and mold";
            after.push(Argument::Opaque(reason.into()));
        }
        Ok(DriverAnswer {
            before: plan.before,
            after,
            linker: linker.unwrap_or_default(),
            device_link: plan.device_link,
        })
    }

    async fn ask_linker(
        &self,
        site: &ExecTarget,
        question: &Command,
        may_change: bool,
    ) -> Result<Option<LinkerFacts>, Halt> {
        let memory = &self.link_memory.questions;
        let slot = memory.linkers.slot(asked(site, question));
        let facts = slot.get_or_try_init(|| async {
            let result = self.run_question(site, question, may_change).await?;
            Ok(LinkerFacts::parse(&result.stdout.text()))
        });
        facts.await.cloned()
    }

    /// `may_change` says that the answer may rest on a mounted file, which the cache cannot see.
    pub(super) async fn run_question(
        &self,
        site: &ExecTarget,
        question: &Command,
        may_change: bool,
    ) -> Result<Arc<StepResult>, Halt> {
        let step = question.step(Files::new(), TIME_LIMIT);
        let is_cacheable = match site {
            ExecTarget::Host => true,
            ExecTarget::Image { mounts, .. } => !may_change || mounts.is_empty(),
        };
        let result = if is_cacheable {
            self.step(site, &step).await
        } else {
            self.engine.run_uncached(site, &step).await
        };
        let result = result?;
        if result.status == Status::TimedOut {
            let reason = "a question about the link's libraries timed out";
            return Err(Halt::Indeterminate(reason.into()));
        }
        Ok(result)
    }
}

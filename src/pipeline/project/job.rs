//! The scan behind one cell of a project.

use std::sync::Arc;

use tokio::{runtime::Handle, sync::oneshot};

use crate::{
    input::project::gate::Suppression,
    model::{CellId, Finding, Fingerprint, Pattern, ProjectRecord, Revision, Selector, short},
    pipeline::{
        CellResult, Halt,
        scan::{self, ScanContext, ToolchainScan, Varying},
    },
};

pub struct Job {
    pub context: Arc<ScanContext>,
    pub id: CellId,
    pub watch: Vec<Pattern>,
    pub vary: Vec<Selector>,
    pub specifier: Option<String>,
    pub suppressions: Vec<Suppression>,
    pub revision: Option<Revision>,
    /// A digest of the build's commands.
    pub commands: Fingerprint,
}

impl Job {
    /// A scan computes for seconds between its steps, which would hold up a thread that serves them.
    /// It ends when this future is dropped.
    pub async fn run_on_its_own_thread(self) -> Result<CellResult, Halt> {
        let (mut sender, receiver) = oneshot::channel();
        tokio::task::spawn_blocking(move || {
            Handle::current().block_on(async {
                let result = tokio::select! {
                    result = self.run() => result,
                    () = sender.closed() => return,
                };
                sender.send(result).ok();
            });
        });
        let lost = |_| Halt::Indeterminate("linkfarm itself failed on this cell".into());
        receiver.await.map_err(lost)
    }

    async fn run(self) -> CellResult {
        let mut scan = ToolchainScan::new(&self.context, Some(self.id.toolchain.clone())).await;
        if !self.vary.is_empty() {
            return self.run_varied(scan).await;
        }
        let mut judgement = scan.judge().await;
        self.suppress(&mut judgement.findings);
        let mut result = scan::of_judged(&scan, &self.id, &self.watch, judgement);
        if result.cell.outcome.is_observed() {
            result.cell.project = Some(self.record(&scan, &scan));
        }
        result
    }

    async fn run_varied(self, scan: ToolchainScan) -> CellResult {
        let varying = match Varying::new(scan, &self.vary).await {
            Ok(varying) => varying,
            Err(unvaried) => return unvaried.cell(&self.id),
        };
        let mut varied = match varying.variant(&self.id, self.specifier.as_deref()).await {
            Ok(varied) => varied,
            Err(refused) => return refused,
        };
        self.suppress(&mut varied.findings);
        let mut result = varied.cell(&self.id, &self.watch);
        if result.cell.outcome.is_observed() {
            result.cell.project = Some(self.record(&varied.scan, &varying.base));
        }
        result
    }

    fn suppress(&self, findings: &mut Vec<Finding>) {
        findings.retain(|finding| !self.suppressions.iter().any(|one| one.covers(finding)));
    }

    /// `as_written` is the scan without the variant's edits.
    fn record(self, scan: &ToolchainScan, as_written: &ToolchainScan) -> ProjectRecord {
        let inventory = scan.inventory();
        let mut sources = self.commands;
        as_written.add_own_files(&mut sources);
        ProjectRecord {
            revision: self.revision,
            sources: short(sources.finish()),
            units: self.context.request.selection.units.len(),
            inventory: inventory.digest(),
            contents: Some(Arc::new(inventory)),
        }
    }
}

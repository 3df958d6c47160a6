//! The functions that the units of one cell declare.

use super::{Farm, Halt, LoadedCase, build::Build};
use crate::{model::CellId, vary::Catalogue};

impl Farm {
    /// With the source of each unit, by the numbers that the catalogue uses.
    pub async fn catalogue(
        &self,
        case: &LoadedCase,
        id: &CellId,
    ) -> Result<(Catalogue, Vec<String>), Halt> {
        let (plan, toolchains) = self.plan_cell(case, id).await?;
        let mut build = Build::new(self, case, &plan, &toolchains, id);
        let catalogue = build.catalogue().await.map_err(Halt::indeterminate)?;
        let units = plan.units.iter().map(|unit| unit.name.clone());
        Ok((catalogue, units.collect()))
    }
}

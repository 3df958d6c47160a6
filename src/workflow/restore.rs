//! Puts a farm back into the images of a stored run.

use crate::{
    engine,
    model::{Files, Output, Role, StepLog, ToolchainRecord, words},
    pipeline::{Farm, Halt, Session},
    toolchain::Command,
};

words! {
    /// Where a toolchain that is used again comes from.
    pub enum Provenance {
        /// The very image, or the very files on the host.
        Same,
        /// The image is gone, and the engine had another for the same recipe or name. Or the host's compiler differs.
        Substituted,
        /// The image is gone, and a new one was built or pulled.
        Rebuilt,
    }
}

impl Farm {
    /// Ties `name` to the image of `record`, and says whether the engine still has that. Builds nothing.
    pub async fn pin(&self, name: &str, record: &ToolchainRecord) -> Result<bool, engine::Error> {
        let Some(id) = &record.image else {
            return Ok(false);
        };
        let Some(image) = self.engine.image_by_id(id).await? else {
            return Ok(false);
        };
        // A probe that fails is reported by whatever uses the toolchain.
        self.toolchain_in(
            name,
            engine::Image {
                recipe: record.recipe.clone(),
                ..image
            },
        )
        .await
        .ok();
        Ok(true)
    }

    /// Readies a toolchain as nearly as it was as this machine allows.
    pub async fn restore(
        &self,
        name: &str,
        record: &ToolchainRecord,
    ) -> Result<Provenance, String> {
        let at_hand = self
            .pin(name, record)
            .await
            .map_err(|error| error.to_string())?
            || self.is_at_hand(name).await;
        Ok(
            match self
                .toolchain(name)
                .await
                .map_err(|error| error.to_string())?
                .record
                .identity
                == record.identity
            {
                true => Provenance::Same,
                false if at_hand => Provenance::Substituted,
                false => Provenance::Rebuilt,
            },
        )
    }

    /// Whether a toolchain can be used without building or pulling an image.
    pub async fn is_at_hand(&self, name: &str) -> bool {
        match self.matrix.toolchains.get(name) {
            Some(spec) if !self.is_on_host(name) => {
                matches!(self.engine.find_image(spec).await, Ok(Some(_)))
            }
            spec => spec.is_some(),
        }
    }

    /// Runs a logged compile again. Gives its object, if it wrote one.
    pub async fn compile_again(&self, step: &StepLog, sources: &Files) -> Result<Files, String> {
        let toolchain = self
            .toolchain(&step.toolchain)
            .await
            .map_err(|error| error.to_string())?;
        let object = step
            .argv
            .last()
            .map(|path| Output::File(path.trim_start_matches("./").into()));
        let command = Command {
            outputs: object.into_iter().collect(),
            ..Command::new(Role::Compile, &step.argv)
        };
        match Session::new(self, &toolchain, &step.subject)
            .run_unlogged(&command, sources)
            .await
        {
            Ok(result) => Ok(result.files.clone()),
            Err(Halt::Unsupported(reason) | Halt::Indeterminate(reason)) => Err(reason),
        }
    }
}

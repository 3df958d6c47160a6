//! `linkfarm toolchains prune`.

use std::collections::BTreeSet;

use serde_json::json;

use super::survey::columns;
use crate::{
    cli::{Context, Error, Exit, Result},
    engine::{Engine, OwnImage},
    input::config::Project,
    model::text::count,
};

#[derive(clap::Args)]
pub struct Args {
    /// Also remove the matrix's current images and the Debian bases. Those of stored runs still stay
    #[arg(long)]
    all: bool,
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, cx: &Context, project: &Project, engine: &Engine) -> Result<Exit> {
    let store = cx.store(project);
    if let Some(sentence) = store.passed_over()?.first() {
        return Err(Error::indeterminate(format!(
            "{sentence} It may need any image, so none was removed."
        )));
    }
    let mut needed: BTreeSet<String> = store
        .summaries()?
        .into_iter()
        .flat_map(|run| run.images)
        .collect();
    let own = engine.own_images().await?;
    if !args.all {
        needed.extend(
            own.iter()
                .filter(|image| image.is_base())
                .map(|image| image.id.clone()),
        );
        for spec in project.matrix.toolchains.values() {
            needed.extend(engine.images_of(spec).await?);
        }
    }
    let (mut removed, mut refusals) = (Vec::new(), Vec::new());
    for image in own.iter().filter(|image| !needed.contains(&image.id)) {
        match if args.dry_run {
            Ok(())
        } else {
            engine.remove_image(image).await
        } {
            Ok(()) => removed.push(image),
            Err(error) => refusals.push(error.to_string()),
        }
    }
    let kept = own.len() - removed.len();
    cx.result(
        &json!({ "removed": removed, "kept": kept, "dry_run": args.dry_run }),
        || {
            let head = ["image", "built", "from"].map(String::from);
            let table = columns(
                [head]
                    .into_iter()
                    .chain(removed.iter().map(|image| row(image))),
                cx.screen(),
            );
            let verb = if args.dry_run {
                "Would remove"
            } else {
                "Removed"
            };
            let summary = format!(
                "{verb} {}, leaving {kept}.\n",
                count(removed.len(), "image")
            );
            if removed.is_empty() {
                summary
            } else {
                format!("{table}\n{summary}")
            }
        },
    )?;
    if refusals.is_empty() {
        Ok(Exit::Done)
    } else {
        Err(Error::indeterminate(refusals.join("\n")))
    }
}

fn row(image: &OwnImage) -> [String; 3] {
    let from = match &image.recipe {
        Some(recipe) => recipe
            .args
            .iter()
            .fold(recipe.folder.clone(), |text, (name, value)| {
                format!("{text} {name}={value}")
            }),
        None => image.tags.first().cloned().unwrap_or_default(),
    };
    let packages = if image.parent.is_some() {
        ", with extra packages"
    } else {
        ""
    };
    [
        format!("{:.12}", image.id.trim_start_matches("sha256:")),
        image.created.strftime("%F").to_string(),
        from + packages,
    ]
}

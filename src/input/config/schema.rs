//! JSON Schemas of `run.json` and the TOML files, for editors and linters.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::Value;

use super::syntax::{CaseFile, ExpectFile, MatrixFile};
use crate::{model::Run, rules};

pub fn run() -> Schema {
    let mut schema = schemars::schema_for!(Run);
    rules::describe_kinds(&mut schema);
    schema
}

pub fn matrix() -> Schema {
    of_toml::<MatrixFile>()
}

pub fn case() -> Schema {
    of_toml::<CaseFile>()
}

pub fn expect() -> Schema {
    of_toml::<ExpectFile>()
}

/// Draft 7 is what TOML editors read.
fn of_toml<T: JsonSchema>() -> Schema {
    let mut settings = SchemaSettings::draft07();
    settings
        .transforms
        .insert(0, Box::new(RecursiveTransform(without_null)));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    rules::describe_kinds(&mut schema);
    schema
}

/// TOML has no null: an optional key is left out.
fn without_null(schema: &mut Schema) {
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = &types[..] {
            let only = only.clone();
            schema.insert("type".into(), only);
        }
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
}

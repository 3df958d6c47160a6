//! TOML files and case folders into the model.

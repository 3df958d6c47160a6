//! These folders are built into the binary, and Cargo would not notice a file added to one.

fn main() {
    for folder in ["cases", "containers"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}

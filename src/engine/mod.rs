//! Runs steps: images, workers and the step cache. It knows no compiler.

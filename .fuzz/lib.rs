//! linkfarm's parsers, without the rest of it.

#[path = "../src/binary/mod.rs"]
mod binary;
#[path = "../src/facts/mod.rs"]
mod facts;
#[path = "../src/model/mod.rs"]
mod model;
#[path = "../src/engine/worker/reply.rs"]
mod reply;
#[path = "../src/toolchain/mod.rs"]
mod toolchain;

pub use toolchain::exercise::*;

/// A worker's two streams. The first byte says how they are cut up on the way.
pub fn replies(bytes: &[u8]) {
    let Some((chunk, stream)) = bytes.split_first() else {
        return;
    };
    let [mut stdout, mut stderr] = [(); 2].map(|()| reply::Parts::new("||", 40, 4096));
    let _ = stderr.feed(b"||||");
    for piece in stream.chunks(usize::from(*chunk) + 1) {
        if stdout.feed(piece).is_err() || !matches!(reply::read(&mut stdout, &stderr), Ok(None)) {
            return;
        }
    }
}

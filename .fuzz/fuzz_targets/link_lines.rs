#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| linkfarm_fuzz::link_lines(bytes));

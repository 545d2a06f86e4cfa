//! Any bytes read as a report, and as a check's recipe.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let tests = hotpod_pods::report::tests(bytes);
    hotpod_pods::Check::read(1, bytes).failure(1, &tests);
});

//! Any bytes read as a report, and as a check's recipe.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    drop(hotpod_pods::report::tests(bytes));
    drop(hotpod_pods::Check::read(1, bytes));
});

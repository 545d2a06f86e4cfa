//! Any bytes are a valid plan, or a refusal.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(parsed) = hotpod_pods::parse(bytes) {
        parsed.plan.validate().unwrap();
    }
});

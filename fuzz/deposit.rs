//! Whatever splits into a header and a bundle joins into something that splits alike.
#![no_main]

use hotpod_deposits::Header;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok((header, bundle)) = Header::split(bytes) {
        assert_eq!(Header::split(&header.join(bundle)), Ok((header, bundle)));
    }
});

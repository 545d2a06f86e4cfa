//! Any `after`, `since` and `limit` give a page of bounded size, or a refusal.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let mut parts = text.split('&').map(|part| Some(part).filter(|part| *part != "-"));
    let [after, since, limit] = [(); 3].map(|()| parts.next().flatten());
    if let Ok(page) = hotpod_notifications::paging::Page::read(after, since, limit) {
        assert!((1..=200).contains(&page.limit));
    }
});

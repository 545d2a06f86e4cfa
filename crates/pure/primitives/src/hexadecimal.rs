//! Fixed-size values written in hex: read in either case, with or without `0x`, written in lower case.

use ring::digest::{Context, SHA256};

macro_rules! hex_bytes {
    ($(#[$meta:meta])* $name:ident, $size:literal, $expected:literal) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; $size]);

        impl std::str::FromStr for $name {
            type Err = $crate::Malformed;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
                let mut bytes = [0; $size];
                hex::decode_to_slice(digits, &mut bytes).map_err(|_| $crate::Malformed($expected))?;
                Ok(Self(bytes))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                let mut digits = [0; $size * 2];
                hex::encode_to_slice(self.0, &mut digits).map_err(|_| std::fmt::Error)?;
                f.pad(str::from_utf8(&digits).map_err(|_| std::fmt::Error)?)
            }
        }

        $crate::text_form!($name, format!("^(0[xX])?[0-9a-fA-F]{{{}}}$", $size * 2));
    };
}
pub(crate) use hex_bytes;

hex_bytes!(
    /// A SHA-256 hash.
    Digest, 32, "must be a SHA-256 hash as 64 hex digits"
);
hex_bytes!(
    /// The secret that keeps a commitment from being guessed.
    Salt, 32, "must be 32 bytes as 64 hex digits"
);
hex_bytes!(
    /// A git commit's or tree's full id.
    ObjectId, 20, "must be a full git object id of 40 hex digits"
);

impl Digest {
    pub const ZERO: Self = Self([0; 32]);

    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::of_parts([bytes])
    }

    /// The hash of the parts, one after another.
    pub fn of_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut context = Context::new(&SHA256);
        parts.into_iter().for_each(|part| context.update(part.as_ref()));
        let mut bytes = [0; 32];
        bytes.copy_from_slice(context.finish().as_ref());
        Self(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hex_reads_in_any_case_and_writes_in_lower_case() {
        let lower = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(Digest::of("abc").to_string(), lower);
        for text in [lower.to_uppercase(), format!("0x{lower}"), format!("0X{lower}")] {
            assert_eq!(text.parse(), Ok(Digest::of("abc")));
        }
        for text in ["", "0x", &lower[1..], &format!("{lower}00"), &lower.replace('a', "g")] {
            assert!(text.parse::<Salt>().is_err(), "{text}");
        }
    }
}

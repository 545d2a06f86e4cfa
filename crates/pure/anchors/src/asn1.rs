//! A DER element, kept with its exact bytes, since those are what a signature covers.

use der::asn1::AnyRef;
use der::{Decode, Reader, SliceReader};

pub const INTEGER: u8 = 0x02;
pub const OCTETS: u8 = 0x04;
pub const SEQUENCE: u8 = 0x30;
pub const SET: u8 = 0x31;
/// `[0]`, constructed. The later ones follow it.
pub const CONTEXT: u8 = 0xa0;

#[derive(Clone, Copy)]
pub struct Element<'a> {
    pub whole: &'a [u8],
    pub value: &'a [u8],
}

impl<'a> Element<'a> {
    pub fn parse(whole: &'a [u8]) -> Option<Self> {
        Some(Self { whole, value: AnyRef::from_der(whole).ok()?.value() })
    }

    pub fn is(&self, tag: u8) -> bool {
        self.whole.first() == Some(&tag)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut reader = SliceReader::new(self.value).ok();
        std::iter::from_fn(move || Self::parse(reader.as_mut()?.tlv_bytes().ok()?))
    }

    /// The descendant at these positions.
    pub fn at(self, path: &[usize]) -> Option<Self> {
        path.iter().try_fold(self, |element, position| element.children().nth(*position))
    }

    pub fn tagged(self, tag: u8) -> Option<Self> {
        self.children().find(|child| child.is(tag))
    }

    /// The last part of the child that starts with this object identifier.
    pub fn named(self, identifier: &[u8]) -> Option<Self> {
        let is_named = |child: &Self| child.at(&[0]).is_some_and(|name| name.value == identifier);
        self.children().find(is_named)?.children().last()
    }
}

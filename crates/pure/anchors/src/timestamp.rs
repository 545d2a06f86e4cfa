//! RFC 3161: asking an authority to timestamp a hash, and checking the token that it answers with.

use std::time::Duration;

use chrono::NaiveDateTime;
use hotpod_primitives::{Digest, Timestamp};
use ring::digest;
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, SignatureVerificationAlgorithm, UnixTime};
use webpki::{EndEntityCert, KeyUsage, ring as algorithms};

use crate::asn1::{CONTEXT, Element, INTEGER, OCTETS, SEQUENCE, SET};
use crate::ecdsa::{P256_SHA512, P384_SHA512};

pub const REQUEST_TYPE: &str = "application/timestamp-query";

const SHA256: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x02\x01";
const SHA384: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x02\x02";
const SHA512: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x02\x03";
const SIGNED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02";
const CONTENT_TYPE: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x03";
const MESSAGE_DIGEST: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x04";
const TST_INFO: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x01\x04";
const EXTENDED_KEY_USAGE: &[u8] = b"\x55\x1d\x25";
const TIME_STAMPING: &[u8] = b"\x2b\x06\x01\x05\x05\x07\x03\x08";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadToken {
    #[error("it is not an RFC 3161 timestamp")]
    Malformed,
    #[error("the authority refused the request")]
    Refused,
    #[error("it timestamps another hash")]
    OtherHash,
    #[error("it answers another request")]
    OtherNonce,
    #[error("its signature does not cover what it says")]
    Altered,
    #[error("no timestamping certificate signed it in a way that is checked here")]
    Unsigned,
    #[error("its signer is not trusted ({0})")]
    Untrusted(String),
}

/// The certificates of the authorities that someone trusts, or of their issuers.
pub struct Trust(Vec<CertificateDer<'static>>);

impl Trust {
    /// None unless it holds a certificate, as PEM or DER.
    pub fn read(file: &[u8]) -> Option<Self> {
        let file = file.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(file);
        let mut all: Vec<_> = CertificateDer::pem_slice_iter(file).flatten().collect();
        all.push(file.to_vec().into());
        all.retain(|certificate| webpki::anchor_from_trusted_cert(certificate).is_ok());
        (!all.is_empty()).then_some(Self(all))
    }
}

/// A request for a token over `root`, with the authority's certificate in it.
pub struct Request {
    root: Digest,
    nonce: [u8; 16],
}

impl Request {
    pub fn new(root: Digest, mut nonce: [u8; 16]) -> Self {
        // A positive integer, with no leading zero.
        nonce[0] = nonce[0] & 0x3f | 0x40;
        Self { root, nonce }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let short = |tag: u8, parts: &[&[u8]]| {
            let value = parts.concat();
            [[tag, u8::try_from(value.len()).unwrap_or_default()].as_slice(), &value].concat()
        };
        let algorithm = short(SEQUENCE, &[&short(0x06, &[SHA256]), b"\x05\x00"]);
        let imprint = short(SEQUENCE, &[&algorithm, &short(OCTETS, &[&self.root.0])]);
        let version = b"\x02\x01\x01";
        let wants_certificate = b"\x01\x01\xff";
        short(SEQUENCE, &[version, &imprint, &short(INTEGER, &[&self.nonce]), wants_certificate])
    }

    /// The token in an answer, and its time. Its signature must be one that [`verify`] can check.
    /// Whether to trust its signer is for its reader to say.
    pub fn token<'a>(&self, answer: &'a [u8]) -> Result<(&'a [u8], Timestamp), BadToken> {
        let answer = Element::parse(answer).ok_or(BadToken::Malformed)?;
        let status = answer.at(&[0, 0]).filter(|it| it.is(INTEGER)).ok_or(BadToken::Malformed)?;
        if !matches!(status.value, [0 | 1]) {
            return Err(BadToken::Refused);
        }
        let token = answer.at(&[1]).ok_or(BadToken::Malformed)?.whole;
        let signed = Signed::over(token, &self.root)?;
        if signed.nonce != Some(&self.nonce) {
            return Err(BadToken::OtherNonce);
        }
        if !signed.certificates.iter().any(|certificate| signed.is_by(certificate).is_some()) {
            return Err(BadToken::Unsigned);
        }
        Ok((token, signed.time))
    }
}

/// The time that a token claims for `root`, whoever signed it.
pub fn claimed_time(token: &[u8], root: &Digest) -> Result<Timestamp, BadToken> {
    Signed::over(token, root).map(|signed| signed.time)
}

/// The time by which a trusted authority had seen `root`. Its certificate must have been valid then.
pub fn verify(token: &[u8], root: &Digest, trust: &Trust) -> Result<Timestamp, BadToken> {
    let signed = Signed::over(token, root)?;
    let mut known = signed.certificates.iter().chain(&trust.0);
    let signer = known.find(|it| signed.is_by(it).is_some()).ok_or(BadToken::Unsigned)?;
    if trust.0.contains(signer) {
        return Ok(signed.time);
    }
    let roots: Vec<_> = trust.0.iter().flat_map(webpki::anchor_from_trusted_cert).collect();
    let then = Duration::from_millis(signed.time.millis().try_into().unwrap_or(0));
    let then = UnixTime::since_unix_epoch(then);
    let usage = KeyUsage::required_if_present(TIME_STAMPING);
    let chained = EndEntityCert::try_from(signer).and_then(|signer| {
        let all = [webpki::ALL_VERIFICATION_ALGS, &[P256_SHA512, P384_SHA512]].concat();
        signer
            .verify_for_usage(&all, &roots, &signed.certificates, then, usage, None, None)
            .map(drop)
    });
    chained.map(|()| signed.time).map_err(|why| BadToken::Untrusted(why.to_string()))
}

/// A token's parts, as RFC 5652 lays them out.
struct Signed<'a> {
    imprint: &'a [u8],
    nonce: Option<&'a [u8]>,
    time: Timestamp,
    /// Whether the signed attributes name the timestamp's hash.
    is_whole: bool,
    attributes: Vec<u8>,
    signature: &'a [u8],
    algorithms: Vec<&'static dyn SignatureVerificationAlgorithm>,
    certificates: Vec<CertificateDer<'a>>,
}

impl<'a> Signed<'a> {
    fn over(token: &'a [u8], root: &Digest) -> Result<Self, BadToken> {
        match Self::parse(token).ok_or(BadToken::Malformed)? {
            signed if signed.imprint != root.0 => Err(BadToken::OtherHash),
            signed if !signed.is_whole => Err(BadToken::Altered),
            signed => Ok(signed),
        }
    }

    fn parse(token: &'a [u8]) -> Option<Self> {
        let token = Element::parse(token)?;
        let data = token.at(&[1, 0])?;
        let info = Element::parse(data.at(&[2, 1, 0])?.value)?;
        let signer = data.children().last()?.at(&[0])?;
        let attributes = signer.at(&[3]).filter(|attributes| attributes.is(CONTEXT))?;
        let kinds =
            [token.at(&[0])?, attributes.named(CONTENT_TYPE)?.at(&[0])?, info.at(&[2, 0, 0])?];
        (kinds.map(|kind| kind.value) == [SIGNED_DATA, TST_INFO, SHA256]).then_some(())?;
        let (hash, algorithms) = algorithms_with(signer.at(&[2, 0])?.value)?;
        let time = str::from_utf8(info.at(&[4])?.value).ok()?;
        let time = NaiveDateTime::parse_from_str(time, "%Y%m%d%H%M%S%.fZ").ok()?;
        let certificates = data.tagged(CONTEXT).into_iter().flat_map(Element::children);
        Some(Self {
            imprint: info.at(&[2, 1])?.value,
            nonce: info.children().skip(5).find(|part| part.is(INTEGER)).map(|nonce| nonce.value),
            time: Timestamp::from_millis(time.and_utc().timestamp_millis()),
            is_whole: attributes.named(MESSAGE_DIGEST)?.at(&[0])?.value
                == digest::digest(hash, info.whole).as_ref(),
            attributes: [&[SET], attributes.whole.get(1..)?].concat(),
            signature: signer.at(&[5])?.value,
            algorithms,
            certificates: certificates.map(|certificate| certificate.whole.into()).collect(),
        })
    }

    /// Whether the certificate is for timestamping, and its key made the signature.
    fn is_by(&self, certificate: &CertificateDer) -> Option<()> {
        let extensions = Element::parse(certificate)?.at(&[0])?.tagged(CONTEXT + 3)?.at(&[0])?;
        let usages = Element::parse(extensions.named(EXTENDED_KEY_USAGE)?.value)?;
        usages.children().find(|usage| usage.value == TIME_STAMPING)?;
        let key = EndEntityCert::try_from(certificate).ok()?;
        let check = |it: &&dyn SignatureVerificationAlgorithm| {
            key.verify_signature(*it, &self.attributes, self.signature).ok()
        };
        self.algorithms.iter().find_map(check)
    }
}

type Algorithms = Vec<&'static dyn SignatureVerificationAlgorithm>;

fn algorithms_with(hash: &[u8]) -> Option<(&'static digest::Algorithm, Algorithms)> {
    use algorithms::*;
    Some(match hash {
        SHA256 => (
            &digest::SHA256,
            vec![
                RSA_PKCS1_2048_8192_SHA256,
                RSA_PSS_2048_8192_SHA256_LEGACY_KEY,
                ECDSA_P256_SHA256,
                ECDSA_P384_SHA256,
            ],
        ),
        SHA384 => (
            &digest::SHA384,
            vec![
                RSA_PKCS1_2048_8192_SHA384,
                RSA_PSS_2048_8192_SHA384_LEGACY_KEY,
                ECDSA_P256_SHA384,
                ECDSA_P384_SHA384,
            ],
        ),
        SHA512 => (
            &digest::SHA512,
            vec![
                RSA_PKCS1_2048_8192_SHA512,
                RSA_PSS_2048_8192_SHA512_LEGACY_KEY,
                P256_SHA512,
                P384_SHA512,
                ED25519,
            ],
        ),
        _ => return None,
    })
}

//! Signed links, each for one file and one direction. A link names who it was made for, and works
//! only while that caller still could ask for it.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64_URL, Engine};
use hotpod_market::custody::Stored;
use hotpod_market::{Id, Refusal, Time};
use hotpod_primitives::Login;
use hotpod_store::Tx;
use ring::hmac;
use serde_json::json;

use crate::market::Who;
use crate::{App, Result};

pub(super) const PUT: &str = "put";
pub(super) const GET: &str = "get";

#[derive(Clone)]
pub(super) struct Link {
    pub upload: String,
    pub place: i64,
    /// None for the admin token.
    pub account: Option<Login>,
    key: Option<Id>,
}

impl App {
    pub(super) fn links_expire_at(&self) -> Time {
        self.market_now() + i64::from(self.settings.market.link_sec)
    }

    pub(super) fn file_link(&self, verb: &str, who: &Who, file: &Stored, last: Time) -> String {
        let account = who.account().ok();
        let key = who.key().map(|key| key.key_id);
        let said =
            BASE64_URL.encode(json!([file.upload_id, file.place, account, key, last]).to_string());
        let seal = hmac::sign(&self.custody.links, format!("{verb} {said}").as_bytes());
        format!("{}/api/market/blobs/{said}.{}", self.site.url, BASE64_URL.encode(seal))
    }

    pub(super) fn open_link(&self, verb: &str, token: &str) -> Result<Link> {
        let read = || {
            let (said, seal) = token.split_once('.')?;
            let sealed = format!("{verb} {said}");
            let seal = BASE64_URL.decode(seal).ok()?;
            hmac::verify(&self.custody.links, sealed.as_bytes(), &seal).ok()?;
            serde_json::from_slice(&BASE64_URL.decode(said).ok()?).ok()
        };
        let (upload, place, account, key, last): (_, _, _, _, Time) =
            read().ok_or(Refusal::LinkInvalid)?;
        if self.market_now() > last {
            return Err(Refusal::LinkExpired.into());
        }
        Ok(Link { upload, place, account, key })
    }

    /// Who a link was made for, as they stand now.
    pub(super) fn holder(&self, tx: &mut Tx, link: &Link) -> Result<Who> {
        let who = match (link.account.clone(), link.key) {
            (Some(account), _) if tx.is_suspended(&account)? => None,
            (Some(account), Some(key)) => {
                let key = tx.market_key_by_id(key)?.filter(|key| key.is_active(self.market_now()));
                key.map(|key| Who::Key(account, key.into()))
            }
            (Some(account), None) => {
                Some(Who::Session { operator: tx.is_operator(&account)?, account })
            }
            (None, _) => self.settings.market.admin_token.as_ref().map(|_| Who::AdminToken),
        };
        Ok(who.ok_or(Refusal::Unauthorized)?)
    }
}

//! The directory: what it shows of a provider, and its filters and sorts.

use std::cmp::Ordering;

use hotpod_primitives::keywords;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::provider::{Listing, Profile, Provider, UnitType};
use crate::reputation::{Standing, Stats, TrackRecord};
use crate::{Id, Refusal, Result, Time};

const USUAL_LIMIT: usize = 60;
const LARGEST_LIMIT: usize = 200;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ProviderCard")]
pub struct Card {
    pub provider_id: Id,
    #[serde(flatten)]
    pub profile: Profile,
    pub listed: bool,
    pub verified: bool,
    pub created_at: Time,
    /// The public sees only active ones.
    pub listings: Vec<Listing>,
    pub stats: Stats,
    pub related_to_latent: bool,
    pub track_record: TrackRecord,
}

impl Card {
    pub fn new(provider: &Provider, standing: &Standing, related: bool) -> Self {
        Self {
            provider_id: provider.provider_id,
            profile: provider.profile.clone(),
            listed: provider.listed,
            verified: provider.verified,
            created_at: provider.created_at,
            listings: provider.active().cloned().collect(),
            stats: standing.stats.clone(),
            related_to_latent: related,
            track_record: standing.track_record.clone(),
        }
    }
}

keywords! {
    pub enum Sort {
        Score = "score",
        Rating = "rating",
        Price = "price",
        Response = "response",
        Newest = "newest",
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Search {
    pub unit: Option<UnitType>,
    pub platform: Option<String>,
    pub country: Option<String>,
    pub verified: bool,
    pub sort: Sort,
    /// In lower case.
    pub q: Option<String>,
    pub limit: usize,
}

impl Search {
    /// From a query's pairs. An empty value, as a form sends it, is no filter.
    pub fn new(query: &str) -> Result<Self> {
        let pairs = Vec::from_iter(url::form_urlencoded::parse(query.as_bytes()));
        let get = |name: &str| {
            let found = pairs.iter().find(|(key, _)| key == name);
            found.map(|(_, value)| value.trim()).filter(|value| !value.is_empty())
        };
        let sort = get("sort").map_or(Ok(Sort::Score), str::parse);
        let limit = get("limit").map_or(Some(USUAL_LIMIT), |limit| limit.parse().ok());
        let limit = limit.filter(|limit| *limit > 0);
        Ok(Self {
            unit: get("unit").map(str::parse).transpose().or(Err(Refusal::BadUnitType))?,
            platform: get("platform").map(String::from),
            country: get("country").map(str::to_ascii_uppercase),
            verified: match get("verified") {
                Some("1" | "true") => true,
                None | Some("0" | "false") => false,
                Some(_) => return Err(Refusal::field("verified", "must be 1 or 0")),
            },
            sort: sort.map_err(|why| Refusal::field("sort", why.to_string()))?,
            q: get("q").map(str::to_lowercase),
            limit: limit
                .ok_or(Refusal::field("limit", "must be a whole number from 1"))?
                .min(LARGEST_LIMIT),
        })
    }

    /// The cheapest of a provider's listings that fit.
    pub fn price(&self, card: &Card) -> Option<i64> {
        let fitting = card.listings.iter().map(|listing| &listing.offer).filter(|offer| {
            self.unit.is_none_or(|unit| unit == offer.unit_type)
                && self.platform.as_ref().is_none_or(|platform| **platform == *offer.platform)
        });
        fitting.map(|offer| offer.price_units.0).min()
    }

    fn admits(&self, card: &Card) -> bool {
        let profile = &card.profile;
        let texts = [Some(&*profile.name), profile.bio.as_deref(), profile.location.as_deref()];
        card.listed
            && (card.verified || !self.verified)
            && ((self.unit.is_none() && self.platform.is_none()) || self.price(card).is_some())
            && (self.country.is_none() || self.country == profile.country)
            && self
                .q
                .as_ref()
                .is_none_or(|q| texts.iter().flatten().any(|text| text.to_lowercase().contains(q)))
    }

    fn order(&self, a: &Card, b: &Card) -> Ordering {
        let stars = |card: &Card| card.stats.rating_avg.unwrap_or(0.0);
        let lowest = |number: Option<i64>| number.unwrap_or(i64::MAX);
        let first = match self.sort {
            Sort::Score => {
                b.track_record.score.sort_value.total_cmp(&a.track_record.score.sort_value)
            }
            Sort::Rating => Ordering::Equal,
            Sort::Price => lowest(self.price(a)).cmp(&lowest(self.price(b))),
            Sort::Response => {
                lowest(a.stats.response_time_sec).cmp(&lowest(b.stats.response_time_sec))
            }
            Sort::Newest => b.created_at.cmp(&a.created_at),
        };
        first.then(stars(b).total_cmp(&stars(a))).then_with(|| a.profile.slug.cmp(&b.profile.slug))
    }

    /// Ranks every card that fits, then cuts the list.
    pub fn run<'a>(&self, cards: impl Iterator<Item = &'a Card>) -> Vec<&'a Card> {
        let mut found: Vec<_> = cards.filter(|card| self.admits(card)).collect();
        found.sort_by(|a, b| self.order(a, b));
        found.truncate(self.limit);
        found
    }
}

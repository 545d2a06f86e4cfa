//! A provider's profile and listings, and the robot platforms that they name.

use hotpod_primitives::{Slug, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::{Few, Patch, Request, Text, Whole};
use crate::order::Party;
use crate::{Id, Refusal, Result, Time};

const MOST_LISTINGS: usize = 100;

keywords! {
    pub enum UnitType {
        Episode = "episode",
        Intervention = "intervention",
        Correction = "correction",
    }
}

impl UnitType {
    /// What one unit of this type is.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Episode => "One recording of a robot doing your task, from start to end.",
            Self::Intervention => {
                "One recording in which a person takes over from a policy that is failing."
            }
            Self::Correction => "One new label or demonstration for a failure that you logged.",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Platform {
    pub platform_id: String,
    pub label: String,
}

impl Platform {
    pub fn labelled(label: &str) -> Self {
        let words = label.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Self { platform_id: Vec::from_iter(words).join("-").to_lowercase(), label: label.into() }
    }

    /// Those that every site has, then those that its operator `added`.
    pub fn all(added: &[String]) -> Vec<Self> {
        let first = ["Almond Axol", "Seeed reBot B601", "Maker Arm Station (MakerMods)"];
        first.into_iter().chain(added.iter().map(String::as_str)).map(Self::labelled).collect()
    }

    /// The label as the site spells it.
    fn spell<'a>(field: &str, sent: &str, known: impl Iterator<Item = &'a str>) -> Result<String> {
        let known = Vec::from_iter(known);
        let wanted = Self::labelled(sent).platform_id;
        let found = known.iter().find(|label| Self::labelled(label).platform_id == wanted);
        let refusal = || Refusal::field(field, format!("must be among: {}", known.join(", ")));
        found.map(|label| label.to_string()).ok_or_else(refusal)
    }
}

/// What a provider says of itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    pub slug: Slug,
    pub name: Text<1, 80>,
    #[serde(default = "cell_owner")]
    pub kind: Text<1, 40>,
    pub bio: Option<Text<0, 2000>>,
    pub location: Option<Text<0, 120>>,
    /// ISO 3166, two letters.
    pub country: Option<String>,
    pub platforms: Few<Text<1, 80>, 20>,
    #[serde(default)]
    pub rigs: Few<Text<1, 80>, 20>,
    /// From input to actuation.
    pub latency_ms: Option<Whole<1, 60_000>>,
    /// `#RRGGBB`.
    pub color: Option<String>,
}

fn cell_owner() -> Text<1, 40> {
    Text("cell_owner".into())
}

impl Request for Profile {}

impl Profile {
    fn checked(mut self, known: &[Platform]) -> Result<Self> {
        let upper = |text: Option<String>| {
            text.map(|text| text.trim().to_ascii_uppercase()).filter(|text| !text.is_empty())
        };
        self.country = upper(self.country);
        self.color = upper(self.color);
        let is_country =
            |code: &str| code.len() == 2 && code.bytes().all(|b| b.is_ascii_uppercase());
        if !self.country.as_deref().is_none_or(is_country) {
            return Err(Refusal::field("country", "must be two letters, such as US"));
        }
        let is_color = |color: &str| {
            color
                .strip_prefix('#')
                .is_some_and(|rgb| hex::decode_to_slice(rgb, &mut [0; 3]).is_ok())
        };
        if !self.color.as_deref().is_none_or(is_color) {
            return Err(Refusal::field("color", "must be such as #2F6BFF"));
        }
        for sent in std::mem::take(&mut self.platforms.0) {
            let label =
                Text(Platform::spell("platforms", &sent, known.iter().map(|one| &*one.label))?);
            if !self.platforms.0.contains(&label) {
                self.platforms.0.push(label);
            }
        }
        if self.platforms.0.is_empty() {
            return Err(Refusal::field("platforms", "must name a platform"));
        }
        Ok(self)
    }

    pub fn runs(&self, platform: &str) -> bool {
        self.platforms.0.iter().any(|label| **label == *platform)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    pub unit_type: UnitType,
    pub platform: Text<1, 80>,
    pub price_units: Whole<1, 100_000_000>,
    #[serde(default = "one")]
    pub min_qty: Whole<1, 10_000>,
    pub max_qty_per_week: Option<Whole<1, 1_000_000>>,
    #[serde(default = "yes")]
    pub active: bool,
}

fn one() -> Whole<1, 10_000> {
    Whole(1)
}

fn yes() -> bool {
    true
}

impl Request for Offer {
    fn blame(field: &str) -> Option<Refusal> {
        (field == "unit_type").then_some(Refusal::BadUnitType)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Listing {
    pub listing_id: Id,
    #[serde(flatten)]
    pub offer: Offer,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provider {
    pub provider_id: Id,
    pub owner: Party,
    pub profile: Profile,
    /// Oldest first.
    pub listings: Vec<Listing>,
    pub created_at: Time,
    pub listed: bool,
    pub verified: bool,
    /// An operator's word. Its owner's ties can make it related too.
    pub related: bool,
}

impl Provider {
    pub fn new(
        id: Id,
        owner: Party,
        profile: Profile,
        known: &[Platform],
        now: Time,
    ) -> Result<Self> {
        Ok(Self {
            provider_id: id,
            owner,
            profile: profile.checked(known)?,
            listings: vec![],
            created_at: now,
            listed: false,
            verified: false,
            related: false,
        })
    }

    pub fn edit(&mut self, patch: Patch, known: &[Platform]) -> Result<()> {
        let profile = patch.apply(&self.profile)?.checked(known)?;
        if profile.slug != self.profile.slug {
            return Err(Refusal::field("slug", "cannot change, since buyers order by it"));
        }
        if !self.active().all(|listing| profile.runs(&listing.offer.platform)) {
            return Err(Refusal::field(
                "platforms",
                "must keep the platform of each active listing",
            ));
        }
        self.profile = profile;
        Ok(())
    }

    fn checked(&self, listing_id: Id, mut offer: Offer) -> Result<Listing> {
        if offer.active {
            let own = self.profile.platforms.0.iter().map(|label| &**label);
            offer.platform = Text(Platform::spell("platform", &offer.platform, own)?);
        }
        if offer.max_qty_per_week.is_some_and(|most| most.0 < offer.min_qty.0) {
            return Err(Refusal::field("max_qty_per_week", "must be at least `min_qty`"));
        }
        Ok(Listing { listing_id, offer })
    }

    pub fn list(&mut self, id: Id, offer: Offer) -> Result<Listing> {
        Refusal::room_for(self.listings.len(), MOST_LISTINGS, "listings: remove an old one")?;
        let listing = self.checked(id, offer)?;
        self.listings.push(listing.clone());
        Ok(listing)
    }

    pub fn edit_listing(&mut self, id: Id, patch: Result<Patch>) -> Result<Listing> {
        let old = self.listings.iter().find(|one| one.listing_id == id);
        let old = &old.ok_or(Refusal::ListingNotFound)?.offer;
        let listing = self.checked(id, patch?.apply(old)?)?;
        // A buyer who has chosen a listing guards only its price.
        if listing.offer.unit_type != old.unit_type {
            return Err(Refusal::field("unit_type", "cannot change: add another listing"));
        }
        if listing.offer.platform != old.platform {
            return Err(Refusal::field("platform", "cannot change: add another listing"));
        }
        let places = self.listings.iter_mut().filter(|one| one.listing_id == id);
        places.for_each(|place| *place = listing.clone());
        Ok(listing)
    }

    /// The orders that were placed on it go on.
    pub fn remove_listing(&mut self, id: Id) -> Result<Listing> {
        let place = self.listings.iter().position(|listing| listing.listing_id == id);
        Ok(self.listings.remove(place.ok_or(Refusal::ListingNotFound)?))
    }

    pub fn active(&self) -> impl Iterator<Item = &Listing> {
        self.listings.iter().filter(|listing| listing.offer.active)
    }
}

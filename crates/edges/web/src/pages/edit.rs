//! A brief's fields, and the page that edits an upcoming round's.

use std::collections::HashMap;

use hotpod_rounds::Refusal;
use hotpod_wire::Invalid;
use hotpod_wire::plan::Brief;
use hotpod_wire::source::Source;

use super::new_checks;
use super::prelude::*;
use crate::visit::is_mendable;

const TITLE: &str = "Edit the brief";

/// What a form says under a round's script.
pub const SCRIPT_HINT: &str = "A Node script with the tests that an entry must pass. In it, entry(…) runs the entry's main.mjs with those arguments.";

/// A form's text, by field.
pub type Filled = HashMap<String, String>;

pub fn value<'a>(filled: &'a Filled, name: &str) -> &'a str {
    filled.get(name).map_or("", String::as_str)
}

pub fn fill(number: usize, brief: Brief) -> [(String, String); 5] {
    let weights: Vec<_> = brief.weights.iter().map(u32::to_string).collect();
    let criteria: Vec<_> =
        brief.criteria.iter().map(|criterion| criterion.replace('\n', " ")).collect();
    let fields = [
        ("title", brief.title),
        ("prize", brief.prize.to_string()),
        ("criteria", criteria.join("\n")),
        ("weights", weights.join(", ")),
        ("text", brief.text),
    ];
    fields.map(|(name, text)| (format!("{name}.{number}"), text))
}

pub fn fields(number: usize, filled: &Filled) -> Markup {
    let [title, prize, criteria, weights, text] =
        ["title", "prize", "criteria", "weights", "text"].map(|name| format!("{name}.{number}"));
    html! {
        (field(&title, "Round title").text(value(filled, &title)))
        (field(&text, "Brief").optional().hint("What an entry must do, in Markdown").area(10, value(filled, &text)))
        (field(&criteria, "Criteria").hint("One on each line. Judges score each from 0 to 10.").area(3, value(filled, &criteria)))
        div.fields {
            (field(&weights, "Weights").optional().hint("How much each criterion counts, such as 2, 1. Left empty, they are equal.").text(value(filled, &weights)))
            (field(&prize, "Prize").hint("In points").text(value(filled, &prize)))
        }
    }
}

pub fn read(number: usize, filled: &Filled) -> Result<Brief> {
    let text = |name: &str| value(filled, &format!("{name}.{number}")).trim();
    let refuse = |invalid: Invalid| {
        let field = format!("{}.{number}", invalid.field);
        Failure::from(invalid).at(field)
    };
    let criteria: Vec<_> = text("criteria")
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(String::from)
        .collect();
    let weights =
        text("weights").split([',', ' ']).filter(|weight| !weight.is_empty()).map(str::parse);
    let weights: Vec<u32> = weights
        .collect::<Result<_, _>>()
        .map_err(|_| refuse(Invalid::new("weights", "must be whole numbers, such as 2, 1")))?;
    let mut groups = text("prize").split([',', ' ', '_']);
    let prize = text("prize")
        .replace([',', ' ', '_'], "")
        .parse()
        .ok()
        .filter(|_| groups.next().is_some() && groups.all(|group| group.len() == 3));
    let brief = Brief {
        title: text("title").into(),
        prize: prize
            .ok_or_else(|| refuse(Invalid::new("prize", "must be a whole number of points")))?,
        weights: if weights.is_empty() { vec![1; criteria.len()] } else { weights },
        criteria,
        text: text("text").into(),
    };
    brief.validate().map_err(refuse)?;
    Ok(brief)
}

async fn form(visit: &Visit<'_>, filled: &Filled) -> Result<Markup> {
    let round = visit.round()?;
    let is_on_github =
        matches!(visit.app.source(&round.project).await?, Some(Source::GitHub { .. }));
    Ok(html! {
        (super::round::crumbs(visit, &round))
        (heading(TITLE, "Opening the round fixes all of this."))
        div.card { (visit.form(visit.path(), html! {
            (fields(number(visit)?, filled))
            @if !is_on_github { details open[value(filled, "checks") != new_checks::NEITHER] {
                summary { "Replace its checks" }
                (new_checks::fields(filled, "The checks in the repository"))
            } }
            button.primary { "Save" }
        })) }
    })
}

fn number(visit: &Visit) -> Result<usize> {
    visit.number("n")?.try_into().map_err(Failure::bug)
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let story = visit.app.story(visit.round()?).await?;
    story.round.require_upcoming("edit it")?;
    if !visit.is(&story.round.terms.creator) {
        return Err(Refusal::NotCreator.into());
    }
    let terms = story.round.terms;
    let facts = story.public.facts;
    let brief = Brief {
        title: terms.title,
        prize: terms.prize,
        criteria: facts.criteria,
        weights: terms.weights,
        text: facts.brief,
    };
    let mut filled = Filled::from(fill(number(visit)?, brief));
    filled.insert("checks".into(), new_checks::NEITHER.into());
    visit.page(TITLE, form(visit, &filled).await?)
}

pub async fn save(visit: &Visit<'_>) -> Answer {
    let round = visit.round()?;
    let saved = async {
        let brief = read(number(visit)?, &visit.fields)?;
        if let Some(checks) = new_checks::read(visit)? {
            visit.app.replace_checks(visit.account()?, round.clone(), checks).await?;
        }
        visit.app.edit_brief(visit.account()?, round.clone(), brief.into()).await?;
        visit.app.commit_brief(visit.account()?, round.clone()).await
    };
    match saved.await {
        Err(failure) if is_mendable(&failure) => {
            visit.again(TITLE, failure, form(visit, &visit.fields).await?)
        }
        saved => visit.back(round.path(), saved.map(|()| Flash::says("the brief is saved"))),
    }
}

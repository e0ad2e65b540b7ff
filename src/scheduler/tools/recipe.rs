//! How an activity is installed, as its description says.

use crate::api::recipe::{Recipe, RecipeStep};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::shell::check_variable;
use crate::base::values::TermId;
use crate::base::vocab::{gm, ours};
use crate::knowledge::catalog::key_of;
use crate::knowledge::store::Store;
use crate::synthesis::words_of;

/// The timeout in seconds of a recipe step that states none.
const TIMEOUT: f64 = 600.0;

/// An individual in the store, such as a recipe. Its methods take a built-in property by its local name.
#[derive(Clone, Copy)]
struct Described<'a>(&'a Store, TermId);

impl<'a> Described<'a> {
    fn values(self, property: &str) -> impl Iterator<Item = TermId> + use<'a> {
        self.0.terms.find(&ours(property)).into_iter().flat_map(move |property| self.0.facts.objects(self.1, property))
    }

    fn texts(self, property: &str) -> Vec<String> {
        let mut texts: Vec<_> = self.values(property).map(|value| self.0.terms.text(value).to_owned()).collect();
        texts.sort();
        texts
    }

    fn text(self, property: &str) -> Option<String> {
        self.texts(property).pop()
    }

    fn seconds(self, property: &str) -> Option<f64> {
        self.0.number_of(self.1, self.0.terms.find(&ours(property))?)
    }

    /// The values of the property `role`, in the order in which a concept file has them.
    fn parts(self, role: &str) -> Vec<Self> {
        let mut parts: Vec<_> = self.values(role).map(|part| Self(self.0, part)).collect();
        parts.sort_by_key(|part| (self.0.terms.text(part.1).len(), self.0.terms.text(part.1)));
        parts
    }

    fn command(self, property: &str) -> Result<Option<Vec<String>>> {
        let words = self
            .text(property)
            .map(|text| words_of(&text).map_err(|error| error.about(format!("`{text}`"))))
            .transpose()?;
        match words.iter().flatten().find(|word| ["<", ">"].contains(&word.as_str())) {
            Some(word) => Err(bad(format!("`{word}` needs a shell"))),
            None => Ok(words),
        }
    }

    fn environment(self) -> Result<Vec<(String, String)>> {
        let variable = |text: &String| {
            let (name, value) = text.split_once('=').ok_or_else(|| bad(format!("`{text}` is not NAME=value")))?;
            check_variable(name).map(|()| (name.to_owned(), value.to_owned()))
        };
        self.texts("environment").iter().map(variable).collect()
    }
}

fn bad(message: String) -> Error {
    Error::new(Code::BadValue, message)
}

impl Recipe {
    /// Reads the recipe of an activity, or else of the type that it defines.
    pub fn of(store: &Store, activity: TermId) -> Result<Option<Self>> {
        let holders = [activity].into_iter().chain(store.facts.objects(activity, gm::DEFINES));
        let Some(recipe) = holders.flat_map(|it| Described(store, it).parts("hasRecipe")).next() else {
            return Ok(None);
        };
        let name = match store.text_of(activity, gm::NAME) {
            Some(_) => key_of(store, activity).name.to_string(),
            None => store.plain_text(activity).to_owned(),
        };
        let read = || {
            Ok(Some(Self {
                activity: store.terms.text(activity).to_owned(),
                name: name.clone(),
                version: recipe.text("version"),
                installs: recipe.text("installs"),
                check: recipe.command("check")?,
                uninstall: recipe.command("uninstall")?,
                lifetime: recipe.seconds("lifetime").map(|it| it as u32),
                environment: recipe.environment()?,
                steps: in_order(recipe.parts("hasRecipeStep"))?,
            }))
        };
        read().map_err(|error: Error| error.about(format!("the recipe of `{name}`")))
    }
}

/// Reads a recipe's steps. Each comes after those that its `after` names, and otherwise they keep their written order.
fn in_order(described: Vec<Described<'_>>) -> Result<Vec<RecipeStep>> {
    let waiting = described.into_iter().zip(1..).map(|(it, number)| Ok((step(it, number)?, it.texts("after"))));
    let mut waiting = waiting.collect::<Result<Vec<_>>>()?;
    let mut steps = Vec::<RecipeStep>::new();
    let is_done = |steps: &[RecipeStep], name: &String| steps.iter().any(|step| step.name == *name);
    while let Some(at) = waiting.iter().position(|(_, after)| after.iter().all(|name| is_done(&steps, name))) {
        steps.push(waiting.remove(at).0);
    }
    match waiting.iter().flat_map(|(_, after)| after).find(|name| !is_done(&steps, name)) {
        Some(name) => Err(bad(format!("a step comes after `{name}`, which is no step, or waits in a circle"))),
        None if steps.is_empty() => Err(bad("it has no `concept RecipeStep`".to_owned())),
        None => Ok(steps),
    }
}

fn step(described: Described<'_>, number: usize) -> Result<RecipeStep> {
    let name = described.text("name").unwrap_or_else(|| number.to_string());
    let checksum = |text: &String| {
        let parts = text.trim().split_once(char::is_whitespace);
        let parts = parts.filter(|(sum, _)| sum.len() == 64 && sum.chars().all(|c| c.is_ascii_hexdigit()));
        let (sum, file) = parts.ok_or_else(|| bad(format!("`{text}` is not a SHA-256 and a file's name")))?;
        Ok((sum.to_lowercase(), file.trim_start().trim_start_matches('*').to_owned()))
    };
    let dialogue = |it: Described<'_>| {
        let prompt = it.text("expect").filter(|prompt| !prompt.is_empty());
        Ok((prompt.ok_or_else(|| bad("a dialogue has no `expect`".to_owned()))?, it.text("send").unwrap_or_default()))
    };
    Ok(RecipeStep {
        command: described.command("command")?.ok_or_else(|| bad(format!("the step `{name}` has no command")))?,
        timeout: described.seconds("timeout").unwrap_or(TIMEOUT).ceil() as u32,
        environment: described.environment()?,
        checksums: described.texts("checksum").iter().map(checksum).collect::<Result<_>>()?,
        dialogues: described.parts("hasDialogue").into_iter().map(dialogue).collect::<Result<_>>()?,
        name,
    })
}

//! Tools on this machine: installing them by their recipes, checking them, and removing them.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::config::Config;
use super::dialogue::converse;
use super::process::MINUTE;
use super::providers::substitute;
use super::state::{Memory, Tool};
use crate::api::agents::{Install, Installed};
use crate::api::recipe::{Recipe, RecipeStep};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Seconds};
use crate::base::vocab::segment;

pub struct Installer<'a> {
    pub config: &'a Config,
    pub memory: &'a Memory,
}

/// The folder and the environment variables with which a recipe's commands run.
struct RecipeContext {
    folder: PathBuf,
    variables: Vec<(String, String)>,
}

fn failure(cause: String) -> Error {
    Error::new(Code::Io, cause)
}

impl Installer<'_> {
    /// Removes what the task names for removal, or else installs its recipes in order.
    pub fn carry_out(&self, Install { recipes, removal, digest, uses, .. }: &Install) -> Result<()> {
        if let Some(activity) = removal {
            let mut tools = self.memory.recall().tools;
            tools.retain(|_, Tool { recipe, .. }| {
                recipe.activity == *activity && digest.as_ref().is_none_or(|it| *it == recipe.digest())
            });
            if tools.is_empty() && digest.is_none() {
                return Err(Error::new(Code::NotFound, "this agent did not install it"));
            }
            let outcomes: Vec<_> = tools.iter().map(|(key, tool)| self.remove(key, tool)).collect();
            return outcomes.into_iter().collect();
        }
        for recipe in recipes {
            let built_with = uses.iter().take_while(|it| **it != recipe.digest()).cloned().collect();
            self.install(recipe, built_with).map_err(|error| error.about(format!("`{}`", recipe.name)))?;
        }
        Ok(())
    }

    /// Checks each tool's health, and returns what went wrong. The broker says when a tool is to be removed, but it does
    /// not know of broken ones. So if `may_remove`, those go once they have expired or been replaced.
    pub fn inspect(&self, may_remove: impl Fn() -> bool) -> Vec<Error> {
        let tools = self.memory.recall().tools;
        let faults = tools.iter().filter_map(|(key, tool)| {
            let health = self.check(tool);
            let has_expired = tool.installed.expires.is_some_and(|at| at <= Timestamp::now());
            let replaces = |other: &Tool| {
                other.is_healthy && other.recipe.activity == tool.recipe.activity && other.recipe != tool.recipe
            };
            let outcome = if health.is_err() && (has_expired || tools.values().any(replaces)) && may_remove() {
                self.remove(key, tool)
            } else {
                let saved = self.memory.amend(|state| {
                    if let Some(stored) = state.tools.get_mut(key) {
                        stored.is_healthy = health.is_ok();
                    }
                });
                saved.and(health)
            };
            outcome.err().map(|error| error.about(format!("the deployment of `{}`", tool.recipe.name)))
        });
        faults.collect()
    }

    /// Installs a recipe beside any other version of its tool, unless it is already installed and healthy. A failed
    /// install leaves no folder and no record.
    fn install(&self, recipe: &Recipe, built_with: Vec<String>) -> Result<()> {
        let known = self.memory.recall().tools.into_iter().find(|(_, tool)| tool.recipe == *recipe);
        if known.as_ref().is_some_and(|(_, tool)| tool.is_healthy) {
            return Ok(());
        }
        let digest = recipe.digest();
        let installed = Installed {
            activity: recipe.activity.clone(),
            executable: None,
            version: recipe.version.clone(),
            digest: Some(digest.clone()),
            built_with,
            expires: None,
        };
        let folder = Some(format!("{}-{}", segment(&recipe.name), &digest[..12]));
        let mut tool = Tool { recipe: recipe.clone(), installed, is_healthy: true, folder };
        let context = self.context(&tool)?;
        let folder = &context.folder;
        if let Some((key, broken)) = known {
            self.memory.amend(|state| _ = state.tools.remove(&key))?;
            _ = std::fs::remove_dir_all(self.folder(&broken));
        }
        _ = std::fs::remove_dir_all(folder);
        let build = || {
            std::fs::create_dir_all(folder).map_err(|cause| Error::io(folder.display(), &cause))?;
            for step in &recipe.steps {
                context.take(step).map_err(|error| error.about(format!("the step `{}`", step.name)))?;
            }
            tool.installed.executable =
                recipe.installs.as_ref().map(|path| folder.join(context.filled(path)).display().to_string());
            tool.installed.expires =
                recipe.lifetime.map(|it| (Instant::from(Timestamp::now()) + Seconds(it.into())).timestamp());
            self.check(&tool)?;
            self.memory.amend(|state| _ = state.tools.insert(format!("{} {digest}", recipe.activity), tool))
        };
        build().inspect_err(|_| _ = std::fs::remove_dir_all(folder))
    }

    fn check(&self, tool: &Tool) -> Result<()> {
        if let Some(path) = tool.installed.executable.as_ref().filter(|path| !Path::new(path).is_file()) {
            return Err(failure(format!("its executable, {path}, is not there")));
        }
        if self.is_superseded(&tool.recipe) {
            return Ok(());
        }
        let context = self.context(tool)?;
        let outcome = tool.recipe.check.iter().try_for_each(|words| context.run(words, &[], &[], MINUTE));
        outcome.map_err(|error| error.about("its check"))
    }

    /// Whether the owner now allows another text of the recipe in place of this one. What it has installed may still be
    /// in use, but its commands no longer run.
    fn is_superseded(&self, recipe: &Recipe) -> bool {
        let is_other_text = |entry: &String| entry.rsplit_once('@').is_some_and(|(name, _)| name == recipe.name);
        !recipe.is_among(&self.config.recipes) && self.config.recipes.iter().any(is_other_text)
    }

    /// Uninstalls a tool. Its record and its folder are removed even if the recipe's uninstall command fails.
    fn remove(&self, key: &str, tool: &Tool) -> Result<()> {
        self.memory.amend(|state| _ = state.tools.remove(key))?;
        let mut uninstall = tool.recipe.uninstall.iter().filter(|_| !self.is_superseded(&tool.recipe));
        let outcome = uninstall.try_for_each(|words| self.context(tool)?.run(words, &[], &[], Seconds(600)));
        _ = std::fs::remove_dir_all(self.folder(tool));
        outcome
    }

    fn folder(&self, Tool { recipe, folder, .. }: &Tool) -> PathBuf {
        let of_activity = || {
            format!("{}-{:08x}", segment(&recipe.name), xxhash_rust::xxh3::xxh3_64(recipe.activity.as_bytes()) as u32)
        };
        self.memory.folder.join("tools").join(folder.clone().unwrap_or_else(of_activity))
    }

    /// Makes the context for a recipe's commands, or fails if the owner does not allow the recipe. Every command needs
    /// a context, so this is the one place that checks permission.
    fn context(&self, tool: &Tool) -> Result<RecipeContext> {
        if !tool.recipe.is_among(&self.config.recipes) {
            return Err(Error::new(
                Code::Forbidden,
                "its recipe is not among the `recipes` in the agent's configuration",
            ));
        }
        let folder = self.folder(tool);
        // The tool's own folder and the versions that it is built with come first, and its other versions not at all.
        let mut tools = Vec::from_iter(self.memory.recall().tools.into_values());
        tools.retain(|other| other.recipe.activity != tool.recipe.activity);
        tools.sort_by_cached_key(|other| !tool.installed.built_with.contains(&other.recipe.digest()));
        let folders = [tool]
            .into_iter()
            .chain(&tools)
            .filter_map(|it| Some(it.installed.executable.as_ref()?.rsplit_once('/')?.0.to_owned()));
        let variables = [
            ("DEPLOYMENT_DIR", folder.display().to_string()),
            ("SCRATCH_DIR", std::env::temp_dir().display().to_string()),
            ("USER_HOME", dirs::home_dir().unwrap_or_default().display().to_string()),
            ("PATH", folders.chain(std::env::var("PATH")).collect::<Vec<_>>().join(":")),
        ];
        let mut context =
            RecipeContext { folder, variables: variables.map(|(name, value)| (name.to_owned(), value)).into() };
        context.variables = context.with(&tool.recipe.environment);
        Ok(context)
    }
}

impl RecipeContext {
    /// Runs one step of a recipe, and verifies its checksums.
    fn take(&self, step: &RecipeStep) -> Result<()> {
        self.run(&step.command, &step.environment, &step.dialogues, Seconds(step.timeout.into()))?;
        for (expected, file) in &step.checksums {
            let found = sha256(&self.folder.join(self.filled(file))).map_err(|cause| Error::io(file, &cause))?;
            if found != *expected {
                return Err(failure(format!("the SHA-256 of {file} is {found}, not {expected}")));
            }
        }
        Ok(())
    }

    fn run(
        &self,
        words: &[String],
        environment: &[(String, String)],
        dialogues: &[(String, String)],
        limit: Seconds,
    ) -> Result<()> {
        let own = Self { folder: self.folder.clone(), variables: self.with(environment) };
        let words: Vec<_> = words.iter().map(|word| own.filled(word)).collect();
        let dialogues: Vec<_> = dialogues.iter().map(|(prompt, answer)| (prompt.clone(), own.filled(answer))).collect();
        converse(&words, &own.folder, &own.variables, &dialogues, limit).map_err(failure)
    }

    /// This context's variables followed by `more`, in whose values each `${NAME}` is expanded.
    fn with(&self, more: &[(String, String)]) -> Vec<(String, String)> {
        self.variables
            .iter()
            .cloned()
            .chain(more.iter().map(|(name, value)| (name.clone(), self.filled(value))))
            .collect()
    }

    /// Expands each `${NAME}` in `text`. An unknown name is left as it is, for the program to interpret.
    fn filled(&self, text: &str) -> String {
        let value = |name: &str| {
            self.variables
                .iter()
                .rfind(|(own, _)| own == name)
                .map_or_else(|| format!("${{{name}}}"), |it| it.1.clone())
        };
        substitute(text, |name| Ok(value(name))).unwrap_or_default()
    }
}

fn sha256(path: &Path) -> std::io::Result<String> {
    let mut file = std::fs::File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = std::io::Read::read(&mut file, &mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(crate::base::values::hexadecimal(&hasher.finalize()))
}

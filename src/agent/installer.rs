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
    /// Removes the tool that the task names for removal, or else installs its recipes in order.
    pub fn carry_out(&self, Install { recipes, removal, .. }: &Install) -> Result<()> {
        if let Some(activity) = removal {
            let foreign = || Error::new(Code::NotFound, "this agent did not install it");
            return self.remove(&self.memory.recall().tools.remove(activity).ok_or_else(foreign)?);
        }
        recipes
            .iter()
            .try_for_each(|recipe| self.install(recipe).map_err(|error| error.about(format!("`{}`", recipe.name))))
    }

    /// Checks each tool's health, and if `may_remove`, removes those that have expired. Returns what went wrong.
    pub fn inspect(&self, may_remove: bool) -> Vec<Error> {
        let faults = self.memory.recall().tools.into_iter().filter_map(|(activity, tool)| {
            let has_expired = tool.installed.expires.is_some_and(|at| at <= Timestamp::now());
            let outcome = if has_expired && may_remove {
                self.remove(&tool)
            } else {
                let health = self.check(&tool.recipe, &tool.installed);
                let saved = self.memory.amend(|state| {
                    if let Some(stored) = state.tools.get_mut(&activity) {
                        stored.is_healthy = health.is_ok();
                    }
                });
                saved.and(health)
            };
            outcome.err().map(|error| error.about(format!("the deployment of `{}`", tool.recipe.name)))
        });
        faults.collect()
    }

    /// Installs a recipe, unless it is already installed and healthy. A failed install leaves no folder and no record.
    fn install(&self, recipe: &Recipe) -> Result<()> {
        if self
            .memory
            .recall()
            .tools
            .get(&recipe.activity)
            .is_some_and(|tool| tool.is_healthy && tool.recipe == *recipe)
        {
            return Ok(());
        }
        let context = self.context(recipe)?;
        let folder = &context.folder;
        self.memory.amend(|state| {
            state.tools.remove(&recipe.activity);
        })?;
        _ = std::fs::remove_dir_all(folder);
        let build = || {
            std::fs::create_dir_all(folder).map_err(|cause| Error::io(folder.display(), &cause))?;
            recipe
                .steps
                .iter()
                .try_for_each(|step| context.take(step).map_err(|it| it.about(format!("the step `{}`", step.name))))?;
            let installed = Installed {
                activity: recipe.activity.clone(),
                executable: recipe
                    .installs
                    .as_ref()
                    .map(|path| folder.join(context.filled(path)).display().to_string()),
                version: recipe.version.clone(),
                expires: recipe.lifetime.map(|it| (Instant::from(Timestamp::now()) + Seconds(it.into())).timestamp()),
            };
            self.check(recipe, &installed)?;
            let tool = Tool { recipe: recipe.clone(), installed, is_healthy: true };
            self.memory.amend(|state| {
                state.tools.insert(recipe.activity.clone(), tool);
            })
        };
        build().inspect_err(|_| _ = std::fs::remove_dir_all(folder))
    }

    fn check(&self, recipe: &Recipe, installed: &Installed) -> Result<()> {
        if let Some(path) = installed.executable.as_ref().filter(|path| !Path::new(path).is_file()) {
            return Err(failure(format!("its executable, {path}, is not there")));
        }
        let context = self.context(recipe)?;
        recipe
            .check
            .iter()
            .try_for_each(|words| context.run(words, &[], &[], MINUTE))
            .map_err(|error| error.about("its check"))
    }

    /// Uninstalls a tool. Its record and its folder are removed even if the recipe's uninstall command fails.
    fn remove(&self, Tool { recipe, .. }: &Tool) -> Result<()> {
        self.memory.amend(|state| {
            state.tools.remove(&recipe.activity);
        })?;
        let outcome =
            recipe.uninstall.iter().try_for_each(|words| self.context(recipe)?.run(words, &[], &[], Seconds(600)));
        _ = std::fs::remove_dir_all(self.folder(recipe));
        outcome
    }

    fn folder(&self, recipe: &Recipe) -> PathBuf {
        let digest = xxhash_rust::xxh3::xxh3_64(recipe.activity.as_bytes()) as u32;
        self.memory.folder.join("tools").join(format!("{}-{digest:08x}", segment(&recipe.name)))
    }

    /// Makes the context for a recipe's commands, or fails if the owner does not allow the recipe. Every command needs
    /// a context, so this is the one place that checks permission.
    fn context(&self, recipe: &Recipe) -> Result<RecipeContext> {
        if !recipe.is_among(&self.config.recipes) {
            return Err(Error::new(
                Code::Forbidden,
                "its recipe is not among the `recipes` in the agent's configuration",
            ));
        }
        let folder = self.folder(recipe);
        let tools = self.memory.recall().tools;
        let others =
            tools.values().filter_map(|tool| Some(tool.installed.executable.as_ref()?.rsplit_once('/')?.0.to_owned()));
        let variables = [
            ("DEPLOYMENT_DIR", folder.display().to_string()),
            ("SCRATCH_DIR", std::env::temp_dir().display().to_string()),
            ("USER_HOME", dirs::home_dir().unwrap_or_default().display().to_string()),
            ("PATH", others.chain(std::env::var("PATH")).collect::<Vec<_>>().join(":")),
        ];
        let mut context =
            RecipeContext { folder, variables: variables.map(|(name, value)| (name.to_owned(), value)).into() };
        context.variables = context.with(&recipe.environment);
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

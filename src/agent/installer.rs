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

/// Where and with which variables a recipe's commands run.
struct Workshop {
    folder: PathBuf,
    variables: Vec<(String, String)>,
}

fn failure(cause: String) -> Error {
    Error::new(Code::Io, cause)
}

impl Installer<'_> {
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
            let outcome = match tool.installed.expires.is_some_and(|at| at <= Timestamp::now()) && may_remove {
                true => self.remove(&tool),
                false => {
                    let health = self.check(&tool.recipe, &tool.installed);
                    self.memory
                        .amend(|it| {
                            it.tools.get_mut(&activity).into_iter().for_each(|it| it.is_healthy = health.is_ok())
                        })
                        .and(health)
                }
            };
            outcome.err().map(|error| error.about(format!("the deployment of `{}`", tool.recipe.name)))
        });
        faults.collect()
    }

    /// A failure leaves no folder, and nothing to register.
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
        let workshop = self.workshop(recipe)?;
        let folder = &workshop.folder;
        self.memory.amend(|it| _ = it.tools.remove(&recipe.activity))?;
        _ = std::fs::remove_dir_all(folder);
        let build = || {
            std::fs::create_dir_all(folder).map_err(|cause| Error::io(folder.display(), &cause))?;
            recipe
                .steps
                .iter()
                .try_for_each(|step| workshop.take(step).map_err(|it| it.about(format!("the step `{}`", step.name))))?;
            let installed = Installed {
                activity: recipe.activity.clone(),
                executable: recipe
                    .installs
                    .as_ref()
                    .map(|path| folder.join(workshop.filled(path)).display().to_string()),
                version: recipe.version.clone(),
                expires: recipe.lifetime.map(|it| (Instant::from(Timestamp::now()) + Seconds(it.into())).timestamp()),
            };
            self.check(recipe, &installed)?;
            let tool = Tool { recipe: recipe.clone(), installed, is_healthy: true };
            self.memory.amend(|it| _ = it.tools.insert(recipe.activity.clone(), tool))
        };
        build().inspect_err(|_| _ = std::fs::remove_dir_all(folder))
    }

    fn check(&self, recipe: &Recipe, installed: &Installed) -> Result<()> {
        if let Some(path) = installed.executable.as_ref().filter(|path| !Path::new(path).is_file()) {
            return Err(failure(format!("its executable, {path}, is not there")));
        }
        let workshop = self.workshop(recipe)?;
        recipe
            .check
            .iter()
            .try_for_each(|words| workshop.run(words, &[], &[], MINUTE))
            .map_err(|error| error.about("its check"))
    }

    /// It is gone from the registry, whatever its own command does.
    fn remove(&self, Tool { recipe, .. }: &Tool) -> Result<()> {
        self.memory.amend(|it| _ = it.tools.remove(&recipe.activity))?;
        let outcome =
            recipe.uninstall.iter().try_for_each(|words| self.workshop(recipe)?.run(words, &[], &[], Seconds(600)));
        _ = std::fs::remove_dir_all(self.folder(recipe));
        outcome
    }

    fn folder(&self, recipe: &Recipe) -> PathBuf {
        let digest = xxhash_rust::xxh3::xxh3_64(recipe.activity.as_bytes()) as u32;
        self.memory.folder.join("tools").join(format!("{}-{digest:08x}", segment(&recipe.name)))
    }

    /// No command of a recipe runs without one, and there is one only for a recipe that the owner allows.
    fn workshop(&self, recipe: &Recipe) -> Result<Workshop> {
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
        let mut workshop =
            Workshop { folder, variables: variables.map(|(name, value)| (name.to_owned(), value)).into() };
        workshop.variables = workshop.with(&recipe.environment);
        Ok(workshop)
    }
}

impl Workshop {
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

    fn with(&self, more: &[(String, String)]) -> Vec<(String, String)> {
        self.variables
            .iter()
            .cloned()
            .chain(more.iter().map(|(name, value)| (name.clone(), self.filled(value))))
            .collect()
    }

    /// A `${NAME}` that is none of its variables is left for the program.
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

//! Finds builds of programs for GPUs by name, and those that are nearest to a name.

use super::goal::Term;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{TermId, Version};
use crate::base::vocab::{gm, rdf, rdfs};
use crate::knowledge::store::{BUILT_IN, Store};

/// How many builds are named in place of an unknown one.
const MAX_SUGGESTIONS: usize = 4;

/// A build's name in three parts, whatever separates them. `torch==2.8.0+cu128` has `torch`, `2.8.0` and `cu128`.
#[derive(PartialEq)]
struct BuildName {
    program: String,
    version: Vec<u64>,
    variant: String,
}

impl BuildName {
    fn of(name: &str) -> Self {
        let name = name.to_lowercase();
        let words: Vec<_> =
            name.split(|c: char| !c.is_alphanumeric() && c != '.').filter(|it| !it.is_empty()).collect();
        let is_version = |word: &&str| word.trim_start_matches('v').split('.').all(|it| it.parse::<u64>().is_ok());
        let at = words.iter().position(is_version).unwrap_or(words.len());
        let version = words.get(at).and_then(|word| Version::parse(word));
        let program = words[..at].concat();
        Self {
            // PyTorch's package is called `torch`.
            program: if program == "pytorch" { "torch".to_owned() } else { program },
            version: version.map_or(Vec::new(), |version| version.components().to_vec()),
            variant: words.iter().skip(at + 1).copied().collect::<String>().replace("cuda", "cu").replace('.', ""),
        }
    }

    /// The major and the minor number of the version.
    fn release(&self) -> [u64; 2] {
        [0, 1].map(|at| self.version.get(at).copied().unwrap_or(0))
    }
}

pub fn build_name(store: &Store, build: TermId) -> &str {
    store.text_of(build, gm::NAME).or(store.text_of(build, rdfs::LABEL)).unwrap_or(store.plain_text(build))
}

/// The build as a goal names it.
pub(super) fn build_term(store: &Store, build: TermId) -> Term {
    let name =
        format!("\"{}\"", build_name(store, build).replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    Term { id: build, name, iri: store.terms.text(build).to_owned() }
}

fn all_builds(store: &Store) -> impl Iterator<Item = (TermId, BuildName)> {
    let builds = store.facts.subjects(rdf::TYPE, gm::GPU_BUILD).filter(|build| build.is_iri());
    builds.map(|build| (build, BuildName::of(build_name(store, build))))
}

/// Finds the build of this name. A site's own wins over one of ours. Ours stand for all the patches of their release.
pub(super) fn find_build(store: &Store, name: &str) -> Result<TermId> {
    let wanted = BuildName::of(name);
    let is_ours = |build: TermId| store.sources.graphs_about(build).any(|graph| graph.source.starts_with(BUILT_IN));
    let is_same_release = |own: &BuildName| {
        own.program == wanted.program && own.release() == wanted.release() && own.variant == wanted.variant
    };
    let found = all_builds(store).filter(|(build, own)| *own == wanted || (is_same_release(own) && is_ours(*build)));
    let best = found
        .map(|(build, _)| build)
        .min_by_key(|build| (is_ours(*build), build_name(store, *build) != name, store.terms.text(*build)));
    best.ok_or_else(|| {
        let nearest = nearest_builds(store, name).into_iter().take(MAX_SUGGESTIONS);
        let nearest: Vec<_> = nearest.map(|build| build_term(store, build).name).collect();
        let known =
            if nearest.is_empty() { String::new() } else { format!("; the nearest are {}", nearest.join(", ")) };
        let line = format!("concept {name:?} : GpuBuild {{ cuda = 12.4; targets = \"8.0 9.0+PTX\" }}");
        Error::new(Code::UnknownName, format!("`{name}` is not a known build{known}"))
            .with_command_help(format!("to add it, `gridmatch load` a file NAME.concepts with a line such as `{line}`"))
    })
}

/// Lists the builds of the same program, the nearest first: those of the same release, then older releases, then newer
/// ones. Within a release, a later CUDA comes first. A slip in the program's name is allowed for.
pub fn nearest_builds(store: &Store, name: &str) -> Vec<TermId> {
    let wanted = BuildName::of(name);
    let mut builds: Vec<_> = all_builds(store).collect();
    let programs = builds.iter().map(|(_, own)| own.program.clone());
    let program = crate::base::diagnostic::closest(&wanted.program, programs).unwrap_or_default();
    builds.retain(|(_, own)| own.program == program);

    let release = if wanted.version.is_empty() { [u64::MAX; 2] } else { wanted.release() };
    builds.sort_by(|(_, a), (_, b)| {
        let is_newer = |own: &BuildName| own.release() > release;
        let by_release = if is_newer(a) { a.release().cmp(&b.release()) } else { b.release().cmp(&a.release()) };
        is_newer(a).cmp(&is_newer(b)).then(by_release).then(b.variant.cmp(&a.variant))
    });
    builds.into_iter().map(|(build, _)| build).collect()
}

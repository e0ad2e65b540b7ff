//! Draws the class hierarchy as a tree.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{ClassEntry, Vocabulary};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::vocab::{GM, USER};

/// Keeps the classes under `root`, or all if it is `None`. Unless `has_all` is set, the foundation's classes that have no
/// members are left out, except those above a class that is kept.
pub fn select_classes(vocabulary: Vocabulary, root: Option<&str>, has_all: bool) -> Result<Vec<ClassEntry>> {
    let mut classes = vocabulary.classes;
    if let Some(root) = root {
        let named = |exact: bool| {
            classes
                .iter()
                .find(|it| it.name == root || it.iri == root || (!exact && it.name.eq_ignore_ascii_case(root)))
        };
        let unknown = || {
            Error::new(Code::UnknownName, format!("`{root}` is not a known class"))
                .suggesting(root, classes.iter().map(|it| &it.name))
        };
        let root = named(true).or_else(|| named(false)).ok_or_else(unknown)?;
        let children = children(&classes);
        let below = reachable([&root.name].into_iter().chain(&root.equivalents), |name| {
            children.get(name).into_iter().flatten().map(|it| &it.name).collect()
        });
        classes.retain(|class| below.contains(&class.name));
    }
    if !has_all {
        let is_foundation = |class: &ClassEntry| class.iri.starts_with(GM) && !class.iri.starts_with(USER);
        let by_name: BTreeMap<_, _> = classes.iter().map(|class| (&*class.name, class)).collect();
        let wanted = classes.iter().filter(|it| it.members > 0 || !is_foundation(it) || Some(&*it.name) == root);
        let kept = reachable(wanted.map(|it| &it.name), |name| {
            by_name.get(name).into_iter().flat_map(|it| &it.parents).collect()
        });
        classes.retain(|class| kept.contains(&class.name));
    }
    Ok(classes)
}

fn children(classes: &[ClassEntry]) -> BTreeMap<&str, Vec<&ClassEntry>> {
    let mut children = BTreeMap::<_, Vec<_>>::new();
    for class in classes {
        class.parents.iter().for_each(|parent| children.entry(&**parent).or_default().push(class));
    }
    children
}

fn reachable<'a>(starts: impl Iterator<Item = &'a String>, next: impl Fn(&str) -> Vec<&'a String>) -> BTreeSet<String> {
    let mut pending: Vec<_> = starts.collect();
    let mut found = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if found.insert(name.clone()) {
            pending.extend(next(name));
        }
    }
    found
}

/// Gives each class a line under each of its parents, with its number of members. Equivalent classes share a line, and
/// the subclasses of a class are listed only the first time.
pub fn class_tree(classes: &[ClassEntry]) -> String {
    let children = children(classes);
    let by_name: BTreeMap<_, _> = classes.iter().map(|class| (&*class.name, class)).collect();
    let is_first_name = |class: &&ClassEntry| {
        class.equivalents.iter().all(|other| *other > class.name || !by_name.contains_key(&**other))
    };
    let roots = classes.iter().filter(|class| class.parents.iter().all(|parent| !by_name.contains_key(&**parent)));
    let mut pending: Vec<_> = roots.filter(is_first_name).rev().map(|class| (0, class)).collect();
    let mut drawn = BTreeSet::new();
    let mut lines = Vec::new();
    while let Some((depth, class)) = pending.pop() {
        let names: Vec<_> = [&class.name].into_iter().chain(&class.equivalents).map(String::as_str).collect();
        let below = children.get(&*class.name).map_or(&[][..], Vec::as_slice);
        let is_repeated = !drawn.insert(&class.name);
        let definition = names.iter().find_map(|name| by_name.get(name)?.definition.as_ref());
        let mut line = format!("{}{} ({})", "  ".repeat(depth), names.join(" ≡ "), class.members);
        line.extend(definition.filter(|_| !is_repeated).map(|goal| format!(" = {goal}")));
        line.extend(class.unsatisfiable.then_some("  [can have no members]"));
        line.extend((is_repeated && !below.is_empty()).then_some("  [see above]"));
        lines.push(line);
        if !is_repeated {
            pending.extend(below.iter().copied().filter(is_first_name).rev().map(|child| (depth + 1, child)));
        }
    }
    if lines.is_empty() { "No class has members yet; `--all` lists them all.".to_owned() } else { lines.join("\n") }
}

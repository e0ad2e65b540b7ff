//! Says why a card can or cannot run some code, and finds a build that it could run instead.

use super::judge::Judge;
use crate::base::values::{TermId, Version};
use crate::base::vocab::{gm, rdfs};
use crate::knowledge::catalog::{
    Compatibility, Condition, Profile, Scalar, Schema, build_name, can_run, nearest_builds, targets_where,
};
use crate::knowledge::store::Triple;

/// The targets that the card may have. There is one if its target is known, and none if nothing is known.
fn targets(card: &Profile) -> Vec<TermId> {
    let values = card.values(gm::CODE_TARGET).flat_map(Scalar::possibilities);
    values.filter_map(|value| if let Scalar::Resource(target) = value { Some(*target) } else { None }).collect()
}

fn highest_cuda(card: &Profile) -> Option<&Version> {
    card.values(gm::CUDA).filter_map(|value| if let Scalar::Version(it) = value { Some(&**it) } else { None }).max()
}

impl Judge<'_> {
    /// Says in plain words how the card stands to the clause, whether it meets it or not.
    pub(super) fn describe_compatibility(&self, clause: &Compatibility, card: &Profile) -> String {
        let verdict = self.one(&clause.meaning, card, None);
        let subject = match targets(card)[..] {
            [] => return "its model is not known".to_owned(),
            [target] => self.store.plain_text(target),
            _ => "its kind of card",
        };
        let does = match clause.property.id {
            gm::CAN_RUN => return self.describe_build(clause, subject, card),
            gm::SUPPORTS => format!("compute in {} natively", clause.value),
            _ => format!("run code for {}", clause.value),
        };
        match verdict {
            _ if verdict.is_exact() => format!("{subject} can {does}"),
            _ if verdict.is_none() => format!("{subject} cannot {does}"),
            _ => format!("its model is not known, and only some models can {does}"),
        }
    }

    fn describe_build(&self, clause: &Compatibility, subject: &str, card: &Profile) -> String {
        let build = clause.value.id;
        if let Some(class) = self.store.facts.objects(build, gm::NOT_FOR).find(|it| card.classes().contains(it)) {
            let kind = self.store.text_of(class, rdfs::LABEL).unwrap_or(self.store.plain_text(class));
            return format!("this build is not for a {kind}");
        }
        let targets = targets(card);
        let binary = targets_where(self.store, gm::RUNS_BINARY_OF, build);
        let ptx = targets_where(self.store, gm::RUNS_PTX_OF, build);
        let has_code = |target: &TermId| binary.contains(target) || ptx.contains(target);
        if !targets.iter().any(has_code) {
            return format!("this build has no code for {subject}{}", self.instead(clause, card));
        }
        if !targets.iter().all(has_code) {
            return "its model is not known, and this build has code for only some models".to_owned();
        }

        let has_binary = targets.iter().all(|target| binary.contains(target));
        let code = format!("this build has {} for {subject}", if has_binary { "code" } else { "only PTX" });
        let built_with = self.store.text_of(build, gm::CUDA).and_then(Version::parse);
        let Some(built_with) = built_with.filter(|_| self.store.is_a(targets[0], gm::CUDA_TARGET)) else { return code };
        let needed = if has_binary { built_with.components()[0].to_string() } else { built_with.to_string() };
        match highest_cuda(card) {
            None => format!("{code}, but needs CUDA {needed} or later, and the node's CUDA is not stated"),
            Some(own) if self.one(&clause.meaning, card, None).is_exact() => {
                format!("{code} and needs CUDA {needed} or later, and the node has {own}")
            }
            Some(own) => format!(
                "{code}, but needs CUDA {needed} or later, and the node has {own}{}",
                self.instead(clause, card)
            ),
        }
    }

    /// The words that name another build for the card, with the separator before them. They are empty if there is none.
    fn instead(&self, clause: &Compatibility, card: &Profile) -> String {
        if let Some(other) = self.other_build(clause, card, |degree| degree.is_exact()) {
            return format!("; {} would run here", build_name(self.store, other.value.id));
        }
        let possible =
            self.other_build(clause, card, |verdict| !verdict.is_none()).filter(|_| targets(card).len() == 1);
        possible.map_or(String::new(), |other| format!("; {} has code for it", build_name(self.store, other.value.id)))
    }

    /// The clause for the nearest build of the same program on which the card gets a verdict that `suffices`.
    pub(super) fn other_build(
        &self,
        clause: &Compatibility,
        card: &Profile,
        suffices: fn(super::verdict::Verdict) -> bool,
    ) -> Option<Compatibility> {
        (clause.property.id == gm::CAN_RUN).then_some(())?;
        let schema = Schema::of(self.store);
        let others = nearest_builds(self.store, build_name(self.store, clause.value.id));
        let mut others = others.into_iter().map(|build| Compatibility { flex: clause.flex, ..can_run(&schema, build) });
        others.find(|other| suffices(self.one(&other.meaning, card, None)))
    }

    /// The facts that decide whether the card meets the clause.
    pub(super) fn evidence_of_compatibility(&self, card: TermId, clause: &Compatibility) -> Vec<Triple> {
        let facts = &self.store.facts;
        let value = clause.value.id;
        let comparisons = clause.meaning.walk().into_iter().filter(|it| matches!(it, Condition::Compare(_)));
        let mut evidence: Vec<_> = comparisons.flat_map(|it| self.evidence(card, it)).collect();
        let properties: &[_] = match clause.property.id {
            gm::CAN_RUN => &[gm::RUNS_BINARY_OF, gm::RUNS_PTX_OF],
            _ => &[clause.property.id],
        };
        for target in targets(&self.profile(card, [&*clause.meaning])) {
            evidence.extend(properties.iter().map(|it| [target, *it, value]).find(|fact| facts.contains(*fact)));
        }
        for property in [gm::TARGETS, gm::CUDA] {
            evidence.extend(facts.matching([Some(value), Some(property), None]));
        }
        evidence
    }
}

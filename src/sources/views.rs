//! Creating, listing and removing views. A view is stored as a source with no triples, so it reaches other processes as
//! any change does.

use jiff::tz::TimeZone;

use super::commit::{Changed, Revision};
use super::service::SourceService;
use crate::api::{Caller, View, ViewRequest, Views};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Seconds};
use crate::knowledge::catalog::why_no_longer_resolved;
use crate::knowledge::catalog::{Condition, Subject};
use crate::knowledge::store::{Action, Document, Edit, SourceInfo, SourceKind, Store};
use crate::matching::{Definition, GoalText, VIEW_PREFIX, assignment, definition, view_names};

/// Warns of each view whose filter names a term which `old` has and `new` lacks.
pub(super) fn orphaned_views(old: &Store, new: &Store) -> Vec<Error> {
    let orphaned = view_names(new).filter_map(|name| {
        let [_, filter] = definition(new, name).ok()?.filter?;
        let cause = why_no_longer_resolved(&filter, old, new)?;
        Some(Error::new(Code::UnknownName, format!("the view `{name}` can no longer be used: {}", cause.message())))
    });
    orphaned.collect()
}

impl SourceService {
    /// Creates a view, or replaces the one of that name.
    pub fn define_view(&self, caller: &Caller, request: &ViewRequest, zone: &TimeZone) -> Result<Changed<View>> {
        if request.name.is_empty() || !request.name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err(Error::new(Code::BadValue, "a view's name is made of letters, digits, `-`, `_` and `.`"));
        }
        let expires = match (&request.until, &request.duration) {
            (Some(_), Some(_)) => {
                return Err(Error::new(Code::BadRequest, "a view expires at a time or after a duration, not both"));
            }
            (Some(time), _) => Some(Instant::parse(time, zone, self.clock.now())?),
            (_, duration) => {
                duration.as_deref().map(Seconds::parse).transpose()?.map(|length| self.clock.now() + length)
            }
        };
        let real = self.snapshot()?;
        let filter = request
            .goal
            .as_deref()
            .map(|goal| self.matcher.resolve(caller, real.clone(), GoalText { goal, ..GoalText::default() }))
            .transpose()?;
        let overrides = request.set.iter().map(|text| {
            let (node, setting) = text
                .split_once(": ")
                .filter(|(node, _)| !node.contains('='))
                .map_or((None, &**text), |(node, rest)| (Some(node.trim()), rest));
            // A node that is named has to exist.
            if let Some(name) = node {
                self.matcher.catalog.table(&real.store, Subject::Node, &[]).population.find(&real.store, name)?;
            }
            let setting = Condition::Compare(assignment(&real.store, setting)?);
            Ok((node.map(str::to_owned), [setting.to_string(), format!("{setting:#}")]))
        });
        let filter = filter
            .map(|resolved| [resolved.goal.as_written().to_string(), format!("{:#}", resolved.goal.as_written())]);
        let definition = Definition {
            filter,
            overrides: overrides.collect::<Result<_>>()?,
            expires: expires.map(Instant::timestamp),
        };
        let text = serde_json::to_string(&definition).map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        let action = Action::Replace(SourceInfo::of_kind(SourceKind::View(text)), Document::default());
        Ok(self.edit_view(caller, &request.name, action)?.map(|()| self.shown(&request.name, definition)))
    }

    /// All views, the expired ones too.
    pub fn views(&self) -> Result<Views> {
        let store = &self.snapshot()?.store;
        let views = view_names(store).map(|name| Ok(self.shown(name, definition(store, name)?)));
        Ok(Views { views: views.collect::<Result<_>>()? })
    }

    /// Removes a view. Bookings that were made through it stay.
    pub fn remove_view(&self, caller: &Caller, name: &str) -> Result<Changed<View>> {
        let view = self.shown(name, definition(&self.snapshot()?.store, name)?);
        Ok(self.edit_view(caller, name, Action::Remove)?.map(|()| view))
    }

    fn edit_view(&self, caller: &Caller, name: &str, action: Action) -> Result<Changed<()>> {
        let edits = vec![Edit { source: format!("{VIEW_PREFIX}{name}"), action }];
        self.change(caller, |base| Ok(Revision::new(base.revised(&edits)?, edits.clone(), ())))
    }

    fn shown(&self, name: &str, definition: Definition) -> View {
        let setting = |(node, [shown, _]): (Option<String>, [String; 2])| {
            node.map_or(shown.clone(), |node| format!("{node}: {shown}"))
        };
        View {
            name: name.to_owned(),
            goal: definition.filter.map(|[shown, _]| shown),
            set: definition.overrides.into_iter().map(setting).collect(),
            expires: definition.expires,
            expired: definition.expires.is_some_and(|time| time <= self.clock.now().timestamp()),
            warnings: Vec::new(),
        }
    }
}

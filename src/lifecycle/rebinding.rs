//! Gives a space another source. Its cosine table stays, with its grants.

use super::cosine_table;
use crate::capture::Inspection;
use crate::maintain::Applier;
use crate::pg::OrRaise;
use crate::source::KeyType;
use crate::space::{Binding, ddl};
use crate::storage::{FormerName, StateTable, access, layout, refit};

/// The caller then rebuilds and mends the capture.
pub fn rebind(applier: &mut Applier, binding: &Binding) {
    bind(applier, binding);
    StateTable::change(applier.space.id, |state| state.must_rebuild = true);
    FormerName::of(applier.space.id).for_each(FormerName::delete);
    applier.capture.require_trackable();
}

/// Returns whether the stored counts still hold, if the source has the same rows as before.
pub(super) fn bind(applier: &mut Applier, binding: &Binding) -> bool {
    let (id, space) = (applier.space.id, &mut applier.space);
    ddl::run(&format!("DROP MATERIALIZED VIEW tagsim.{id}_definition; DROP VIEW tagsim.{id}_source"));
    binding.create_view(id);
    layout::read_as_invoker(&id.get("source"));

    let mut counts_hold = true;
    if space.is_scoped != binding.columns.scope.is_some() {
        (space.table, space.is_scoped) = (cosine_table::replace(space, binding), !space.is_scoped);
    } else if !refit::has_types_of(id, binding) {
        counts_hold = cosine_table::retype(space, binding);
    } else if binding.source.kind() == b'p' && !cosine_table::starts_worker(space) {
        cosine_table::rewrite(space, binding);
    }
    counts_hold &= refit::fit_items(space, KeyType::of(&id.get("source")).or_raise());
    space.define();
    access::hand_over(space);
    applier.capture = Inspection::new(space);
    counts_hold
}

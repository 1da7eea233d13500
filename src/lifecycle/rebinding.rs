//! Gives a space another source. Its cosine table stays, with its grants and the views on it.

use super::creating::cosine_table;
use crate::capture::Inspection;
use crate::maintain::Applier;
use crate::pg::lock::{self, Mode};
use crate::pg::{Code, OrRaise, Problem};
use crate::space::{Binding, Space, column_type, ddl};
use crate::storage::{FormerName, StateTable, access, layout};

/// The caller then rebuilds and mends the triggers. Returns whether the old source's writers are kept out already.
pub fn rebind(applier: &mut Applier, binding: &Binding) -> bool {
    let (space, id) = (&applier.space, applier.space.id);
    require_same_tags(space, binding);
    let was_partitioned = space.source().is_some_and(|(source, _)| source.kind() == b'p');
    ddl::run(&format!("DROP MATERIALIZED VIEW tagsim.{id}_definition; DROP VIEW tagsim.{id}_source"));
    binding.create_view(id);
    layout::read_as_invoker(&id.get("source"));
    let retypes = !binding.item.is_same(&column_type(&id.get("queue"), 0).or_raise());
    if retypes {
        retype_items(space, binding);
    }
    if binding.source.kind() == b'p' && !was_partitioned {
        ddl::run(&cosine_table(id, &space.name(), &binding.source).replacen("CREATE", "CREATE OR REPLACE", 1));
    }
    StateTable::change(id, |state| state.must_rebuild = true);
    space.define();
    access::hand_over(space);
    FormerName::of(id).for_each(FormerName::delete);
    applier.capture = Inspection::new(space);
    applier.capture.require_trackable();
    retypes
}

fn require_same_tags(space: &Space, binding: &Binding) {
    let stored = column_type(&space.id.get("tags"), 1).or_raise();
    if !binding.tag.is_same(&stored) {
        let [[found, _], [stored, _]] = [binding.tag, stored].map(layout::column_definitions);
        let (source, found, stored) = (binding.source.quoted(), found.trim_end(), stored.trim_end());
        let message = format!("the tags of {source} have type {found}, but those of {} have {stored}", space.name());
        Problem::new(Code::ERRCODE_DATATYPE_MISMATCH, message)
            .hint("Use a view that casts the tags as the source, or drop the space and create it again.")
            .raise();
    }
}

/// Empties the two tables that hold items' keys. The lists stay readable until the rebuild.
fn retype_items(space: &Space, binding: &Binding) {
    let (id, [item, items]) = (space.id, layout::column_definitions(binding.item));
    lock::politely(&["queue", "items"].map(|part| (id.get(part).oid(), Mode::Exclusive)));
    // As the owner, because a rewrite runs whatever the owner has hung on the tables.
    ddl::run_as(
        space.owner,
        &format!(
            "TRUNCATE tagsim.{id}_queue, tagsim.{id}_items;
             ALTER TABLE tagsim.{id}_queue ALTER item TYPE {item} USING NULL;
             ALTER TABLE tagsim.{id}_items ALTER up_to TYPE {items} USING NULL, ALTER items TYPE {items} USING NULL,
               ALTER items SET STORAGE EXTERNAL"
        ),
    );
}

-- A space that an older release made follows a write, and then equals a fresh one.
DELETE FROM annotations WHERE item = 1;
SELECT tagsim.refresh('cosines');
SELECT tagsim.create_space('fresh', 'annotations', 'item', 'tag', top_k => 2, min_count => 1, maintenance => 'none');
DO $$
BEGIN
  ASSERT EXISTS (TABLE cosines), 'the updated space is empty';
  ASSERT NOT EXISTS (SELECT FROM tagsim.verify('cosines')), 'verify finds problems in the updated space';
  ASSERT NOT EXISTS ((TABLE cosines EXCEPT TABLE fresh) UNION (TABLE fresh EXCEPT TABLE cosines)),
    'the updated space differs from a fresh one';
END $$;

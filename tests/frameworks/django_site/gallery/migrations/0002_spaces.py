from django.db import migrations


class Migration(migrations.Migration):
    dependencies = (("gallery", "0001_initial"),)
    operations = (
        migrations.RunSQL(
            """
            SELECT tagsim.create_space('tag_cosines', 'taggit_taggeditem', 'object_id', 'tag_id', min_count => 1,
              scope_column => 'content_type_id', names => 'taggit_tag', names_key => 'id', names_column => 'name')
            """,
            reverse_sql="SELECT tagsim.drop_space('tag_cosines')",
        ),
        migrations.RunSQL(
            "SELECT tagsim.create_space('label_cosines', 'gallery_label', 'photo_id', 'word', min_count => 1)",
            reverse_sql="SELECT tagsim.drop_space('label_cosines')",
        ),
    )

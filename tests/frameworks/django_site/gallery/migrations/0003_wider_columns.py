from django.db import migrations, models


def retype(table, column, old, new):
    """AlterField cannot reach the models of another app."""
    alter = f"ALTER TABLE {table} ALTER COLUMN {column} TYPE "
    return migrations.RunSQL(alter + new, reverse_sql=alter + old)


class Migration(migrations.Migration):
    dependencies = (("gallery", "0002_spaces"),)
    operations = (
        retype("taggit_taggeditem", "object_id", "integer", "bigint"),
        retype("taggit_taggeditem", "content_type_id", "integer", "bigint"),
        retype("taggit_tag", "id", "integer", "bigint"),
        retype("taggit_taggeditem", "tag_id", "integer", "bigint"),
        retype("taggit_tag", "name", "varchar(100)", "varchar(200)"),
        migrations.AlterField("Photo", "id", models.BigAutoField(primary_key=True)),
        migrations.AlterField("Label", "word", models.CharField(max_length=100, db_index=True)),
    )

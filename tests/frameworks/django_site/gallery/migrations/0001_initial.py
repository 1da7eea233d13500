from django.db import migrations, models
from taggit.managers import TaggableManager


def taggable(name, key):
    tags = TaggableManager(through="taggit.TaggedItem", to="taggit.Tag")
    return migrations.CreateModel(name, [("id", key), ("tags", tags)])


class Migration(migrations.Migration):
    dependencies = (("taggit", "0007_alter_taggeditem_options"),)
    operations = (
        taggable("Photo", models.AutoField(primary_key=True)),
        taggable("Post", models.BigAutoField(primary_key=True)),
        migrations.CreateModel(
            "Label",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("photo", models.ForeignKey("gallery.Photo", models.CASCADE)),
                ("word", models.CharField(max_length=40, db_index=True)),
            ],
        ),
    )

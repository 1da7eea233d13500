from django.db import models
from taggit.managers import TaggableManager


class Photo(models.Model):
    tags = TaggableManager()


class Post(models.Model):
    tags = TaggableManager()


class Label(models.Model):
    """Tags without taggit."""

    photo = models.ForeignKey(Photo, models.CASCADE)
    word = models.TextField(db_index=True)

from collections.abc import Iterator

from django.db import models


class Image(models.Model):
    """A registered environment. Its config and its uncompressed layers are blobs in the store."""

    digest = models.CharField(primary_key=True, max_length=71)
    label = models.TextField()
    platform = models.CharField(max_length=64)
    layers = models.JSONField()  # their hashes, lowest first
    size = models.BigIntegerField()
    packages = models.JSONField()  # [{"kind": "python", "name": …, "version": …}], sorted
    python_version = models.CharField(max_length=32, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.label

    @property
    def blobs(self) -> list[str]:
        return [self.digest.removeprefix("sha256:"), *self.layers]

    @classmethod
    def referenced_blobs(cls) -> Iterator[str]:
        for image in cls.objects.defer("packages").iterator():
            yield from image.blobs


class ImageRequest(models.Model):
    """Remembers which image a build request gave, so that asking again is free."""

    key = models.CharField(primary_key=True, max_length=64)
    image = models.ForeignKey(Image, models.CASCADE)

    def __str__(self) -> str:
        return self.key

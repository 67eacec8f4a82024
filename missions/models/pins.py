from collections.abc import Iterator

from django.db import models


class Paper(models.Model):
    artifact_id = models.CharField(primary_key=True, max_length=32)
    sha256 = models.CharField(max_length=64, unique=True)
    name = models.TextField()
    extraction_profile = models.CharField(max_length=32)
    pages_sha256 = models.CharField(max_length=64)  # a JSON list with each page's text
    page_count = models.PositiveIntegerField()  # 0 when no text could be read
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def referenced_blobs(cls) -> Iterator[str]:
        for hashes in cls.objects.values_list("sha256", "pages_sha256").iterator():
            yield from hashes


class Source(models.Model):
    """One commit, packed once."""

    commit_sha = models.CharField(primary_key=True, max_length=40)
    pack_sha256 = models.CharField(max_length=64)
    index_sha256 = models.CharField(max_length=64)  # where each object lies in the pack
    committed_at = models.DateTimeField()
    lfs_files = models.JSONField()  # path -> the hash of its content in the store

    def __str__(self) -> str:
        return self.commit_sha

    @classmethod
    def referenced_blobs(cls) -> Iterator[str]:
        for source in cls.objects.iterator():
            yield from (source.pack_sha256, source.index_sha256, *source.lfs_files.values())


class Origin(models.Model):
    """Where a commit was really found. A spec cannot credit it to any other repository."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="origins")
    url_or_path = models.TextField()
    archive_sha256 = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["source", "url_or_path", "archive_sha256"], name="one_origin"
            )
        ]

    def __str__(self) -> str:
        return self.url_or_path


class InputFile(models.Model):
    sha256 = models.CharField(primary_key=True, max_length=64)

    def __str__(self) -> str:
        return self.sha256

    @classmethod
    def referenced_blobs(cls) -> Iterator[str]:
        return cls.objects.values_list("sha256", flat=True).iterator()


class Draft(models.Model):
    """What `forge init` suggested, so that claims dropped before freezing can be named."""

    paper = models.ForeignKey(Paper, models.PROTECT)
    source = models.ForeignKey(Source, models.PROTECT)
    run_argv = models.JSONField()
    claims = models.JSONField()  # [{"name": …, "expected_value": …}]
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Draft for {self.paper_id}"

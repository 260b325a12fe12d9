"""What the specs share: folders on GitHub, each at one commit, and the usual terms."""

from dataclasses import dataclass

from recarena import DatasetFile

READERS = "recarena_plugins.datasets.readers"
NO_LICENCE = "We know of no licence that lets you redistribute it."


@dataclass(frozen=True)
class GitHubFolder:
    """A folder of a repository at one commit, whose files therefore cannot change."""

    repository: str
    commit: str
    path: str

    def file(self, name: str, *md5s: str, must_match: bool = False) -> DatasetFile:
        """One of its files, with its valid checksums."""
        folder = f"https://raw.githubusercontent.com/{self.repository}/{self.commit}/{self.path}"
        return DatasetFile(name, f"{folder}/{name}", md5s, must_match)


S3REC = GitHubFolder("RUCAIBox/CIKM2020-S3Rec", "2a81540ae18615d88ef88227b0c066e5b74781e5", "data")

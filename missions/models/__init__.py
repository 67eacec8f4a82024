from missions.models.approvals import Approval
from missions.models.hosts import Host
from missions.models.images import Image, ImageRequest
from missions.models.missions import (
    ENDED,
    SETTLED,
    UNFINISHED,
    Attempt,
    Mission,
    Operation,
    Status,
    Task,
    WorkStatus,
)
from missions.models.pins import Draft, InputFile, Origin, Paper, Source
from missions.models.requests import IdempotentCall, Preparation

__all__ = [
    "ENDED",
    "SETTLED",
    "UNFINISHED",
    "Approval",
    "Attempt",
    "Draft",
    "Host",
    "IdempotentCall",
    "Image",
    "ImageRequest",
    "InputFile",
    "Mission",
    "Operation",
    "Origin",
    "Paper",
    "Preparation",
    "Source",
    "Status",
    "Task",
    "WorkStatus",
]

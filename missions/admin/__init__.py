"""The desk: approvals, sandboxes, and records that nobody can change."""

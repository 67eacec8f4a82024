"""The Forge's pages. They stay thin, and call what the API and the commands call."""

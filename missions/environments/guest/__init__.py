"""Programs for an image's own Python, which may be as old as 2.7. Forge never imports them.

That is why they have no annotations.
"""

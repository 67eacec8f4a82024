from missions.models.images import Image, ImageRequest

__all__ = ["Image", "ImageRequest"]

from forge_site.access.models import Membership, Token

__all__ = ["Membership", "Token"]

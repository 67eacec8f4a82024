from forge_site.access.models import Membership, Token
